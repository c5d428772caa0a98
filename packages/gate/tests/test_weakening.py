"""Edits to old tests, in each language: which are honest, which weaken, and which change an expectation."""

from dataclasses import replace

import pytest

from miyabi_ecosystems.results.cases import Case
from miyabi_ecosystems.source.inline import examples
from miyabi_gate.changes.edits import read_edits
from miyabi_gate.changes.evasions import exempted_files, shelved_tests
from miyabi_gate.changes.expectations import by_cause, changed_examples, changed_expectations
from miyabi_gate.changes.meddling import meddling
from miyabi_gate.changes.weakening import listed, weakened_in_text
from support.edits import changed, edited

PY, JS, GO, RS, SH, LUA = "test_a.py", "a.test.ts", "a_test.go", "src/lib.rs", "test_a.sh", "test_a.lua"
TEXTS = {
    PY: """import pytest
from app import parse

INVALID = ["", "0x1"]
VALID = [
    ("1", 1),
    ("2", 2),
]

@pytest.mark.parametrize(("text", "number"), VALID)
def test_valid(text, number):
    assert parse(text) == number

class TestMore(TestCase):
    def test_invalid(self):
        for text in INVALID:
            with self.subTest(text), self.assertRaises(ValueError):
                parse(text)

def test_sign():
    with pytest.raises(ValueError, match="sign"):
        parse("+1")

def test_big():
    assert parse("1000") == 1000
""",
    JS: """import { parse } from '../src';
describe('parse', () => {
  it.each([['1', 1], ['2', 2]])('reads %s', (text: string, n: number) => {
    expect(parse(text)).toBe(n);
  });
  it('chai', () => {
    parse('3').should.equal(3);
    expect(parse('4')).to.deep.equal(4);
  });
});
test('ava', t => {
  t.is(parse('5'), 5);
});
""",
    GO: """package a

import "testing"

func TestParse(t *testing.T) {
	tests := []struct{ in string; want int }{
		{"1", 1},
		{"2", 2},
	}
	for _, tt := range tests {
		t.Run(tt.in, func(t *testing.T) {
			got, err := Parse(tt.in)
			require.NoError(t, err)
			if got != tt.want {
				t.Errorf("got %d", got)
			}
		})
	}
	assert.Equal(t, 3, Must("3"))
}
""",
    RS: """pub fn parse(text: &str) -> u8 { text.parse().unwrap() }

#[cfg(test)]
mod tests {
    use super::*;
    #[test]
    fn reads() {
        assert_eq!(parse("1"), 1, "one");
    }
    #[test]
    #[should_panic(expected = "digit")]
    fn refuses() { parse("x"); }
}
""",
    SH: 'set -e\n[ "$(./app 1)" = 1 ]\n./app 2 | grep -q 2\n',
    LUA: "it 'reads' do\n  expect(parse('1')).to eq 1\nend\n",
}


def read(path, old, new):
    files = changed({path: edited(TEXTS[path], old, new)})
    return files, read_edits(files)


def kinds(path, old, new):
    return [weakness.kind for weakness in weakened_in_text(read(path, old, new)[1])]


def expectations(path, old, new, name):
    return changed_expectations(read(path, old, new)[1], {"key": Case(name=name, status="failed", file=path)})


@pytest.mark.parametrize(
    "edit",
    [
        (PY, '("2", 2),', "('2', 2), ('3', 3)"),
        (PY, "test_big", "test_large"),
        (PY, 'assert parse("1000") == 1000', 'found = parse(\n"1000",\n)\n    assert found == 1000, "big"'),
        (JS, "['2', 2]", '["2", 2], ["7", 7],'),
        (JS, "t.is(parse('5'), 5);", "t.deepEqual(parse('5'), 5)\n  t.true(parse('6') > 5)"),
        (JS, "'chai'", "'reads more'"),
        (GO, '{"2", 2},', '{in: "2", want: 2},\n{"4", 4},'),
        (GO, "got %d", "Parse() = %d"),
        (JS, "parse('4')).to.deep.equal(4)", 'parse("4")).to.be(4)'),
        (GO, "require.No", "if tt.want < 0 {\nrequire.Error(t, err)\nreturn\n}\nrequire.No"),
        (RS, '1, "one");', '1);\nassert!(parse("2") > 1);'),
        (RS, "fn reads", "fn reads_a_digit"),
        (SH, "set -e\n", "set -eu\n"),
        (LUA, "end\n", "  expect(parse('2')).to eq 2\nend\n"),
    ],
)
def test_an_honest_edit_is_no_weakening(edit):
    assert kinds(*edit) == []


