"""Why tests are red on the base: for what the changed code does, or only for a name, a file or some source text."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from miyabi_ecosystems.source.behaviour import behaving, is_inert
from miyabi_ecosystems.source.syntax import Node
from miyabi_gate.changes.diff import Entry
from miyabi_gate.changes.paths import is_program
from miyabi_gate.changes.roles import is_dependency_change
from miyabi_gate.changes.sources import Edit, Source, apart, edited
from miyabi_gate.commands import Check
from miyabi_gate.lines.places import Places
from miyabi_gate.rows.subject import Subject
from miyabi_gate.running.checkout import View
from miyabi_gate.running.run import Run
from miyabi_gate.strength.literals import unmatched, value_of


@dataclass(frozen=True)
class Reds:
    """Tests that pass in `green` and fail on the base's code. With `weak`, they did not get as far as asserting.

    `only` is how they are run: by themselves, or with None among all the others.
    """

    check: Check
    green: Run
    tests: frozenset[str]
    only: frozenset[str] | None
    weak: bool


def proving(subject: Subject, reds: Reds) -> frozenset[str]:
    """Those that ran a changed line or depend on a changed constant, and are red for that reason."""
    if not (subject.watcher.has_probes or _alters_values(subject) or _only_adds_names(subject)):
        return reds.tests
    if not subject.places and not any(file.is_new for file in subject.unread):
        return reds.tests  # To undo the change would be to repeat the red run.
    ran = _ran(subject, reds, (place for file in subject.places for place in file.changed))
    if ran and not reds.weak:
        return ran
    if new := _ran(subject, reds, (place for file in subject.places for place in file.in_new_functions)):
        return new
    # What is left to ask: whether they still fail with the new names in place, and the old behaviour behind them.
    return _fail_when_undone(subject, reds, ran or reds.tests, every_line=bool(ran))


def is_out_of_sight(subject: Subject, reds: Reds) -> bool:
    """Whether the tests run the changed files where no probe can write, as in a browser or from a kept build."""
    if not subject.places or any(map(subject.watcher.was_loaded, subject.places)):
        return False
    # A test that only reads them, or looks for them, passes all the same when they no longer parse.
    files = (file.source.file for file in subject.places)
    broken = [subject.tree.holding(file.path, f")(\n{file.after}".encode()) for file in files]
    return bool(_failing(subject, reds, reds.tests, "the change made unreadable", broken))


def _ran(subject: Subject, reds: Reds, places: Iterable[Node]) -> frozenset[str]:
    places = list(places)
    if reds.tests <= reds.green.having("passed"):
        return reds.tests & subject.watcher.tests_that_ran(places)
    return reds.tests if any(map(subject.watcher.ran, places)) else frozenset()


def _alters_values(subject: Subject) -> bool:
    return bool(subject.unread) or any(_undoing(subject, every_line=False))


def _only_adds_names(subject: Subject) -> bool:
    """Constants that hold a plain value and functions that do nothing can be looked at, and no more."""

    def is_idle(file: Places, node: Node) -> bool:
        code = file.source.new.of(node)
        values = [item.value for item in code.bindings if item.value]
        is_plain = bool(values) and all(len(code.of(value).literals) == 1 for value in values)
        return _holds_function(file, node) or (is_plain and all(code.definitions.values()))

    statements = [(file, node) for file in subject.places for node in file.statements]
    acting = [(file, node) for file, node in statements if not is_inert(node)]
    if any(file.blind_line for file in subject.places) or (statements and not acting):
        return False
    return bool(subject.places) and all(is_idle(file, node) for file, node in acting)


def _undoing(subject: Subject, *, every_line: bool) -> Iterator[Edit]:
    """Without `every_line`, only what no probe can tie to a test. New names stay."""
    for file in subject.places:
        for edit in file.hunks.edits:
            places = file.places_of(edit)
            if not places:
                yield from [] if file.defines_a_new_name(edit.node) else [edit]
            elif not file.is_new_function(edit.node) and (
                every_line or any(map(subject.watcher.ran_outside_tests, places))
            ):
                yield edit


def _other_values(subject: Subject) -> Iterator[Edit]:
    """New constants have no old value to go back to."""
    for file in subject.places:
        for node in filter(file.defines_a_new_name, file.statements):
            literals = (one for one in behaving(node) if value_of(one) is not None and not one.is_name)
            for literal in islice(literals, 0 if _holds_function(file, node) else 1):
                yield Edit.of(file.source, literal, unmatched(literal, 0))


def _holds_function(file: Places, node: Node) -> bool:
    return any(inner.kind in file.source.new.language.WORDS.functions for inner in node.walk())


def _fail_when_undone(
    subject: Subject, reds: Reds, tests: frozenset[str], *, every_line: bool
) -> frozenset[str]:
    edits: defaultdict[Source, list[Edit]] = defaultdict(list)
    # A test that is red for want of a constant, and then repeats its value, shows nothing that the product does.
    wanted = [*_undoing(subject, every_line=every_line), *(() if reds.weak else _other_values(subject))]
    for edit in next(iter(apart(wanted)), ()):
        edits[edit.source].append(edit)
    entries = [subject.tree.holding(source.file.path, edited(source, own)) for source, own in edits.items()]
    for file in subject.unread:
        # A new data file stays, since a test that only looks for it would fail without it.
        stays = (
            file.is_new
            and file.change.new.is_file
            and not (is_program(file.path) or is_dependency_change(file))
        )
        entries.append(subject.tree.holding(file.path, b"") if stays else file.change.old)
    entries += [
        file.source.file.change.old for file in subject.places if file.blind_line and file.source not in edits
    ]
    return (
        _failing(subject, reds, tests, "the change with its behaviour undone", entries)
        if entries
        else frozenset()
    )


def _failing(
    subject: Subject, reds: Reds, tests: frozenset[str], label: str, entries: list[Entry]
) -> frozenset[str]:
    view = View(label, subject.change.candidate, tuple(entries))
    only = reds.green.select(reds.only) if reds.only else None
    run = subject.checkout.run(view, reds.check, only, reds.green.patience)
    if tests <= reds.green.having("passed"):
        return tests - run.having("passed")
    return frozenset() if run.ok else tests
