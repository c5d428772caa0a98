"""People's and engines' Markdown as HTML that can only be read: no tags of its own, no images, only web links."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markupsafe import Markup

from miyabi_contract import markdown

_FOLD = re.compile(r"^(?:<details>\s?<summary>(.{0,200}?)</summary>|</details>)\r?$", re.M)
_LONGEST = 70_000


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:  # noqa: N802
        """A relative link would lead into the page itself."""
        return url.lower().startswith(("https://", "http://", "mailto:"))


class _Renderer(RendererHTML):
    def renderToken(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:  # noqa: N802
        token = tokens[idx]
        if token.type == "link_open":
            token.attrs |= {"rel": "noopener noreferrer", "target": "_blank"}
        if alignment := token.attrs.pop("style", None):
            token.attrs["class"] = str(alignment).removeprefix("text-align:")
        if token.type.startswith("heading_"):
            token.tag = "h4"  # Below the page's own.
        return super().renderToken(tokens, idx, options, env)


# Without `reference`, since a definition is text that an engine would read and a person would not see.
_PARSER = _Parser("js-default", {"html": False, "breaks": True}, renderer_cls=_Renderer).disable(
    ["image", "reference"]
)


@lru_cache(maxsize=512)
def prose(text: str) -> Markup:
    source = _FOLD.sub(lambda found: f"**{found[1]}**" if found[1] else "", markdown.restored(text))
    rest = Markup("<pre>{}</pre>").format(source[_LONGEST:]) if source[_LONGEST:] else ""
    return Markup(_PARSER.render(source[:_LONGEST])) + rest
