import json
import os
import tomllib
from importlib.resources import files
from pathlib import Path

import pytest
from hypothesis import given, strategies as st

from miyabi_cli.notice import notice_for
from miyabi_cli.pack import files as pack_files
from miyabi_cli.pack.blocks import BEGIN, END
from miyabi_cli.pack.keys import parse_json, set_json
from miyabi_cli.pack.origin import launch_words, requirement
from miyabi_contract import Code, MiyabiError, Writes
from miyabi_process import Git
from support.cli import miyabi

GUIDE = ".miyabi/agent-guide.md"
EVERY_CLIENT = [f"--client={name}" for name in ("codex", "gemini", "cursor", "vscode")]


@pytest.fixture
def repo(make_repo):
    return make_repo()


def actions(ran):
    return {file["path"]: file["action"] for file in ran.data["files"]}


def snapshot(folder):
    paths = (path for path in folder.rglob("*") if ".git" not in path.parts)
    return {path: path.is_file() and path.read_bytes() for path in paths}


def entry(repo):
    return json.loads((repo.path / ".mcp.json").read_bytes())["mcpServers"]["miyabi"]


def test_the_pack_is_created_at_the_root_and_a_second_run_changes_nothing(repo):
    (repo.path / "src").mkdir()
    first = actions(miyabi(repo, "agent-pack", "-C", "src"))
    names = [
        GUIDE,
        "AGENTS.md",
        "CLAUDE.md",
        ".claude/skills/miyabi/SKILL.md",
        ".mcp.json",
        ".miyabi/pack.json",
    ]
    assert first == dict.fromkeys(names, "created")
    assert (repo.path / GUIDE).read_bytes() == files("miyabi_cli").joinpath("AGENTS.md").read_bytes()
    assert (repo.path / names[3]).read_text().startswith("---\nname: miyabi\n")
    # A CLAUDE.md would otherwise hide AGENTS.md from Claude Code.
    assert (repo.path / "CLAUDE.md").read_text().startswith("@AGENTS.md\n")
    inodes = [(repo.path / name).stat().st_ino for name in names]
    assert actions(miyabi(repo, "agent-pack")) == dict.fromkeys(names, "unchanged")
    assert [(repo.path / name).stat().st_ino for name in names] == inodes


@pytest.mark.parametrize(
    "own",
    [
        b"# Rules\n",
        b"no final newline",
        b"\xef\xbb\xbf# BOM\r\n\r\nand CRLF\r\n",
        b"mixed\r\nendings\n\xc3\xa9  \n\n\n",
        f"We quote `{BEGIN}` here, and\n```\n{BEGIN}\nan example\n{END}\n```\n".encode(),
        b"```\na fence that never closes\n",
    ],
)
def test_text_outside_the_markers_survives_byte_for_byte(repo, own):
    path = repo.path / "CLAUDE.md"
    path.write_bytes(own)
    path.chmod(0o640)
    assert actions(miyabi(repo, "agent-pack"))["CLAUDE.md"] == "updated"
    written = path.read_bytes()
    assert written.startswith(own)
    assert (b"\r\n" in written[len(own) :]) == own.endswith(b"\r\n")
    path.write_bytes(written.replace(b"## Miyabi", b"## Stale") + b"below, with no newline")
    miyabi(repo, "agent-pack")
    assert path.read_bytes() == written + b"below, with no newline"
    assert path.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("exists", [True, False])
def test_claude_md_linked_to_agents_md_is_written_once_and_stays_a_link(repo, exists):
    repo.write({"AGENTS.md": "Ours\n"} if exists else {})
    (repo.path / "CLAUDE.md").symlink_to("AGENTS.md")
    assert miyabi(repo, "agent-pack").code == 0
    assert (repo.path / "CLAUDE.md").readlink() == Path("AGENTS.md")
    assert (repo.path / "AGENTS.md").read_text().count(BEGIN) == 1
    assert miyabi(repo, "agent-pack", "--check").code == 0


