"""Lend an agent its own login, and nothing else of its settings folder.

An API key stays outside the sandbox, at a relay. Any other login is copied into a private folder. Only renewed
tokens come back, so the agent cannot leave a hook, a setting or an MCP server for the operator's own sessions.
"""

import json
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from miyabi_contract.secrets import is_secret_variable
from miyabi_engines.logins import CODEX, Login
from miyabi_engines.programs import Needs
from miyabi_engines.providers import Provider
from miyabi_engines.settings import EngineSettings
from miyabi_engines.stored import Json, read_json, read_untrusted
from miyabi_process import scratch_folder
from miyabi_workspace import Runner, hosts_in, replace_file

_RENEWED = {"accessToken", "refreshToken", "expiresAt", "refreshTokenExpiresAt"}
_RENEWED |= {"access_token", "refresh_token", "id_token", "expiry_date", "last_refresh"}
_SYNC_SECONDS = 1


@contextmanager
def lent(login: Login | None, runner: Runner, settings: EngineSettings) -> Iterator[Needs]:
    if login is None:
        yield Needs()
        return
    provider = login.provider_for(runner.env, settings)
    with ExitStack() as stack:
        needs, relayed = _pointed(login, provider, runner, settings, stack)
        scratch = stack.enter_context(scratch_folder("miyabi-login-"))
        for variable, text in provider.files.items():
            (file := scratch / variable.lower()).write_text(text, encoding="utf-8")
            needs = replace(
                needs, set_env={**needs.set_env, variable: str(file)}, readable=(*needs.readable, file)
            )
        if not runner.confined and not login.always_private:
            # The real folder is in reach anyway, and a login in the system's key chain is filed under its path.
            yield replace(needs, pass_env=[*needs.pass_env, login.variable])
            return
        private, theirs = scratch / "login" / login.below, login.home(runner.env)
        private.mkdir(parents=True)
        files = login.more(theirs, runner.env, not relayed)
        # For an adapter, which takes no settings as arguments.
        files |= {"config.toml": "\n".join(needs.settings).encode()} if login is CODEX else {}
        for name, content in files.items():
            (private / name).write_bytes(content)
        if not relayed:
            stack.enter_context(_kept_in_step(theirs / login.tokens, private / login.tokens))
        # Codex will not put its helper programs under the temporary folder, so that becomes another.
        (temporary := scratch / "tmp").mkdir()
        env = {**needs.set_env, login.variable: str(scratch / "login"), "TMPDIR": str(temporary)}
        # Each is a mount of its own, which the agent cannot swap for a link.
        yield replace(needs, set_env=env, writable=(private, temporary))


def _pointed(
    login: Login, provider: Provider, runner: Runner, settings: EngineSettings, stack: ExitStack
) -> tuple[Needs, bool]:
    """What leads the agent to its model, and whether that is a relay."""
    url, keys, passed = provider.url or "", dict(provider.keys), [*login.keys, *provider.pass_env]
    theirs = runner.env_for([*passed, *settings.env])
    addresses = hosts_in(" ".join(value for name, value in theirs.items() if name.endswith("_BASE_URL")))
    known = {host.name for host in provider.hosts}
    hosts = (*provider.hosts, *addresses, *(host for host in hosts_in(url) if host.name not in known))
    relayed = False
    # A client certificate has to be shown by the agent itself.
    if keys and runner.is_built_in and "CLAUDE_CODE_CLIENT_CERT" not in theirs:
        from miyabi_workspace import can_relay, relay  # asyncio is slow to import.

        if relayed := can_relay(url, runner.env):
            opened = stack.enter_context(relay(url, list(keys.values()), runner.env))
            url, hosts = opened.url, (opened.host,)
            # The same key under another name, and the agent's other keys, which it has no use for.
            unused = (name for name in login.keys if is_secret_variable(name) and name in theirs)
            copies = (name for name, value in theirs.items() if any(key == value for key in keys.values()))
            hidden = dict.fromkeys([*unused, *copies], "")
            exempt = ",".join(
                filter(None, [theirs.get("no_proxy") or theirs.get("NO_PROXY"), opened.host.name])
            )
            keys = hidden | {name: opened.stand_ins[key] for name, key in keys.items()}
            keys |= dict.fromkeys(("no_proxy", "NO_PROXY"), exempt)
    pointing = provider.point(url)
    env = {**keys, **pointing.env}
    return Needs(passed, env, (), provider.readable, hosts, pointing.settings), relayed


@contextmanager
def _kept_in_step(original: Path, copy: Path) -> Iterator[None]:
    """A refresh token works once, so a renewal on either side must reach the other while both still run."""
    agreed: Json = {}
    finished = threading.Event()

    def step() -> None:
        nonlocal agreed
        theirs, lent_out = read_json(original), read_untrusted(copy)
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


def _replace(path: Path, value: Json) -> None:
    replace_file(path, json.dumps(value, indent=2).encode())
