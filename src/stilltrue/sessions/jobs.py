"""The one queue of prompts, compactions and clears. A job leaves it only once it is finished."""

from stilltrue import screen
from stilltrue.sessions.model import SessionJob
from stilltrue.sessions.store import Store, storable

MAX_FINISHED = 1000
_SELECT = f"SELECT {', '.join(SessionJob._fields)} FROM jobs"
_OPEN = "state IN ('queued', 'running')"


class Jobs:
    def __init__(self, store: Store) -> None:
        self._store = store

    def add(self, kind: str, text: str, source: str, *, part_of: int = 0, key: str = "") -> SessionJob:
        """One that is `part_of` another shares its place in the queue. A `key` is queued only once."""
        with self._store.writing():
            if key and (found := self._where("key = ?", storable(key))):
                return found[0]
            insert = "INSERT INTO jobs (kind, source, text, key) VALUES (?, ?, ?, ?)"
            self._store.run(insert, kind, source, storable(text), storable(key) or None)
            ((id,),) = self._store.run("SELECT last_insert_rowid()")
            place = "coalesce((SELECT place FROM jobs WHERE id = ?), id)"
            self._store.run(f"UPDATE jobs SET place = {place} WHERE id = ?", part_of, id)
            self._store.log("queued", f"{kind} {id}, from the {source}{': ' * bool(text)}{text}")
            return self._where("id = ?", id)[0]

    def waiting(self, most: int) -> list[SessionJob]:
        return self._where(f"{_OPEN} ORDER BY place, id LIMIT ?", most)

    def first(self) -> SessionJob | None:
        return next(iter(self.waiting(1)), None)

    def count(self) -> int:
        return int(self._store.run(f"SELECT count(*) FROM jobs WHERE {_OPEN}")[0][0])

    def begin(self, job: SessionJob) -> SessionJob:
        self._store.run("UPDATE jobs SET state = 'running', deliveries = deliveries + 1 WHERE id = ?", job.id)
        return job._replace(state="running", deliveries=job.deliveries + 1)

    def finish(self, job: SessionJob, state: str, answer: str = "") -> None:
        answer = screen.mask(storable(answer), personal=False)
        with self._store.writing():
            self._store.run(
                "UPDATE jobs SET state = ?, answer = ?, text = '' WHERE id = ?", state, answer, job.id
            )
            self._store.run(f"DELETE FROM jobs WHERE id <= ? AND NOT {_OPEN}", job.id - MAX_FINISHED)
            self._store.log(
                state, f"{job.kind} {job.id}" + f": {answer}" * (state != "done" and bool(answer))
            )

    def family(self, id: int) -> list[SessionJob]:
        """A job, and those that share its place."""
        return self._where("place = (SELECT place FROM jobs WHERE id = ?) ORDER BY id", id)

    def outcome(self, id: int) -> SessionJob | None:
        """A prompt goes on through the agent's own compactions, and ends with the last answer."""
        family = [each for each in self.family(id) if each.id >= id]
        if not family or family[0].id != id:
            return None
        job = family[0]
        if any(each.is_open for each in family):
            return job if job.is_open else job._replace(state="running", answer="")
        last = next((each for each in reversed(family) if each.kind == "prompt"), job)
        return job._replace(state=last.state, answer=last.answer)

    def _where(self, condition: str, *values: object) -> list[SessionJob]:
        return [SessionJob(*row) for row in self._store.run(f"{_SELECT} WHERE {condition}", *values)]
