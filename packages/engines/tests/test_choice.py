import subprocess
import sys

import pytest

from miyabi_contract import Code, MiyabiError
from miyabi_engines import EngineConfig, EngineSettings, EngineStatus, probe, settings_for
from support.engines import engine_for, runner_for
from support.repos import Repo


@pytest.mark.parametrize(
    ("installed", "name"),
    [("gemini codex claude", "claude"), ("gemini codex", "codex"), ("gemini", "acp")],
)
def test_the_first_installed_agent_is_chosen(tmp_path, installed, name):
    Repo(tmp_path, {}).write(dict.fromkeys(installed.split(), "#!/bin/sh\n"))
    engine = engine_for(tmp_path, {"PATH": str(tmp_path)})
    assert (engine.name, engine.can_ask, engine.paid) == (name, True, True)


def test_a_command_counts_as_paid_whether_or_not_it_can_be_asked(tmp_path, env):
    plain, asking = (engine_for(tmp_path, env, command=["true"], ask=ask) for ask in ([], ["true"]))
    assert (plain.name, plain.can_ask, plain.paid) == ("command", False, True)
    assert (asking.can_ask, asking.paid) == (True, True)
    assert probe(EngineSettings(command=["true"]), runner_for(tmp_path, env), tmp_path) == EngineStatus(
        "command", "true"
    )


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({}, "npm install"),
        ({"name": "codex"}, "@openai/codex"),
        ({"name": "acp"}, "@google/gemini-cli"),
        ({"command": ["./absent.sh"]}, "correct [engine]"),
        ({"command": ["./plain.sh"]}, "chmod +x"),
        ({"command": ["plain.sh"]}, '"./plain.sh"'),
        ({"command": ["ruff check --fix"]}, "each argument by itself"),
        ({"command": ["true"], "ask": ["./absent.sh"]}, "correct [engine]"),
    ],
)
def test_a_missing_program_comes_with_its_fix(tmp_path, env, settings, advice):
    (tmp_path / "plain.sh").write_text("true\n")
    with pytest.raises(MiyabiError) as caught:
        engine_for(tmp_path, env, **settings)
    assert caught.value.code is Code.ENGINE_NOT_FOUND
    assert advice in caught.value.suggestion


def test_the_command_engine_needs_a_command(tmp_path, env):
    with pytest.raises(MiyabiError) as caught:
        engine_for(tmp_path, env, name="command")
    assert (caught.value.code, caught.value.param) == (Code.INVALID_CONFIG, "engine.command")


WRITER = {"name": "claude", "model": "small", "args": ["--effort=low"], "env": ["MY_KEY"], "timeout": 60}


@pytest.mark.parametrize(
    ("writer", "review", "expected"),
    [
        (WRITER, None, WRITER),
        (WRITER, {"model": "large"}, WRITER | {"model": "large"}),
        (WRITER, {"name": "claude", "args": []}, WRITER | {"args": []}),
        (WRITER, {"name": "codex"}, {"name": "codex", "timeout": 60}),
        (WRITER, {"ask": ["./judge"]}, {"ask": ["./judge"], "timeout": 60}),
        ({"command": ["./fix"]}, {"name": "claude"}, {"name": "claude"}),
        ({"command": ["./fix"]}, {"ask": ["./judge"]}, {"command": ["./fix"], "ask": ["./judge"]}),
    ],
)
def test_the_reviewer_inherits_only_from_the_same_engine(writer, review, expected):
    config = EngineConfig.model_validate(writer | {"review": review})
    assert settings_for(config, "review").model_dump() == EngineSettings(**expected).model_dump()
    assert settings_for(config, "code").model_dump() == EngineSettings(**writer).model_dump()


def test_importing_the_engines_does_not_import_the_protocol_sdk():
    code = "import sys, miyabi_engines; sys.exit('acp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_engines_take_turns_at_the_candidates_and_the_reviewer_is_the_witness():
    also = [{"model": "large"}, {"name": "codex"}, {"command": ["./fix"]}]
    config = EngineConfig.model_validate(
        WRITER | {"also": also, "candidates": 5, "review": {"model": "judge"}}
    )
    turns = [settings_for(config, "code", n).model_dump(exclude_defaults=True) for n in range(1, 6)]
    assert turns == [WRITER, WRITER | also[0], also[1] | {"timeout": 60}, also[2] | {"timeout": 60}, WRITER]
    assert [settings_for(config, role, 2).model for role in ("plan", "witness")] == ["small", "judge"]
