"""What a checkout holds, and what one use of it leaves for the next."""

import pytest

from miyabi_gate import prepare
from miyabi_workspace import Access, push_lfs
from support.judging import Court, kinds

FIX = {"value": "2\n", "tests/run.sh": "test $(cat value) -ge 2\n"}


@pytest.fixture
def project(make_repo):
    return lambda files=None: make_repo(
        {"value": "1\n", "tests/run.sh": "test $(cat value) -ge 1\n"} | (files or {})
    )


def engine_writes(court, script):
    """The names that differ from the base once an engine has run `script`."""
    with prepare(court.gate, court.base, court.base) as prepared:
        done = prepared.runner.run(["sh", "-ec", script], Access(prepared.path), timeout=60)
        assert done.ok, done.err
        tree = prepared.tree()
    return tree, court.gate.mirror.git("diff-tree", "-r", "--name-only", court.base, tree).split()


@pytest.mark.parametrize(
    ("tracked", "written", "kept"),
    [
        (["coverage/plugin.py"], ["coverage/report.py"], ["coverage/report.py"]),
        ([], ["coverage/report.py"], ["coverage/report.py"]),
        (
            ["tests/node_modules/a/a.js"],
            ["tests/node_modules/b/b.js", "node_modules/c.js"],
            ["tests/node_modules/b/b.js"],
        ),
        (["htmlcov/build.py"], ["htmlcov/status.json"], ["htmlcov/status.json"]),
        ([], ["coverage/lcov.info", "coverage/index.html", "a/__pycache__/b.pyc", "x.egg-info/PKG-INFO"], []),
    ],
)
def test_litter_is_left_out_of_a_change_and_the_projects_own_folders_are_not(project, tracked, written, kept):
    court = Court(project(dict.fromkeys(tracked, "x")))
    script = "; ".join(f"mkdir -p $(dirname {name}); echo x > {name}" for name in written)
    assert engine_writes(court, script)[1] == kept


def test_an_engine_finds_the_set_up_done_and_nothing_of_it_or_from_the_engine_reaches_the_gate(project):
    setup = "mkdir -p .venv && echo good > .venv/tool && echo made > made.lock && echo built >> notes"
    test = 'grep -q good .venv/tool && test ! -e "$GOCACHE/planted" && test ! -e hidden && sh tests/run.sh'
    court = Court(project({"notes": "", ".gitignore": "hidden"}), checks={"setup": setup, "test": test})
    script = (
        'grep good .venv/tool; echo bad > .venv/tool; mkdir "$GOCACHE"; touch "$GOCACHE/planted" hidden new'
    )
    assert engine_writes(court, script)[1] == ["new"]
    assert court.judge(FIX).proof == "proven"


def test_what_the_base_puts_in_a_cache_is_kept_and_what_a_change_does_to_it_is_undone(project):
    seen = 'mkdir -p "$GOCACHE"; echo "cached: $(cat "$GOCACHE/entry")."; cp value "$GOCACHE/entry"; '
    court = Court(project(), checks={"lint": seen + "sh tests/run.sh", "test": seen})
    for value in ("-5", "-6"):
        assert "cached: 1." in court.judge({"value": value}).findings[0].output


def test_a_set_up_is_not_told_of_the_users_environment(project, env, tmp_path):
    env |= {"VIRTUAL_ENV": str(tmp_path), "CONDA_PREFIX": str(tmp_path)}
    setup = 'test -z "${VIRTUAL_ENV+set}${CONDA_PREFIX+set}" && mkdir .venv'
    assert Court(project(), checks={"setup": setup, "test": "sh tests/run.sh"}).judge(FIX).proof == "proven"


def test_a_damaged_cache_is_built_again(project):
    court = Court(
        project(),
        checks={"setup": "mkdir .venv && touch .venv/tool", "test": "rm .venv/tool && sh tests/run.sh"},
    )
    assert court.judge(FIX).proof == "proven"
    [slot] = court.gate.cache.glob("gate/slot-0")
    (slot / "index").write_text("garbage")
    for path in slot.glob("kept/installs/*/files/.venv/tool"):
        path.unlink()
    assert court.judge(FIX | {"more": ""}).proof == "proven"


def test_submodules_are_checked_out_and_put_back_for_each_run(project, make_repo):
    inner = make_repo({"floor": "1\n"}, name="inner")
    outer = make_repo({"limit": "1\n"}, name="outer")
    repo, allow = project(), ("-c", "protocol.file.allow=always", "submodule")
    outer.git(*allow, "add", str(inner.path), "inner")
    outer.commit({})
    repo.git(*allow, "add", str(outer.path), "lib/outer")
    repo.git(*allow, "update", "--init", "--recursive")
    repo.commit({})
    test = "rm lib/outer/limit lib/outer/inner/floor && sh tests/run.sh"
    court = Court(repo, checks={"test": test})
    assert court.judge(FIX).proof == "proven"
    assert engine_writes(court, "cat lib/outer/inner/floor; touch new")[1] == ["new"]


def test_a_submodule_that_cannot_be_had_is_named(project, tmp_path):
    repo = project({".gitmodules": f'[submodule "gone"]\npath = gone\nurl = {tmp_path / "gone"}\n'})
    (repo.path / "gone").mkdir()
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},gone")
    repo.commit({})
    court = Court(repo, checks={"test": "sh tests/run.sh"})
    assert court.judge(FIX).proof == "proven"
    assert "The submodule gone could not be fetched" in court.steps[0]


@pytest.mark.e2e
def test_lfs_content_is_checked_out_and_a_new_file_becomes_a_stored_pointer(project):
    repo = project({".gitattributes": "*.bin filter=lfs -text\n"})
    repo.git("lfs", "install", "--skip-repo")
    repo.commit({"old.bin": "the content\n"})
    court = Court(repo, checks={"test": 'grep -q "the content" old.bin && sh tests/run.sh'})
    assert court.judge(FIX).proof == "proven"

    tree, changed = engine_writes(court, "touch old.bin; echo fresh > new.bin")
    git = court.gate.mirror.git
    assert (changed, git("cat-file", "blob", f"{tree}:new.bin")[:7]) == (["new.bin"], "version")
    push_lfs(court.gate.mirror, court.base, git("commit-tree", "-p", court.base, "-m", "Add", tree))
    assert "fresh\n" in [path.read_text() for path in repo.path.glob(".git/lfs/objects/*/*/*")]

    hidden = FIX | {".gitattributes": "*.bin filter=lfs -text\n*.py filter=lfs\n"}
    assert kinds(court.judge(hidden).findings) == {"tampering"}
