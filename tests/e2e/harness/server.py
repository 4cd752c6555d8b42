"""A model that answers from a script, and keeps what it was asked."""

import json
import re
import threading
from contextlib import contextmanager, suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from . import wires
from .request import ASIDE, COMPACTION, MAIN, Request
from .script import PLACEHOLDERS, Reply

# Says nothing of the conversation, so whatever a test finds afterwards was put back by someone else.
SUMMARY = "Earlier work, summarised."

ASKS_FOR_A_SUMMARY = (
    "create a detailed summary of the conversation",  # Claude
    "detailed summary of the conversation so far",  # Copilot
    "CONTEXT CHECKPOINT COMPACTION",  # Codex
)


class ScriptedModel:
    def __init__(self, replies):
        """`replies` maps MAIN, and each subagent's prompt, to its replies in order."""
        self._replies = {thread: iter(each) for thread, each in replies.items()}
        self.requests = []

    def answer(self, body):
        thread = self._thread(Request(body))
        self.requests.append(Request(body, thread))
        if thread == COMPACTION:
            return Reply(f"<summary>{SUMMARY}</summary>")
        reply = next(self._replies.get(thread, iter(())), Reply("Done."))
        return _filled_in(reply, Request(body)) if reply.call else reply

    def _thread(self, request):
        if any(words in request.latest for words in ASKS_FOR_A_SUMMARY):
            return COMPACTION
        if not request.tools:
            return ASIDE
        prompts = (thread for thread in self._replies if thread != MAIN)
        return next((prompt for prompt in prompts if prompt in request.opening), MAIN)


def _filled_in(reply, request):
    arguments = json.dumps(reply.call.arguments)
    for placeholder, pattern in PLACEHOLDERS.items():
        if found := re.search(pattern, request.latest):
            arguments = arguments.replace(placeholder, found[1])
    return replace(reply, call=replace(reply.call, arguments=json.loads(arguments)))


@contextmanager
def serving(model, port, listener=None):
    """`listener` is an unbound socket, to serve on another network than this process's."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            path = self.path.partition("?")[0]
            wire = next((wire for end, wire in wires.BY_PATH_ENDING.items() if path.endswith(end)), None)
            if wire is None:
                self.send_error(404)
                return
            reply = model.answer(json.loads(body))
            kind, text = "text/event-stream", wire(reply)
            if reply.status != 200:
                kind, text = "application/json", json.dumps({"error": {"message": reply.text}})
            # A test may have killed the one who asked.
            with suppress(ConnectionError):
                self.send_response(reply.status)
                self.send_header("Content-Type", kind)
                self.send_header("Content-Length", str(len(text.encode())))
                self.send_header("X-Should-Retry", "false")
                self.end_headers()
                self.wfile.write(text.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", port), Handler, bind_and_activate=False) as server:
        if listener:
            server.socket.close()
            server.socket = listener
        server.server_bind()
        server.server_activate()
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
