"""A real, throwaway Gitea on loopback: one for each process, started when first wanted."""

import atexit
import os
import pwd
import re
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import httpx

from support.tools import tool

_SETTINGS = """
RUN_MODE = prod
RUN_USER = {user}
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = {folder}/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
[service]
DISABLE_REGISTRATION = true
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[repository]
DISABLE_MIGRATIONS = true
[mirror]
ENABLED = false
[cron.update_checker]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[log]
MODE = console
LEVEL = Warn
"""


@dataclass(frozen=True)
class GiteaServer:
    url: str
    tokens: dict[str, str]


@cache
def gitea_server(logins):
    cleanup = ExitStack()
    atexit.register(cleanup.close)
    # Gitea refuses to run as root, and `nobody` may be unable to reach the checkout or pytest's folders.
    as_root = os.getuid() == 0
    account = pwd.getpwnam("nobody") if as_root else pwd.getpwuid(os.getuid())
    folder = Path(tempfile.mkdtemp(prefix="gitea-", dir="/tmp" if as_root else None))
    cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
    program = shutil.copy(tool("gitea"), folder) if as_root else tool("gitea")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (folder / "app.ini").write_text(_SETTINGS.format(user=account.pw_name, folder=folder, port=port))
    path = os.pathsep.join(["/usr/bin", "/bin", str(Path(shutil.which("git")).parent)])
    # Every push starts Gitea three times as a hook, and a third of each start would go on collecting garbage.
    memory = {"GOGC": "off", "GOMEMLIMIT": "512MiB"}
    options = {
        "cwd": folder,
        "env": {"HOME": str(folder), "USER": account.pw_name, "PATH": path, **memory},
        "text": True,
    }
    if as_root:
        options |= {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
        for owned in (folder, *folder.iterdir()):
            os.chown(owned, account.pw_uid, account.pw_gid)
    gitea = [program, "--work-path", folder, "--config", folder / "app.ini"]

    def administer(*args):
        done = subprocess.run([*gitea, *args], capture_output=True, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    administer("migrate")
    flags = [
        "--random-password",
        "--must-change-password=false",
        "--access-token",
        "--access-token-scopes=all",
    ]
    tokens = {}
    for login in logins:
        said = administer(
            "admin", "user", "create", f"--username={login}", f"--email={login}@example.invalid", *flags
        )
        tokens[login] = re.search(r"\b[0-9a-f]{40}\b", said)[0]
    with (folder / "web.log").open("w") as log:
        server = subprocess.Popen(
            [*gitea, "web"], stdin=subprocess.DEVNULL, stdout=log, stderr=log, **options
        )
    cleanup.callback(server.wait)
    cleanup.callback(server.kill)
    url, deadline = f"http://127.0.0.1:{port}", time.monotonic() + 120
    with httpx.Client(trust_env=False) as client:
        while server.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                if client.get(f"{url}/api/healthz").is_success:
                    return GiteaServer(url, tokens)
            time.sleep(0.1)
    raise AssertionError(f"Gitea did not start:\n{(folder / 'web.log').read_text()}")
