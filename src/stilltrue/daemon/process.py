"""Runs a session's process: its control socket, the agent's tools for its context, and its main loop."""

import asyncio
import json
import os
import socket
import sys
import traceback
import warnings
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from typing import NoReturn

from stilltrue import config, system, wiring
from stilltrue.base import fields
from stilltrue.daemon import log, task_access
from stilltrue.daemon.backend import Backend, Setup, Tool
from stilltrue.daemon.irc.chat import Chat
from stilltrue.daemon.log import SessionLog, explained
from stilltrue.daemon.monitor import Monitor
from stilltrue.daemon.records import Records
from stilltrue.daemon.runner import Runner
from stilltrue.daemon.worker import Worker
from stilltrue.errors import InputError, OutsideError, StilltrueError, StilltrueWarning
from stilltrue.git import places
from stilltrue.memory.tiers import Tiers
from stilltrue.sessions import chatsettings, control
from stilltrue.sessions.folder import Folder
from stilltrue.sessions.model import CHAT
from stilltrue.sessions.store import Jobs, Store, masked, memory_setting, working_folder
from stilltrue.system import sockets
from stilltrue.workspace import Workspace

_INSTRUCTIONS = """\
You are running as a managed session, perhaps for hours, and nobody may be watching. Look after your context.

- Call compact_context between phases of the work, such as from exploring to editing; after approaches \
that failed; after a drift warning; and when told that the context is filling. A summary stays.
- Call clear_context when the next task is unrelated to the last. No history stays.
- After either call, end your turn. A checkpoint is taken first. {afterwards} Files and the working \
directory are untouched.
- Text marked as a whisper is a correction from the session's supervisor or user. Act on it. If the \
supervisor has to repeat itself, the session is paused."""
_WITH_A_BRIEF = "The task with its constraints comes back afterwards."
_WITHOUT = "Memory is off, so put the task and every constraint that still applies in the call's arguments."

_MAX_CHARACTERS = 8000
_CARRY_ON = "Your context has been compacted, as you asked. Carry on with the work; if it is done, say so."

Request = Callable[[str, str, str], None]
"""Queues a compaction or clear, with what to keep, and the prompt to follow it if any."""


def _context_tools(request: Request) -> list[Tool]:
    async def compact(arguments: fields.Json) -> str:
        keep, step = _text(arguments, "keep"), _text(arguments, "next")
        notes = (keep and f"You noted: {keep}", step and f"Next: {step}")
        request("compact", keep, "\n".join(filter(None, (_CARRY_ON, *notes))))
        return "The compaction is queued. End your turn now; you will be prompted to carry on after it."

    async def clear(arguments: fields.Json) -> str:
        step = _text(arguments, "next")
        then = step and f"Your context has been cleared, as you asked. You left this to do: {step}"
        request("clear", "", then)
        return "The clear is queued. End your turn now."

    compacts = "Replace your history with a summary once this turn ends, and then carry on."
    clears = "Drop all of your history once this turn ends. For when the next task is unrelated."
    kept = _schema(keep="What the summary must hold: findings, and what failed.", next="Your next step.")
    left = _schema(next="The next task, in full. Leave it out to wait for a prompt.")
    return [Tool("compact_context", compacts, kept, compact), Tool("clear_context", clears, left, clear)]


def _schema(**described: str) -> fields.Json:
    properties = {name: {"type": "string", "description": text} for name, text in described.items()}
    return {"type": "object", "properties": properties}


def _text(arguments: fields.Json, name: str) -> str:
    if len(text := fields.optional(arguments, name, str, "").strip()) > _MAX_CHARACTERS:
        raise InputError(f"'{name}' is over {_MAX_CHARACTERS} characters; shorten it")
    return text