@pytest.mark.parametrize(("link", "target"), [("AGENTS.md", "../elsewhere.md"), (GUIDE, "README.md")])
def test_a_link_that_leads_a_write_somewhere_unexpected_needs_a_yes(repo, link, target):
    repo.write({target: "Precious\n"})
    (repo.path / link).parent.mkdir(exist_ok=True)
    (repo.path / link).symlink_to(repo.path / target)
    assert miyabi(repo, "agent-pack").error["code"] == "CONFIRMATION_REQUIRED"
    assert (repo.path / target).read_text() == "Precious\n"
    assert miyabi(repo, "agent-pack", "--yes").code == 0
    assert (repo.path / link).is_symlink()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (".mcp.json", '{"mcpServers": {,}}', "line 1, column 17"),
        (".mcp.json", "[]", "the top level is not an object"),
        (".mcp.json", '{"mcpServers": []}', "`mcpServers` is not an object"),
        (".mcp.json", '{"mcpServers": {"miyabi": {"url": "https://example.org"}}}', "remote server"),
        (".vscode/mcp.json", "{\n/* never closed\n}", "line 2, column 1"),
        (".codex/config.toml", "[broken", "not valid TOML"),
        (".codex/config.toml", 'mcp_servers.a.command = "x"\nmodel = "y"\n', "without moving other keys"),
        ("CLAUDE.md", f"a\n{BEGIN}\nb\n", "unbalanced markers on line 2"),
        ("CLAUDE.md", f"{END}\n{BEGIN}\n", "unbalanced"),
        ("CLAUDE.md", f"{BEGIN}\n{END}\n{BEGIN}\n{END}\n", "unbalanced"),
        ("CLAUDE.md", "Rules".encode("utf-16"), "not UTF-8"),
        ("GEMINI.md/inside", "", "not a regular file"),
        (".claude", "a file", "cannot be read"),
    ],
)
def test_a_file_that_does_not_parse_is_refused_and_nothing_at_all_is_written(repo, name, content, cause):
    repo.write({name: content})
    before = snapshot(repo.path)
    ran = miyabi(repo, "agent-pack", *EVERY_CLIENT)
    assert (ran.code, ran.error["code"]) == (3, "INVALID_FILE")
    assert cause in ran.error["message"]
    assert snapshot(repo.path) == before


@pytest.mark.parametrize(
    "text",
    [
        '// {ours}\n{\n  "servers": {\n    "a": {"url": "https://x/*,]"}, // "kept"\n  },\n}\n',
        '{\n  "servers": {\n    "a": {"args": [1,]} // kept, }\n  } /* too */\n}',
        '{"servers": { // none yet\n}, "hooks": {"AfterAgent": [ /* nor here */ ], "SessionStart": [1, // a\n]}}',
        "{\n// ours\n}",
    ],
)
def test_comments_and_trailing_commas_are_kept(repo, text):
    names = (".vscode/mcp.json", ".gemini/settings.json")
    repo.write(dict.fromkeys(names, text))
    assert miyabi(repo, "agent-pack", "--client=vscode", "--client=gemini", "--hooks").code == 0
    vscode, gemini = ((repo.path / name).read_text() for name in names)
    for written in (vscode, gemini):
        rest = iter(written)
        assert all(char in rest for char in text if not char.isspace())
    assert parse_json(vscode)["servers"]["miyabi"]["args"][-1] == "mcp"
    assert "--hook gemini" in parse_json(gemini)["hooks"]["AfterAgent"][0]["hooks"][0]["command"]


def test_other_servers_and_the_users_keys_on_our_entry_keep_their_bytes(repo):
    head = (
        '\ufeff{\r\n\t"n": 1.50, "mcpServers": {\r\n\t\t"é": {"args": ["}",  "\\u00e9"]},\r\n\t\t"miyabi": {'
    )
    repo.write({".mcp.json": head + '"env": {"A": "1"}, "command": "old"}\r\n\t}\r\n}'})
    miyabi(repo, "agent-pack")
    written = (repo.path / ".mcp.json").read_bytes().decode()
    assert written.startswith(head + '"env": {"A": "1"}, "command": ')
    assert written.endswith("}\r\n\t}\r\n}")
    assert written.count("\n") == written.count("\r\n")
    assert Path(entry(repo)["command"]).exists()
    assert entry(repo)["args"][-1] == "mcp"


values = st.recursive(
    st.none() | st.integers() | st.text('ab"\\{},: é'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text('c"},'), inner, max_size=3),
    max_leaves=6,
)
objects = st.dictionaries(st.text('c"},'), values, max_size=3)


