"""Where this copy of Miyabi came from, and how another program can start it."""

import json
import os
import shutil
import sys
import sysconfig
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit, urlunsplit


def installed_from() -> str | None:
    """A requirement that installs this same copy on another machine, if it came from a URL."""
    try:
        record = metadata.distribution("miyabi").read_text("direct_url.json")
    except metadata.PackageNotFoundError:
        return None
    return requirement(record) if record else None


def requirement(direct_url: str) -> str | None:
    """From an installer's `direct_url.json`. It gets committed, so passwords and signed queries are left out."""
    record = json.loads(direct_url)
    parts = urlsplit(record["url"])
    if parts.scheme == "file":
        return None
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