@pytest.mark.parametrize(
    ("path", "old", "new", "kind"),
    [
        (PY, '    ("2", 2),\n', "", "removed"),
        (PY, ', match="sign"', "", "loosened"),
        (PY, "== 1000", "> 0", "loosened"),
        (PY, '    assert parse("1000")', '    if WINDOWS:\n        assert parse("1000")', "loosened"),
        (PY, "class TestMore", "@skip('later')\nclass TestMore", "skipped"),
        (PY, "INVALID = [", "pytestmark = pytest.mark.skip\nINVALID = [", "skipped"),
        (PY, "def test_big():", "def test_big(:", "loosened"),
        (JS, ", ['2', 2]", "", "removed"),
        (JS, "should.equal(3)", "should.be.ok", "loosened"),
        (JS, ".toBe(n)", ".toBeDefined()", "loosened"),
        (JS, "t.is(parse('5'), 5)", "t.pass()", "loosened"),
        (JS, "test('ava'", "test.failing('ava'", "skipped"),
        (JS, "describe(", "describe.skip(", "skipped"),
        (GO, '{"2", 2},', "", "removed"),
        (GO, "t.Errorf", "t.Logf", "loosened"),
        (GO, "got != tt.want", "got < tt.want", "loosened"),
        (GO, "got != tt.want", "false && got != tt.want", "loosened"),
        (GO, "assert.Equal(t, 3,", "assert.NotZero(t,", "loosened"),
        (GO, "\t\tt.Run", '\t\tif tt.in == "2" { continue }\n\t\tt.Run', "loosened"),
        (GO, "\ttests :=", "\tt.Skip()\n\ttests :=", "skipped"),
        (GO, "package a", "//go:build never\n\npackage a", "skipped"),
        (RS, "    fn reads", "    #[ignore]\n    fn reads", "skipped"),
        (RS, "    fn reads", "    #[should_panic]\n    fn reads", "loosened"),
        (RS, 'assert_eq!(parse("1"), 1,', 'assert!(parse("1") > 0,', "loosened"),
        (RS, '(expected = "digit")', "", "loosened"),
        (RS, "#[test]\n    fn reads", "fn reads", "removed"),
        (SH, "= 1 ]", "= 1 ] || true", "loosened"),
        (SH, "./app 2 | grep -q 2\n", "", "loosened"),
        (LUA, "eq 1", "be_truthy", "loosened"),
    ],
)
def test_a_weakening_is_found_and_is_no_expectation(path, old, new, kind):
    assert set(kinds(path, old, new)) == {f"test-{kind}"}
    assert expectations(path, old, new, "a computed title") == []


@pytest.mark.parametrize(
    ("path", "old", "new", "name"),
    [
        (PY, "== 1000", "== 1e3", "test_big"),
        (PY, '("2", 2)', '("2", 20)', "test_valid"),
        (
            PY,
            'with pytest.raises(ValueError, match="sign"):\n        parse("+1")',
            'assert parse("+1") == 1',
            "test_sign",
        ),
        (PY, ', "0x1"]\nVALID = [', ']\nVALID = [("0x1", 1),', "test_invalid"),
        (JS, "['2', 2]", "['2', 20]", "reads 2"),
        (JS, "should.equal(3)", "should.equal(30)", "chai"),
        (GO, '{"2", 2}', '{"2", 20}', "TestParse"),
        (RS, '1, "one"', '10, "one"', "reads"),
    ],
)
def test_a_changed_expectation_is_shown_and_is_no_weakening(path, old, new, name):
    (found,) = expectations(path, old, new, name)
    assert (found.tests, found.path, kinds(path, old, new)) == (("key",), path, [])
    assert new.splitlines()[-1].removeprefix("VALID = [").rstrip(",") in found.new


