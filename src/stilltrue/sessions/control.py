"""Starts, reaches and stops a session's process.

The control socket carries single words, since all that must last is in the database.
"""

import asyncio
import json
import os
import subprocess
import sys
import time
from collections.abc import AsyncGenerator
from contextlib import closing, suppress

from stilltrue import system
from stilltrue.errors import InputError, OutsideError
from stilltrue.sessions.folder import REAPER_LOCK, Folder
from stilltrue.sessions.store import Store, masked
from stilltrue.system import sockets

WAKE, RESUME, STOP, WATCH = "wake", "resume", "stop", "watch"
YES, NO = "yes", "no"
POLL_SECONDS = 0.02
_REPLY_SECONDS = 10


async def ask(folder: Folder, word: str) -> str:
    """Return the reply, or nothing if no process gives one."""
    with suppress(OSError):
        async with asyncio.timeout(_REPLY_SECONDS):
            reader, writer = await _connect(folder, word)
            with closing(writer):
                return (await reader.readline()).decode().strip()
    return ""


async def changes(folder: Folder) -> AsyncGenerator[None]:
    """Yield now, again each time the session may have changed, and a last time once it has no process."""
    while folder.is_held():
        yield
        with suppress(OSError):
            reader, writer = await _connect(folder, WATCH)
            with closing(writer):
                while await reader.read(2**16):
                    yield
        await asyncio.sleep(POLL_SECONDS)
    yield


async def _connect(folder: Folder, word: str) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    with folder.socket_address() as address:
        reader, writer = await sockets.connect(address)
    writer.write(f"{word}\n".encode())
    return reader, writer


# Without -P, a `stilltrue` folder in the repository would be imported in place of ours.
COMMAND = (sys.executable, "-P", "-m", "stilltrue.daemon")
STOP_SECONDS, KILL_SECONDS = 30.0, 10.0


async def start_process(folder: Folder, lock: int, working_folder: str) -> None:
    """Hand `lock` over to a new process, and return once its agent is ready."""
    try:
        with Store(folder) as store:
            store.note(state="starting", reason="", pid=None)
        process = subprocess.Popen(
            [*COMMAND, folder.path, str(lock)],
            cwd=working_folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            pass_fds=[lock],
            start_new_session=True,
        )
    except OSError as error:
        raise OutsideError(f"cannot start the session's process: {error}") from None
    finally:
        os.close(lock)
    report, errors = await asyncio.to_thread(process.communicate)
    said = json.loads(report) if report else {"error": _last_words(errors)}
    if said["error"]:
        await _ended(folder, STOP_SECONDS)
        raise (InputError if said.get("is_input") else OutsideError)(said["error"])


async def stop_process(folder: Folder) -> None:
    """Return once the process and all that it started have ended."""
    deadline = time.monotonic() + STOP_SECONDS
    while folder.is_held() and time.monotonic() < deadline:
        if await ask(folder, STOP):
            await _ended(folder, deadline - time.monotonic())
            break
        await asyncio.sleep(POLL_SECONDS)
    if folder.is_held():
        with Store(folder) as store:
            if pid := store.facts().get("pid"):
                system.end(pid, group=False, forcibly=True)
    if not await _ended(folder, KILL_SECONDS):
        advice = f"see what holds the locks in {folder.path}"
        raise OutsideError(f"the session '{folder.name}' does not stop; {advice}")


async def _ended(folder: Folder, seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while folder.is_held() or folder.is_held(REAPER_LOCK):
        if time.monotonic() > deadline:
            return False
        await asyncio.sleep(POLL_SECONDS)
    return True


def _last_words(errors: bytes) -> str:
    last = masked(errors.decode(errors="replace").strip().rpartition("\n")[2])
    return f"the session's process ended as it started: {last or 'it gave no reason'}"
