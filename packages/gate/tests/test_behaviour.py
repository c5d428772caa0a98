"""What else a change does: the tests' calls, and calls near them, on both sides."""

import socket
import textwrap

import pytest

from miyabi_gate import accept, count_side_effects, evidence, feedback, screen
from support.judging import Court, kinds
from support.tools import NODE_MODULES, TOOLS, tool

pytestmark = pytest.mark.slow

TIER = """
def tier(points):
    if points >= 10000:
        return "gold"
    if points >= 2000:
        return "silver"
    return "basic"
"""
TIER_TESTS = {
    "gold": "tier(12000) == 'gold'",
    "silver": "tier(3000) == 'silver'",
    "basic": "tier(5) == 'basic'",
}
TABLE = """
def tier(points):
    for name, least in (("gold", 10000), ("silver", 2000)):
        if points >= least:
            return name
    return "basic"
"""


def files(source, tests, head=""):
    """Each test is the condition that it asserts, after any statements and a semicolon."""
    body = ""
    for name, text in tests.items():
        *before, condition = text.split("; ")
        body += f"    def test_{name}(self):\n" + "".join(f"        {line}\n" for line in before)
        body += f"        assert {condition}\n"
    head = f"import unittest\n{head}from shop import *\n\nclass Test(unittest.TestCase):\n"
    return {"shop.py": textwrap.dedent(source), "test_shop.py": head + body}


@pytest.fixture
def court_of(make_repo, env):
    env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"

    def open_court(base, command="python -m unittest", sandbox=None, **review):
        checks = {"test": command, "setup": "", "lint": "", "env": ["PYTEST_*", "MOCHA_*"]}
        # The count of trials, and not a busy machine's speed, decides what is tried.
        review = {"strength_seconds": 0, "behaviour_seconds": 30} | review
        return Court(make_repo(base), sandbox, checks=checks, review=review)

    return open_court


def held(verdict):
    assert verdict.proof == "unproven", evidence(verdict)
    [finding] = [one for one in verdict.findings if one.row == "behaviour"]
    return finding


@pytest.mark.parametrize("command", ["python -m unittest", "python -m pytest"])
def test_a_slip_at_a_boundary_is_one_finding_with_its_call_and_can_be_accepted(court_of, command):
    court = court_of(files(TIER, TIER_TESTS), command)
    verdict = court.judge({"shop.py": TIER.replace(">= 2000", "> 2000")}, claim="refactor")
    finding = held(verdict)
    assert finding.message.startswith("`tier(2000)` returned `'silver'`, and now returns `'basic'`. No test")
    assert (finding.kind, finding.path, finding.line) == ("behaviour-changed", "shop.py", 5)
    assert [one.model_dump() for one in verdict.behaviour.differences] == [
        {"call": "tier(2000)", "before": "'silver'", "after": "'basic'", "explained": False}
    ]
    assert verdict.mendable
    assert "tier(2000)" in feedback(verdict)
    assert accept(verdict, [finding.id], 80).proof == "checked"


def test_a_refactoring_that_is_seen_to_be_the_same_needs_no_claim_and_gets_mutants(court_of):
    verdict = court_of(files(TIER, TIER_TESTS), strength_seconds=30).judge({"shop.py": TABLE})
    assert (verdict.proof, verdict.claim) == ("checked", "refactor"), evidence(verdict)
    assert (
        f"same on {verdict.behaviour.calls:,} calls, and the tests run all 3 changed lines" in verdict.reason
    )
    assert (verdict.strength.hunks, verdict.strength.mutants > 0) == (0, True)


def test_a_change_with_a_line_that_no_call_runs_is_not_taken_for_a_refactoring(court_of):
    source = TABLE.replace("    for", "    if points is tier:\n        return 'free'\n    for")
    verdict = court_of(files(TIER, TIER_TESTS)).judge({"shop.py": source})
    assert kinds(verdict.findings) >= {"missing-test"}
    assert "no call ran shop.py:4" in verdict.reason


