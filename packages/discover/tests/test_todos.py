import contextlib
import io
import os
import re
import tokenize

import pytest
from hypothesis import given, strategies as st

from miyabi_discover import find_todos
from miyabi_process import Git
from support.cli import miyabi
from support.repos import Repo, clean_env

# In each, `no` is in a string or in plain text, and `yes` in a comment.
LANGUAGES = {
    "a.sh": 'echo "# TODO: no"\ncat <<EOF\n# TODO: no\nEOF\n# TODO: yes\n',
    "a.c": 'char *s = "// TODO: no";\n/* TODO: yes */\n',
    "macro.c": '#define A 1 // TODO: yes\n#define B "// TODO: no"\n',
    "a.cs": 'class A { string s = @"\n// TODO: no"; } // TODO: yes\n',
    "a.cpp": 'auto s = R"(\n// TODO: no\n)"; // TODO: yes\n',
    "a.css": 'a { content: "/* TODO: no */"; } /* TODO: yes */\n',
    "a.scss": 'a { content: "// TODO: no"; }\n// TODO: yes\n',
    "a.ex": 's = """\n# TODO: no\n"""\n# TODO: yes\n',
    "a.go": "package a\nvar s = `\n// TODO: no`\n// TODO: yes\n",
    "a.tf": 'a = "# TODO: no"\n# TODO: yes\n',
    "a.html": '<p title="<!-- TODO: no -->">TODO: no</p>\n<!-- TODO: yes -->\n',
    "a.vue": '<template><p>TODO: no</p></template>\n<script lang="ts">\nlet s = "// TODO: no" // TODO: yes\n</script>',
    "style.html": "<style>/* TODO: yes */</style>",
    "A.java": 'class A { String s = "// TODO: no"; /** TODO: yes */ }\n',
    "a.jsx": "const s = `\n// TODO: no`, r = /\\/* TODO: no/, e = <p>// TODO: no {/* TODO: yes */}</p>;\n",
    "a.kt": 'val s = """\n// TODO: no"""\nfun f() = TODO("no")\n// TODO: yes\n',
    "a.lua": "s = [[\n-- TODO: no]]\n--[[ TODO: yes ]]\n",
    "Makefile": "# TODO: yes\nall:\n\techo '# TODO: no'\n",
    "Dockerfile": 'FROM scratch\n# TODO: yes\nLABEL a="# TODO: no"\n',
    "a.md": "# TODO: no\n\n```html\n<!-- TODO: no -->\n```\n\n<!-- TODO: yes -->\n",
    "inline.md": 'Text `<!-- TODO: no -->` and <a title=" TODO: no"> <!-- TODO: yes -->\n',
    "a.php": '<p>// TODO: no</p><?php $s = "# TODO: no"; # TODO: yes\n',
    "a.ps1": '$s = "# TODO: no"\n<# TODO: yes #>\n',
    "a.py": '"""\n# TODO: no\n"""\nTODO = "# TODO: no"  # TODO: yes\n',
    "a.rb": "s = <<~EOS\n  # TODO: no\nEOS\n=begin\nTODO: yes\n=end\n",
    "a.rs": 'const S: &str = r#"\n// TODO: no"#;\n/// TODO: yes\nfn f() { todo!("no") }\n',
    "a.scala": 'val s = """\n// TODO: no"""\n// TODO: yes\n',
    "a.swift": 'let s = "// TODO: no"\n/* TODO: yes */\n',
    "a.toml": 'a = """\n# TODO: no"""\n# TODO: yes\n',
    "a.ts": 'const s: string = "// TODO: no"; // TODO: yes\n',
    "a.tsx": "const e = <p>// TODO: no</p>; // TODO: yes\n",
    "a.xml": "<a><![CDATA[<!-- TODO: no -->]]><!-- TODO: yes --></a>\n",
    "a.yml": "a: |\n  # TODO: no\nb: '# TODO: no' # TODO: yes\n",
    "a.zig": 'const s = "// TODO: no"; // TODO: yes\n',
    "script": "#!/usr/bin/env python3\ns = '''\n# TODO: no'''\n# TODO: yes\n",
}


@pytest.fixture(scope="module")
def scan(tmp_path_factory, programs):
    folder = tmp_path_factory.mktemp("scan").resolve()
    git = Git(folder, clean_env(folder / "home", programs))

    def run(name, text, **options):
        Repo(folder, {}).write({name: text})
        return find_todos(git, folder / name, **options).todos

    return run


