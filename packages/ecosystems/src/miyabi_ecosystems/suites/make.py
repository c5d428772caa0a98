"""The checks that a Makefile offers, and what its targets run."""

import re

from miyabi_ecosystems.suites.folder import Folder
from miyabi_ecosystems.suites.model import Found, Toolchain

_RULE = re.compile(r"^([\w./ -]++)::?(?![:=])", re.M)
_VARIABLE = re.compile(r"\$[({](\w+)[)}]")


def make(folder: Folder) -> Toolchain | None:
    if (source := _makefile(folder)) is None:
        return None
    targets = {name for rule in _RULE.findall(folder.text(source)) for name in rule.split()}

    def target(*names: str) -> Found | None:
        return next((Found(command=f"make {name}", source=source) for name in names if name in targets), None)

    return Toolchain(
        ecosystems=("make",),
        test=target("test", "tests", "check"),
        lint=target("lint"),
        types=target("typecheck", "type-check", "types"),
    )


def recipes(folder: Folder, targets: list[str]) -> str:
    """Of `targets` and their prerequisites. A variable stands for every value that it may be given."""
    text = folder.text(_makefile(folder) or "").replace("\\\n", " ")
    targets, found = list(targets), []
    for target in targets:
        for needed, recipe in re.findall(rf"(?m)^{re.escape(target)} *:(?!=)([^#\n]*).*((?:\n\t.*)*)", text):
            targets += (name for name in needed.split() if name not in targets)
            found.append(recipe)

    def values(reference: re.Match[str]) -> str:
        return " ".join(re.findall(rf"(?m)^\s*{reference[1]} *[:?+]*= *(.*)", text))

    return _VARIABLE.sub(values, _VARIABLE.sub(values, "".join(found)))


def _makefile(folder: Folder) -> str | None:
    # Listed rather than probed, for the sake of file systems that ignore case.
    present = folder.glob("*akefile")
    return next((name for name in ("GNUmakefile", "makefile", "Makefile") if name in present), None)
