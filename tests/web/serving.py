"""A running server, a plain client for it, and a browser."""

import http.client
import json
import shutil
import threading
from contextlib import closing, contextmanager

from stilltrue.web import Server

VIEWS = ("memories", "tasks", "approvals", "queues", "trends", "audit", "gate", "recheck")
QUIET = ("--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update")


class Client:
    def __init__(self, server):
        self.server = server
        self.port = server.site.port
        self.origin = f"http://127.0.0.1:{self.port}"

    @classmethod
    @contextmanager
    def of(cls, path):
        with Server(str(path)) as server:
            thread = threading.Thread(target=server.serve_forever, args=(0.01,))
            thread.start()
            try:
                yield cls(server)
            finally:
                server.shutdown()
                thread.join()

    def send(self, method, path, body=b"", **changed):
        """As the page would send it, but for the headers given. None leaves one out."""
        headers = {
            "Host": f"127.0.0.1:{self.port}",
            "Origin": self.origin,
            "Authorization": f"Bearer {self.server.site.token}",
            "Content-Type": "application/json",
            "Content-Length": str(len(body)),
        } | {name.replace("_", "-"): value for name, value in changed.items()}
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)) as connection:
            connection.putrequest(method, path, skip_host=True)
            for name, value in headers.items():
                if value is not None:
                    connection.putheader(name, value)
            connection.endheaders(body)
            response = connection.getresponse()
            return response.status, response.headers, response.read()

    def reply(self, route, **fields):
        return json.loads(self.send("POST", f"/api/{route}", json.dumps(fields).encode())[2])

    def call(self, route, **fields):
        reply = self.reply(route, **fields)
        assert "error" not in reply, reply
        return reply["result"]


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    assert path, "Chromium is not on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=list(QUIET))


def settle(page):
    page.wait_for_selector("main .view")
    page.wait_for_selector("[aria-busy]", state="detached")


def go(page, view):
    page.click(f"nav a[href='#{view}']")
    page.wait_for_selector(f"nav a[href='#{view}'][aria-current]")
    settle(page)
