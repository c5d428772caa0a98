"""`python -m support.generated` writes the command reference and the README's picture."""

import io
import re
import tempfile
from pathlib import Path

import click
from rich.console import Console
from rich.text import Text

from miyabi_cli.dispatch import COMPLETE_VARIABLE
from miyabi_cli.flags import GlobalOption, global_options
from miyabi_cli.tree import leaves
from support.repos import Repo, clean_env, program_folder
from support.terminal import on_terminal
from support.tools import ROOT


def command_reference():
    lines = [
        "# Commands",
        "",
        "Generated from the program by `nox -s generate`. `miyabi schema` gives the same as JSON.",
    ]
    lines += [
        "",
        "Every command takes these options, before or after its name:",
        "",
        *_table(global_options()),
    ]
    lines += ["", "For completion, put this in your shell's start-up file (`zsh_source` for zsh):", ""]
    lines += ["```sh", f'eval "$({COMPLETE_VARIABLE}=bash_source miyabi)"', "```"]
    for path, command in leaves():
        usage = " ".join(command.collect_usage_pieces(click.Context(command))[1:])
        own = [
            param for param in command.params if not isinstance(param, GlobalOption) and param.name != "help"
        ]
        lines += ["", f"## `{f'miyabi {path} {usage}'.strip()}`", "", command.help]
        lines += ["", *table] if len(table := _table(own)) > 2 else []
    return "\n".join(lines) + "\n"


def _table(params):
    context = click.Context(click.Command(None))
    records = [param.get_help_record(context) for param in params if isinstance(param, click.Option)]
    rows = ["| `{}` | {} |".format(*(cell.replace("|", r"\|") for cell in record)) for record in records]
    return ["| Option | Meaning |", "| --- | --- |", *rows]


def demo_picture():
    """What is left on a terminal after a real run."""
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder).resolve()
        env = clean_env(scratch / "home", program_folder(scratch / "programs"))
        seen = on_terminal(Repo(scratch, env), "demo")
    assert seen.code == 0, seen.screen
    console = Console(record=True, width=104, file=io.StringIO())
    console.print(Text("$ miyabi demo", style="bold"))
    console.print(Text.from_ansi(_replayed(seen.raw)))
    # Without the web font, so that the picture loads nothing.
    return re.sub(
        r"\s*@font-face \{.*?\}", "", console.export_svg(title="miyabi demo", unique_id="demo"), flags=re.S
    )


def _replayed(raw):
    """Follow the live view's cursor moves, so that what it erased is gone."""
    rows, at = [""], 0
    for piece in re.split(r"(\x1b\[2K|\x1b\[1A|\n)", re.sub(r"\x1b\[\?25[hl]|\r", "", raw)):
        at += {"\n": 1, "\x1b[1A": -1}.get(piece, 0)
        rows += [""] * (at == len(rows))
        if piece not in ("\n", "\x1b[1A"):
            rows[at] = "" if piece == "\x1b[2K" else rows[at] + piece
    return "\n".join(rows).rstrip()


if __name__ == "__main__":
    (ROOT / "docs/commands.md").write_text(command_reference())
    (ROOT / "docs/demo.svg").write_text(demo_picture())