class ControlServer:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._watchers: set[asyncio.StreamWriter] = set()

    def changed(self) -> None:
        for watcher in self._watchers:
            # One that has not read the last notice needs no other.
            if not watcher.is_closing() and not watcher.transport.get_write_buffer_size():
                watcher.write(b"\n")

    @asynccontextmanager
    async def serving(self, orders: Mapping[str, Callable[[], bool]]) -> AsyncIterator[None]:
        async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            with closing(writer), suppress(OSError, ValueError):
                word = (await reader.readline()).decode().strip()
                if word == control.WATCH:
                    await self._watch(reader, writer)
                elif word in orders:
                    writer.write(f"{control.YES if orders[word]() else control.NO}\n".encode())

        server = await sockets.serve(self._bound(), answer)
        try:
            yield
        finally:
            server.close()
            for watcher in self._watchers:
                watcher.close()
            with suppress(FileNotFoundError):
                os.remove(self._folder.socket)

    async def _watch(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._watchers.add(writer)
        try:
            writer.write(b"\n")
            await reader.read(1)
        finally:
            self._watchers.discard(writer)

    def _bound(self) -> socket.socket:
        try:
            os.chmod(self._folder.path, 0o700)
            with suppress(FileNotFoundError):
                os.remove(self._folder.socket)
            with self._folder.socket_address() as address:
                listener = sockets.bound(address)
            os.chmod(self._folder.socket, 0o600)
        except OSError as error:
            raise OutsideError(f"cannot make the socket {self._folder.socket}: {error.strerror}") from None
        return listener


Make = Callable[[str, Setup], Backend]


class Process:
    def __init__(self, store: Store, make: Make) -> None:
        self._store, self._make = store, make
        self._settings = store.settings()
        self._folder = working_folder(store.folder, self._settings)
        self._workspace = self._open_repository()
        self._control = ControlServer(store.folder)
        self.log = log = SessionLog(store, self._control.changed)
        self._starter = task_access.starter(self._workspace) if self._settings.gate else ""
        self._monitor = Monitor(store, log, self._workspace)
        self._records = Records(store.folder, self._workspace.checkout)
        self._worker = Worker(store, log, self._workspace, self._records, self._monitor)
        self._runner = Runner(store, log, self._monitor, self._worker, self._backend, self._escalate)
        self._chat: Chat | None = None

    async def run(self, ready: Callable[[], None]) -> None:
        """Run until the session is stopped. Raises if it cannot start."""
        self._store.note(pid=os.getpid())
        self.log.add("started", f"process {os.getpid()}, driving {self._settings.backend}")
        orders = {control.WAKE: self._wake, control.RESUME: self._resume, control.STOP: self.stop}
        async with AsyncExitStack() as stack:
            stack.callback(self._workspace.close)
            stack.callback(self.log.close)
            await stack.enter_async_context(self._control.serving(orders))
            if chat := self._store.facts().get("chat"):
                self._chat = self._link(chat)
                stack.push_async_callback(self._chat.stop)
                await self._chat.start()
            chatsettings.forget_passwords()
            masking = self.log.in_thread("mask earlier copies", self._records.mask_earlier_copies)
            stack.callback(asyncio.create_task(masking).cancel)
            stack.callback(asyncio.create_task(self._monitor.watch()).cancel)
            await self._runner.run(ready)
        self._store.log("stopped", f"{Jobs(self._store).count()} left in the queue")
        self.log.state("stopped")

    def stop(self) -> bool:
        self._runner.stop()
        return True

    def _resume(self) -> bool:
        if self._chat:
            self._chat.loop_limit.reset()
        return self._runner.resume()

    def _wake(self) -> bool:
        if self._chat:
            self._store.note(chat_status=self._chat.status())
        self._runner.wake()
        return True

    def _open_repository(self) -> Workspace:
        checkout = places.project(self._folder)
        settings = config.load(checkout.root)
        return wiring.open_workspace(checkout, self._folder, self._settings.backend, settings)

    def _backend(self) -> Backend:
        settings, chat = self._settings, self._chat
        # Read anew, since a policy may have come while the session ran.
        with closing(self._open_repository()) as now:
            memory = memory_setting(settings, Tiers.of(now).switch())
        self._store.note(memory=memory)
        instructions = _INSTRUCTIONS.format(afterwards=_WITHOUT if memory is False else _WITH_A_BRIEF)
        setup = Setup(
            name=settings.identity,
            conversation=self._store.facts().get("conversation", ""),
            folder=self._folder,
            model=settings.model,
            mode=settings.mode,
            memory=memory,
            instructions=f"{instructions}\n\n{chat.instructions}" if chat else instructions,
            tools=[*_context_tools(self._worker.request), *(chat.tools if chat else ())],
            observer=self._monitor,
            starter=self._starter,
        )
        return self._make(settings.backend, setup)

    def _link(self, stored: fields.Json) -> Chat:
        chatsettings.require_extra()

        def on_mention(text: str, key: str) -> None:
            Jobs(self._store).add("prompt", text, CHAT, key=key)
            self._runner.wake()

        settings = fields.record(chatsettings.ChatSettings, stored)
        return Chat(settings, self._store.folder.path, on_mention, lambda text: self.log.add("chat", text))

    async def _escalate(self, reason: str) -> None:
        name, reason = self._store.folder.name, masked(reason, 500)
        await self.log.in_thread("notify", task_access.notify, self._workspace, name, reason)
        if self._chat:
            await self._chat.announce(f"I am paused: {reason}. 'stilltrue session resume {name}' carries on.")


def main(path: str, make: Make) -> NoReturn:
    with log.stderr_kept_in(Folder(path).file("stderr.log")):
        status = _run_session(path, make)
    os._exit(status)


def _run_session(path: str, make: Make) -> int:
    """Run the session. Standard output is a pipe to its starter, who is told once whether it started."""
    starter = open(os.dup(sys.stdout.fileno()), "w")  # noqa: SIM115
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

    def report(error: Exception | None = None) -> None:
        # The starter may have been told already, or have gone.
        with suppress(ValueError, OSError), starter:
            said = {"error": error and masked(explained(error)), "is_input": isinstance(error, InputError)}
            starter.write(json.dumps(said))

    async def serve(store: Store) -> None:
        process = Process(store, make)
        warnings.simplefilter("default", StilltrueWarning)
        loop = asyncio.get_running_loop()
        warnings.showwarning = lambda message, *_, **__: loop.call_soon_threadsafe(  # type: ignore[assignment]
            process.log.add, "warning", str(message)
        )
        for number in system.stop_signals(interrupt=True):
            loop.add_signal_handler(number, process.stop)
        await process.run(report)

    try:
        with Store(Folder(path)) as store:
            try:
                # Not `asyncio.run`, which would wait for every task and thread that an SDK has left.
                asyncio.new_event_loop().run_until_complete(serve(store))
            except Exception as error:
                store.log("stopped", explained(error))
                store.note(state="stopped", reason=masked(explained(error), 500))
                raise
        report(OutsideError("the session was stopped as it started"))
    except Exception as error:
        if not isinstance(error, StilltrueError):
            traceback.print_exc()
        report(error)
        return 1
    return 0
