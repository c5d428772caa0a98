"""The checks that a Makefile offers."""

import re

from miyabi_ecosystems.suites.folder import Folder
from miyabi_ecosystems.suites.model import Found, Toolchain

_RULE = re.compile(r"^([\w./ -]++)::?(?![:=])", re.M)


def make(folder: Folder) -> Toolchain | None:
    # Listed rather than probed, for the sake of file systems that ignore case.
    present = folder.glob("*akefile")
    source = next((name for name in ("GNUmakefile", "makefile", "Makefile") if name in present), None)
    if source is None:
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
