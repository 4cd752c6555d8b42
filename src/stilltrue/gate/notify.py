"""Tells people of a denial or a new request. A hook waits for this, so another process does the work."""

import json
import os
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress

from stilltrue.base import clock
from stilltrue.base.fields import Json
from stilltrue.gate import exactjson
from stilltrue.gate.contract.model import Contract
from stilltrue.gate.state import callers

SECONDS = 10.0
_WORKER = os.path.join(os.path.dirname(__file__), "notify_worker.py")


def send(contract: Contract, entry: Json, root: str) -> None:
    """`entry` is the log's, so it is already masked. No failure here may change the decision."""
    with suppress(Exception), tempfile.TemporaryFile() as file:
        url = contract.notify_webhook
        message = {**entry, "time": clock.iso(entry["time"])}
        message["arguments"] = exactjson.loads(entry["arguments"])
        job = {
            "message": exactjson.dumps(message),
            "command": contract.notify_command,
            "url": os.environ.get(url[1:], "") if url.startswith("$") else url,
            "seconds": SECONDS,
        }
        # A pipe could fill, and anyone can read a command line, in which the URL would be a secret.
        file.write(json.dumps(job).encode())
        file.seek(0)
        worker = subprocess.Popen(
            # Isolated, so that no file in the work tree is imported.
            [sys.executable, "-I", "-S", _WORKER],
            stdin=file,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=root,
            env={name: value for name, value in os.environ.items() if name != callers.VARIABLE},
            start_new_session=True,
        )
        threading.Thread(target=worker.wait, daemon=True).start()
