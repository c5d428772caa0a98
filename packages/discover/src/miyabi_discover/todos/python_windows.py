"""Cut Python source down to the definitions that hold a marker.

Parsing is nearly all the cost of a scan, and a marker's function is a small part of its file. A cut is
sound wherever no string is open, and that much a regular expression can tell.
"""

import re
from collections.abc import Iterator

_DEFINITION = rb"\n(?=([ \t]*+)(?:def|class|async def) )"
_NEXT = re.compile(_DEFINITION)
_LAST = re.compile(rb".*" + _DEFINITION, re.S)
# Atomic groups, because possessive ones match wrongly before Python 3.11.5.
_CLOSED = re.compile(
    rb"""(?>(?:[^"'#]++|\#[^\n]*+
    |"{3}(?>(?:[^"\\]++|\\.|"(?!""))*)"{3}|'{3}(?>(?:[^'\\]++|\\.|'(?!''))*)'{3}
    |(?!"{3})"(?>(?:[^"\\\n]++|\\.)*)"|(?!'{3})'(?>(?:[^'\\\n]++|\\.)*)')*)""",
    re.S | re.X,
)


def windows(source: bytes, offsets: list[int]) -> Iterator[tuple[int, int, bytes]]:
    """Disjoint ranges that cover each offset with a `#` before it on its line, and the text to parse for each."""
    end = 0
    for offset in offsets:
        if offset < end or source.find(b"#", source.rfind(b"\n", 0, offset) + 1, offset) < 0:
            continue
        before = _LAST.match(source, end, offset)
        start = before.end() if before and _CLOSED.fullmatch(source, end, before.end()) else end
        after = _NEXT.search(source, offset)
        if after and _CLOSED.fullmatch(source, start, after.end()):
            # A stand-in for the next definition, which a decorator or an `if` may be waiting for.
            end, tail = after.end(), after[1] + b"class _: 0"
        else:
            end, tail = len(source), b""
        yield start, end, source[start:end] + tail