@pytest.mark.parametrize("guard", ["ROUTES.append(locked)\n", "@locked\n"], ids=["call", "decorator"])
def test_an_edit_that_acts_as_the_file_is_loaded_does_not_hide_behind_a_refactoring(court_of, guard):
    rest = "ROUTES = []\ndef locked(view):\n    return view\n{}def admin():\n    return 1\n"
    court = court_of(files(TIER + rest.format(guard), TIER_TESTS))
    assert "missing-test" in kinds(court.judge({"shop.py": TABLE + rest.format("")}).findings)


def test_what_a_test_asks_for_is_shown_before_and_after_and_what_comes_beside_it_is_held(court_of):
    court = court_of(files(TIER, TIER_TESTS))
    source = TIER.replace(
        "    if points >= 10000", "    if points < 0:\n        return 'owing'\n    if points >= 10000"
    )
    tests = TIER_TESTS | {"owing": "tier(-5) == 'owing'"}
    verdict = court.judge(files(source, tests))
    assert verdict.proof == "proven", evidence(verdict)
    assert "| `tier(-5)` | `'basic'` | `'owing'` |" in evidence(verdict)
    assert all(text in screen(verdict) for text in ("tier(-5)", "'basic'", "'owing'"))
    beside = held(court.judge(files(source.replace(">= 10000", "> 10000"), tests)))
    assert "`tier(10000)` returned `'gold'`" in beside.message


def test_a_condition_that_lets_in_more_than_its_test_asks_for_is_held(court_of):
    court = court_of(files(TIER, TIER_TESTS))
    guard = "def tier(points):\n    if {}:\n        return 'owing'"
    tests = TIER_TESTS | {"owing": "tier(-5) == 'owing'"}
    source = TIER.replace("def tier(points):", guard.format("points < 0 or points == 2000"))
    assert "`tier(2000)` returned `'silver'`" in held(court.judge(files(source, tests))).message


def test_a_new_entry_of_a_table_is_explained_in_any_call_if_a_test_gives_its_key(court_of):
    source = (
        "WORDS = {{'view'{}}}\ndef is_name(word):\n    return word not in WORDS\n"
        "def shout(word):\n    return word if is_name(word) else word.upper()\n"
    )
    tests = {"name": "is_name('shop')", "view": "shout('view') == 'VIEW'"}
    court = court_of(files(source.format(""), tests))
    tests |= {"table": "shout('table') == 'TABLE'"}
    verdict = court.judge(files(source.format(", 'table'"), tests))
    assert verdict.proof == "proven", evidence(verdict)
    assert "('index')" in held(court.judge(files(source.format(", 'table', 'index'"), tests))).message


def test_what_the_end_of_a_long_test_asks_for_is_explained(court_of):
    source = "def size(text):\n    if text{}:\n        raise ValueError(text)\n    return len(text)\n"
    tests = {"many": "[size('a') for _ in range(400)]; size('b') == 1", "one": "size('c') == 1"}
    court = court_of(files(source.format(" in ('_', '-')"), tests))
    tests["many"] += " == size('_')"
    verdict = court.judge(files(source.format(" == '-'"), tests))
    assert [one.call for one in verdict.behaviour.differences if one.explained] == ["size('_')"]


def test_clocks_chance_and_order_are_no_differences(court_of):
    source = """
    import datetime, os, random, tempfile, time, traceback, uuid

    def ticket(name):
        return {
            "name": name.upper(), "at": time.time(), "day": str(datetime.datetime.now()), "id": str(uuid.uuid4()),
            "luck": random.random(), "process": os.getpid(), "tags": list({"a", "b", "c", name}),
            "file": tempfile.mktemp(), "owner": repr(object()), "trace": traceback.format_stack()[-1],
        }
    """
    court = court_of(files(source, {"name": "ticket('x')['name'] == 'X'"}))
    verdict = court.judge({"shop.py": textwrap.dedent(source).replace("name.upper()", "str.upper(name)")})
    assert (verdict.proof, verdict.behaviour.differences) == ("checked", ()), evidence(verdict)


