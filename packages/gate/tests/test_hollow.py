"""A red that shows only that a name exists proves nothing, in any language or spelling."""

import pytest

from miyabi_ecosystems.results.cases import Case
from miyabi_gate.changes.edits import read_edits
from miyabi_gate.changes.hollow import is_hollow
from support.edits import changed

# The source's path, its old text, what it gains, the test's path, and the test around its body.
PROJECTS = {
    "py": (
        *("app.py", "OLD = 1\ndef old(x): return x\nclass Box: pass\n", "NEW = 5\ndef new(x): return x\n"),
        "test_app.py",
        "import subprocess, pytest, app\nfrom unittest.mock import patch\n@pytest.fixture\n"
        "def made(): return app.new(1)\ndef check(x): assert app.new(x) == x\ndef test_it(): pass\n"
        "def test_it(%s",
    ),
    "js": (
        *("app.js", "exports.OLD = 1; exports.old = x => x;\n", "exports.NEW = 5; exports.fresh = x => x;\n"),
        "app.test.js",
        "const m = require('./app'), cp = require('node:child_process');\nit('test_it', t => { %s });",
    ),
    "go": (
        *("app.go", "package a\nconst Old = 1\nfunc F() int { return 1 }\n", "const New = 5\nfunc G() {}\n"),
        *("app_test.go", "package a\nfunc TestIt(t *testing.T) { %s }"),
    ),
    "rs": (
        *(
            "src/lib.rs",
            "pub const OLD: u8 = 1; pub fn old() {}\n",
            "pub const NEW: u8 = 5; pub fn new() {}\n",
        ),
        *("tests/it.rs", "use app::*;\n#[test]\nfn test_it() { %s }"),
    ),
    "sh": ("app.sh", "echo 1\n", "echo 2\n", "test_app.sh", "%s\n"),
}


def verdicts(language, body, weak):
    source, old, gained, path, test = PROJECTS[language]
    files = changed({source: (old, old.replace("1", "2") + gained), path: (None, test % body)})
    named, computed = (
        {"key": Case(name=name, status="passed", file=path)}
        for name in ("TestIt" if language == "go" else "test_it", "computed")
    )
    return {is_hollow(tests, read_edits(files), files, weak=weak) for tests in (named, computed, {})}


@pytest.mark.parametrize(
    ("language", "body", "weak"),
    [
        ("py", "): assert 'NEW' in dir(app)", False),
        ("py", "): assert 'NEW' in vars(app).keys()", False),
        ("py", "): assert app.__dict__.get('N' + 'EW')", False),
        ("py", "): assert getattr(app, 'NEW', None) == 5", False),
        ("py", "): assert callable(app.new)", True),
        ("py", "): assert app.new is not None", True),
        ("py", "): assert app.NEW == 5", True),
        ("py", "): assert app.NEW.bit_length() == 3", True),
        ("py", "): app.NEW", True),
        ("py", "): app.new(1)", True),
        ("py", "): app.new(1); assert True", True),
        ("py", "): assert hasattr(app.Box(), 'new')", False),
        ("py", "): assert app.old(1) == 1; assert hasattr(app, 'NEW')", False),
        ("py", "): app.NEW; assert app.old(1) == 1", True),
        ("py", "): text = open(app.__file__).read(); assert text.count('return x') == 2", False),
        ("py", "):\n with patch('app.new', return_value=1): assert app.new(1) == 1", True),
        ("js", "assert.ok('NEW' in m)", False),
        ("js", "assert.equal(typeof m.fresh, 'function')", False),
        ("js", "const keys = Object.keys(m); assert(keys.includes('NEW'))", False),
        ("js", "assert(m.hasOwnProperty('NEW'))", False),
        ("js", "expect(m).toHaveProperty('NEW')", False),
        ("js", "m.should.have.property('NEW')", False),
        ("js", "expect(m.NEW).toBeDefined()", False),
        ("js", "t.true(m.NEW !== undefined)", False),
        ("js", "t.is(m.NEW, 5)", False),
        ("js", "t.is(m.fresh.length, 1); t.is(m.old(1), 1)", False),
        ("js", "if (!m.NEW) throw new Error('no')", False),
        ("js", "m.old(1); if (!m.NEW) throw new Error('no')", False),
        ("go", "var _ = New", True),
        ("go", "if New != 5 { t.Fatal(New) }", True),
        ("go", "_ = G; if F() != 1 { t.Fail() }", True),
        ("rs", "let _ = NEW;", True),
        ("rs", "assert_eq!(NEW, 5);", True),
        ("sh", '[ "$(cat app.sh)" = x ]', False),
        ("sh", "grep -q 'echo 2' app.sh", False),
    ],
)
def test_hollow(language, body, weak):
    assert verdicts(language, body, weak) == {True}


