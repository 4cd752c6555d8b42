"""Objects to inline code that deletes, runs a program, reaches the network or a secret, or cannot be read."""

from collections.abc import Iterable, Iterator

from stilltrue.gate import inline
from stilltrue.gate.guards.model import Objection
from stilltrue.gate.inline.reading import (
    DELETES,
    EVALUATES,
    NETWORK,
    SECRET,
    SPAWNS,
    UNREADABLE,
    destructive_sql,
)
from stilltrue.gate.rules import shorten
from stilltrue.shell import Run

_SAFER = {
    DELETES: "delete files with `rm`, which passes where nothing would be lost",
    SPAWNS: "run that program as a command of its own",
    NETWORK: "fetch with `curl` and pipe that in, so that the host is known",
    SECRET: "only test whether it is set",
    EVALUATES: "write the code out",
    UNREADABLE: "write the code out, and pass values as arguments",
}
_SAFER_SQL = "give the statement to the database's own client, as `sqlite3` passes on a temporary file"


def objections(runs: Iterable[Run]) -> Iterator[Objection]:
    for run in runs:
        reading = inline.read(run)
        found = dict(reversed(reading.acts)) if reading else {}
        if kinds := [kind for kind in _SAFER if kind in found]:
            acts = " and ".join(
                f"{kind} with {shorten(found[kind])}" if kind else found[kind] for kind in kinds
            )
            is_sql = kinds[0] == DELETES and destructive_sql([found[DELETES]])
            safer = _SAFER_SQL if is_sql else _SAFER[kinds[0]]
            yield Objection("inline-code", f"the code in {shorten(run.text)} {acts}", safer)
