"""Delivers one notification. It runs as a detached script, on the standard library alone."""

import json
import os
import signal
import subprocess
import sys
import threading
import time


def _run(command: str, message: bytes) -> None:
    subprocess.run(command, shell=True, input=message + b"\n", check=False)


def _post(url: str, message: bytes) -> None:
    from urllib import request

    # With only these handlers no redirect is followed, and no other scheme is opened.
    opener = request.OpenerDirector()
    for handler in (request.ProxyHandler(), request.HTTPHandler(), request.HTTPSHandler()):
        opener.add_handler(handler)
    headers = {"Content-Type": "application/json", "User-Agent": "stilltrue"}
    opener.open(request.Request(url, message, headers)).close()


def _deliver() -> None:
    job = json.load(sys.stdin)
    deadline = time.monotonic() + job["seconds"]
    threads = [
        threading.Thread(target=send, args=(job[key], job["message"].encode()), daemon=True)
        for key, send in (("command", _run), ("url", _post))
        if job[key]
    ]
    for each in threads:
        each.start()
    for each in threads:
        each.join(max(0, deadline - time.monotonic()))
    if any(each.is_alive() for each in threads) and sys.platform != "win32":
        # This process leads a group of its own, which holds whatever the command started.
        os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    _deliver()
