"""Does one job, which is a turn, a compaction or a clear."""

import asyncio
import gc

from stilltrue.daemon import records, task_access
from stilltrue.daemon.backend import Answer, Backend
from stilltrue.daemon.log import SessionLog, explained
from stilltrue.daemon.monitor import Monitor
from stilltrue.errors import InputError
from stilltrue.sessions.model import AGENT, SessionJob
from stilltrue.sessions.store import Jobs, Store, masked
from stilltrue.workspace import Workspace

INTERRUPT_SECONDS, COMPACT_SECONDS = 10.0, 900.0
MAX_COMPACTION_TRIES, CALLS_OF_GRACE, MAX_FRUITLESS = 2, 3, 2
_MAX_PLANNED = 20
_AGAIN = (
    "[Delivered again: the session crashed or was stopped while this prompt was in flight. "
    "Some of it may be done already, so check before you repeat anything.]"
)


class Worker:
    def __init__(
        self, store: Store, log: SessionLog, workspace: Workspace, kept: records.Records, monitor: Monitor
    ) -> None:
        self._store, self._log, self._workspace, self._records = store, log, workspace, kept
        self._monitor = monitor
        monitor.on_news = self._end_turn_if_due
        self._jobs = Jobs(store)
        self._turn: tuple[Backend, SessionJob, asyncio.Timeout] | None = None
        self._interrupting: asyncio.Task[None] | None = None
        self._is_stopping = self._is_reviewing = False
        self._makes_room = False
        """Whether the agent has asked in this turn for a compaction or clear that it carries on from."""
        self._calls_at_request = self._fruitless = 0

    async def do(self, backend: Backend, job: SessionJob) -> None:
        """Do a job, or raise if the agent fails. The job then stays first, unless it is given up."""
        job = self._jobs.begin(job)
        again = ", delivered again" if job.deliveries > 1 else ""
        self._log.add("began", f"{job.kind} {job.id}{again}")
        await (self._prompt if job.kind == "prompt" else self._make_room)(backend, job)
        self._store.scrub()
        self._log.changed()

    def stop(self) -> bool:
        """Return whether the job ends by itself. A turn is interrupted, and its prompt stays in flight."""
        self._is_stopping = True
        self._end_turn_if_due()
        return self._turn is not None or self._is_reviewing

    def request(self, kind: str, keep: str, then: str) -> None:
        """Queue the agent's compaction or clear. It is part of the current prompt, so later ones wait."""
        if not self._turn:
            raise InputError("the turn has ended; ask again in the next")
        _, job, _ = self._turn
        if any(each.is_open and each.kind != "prompt" for each in self._jobs.family(job.id)):
            raise InputError("a compaction or clear is already queued; end your turn now")
        if job.source != AGENT or self._monitor.calls - self._calls_at_request > CALLS_OF_GRACE:
            self._fruitless = 0
        if self._fruitless >= MAX_FRUITLESS:
            raise InputError("your context is fresh already; get on with the work")
        self._fruitless += 1
        self._calls_at_request, self._makes_room = self._monitor.calls, bool(then)
        with self._store.writing():
            self._jobs.add(kind, keep, AGENT, part_of=job.id)
            if then:
                self._jobs.add("prompt", then, AGENT, part_of=job.id)

    async def write_plan(self) -> str:
        facts = self._store.facts()
        task = await self._log.in_thread("read the task", task_access.task_text, self._workspace)
        waiting, queued = self._jobs.waiting(_MAX_PLANNED), self._jobs.count()
        name, notes, answer = self._store.folder.name, facts.get("notes", ""), facts.get("answer", "")
        text = records.plan(name, task or "", waiting, queued, notes, answer)
        await self._log.in_thread("write the plan", self._records.write_plan, text)
        return text

    async def _prompt(self, backend: Backend, job: SessionJob) -> None:
        monitor, calls = self._monitor, self._monitor.calls
        await self.write_plan()
        await self._log.in_thread("note the turn's start", self._records.begin_turn)
        try:
            answer = await self._run_turn(backend, job)
        except Exception:
            # Delivering it again would only start again what was being ended.
            if not self._is_stopping and self._is_to_end():
                self._finish(job, Answer(""), was_cut=True)
            raise
        if self._is_stopping:
            return
        was_cut, self._is_reviewing = self._is_to_end(), True
        try:
            await self._review(answer, may_have_written=monitor.calls > calls or job.deliveries > 1)
            self._finish(job, answer, was_cut=was_cut)
        finally:
            self._is_reviewing = False

    async def _review(self, answer: Answer, *, may_have_written: bool) -> None:
        if answer.text and answer.text != self._monitor.last_said:
            self._monitor.said(answer.text)
        if made := await self._log.in_thread("copy files", self._records.end_turn, may_have_written):
            self._log.add("files", ", ".join(made))
        await self._monitor.review_turn(answer.usage)

    def _finish(self, job: SessionJob, answer: Answer, *, was_cut: bool) -> None:
        cause = self._monitor.pause or ("the agent made no progress" if self._monitor.is_stalled else "")
        with self._store.writing():
            turns = self._store.facts().get("turns", 0) + 1
            self._store.note(turns=turns, answer=masked(answer.text))
            if answer.usage.tokens:
                self._store.note(tokens=answer.usage.tokens, token_limit=answer.usage.limit)
            if was_cut and cause:
                self._jobs.finish(job, "interrupted", cause)
            else:
                self._jobs.finish(job, "done", answer.text)
            if self._monitor.pause:
                # With the job, so that whoever waits for that finds the session paused.
                self._log.state("paused", self._monitor.pause)

    async def _make_room(self, backend: Backend, job: SessionJob) -> None:
        if job.text:
            self._store.note(notes=masked(job.text))
        plan, note = await self.write_plan(), f"before a {job.kind} of the session {self._store.folder.name}"
        await self._log.in_thread("checkpoint the task", task_access.checkpoint, self._workspace, note)
        if name := await self._log.in_thread("write a checkpoint", self._records.checkpoint, job, plan):
            self._log.add("checkpoint", name)
        goal = await self._log.in_thread("read the task", task_access.goal, self._workspace)
        keep = "\n".join(filter(None, (goal and f"The task: {goal}", job.text)))
        try:
            async with asyncio.timeout(COMPACT_SECONDS):
                await (backend.compact(keep) if job.kind == "compact" else backend.clear())
        except Exception as error:
            # Later prompts can do without a compaction, but must not see what a clear was to drop.
            is_refused = isinstance(error, InputError)
            if job.kind == "clear" or not (is_refused or job.deliveries >= MAX_COMPACTION_TRIES):
                raise
            self._jobs.finish(job, "failed", explained(error))
            if not is_refused:
                raise
            return
        self._monitor.supervisor.emptied()
        # Python would put this off until the heap had grown by a quarter, and most of the heap is the SDK.
        gc.collect()
        with self._store.writing():
            self._store.drop_advice()
            self._store.note(tokens=0, **{"notes": "", "answer": ""} if job.kind == "clear" else {})
            self._jobs.finish(job, "done")

    async def _run_turn(self, backend: Backend, job: SessionJob) -> Answer:
        try:
            async with asyncio.timeout(None) as deadline:
                self._turn, self._makes_room = (backend, job, deadline), False
                parts = (self._monitor.begin_turn(job.text), _AGAIN if job.deliveries > 1 else "", job.text)
                return await backend.turn("\n\n".join(filter(None, parts)))
        finally:
            self._monitor.leave_turn()
            if self._interrupting:
                self._interrupting.cancel()
            self._turn = self._interrupting = None

    def _is_to_end(self) -> bool:
        monitor = self._monitor
        overstays = self._makes_room and monitor.calls - self._calls_at_request > CALLS_OF_GRACE
        return self._is_stopping or bool(monitor.pause) or monitor.is_stalled or overstays

    def _end_turn_if_due(self) -> None:
        if self._turn and not self._interrupting and self._is_to_end():
            backend, _, deadline = self._turn
            deadline.reschedule(asyncio.get_running_loop().time() + INTERRUPT_SECONDS)
            self._interrupting = asyncio.create_task(self._interrupt(backend))

    async def _interrupt(self, backend: Backend) -> None:
        try:
            await backend.interrupt()
        except Exception as error:
            self._log.add("warning", f"could not interrupt the turn: {explained(error)}")
