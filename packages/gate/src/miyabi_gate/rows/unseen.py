"""Tests that a change brings and that no command runs. They may be failing."""

from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from miyabi_gate.changes.paths import is_test_file, is_type_test
from miyabi_gate.rows.subject import Subject
from miyabi_gate.running.run import Run


def unseen_test_files(subject: Subject, runs: Sequence[Run]) -> Iterator[str]:
    """New files only, and not where the project already keeps tests that it runs by other means."""
    if not runs or any(run.cases is None or not run.whole for run in runs):
        return
    cases = [case for run in runs for case in (run.cases or {}).values()]
    files, names = {case.file for case in cases}, {case.name for case in cases}
    unseen = [
        file.path
        for file in subject.files
        if file.is_new and is_test_file(file.path) and not is_type_test(file.path) and file.path not in files
        # Go builds such a file only when asked to.
        if "//go:build" not in file.after
        if (tests := {b.name for b in subject.edits.after if b.path == file.path and b.is_test})
        and not tests & names
    ]
    old = [PurePosixPath(path) for path in subject.base_files if is_test_file(path)] if unseen else []
    for path in unseen:
        nearby = (
            [one for one in old if one.is_relative_to(folder)] for folder in PurePosixPath(path).parents
        )
        if None in files or all(str(one) in files for one in next(filter(None, nearby), [])):
            yield path