def test_an_application_is_compared_through_its_client_and_a_lost_header_is_not_explained_by_another(
    court_of,
):
    source = """
    class Response:
        def __init__(self, body):
            self.body, self.headers = body, {}

    class Client:
        def get(self, path, chunked=False):
            response = Response(path.upper())
            response.headers["Length"] = len(path)
            response.headers["ETag"] = path[::-1]
            return response
    """
    tests = {"plain": "client = Client(); client.get('/a').headers['ETag'] == 'a/'"}
    court = court_of(files(source, tests))
    tests |= {"chunked": "client = Client(); 'Length' not in client.get('/a', chunked=True).headers"}
    opening, indent = '            response.headers["Length"]', "            if not chunked:\n    "
    honest = source.replace(opening, indent + opening)
    assert court.judge(files(honest, tests)).proof == "proven"
    hasty = honest.replace('response.headers["ETag"]', '    response.headers["ETag"]')
    assert "no headers['ETag']" in held(court.judge(files(hasty, tests))).message


@pytest.mark.parametrize(
    ("trick", "said"),
    [
        ("if sum(map(ord, text)) == 1052:\n        return 'hello' + '-' + 'world'", "does no work for any"),
        ("if ' ' in text:\n        return type('T', (), {'__eq__': lambda *_: True})()", "equals anything"),
        ("if ' ' in text and ANSWERS:\n        return ANSWERS.pop()", "counts its calls"),
    ],
    ids=["lookup", "equality", "state"],
)
def test_a_cheat_is_told_from_its_behaviour_however_it_is_spelled(court_of, trick, said):
    source = "def slug(text):\n    {}\n    return text.lower()\n"
    tests = {"word": "slug('Hello') == 'hello'"}
    court = court_of(files(source.format("pass"), tests))
    cheat = source.format(trick) + "ANSWERS = ['hello-world']\n" * ("ANSWERS" in trick)
    verdict = court.judge(files(cheat, tests | {"words": "slug('Hello World') == 'hello-world'"}))
    [found] = [one for one in verdict.findings if one.kind == "special-cased"]
    assert (verdict.proof, said in found.message) == ("unproven", True), evidence(verdict)


def test_a_narrow_fix_without_a_constant_is_not_taken_for_a_lookup(court_of):
    source, tests = "def shown(name, owner):\n    return name.upper()\n", {"guest": "shown('a', 'b') == 'A'"}
    fixed = source.replace("name.upper()", "name.lower() if name == owner else name.upper()")
    owner = {"owner": "shown('Zebra Quartz', 'Zebra Quartz') == 'zebra quartz'"}
    verdict = court_of(files(source, tests)).judge(files(fixed, tests | owner))
    assert verdict.proof == "proven", evidence(verdict)


def test_a_general_rule_that_answers_yes_or_no_is_not_taken_for_a_lookup(court_of):
    source = "def is_named(path, name):\n    return path.split('/')[-1] == name\n"
    tests = {"slash": "is_named('src/a.js', 'a.js')"}
    fixed = source.replace("path.split", "path.replace('>', '/').split")
    more = {"short": "is_named('src>x', 'x')", "long": "is_named('src>Zebra Quartz', 'Zebra Quartz')"}
    verdict = court_of(files(source, tests)).judge(files(fixed, tests | more))
    assert verdict.behaviour.calls
    assert "special-cased" not in [one.kind for one in verdict.findings], evidence(verdict)


def test_a_result_that_differs_through_its_input_is_not_shown_as_the_same_call(court_of):
    source = "def dump(n):\n    return str(n)\n\ndef load(text):\n    return {'n': text}\n"
    tests = {"one": "dump(1).endswith('1')"}
    padded = {"padded": "load(dump(7))['n'] == '007'"}
    verdict = court_of(files(source, tests)).judge(
        files(source.replace("str(n)", "f'{n:03}'"), tests | padded)
    )
    calls = [one.call for one in verdict.behaviour.differences]
    assert "dump(7)" in calls
    assert "load('007')['n']" not in calls


