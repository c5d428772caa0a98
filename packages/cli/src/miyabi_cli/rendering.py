"""Markdown as plain text for a terminal."""

import io
import re
import shutil
from collections.abc import Iterable

from markdown_it import MarkdownIt
from rich.console import Console
from rich.markdown import Markdown

from miyabi_contract import iso, markdown, printable
from miyabi_github import Comment
from miyabi_github.reviews import is_ours

_FOLDED = re.compile(r"^<details>\s?<summary>(.{0,200}?)</summary>\r?$|^</details>\r?$", re.M)
_WIDEST = 110


def rendered(text: str, indent: int = 0) -> str:
    page, width = io.StringIO(), min(shutil.get_terminal_size().columns, _WIDEST) - indent
    source = _FOLDED.sub(lambda part: f"{part[1]}:" if part[1] else "", printable(markdown.restored(text)))
    shown = Markdown("", hyperlinks=False)
    # HTML stays as typed. The renderer would drop it, and with it whatever a comment hides from the forge's page.
    shown.parsed = MarkdownIt(options_update={"html": False}).enable(["strikethrough", "table"]).parse(source)
    Console(file=page, width=max(width, 20), color_system=None, _environ={}).print(shown)
    lines = "\n".join(f"{' ' * indent}{line}".rstrip() for line in page.getvalue().splitlines())
    return re.sub(r"\n{3,}", "\n\n", lines).strip("\n")


def conversation(comments: Iterable[Comment]) -> str:
    def shown(comment: Comment) -> str:
        author = "Miyabi" if is_ours(comment.body) else comment.author.login
        return f"{author}, {iso(comment.created_at)}:\n{rendered(comment.body, 2)}"

    return "\n\n".join(map(shown, comments))
