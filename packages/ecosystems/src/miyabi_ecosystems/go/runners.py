"""`go test`, through a shim that adds `-json`.

Its report has a line `package PATH FOLDER` for each package, go's own output, and then `finished`.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_pascal

from miyabi_contract import decoded
from miyabi_ecosystems.results.cases import MESSAGE_KEPT, Case, Invocation, Status
from miyabi_ecosystems.results.files import read_folder, relative
from miyabi_ecosystems.results.installing import add_shim

_STATUS: dict[str, Status] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_NOT_BUILT = re.compile(r"FAIL\s+(\S+) \[(?:build|setup) failed\]")
_FRAME = re.compile(r"\s*(=== [A-Z]+ |--- [A-Z]+: |# |FAIL\b)")
_TEST = re.compile(r"^func ((?:Test|Example|Fuzz)\w*)\(", re.M)
_LONGEST_PATTERN = 50_000


class _Event(BaseModel):
    model_config = ConfigDict(alias_generator=to_pascal, defer_build=True)

    action: str = "output"
    package: str = ""
    test: str = ""
    output: str = ""
    import_path: str = ""
    failed_build: str = ""


def cases_in(path: str, text: str) -> list[Case]:
    """Their package is known by its folder, until go has named it."""
    folder = PurePosixPath("/", path).parent
    return [
        Case(name=name, status="passed", file=path, runner="go", selector=str(folder))
        for name in _TEST.findall(text)
    ]


def install(folder: Path, env: Mapping[str, str], only: Sequence[Case] | None) -> dict[str, str]:
    add_shim("go", "go", folder, env)
    if only is not None:
        cases = [case for case in only if case.runner == "go"]
        pattern = f"^({'|'.join(sorted({re.escape(case.name) for case in cases}))})$"
        everything = any(case.whole_file for case in cases) or len(pattern) > _LONGEST_PATTERN
        (folder / "go-packages").write_text("".join(f"{case.selector}\n" for case in cases))
        (folder / "go-tests").write_text(".\n" if everything else f"{pattern}\n")
    return {}


def read(text: str, root: Path) -> Invocation:
    lines = text.split("\n")
    listed = (line.split(" ", 2) for line in lines if line.startswith("package "))
    folders = {words[1]: relative(words[-1], root) for words in listed}
    # A test that starts and never ends has killed its process.
    results: dict[tuple[str, str], Status] = {}
    said: defaultdict[tuple[str, str], str] = defaultdict(str)
    not_built: dict[str, str] = {}
    for event in map(_event, lines):
        place = (event.import_path or event.package, event.test)
        if not _FRAME.match(event.output) and len(said[place]) < MESSAGE_KEPT:
            said[place] += event.output.lstrip(" ")
        if match := _NOT_BUILT.match(event.output):
            not_built[match[1]] = ""
        if event.failed_build:
            not_built[event.package] = event.failed_build
        if event.action in ("run", *_STATUS) and not event.test.startswith("Benchmark"):
            results[place] = _STATUS.get(event.action, "failed")
    failing = {package for (package, test), status in results.items() if test and status == "failed"}
    files = {
        package: _test_files(root, folders.get(package)) for package in {package for package, _ in results}
    }
    cases = []
    for (package, test), status in (results | {(package, ""): "failed" for package in not_built}).items():
        if not test and (status != "failed" or package in failing):
            continue
        name = test.partition("/")[0]
        # Before Go 1.24 the compiler's errors are plain lines, which belong to no package.
        message = said[not_built[package], ""] if package in not_built else said[package, test]
        case = Case(
            name=name or package,
            status=status,
            file=files[package].get(name) if test else folders.get(package),
            whole_file=not test,
            not_loaded=package in not_built,
            selector=package,
            message=message.strip()[:MESSAGE_KEPT] if status == "failed" else None,
        )
        cases.append((f"{package}.{test}" if test else package, case))
    return Invocation(cases, "finished" in lines)


def _event(line: str) -> _Event:
    try:
        return _Event.model_validate_json(line)
    except ValidationError:
        return _Event.model_construct(output="" if line.startswith("package ") else f"{line}\n")


def _test_files(root: Path, folder: str | None) -> dict[str, str]:
    """The file of each test function in a package, which go does not report."""
    if folder is None:
        return {}
    return {
        name: path.relative_to(root).as_posix()
        for path, source in read_folder(root / folder, "*_test.go")
        for name in _TEST.findall(decoded(source or b""))
    }
