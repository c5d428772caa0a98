"""What `doctor` says of the sandbox and the engines."""

from miyabi_cli.session import Session
from miyabi_cli.setup.diagnosis import Finding
from miyabi_contract import Code, MiyabiError
from miyabi_engines import EngineSettings, probe, settings_for
from miyabi_workspace import Runner, open_runner


def examine_sandbox(session: Session) -> Finding:
    sandbox = _runner(session).sandbox
    if not sandbox.unconfined:
        return Finding(f"{sandbox.name} confines engines and checks; the network stays open to them")
    is_off = session.config.sandbox.mode == "off"
    fix = (
        'Set sandbox.mode = "auto".'
        if is_off
        else "Install bubblewrap on Linux, or run Miyabi in a container."
    )
    return Finding(sandbox.unconfined, fix)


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