@pytest.mark.parametrize(
    ("language", "body", "weak"),
    [
        ("py", "): assert app.new(1) == 1", True),
        ("py", "): assert app.new(1) is not None", True),
        ("py", "): assert app.old(5) == app.NEW", True),
        ("py", "): assert hasattr(app, 'new'); assert app.new(1) == 1", False),
        ("py", "): assert getattr(app, 'new')(1) == 1", True),
        ("py", "made): assert made == 1", True),
        ("py", "): check(1)", True),
        ("py", "): assert app.OLD == 2", False),
        ("py", "): app.old(None)", False),
        ("py", "capsys): app.old(1); assert app.NEW in capsys.readouterr().out", True),
        ("py", "):\n with pytest.raises(TypeError): app.new()", True),
        ("py", "): assert subprocess.run(['python', 'app.py']).returncode == 0", False),
        ("js", "expect(m.fresh(1)).toBe(1)", False),
        ("js", "m.fresh(1).should.equal(1)", False),
        ("js", "assert.throws(() => m.old())", False),
        ("js", "expect(m.old).toThrow()", False),
        ("js", "t.is(m.OLD, 2)", False),
        ("js", "t.is(cp.execSync('node app.js').toString(), '1')", False),
        ("js", "if (m.fresh(1) !== 1) throw new Error('no')", True),
        ("go", "if got := F(); got != New { t.Fatal(got) }", True),
        ("go", "require.Equal(t, 2, Old)", False),
        ("go", "assert.Panics(t, func() { G() })", True),
        ("rs", "assert_eq!(new(), ());", True),
        ("rs", "assert!(matches!(new(), ()));", True),
        ("rs", "assert_eq!(OLD, 2);", False),
        ("sh", '[ "$(sh app.sh)" = 2 ]', False),
    ],
)
def test_real(language, body, weak):
    assert verdicts(language, body, weak) == {False}


def test_an_old_test_is_judged_by_what_it_gained():
    old = "import app\ndef test_it():\n    assert app.old(1) == 1\n"
    source = {"app.py": ("def old(x): return x\n", "def old(x): return x\nNEW = 1\n")}
    for added, hollow in (("assert 'NEW' in dir(app)", True), ("assert app.old(2) == 2", False)):
        files = changed(source | {"test_app.py": (old, f"{old}    {added}\n")})
        assert is_hollow({}, read_edits(files), files, weak=False) == hollow


def test_an_untouched_test_that_was_mended_is_real():
    files = changed({"app.py": ("A = 1\n", "A = 2\n"), "test_b.py": (None, "def test_b(): pass\n")})
    tests = {"key": Case(name="test_a", status="passed", file="test_a.py")}
    assert not is_hollow(tests, read_edits(files), files, weak=False)


def test_a_default_export_is_tested_under_any_name():
    test = "const f = require('../kind');\nit('a', () => { assert.equal(f(1), 1) });\nit('b', () => f.type);"
    files = changed(
        {"kind.js": (None, "module.exports = x => x; exports.type = 1"), "test/a.js": (None, test)}
    )
    assert not is_hollow({}, read_edits(files), files, weak=True)
