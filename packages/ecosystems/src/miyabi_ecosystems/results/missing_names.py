"""The names that a failure's text says do not exist."""

import re

_NAME = r"([\w$]+)"
_PATTERNS = (
    # Python
    rf"(?:cannot import name|has no attribute|does not have the attribute|keyword argument) '{_NAME}'",
    rf"No module named '(?:[\w.]*\.)?{_NAME}'|name '{_NAME}' is not defined",
    # JavaScript and TypeScript
    rf"(?<![\w$]){_NAME}\)? is not (?:a function|a constructor|defined)",
    rf"(?:export named|Named export|exported member(?: named)?|Cannot find name) '{_NAME}'",
    rf"[Pp]roperty [`'\"]{_NAME}[`'\"] (?:does not exist|is not defined)",
    r"""(?:Cannot find module|Failed to resolve import|Failed to load url) ['"]?[^'"\s]*/([\w$-]+)[\w.]*['" ]""",
    # Go
    rf"undefined: (?:\w+\.)?{_NAME}|(?:no field or method|unknown field) {_NAME}",
    # Rust
    rf"(?:cannot find|could not find|undeclared|no (?:method|field|variant|function|associated))"
    rf"[ a-z,]{{0,60}} `{_NAME}`",
    rf"(?:unresolved imports? |`, )`(?:\w+::)+{_NAME}(?=`)|no `{_NAME}` in ",
)
_MISSING = re.compile("|".join(_PATTERNS))


def missing_names(text: str) -> frozenset[str]:
    return frozenset(found[found.lastindex or 0] for found in _MISSING.finditer(text))