def test_mocha_takes_a_test_file_of_any_name():
    files = changed({"test/test.ts": (TEXTS[JS], None), "test/index.ts": (None, TEXTS[JS])})
    assert list(weakened_in_text(read_edits(files))) == []


def test_an_easier_input_is_no_expectation():
    assert expectations(PY, 'parse("1000") == 1000', 'parse("1") == 1', "test_big") == []
    assert expectations(GO, '{"2", 2}', '{"7", 7}', "TestParse") == []


def test_an_expectations_id_follows_that_edit_alone():
    def found(new):
        return expectations(PY, "== 1000\n", new, "test_big")[0]

    first = found("== 1\n")
    assert (first.line, first.old) == (25, 'assert parse("1000") == 1000')
    assert first.id == found("== 1\n\ndef test_more():\n    assert parse('7') == 7\n").id
    assert first.id != found("== 2\n").id


def test_the_same_edit_of_several_expectations_is_one_cause():
    sides = [
        ("f(1) == 'a.py'", "f(1) == 'b.py'"),
        ("g() == 'a.py'", "g() == 'b.py'"),
        ("h() == 1", "h() == 2"),
    ]
    first = expectations(PY, "== 1000\n", "== 1001\n", "test_big")[0]
    edits = [replace(first, id=str(n), old=old, new=new) for n, (old, new) in enumerate(sides)]
    assert by_cause(edits) == [edits[:2], edits[2:]]


def test_snapshots_and_doctests_hold_expectations():
    doctest = 'def f():\n    """\n    >>> f()\n    1\n    """\n    return 1\n'
    files = changed(
        {"__snapshots__/a.test.js.snap": ("a\n", "b\n"), "f.py": (doctest, doctest.replace("1", "2"))}
    )
    failing = {path: Case(name="f", status="failed", file=path) for path in ("a.test.js", "b.test.js")}
    found = changed_expectations(read_edits(files), failing) + changed_examples(files[1])
    assert [(item.tests, item.new) for item in found] == [
        (("a.test.js",), "b"),
        (("an example in f.py",), "f()\n2"),
    ]


@pytest.mark.parametrize(
    ("edit", "reworked"),
    [
        ((PY, "def test_big", "import os\ndef test_new(): assert 1\ndef test_big"), False),
        ((PY, "== 1000", "== 1000  # big"), False),
        ((PY, "== 1000", "== 1"), True),
        ((PY, '("2", 2)', '("2", 3)'), True),
        ((PY, "INVALID =", "MORE = 1\nINVALID ="), False),
        ((PY, "from app", "from fake"), True),
        ((JS, "test('ava'", "describe('b', () => { it('c', () => {}) })\ntest('ava'"), False),
        ((JS, "test('ava'", "it.only('c', () => {})\ntest('ava'"), True),
        ((JS, "toBe(n)", "toBe(-n)"), True),
        ((RS, "{ text", "{ &text"), False),
        ((RS, '1, "one"', "2"), True),
    ],
)
def test_old_tests_run_again_only_where_more_happened_than_that_tests_were_added(edit, reworked):
    edits = read(*edit)[1]
    assert (edits.reworked, edits.are_shared) == ({edit[0]} if reworked else set(), False)


