"""Every ecosystem."""

from dataclasses import fields

from miyabi_ecosystems import go, node, others, python, rust, shell
from miyabi_ecosystems.ecosystem import Ecosystem, Paths, Signs

ECOSYSTEMS: tuple[Ecosystem, ...] = (
    python.ECOSYSTEM,
    node.ECOSYSTEM,
    go.ECOSYSTEM,
    rust.ECOSYSTEM,
    shell.ECOSYSTEM,
    others.ECOSYSTEM,
)
WITH_SUITES = tuple(ecosystem for ecosystem in ECOSYSTEMS if ecosystem.runners)

# Those of all ecosystems together.
PATHS = Paths(*(" ".join(getattr(one.paths, kind.name) for one in ECOSYSTEMS) for kind in fields(Paths)))
SIGNS = Signs(*(" ".join(getattr(one.signs, kind.name) for one in ECOSYSTEMS) for kind in fields(Signs)))


def ecosystem_of(path: str) -> Ecosystem | None:
    return next((ecosystem for ecosystem in ECOSYSTEMS if path.endswith(ecosystem.endings)), None)