@pytest.mark.parametrize(("name", "text"), LANGUAGES.items(), ids=LANGUAGES)
def test_only_comments_count_never_strings(scan, name, text):
    line = text[: text.index("yes")].count("\n") + 1
    assert [(todo.description, todo.line) for todo in scan(name, text)] == [("yes", line)]


@pytest.mark.parametrize(
    ("comment", "expected"),
    [
        ("// TODO: a", [("TODO", None, "a")]),
        ("//TODO a b", [("TODO", None, "a b")]),
        ("// TODO", [("TODO", None, "")]),
        ("// FIXME(ana): a", [("FIXME", "ana", "a")]),
        ("// HACK (ana) a", [("HACK", "ana", "a")]),
        ("// XXX - a", [("XXX", None, "a")]),
        ("// [TODO] a", [("TODO", None, "a")]),
        ("// todo: a", [("TODO", None, "a")]),
        ("// TODO\uff1a直す", [("TODO", None, "直す")]),
        ("// TODO直す", [("TODO", None, "直す")]),
        ("// TODO .env is read twice", [("TODO", None, ".env is read twice")]),
        ("/** @todo a */", [("TODO", None, "a")]),
        ("/*** TODO: a ***/", [("TODO", None, "a")]),
        ("// Slow. TODO: a", [("TODO", None, "a")]),
        ("// eslint-disable-line // TODO a", [("TODO", None, "a")]),
        ("// TODO: a\n// b\n//\n// c", [("TODO", None, "a b")]),
        ("// TODO: a.\n//   b.\n// About the code.", [("TODO", None, "a. b.")]),
        ("// TODO: a\n// FIXME: b", [("TODO", None, "a"), ("FIXME", None, "b")]),
        ("// TODO: a\n// eslint-disable-next-line", [("TODO", None, "a")]),
        ("// TODO: a\n\n// b", [("TODO", None, "a")]),
        ("f(); // TODO: a\n// b", [("TODO", None, "a")]),
        ("f(); // TODO: a\ng(); // b", [("TODO", None, "a")]),
        ("/*\n * Sums.\n * TODO:\n *   a\n *   b\n * @param x\n */", [("TODO", None, "a b")]),
        ("// a TODO list, a hack, TODOS, XXXX, TODO_LIST, NOTE: a\n// todo lists", []),
    ],
)
def test_the_usual_spellings_are_found(scan, comment, expected):
    assert [(todo.type, todo.owner, todo.description) for todo in scan("a.js", comment + "\n")] == expected


@pytest.mark.parametrize(
    ("name", "opener"), [("a.rs", "///"), ("a.py", "#"), ("a.lua", "--"), ("a.yml", "#")]
)
def test_stacked_line_comments_continue(scan, name, opener):
    todos = scan(name, f"{opener} Sums.\n{opener} TODO: a\n{opener} b\n")
    assert [(todo.line, todo.description) for todo in todos] == [(2, "a b")]


def test_notes_are_found_on_request(scan):
    assert [(t.type, t.priority) for t in scan("a.py", "# NOTE: a\n# FIXME: b\n", notes=True)] == [
        ("NOTE", 4),
        ("FIXME", 1),
    ]


