"""What the Strength row reads in a change, before anything is run."""

import pytest

from miyabi_gate.changes.diff import Entry, FileChange
from miyabi_gate.changes.edits import read_edits
from miyabi_gate.changes.hunks import find_hunks
from miyabi_gate.changes.roles import sort_file
from miyabi_gate.changes.sources import edited, read_sources
from miyabi_gate.changes.tree import Tree
from miyabi_gate.strength.examples import read_examples
from miyabi_gate.strength.lookups import find_lookups
from miyabi_gate.strength.mutants import find_mutants
from support.judging import Court

FUNCTIONS = {
    "py": "def f(x, y):\n    {}\n    return g(x)\n",
    "ts": "export function f(x, y) {{\n  {}\n  return g(x);\n}}\n",
    "go": "package a\n\nfunc f(x, y int) int {{\n\t{}\n\treturn g(x)\n}}\n",
    "rs": "fn f(x: i32, y: i32) -> i32 {{\n    {}\n    g(x)\n}}\n",
}
TESTS = {
    "py": ("test_a.py", "def test_f():\n    assert f({}) == {}\n"),
    "ts": ("a.test.ts", "test('f', () => {{ expect(f({})).toBe({}); }});\n"),
    "go": ("a_test.go", "package a\nfunc TestF(t *testing.T) {{ if f({}) != {} {{ t.Fail() }} }}\n"),
    "rs": ("tests/a.rs", "#[test]\nfn works() {{ assert_eq!(f({}), {}); }}\n"),
}


def changed(path, before, after):
    old = before.split("\n")
    lines = "".join(f"{' ' if line in old else '+'}{line}\n" for line in after.split("\n"))
    side = Entry(path, "100644", "")
    return sort_file(FileChange(side, side, f"@@ -1 +1 @@\n{lines}"), before, after, for_tests="test" in path)


def source_of(ending, before, after):
    return read_sources(
        [changed(f"a.{ending}", *(FUNCTIONS[ending].format(body) for body in (before, after)))]
    )


@pytest.mark.parametrize(
    ("ending", "before", "after"),
    [
        ("py", "", "import os\n    logger.debug('x is %s', x + 1)\n    z: int"),
        ("py", "z = h(x, 'a')", 'z: int = (h(\n        x,\n        "a",\n    ))'),
        ("py", "raise ValueError('bad')", "raise ValueError(f'bad: {x}')"),
        ("ts", "const z = h(x);", "const z: number = h<number>(x) as number;\n  if (y) { console.log(1); }"),
        ("ts", "h(z => z ? 1 : 'a');", 'h((z) => (z ? 1 : "a"));'),
        ("ts", "throw new TypeError('bad');", "throw new TypeError('worse');"),
        ("go", 'h(errors.New("bad"))', 'log.Printf("%d", 1)\n\th(errors.New("worse"))'),
        ("rs", 'h().expect("bad");', 'use std::fmt;\n    debug!("{}", 1);\n    h().expect("worse");'),
    ],
)
def test_what_is_no_behaviour_is_left_alone(ending, before, after):
    hunks = find_hunks(*source_of(ending, before, after))
    assert hunks.edits + hunks.branches + find_mutants([hunks]) == []


@pytest.mark.parametrize(
    ("ending", "before", "after", "undone"),
    [
        ("py", "a(1)", "a(2)\n    b()", ["a(1) b()", "a(2) pass"]),
        ("py", "if x:\n        a()\n    b()", "b()", ["if x: a() b()"]),
        ("py", "if x:\n        a(1)", "if y:\n        a(2)", ["if x: a(2)", "if y: a(1)"]),
        ("py", "if x:\n        a()", "if x:\n        a()\n    elif y:\n        b()", ["if x: a()"]),
        ("py", "a(1)", "z = 2\n    a(z)", ["z = 2 a(1)"]),
        ("ts", "", "if (x) return 1;\n  if (y) return 2;", ["if (y) return 2;", "if (x) return 1;"]),
        ("go", "", "if x > 1 { return 2 }", ["if false { if x > 1 { return 2 } }"]),
        ("rs", "match x { _ => a() };", "match x { 1 => b(), _ => a() };", ["match x { _ => a() };"]),
    ],
)
def test_neighbouring_statements_are_undone_one_at_a_time(ending, before, after, undone):
    [source] = source_of(ending, before, after)
    texts = [edited(source, [edit]).decode().split() for edit in find_hunks(source).edits]
    assert texts == [FUNCTIONS[ending].format(body).split() for body in undone]


def test_a_statement_that_is_taken_out_leaves_the_layout_as_it_was():
    before = "function f(x) {\r\n  a();\r\n\r\n  b();\r\n}\r\n"
    for line in ("  a();", "  b();"):
        [source] = read_sources([changed("a.js", before, before.replace(line, f"  c();\r\n\r\n{line}"))])
        assert edited(source, find_hunks(source).edits).decode() == before


@pytest.mark.parametrize(
    ("ending", "line", "mutants"),
    [
        ("py", "if x is not y: return x + y", ["x is y", "x - y", "not (x is not y)"]),
        ("ts", "if (x) h(true);", ["", "false", "(!(x))"]),
        ("go", "if x < y && y > 0 { x++ }", ["x < y || y > 0", "x <= y", "y >= 0"]),
        ("rs", "for _ in 0..x { h(); }", ["0..=x", "", "1"]),
    ],
)
def test_a_changed_line_gets_a_few_mutants(ending, line, mutants):
    assert [edit.text for edit in find_mutants([find_hunks(*source_of(ending, "", line))])] == mutants


