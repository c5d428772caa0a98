"""npm, pnpm, Yarn and Bun."""

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from miyabi_contract import decoded
from miyabi_ecosystems.suites.folder import at
from miyabi_ecosystems.suites.packaging import Fetch, Manifest, Packaging, launcher_options, less_dependencies

_SETTINGS = ("scripts", "jest", "mocha", "ava", "tap", "c8", "nyc", "eslintConfig", "workspaces")
_VERSIONS = ("catalog", "catalogs", "packagemanager", "peerdependenciesmeta")
_INSTALL_SCRIPT = re.compile(r'"(?:install|postinstall|prepare)"\s*:\s*"((?:[^"\\]|\\.)*)"')
_HARMLESS = re.compile(
    r"husky|git-hooks|lefthook|patch-package|git config|playwright install|manypkg|^\s*echo"
)


def _outside_catalogs(text: str) -> list[str]:
    kept, key = [], ""
    for line in filter(str.strip, text.splitlines()):
        key = line.partition(":")[0] if line[0].isalpha() else key
        if key not in ("catalog", "catalogs", "overrides"):
            kept.append(line)
    return kept


def _fetches(words: list[str], folder: str, root: Path) -> Iterator[Fetch]:
    options, rest = launcher_options(words[1:], r"-[pw]|--(package|registry)")
    places = (root / place / "node_modules/.bin" for place in (Path(folder), *Path(folder).parents))
    if words[0] == "npx" and rest and (options or not any((place / rest[0]).exists() for place in places)):
        package = (
            [] if any(word.startswith(("-p", "--package")) for word in options) else ["--package", rest[0]]
        )
        yield Fetch(
            folder,
            shlex.join(["npx", "--yes", *options, *package, "-c", ":"]),
            {"npm_config_offline": "true"},
        )


def _generates(root: Path, manifests: Sequence[str]) -> bool:
    """A script that runs on installing may write what it makes of the source among the packages."""
    texts = (decoded((root / name).read_bytes()) for name in manifests if name.endswith("package.json"))
    steps = (
        step for text in texts for script in _INSTALL_SCRIPT.findall(text) for step in script.split("&&")
    )
    return (root / "node_modules/.prisma").exists() or not all(map(_HARMLESS.search, steps))


PACKAGING = Packaging(
    installers=r"\b(npm|pnpm|yarn|bun)\b",
    users=r"\b(npm|npx|pnpm|yarn|bunx?|node|node_modules)\b",
    manifests={
        "package.json": Manifest(
            lambda text: less_dependencies(at(json.loads(text or "{}")), *_VERSIONS),
            lambda text: list(map(at(json.loads(text or "{}")).get, _SETTINGS)),
        ),
        "pnpm-workspace.yaml": Manifest(_outside_catalogs),
    },
    fetches=_fetches,
    generates=_generates,
)
