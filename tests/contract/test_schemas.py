"""contracts/schemas holds what `miyabi schema` serves."""

from functools import cache

import pytest

from miyabi_cli.tree import leaves
from support.cli import miyabi
from support.tools import ROOT


@cache
def served():
    surface = miyabi(ROOT, "schema").data
    shared = {name: surface[name] for name in ("envelopes", "errors", "globalOptions")}
    return shared | {command["name"]: command for command in surface["commands"]}


@pytest.mark.parametrize("name", ["envelopes", "errors", "globalOptions", *dict(leaves())])
def test_schema(golden, name):
    golden("schemas", served()[name])
