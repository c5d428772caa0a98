"""What a linter or a type checker complains of."""

import re
import zlib
from collections import Counter

# `file:3` (flake8, mypy, ruff, clippy), `file(3,1)` (tsc), and eslint's `3:1  error` under a file's name.
_COMPLAINT = re.compile(r"\.[A-Za-z]\w*(:\d+|\(\d+,\d+\))|^ +\d+:\d+ +(error|warning) ")
_CRASH = re.compile(r"^Traceback \(most recent|^ +at .*:\d+:\d+\)?$", re.M)


def count_complaints(output: str) -> Counter[int]:
    """A static check's remarks, by checksum. Numbers are left out, since an edit shifts the lines below it."""
    lines = () if _CRASH.search(output) else filter(_COMPLAINT.search, output.splitlines())
    return Counter(zlib.crc32(re.sub(r"[\d\s]", "", line).encode(errors="replace")) for line in lines)
