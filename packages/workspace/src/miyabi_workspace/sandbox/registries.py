"""The package registries that a set-up may reach: the public ones, the user's and the project's."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from miyabi_process import Git, ProgramNotFoundError
from miyabi_workspace.sandbox.hosts import Host, hosts_in
from miyabi_workspace.sandbox.toolchains import settings_files

_PUBLIC = """
    pypi.org files.pythonhosted.org releases.astral.sh conda.anaconda.org
    registry.npmjs.org registry.yarnpkg.com repo.yarnpkg.com nodejs.org jsr.io npm.jsr.io
    proxy.golang.org sum.golang.org index.crates.io static.crates.io static.rust-lang.org
    repo.maven.apache.org repo1.maven.org plugins.gradle.org plugins-artifacts.gradle.org
    rubygems.org index.rubygems.org api.nuget.org repo.packagist.org repo.hex.pm pub.dev
"""
# Go's proxy redirects to it for large modules. Anyone can store files there, so only Go projects get it.
_GO_STORAGE = Host("storage.googleapis.com", 443, "built-in")
_VARIABLE = re.compile(
    r"(?i)(PIP|UV|NPM_CONFIG|YARN|COREPACK|CARGO|RUSTUP)_.*(INDEX|REGISTRY|FIND_LINKS|MIRROR|SERVER|DISTURL).*"
    r"|GOPROXY|GOSUMDB"
)
_ANY = r"^\s*[^\s#;]"
# Files, and the lines of them that say where packages come from. Others name home pages and sponsors.
_SOURCES = {
    ".npmrc .yarnrc .yarnrc.yml bunfig.toml pip.conf uv.toml .cargo/config .cargo/config.toml": _ANY,
    "*requirements*.txt *requirements*.in *constraints*.txt Pipfile Pipfile.lock": _ANY,
    "package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml": r"\b(resolved|resolution)\b",
    "package.json": r'^\s*"(?!(?:url|repository|homepage|bugs)")[^"]+": *"(github:|git\+)',
    "pyproject.toml": r"\b(url|index-url|find-links|git) *=|\w\]? *@ *[a-z+]+://",
    "uv.lock poetry.lock pdm.lock": r"\b(url|registry|git) =",
    "Cargo.toml Cargo.lock": r'\bgit *=|source = "(git|sparse)\+',
    "Gemfile Gemfile.lock": r"^\s*(source|remote:)",
    "go.mod": r"$^",
}
# The checkout may be on a stranger's branch, whose files must not widen the list.
_TRUSTED = (
    "refs/remotes/origin/HEAD",
    "refs/remotes/origin/main",
    "refs/remotes/origin/master",
    "refs/heads/main",
    "refs/heads/master",
)
# npm fetches a dependency on a hosted repository as an archive, whichever way its address is written.
_OVER_SSH = re.compile(r"\bgit(?:\+ssh)?://(?:[\w.-]+@)?([\w.-]+)")
_GITHUB = re.compile(r'"github:|\bgit(\+\w+)?://([^/@\s]+@)?github\.com\b')
_NO_REGISTRY = re.compile(r"(?i)^\s*[#;]|^\s*[\w-]*(?<!go)proxy\b|xmlns|schemaLocation|\.xsd")


def registries(env: Mapping[str, str], checkout: Path | None) -> list[Host]:
    found = [*_of_user(env), *(Host(name, 443, "built-in") for name in _PUBLIC.split())]
    with suppress(ProgramNotFoundError):
        found += _of_project(Git(checkout, env)) if checkout else ()
    return list(dict.fromkeys(found))


def _of_user(env: Mapping[str, str]) -> Iterator[Host]:
    lines = [value for name, value in env.items() if _VARIABLE.fullmatch(name)]
    for file in settings_files(env):
        with suppress(OSError):
            lines += file.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    return (host for line in lines if not _NO_REGISTRY.search(line) for host in hosts_in(line))


def _of_project(git: Git) -> Iterator[Host]:
    commits = set(git.attempt("for-each-ref", "--format=%(objectname)", *_TRUSTED).out.split()) or {"HEAD"}
    paths = [f":(glob)**/{name}" for names in _SOURCES for name in names.split()]
    search = (
        "grep",
        "-z",
        "-I",
        "--no-line-number",
        "--no-column",
        "--no-color",
        "-E",
        "://|github:|^module ",
    )
    files: dict[str, list[str]] = {}
    for match in git.attempt(*search, *commits, "--", *paths).out.splitlines():
        place, _, line = match.partition("\0")
        files.setdefault("/" + place.partition(":")[2], []).append(line)
    for path, lines in files.items():
        if path.endswith("/go.mod"):
            yield _GO_STORAGE
        for names, pattern in _SOURCES.items():
            if any(fnmatch(path, f"*/{name}") for name in names.split()):
                wanted = (
                    line for line in lines if re.search(pattern, line) and not _NO_REGISTRY.search(line)
                )
                yield from _named_in("\n".join(line.partition(" #")[0] for line in wanted))


def _named_in(text: str) -> list[Host]:
    names = [
        *_OVER_SSH.findall(text),
        *(("github.com", "codeload.github.com") if _GITHUB.search(text) else ()),
    ]
    return hosts_in(" ".join([text, *(f"https://{name}" for name in names)]), "project")
