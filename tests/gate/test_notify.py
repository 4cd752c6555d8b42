import json
import os
import queue
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from stilltrue.gate import notify


@pytest.fixture
def pipe(tmp_path):
    """Reading it waits for a command to open it, and then for all that hold it to end."""
    os.mkfifo(tmp_path / "pipe")
    return tmp_path / "pipe"


@pytest.fixture
def webhook(monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.got.put((self.path, self.rfile.read(int(self.headers.get("Content-Length", 0)))))
            self.send_response(302 if self.path == "/moved" else 204)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        do_GET = do_POST

        def log_message(self, *_):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.got, server.url = queue.Queue(), f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def contract(repo, **notify):
    repo.write(".stilltrue/contract.yaml", f"policy: {{pay: ask}}\nnotify: {json.dumps(notify)}")
    repo.gate.accept()


@pytest.mark.posix
def test_a_command_is_given_the_masked_denial_after_the_decision_has_returned(repo, pipe):
    contract(repo, command=f"cat > {pipe}")
    repo.write("json.py", "raise SystemExit")
    assert repo.gate.check("wipe", {"disk": 1, "password": "hunter2"}).decision == "deny"
    told = json.loads(pipe.read_text())
    assert (told["decision"], told["arguments"]) == ("deny", {"disk": 1, "password": "[redacted]"})


def test_a_webhook_in_a_variable_is_told_of_a_request(repo, webhook, monkeypatch):
    monkeypatch.setenv("HOOK", f"{webhook.url}/hook")
    contract(repo, webhook="$HOOK")
    verdict = repo.gate.check("pay")
    path, body = webhook.got.get(timeout=60)
    assert (path, json.loads(body)["request"]) == ("/hook", verdict.request)


def test_a_redirect_is_not_followed(webhook):
    from stilltrue.gate import notify_worker

    notify_worker._post(f"{webhook.url}/moved", b"{}")
    assert list(webhook.got.queue) == [("/moved", b"{}")]


@pytest.mark.posix
def test_a_command_that_hangs_is_ended_with_its_children(repo, pipe, monkeypatch):
    monkeypatch.setattr(notify, "SECONDS", 0.3)
    contract(repo, command=f"(sleep 30; echo survived) > {pipe} & wait")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    repo.gate.check("wipe")
    assert pipe.read_text() == ""
    os.close(reader)


def test_a_notification_that_cannot_start_changes_no_decision(repo, monkeypatch):
    monkeypatch.setattr("sys.executable", "/nowhere/python")
    contract(repo, command="true")
    assert repo.gate.check("pay").decision == "ask"


@pytest.mark.posix
def test_a_call_that_cannot_be_judged_is_reported_too(repo, pipe):
    contract(repo, command=f"cat > {pipe}")
    repo.gate.status(), repo.gate.check("pay", '{"a": 1, "a": 2}')
    assert json.loads(pipe.read_text())["rule"] == "arguments"
