"""Serves the review page on loopback. It checks each request, and calls a route with its JSON body."""

import hmac
import json
import os
import secrets
import socket
import socketserver
import sys
import threading
import traceback
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

import stilltrue
from stilltrue import acting, screen, system
from stilltrue.base import progress, signatures
from stilltrue.errors import InputError, StilltrueError, StilltrueWarning
from stilltrue.git import places
from stilltrue.web.routes import ROUTES, Route

MAX_BYTES = 256 * 1024
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_PAGE = Path(__file__).with_name("page")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


class Asset(NamedTuple):
    type: str
    data: bytes


def load_assets() -> dict[str, Asset]:
    """Return the page's files by path. A request only picks from these, and never reaches the disk."""
    found = {
        f"/{path.relative_to(_PAGE).as_posix()}": Asset(_TYPES[path.suffix], path.read_bytes())
        for path in _PAGE.rglob("*")
        if path.suffix in _TYPES
    }
    found["/"] = found.pop("/index.html")
    return found


class Site(NamedTuple):
    root: str
    port: int
    token: str
    assets: Mapping[str, Asset]
    counts: dict[int, tuple[int, int]]
    """How many memories each running call has checked, and of how many. The oldest call comes first."""

    @property
    def hosts(self) -> set[str]:
        names = {"127.0.0.1", "localhost"}
        with_port = {f"{name}:{self.port}" for name in names}
        return with_port | names if self.port == 80 else with_port


class _RefusedError(Exception):
    def __init__(self, status: HTTPStatus, message: str) -> None:
        super().__init__(message)
        self.status = status


class Handler(BaseHTTPRequestHandler):
    timeout = 10

    def __init__(self, site: Site, *connection: Any) -> None:
        self._site = site
        super().__init__(*connection)

    def do_GET(self) -> None:
        try:
            self._check_source()
            if not (asset := self._site.assets.get(self.path)):
                raise _RefusedError(HTTPStatus.NOT_FOUND, "there is no such page")
        except _RefusedError as error:
            self.send_error(error.status, str(error))
        else:
            self._send(HTTPStatus.OK, asset)

    def do_POST(self) -> None:
        try:
            # Closing with a body unread would reset the connection, and lose the reason for a refusal.
            body = self._body()
            self._check_source()
            self._check_caller()
            answer = self._answer(self.path.removeprefix("/api/"), body)
        except _RefusedError as error:
            self.send_error(error.status, str(error))
        except StilltrueError as error:
            is_input = isinstance(error, InputError)
            status = HTTPStatus.BAD_REQUEST if is_input else HTTPStatus.INTERNAL_SERVER_ERROR
            self.send_error(status, screen.mask(str(error)))
        except (ConnectionError, TimeoutError):
            raise
        except Exception as error:
            sys.stderr.write(screen.mask(traceback.format_exc()))
            message = f"unexpected {type(error).__name__}; the terminal has the details"
            self.send_error(HTTPStatus.INTERNAL_SERVER_ERROR, message)
        else:
            self._send(HTTPStatus.OK, Asset("application/json", answer))

    def send_error(self, code: int, message: str | None = None, explain: str | None = None) -> None:
        """Send the error as JSON. It can quote the request, so it stays out of HTML and the status line."""
        self._send(code, Asset("application/json", json.dumps({"error": message}).encode()))

    def log_message(self, format: str, *args: Any) -> None:
        """Log nothing, so that the terminal keeps the link in view."""

    def version_string(self) -> str:
        return "stilltrue"

    def _answer(self, name: str, body: bytes) -> bytes:
        counts, call = self._site.counts, threading.get_ident()
        if name == "progress":
            return _reply(next(iter(counts.copy().values()), None), [])
        if not (route := ROUTES.get(name)):
            raise _RefusedError(HTTPStatus.NOT_FOUND, "there is no such route")
        try:
            with progress.watched(lambda done, total: counts.update({call: (done, total)})):
                return call_route(self._site.root, route, body)
        finally:
            counts.pop(call, None)

    def _check_source(self) -> None:
        """Refuse another origin, and another host name, which is how DNS rebinding would reach us."""
        hosts = self.headers.get_all("Host", [])
        if len(hosts) != 1 or hosts[0] not in self._site.hosts:
            raise _RefusedError(HTTPStatus.FORBIDDEN, "this host name is not served")
        own = [f"http://{hosts[0]}"]
        origins = self.headers.get_all("Origin")
        is_navigation = origins is None and self.command == "GET"
        if origins != own and not is_navigation:
            raise _RefusedError(HTTPStatus.FORBIDDEN, "only the page itself may ask this")

    def _check_caller(self) -> None:
        given = self.headers.get("Authorization", "").encode(errors="replace")
        if not hmac.compare_digest(given, f"Bearer {self._site.token}".encode()):
            raise _RefusedError(HTTPStatus.UNAUTHORIZED, "open the link that 'stilltrue ui' printed")
        if self.headers.get_content_type() != "application/json":
            raise _RefusedError(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "the body must be JSON")

    def _body(self) -> bytes:
        length = self.headers.get("Content-Length", "")
        if not (length.isascii() and length.isdigit()) or "Transfer-Encoding" in self.headers:
            raise _RefusedError(HTTPStatus.LENGTH_REQUIRED, "the request must give its length")
        if len(length) > 9 or int(length) > MAX_BYTES:
            message = f"a request can have at most {MAX_BYTES // 1024} KiB"
            raise _RefusedError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, message)
        return self.rfile.read(int(length))

    def _send(self, status: int, asset: Asset) -> None:
        self.send_response(status)
        own = {"Content-Type": f"{asset.type}; charset=utf-8", "Content-Length": str(len(asset.data))}
        for name, value in (_HEADERS | own).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(asset.data)


