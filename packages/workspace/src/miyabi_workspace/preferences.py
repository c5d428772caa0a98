"""The git settings in force in the user's checkout, which neither the mirror nor a workspace would see."""

import os
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from miyabi_process import Git, GitRemote

_TRANSPORT = re.compile(r"(url|credential|http|protocol|ssh|lfs)\.|core\.(sshcommand|askpass|gitproxy)$")
# These add up instead of replacing each other, until an empty value clears them.
_LISTS = re.compile(r"credential\.(.*\.)?helper|http\.(.*\.)?extraheader")
_FALSE = ("false", "no", "off", "0", "")


@dataclass(frozen=True)
class Preferences:
    """`entries` come from every scope and include, in the order in which git reads them."""

    checkout: Git
    entries: tuple[tuple[str, str], ...]

    @classmethod
    def of(cls, checkout: Git) -> Self:
        rows = (row.partition("\n") for row in checkout.paths("config", "-z", "--list"))
        return cls(checkout, tuple((key, value if given else "true") for key, given, value in rows))

    def for_transport(self, git: Git, remote: GitRemote) -> Git:
        """`git`, reaching remotes as the user's does. A relative path in a setting starts at their checkout."""
        entries = [
            (key, value)
            for key, value in self.entries
            if _TRANSPORT.match(key)
            and key != "lfs.storage"
            # A server refuses two of these, and actions/checkout leaves one.
            and not (remote.settings and value.lower().startswith("authorization:"))
        ]
        cleared = dict.fromkeys((key for key, _ in self.entries if _LISTS.fullmatch(key)), "")
        count = int(git.env.get("GIT_CONFIG_COUNT") or 0)
        variables: dict[str, str] = {}
        for key, value in (*cleared.items(), *entries):
            variables |= {f"GIT_CONFIG_KEY_{count}": key, f"GIT_CONFIG_VALUE_{count}": value}
            count += 1
        return git.at(self.checkout.cwd).with_env(**variables, GIT_CONFIG_COUNT=str(count))

    def for_files(self) -> dict[str, str]:
        """What decides which files are committed, and as which bytes. None of it names a program."""
        given = dict(self.entries)
        # `input` commits what `true` does, and leaves scripts in a form that can run.
        settings = {"core.autocrlf": "input" if self._is_on("core.autocrlf", "false") else "false"}
        for key in ("core.excludesfile", "core.attributesfile"):
            if (path := given.get(key)) is not None:
                is_relative = path and not path.startswith(("~", "%(prefix)"))
                settings[key] = str(self.checkout.cwd / path) if is_relative else path
        return settings

    @property
    def trusts_modes(self) -> bool:
        return self._is_on("core.filemode", "true")

    @property
    def filters(self) -> set[str]:
        """The names of the filters through which their git stores files."""
        found = (re.fullmatch(r"filter\.(.+)\.(clean|process)", key) for key, _ in self.entries)
        return {match[1] for match in found if match}

    def _is_on(self, key: str, default: str) -> bool:
        return dict(self.entries).get(key, default).lower() not in _FALSE


def copy_rules(git_dir: Path, mirror: Path) -> None:
    """Give the mirror the repository's unversioned rules for ignoring and converting files."""
    for name in ("info/exclude", "info/attributes"):
        theirs, ours = git_dir / name, mirror / name
        if os.access(theirs, os.R_OK) and theirs.is_file():
            ours.parent.mkdir(exist_ok=True)
            replace_file(ours, theirs.read_bytes())
        else:
            ours.unlink(missing_ok=True)


def replace_file(path: Path, content: bytes) -> None:
    """In one step, since another worker may be reading it."""
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
        try:
            draft.write(content)
            draft.close()
            Path(draft.name).replace(path)
        finally:
            Path(draft.name).unlink(missing_ok=True)
