"""Every name that a release exported is still there."""

import json
from importlib import import_module
from pathlib import Path

import pytest

RELEASED = json.loads(Path(__file__).with_name("released_names.json").read_text())


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_package_still_exports_all_that_it_did(name):
    package = import_module(name)
    assert set(RELEASED[name]) - set(package.__all__) == set()
    assert [export for export in RELEASED[name] if not hasattr(package, export)] == []
