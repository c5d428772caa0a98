"""A click program that has nothing to do with Miyabi, served over stdio when run."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import click

from miyabi_contract import Event
from miyabi_mcp import Document, Exit, Program, Traits, serve
from miyabi_process import Cancel, run


@click.group()
def root():
    pass


@root.command()
@click.option("--text", "-t", "wording", help="Any text.")
@click.option("--tag", multiple=True)
@click.option("--count", type=click.IntRange(1, 9), default=2)
@click.option("--ratio", type=click.FloatRange(0, 1, min_open=True))
@click.option("--size", type=click.Choice(["s", "m"]))
@click.option("--at", type=(str, int))
@click.option("--loud/--quiet", default=True)
@click.option("-v", count=True)
@click.option("--colour")
@click.argument("first")
@click.argument("rest", nargs=-1)
def echo(**arguments):
    """Say it
    back."""
    return arguments


@root.group()
def lamp():
    pass


@lamp.command("switch-on")
@click.option("--dry-run", is_flag=True)
@click.option("--level", type=int)
def switch_on(**arguments):
    return arguments


@lamp.command()
@click.option("--mend", "repair", is_flag=True)
@click.option("--save-to")
@click.option("--dry-run", is_flag=True)
def scan(**arguments):
    return arguments


@lamp.command()
@click.option("--check", is_flag=True)
def wire(**arguments):
    return arguments


@root.command()
@click.argument("how")
def fail(how):
    raise {"exit": SystemExit(3), "bug": KeyError("oops"), "refuse": click.ClickException("no")}[how]


@root.command()
@click.argument("count", type=int)
def rows(count):
    return {"data": {"rows": [{"n": n, "text": "x" * 100} for n in range(count)]}}


@root.command()
@click.pass_obj
def noisy(given):
    given["emit"](Event(event="step", message="First", done=1, total=2))
    given["emit"](Event(event="step", message="Careful", level="warning", issue=7))
    print("an unflushed banner")
    os.write(1, b"a raw write\n")
    subprocess.run(["sh", "-c", "echo a child; cat"], check=True)
    return {"name": os.fsdecode(b"caf\xe9")}


@root.command()
@click.argument("pid_file")
@click.pass_obj
def linger(given, pid_file):
    script = 'echo $$ > "$0.new"; mv "$0.new" "$0"; exec sleep 300'
    run(["sh", "-c", script, pid_file], cwd=Path(), env=os.environ, timeout=300, cancel=given["cancel"])


WRITES = {
    "lamp switch-on": lambda arguments: not arguments["dry_run"],
    "lamp scan": lambda arguments: (arguments["repair"] or arguments["save_to"]) and not arguments["dry_run"],
    "lamp wire": lambda arguments: not arguments["check"],
}


def program(seen):
    def dispatch(argv, stop, emit):
        cancel = Cancel()
        stop.add_done_callback(lambda _: cancel.cancel(stop.result()))
        seen.append(argv)
        try:
            result = root.main(argv, standalone_mode=False, obj={"cancel": cancel, "emit": emit})
        except click.ClickException as error:
            return Exit(1, error.message)
        return Exit(0, json.dumps(result))

    def traits(path, command):
        return Traits(writes=WRITES.get(path), destructive=path == "lamp switch-on")

    manual = Document("toy://manual", "manual", "How to", "# Toy\n")
    return Program("toy", "1.0", root, dispatch, traits, hidden=["--colour"], documents=[manual])


if __name__ == "__main__":
    stop = Cancel()
    signal.signal(signal.SIGTERM, lambda *_: stop.cancel())
    serve(program([]), until=lambda: stop.cancelled)
    sys.exit(0)
