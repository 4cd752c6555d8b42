"""A session's process: its parts, wired together."""

import asyncio
import json
import os
import sys
import traceback
import warnings
from collections.abc import Callable
from contextlib import AsyncExitStack, closing, suppress
from typing import TYPE_CHECKING, NoReturn

from stilltrue import config, system, wiring
from stilltrue.base import fields
from stilltrue.daemon import stderrlog, task_access, tools
from stilltrue.daemon.backend import Backend, Setup
from stilltrue.daemon.diary import Diary, explained
from stilltrue.daemon.oversight import Oversight
from stilltrue.daemon.records import Records
from stilltrue.daemon.runner import Runner
from stilltrue.daemon.switchboard import Switchboard
from stilltrue.daemon.worker import Worker
from stilltrue.errors import InputError, OutsideError, StilltrueError, StilltrueWarning
from stilltrue.git import Checkout
from stilltrue.memory.tiers import Tiers
from stilltrue.sessions import chatsettings, control, standing
from stilltrue.sessions.folder import Folder
from stilltrue.sessions.jobs import Jobs
from stilltrue.sessions.model import CHAT
from stilltrue.sessions.store import Store, masked
from stilltrue.workspace import Workspace

if TYPE_CHECKING:
    from stilltrue.daemon.irc.link import Chat

Make = Callable[[str, Setup], Backend]


class Process:
    def __init__(self, store: Store, make: Make) -> None:
        self._store, self._make = store, make
        self._settings = store.settings()
        self._folder = standing.working_folder(store.folder, self._settings)
        self._workspace = self._open_repository()
        self._switchboard = Switchboard(store.folder)
        self.diary = diary = Diary(store, self._switchboard.changed)
        self._starter = task_access.starter(self._workspace) if self._settings.gate else ""
        self._oversight = Oversight(store, diary, self._workspace)
        self._records = Records(store.folder, self._workspace.checkout)
        self._worker = Worker(store, diary, self._workspace, self._records, self._oversight)
        self._runner = Runner(store, diary, self._oversight, self._worker, self._backend, self._escalate)
        self._chat: Chat | None = None

    async def run(self, ready: Callable[[], None]) -> None:
        """Until it is stopped. Raises if it cannot start."""
        self._store.note(pid=os.getpid())
        self.diary.log("started", f"process {os.getpid()}, driving {self._settings.backend}")
        orders = {control.WAKE: self._wake, control.RESUME: self._resume, control.STOP: self.stop}
        async with AsyncExitStack() as stack:
            stack.callback(self._workspace.close)
            stack.callback(self.diary.close)
            await stack.enter_async_context(self._switchboard.serving(orders))
            if chat := self._store.facts().get("chat"):
                self._chat = self._link(chat)
                stack.push_async_callback(self._chat.stop)
                await self._chat.start()
            chatsettings.forget_passwords()
            masking = self.diary.aside("mask earlier copies", self._records.mask_earlier_copies)
            stack.callback(asyncio.create_task(masking).cancel)
            stack.callback(asyncio.create_task(self._oversight.watch()).cancel)
            await self._runner.run(ready)
        self._store.log("stopped", f"{Jobs(self._store).count()} left in the queue")
        self.diary.state("stopped")

    def stop(self) -> bool:
        self._runner.stop()
        return True

    def _resume(self) -> bool:
        if self._chat:
            self._chat.streaks.forgive()
        return self._runner.resume()

    def _wake(self) -> bool:
        if self._chat:
            self._store.note(chat_status=self._chat.status())
        self._runner.wake()
        return True

    def _open_repository(self) -> Workspace:
        checkout = Checkout.find(self._folder)
        return wiring.open_workspace(
            checkout, self._folder, self._settings.backend, config.load(checkout.root)
        )

    def _backend(self) -> Backend:
        settings, chat = self._settings, self._chat
        # Read anew, since a policy may have come while the session ran.
        with closing(self._open_repository()) as now:
            memory = standing.memory(settings, Tiers.of(now).switch())
        self._store.note(memory=memory)
        instructions = tools.instructions(has_brief=memory is not False)
        setup = Setup(
            settings.identity,
            self._store.facts().get("conversation", ""),
            self._folder,
            settings.model,
            settings.mode,
            memory,
            f"{instructions}\n\n{chat.instructions}" if chat else instructions,
            [*tools.offered(self._worker.request), *(chat.tools if chat else ())],
            self._oversight,
            self._starter,
        )
        return self._make(settings.backend, setup)

    def _link(self, stored: fields.Json) -> "Chat":
        chatsettings.require_extra()
        from stilltrue.daemon.irc.link import Chat

        def on_mention(text: str, key: str) -> None:
            Jobs(self._store).add("prompt", text, CHAT, key=key)
            self._runner.wake()

        settings = fields.record(chatsettings.ChatSettings, stored)
        return Chat(settings, self._store.folder.path, on_mention, lambda text: self.diary.log("chat", text))

    async def _escalate(self, reason: str) -> None:
        name, reason = self._store.folder.name, masked(reason, 500)
        await self.diary.aside("notify", lambda: task_access.notify(self._workspace, name, reason))
        if self._chat:
            await self._chat.announce(f"I am paused: {reason}. 'stilltrue session resume {name}' carries on.")


def main(path: str, make: Make) -> NoReturn:
    with stderrlog.kept_in(Folder(path).file("stderr.log")):
        status = _live(path, make)
    os._exit(status)


def _live(path: str, make: Make) -> int:
    """Standard output is a pipe to the starter, who is told once whether it worked."""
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
            process.diary.log, "warning", str(message)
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
