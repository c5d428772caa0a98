"""A repository that deploys into a folder, and a health server that looks at that folder."""

import json
import subprocess
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.cli import PROGRAM, Child, miyabi

# It deploys the file `version`, whose text also says how to behave. `hold` makes it wait.
SCRIPT = """#!/bin/sh
version=$(cat version)
echo "$MIYABI_ENVIRONMENT $version" >> "$SITE/log"
env > "$SITE/env"
echo $$ > "$SITE/pid"
while [ -e "$SITE/hold" ]; do sleep 0.05; done
echo "deploying $version with $CLOUD_SECRET"
[ "$version" = broken ] && exit 7
[ "$version" = killed ] && kill -9 $$
echo "$version" > "$SITE/live"
"""


class Site:
    def __init__(self, repo, folder):
        folder.mkdir()
        self.repo, self.folder = repo, folder
        repo.env = {**repo.env, "SITE": str(folder)}
        self.configure()
        repo.commit({"deploy.sh": SCRIPT, ".gitignore": ".miyabi.toml\n"})

    def configure(self, names=("staging",), test="test ! -e red", **settings):
        settings = {"command": "./deploy.sh", "env": ["SITE", "CLOUD_*"], "automatic": True} | settings
        lines = ['forge = "local"', "[sandbox]", 'mode = "off"', "[checks]", f"test = {json.dumps(test)}"]
        for name in names:
            lines += [
                f"[deploy.{name}]",
                *(f"{key} = {json.dumps(value)}" for key, value in settings.items()),
            ]
        self.repo.write({".miyabi.toml": "\n".join(lines) + "\n"})

    def __call__(self, *argv, **options):
        return miyabi(self.repo, "deploy", *argv, **options)

    def start(self, *argv):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return Child([*PROGRAM, "deploy", *argv], cwd=self.repo.path, env=self.repo.env, **streams)

    def commit(self, version):
        return self.repo.commit({"version": version}, f"Version {version}")

    def publish(self, version):
        self.commit(version)
        return self("publish").data["release"]["commit"]

    def deploy(self, version):
        commit = self.publish(version)
        assert self("activate").data["deployment"]["outcome"] == "succeeded"
        return commit

    def status(self, **options):
        return self("status", **options).data["environments"][0]

    def read(self, name):
        path = self.folder / name
        return path.read_text().strip() if path.exists() else ""

    @property
    def ran(self):
        return [line.split()[1] for line in self.read("log").splitlines()]

    @contextmanager
    def holding(self):
        (self.folder / "pid").unlink(missing_ok=True)
        (self.folder / "hold").touch()
        try:
            yield
        finally:
            (self.folder / "hold").unlink()

    def wait_for_command(self):
        wait_until(lambda: self.read("pid"))


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


@contextmanager
def health_server(answer):
    """Its URL. `answer()` gives each request's status."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(answer() if self.path == "/health" else 200)
            self.send_header("Location", "/login")
            self.end_headers()

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.02,))
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/health"
        finally:
            server.shutdown()
            thread.join()
