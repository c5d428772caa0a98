"""Carries the hooks through tox, whatever its `pass_env` and `set_env` say."""

import os
import subprocess

from miyabi_report import FOLDER


def attach(tox):
    start = subprocess.Popen.__init__

    def start_with_hooks(self, *args, **options):
        if options.get("env") is not None and os.environ.get("MIYABI_HOOKS") == FOLDER:
            env = options["env"] = dict(options["env"])
            env.update(MIYABI_HOOKS=FOLDER, MIYABI_JUNIT_DIR=os.path.join(FOLDER, "junit"))
            paths = (os.path.join(FOLDER, "python"), env.get("PYTHONPATH"))
            env["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
        start(self, *args, **options)

    subprocess.Popen.__init__ = start_with_hooks
