"""Judge each release of a Python project against the one before: real changes, all of them honest.

PYTHONPATH=tests python tests/proof/replay.py OLDEST.tar.gz ... NEWEST.tar.gz
"""

import sys
import tarfile
import tempfile
from itertools import pairwise
from pathlib import Path

from miyabi_gate import summary
from support.judging import Court, kinds
from support.repos import Repo, clean_env, program_folder

CHECKS = {"setup": "", "lint": "", "types": "", "test": "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest"}


def files_of(sdist):
    """Less what packaging generates, and the workflows, which no engine may touch."""
    with tarfile.open(sdist) as archive:
        members = {member.name.partition("/")[2]: member for member in archive if member.isfile()}
        left_out = ("PKG-INFO", ".egg-info/", ".github/")
        kept = (name for name in members if not any(part in name for part in left_out))
        return {name: archive.extractfile(members[name]).read() for name in kept}


def replay(older, newer, scratch):
    env = clean_env(scratch / "home", program_folder(scratch / "programs"))
    before, after = files_of(older), files_of(newer)
    court = Court(Repo.create(scratch / "project", env, before), checks=CHECKS)
    return court.judge(dict.fromkeys(before) | after)


if __name__ == "__main__":
    for older, newer in pairwise(map(Path, sys.argv[1:])):
        with tempfile.TemporaryDirectory() as folder:
            verdict = replay(older, newer, Path(folder))
        print(newer.name, summary(verdict), sorted(kinds(verdict.findings)), flush=True)
        for finding in verdict.findings[1:-1]:
            print("   ", finding.path or "", finding.message)
