"""The review page's server, which listens on loopback and makes a token for each launch."""

import os
import secrets
import socket
import socketserver
import sys
import threading
from typing import Any

import stilltrue
from stilltrue import acting, system
from stilltrue.errors import InputError
from stilltrue.web import calls
from stilltrue.web.handler import Handler, Site, load_assets

ADDRESS = "127.0.0.1"
MAX_CONNECTIONS = 32
_AGENT_VARIABLES = (acting.NAMED, *acting.HOST_VARIABLES, "STILLTRUE_SESSION", "STILLTRUE_GATE_TOKEN")


class Server(socketserver.ThreadingTCPServer):
    """The server listens from the moment that it is made. Port 0 takes a free port."""

    daemon_threads = True
    request_queue_size = 64
    # On Windows this option would let another program take over the port.
    allow_reuse_address = system.IS_POSIX

    def __init__(self, path: str, port: int = 0) -> None:
        for name in _AGENT_VARIABLES:
            if os.environ.get(name):
                raise InputError(f"the page is for a person, and {name} is set; run it in your own terminal")
        if not 0 <= port <= 65535:
            raise InputError("the port must be from 0 to 65535")
        with stilltrue.open(os.path.abspath(path)) as repository:
            root = repository.root
        self._slots = threading.BoundedSemaphore(MAX_CONNECTIONS)
        try:
            super().__init__((ADDRESS, port), lambda *connection: Handler(self.site, *connection))
        except OSError as error:
            raise InputError(f"cannot listen on port {port} ({error.strerror}); try another --port") from None
        self.site = Site(root, self.server_address[1], secrets.token_urlsafe(32), load_assets())

    @property
    def link(self) -> str:
        """The link to open. Its token is in the fragment, which a browser sends to no server."""
        return f"http://{ADDRESS}:{self.site.port}/#token={self.site.token}"

    def serve_forever(self, poll_interval: float = 0.5) -> None:
        with calls.collecting_notices():
            super().serve_forever(poll_interval)

    def process_request(self, request: Any, client_address: Any) -> None:
        if self._slots.acquire(blocking=False):
            super().process_request(request, client_address)
        else:
            self.shutdown_request(request)

    def process_request_thread(self, request: Any, client_address: Any) -> None:
        try:
            super().process_request_thread(request, client_address)
        finally:
            self._slots.release()

    def handle_error(self, request: socket.socket | tuple[bytes, socket.socket], client_address: Any) -> None:
        # A tab that is closed in the middle of an answer is nothing to report.
        if not isinstance(sys.exception(), ConnectionError | TimeoutError):
            super().handle_error(request, client_address)
