"""Reports the memories that a pull request makes stale, or all that need a look and the open tasks."""

from collections.abc import Iterable

from stilltrue.ci import runner
from stilltrue.ci.report import Finding, Level, Report, Section
from stilltrue.memory import display
from stilltrue.memory.model import Memory
from stilltrue.repository import Repository
from stilltrue.status import SOON_DAYS, expiring
from stilltrue.tasks.display import next_step
from stilltrue.tasks.model import Task


def stale(repository: Repository) -> Report:
    if pull := runner.pull_request():
        runner.fetch_history(repository, pull)
    repository.sharing.pull()
    memories = _without_personal(repository.memory.verify(since=pull.base_ref if pull else None))
    found = tuple(_stale(each, "warning") for each in memories if each.stale)
    which = "this pull request makes stale" if pull else "are stale"
    headline = f"Memories that {which}: {len(found) or 'none'}."
    return Report("stale" if found else "ok", headline, (Section("Stale memories", found),))


def recheck(repository: Repository) -> Report:
    repository.sharing.pull()
    memories = _without_personal(repository.memory.verify())
    due = (
        Section("Stale memories", tuple(_stale(each, None) for each in memories if each.stale)),
        Section("Conflicts", tuple(_conflict(each) for each in memories if each.status == "conflict")),
        Section(f"Expiring within {SOON_DAYS} days", tuple(map(_expiring, expiring(memories)))),
    )
    tasks = Section("Open tasks", tuple(map(_task, repository.tasks.list())))
    count = sum(len(section.findings) for section in due)
    headline = f"Memories to recheck: {count or 'none'}. Open tasks: {len(tasks.findings) or 'none'}."
    return Report("due" if count else "ok", headline, (*due, tasks))


def _without_personal(memories: Iterable[Memory]) -> list[Memory]:
    """Leave out personal memories, since a self-hosted runner may have its user's preferences."""
    return [each for each in memories if each.tier != "personal"]


def _stale(memory: Memory, level: Level | None) -> Finding:
    broken = [each for each in memory.citations if each.status != "valid"]
    fix = f"If it is still true, run 'stilltrue confirm {memory.id[:8]}'; if not, revise or forget it."
    path, line = (broken[0].path, broken[0].start or 0) if broken else ("", 0)
    return Finding(_title(memory), (*map(display.cited, broken), fix), level=level, path=path, line=line)


def _conflict(memory: Memory) -> Finding:
    sides = (f"Version {number}: {side.text}" for number, side in enumerate(memory.conflicts, 1))
    return Finding(_title(memory), (*sides, f"Choose with 'stilltrue resolve {memory.id[:8]} N'."))


def _expiring(memory: Memory) -> Finding:
    return Finding(_title(memory), (f"It expires at {memory.expires}; confirm or pin it to keep it.",))


def _task(task: Task) -> Finding:
    waits = f"It waits for {', '.join(task.blocked_by)}." if task.blocked_by else ""
    details = (next_step(task), waits, *task.conflicts, f"Last changed at {task.updated}.")
    return Finding(f"{task.name}: {task.goal}", tuple(filter(None, details)))


def _title(memory: Memory) -> str:
    return f"{memory.id[:8]} {memory.text}"
