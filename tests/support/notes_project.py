"""The smallest project whose issues can reach a pull request: its engine writes one page of notes for each."""

from support.cli import UNCONFINED

FILES = {
    "README.md": "# Notes\n",
    "write.sh": '#!/bin/sh\nmkdir -p docs\necho "Notes for $MIYABI_ISSUE" > "docs/note-$MIYABI_ISSUE.md"\n',
}
SETTINGS = '\n[engine]\ncommand = ["./write.sh"]\n\n[checks]\ntest = "test -f README.md"\n'
LOCAL = {**FILES, ".miyabi.toml": 'forge = "local"\n' + SETTINGS + UNCONFINED}
