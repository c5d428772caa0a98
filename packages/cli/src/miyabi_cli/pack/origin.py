"""Where this copy of Miyabi came from, and how another program can start it."""

import json
import os
import shutil
import sys
import sysconfig
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from urllib.parse import unquote, urlsplit, urlunsplit

from miyabi_github.addresses import parse_remote
from miyabi_process import Git


def installed_from(git: Git) -> str | None:
    """A requirement that installs this same copy on another machine, if there is one."""
    try:
        record = metadata.distribution("miyabi").read_text("direct_url.json")
    except metadata.PackageNotFoundError:
        return None
    return requirement(record, git) if record else None


def requirement(direct_url: str, git: Git) -> str | None:
    """From an installer's `direct_url.json`. It gets committed, so passwords and signed queries are left out."""
    record = json.loads(direct_url)
    parts = urlsplit(record["url"])
    if parts.scheme == "file":
        return _upstream(git.at(Path(unquote(parts.path))))
    login, _, host = parts.netloc.rpartition("@")
    user = f"{login.partition(':')[0]}@" if login and parts.scheme == "ssh" else ""
    url = urlunsplit((parts.scheme, user + host, parts.path, "", ""))
    if vcs := record.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    return f"{url}#subdirectory={record['subdirectory']}" if record.get("subdirectory") else url


def launch_words(root: Path, env: Mapping[str, str], source: str | None) -> list[str]:
    """The most portable command that starts Miyabi for a client in `root`, which has no virtualenv active."""
    folders = [folder for folder in env.get("PATH", "").split(os.pathsep) if Path(folder).is_absolute()]
    lasting = os.pathsep.join(folder for folder in folders if not Path(folder, "..", "pyvenv.cfg").exists())
    on_path = shutil.which("miyabi", path=lasting)
    # npm has an unrelated program of the same name.
    if on_path and "node_modules" not in Path(on_path).resolve().parts:
        return ["miyabi"]
    script = shutil.which("miyabi", path=sysconfig.get_path("scripts"))
    if script and Path(script).is_relative_to(root):
        return [f"./{Path(script).relative_to(root).as_posix()}"]
    if source and shutil.which("uvx", path=lasting):
        return ["uvx", "--from", source, "miyabi"]
    # -P: the project's own modules must not shadow ours.
    return [script] if script else [sys.executable, "-P", "-m", "miyabi_cli"]


def _upstream(clone: Git) -> str | None:
    """For a copy installed from a clone: the clone's origin, at the last commit that both have."""
    if not (clone.cwd / ".git").exists():
        return None
    address = parse_remote(clone.attempt("remote", "get-url", "origin").out.strip())
    shared = clone.attempt("merge-base", "HEAD", "origin/HEAD")
    if address is None:
        return None
    return f"git+{address.site}/{address.owner}/{address.name}" + (
        f"@{shared.out.strip()}" if shared.ok else ""
    )