@given(objects, st.none() | objects, st.sampled_from([None, 0, 4, "\t"]))
def test_setting_a_json_key_changes_nothing_else(top, servers, indent):
    document = top if servers is None else {"s": servers, **top}
    merged = set_json(json.dumps(document, indent=indent), ["s", "m"], {"a": ["x"], "b": "y"})
    assert json.loads(merged) == {**top, "s": {**(servers or {}), "m": {"a": ["x"], "b": "y"}}}


def test_an_entry_that_starts_miyabi_in_the_users_own_way_is_left_alone(repo):
    own = {"command": "uv", "args": ["run", "miyabi", "mcp", "--read-only"]}
    repo.write({".mcp.json": json.dumps({"mcpServers": {"miyabi": own}})})
    assert actions(miyabi(repo, "agent-pack"))[".mcp.json"] == "unchanged"


def test_an_entry_whose_program_has_gone_is_mended_and_keeps_its_flags(repo):
    gone = {"command": str(repo.path / "gone" / "miyabi"), "args": ["mcp", "--read-only"]}
    repo.write({".mcp.json": json.dumps({"mcpServers": {"miyabi": gone}})})
    miyabi(repo, "agent-pack")
    assert Path(entry(repo)["command"]).exists()
    assert entry(repo)["args"][-2:] == ["mcp", "--read-only"]


def test_the_entry_is_the_most_portable_command_that_starts_here(repo):
    programs = ["tools/miyabi", "uv/uvx", "venv/bin/miyabi", "node_modules/.bin/miyabi"]
    repo.write({"venv/pyvenv.cfg": "", **dict.fromkeys(programs, "#!/bin/sh\n")})

    def words(folder, source=None, root=repo.path):
        return launch_words(root, {"PATH": str(repo.path / folder)}, source)

    assert words("tools") == ["miyabi"]
    assert words("uv", "git+https://example.org/m") == [
        "uvx",
        "--from",
        "git+https://example.org/m",
        "miyabi",
    ]
    [program] = words("venv/bin")
    assert os.access(program, os.X_OK)
    assert words("node_modules/.bin") == words("uv") == [program]
    assert words("uv", root=Path(program).parents[1]) == ["./bin/miyabi"]
    assert "only this machine" in miyabi(repo, "agent-pack").stderr


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ({"url": "https://me:secret@example.org/m.git", "vcs_info": {}}, "git+https://example.org/m.git@abc"),
        ({"url": "https://secret@example.org:8443/m", "vcs_info": {}}, "git+https://example.org:8443/m@abc"),
        ({"url": "ssh://git@example.org/m", "vcs_info": {}}, "git+ssh://git@example.org/m@abc"),
        ({"url": "https://example.org/m.whl?token=secret"}, "https://example.org/m.whl"),
        (
            {"url": "https://example.org/m.zip", "subdirectory": "x"},
            "https://example.org/m.zip#subdirectory=x",
        ),
        ({"url": "file:///src/miyabi", "dir_info": {}}, None),
    ],
)
def test_the_source_of_this_copy_is_pinned_and_has_no_credentials(record, expected):
    if "vcs_info" in record:
        record["vcs_info"] = {"vcs": "git", "commit_id": "abc"}
    assert requirement(json.dumps(record), Git(Path(), {})) == expected


def test_a_copy_installed_from_a_clone_comes_from_the_clones_origin(make_repo):
    clone = make_repo({"a": "pushed"})
    record, git = json.dumps({"url": clone.path.as_uri(), "dir_info": {}}), Git(clone.path, clone.env)
    assert requirement(record, git) is None
    pushed = clone.git("rev-parse", "HEAD")
    clone.git("remote", "add", "origin", "https://me:secret@example.org/us/miyabi.git")
    clone.git("update-ref", "refs/remotes/origin/HEAD", pushed)
    clone.commit({"a": "not pushed"})
    assert requirement(record, git) == f"git+https://example.org/us/miyabi@{pushed}"


