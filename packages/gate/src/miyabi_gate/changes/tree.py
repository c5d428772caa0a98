"""The files of one commit."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from miyabi_gate.changes.diff import Entry, list_tree, read_blobs
from miyabi_gate.changes.paths import belongs_to_tests, is_code
from miyabi_process import Git


@dataclass(frozen=True)
class Tree:
    git: Git
    commit: str
    _naming: dict[str, list[str]] = field(default_factory=dict)

    @cached_property
    def entries(self) -> dict[str, Entry]:
        return {entry.path: entry for entry in list_tree(self.git, self.commit) if entry.is_file}

    @cached_property
    def test_code(self) -> list[str]:
        """The files among which runners look for tests."""
        return [path for path in self.entries if belongs_to_tests(path) and is_code(path)]

    def texts(self, paths: Iterable[str]) -> dict[str, str]:
        """Of those that it has."""
        blobs = {path: self.entries[path].blob for path in paths if path in self.entries}
        texts = read_blobs(self.git, blobs.values()) if blobs else {}
        return {path: texts[blob] for path, blob in blobs.items()}

    def naming(self, word: str) -> list[str]:
        """The text files that hold `word`."""
        if word not in self._naming:
            found = self.git.attempt("grep", "-lzIwF", "-e", word, self.commit).out
            self._naming[word] = [name.partition(":")[2] for name in found.split("\0") if name]
        return self._naming[word]

    def holding(self, path: str, content: bytes) -> Entry:
        """An entry that gives one of its files other content."""
        return self.entries[path].holding(self.git, content)