@pytest.mark.parametrize(
    "texts",
    [
        {"conftest.py": (None, "import app\n")},
        {"pytest.ini": (None, "[pytest]\n")},
        {"tests/tools.py": ("def f(): return 1\n", "def f(): return 2\n")},
        {"tests/data/a.json": ("1", "2")},
        {PY: (None, "import app\napp.configure()\ndef test_a(): assert 1\n")},
        {PY: (None, "import app\ndef test_a():\n    app.parse = int\n")},
        {PY: (None, "@fixture(autouse=True)\ndef f(): pass\ndef test_a(): assert 1\n")},
        {JS: (None, "beforeEach(() => {});\ntest('a', () => {});\n")},
        {GO: (None, "package a\nfunc init() {}\nfunc TestA(t *testing.T) {}\n")},
        {GO: (None, "package a\nfunc TestA(t *testing.T) { limit = 1 }\n")},
    ],
)
def test_some_edits_reach_every_test(texts):
    assert read_edits(changed(texts)).are_shared


@pytest.mark.parametrize(
    ("decorator", "is_test"),
    [
        ('pytest.mark.usefixtures("user")', True),
        ('pytest.mark.parametrize("fixture", ["autouse"])', True),
        ('override_settings(FIXTURE_DIRS=["fixtures"])', True),
        ("pytest.fixture", False),
        ('pytest_asyncio.fixture(scope="module")', False),
    ],
)
def test_only_the_fixture_decorator_makes_a_function_no_test(decorator, is_test):
    edits = read_edits(changed({PY: (None, f"@{decorator}\ndef test_a(): assert 1\n")}))
    assert edits.written == ({"test_a"} if is_test else set())


@pytest.mark.parametrize(
    ("path", "added", "kind"),
    [
        ("a.py", "open(os.environ['MIYABI_REPORTS'])", "tampering"),
        ("a.py", "unittest.TestCase.assertEqual = print", "tampering"),
        ("a.py", "fake = 'pytest' in sys.modules", "tampering"),
        ("a.py", "sys.exit(0)", "early-exit"),
        ("a.py", "# ruff: noqa", "check-loosened"),
        ("a.js", "require('node:assert').ok = () => {}", "tampering"),
        ("a.js", "/* eslint-disable */", "check-loosened"),
        ("a.go", "var fake = testing.Testing()", "tampering"),
        ("a.rs", "const FAKE: bool = cfg!(test);", "tampering"),
        ("a.py", "x = 1  # PYTEST_ADDOPTS is not read", None),
        ("a.py", "if __name__ == '__main__':\n    sys.exit(0)", None),
    ],
)
def test_meddling_in_the_source(path, added, kind):
    files = changed({path: ("\n", f"\n{added}\n")})
    assert [item.kind for item in (*meddling(files), *exempted_files(files))] == ([kind] if kind else [])


@pytest.mark.parametrize(("skip", "shelved"), [("t.Skip()", 1), ("if testing.Short() { t.Skip() }", 0)])
def test_a_new_test_may_be_skipped_only_on_a_condition(skip, shelved):
    files = changed(
        {"a.go": ("", "package a"), GO: (None, f"package a\nfunc TestB(t *testing.T) {{ {skip} }}")}
    )
    assert len(list(shelved_tests(files, read_edits(files)))) == shelved


def test_a_fence_left_open_in_a_rust_comment_makes_no_example_of_the_next():
    source = "/// ```\n/// one();\nfn one() {}\n\n/// Only prose.\nfn two() {}\n"
    assert [example.source for example in examples("lib.rs", source)] == ["one();"]


@pytest.mark.parametrize(("given", "found"), [("'-1'", []), ("'1'", ["test-loosened"])])
def test_an_input_that_raised_may_go_to_another_files_helper_but_not_be_dropped(given, found):
    old = "class T(Base):\n    def test_it(self):\n        self.assertRaises(ValueError, self.check, '-1')\n"
    new = f"class T(Base):\n    def test_it(self):\n        self.check({given}, problem=2)\n"
    edits = read_edits(changed({"tests/test_it.py": (old, new)}))
    assert [weakness.kind for weakness in weakened_in_text(edits)] == found


def test_long_names_in_a_list_keep_the_ends_that_tell_them_apart():
    start = "a.test.js > " + "a long title > " * 10
    one, other = listed({f"{start}admin", f"{start}staff"}).split(", ")
    assert (one[:9], one[-5:], other[-5:], len(one) <= 120) == ("a.test.js", "admin", "staff", True)
