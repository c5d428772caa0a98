"""What `doctor` says of the sandbox and the engines."""

from miyabi_cli.session import Session
from miyabi_cli.setup.diagnosis import Finding
from miyabi_contract import Code, MiyabiError
from miyabi_contract.settings import FILE_NAME
from miyabi_engines import EngineSettings, probe, settings_for
from miyabi_workspace import Runner, Unconfined, memory_limit, open_runner


def examine_sandbox(session: Session) -> Finding:
    runner, config = _runner(session), session.config.sandbox
    if isinstance(sandbox := runner.sandbox, Unconfined):
        what = (
            "They run unconfined: no list of hosts and no limit applies."
            if config.mode == "off"
            else "Only your working tree and the default branch run, unconfined; `run`, `auto` and the rest refuse."
        )
        return Finding(f"{sandbox.unconfined} {what}", sandbox.fix)
    limits = f"{memory_limit(config)} of memory and {config.processes} processes"
    limits += f", and {config.written} written" if runner.is_bubblewrap else ""
    confines = f"{sandbox.name} confines engines and checks, together to {limits}"
    if not runner.listed:
        fix = (
            f"Remove sandbox.network from {FILE_NAME}; `miyabi doctor --checks` then names the hosts to list."
        )
        return Finding(f"{confines}; the network is open to them, with this machine's own services", fix)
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
