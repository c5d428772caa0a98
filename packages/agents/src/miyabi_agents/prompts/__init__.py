"""The prompts, as Markdown files beside this one with `$name` placeholders."""

import re
from importlib.resources import files
from string import Template


def render(name: str, /, **values: object) -> str:
    return Template((files(__name__) / f"{name}.md").read_text(encoding="utf-8")).substitute(values)


def quoted(text: str) -> str:
    """Other people's text, in a fence that it cannot close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text.strip()}\n{fence}"
