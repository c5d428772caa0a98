"""`cargo test`, through a shim. Stable Rust prints results only as text.

Its report has cargo's JSON messages about targets, the tests' output, and then `finished`.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from pydantic import AliasPath, BaseModel, ConfigDict, Field, ValidationError

from miyabi_ecosystems.results.cases import MESSAGE_KEPT, Case, Invocation, Status
from miyabi_ecosystems.results.files import is_file, relative
from miyabi_ecosystems.results.installing import add_shim

_SECTION = re.compile(r"^ +(?:Running .*[/`]([^/\s]+-[0-9a-f]{16})\b.*|Doc-tests (\S+))$", re.M)
_RESULT = re.compile(
    r"^test (.+?)(?: - (?:should panic|compile fail|compile))? \.\.\. ?(ok|FAILED|ignored)?", re.M
)
_FAILURE = re.compile(r"^---- (.+) stdout ----\n", re.M)
_DOC_TEST = re.compile(r"(.+?) - (.*?) ?\(line \d+\)")
_NOT_BUILT = re.compile(r'^error: could not compile `(.+?)`(?: \((\w+)(?: "(.+?)")?.*?\))?', re.M)
_COMPILER_ERROR = re.compile(r"^error.*\n +--> (.+?):\d+", re.M)
_TEST = re.compile(r"#\[(?:\w+::)?\w*test\b[^{};]{0,500}?\bfn (\w+)")
_STATUS: dict[str, Status] = {"ok": "passed", "ignored": "skipped"}
_LONGEST_FILTERS = 50_000


class _Artifact(BaseModel):
    model_config = ConfigDict(defer_build=True)

    manifest_path: str
    executable: str | None = None
    name: str = Field(validation_alias=AliasPath("target", "name"))
    kinds: list[str] = Field(validation_alias=AliasPath("target", "kind"))
    source: str = Field(validation_alias=AliasPath("target", "src_path"))


class _Target(NamedTuple):
    name: str
    source: str | None = None
    package: str | None = None


def cases_in(path: str, text: str) -> list[Case]:
    """cargo selects by name alone."""
    return [
        Case(name=name, status="passed", file=path, runner="cargo", selector=name)
        for name in _TEST.findall(text)
    ]


def install(folder: Path, env: Mapping[str, str], only: Sequence[Case] | None) -> dict[str, str]:
    add_shim("cargo", "rust", folder, env)
    if only is not None:
        cases = [case for case in only if case.runner == "cargo"]
        filters = " ".join(sorted({case.selector or "" for case in cases}))
        everything = not all(case.selector for case in cases) or len(filters) > _LONGEST_FILTERS
        # rustdoc takes longer to start than all the rest. A doc test's selector is its file.
        docs = everything or any("." in (case.selector or "") for case in cases)
        text = f"{'' if everything else filters}\n{'' if docs else '--tests'}\n"
        (folder / "cargo-tests").write_text(text if cases else "")
    return {}


def read(text: str, root: Path) -> Invocation:
    build, *sections = _SECTION.split(text)
    targets = dict(_targets(build, root))
    cases = list(_not_built(build, root))
    for executable, library, output in zip(sections[::3], sections[1::3], sections[2::3], strict=True):
        target = targets.get(executable or library) or _Target(library or executable.rpartition("-")[0])
        cases += _tests(output, target, root)
    return Invocation(cases, text.endswith("\nfinished\n") or text == "finished\n")


def _targets(build: str, root: Path) -> Iterator[tuple[str, _Target]]:
    """By the name of its executable, and a library by its own name too."""
    for line in build.split("\n"):
        try:
            artifact = _Artifact.model_validate_json(line)
        except ValidationError:
            continue
        package = relative(str(PurePosixPath(artifact.manifest_path).parent), root)
        name = artifact.name.replace("-", "_")
        is_library = not {"bin", "test", "example", "bench"} & set(artifact.kinds)
        # Every package of a workspace may have a `tests/integration.rs`.
        unique = name if is_library or package in (None, ".") else f"{package}/{name}"
        target = _Target(unique, relative(artifact.source, root), package)
        if artifact.executable:
            yield PurePosixPath(artifact.executable).name, target
        if is_library:
            yield name, target


def _not_built(build: str, root: Path) -> Iterator[tuple[str, Case]]:
    errors = list(_COMPILER_ERROR.finditer(build))
    for key in dict.fromkeys(match[3] or match[1] for match in _NOT_BUILT.finditer(build)):
        error = next((error for error in errors if PurePosixPath(error[1]).stem == key), None)
        error = error or next(iter(errors), None)
        file = relative(error[1], root) if error else None
        case = Case(
            name=key,
            status="failed",
            file=file if file and is_file(root / file) else None,
            whole_file=True,
            not_loaded=True,
            message=build[error.start() if error else -MESSAGE_KEPT :][:MESSAGE_KEPT],
        )
        yield key, case


def _tests(output: str, target: _Target, root: Path) -> Iterator[tuple[str, Case]]:
    failures = _FAILURE.split(output)[1:]
    said = dict(zip(failures[::2], failures[1::2], strict=True))
    listed = set(re.findall(r"^    (\S.*)$", output.rpartition("\nfailures:\n")[2], re.M))
    found = [(match[1], match[2]) for match in _RESULT.finditer(output)]
    # Threads end in any order, and doc tests that share a key are told apart by their place.
    for test, word in sorted(
        found, key=lambda one: re.sub(r"(?<!\d)\d+(?=\)$)", lambda line: line[0].zfill(9), one[0])
    ):
        # A test's child process can print between the name and the result.
        passed = not word and "\ntest result: " in output and test not in listed
        status = "passed" if passed else _STATUS.get(word, "failed")
        message = said.get(test, "").partition("\nnote: run with")[0].partition("\nfailures:\n")[0].strip()
        if doc := _DOC_TEST.fullmatch(test):
            path, name, selector = f"{doc[1]} - {doc[2]}".removesuffix(" - "), doc[2] or doc[1], doc[1]
            files = [doc[1], f"{target.package}/{doc[1]}"]
        else:
            path, name, selector = test, test.rpartition("::")[2], test
            files = _module_files(test, target.source)
        paths = filter(None, (relative(file, root) for file in files))
        case = Case(
            name=name,
            status=status,
            file=next((file for file in paths if is_file(root / file)), None),
            not_loaded=status == "failed" and "Couldn't compile the test" in message,
            selector=selector,
            message=message[:MESSAGE_KEPT] if status == "failed" else None,
        )
        yield f"{target.name}::{path}", case


def _module_files(test: str, source: str | None) -> list[str]:
    """Where the test's module may be, innermost first."""
    if source is None:
        return []
    modules = test.split("::")[:-1][:20]
    stems = (PurePosixPath(source).parent.joinpath(*modules[:depth]) for depth in range(len(modules), 0, -1))
    return [*(f"{stem}{ending}" for stem in stems for ending in (".rs", "/mod.rs")), source]
