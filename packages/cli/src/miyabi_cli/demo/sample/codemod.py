"""The demo's engine, and no model: in the Python files that the prompt names, `is "text"` becomes `== "text"`."""

import io
import re
import sys
import tokenize
from itertools import pairwise
from pathlib import Path

for path in {Path(name) for name in re.findall(r"[\w/]+\.py\b", sys.stdin.read()) if Path(name).is_file()}:
    lines = path.read_text().splitlines(keepends=True)
    for token, following in pairwise(tokenize.generate_tokens(io.StringIO("".join(lines)).readline)):
        if token.string == "is" and following.type == tokenize.STRING:
            row, column = token.start
            lines[row - 1] = f"{lines[row - 1][:column]}=={lines[row - 1][column + 2 :]}"
            print(f"{path}:{row} compared a string by identity.")
    path.write_text("".join(lines))