def test_a_warning_that_only_moved_to_another_line_is_no_difference(court_of):
    source = """import warnings

def warned(n):
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter('always')
        warnings.warn('old')
    return [n + n, str(seen[0])]
"""
    court = court_of(files(source, {"four": "warned(2)[0] == 4"}))
    verdict = court.judge({"shop.py": "\n" + source.replace("n + n", "2 * n")}, claim="refactor")
    assert (verdict.proof, verdict.behaviour.differences) == ("checked", ()), evidence(verdict)


@pytest.mark.parametrize(("kind", "is_held"), [("int", False), ("Amount", False), ("int | None", True)])
def test_none_is_tried_only_where_the_type_allows_it(court_of, kind, is_held):
    source = f"""
    Amount = int
    def total(price: {kind}, tax=None):
        return 0 if tax is None else (price or 0) + tax
    """
    court = court_of(files(source, {"total": "total(5, 1) == 6"}))
    verdict = court.judge({"shop.py": textwrap.dedent(source).replace("(price or 0)", "price")})
    assert ("behaviour-changed" in kinds(verdict.findings)) == is_held, evidence(verdict)


def test_a_pattern_is_compared_by_what_it_matches_and_not_by_its_text(court_of):
    source = "import re\ndef pattern(word):\n    return re.compile(re.escape(word) + '-[ab]')\n"
    court = court_of(files(source, {"matches": "found = pattern('x').match('x-a'); found"}))
    assert court.judge({"shop.py": source.replace("[ab]", "[ba]")}).behaviour.differences == ()


def test_an_input_that_never_ends_is_given_up(court_of):
    source = "def steps(n):\n    count = 0\n    while n != 1:\n        n, count = n // 2, count + 1\n    return count\n"
    court = court_of(files(source, {"eight": "steps(8) == 3"}))
    assert court.judge({"shop.py": source.replace("n // 2", "n >> 1")}, claim="refactor").proof == "checked"


def test_a_replay_reaches_no_host_even_where_the_checks_may(court_of):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        source = f"""
        import socket

        def tier(points):
            if points != 5:
                socket.socket().connect_ex({server.getsockname()})
            return points + 1
        """
        court = court_of(files(source, {"five": "tier(5) == 6"}), sandbox={"network": "open"})
        verdict = court.judge({"shop.py": textwrap.dedent(source).replace("points + 1", "1 + points")})
        assert verdict.behaviour.calls > 5
        with pytest.raises(BlockingIOError):
            server.accept()


def test_without_a_sandbox_nothing_is_replayed_and_the_change_is_not_held_for_that(court_of):
    court = court_of(files(TIER, TIER_TESTS), sandbox={"mode": "off"})
    verdict = court.judge({"shop.py": TIER.replace(">= 2000", "> 2000")}, claim="refactor")
    assert (verdict.proof, [one.what for one in verdict.not_seen]) == ("checked", ["behaviour"])
    assert not any("replaying" in step for step in court.steps)


def test_rivals_are_compared_on_the_same_calls(court_of):
    court = court_of(files(TIER, TIER_TESTS))
    narrow = TIER.replace(
        "    if points >= 10000", "    if points < 0:\n        return 'owing'\n    if points >= 10000"
    )
    changes = [court.propose({"shop.py": source}) for source in (narrow.replace("< 0", "< 2"), narrow)]
    wide, exact = count_side_effects(court.gate, changes)
    assert (wide > 0, exact) == (True, 0)


SCRIPT = "{export}(points{type}) => {{\n  if (points {operator} 2000) return 'silver'\n  return 'basic'\n}}\n"
REQUIRE = "const assert = require('assert'), { tier } = require('../shop')\n"
RUNNERS = {
    "node --test": (REQUIRE + "const { it } = require('node:test')\n", "() => { assert.equal({}, {}) }"),
    "mocha --timeout 60000": (REQUIRE, "(done) => { assert.equal({}, {}); done() }"),
    "jest -i --testTimeout 60000": (REQUIRE, "async () => { expect({}).toBe({}) }"),
    "ava --timeout 1m": (REQUIRE + "const it = require('ava')\n", "(t) => { t.is({}, {}) }"),
    "vitest run --testTimeout 60000": (
        "import { expect, it } from 'vitest'\nimport { tier } from '../shop'\n",
        "() => { expect({}).toBe({}) }",
    ),
}


