"""Lend an agent its own login, and nothing else of its settings folder.

The agent gets a private folder with copies. Only renewed tokens come back, so it cannot leave a hook, a
setting or an MCP server for the operator's own sessions to run.
"""

import json
import os
import stat
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from miyabi_engines.programs import Needs
from miyabi_workspace import Runner

Json = dict[str, Any]

_RENEWED = {"accessToken", "refreshToken", "expiresAt", "refreshTokenExpiresAt"}
_RENEWED |= {"access_token", "refresh_token", "id_token", "expiry_date", "last_refresh"}
_SYNC_SECONDS = 1
_MOST_BYTES = 64_000_000


@dataclass(frozen=True)
class Login:
    """The agent keeps `tokens` in `$variable/below`, or else in `~/folder`. `more` gives further files."""

    variable: str
    folder: str
    tokens: str
    keys: tuple[str, ...]
    fix: str
    below: str = ""
    more: Callable[[Path, Mapping[str, str]], Mapping[str, bytes]] = lambda _folder, _env: {}
    always_private: bool = False

    def home(self, env: Mapping[str, str]) -> Path:
        if env.get(self.variable):
            return Path(env[self.variable], self.below)
        return Path(env.get("HOME") or env.get("USERPROFILE") or os.devnull, self.folder)


def _claude_account(folder: Path, env: Mapping[str, str]) -> Mapping[str, bytes]:
    # The rest of this file is history, and MCP servers with their keys.
    state = read_json((folder if env.get("CLAUDE_CONFIG_DIR") else folder.parent) / ".claude.json")
    account = {key: state[key] for key in ("oauthAccount", "primaryApiKey") if key in state}
    return {".claude.json": json.dumps(account).encode()}


def _gemini_settings(folder: Path, env: Mapping[str, str]) -> Mapping[str, bytes]:
    theirs = read_json(folder / "settings.json")
    auth = theirs.get("security", {}).get("auth", {})
    if not auth and env.get("GEMINI_API_KEY"):
        auth = {"selectedType": "gemini-api-key"}
    elif not auth and (folder / "oauth_creds.json").exists():
        auth = {"selectedType": "oauth-personal"}
    settings: Json = {
        **{key: theirs[key] for key in ("model", "privacy") if key in theirs},
        # With no folder trusted, it loads none of the repository's hooks, servers or .env.
        "security": {"auth": auth, "folderTrust": {"enabled": True}},
        "hooksConfig": {"enabled": False},
        "general": {"maxAttempts": 3, **theirs.get("general", {}), "enableAutoUpdate": False},
    }
    files = {"settings.json": json.dumps(settings).encode()}
    for name in ("google_accounts.json", "gemini-credentials.json", ".env"):
        with suppress(OSError):
            files[name] = (folder / name).read_bytes()
    return files


CLAUDE = Login(
    "CLAUDE_CONFIG_DIR",
    ".claude",
    ".credentials.json",
    ("ANTHROPIC_*", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_USE_*", "CLAUDE_CODE_MAX_*", "DISABLE_TELEMETRY"),
    "Run `claude auth login`, or set ANTHROPIC_API_KEY or CLAUDE_CODE_OAUTH_TOKEN.",
    more=_claude_account,
)
CODEX = Login(
    "CODEX_HOME",
    ".codex",
    "auth.json",
    ("CODEX_API_KEY", "OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_ORGANIZATION", "OPENAI_PROJECT"),
    "Run `codex login`, or set CODEX_API_KEY.",
)
GEMINI = Login(
    "GEMINI_CLI_HOME",
    ".gemini",
    "oauth_creds.json",
    (
        "GEMINI_API_KEY",
        "GEMINI_MODEL",
        "GOOGLE_API_KEY",
        "GOOGLE_GEMINI_BASE_URL",
        "GOOGLE_GENAI_*",
        "GOOGLE_CLOUD_PROJECT",
        "GOOGLE_CLOUD_LOCATION",
    ),
    "Run `gemini` once and sign in, or set GEMINI_API_KEY.",
    below=".gemini",
    more=_gemini_settings,
    # It has no flag to ignore the folders that the operator trusts.
    always_private=True,
)


@contextmanager
def lent(login: Login | None, runner: Runner) -> Iterator[Needs]:
    if login is None:
        yield Needs()
    elif not runner.confined and not login.always_private:
        # The real folder is in reach anyway, and a login in the system's key chain is filed under its path.
        yield Needs([*login.keys, login.variable])
    else:
        with tempfile.TemporaryDirectory(prefix="miyabi-login-", ignore_cleanup_errors=True) as scratch:
            private, theirs = Path(scratch, "login"), login.home(runner.env)
            (private / login.below).mkdir(parents=True)
            for name, content in login.more(theirs, runner.env).items():
                (private / login.below / name).write_bytes(content)
            # Codex will not put its helper programs under the temporary folder, so that becomes another.
            (temporary := Path(scratch, "tmp")).mkdir()
            env = {login.variable: str(private), "TMPDIR": str(temporary)}
            # Each is a mount of its own, which the agent cannot swap for a link.
            writable = (private / login.below, temporary)
            with _kept_in_step(theirs / login.tokens, private / login.below / login.tokens):
                yield Needs(login.keys, env, writable)


@contextmanager
def _kept_in_step(original: Path, copy: Path) -> Iterator[None]:
    """A refresh token works once, so a renewal on either side must reach the other while both still run."""
    agreed: Json = {}
    finished = threading.Event()

    def step() -> None:
        nonlocal agreed
        theirs, lent_out = read_json(original), _read_untrusted(copy)
        with suppress(OSError):
            if theirs and _renewed(agreed, lent_out) != agreed:
                _replace(original.resolve(), _renewed(theirs, lent_out))
                agreed = _renewed(agreed, lent_out)
            elif theirs and theirs != agreed:
                # Claude Code keeps the tokens of MCP servers in the same file.
                _replace(copy, {key: value for key, value in theirs.items() if key != "mcpOAuth"})
                agreed = theirs

    def watch() -> None:
        while not finished.wait(_SYNC_SECONDS):
            step()

    step()
    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        finished.set()
        watcher.join()
        step()


def _renewed(old: Json, new: Any) -> Json:
    """`old` with the tokens of `new`. No key is added or lost, and no token blanked."""
    merged = dict(old)
    for key, value in old.items() if isinstance(new, dict) else ():
        fresh = new.get(key)
        if isinstance(value, dict):
            merged[key] = _renewed(value, fresh)
        elif key in _RENEWED and fresh and isinstance(fresh, str | int | float):
            merged[key] = fresh
    return merged


def read_json(path: Path) -> Json:
    """Empty if there is no such object: the agent itself then reports that it is not logged in."""
    return _read_untrusted(path.resolve())


def _read_untrusted(path: Path) -> Json:
    flags = os.O_RDONLY | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
    with suppress(OSError, ValueError, RecursionError), os.fdopen(os.open(path, flags), "rb") as file:
        if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            value = json.loads(file.read(_MOST_BYTES))
            return value if isinstance(value, dict) else {}
    return {}


def _replace(path: Path, value: Json) -> None:
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
        json.dump(value, file, indent=2)
    Path(file.name).replace(path)
