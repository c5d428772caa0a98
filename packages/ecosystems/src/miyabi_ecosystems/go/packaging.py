"""Go modules."""

from pathlib import Path

from miyabi_ecosystems.suites.packaging import Fetch, Manifest, Packaging, locked_fetch


def _directives(text: str) -> list[str]:
    kept, group = [], ""
    for line in filter(None, (line.partition("//")[0].strip() for line in text.splitlines())):
        directive = group or line.split()[0]
        group = "" if line == ")" else directive if line.endswith("(") else group
        if directive not in ("require", "exclude", "toolchain", "go"):
            kept.append(line)
    return kept


def _fetches(words: list[str], folder: str, root: Path) -> list[Fetch]:
    return locked_fetch(
        "go|gotestsum|golangci-lint", words, folder, root / folder / "go.sum", "go mod download"
    )


PACKAGING = Packaging(
    installers=r"\bgo\b",
    users=r"\bgo\b",
    manifests={"go.mod": Manifest(_directives)},
    fetches=_fetches,
    placed_caches=("go-build",),
)
