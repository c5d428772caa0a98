"""AGENTS.md says nothing that the program does not do."""

import json
import re
import shlex

import click
import pytest

from miyabi_cli.tree import leaves
from miyabi_contract import Code, Kind
from miyabi_github.labels import STATES
from support.cli import miyabi
from support.tools import ROOT

GUIDE = (ROOT / "AGENTS.md").read_text(encoding="utf-8")
COMMANDS = dict(leaves())


def assert_shows(example, actual, path="$"):
    """An example may leave keys out, and "..." stands for any value."""
    if isinstance(example, dict):
        for key, value in example.items():
            assert key in actual, f"{path}.{key}"
            assert_shows(value, actual[key], f"{path}.{key}")
    elif example != "...":
        assert example == actual, path


def test_its_examples_run_in_order_and_print_what_they_show(open_shop):
    shop = open_shop()
    sessions = "".join(re.findall(r"```console\n(.*?)```", GUIDE, re.S))
    examples = [block.partition("\n") for block in re.split(r"^\$ miyabi ", sessions, flags=re.M)[1:]]
    assert len(examples) == GUIDE.count("$ miyabi ") > 0
    for line, _, shown in examples:
        ran = shop(*shlex.split(line))
        assert_shows(json.loads(shown), json.loads(ran.stdout or ran.stderr), line)


def test_every_command_and_flag_that_it_names_exists():
    for span in re.findall(r"`([^`\n]+)`", GUIDE):
        words = span.removeprefix("miyabi ").split()
        name = next((name for name in COMMANDS if words[: len(name.split())] == name.split()), None)
        assert name or not span.startswith("miyabi "), span
        params = [
            param for command in ([COMMANDS[name]] if name else COMMANDS.values()) for param in command.params
        ]
        flags = {flag for param in params if isinstance(param, click.Option) for flag in param.opts}
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= flags, span


def test_it_lists_every_error_code_and_state_and_no_other():
    table = GUIDE.partition("## Error codes")[2].partition("\n## ")[0]
    assert sorted(re.findall(r"`([A-Z_]{6,})`", table)) == sorted(code.name for code in Code)
    assert all(f"`{state}`" in GUIDE for state in STATES)


@pytest.mark.parametrize("kind", Kind)
def test_its_exit_codes_are_the_real_ones(kind):
    [row] = re.findall(rf"^\| `{kind.success_type}` \| {kind.success_exit} \| (.*) \|$", GUIDE, re.M)
    assert f"`{kind.ok_type}` {kind.ok_exit}" in row


def test_it_is_short_and_is_what_the_program_prints():
    assert len(GUIDE) < 10_000
    assert miyabi(ROOT, "guide", "--format", "pretty").stdout == GUIDE, "run `nox -s generate`"
