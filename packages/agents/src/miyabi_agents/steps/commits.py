"""Make a commit by the repository's conventions, in the private mirror."""

import re
from collections.abc import Sequence
from email.utils import parseaddr

from miyabi_agents.project import Project
from miyabi_agents.records.record import Record
from miyabi_contract import iso, markdown, one_line
from miyabi_process import Git

_CONVENTIONAL = {"bug": "fix", "feature": "feat", "docs": "docs", "refactor": "refactor", "test": "test"}
_SUBJECTS = {
    "conflict": "Merge the base branch",
    "review": "Answer the review",
    "ci": "Mend the failing CI",
}


def title(project: Project, record: Record) -> str:
    """Of the first commit and of the pull request."""
    text = record.approval.title if record.approval else ""
    kind = _CONVENTIONAL.get(record.analysis.type if record.analysis else "", "chore")
    return _formatted(project, record, kind, re.sub(rf"^{kind}:\s*", "", text, flags=re.I))


def commit(project: Project, record: Record, tree: str, parents: Sequence[str]) -> str:
    settings, conventions = _identity_settings(project), project.config.commit
    committer = settings.get("user.name", "Miyabi"), settings.get("user.email", "miyabi@localhost")
    author = parseaddr(conventions.author) if conventions.author else committer
    cause = record.round and record.round.cause
    subject = _formatted(project, record, "fix", _SUBJECTS[cause.kind]) if cause else title(project, record)
    message = f"{subject}\n\nRefs #{record.issue}\n"
    if conventions.sign_off:
        message += f"\nSigned-off-by: {author[0]} <{author[1]}>\n"
    now = iso(project.clock.now())
    git = project.mirror.git.with_settings(settings).with_env(
        GIT_AUTHOR_NAME=author[0],
        GIT_AUTHOR_EMAIL=author[1],
        GIT_AUTHOR_DATE=now,
        GIT_COMMITTER_NAME=committer[0],
        GIT_COMMITTER_EMAIL=committer[1],
        GIT_COMMITTER_DATE=now,
    )
    flags = [
        "--gpg-sign" if conventions.sign else "--no-gpg-sign",
        *(part for sha in parents for part in ("-p", sha)),
    ]
    return git("commit-tree", *flags, tree, stdin=message.encode())


def _formatted(project: Project, record: Record, kind: str, text: str) -> str:
    fields = {"type": kind, "title": markdown.plain(one_line(text))[:200], "number": str(record.issue)}
    return re.sub(r"\{(type|title|number)\}", lambda match: fields[match[1]], project.config.commit.title)


def _identity_settings(project: Project) -> dict[str, str]:
    """The name, address and signing key in force in the user's checkout, which the mirror does not share."""
    found = Git(project.root, project.env).attempt("config", "-z", "--get-regexp", r"^(user|gpg)\.")
    return {
        key: value for key, _, value in (entry.partition("\n") for entry in found.out.split("\0") if entry)
    }
