"""Every ecosystem."""

from miyabi_ecosystems import go, node, python, rust, shell
from miyabi_ecosystems.ecosystem import Ecosystem

ECOSYSTEMS: tuple[Ecosystem, ...] = (
    python.ECOSYSTEM,
    node.ECOSYSTEM,
    go.ECOSYSTEM,
    rust.ECOSYSTEM,
    shell.ECOSYSTEM,
)


def ecosystem_of(path: str) -> Ecosystem | None:
    return next((ecosystem for ecosystem in ECOSYSTEMS if path.endswith(ecosystem.endings)), None)
