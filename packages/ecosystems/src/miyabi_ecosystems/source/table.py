"""Every language that is read, by the endings of its files."""

from functools import lru_cache

from miyabi_ecosystems.go import grammar as go
from miyabi_ecosystems.node import grammar as javascript
from miyabi_ecosystems.python import grammar as python
from miyabi_ecosystems.rust import grammar as rust
from miyabi_ecosystems.shell import grammar as shell
from miyabi_ecosystems.source.code import Code
from miyabi_ecosystems.source.language import Language

LANGUAGES: dict[tuple[str, ...], Language] = {
    (".py", ".pyi"): python,
    (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"): javascript,
    (".go",): go,
    (".rs",): rust,
    (".sh", ".bash"): shell,
}


def language_of(path: str) -> Language | None:
    return next((language for endings, language in LANGUAGES.items() if path.endswith(endings)), None)


@lru_cache(maxsize=64)
def read_code(path: str, text: str) -> Code | None:
    """The whole file. None if its language is unknown, or it does not parse."""
    language = language_of(path)
    root = language.read(path, text) if language else None
    return Code(language, (root,)) if language and root else None
