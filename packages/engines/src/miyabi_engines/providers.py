"""Where an agent finds its model, and with which keys."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from miyabi_workspace import Host, allowed, hosts_in

_ADDRESS = re.compile(r".*_(URL|API_BASE|ENDPOINT|HOST)(_\w+)?")
_APIS = {
    "ANTHROPIC_API_KEY": "api.anthropic.com",
    "OPENAI_API_KEY": "api.openai.com",
    "GEMINI_API_KEY": "generativelanguage.googleapis.com",
    "OPENROUTER_API_KEY": "openrouter.ai",
}


@dataclass(frozen=True)
class Pointing:
    """What points an agent at a URL: variables, or lines of its settings."""

    env: Mapping[str, str] = field(default_factory=dict)
    settings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Provider:
    """`keys` are the variables that `url` takes, with their values. Without any, the agent uses a stored login.

    `hosts` are what that login needs besides `url`. `pass_env` and `readable` are for a cloud's own login, and
    each of `files` is the text of a file, under the variable that is to name it.
    """

    url: str | None = None
    keys: Mapping[str, str] = field(default_factory=dict, repr=False)
    point: Callable[[str], Pointing] = lambda _url: Pointing()
    hosts: tuple[Host, ...] = ()
    pass_env: tuple[str, ...] = ()
    readable: tuple[Path, ...] = ()
    files: Mapping[str, str] = field(default_factory=dict, repr=False)


def built_in(*names: str) -> tuple[Host, ...]:
    return tuple(Host(name, 443, "built-in") for name in names)


def is_on(env: Mapping[str, str], name: str) -> bool:
    return env.get(name, "").lower() in ("1", "true", "yes", "on")


def hosts_named_by(names: Sequence[str], env: Mapping[str, str]) -> tuple[Host, ...]:
    """The addresses among the variables that are listed for an engine, and the APIs of the keys among them."""
    listed = {name: env[name] for name in allowed(env, names).keys() - allowed(env).keys()}
    addresses = hosts_in(" ".join(value for name, value in listed.items() if _ADDRESS.fullmatch(name)))
    return (*addresses, *built_in(*(api for key, api in _APIS.items() if key in listed)))
