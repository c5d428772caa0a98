"""The project and `dispatch`, handed to the page's server."""

import io
import json
from typing import Any

import click

from miyabi_cli.command import command
from miyabi_cli.dispatch import COMPLETE_VARIABLE, dispatch
from miyabi_cli.session import Session
from miyabi_contract import Model, Sink
from miyabi_process import Cancel


class Serving(Model):
    """Printed once the page can be opened. `url` holds the secret: whoever has it can merge and spend money."""

    url: str
    port: int


@command("ui", result=Serving)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, metavar="P", help="Default: any that is free."
)
@click.option("--no-open", is_flag=True, help="Only print the address; do not open a browser.")
def main(session: Session, port: int, no_open: bool) -> None:
    """It prints an address with a secret in it, and serves until Ctrl-C, which also ends the runs that it started."""
    from miyabi_web import serving

    host, options = session.host, session.options
    # The page asks its own questions.
    env = {
        name: value for name, value in host.env.items() if name not in (COMPLETE_VARIABLE, "MIYABI_AUTO_YES")
    }
    fixed = ["--format=json", "--envelope=success", *[f"--repo={options.repo}"] * bool(options.repo)]

    def call(argv: list[str], cancel: Cancel, events: Sink) -> Any:
        stdout, stderr = io.StringIO(), io.StringIO()
        captured = host._replace(
            cwd=session.cwd, env=env, stdout=stdout, stderr=stderr, stdin=None, cancel=cancel, events=events
        )
        failed = dispatch([*fixed, *argv], captured)
        return json.loads(stderr.getvalue().rstrip().rpartition("\n")[2] if failed else stdout.getvalue())

    with serving(session.project, call, port=port) as page:
        if options.output.format == "pretty":
            host.stdout.write(
                f"The page is at {page.url}\n"
                "Keep the address to yourself: it can merge and spend money. Ctrl-C ends it.\n"
            )
        else:
            options.output.result(
                Serving(url=page.url, port=page.port), "Serving the page", host.clock.now(), None
            )
        host.stdout.flush()
        if not no_open:
            page.open_in_browser()
        # In steps, since on Windows a signal does not end a wait.
        while not host.cancel.wait(0.5):
            pass
