import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
from pydantic import ValidationError

from miyabi_cli.command import Done, command
from miyabi_cli.forges import connect, locate
from miyabi_cli.session import Session
from miyabi_contract import Code, MiyabiError, Plannable, decoded
from miyabi_github import LocalForge, NewIssue
from miyabi_github.limits import BODY_LIMIT, TITLE_LIMIT, check_text

_LIMIT_MB = 64
_SPACE = re.compile(r"\s*")


class Imported(Plannable):
    """`first` and `last` are the numbers that the issues got; null for none, or in a dry run."""

    imported: int
    first: int | None
    last: int | None


def _pretty(done: Imported) -> str:
    if done.imported > 1:
        return f"Imported {done.imported:,} issues, as #{done.first} to #{done.last}."
    return f"Imported one issue, as #{done.first}." if done.imported else "The file holds no issues."


@command("issue import", result=Imported, writes=True, pretty=_pretty)
@click.argument("file", type=click.Path(path_type=Path))
def main(session: Session, file: Path) -> Done:
    """FILE holds up to 64 MB of {title, body, labels, state}, as `gh issue list --json` prints them.

    Issues get new numbers in the file's order. If one is not valid, none is imported.
    """
    location = locate(session)
    forge = connect(session, location) if location.kind == "local" else None
    if not isinstance(forge, LocalForge):
        raise MiyabiError(
            Code.INVALID_ARGUMENT,
            f"Issues are imported into the local forge, and this repository is on {location.kind}",
            suggestion='Set forge = "local" in .miyabi.toml, or use `miyabi issue create`.',
        )
    try:
        entries = list(_entries(_read(session.cwd / file)))
    except UnicodeDecodeError as error:
        message = f"{file} is not UTF-8 text: {error}"
        fix = "Save it as UTF-8. In Windows PowerShell `>` writes UTF-16, so export from another shell."
        raise MiyabiError(Code.INVALID_FILE, message, suggestion=fix, param="FILE") from error
    except (ValueError, RecursionError) as error:
        raise MiyabiError(
            Code.INVALID_FILE, f"{file} is not JSON or NDJSON: {error}", param="FILE"
        ) from error
    issues = [_issue(entry, f"{file}, issue {index}") for index, entry in enumerate(entries, 1)]
    numbers = [number for number in forge.import_issues(issues) if number]
    result = Imported(imported=len(issues), first=min(numbers, default=None), last=max(numbers, default=None))
    return Done(result, f"Imported {len(issues):,} issues")


def _read(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(_LIMIT_MB * 2**20 + 1)
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError) as error:
        raise MiyabiError(Code.FILE_NOT_FOUND, f"There is no file {path}", param="FILE") from error
    if len(data) > _LIMIT_MB * 2**20:
        raise MiyabiError(Code.INPUT_TOO_LARGE, f"{path} is over the limit of {_LIMIT_MB} MB", param="FILE")
    if not data.strip():
        raise MiyabiError(Code.INVALID_FILE, f"{path} is empty; did the export fail?", param="FILE")
    return decoded(data, strict=True)


def _entries(text: str) -> Iterator[Any]:
    """The members of each array and each other value, so that NDJSON, `jq` output and joined pages all read."""
    decoder, position = json.JSONDecoder(), 0
    while (space := _SPACE.match(text, position)) and space.end() < len(text):
        value, position = decoder.raw_decode(text, space.end())
        yield from value if isinstance(value, list) else [value]


def _fitted(issue: NewIssue) -> NewIssue:
    """A title that is too long is cut, and stands whole at the top of the body."""
    if len(issue.title) <= TITLE_LIMIT:
        return issue
    body = "\n\n".join(filter(None, (issue.title, issue.body)))
    return issue.but(title=f"{issue.title[: TITLE_LIMIT - 1]}…", body=body)


def _issue(entry: Any, where: str) -> NewIssue:
    if not isinstance(entry, dict):
        raise MiyabiError(Code.INVALID_FILE, f"{where}: expected an object with a title", param="FILE")
    fields = {key: value for key, value in entry.items() if value is not None}
    if isinstance(labels := fields.get("labels"), list):
        fields["labels"] = [label.get("name") if isinstance(label, dict) else label for label in labels]
    if isinstance(state := fields.get("state"), str):
        fields["state"] = state.strip().lower()
    try:
        issue = NewIssue.model_validate(fields)
        issue = issue.but(title=" ".join(issue.title.split()), labels=tuple(map(str.strip, issue.labels)))
        issue = _fitted(issue)
        # The local forge holds a body of any length, and an export may have one that its forge let through.
        for start in range(0, len(issue.body) + 1, BODY_LIMIT):
            check_text(title=issue.title, body=issue.body[start : start + BODY_LIMIT], labels=issue.labels)
    except ValidationError as error:
        problem = error.errors()[0]
        raise MiyabiError(
            Code.INVALID_FILE, f"{where}: `{problem['loc'][0]}`: {problem['msg']}", param="FILE"
        ) from error
    except MiyabiError as error:
        raise MiyabiError(Code.INVALID_FILE, f"{where}: {error.message}", param="FILE") from error
    return issue
