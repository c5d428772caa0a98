"""Read a file in whichever language it is."""

from functools import lru_cache

from miyabi_ecosystems.source.code import Code
from miyabi_ecosystems.source.language import Language
from miyabi_ecosystems.table import ecosystem_of


def language_of(path: str) -> Language | None:
    ecosystem = ecosystem_of(path)
    return ecosystem.grammar if ecosystem else None


@lru_cache(maxsize=64)
def read_code(path: str, text: str) -> Code | None:
    """The whole file. None if its language is unknown, or it does not parse."""
    language = language_of(path)
    root = language.read(path, text) if language else None
    return Code(language, (root,)) if language and root else None
