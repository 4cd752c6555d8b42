"""Objects to inline code that deletes, runs a program, reaches the network or a secret, or cannot be read."""

from collections.abc import Iterable, Iterator

from stilltrue.gate import inline
from stilltrue.gate.guards.model import Objection
from stilltrue.gate.inline.reading import DELETES, EVALUATES, NETWORK, SECRET, SPAWNS, UNREADABLE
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


def objections(runs: Iterable[Run]) -> Iterator[Objection]:
    for run in runs:
        reading = inline.read(run)
        found = dict(reversed(reading.acts)) if reading else {}
        if kinds := [kind for kind in _SAFER if kind in found]:
            acts = " and ".join(
                f"{kind} with {shorten(found[kind])}" if kind else found[kind] for kind in kinds
            )
            yield Objection("inline-code", f"the code in {shorten(run.text)} {acts}", _SAFER[kinds[0]])
