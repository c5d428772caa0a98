"""Miyabi's marked block within someone else's Markdown."""

import re

BEGIN, END = "<!-- miyabi:begin -->", "<!-- miyabi:end -->"

# A marker counts on a line of its own. A closed code fence is matched so that the markers it quotes are passed over.
_TOKEN = re.compile(
    rf"^ {{0,3}}(?P<fence>`{{3,}}+(?=[^`\n]*$)|~{{3,}}+).*\n(?:.*\n)*? {{0,3}}(?P=fence)[`~]*[ \t\r]*$"
    rf"|^[ \t]*(?P<marker>{BEGIN}|{END})[ \t\r]*$",
    re.MULTILINE,
)


def with_block(text: str, body: str) -> str:
    """`text` with `body` between the markers, which are added at the end if it has none."""
    markers = [found for found in _TOKEN.finditer(text) if found["marker"]]
    if not markers:
        gap = "" if not text or text.endswith("\n\n") else "\n" if text.endswith("\n") else "\n\n"
        return f"{text}{gap}{BEGIN}\n{body}{END}\n"
    if [found["marker"] for found in markers] != [BEGIN, END]:
        lines = ", ".join(str(text.count("\n", 0, found.start()) + 1) for found in markers)
        raise ValueError(f"unbalanced markers on line {lines}: keep one `{BEGIN}` and, after it, one `{END}`")
    start, end = markers[0].end() + 1, markers[1].start()
    # Formatters put blank lines next to comments; undoing that would start a tug of war.
    return text if text[start:end].split() == body.split() else text[:start] + body + text[end:]