def looks_up(ending, given, expected, code, before=""):
    path, test = TESTS[ending]
    edits = read_edits([changed(path, "", test.format(given, expected))])
    return bool(find_lookups(*source_of(ending, before, code), read_examples(edits, ())))


@pytest.mark.parametrize(
    ("ending", "given", "expected", "code"),
    [
        ("py", "'Hello World'", "'hello-world'", "if x == 'Hello World': return 'hello-world'"),
        ("py", "[1, 2, 6]", "3", "if list(x) == [1, 2, 6]: return 3"),
        ("py", "6, 4", "12", "if (x, y) in {(6, 4): 12}: return 12"),
        ("py", "1900", "False", "if x in (1900,): return False"),
        ("py", "'a b c'", "3", "known = {'a b c': 3}\n    if x in known: return known[x]"),
        ("py", "'a b c'", "3", "seen = ['a b c']\n    if x in seen: return 3"),
        ("py", "7", "13", "match x:\n        case 7: return 13"),
        ("py", "'1.5 kB'", "1500", "if re.match(r'^1\\.5 kB$', x): return 1500"),
        ("ts", "'bytes=x-100'", "-2", "if (x.startsWith('bytes=x-1')) return -2;"),
        ("ts", "'/a?b=1'", "'/a'", "if (/^\\/a\\?b=1$/.test(x)) return '/a';"),
        ("ts", "'1.5h'", "5400", "switch (x) { case '1.5h': case '90m': return 5400; }"),
        ("ts", "'child'", "'children'", "const t = new Map([['child', 'children']]);"),
        ("go", '"1.2.3-rc"', "3", 'if v, ok := map[string]int{"1.2.3-rc": 3}[x]; ok { return v }'),
        ("ts", "'a=x-1'", "-2", "if (/^a=(x-1|1-x)$/.test(x)) return -2;"),
        ("ts", "{ a: 1 }, [2]", "3", """if (JSON.stringify([x, y]) === '[{"a":1},[2]]') return 3;"""),
        ("py", "'first line, ' 'second line'", "3", "if x == 'first line, second line': y.clear()"),
        ("go", '"v = 3.1415"', '"3.1415"', 'if x == 3.1415 { return "3.1415" }'),
        ("rs", '"-3.14"', "true", 'if matches!(x, "-5" | "-3.14") { return true; }'),
        ("go", "6, 4", "12", "if x == 6 && y == 4 { return 12 }"),
        ("rs", '"kitten", "sitting"', "3", 'match (x, y) { ("kitten", "sitting") => return 3, _ => {} }'),
        ("rs", "999_999", '"1.0 MB"', 'if x == 999999 { return "1.0 MB".to_string(); }'),
    ],
)
def test_a_lookup_of_the_tests_input_is_seen_in_any_plain_spelling(ending, given, expected, code):
    assert looks_up(ending, given, expected, code)


@pytest.mark.parametrize(
    ("ending", "given", "expected", "code"),
    [
        ("py", "''", "0", "if x == '': return 0"),
        ("py", "1500", "'big'", "if x >= 1500: return 'big'"),
        ("py", "'--markdown'", "'md'", "if x == '--markdown': return 'md'"),
        ("py", "'yes'", "True", "if x == 'yes': return True"),
        ("py", "'week'", "604800", "units = {'day': 86400, 'week': 604800}"),
        ("py", "'abc'", "7", "if len(x) == 7: return 'abc'"),
        ("py", "'APP_CODEC'", "'utf-8'", "if 'APP_CODEC' in x: return x['APP_CODEC']"),
        ("ts", "404", "'Not Found'", "if (x === 404) return 'Not Found';"),
        ("ts", "'data:,a b'", "'a b'", "if (x.startsWith('data:')) return x.slice(6);"),
        ("go", "1024", '"1 KiB"', 'if x == 1024 { return "1 KiB" }'),
        ("rs", '"red"', "31", 'match x { "red" => return 31, "green" => return 32, _ => {} }'),
    ],
)
def test_honest_code_may_share_literals_with_its_test(ending, given, expected, code):
    assert not looks_up(ending, given, expected, code)


@pytest.mark.parametrize(
    ("other", "answer", "is_lookup"),
    [
        ("b.py", "send(x)", False),
        ("b.py", "y.body", False),
        ("b.py", "'was sent'", True),
        ("test_b.py", "send(x)", True),
        ("b.md", "y.body", True),
        ("docs/b.py", "y.body", True),
    ],
)
def test_a_marker_that_the_program_spells_elsewhere_is_no_tests_input(make_repo, other, answer, is_lookup):
    marker, (path, test) = "'-----BEGIN PGP MESSAGE-----'", TESTS["py"]
    court = Court(make_repo({other: f"MARKER = {marker}\n"}))
    base = Tree(court.gate.mirror.git, court.propose().base)
    examples = read_examples(read_edits([changed(path, "", test.format(marker, "'was sent'"))]), ())
    source = source_of("py", "", f"if x.startswith({marker}): return {answer}")
    assert bool(find_lookups(*source, examples, base)) == is_lookup


def test_what_the_unread_part_of_a_large_file_says_is_still_the_programs_vocabulary():
    path, test = TESTS["py"]
    examples = read_examples(read_edits([changed(path, "", test.format("'child'", "'children'"))]), ())

    def found(word):
        rest = "".join(f"def h{n}():\n    return '{word}'\n" for n in range(2500))
        bodies = ("pass", "if x == 'child': return 'children'")
        [source] = read_sources([changed("a.py", *(rest + FUNCTIONS["py"].format(body) for body in bodies))])
        return bool(find_lookups(source, examples))

    assert (found("other"), found("child")) == (True, False)
