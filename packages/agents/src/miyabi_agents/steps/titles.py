"""The subject of a commit, which is also the title of its pull request."""

import re

from miyabi_contract import markdown, one_line

_CONVENTIONAL = {"bug": "fix", "feature": "feat", "docs": "docs", "refactor": "refactor", "test": "test"}
_TYPES = "fix|feat|docs|refactor|test|chore|perf|build|ci|style|revert"
_KINDS = "bug|bug ?report|bug ?fix|feature|feature request|enhancement|doc|documentation|question|task|rfc|proposal"
_OWN_PREFIX = re.compile(rf"({_TYPES})(\([\w./, -]{{1,40}}\))?!?: ?", re.I)
# What issue forms put in front, and what would make a draft of the pull request or a fix-up of the commit.
_LEADING = re.compile(
    rf"[^\w\[(\"'`<$./@-]+|\[(?:{_KINDS}|{_TYPES}|wip|draft)\]|\((?:wip|draft)\)"
    rf"|(?:{_KINDS}|wip|draft) ?:|(?:fixup|squash|amend)!",
    re.I,
)
# CI services and release tools obey these anywhere in a commit's message.
_DIRECTIVE = re.compile(
    r"\[((?:skip|no)[ _-]\w[\w -]{0,20}|\w[\w -]{0,20}[ _-]skip)\]|\*\*\*(NO_CI)\*\*\*"
    r"|(skip-checks|BREAKING[ -]CHANGE|Release-As):",
    re.I,
)


def subject(pattern: str, issue_type: str | None, number: int, text: str) -> str:
    """`text` in the repository's `pattern`, with one prefix, and with nothing that git or a forge would obey."""
    text, kind = one_line(text)[:400], _CONVENTIONAL.get(issue_type or "", "chore")
    bare, own = text, None
    while found := _OWN_PREFIX.match(bare) or _LEADING.match(bare):
        own = own or (found if found.re is _OWN_PREFIX else None)
        bare = bare[found.end() :]
    if own:
        kind = own[1].lower() + (own[2] or "")
    bare = _DIRECTIVE.sub(lambda found: f"({next(filter(None, found.groups()))})", bare) or f"issue {number}"
    fields = {"type": kind, "title": markdown.plain(bare)[:200], "number": str(number)}
    return re.sub(r"\{(type|title|number)\}", lambda match: fields[match[1]], pattern)
