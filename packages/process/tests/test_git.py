import pytest

from miyabi_process import Git, GitError


@pytest.fixture
def repo(make_repo):
    return make_repo({"a b\n雅.txt": "one"})


def test_a_failure_names_the_command_and_its_cause(repo):
    git = Git(repo.path, repo.env)
    assert not git.attempt("cat-file", "-t", "absent").ok
    with pytest.raises(GitError, match=r"git cat-file: .*absent"):
        git("cat-file", "-t", "absent")


def test_paths_come_back_exactly(repo):
    assert Git(repo.path, repo.env).paths("ls-files", "-z") == ["a b\n雅.txt"]


def test_no_hook_or_file_monitor_runs(repo):
    repo.write({".git/hooks/pre-commit": "#!/bin/sh\ntouch ran"})
    repo.git("config", "core.fsmonitor", ".git/hooks/pre-commit")
    git = Git(repo.path, repo.env)
    git("status")
    git("commit", "--allow-empty", "--message", "Ours")
    assert not (repo.path / "ran").exists()
    repo.commit({})
    assert (repo.path / "ran").exists()


def test_a_repository_inherited_from_the_environment_is_ignored_unless_asked_for(repo, make_repo):
    other = make_repo({"other": ""}, name="other").path / ".git"
    git = Git(repo.path, repo.env | {"GIT_DIR": str(other), "GIT_INDEX_FILE": str(other / "index")})
    assert git.paths("ls-files", "-z") == ["a b\n雅.txt"]
    assert git.with_env(GIT_DIR=str(other))("ls-files") == "other"


def test_settings_add_to_those_of_the_environment_and_stay_out_of_sight(repo):
    theirs = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "their.key", "GIT_CONFIG_VALUE_0": "kept"}
    git = Git(repo.path, repo.env | theirs).with_settings({"our.key": "hush-hush"})
    assert (git("config", "their.key"), git("config", "our.key")) == ("kept", "hush-hush")
    assert "hush-hush" not in repr(git) + (repo.path / ".git" / "config").read_text()


def test_sealed_git_does_not_see_the_users_configuration(repo):
    git = Git(repo.path, repo.env)
    assert git("config", "user.name") == "Maintainer"
    assert not git.sealed().attempt("config", "user.name").ok


def test_git_never_prompts_for_a_credential(repo):
    done = Git(repo.path, repo.env).attempt("credential", "fill", stdin=b"url=https://example.invalid\n\n")
    assert "terminal prompts disabled" in done.err
