"""Listen on loopback, and hand the address to a browser."""

import os
import secrets
import socket
import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import uvicorn

from miyabi_agents.project import Project
from miyabi_contract import Code, MiyabiError
from miyabi_web.guard import Guard
from miyabi_web.jobs import Dispatch, Jobs
from miyabi_web.readings import Readings
from miyabi_web.routes import application
from miyabi_web.site import Site


@dataclass
class Page:
    """Whoever has `url` can do all that the page can."""

    url: str = field(repr=False)
    port: int
    _folder: Path
    _handovers: list[Path] = field(default_factory=list)

    def open_in_browser(self) -> None:
        """Through a file that only this user can read, since anyone can read a browser's arguments."""
        handle, name = tempfile.mkstemp(prefix="page-", suffix=".html", dir=self._folder)
        self._handovers.append(Path(name))
        with os.fdopen(handle, "w") as file:
            file.write(
                f'<!doctype html><meta http-equiv="refresh" content="0;url={self.url}"><title>Miyabi</title>'
            )
        # Some browsers do not return until they are closed.
        threading.Thread(target=webbrowser.open, args=[Path(name).as_uri()], daemon=True).start()

    def _remove_handovers(self) -> None:
        while self._handovers:
            self._handovers.pop().unlink(missing_ok=True)


@contextmanager
def serving(project: Project, dispatch: Dispatch, *, port: int = 0) -> Iterator[Page]:
    """Serve from a thread while the block runs. Leaving it cancels the page's commands, and waits for them."""
    _ = project.store  # Built now, before threads would each build their own.
    with _listen(port) as listener:
        port, root = listener.getsockname()[1], f"/{secrets.token_urlsafe(24)}"
        page = Page(f"http://127.0.0.1:{port}{root}/", port, project.state)
        readings = Readings(project)
        jobs = Jobs(dispatch, project.cancel.child(), readings.outdate)
        guard = Guard(application(Site(project, root, readings, jobs)), port, root, page._remove_handovers)
        # No log: every path holds the secret.
        config = uvicorn.Config(
            guard,
            log_config=None,
            log_level="critical",
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=2,
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield page
        finally:
            server.should_exit = True
            jobs.close()
            thread.join()
            readings.close()
            page._remove_handovers()


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise MiyabiError(
            Code.INVALID_FLAG_VALUE,
            f"Port {port} cannot be used: {os.strerror(error.errno or 0)}",
            suggestion="Name another, or leave --port out to get a free one.",
            param="--port",
        ) from error