def test_each_client_gets_its_own_files_and_is_remembered(repo):
    codex = '# Mine\nmodel = "x"\n\n[mcp_servers.other]\ncommand = "o"  # keep\n'
    repo.write({".codex/config.toml": codex, "AGENTS.override.md": "Mine\n"})
    miyabi(repo, "agent-pack", *EVERY_CLIENT)
    written = (repo.path / ".codex/config.toml").read_text()
    assert written.startswith(codex)
    launch = {key: entry(repo)[key] for key in ("command", "args")}
    assert tomllib.loads(written)["mcp_servers"]["miyabi"].items() >= launch.items()
    for name, table in [
        (".gemini/settings", "mcpServers"),
        (".cursor/mcp", "mcpServers"),
        (".vscode/mcp", "servers"),
    ]:
        assert json.loads((repo.path / f"{name}.json").read_text())[table]["miyabi"].items() >= launch.items()
    assert BEGIN in (repo.path / "AGENTS.override.md").read_text()
    repo.write({"GEMINI.md": None})
    assert "GEMINI.md" in miyabi(repo, "agent-pack", "--check").error["message"]


def test_check_and_dry_run_write_nothing(repo):
    checked = miyabi(repo, "agent-pack", "--check")
    assert (checked.code, checked.error["code"]) == (1, "PACK_OUTDATED")
    planned = miyabi(repo, "agent-pack", "--dry-run").data["planned"]
    assert [item["path"] for item in planned] == [file["path"] for file in checked.error["details"]["files"]]
    assert snapshot(repo.path) == {}


def test_dir_needs_no_repository_but_must_exist(tmp_path, env):
    assert miyabi(tmp_path, "agent-pack", "--dir", "house", env=env).error["code"] == "FILE_NOT_FOUND"
    (tmp_path / "house").mkdir()
    assert miyabi(tmp_path, "agent-pack", "--dir", "house", env=env).data["root"] == str(tmp_path / "house")


@pytest.mark.parametrize("before", [None, "old"])
def test_a_file_that_changes_after_planning_is_not_overwritten(tmp_path, before):
    if before:
        (tmp_path / "f").write_text(before)
    changes = pack_files.plan(tmp_path, [("f", lambda text: "ours")])
    (tmp_path / "f").write_text("theirs")
    with pytest.raises(MiyabiError) as caught:
        pack_files.apply(changes, Writes())
    assert caught.value.code is Code.CONFLICT
    assert snapshot(tmp_path) == {tmp_path / "f": b"theirs"}


def test_a_checkout_with_crlf_or_an_older_stamp_is_not_drift(repo):
    miyabi(repo, "agent-pack")
    repo.write({".miyabi/pack.json": '{"format": 1, "version": "0.0.1", "clients": ["claude"]}\n'})
    for path, content in snapshot(repo.path).items():
        if content:
            path.write_bytes(content.replace(b"\n", b"\r\n"))
    assert set(actions(miyabi(repo, "agent-pack")).values()) == {"unchanged"}
    assert notice_for(repo.path) is None


@pytest.mark.parametrize(
    ("damage", "installed"),
    [
        ({GUIDE: "old"}, True),
        ({"AGENTS.md": None}, False),
        ({".mcp.json": "{"}, False),
        ({".miyabi/pack.json": "?"}, True),
    ],
)
def test_the_notice_reports_a_stale_or_damaged_pack(repo, damage, installed):
    assert notice_for(repo.path) is None
    miyabi(repo, "agent-pack")
    repo.write(damage)
    notice = notice_for(repo.path).skills
    assert notice.installed is installed
    assert next(iter(damage)) in notice.message


@pytest.mark.parametrize("stored", [1, 2])
def test_a_pack_from_a_newer_miyabi_asks_for_an_upgrade_and_is_not_downgraded(repo, stored):
    miyabi(repo, "agent-pack")
    manifest = json.dumps({"format": stored, "version": "10.0.0", "clients": ["claude"]})
    repo.write({".miyabi/pack.json": manifest, GUIDE: "newer"})
    assert notice_for(repo.path).update.latest == "10.0.0"
    assert miyabi(repo, "agent-pack").error["code"] == "UNSUPPORTED_FORMAT"
    assert (repo.path / GUIDE).read_text() == "newer"


def test_drift_reaches_a_json_success_unless_it_is_switched_off(repo):
    miyabi(repo, "agent-pack")
    assert "_notice" not in miyabi(repo, "issue", "list").envelope
    repo.write({GUIDE: "old"})
    assert GUIDE in miyabi(repo, "issue", "list").envelope["_notice"]["skills"]["message"]
    assert "_notice" not in miyabi(repo, "issue", "list", env={"MIYABI_NO_NOTICE": "1"}).envelope
