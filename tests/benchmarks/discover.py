"""`todos` against leasot and Python's tokenizer, and how `discover --flows` grows with its input."""

import json
import re
import shutil
import subprocess
import sys
import sysconfig
import tokenize
from contextlib import suppress

from support.bench import MIYABI, Row, peer, side_by_side
from support.flows import house

_BEGINS = re.compile(r"#+\s*(TODO|FIXME|HACK|XXX)\b")


def measure(scratch, env):
    return [*_todos(scratch, env), *_flows(scratch, env)]


def _todos(scratch, env):
    library = scratch / "stdlib"
    litter = shutil.ignore_patterns("site-packages", "dist-packages", "__pycache__")
    shutil.copytree(sysconfig.get_path("stdlib"), library, ignore=litter)
    ours = [MIYABI, "todos", "--json"]
    theirs = [peer("leasot"), "--tags", "HACK,XXX", "--exit-nicely", "--reporter", "json", "**/*.py"]
    mine, other = side_by_side([ours, theirs], cwd=library, env=env, runs=21)
    listed = json.loads(subprocess.run(ours, cwd=library, env=env, capture_output=True, check=True).stdout)
    found = {(todo["file"], todo["line"]) for todo in listed["data"]["todos"]}
    comments = dict(_comments(library))
    expected = {place for place, text in comments.items() if _BEGINS.match(text)}
    tokenized = {file for file, _ in comments}
    outside = {place for place in found if place[0] in tokenized and place not in comments}
    return [
        Row(
            "`todos` on the standard library",
            f"{mine:.2f} s; leasot {other:.2f} s",
            "no slower",
            mine <= other,
        ),
        Row(
            "Marker comments that `tokenize` sees and `todos` misses",
            f"{len(expected - found)} of {len(expected)}",
            "0",
            expected <= found,
        ),
        Row("Python results that are not in a comment", f"{len(outside)} of {len(found)}", "0", not outside),
    ]


def _comments(library):
    for path in library.rglob("*.py"):
        # The library's own tests include files that are broken on purpose.
        with path.open("rb") as file, suppress(SyntaxError, UnicodeError, tokenize.TokenError):
            for token in list(tokenize.tokenize(file.readline)):
                if token.type == tokenize.COMMENT:
                    yield (path.relative_to(library).as_posix(), token.start[0]), token.string


def _flows(scratch, env):
    commands = []
    for size in (0, 3000, 30_000):
        (scratch / f"{size}.json").write_text(json.dumps(house(size), indent=4))
        commands.append([MIYABI, "discover", "--json", "--flows", f"{size}.json"])
    empty, small, large = side_by_side(commands, cwd=scratch, env=env, runs=7)
    little, much = (_peak_mib(argv, scratch, env) for argv in commands[1:])
    return [
        Row(
            "`discover --flows`, 3,000 nodes against none",
            f"{small:.2f} s against {empty:.2f} s ({small / empty:.2f}x)",
            "under 2x",
            small < 2 * empty,
        ),
        Row(
            "30,000 nodes against 3,000: time",
            f"{large:.2f} s ({large / small:.1f}x)",
            "12x",
            large <= 12 * small,
        ),
        Row(
            "The same: memory",
            f"{much:.0f} MiB against {little:.0f} ({much / little:.1f}x)",
            "12x",
            much <= 12 * little,
        ),
    ]


def _peak_mib(argv, cwd, env):
    """Asked of a small go-between: a child's peak starts at the size of the process that forked it."""
    script = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (2**20 if sys.platform == 'darwin' else 1024))"
    )
    return float(
        subprocess.run([sys.executable, "-c", script, *argv], cwd=cwd, env=env, capture_output=True).stdout
    )
