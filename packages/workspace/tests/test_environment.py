import pytest

from miyabi_contract import Code, MiyabiError
from miyabi_contract.secrets import redact
from miyabi_process import ProgramNotFoundError
from miyabi_workspace import Access
from support.engines import runner_for

TOKEN = "decoy-forge-token-0123456789"


def seen(tmp_path, env, **options):
    done = runner_for(tmp_path, env).run(["env"], Access(tmp_path), timeout=30, **options)
    return dict(line.split("=", 1) for line in done.out.splitlines())


def test_proxies_certificates_and_toolchains_pass_and_the_rest_does_not(tmp_path, env):
    passing = "https_proxy NO_PROXY SSL_CERT_FILE PYENV_VERSION npm_config_registry CARGO_HOME GOPROXY LC_ALL"
    held = """AWS_SECRET_ACCESS_KEY SSH_AUTH_SOCK DATABASE_URL ANTHROPIC_API_KEY CARGO_REGISTRY_TOKEN PYTHONPATH
        UV_PUBLISH_PASSWORD npm_config__authToken NPM_CONFIG__AUTH GIT_ASKPASS GITHUB_ENV UV_PROJECT_ENVIRONMENT"""
    names = seen(tmp_path, env | dict.fromkeys((passing + " " + held).split(), "C"))
    assert set(passing.split()) <= set(names)
    assert not set(held.split()) & set(names)


def test_listed_variables_pass_by_name_or_prefix(tmp_path, env):
    env |= {"MY_API_KEY": "one", "AWS_REGION": "two", "OTHER": "three"}
    names = seen(tmp_path, env, pass_env=["MY_API_KEY", "AWS_*", "UNSET"], set_env={"OURS": "four"})
    assert (names["MY_API_KEY"], names["AWS_REGION"], names["OURS"]) == ("one", "two", "four")
    assert not {"OTHER", "UNSET"} & set(names)


@pytest.mark.parametrize("name", ["GITHUB_TOKEN", "GH_TOKEN", "GITEA_TOKEN", "GH_ENTERPRISE_TOKEN"])
def test_a_forge_token_never_passes_even_if_listed_or_renamed(tmp_path, env, name):
    env |= {name: TOKEN, "ALIAS": TOKEN, "PIP_INDEX_URL": f"https://me:{TOKEN}@example.invalid/simple"}
    assert TOKEN not in str(seen(tmp_path, env, pass_env=[name, "ALIAS", "*"]))


def test_secrets_are_replaced_by_their_names_and_settings_are_left():
    env = {"MY_API_KEY": "abcd-1234-efgh", "HTTPS_PROXY": "http://me:hunter2hunter2@proxy.invalid"}
    env |= {"SSH_AUTH_SOCK": "/tmp/agent/1", "USE_TOKEN": "true", "GIT_AUTHOR_NAME": "Maintainer"}
    text = "abcd-1234-efgh hunter2hunter2 /tmp/agent/1 true Maintainer"
    assert redact(text, env) == "[redacted MY_API_KEY] [redacted HTTPS_PROXY] /tmp/agent/1 true Maintainer"


@pytest.mark.parametrize(
    ("bwrap", "cause"),
    [(None, "not installed"), ("echo 'bwrap: No permissions' >&2; exit 1", "No permissions")],
)
def test_without_working_bubblewrap_auto_says_why_and_required_refuses(tmp_path, bwrap, cause):
    if bwrap:
        (tmp_path / "bwrap").write_text(f"#!/bin/sh\n{bwrap}\n")
        (tmp_path / "bwrap").chmod(0o755)
    env = {"PATH": str(tmp_path)}
    sandbox = runner_for(tmp_path, env, "auto").sandbox
    assert sandbox.name == "none"
    assert cause in sandbox.unconfined or "only on Linux" in sandbox.unconfined
    with pytest.raises(MiyabiError) as caught:
        runner_for(tmp_path, env, "required")
    assert caught.value.code is Code.SANDBOX_UNAVAILABLE


@pytest.mark.parametrize("mode", ["off", "auto"])
@pytest.mark.parametrize("program", ["no-such-program", "./absent.sh", "./plain.txt", "./orphan.sh"])
def test_a_program_that_cannot_start_is_named(make_repo, env, tmp_path, mode, program):
    work = make_repo({"plain.txt": "text\n", "orphan.sh": "#!/no/such/shell\n"})
    with pytest.raises(ProgramNotFoundError, match=program):
        runner_for(tmp_path / "checkout", env, mode).run([program], Access(work.path), timeout=30)
