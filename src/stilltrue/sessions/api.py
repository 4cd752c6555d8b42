"""Implements `Repository.sessions`."""

import asyncio
import builtins
import os
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from typing import Literal

from stilltrue.base import clock, fields
from stilltrue.errors import InputError, OutsideError, StilltrueError, warn
from stilltrue.gate.state import callers
from stilltrue.memory.api import Names, several
from stilltrue.memory.tiers import Tiers
from stilltrue.sessions import chatsettings, control, runtimes
from stilltrue.sessions.folder import Folder
from stilltrue.sessions.model import INSIDE, PERSON, Session, SessionEvent, SessionJob, Settings
from stilltrue.sessions.store import Jobs, Store, read_status, status_or_damaged, why_halted, working_folder
from stilltrue.workspace import Workspace

MAX_PROMPT_CHARACTERS, MAX_WHISPER_CHARACTERS = 1_000_000, 4000
_MAX_MODEL_CHARACTERS = 2048


class Sessions:
    """Each session has a process of its own, which outlives the caller until it is stopped."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._state_folder = workspace.checkout.state_folder
        self._inside = os.environ.get(INSIDE, "")
        agent = workspace.agent or self._inside.rpartition("-")[0]
        self._source = f"agent {agent}" if agent else PERSON

    async def start(
        self,
        name: str,
        *,
        backend: str,
        model: str = "",
        mode: Literal["default", "empty"] = "default",
        memory: bool | None = None,
        gate: bool = True,
        irc: str = "",
        irc_nick: str = "",
        irc_channels: Names = (),
        irc_allow: Names = (),
    ) -> Session:
        """Make a session that works in the folder that was opened. Returns once its agent is ready.

        Where no contract is pinned it is held to the starter, unless a person passes `gate=False`.
        """
        folder = Folder.named(self._state_folder, name)
        folder.require_free()
        if mode not in ("default", "empty"):
            raise InputError("the mode must be default or empty")
        runtimes.require(backend)
        chat = _chat(name, irc, irc_nick, irc_channels, irc_allow)
        settings = Settings(
            backend=backend,
            identity=f"{name}-{os.urandom(6).hex()}",
            folder=os.path.relpath(self._workspace.folder, self._workspace.checkout.common_dir),
            created=clock.iso(clock.real()),
            model=_model(model),
            mode=mode,
            memory=self._switch(memory),
            gate=self._gate(gate),
        )
        with folder.creating() as draft, Store.create(draft) as store:
            store.note(settings=settings, chat=chat, state="stopped", reason="")
        try:
            return await self.resume(name)
        except StilltrueError:
            # It never ran, so the name is given back for the same command to be tried again.
            with Store(folder) as store:
                is_unused = not Jobs(store).count()
            if is_unused and not folder.is_held():
                folder.remove()
            raise

    async def resume(
        self,
        name: str,
        *,
        memory: bool | None = None,
        gate: bool | None = None,
        model: str = "",
        skip: bool = False,
        irc: str = "",
        irc_nick: str = "",
        irc_channels: Names = (),
        irc_allow: Names = (),
    ) -> Session:
        """Carry on after a stop, pause or crash. `skip` drops the first job.

        What is not given stays, except that `irc` replaces all the chat settings.
        """
        folder = self._find(name)
        with Store(folder) as store:
            before, state = store.settings(), read_status(store).state
            old_chat = store.facts().get("chat")
        chat = _chat(name, irc, irc_nick, irc_channels, irc_allow) or old_chat
        settings = before._replace(
            model=_model(model) or before.model,
            memory=before.memory if memory is None else self._switch(memory),
            gate=before.gate if gate is None else self._gate(gate),
        )
        if not os.path.isdir(cwd := working_folder(folder, settings)):
            raise InputError(f"{cwd}, where '{name}' works, is gone; restore it, or delete '{name}'")
        if skip and state in ("starting", "idle", "working"):
            raise InputError(f"the session '{name}' is {state}; stop it before skipping a job")
        if skip or settings != before or chat != old_chat:
            runtimes.require(settings.backend)
            await control.stop_process(folder)
            with Store(folder) as store:
                store.note(settings=settings, chat=chat)
                if skip and (job := Jobs(store).first()):
                    Jobs(store).finish(job, "skipped")
        deadline = time.monotonic() + control.STOP_SECONDS
        while time.monotonic() < deadline:
            if not folder.is_held():
                runtimes.require(settings.backend)
            if (lock := folder.take()) is not None:
                await control.start_process(folder, lock, cwd)
                return await self.status(name)
            if (reply := await control.ask(folder, control.RESUME)) == control.YES:
                return await self.status(name)
            # Its agent has failed, and a new process has the caller's environment, where the fix may be.
            await (
                control.stop_process(folder) if reply == control.NO else asyncio.sleep(control.POLL_SECONDS)
            )
        raise OutsideError(f"the session '{name}' does not answer; stop it, and then resume it")

    async def send(self, name: str, text: str, *, wait: bool = False) -> SessionJob:
        _require_text("prompt", text, MAX_PROMPT_CHARACTERS)
        return await self._queue(name, "prompt", text, wait)

    async def compact(self, name: str, keep: str = "", *, wait: bool = False) -> SessionJob:
        """Replace the history with a summary, which is asked to hold what `keep` names."""
        if keep.strip():
            _require_text("text to keep", keep, MAX_WHISPER_CHARACTERS)
        return await self._queue(name, "compact", keep.strip(), wait)

    async def clear(self, name: str, *, wait: bool = False) -> SessionJob:
        return await self._queue(name, "clear", "", wait)

    async def wait(self, name: str, job: int) -> SessionJob:
        """Wait until a job is done. Raises OutsideError if it ends otherwise, or the session halts first."""
        folder = self._find(name)
        with Store(folder) as store:
            async with aclosing(control.changes(folder)) as changes:
                async for _ in changes:
                    halt, found = why_halted(read_status(store)), Jobs(store).outcome(job)
                    if not found:
                        raise InputError(f"the session '{name}' has no job {job}, or no longer keeps it")
                    if found.state == "done":
                        return found
                    if not found.is_open:
                        why = why_halted(read_status(store)) or found.answer or "that was asked for"
                        ending = "failed" if found.state == "failed" else f"was {found.state}"
                        raise OutsideError(f"{found.kind} {job} {ending}: {why}")
                    if halt:
                        break
        raise OutsideError(f"job {job} is still queued, but {halt or 'the session has restarted'}")

    async def whisper(self, name: str, text: str) -> None:
        """Tell the agent something ahead of the queue: with its next tool result, or else its next turn."""
        _require_text("whisper", text, MAX_WHISPER_CHARACTERS)
        with Store(self._find(name)) as store:
            store.whisper("user" if self._source == PERSON else f"fellow {self._source}", text, wakes=True)
            await _wake(store)

    async def stop(self, name: str) -> Session:
        """End its processes. The queue and the conversation are kept for `resume`."""
        folder = self._find(name)
        await control.stop_process(folder)
        with suppress(OutsideError), Store(folder) as store:
            if read_status(store).state == "crashed":
                store.note(state="stopped", reason="")
        return status_or_damaged(folder)

    async def delete(self, name: str) -> None:
        """Stop it, and remove its queue, log, checkpoints and copies of files."""
        folder = self._find(name)
        await control.stop_process(folder)
        while (lock := folder.take()) is None:
            await control.stop_process(folder)
        try:
            folder.remove()
        finally:
            os.close(lock)

    async def status(self, name: str) -> Session:
        folder = self._find(name)
        # The process then writes down what only it knows, which is how its chat stands.
        await control.ask(folder, control.WAKE)
        with Store(folder) as store:
            return read_status(store)

    async def list(self) -> builtins.list[Session]:
        return [status_or_damaged(folder) for folder in Folder.every(self._state_folder)]

    async def log(
        self, name: str, *, last: int | None = None, follow: bool = False
    ) -> AsyncGenerator[SessionEvent]:
        """Yield its events, or the `last` few. With `follow`, yield new ones while it has a process."""
        if last is not None and last < 0:
            raise InputError("the number of events cannot be negative")
        folder = self._find(name)
        with Store(folder) as store:
            after = 0 if last is None else max(store.last_event() - last, 0)
            async with aclosing(control.changes(folder)) as changes:
                async for _ in changes:
                    while events := store.events(after):
                        after = events[-1].id
                        for event in events:
                            yield event
                    if not follow:
                        return

    async def _queue(self, name: str, kind: str, text: str, wait: bool) -> SessionJob:
        with Store(self._find(name)) as store:
            if wait and (halt := why_halted(read_status(store))):
                raise InputError(f"nothing was queued, since {halt}")
            if wait and store.settings().identity == self._inside:
                why = f"'{name}' is your own session, so the wait would never end"
                raise InputError(f"nothing was queued: {why}")
            job = Jobs(store).add(kind, text, self._source)
            await (control.ask(store.folder, control.WAKE) if wait else _wake(store))
        return await self.wait(name, job.id) if wait else job

    def _find(self, name: str) -> Folder:
        return Folder.find(self._state_folder, name)

    def _gate(self, gate: bool) -> bool:
        if not isinstance(gate, bool):
            raise InputError("gate must be True or False")
        if not gate and (self._source != PERSON or callers.is_agent(self._workspace.agent)):
            raise InputError("only a person can turn the gate off, and this process is an agent's")
        return gate

    def _switch(self, memory: bool | None) -> Literal["on", "off", "unset"]:
        if memory is not None and not isinstance(memory, bool):
            raise InputError("memory must be True, False or None")
        if memory and not (allowed := Tiers.of(self._workspace).switch()).on:
            warn(f"memory stays off, because of {allowed.decided_by}")
        if memory is None:
            return "unset"
        return "on" if memory else "off"


async def _wake(store: Store) -> None:
    if halt := why_halted(read_status(store)):
        warn(f"it will wait, since {halt}")
    await control.ask(store.folder, control.WAKE)


def _model(name: str) -> str:
    if name and not (name.isprintable() and name.strip() and len(name) <= _MAX_MODEL_CHARACTERS):
        raise InputError("the model must be a name that the runtime knows, on one line")
    return name.strip()


def _chat(session: str, url: str, nick: str, channels: Names, allow: Names) -> object:
    if url:
        return fields.as_json(chatsettings.parse(url, nick or session, several(channels), several(allow)))
    if nick or channels or allow:
        raise InputError("a nick, channels and allowed senders need a server; add --irc ircs://HOST")
    return None


def _require_text(what: str, text: str, most: int) -> None:
    if not text.strip():
        raise InputError(f"the {what} is empty")
    if len(text) > most:
        raise InputError(f"the {what} is over {most:,} characters; put it in a file, and name that")
