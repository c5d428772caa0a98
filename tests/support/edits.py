"""A change's files from their texts, for what the gate reads without git."""

import hashlib

from miyabi_gate.changes.diff import ABSENT, Entry, FileChange
from miyabi_gate.changes.paths import belongs_to_tests
from miyabi_gate.changes.roles import sort_file


def changed(texts):
    """`texts` gives each path's (before, after), with None where it is absent."""

    def entry(path, text):
        return Entry(
            path, ABSENT if text is None else "100644", hashlib.sha1(repr(text).encode()).hexdigest()
        )

    return [
        sort_file(
            FileChange(entry(path, old), entry(path, new)),
            old or "",
            new or "",
            for_tests=belongs_to_tests(path),
        )
        for path, (old, new) in texts.items()
    ]


def edited(text, old, new):
    assert old in text
    return text, text.replace(old, new, 1)
