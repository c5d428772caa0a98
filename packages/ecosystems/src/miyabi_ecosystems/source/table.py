"""Read a file in whichever language it is."""

from functools import lru_cache

from miyabi_ecosystems.source.code import Code
from miyabi_ecosystems.source.language import Language
from miyabi_ecosystems.source.syntax import LARGE
from miyabi_ecosystems.table import ecosystem_of


def language_of(path: str) -> Language | None:
    ecosystem = ecosystem_of(path)
    return ecosystem.grammar if ecosystem else None


def read_code(path: str, text: str, other: str = "") -> Code | None:
    """None if its language is unknown, or nothing can be made of it.

    `other` is another version of the file. If both are large, little but their difference is read.
    """
    return _read(path, text, other if min(len(text), len(other)) > LARGE else "")


@lru_cache(maxsize=64)
def _read(path: str, text: str, other: str) -> Code | None:
    language = language_of(path)
    root = language.read(path, text, other) if language else None
    return Code(language, (root,)) if language and root else None
