"""What `doctor` says of the sandbox and the engines."""

import tempfile
from pathlib import Path

from miyabi_cli.session import Session
from miyabi_cli.setup.diagnosis import Finding
from miyabi_contract import Code, MiyabiError
from miyabi_contract.settings import FILE_NAME
from miyabi_engines import EngineSettings, probe, settings_for
from miyabi_workspace import Access, Runner, memory_limit, open_runner


def examine_sandbox(session: Session) -> Finding:
    runner, config = _runner(session), session.config.sandbox
    if reach := runner.sandbox.unconfined:
        install = "Install bubblewrap on Linux, or run Miyabi in a container."
        message = f"{reach} They are unconfined: no list of hosts and no limit applies."
        return Finding(message, 'Set sandbox.mode = "auto".' if config.mode == "off" else install)
    limits = f"{memory_limit(config)} of memory, {config.processes} processes and {config.written} written"
    confines = f"{runner.sandbox.name} confines engines and checks, each to {limits}"
    if not runner.listed:
        fix = f'Add `network = "listed"` under [sandbox] in {FILE_NAME}, then run `miyabi doctor --checks`.'
        return Finding(f"{confines}; the network is open to them, with this machine's own services", fix)
    with tempfile.TemporaryDirectory(prefix="miyabi-probe-") as empty:
        # Some machines allow every namespace but the network's.
        runner.run(["/bin/sh", "-c", ":"], Access(Path(empty)), timeout=30)
    return Finding(f"{confines}; checks reach {', '.join(config.hosts) or 'no host'}")


def examine_engine(session: Session) -> Finding:
    config, runner = session.config.engine, _runner(session)

    def described(settings: EngineSettings) -> str:
        status = probe(settings, runner, session.checkout.root)
        if status.logged_in is False:
            message = f"{status.name} is not logged in"
            raise MiyabiError(Code.ENGINE_NOT_LOGGED_IN, message, suggestion=status.fix)
        login = ", logged in" if status.logged_in else ""
        return f"{status.name} ({status.version or status.program}){login}"

    writers = (settings_for(config, "code", turn + 1) for turn in range(1 + len(config.also)))
    message = "; also ".join(map(described, writers))
    if config.review:
        message += f"; reviews by {described(settings_for(config, 'review'))}"
    return Finding(message)


def _runner(session: Session) -> Runner:
    host = session.host
    return open_runner(session.config.sandbox, host.env, host.cancel, checkout=session.checkout.root)
