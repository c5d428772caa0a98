"""A web server on loopback that also plays the user's own proxy. It answers everything itself."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *args):
        pass

    def do_GET(self):
        self.server.seen.append((self.path, self.headers))
        body = self.server.files.get(self.path, b"reached")
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body * (self.command != "HEAD"))

    do_HEAD = do_POST = do_GET  # noqa: N815

    def do_CONNECT(self):
        """The tunnel ends here too, in TLS if the server has a `context`."""
        self.server.seen.append((f"CONNECT {self.path}", self.headers))
        self.send_response(200)
        self.end_headers()
        self.close_connection = False
        if self.server.context:
            with self.server.context.wrap_socket(self.connection.dup(), server_side=True) as secured:
                Handler(secured, self.client_address, self.server)
            self.close_connection = True


@contextmanager
def web_server(files=None, context=None):
    """`seen` holds each request's target and headers."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.files, server.context = [], files or {}, context
        server.host = f"127.0.0.1:{server.server_port}"
        server.url = f"http://{server.host}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
