"""`python -m support.generated` writes the command reference."""

import click

from miyabi_cli.dispatch import COMPLETE_VARIABLE
from miyabi_cli.flags import GlobalOption, global_options
from miyabi_cli.tree import leaves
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


if __name__ == "__main__":
    (ROOT / "docs/commands.md").write_text(command_reference())
