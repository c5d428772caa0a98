"""The global flags and their environment variables, combined into one value."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from miyabi_cli.host import Host
from miyabi_contract import Envelope, Format, Output, choose_format


@dataclass(frozen=True)
class Options:
    output: Output
    yes: bool
    verbose: bool
    debug: bool
    notice: bool
    repo: str | None
    cwd: str | None


def resolve_options(flags: Mapping[str, Any], host: Host) -> Options:
    def on(flag: str, variable: str) -> bool:
        return bool(flags.get(flag)) or host.env.get(variable, "").lower() not in ("", "0", "false", "no")

    envelope: Envelope = "ok" if flags.get("envelope", host.env.get("MIYABI_ENVELOPE")) == "ok" else "success"
    asked: Format | None = flags.get("format") or ("json" if on("json", "MIYABI_JSON") else None)
    debug = on("debug", "MIYABI_DEBUG")
    return Options(
        output=Output(
            host.stdout, host.stderr, choose_format(asked, envelope, terminal=host.stdout.isatty()), envelope
        ),
        yes=on("yes", "MIYABI_AUTO_YES"),
        verbose=debug or on("verbose", "MIYABI_VERBOSE"),
        debug=debug,
        notice=not on("", "MIYABI_NO_NOTICE"),
        repo=flags.get("repo"),
        cwd=flags.get("cwd"),
    )