_NOTICES: ContextVar[list[str] | None] = ContextVar("notices", default=None)


def call_route(root: str, route: Route, body: bytes) -> bytes:
    arguments = _arguments(route, body)
    notices: list[str] = []
    _NOTICES.set(notices)
    # It is opened for each call, so that a change to the settings applies without a restart.
    with stilltrue.open(root) as repository:
        result = route(repository, **arguments)
    return _reply(result, notices)


def _reply(result: object, notices: list[str]) -> bytes:
    reply = {"result": _as_json(result), "notices": list(dict.fromkeys(notices))}
    return json.dumps(reply, separators=(",", ":")).encode()


@contextmanager
def collecting_notices() -> Iterator[None]:
    """Send our warnings to the call that caused them.

    Warning filters belong to the whole process, so they are set once, and each thread has its own list.
    """
    with warnings.catch_warnings():
        usual = warnings.showwarning

        def show(message: Warning | str, *rest: Any, **named: Any) -> None:
            notices = _NOTICES.get()
            if notices is not None and isinstance(message, StilltrueWarning):
                notices.append(screen.mask(str(message)))
            else:
                usual(message, *rest, **named)

        warnings.simplefilter("always", StilltrueWarning)
        warnings.showwarning = show
        yield


def _arguments(route: Route, body: bytes) -> dict[str, Any]:
    try:
        given = signatures.given(signatures.model_of(route).model_validate_json(body))
    except ValidationError as error:
        raise InputError(signatures.problem(error)) from None
    for name, value in given.items():
        if value is None:
            raise InputError(f"'{name}' cannot be null; leave it out")
    return given


def _as_json(value: Any) -> Any:
    if isinstance(value, str):
        return value
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping):
        return {name: _as_json(each) for name, each in value.items()}
    return [_as_json(each) for each in value] if isinstance(value, tuple | list) else value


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
        with stilltrue.open(places.project(os.path.abspath(path)).root) as repository:
            root = repository.root
        self._slots = threading.BoundedSemaphore(MAX_CONNECTIONS)
        try:
            super().__init__((ADDRESS, port), lambda *connection: Handler(self.site, *connection))
        except OSError as error:
            raise InputError(f"cannot listen on port {port} ({error.strerror}); try another --port") from None
        self.site = Site(root, self.server_address[1], secrets.token_urlsafe(32), load_assets(), {})

    @property
    def link(self) -> str:
        """Return the link to open. Its token is in the fragment, which a browser sends to no server."""
        return f"http://{ADDRESS}:{self.site.port}/#token={self.site.token}"

    def serve_forever(self, poll_interval: float = 0.5) -> None:
        with collecting_notices():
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