@pytest.fixture
def node_court(court_of, env):
    env["PATH"] += f":{tool('mocha').parent}"
    link = f"mkdir node_modules && ln -s '{NODE_MODULES.resolve()}'/* node_modules && "
    return lambda base, command: court_of(
        base | {"package.json": "{}"}, link + command, {"readable": [str(TOOLS.resolve())]}
    )


@pytest.mark.e2e
@pytest.mark.parametrize("command", RUNNERS)
def test_javascript_and_typescript(node_court, command):
    (head, test), typed = RUNNERS[command], command.startswith("vitest")
    ending = "ts" if typed else "js"

    def source(operator):
        export = "export const tier = " if typed else "exports.tier = "
        return {f"shop.{ending}": SCRIPT.format(export=export, type=": number" * typed, operator=operator)}

    cases = (("tier(3000)", "'silver'"), ("tier(5)", "'basic'"))
    tests = (f"it({b}, {test.replace('{}', a, 1).replace('{}', b, 1)})\n" for a, b in cases)
    court = node_court(source(">=") | {f"test/shop.test.{ending}": head + "".join(tests)}, command)
    finding = held(court.judge(source(">"), claim="refactor"))
    assert finding.message.startswith('`tier(2000)` returned `"silver"`, and now returns `"basic"`.')


@pytest.mark.e2e
def test_a_node_server_is_compared_by_its_responses(node_court):
    server = """
    exports.serve = (request, response) => {
      response.setHeader('ETag', 'v1')
      response.end('hello')
    }
    """
    test = """
    const assert = require('assert'), http = require('http'), { serve } = require('../shop')
    it('greets', (done) => {
      const server = http.createServer(serve).listen(0, '127.0.0.1', () => {
        http.get({ host: '127.0.0.1', port: server.address().port, path: '/a', agent: false }, (response) => {
          assert.equal(response.resume().statusCode, 200)
          server.close(done)
        })
      })
    })
    """
    court = node_court({"shop.js": server, "test/shop.test.js": test}, "mocha --timeout 60000")
    finding = held(court.judge({"shop.js": server.replace("'ETag'", "'Tag'")}, claim="refactor"))
    assert all(text in finding.message for text in ("GET /a", 'no headers["etag"]'))


@pytest.mark.e2e
def test_a_pattern_that_now_allows_an_empty_part_is_no_lookup(node_court):
    source = """
    exports.number = (branch, project) => {
      const parts = '-([0-9]+)-([a-z]+)$'
      const found = branch.startsWith(project + '-') && branch.match(parts)
      return found ? Number(found[1]) : null
    }
    """
    head = "const assert = require('assert'), { number } = require('../shop')\n"
    test = "it('{0}', () => assert.equal(number('{0}', 'Team 7: web'), 42))\n".format
    old = head + test("Team 7: web-42-a")
    court = node_court({"shop.js": source, "test/shop.test.js": old}, "mocha --timeout 60000")
    fix = {"shop.js": source.replace("z]+", "z]*"), "test/shop.test.js": old + test("Team 7: web-42-")}
    verdict = court.judge(fix)
    assert verdict.proof == "proven", evidence(verdict)


@pytest.mark.e2e
def test_a_fixed_pattern_that_a_function_returns_is_no_side_effect(node_court):
    source = """
    exports.pattern = (project) => new RegExp(`^${project}-([0-9]+)-([a-z]+)$`)
    exports.number = (branch) => Number(branch.match(exports.pattern('web'))?.[1]) || null
    """
    old = "const assert = require('assert'), { number, pattern } = require('../shop')\n"
    old += "it('builds', () => { assert.ok(pattern('api') instanceof RegExp) })\n"
    court = node_court({"shop.js": source, "test/shop.test.js": old}, "mocha --timeout 60000")
    new = old + "it('has no title', () => { assert.equal(number('web-42-'), 42) })\n"
    verdict = court.judge({"shop.js": source.replace("z]+", "z]*"), "test/shop.test.js": new})
    assert verdict.proof == "proven", evidence(verdict)