@pytest.mark.parametrize("start", ["", "\ufeff"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_byte_order_marks_and_line_endings_change_nothing(scan, start, ending):
    todos = scan("a.py", start + "# TODO: é\n# b\nx = 1\n# XXX c".replace("\n", ending))
    assert [(todo.line, todo.description) for todo in todos] == [(1, "é b"), (4, "c")]


PIECES = (
    "# TODO: a\n",
    "x = 1  # XXX it's\n",
    "def f():\n    pass  # TODO: b\n",
    "@wrap  # HACK c\nclass A:\n    @wrap\n    def g(self):\n        # TODO: d\n        pass\n",
    "if x:\n    def f(): pass\n    # FIXME e\nelse:\n    y = '# TODO: no'\n",
    's = """\ndef f():\n    # TODO: no\n"""\n',
    "s = '''\\'''\nclass A: # TODO: no\n\"\"\"'''\n",
    "s = 'a\\\ndef f(): # TODO: no'\n",
    '# a quote: """\n',
    's = f"{x!r:#x} # TODO: no"\n',
)


@given(st.lists(st.sampled_from(PIECES), max_size=8))
def test_python_agrees_with_its_own_tokenizer_wherever_the_file_is_cut(scan, pieces):
    source = "".join(pieces)
    tokens = tokenize.generate_tokens(io.StringIO(source).readline)
    expected = [t.start[0] for t in tokens if t.type == tokenize.COMMENT and re.match("# [A-Z]{3}", t.string)]
    assert [todo.line for todo in scan("a.py", source)] == expected


def files(ran):
    return [todo["file"] for todo in ran.data["todos"]]


def test_ignored_files_are_left_out_and_untracked_ones_are_not(make_repo):
    repo = make_repo({"src/a.py": "# TODO: a", "kept.py": "# TODO: b", "gone.py": "# TODO: c"})
    repo.write(
        {".gitignore": "build/\nkept.py", "build/b.py": "# TODO: d", "né w.py": "# TODO: e", "gone.py": None}
    )
    (repo.path / "link.py").symlink_to("kept.py")
    os.mkfifo(repo.path / "pipe.py")
    before = repo.git("status", "--porcelain")
    assert files(miyabi(repo, "todos")) == ["kept.py", "né w.py", "src/a.py"]
    assert files(miyabi(repo, "-C", "src", "todos", "--path", ".")) == ["src/a.py"]
    assert files(miyabi(repo, "todos", "--path", "build")) == ["build/b.py"]
    assert repo.git("status", "--porcelain") == before


def test_a_gitignore_that_starts_with_a_star_hides_no_tracked_file(make_repo):
    repo = make_repo({"src/a.py": "# TODO: a"})
    repo.write({".gitignore": "*"})
    assert files(miyabi(repo, "todos")) == files(miyabi(repo, "todos", "--path", "src")) == ["src/a.py"]


def test_a_plain_folder_needs_no_repository_or_configuration(tmp_path, env, make_repo):
    make_repo({"b.py": "# TODO: b"}, name="plain/nested")
    folder = Repo(tmp_path / "plain", env)
    folder.write(
        {".miyabi.toml": "[", ".gitignore": "out", "out/a.js": "// TODO", "node_modules/a.js": "// TODO"}
    )
    folder.write({"a.py": "# FIXME(ana): mend \x1b[2J"})
    assert miyabi(folder, "todos").data["todos"] == [
        {
            "type": "FIXME",
            "description": "mend \x1b[2J",
            "file": "a.py",
            "line": 1,
            "priority": 1,
            "owner": "ana",
        },
        {"type": "TODO", "description": "b", "file": "nested/b.py", "line": 1, "priority": 2},
    ]
    assert "1  FIXME  (ana) mend \\u001b[2J" in miyabi(folder, "todos", "--format", "pretty").stdout
    assert miyabi(folder, "todos", "--create-issues").error["code"] == "NO_GIT_REPOSITORY"
    assert not (folder.path / ".git").exists()


def test_files_that_cannot_be_parsed_are_named_and_stop_nothing(make_repo):
    repo = make_repo({"latin.py": "# TODO: café".encode("latin-1"), "wide.py": "# TODO: a".encode("utf-16")})
    repo.write(
        {"a.sql": "-- TODO: a", "b.sql": "", "huge.js": b" " * (8 * 2**20 + 1), "x.py": b"\0\xff# TODO"}
    )
    repo.write({"made.py": "# TODO\n" * 5001})
    data = miyabi(repo, "todos").data
    assert data["todos"][0]["description"] == "caf\ufffd"
    assert {one["file"]: one["reason"] for one in data["skipped"]} == {
        "a.sql": "no grammar for .sql files",
        "huge.js": "larger than 8 MiB",
        "made.py": "more than 5,000 markers",
        "wide.py": "saved as UTF-16; save it as UTF-8",
    }


def test_a_file_name_that_is_not_utf8_stops_nothing(make_repo):
    repo = make_repo({"a.py": "# TODO: a"})
    with contextlib.suppress(OSError):  # Some file systems refuse such a name.
        repo.write({os.fsdecode(b"caf\xe9.py"): "# TODO: b"})
    assert files(miyabi(repo, "todos"))[0] == "a.py"


def test_a_missing_path_exits_3(make_repo):
    ran = miyabi(make_repo({}), "todos", "--path", "nowhere")
    assert (ran.code, ran.error["code"], ran.error["param"]) == (3, "FILE_NOT_FOUND", "--path")
