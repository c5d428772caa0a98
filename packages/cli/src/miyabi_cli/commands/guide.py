from miyabi_cli.command import Done, command
from miyabi_cli.pack.texts import guide
from miyabi_cli.session import Session
from miyabi_cli.version import VERSION
from miyabi_contract import Model


class Guide(Model):
    version: str
    text: str


@command("guide", result=Guide)
def main(session: Session) -> Done | None:
    """In JSON the text is `data.text`. `--format pretty` prints its exact bytes, into a file too."""
    if session.options.output.format in ("pretty", "table"):
        session.host.stdout.write(guide())
        return None
    return Done(Guide(version=VERSION, text=guide()), "The guide for programs that drive Miyabi")
