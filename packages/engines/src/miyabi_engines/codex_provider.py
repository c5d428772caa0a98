"""Codex's provider. We have it ignore its settings file, so a gateway that is named there must be handed back."""

import json
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from miyabi_engines.providers import Pointing, Provider, built_in
from miyabi_engines.stored import Json, read_json, read_toml, table
from miyabi_workspace import hosts_in

_DEFAULT = "https://api.openai.com/v1"
_KEY = "CODEX_API_KEY"
_PLAIN = ("model_provider", "openai_base_url", "chatgpt_base_url")


def stored_variables(folder: Path, env: Mapping[str, str]) -> dict[str, str]:
    login = read_json(folder / "auth.json")
    key = None if login.get("tokens") else login.get("OPENAI_API_KEY")
    return {_KEY: key} if key and isinstance(key, str) and not env.get(_KEY) else {}


def provider(folder: Path, env: Mapping[str, str], args: Sequence[str]) -> Provider:
    settings = read_toml(folder / "config.toml")
    settings |= table(settings, "profiles", str(settings.get("profile")))
    # A provider of its own has models of its own.
    model = ["model"] if "model_provider" in settings else []
    for path, value in _overrides(args):
        inner = settings
        for part in path[:-1]:
            inner[part] = table(inner, part)
            inner = inner[part]
        inner[path[-1]] = value
    name = str(settings.get("model_provider", "openai"))
    own = dict(table(settings, "model_providers", name)) if name != "openai" else {}
    # It ignores OPENAI_API_KEY. A subscription, where there is one, is what the operator expects to use.
    key = env.get(_KEY) or (None if read_json(folder / "auth.json") else env.get("OPENAI_API_KEY"))
    variable = str(own.get("env_key", _KEY))
    if token := own.pop("experimental_bearer_token", None):
        key, own["env_key"] = token, variable
    elif "env_key" in own:
        key = key if variable == _KEY else env.get(variable)
    elif name != "openai" and not own.get("requires_openai_auth"):
        key = None
    # It no longer reads OPENAI_BASE_URL, and would send a gateway's key to OpenAI.
    fallback = (env.get("OPENAI_BASE_URL") or _DEFAULT) if key else None
    url = own.get("base_url") if name != "openai" else settings.get("openai_base_url") or fallback
    # Arguments can be read by every user of the machine, so headers travel in variables.
    headers = {f"MIYABI_SECRET_{n}": pair for n, pair in enumerate(own.pop("http_headers", {}).items())}
    named = table(own, "env_http_headers")
    if headers:
        own["env_http_headers"] = named | {header: holder for holder, (header, _) in headers.items()}
    kept = {key: settings[key] for key in (*_PLAIN, *model) if key in settings}

    def point(url: str) -> Pointing:
        where = {"base_url": url} if url else {}
        lines = kept | ({"model_providers": {name: own | where}} if own else {})
        lines |= {"openai_base_url": url} if url not in ("", _DEFAULT) and name == "openai" else {}
        variables = {holder: str(value) for holder, (_, value) in headers.items()}
        return Pointing(variables, tuple(f"{key}={_toml(value)}" for key, value in lines.items()))

    hosts = (
        *built_in("api.openai.com", "chatgpt.com", "auth.openai.com"),
        *hosts_in(str(settings.get("chatgpt_base_url"))),
    )
    return Provider(url, {variable: key} if key else {}, point, hosts, tuple(named.values()))


def _overrides(args: Sequence[str]) -> Iterator[tuple[list[str], Any]]:
    """The settings that `-c` and `--config` give."""
    for before, word in pairwise(["", *args]):
        joined = next(
            (word.removeprefix(flag) for flag in ("--config=", "-c=", "-c") if word.startswith(flag)), ""
        )
        key, equals, text = (word if before in ("-c", "--config") else joined).partition("=")
        if equals:
            try:
                value = tomllib.loads(f"value = {text}")["value"]
            except ValueError:
                value = text.strip()
            yield key.strip().split("."), value


def _toml(value: Json | Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_toml(key)}={_toml(inner)}" for key, inner in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False, default=str)
