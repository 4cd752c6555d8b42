"""Checks a judge's verdicts and applies them, each apart from the others."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import IO, NamedTuple

from stilltrue import screen
from stilltrue.base import clock, fields, strictjson, textfile
from stilltrue.citations import Checker, worktrees
from stilltrue.errors import InputError, warn
from stilltrue.git import places
from stilltrue.memory import packets, verdicts
from stilltrue.memory.record import Record
from stilltrue.memory.results import Packet, Settled, Written
from stilltrue.memory.status import to_memory
from stilltrue.memory.store import MemoryStore
from stilltrue.memory.tiers import Tiers
from stilltrue.memory.write import Writer
from stilltrue.workspace import Workspace

MAX_BYTES = 64 * 2**20
_EXAMPLE = '{"key": "...", "verdict": "true"}'
_OUTDATED = "the memory or its code has changed since this key was given, or the key is mistyped; recheck it"


class Answer(NamedTuple):
    """This is a verdict that is well formed."""

    key: str
    verdict: str
    evidence: tuple[str, ...]
    text: str
    """The new wording, which only `false` can have."""


def settle(tiers: Tiers, given: Iterable[object], *, or_unsure: bool = False) -> list[Settled]:
    """Return what became of each verdict, in the order given.

    `or_unsure` is for a judge that cannot try again. A well-formed verdict of its that is refused is then
    recorded as `unsure`, so that the same question is not paid for twice.
    """
    return _settle_all(tiers, [read(each) for each in given], or_unsure)


def settle_file(
    tiers: Tiers,
    source: str | os.PathLike[str] | IO[bytes],
    apply: Callable[[Tiers, Sequence[object]], list[Settled]] = settle,
) -> list[Settled]:
    """Apply JSON Lines of verdicts. Each refusal names its line, and a garbled line spoils no other."""
    if isinstance(source, str | os.PathLike):
        name = os.fspath(source)
        try:
            with open(name, "rb") as file:
                data = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise InputError(f"cannot read {name}: {error.strerror}") from None
    else:
        name, data = "the input", source.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise InputError(f"{name} is over the limit of {MAX_BYTES // 2**20} MiB; split it")
    rows = dict(_rows(data))
    done = apply(tiers, list(rows.values()))
    return [
        each._replace(refused=f"{name}, line {number}: {each.refused}") if each.refused else each
        for number, each in zip(rows, done, strict=True)
    ]


def _rows(data: bytes) -> Iterator[tuple[int, object]]:
    """Yield the number of each line, with its JSON or else its refusal."""
    text = data.decode(json.detect_encoding(data), errors="replace")
    for number, line in enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
        # Files that were joined end to end have a byte order mark in the middle.
        bare = line.strip().strip("\ufeff\x1a")
        if "\ufffd" in bare:
            yield number, Settled("", "", "", "this is not UTF-8 text; save it as UTF-8")
        elif bare:
            try:
                yield number, strictjson.loads(bare)
            except ValueError as error:
                problem = screen.mask(str(getattr(error, "msg", error)))
                yield (
                    number,
                    Settled("", "", "", f"{problem}; write one object such as {_EXAMPLE} on each line"),
                )


def read(given: object) -> Answer | Settled:
    """Return a well-formed verdict, or else its refusal."""
    if isinstance(given, Settled):
        return given
    if not isinstance(given, Mapping):
        return Settled("", "", "", f"a verdict must be an object such as {_EXAMPLE}")
    key = ""
    try:
        key = fields.required(given, "key", str).strip().lower()
        said = given.get("verdict")
        # Models write JSON's own true and false as often as the words.
        verdict = str(said).strip().lower() if isinstance(said, str | bool) else ""
        if verdict not in verdicts.VERDICTS:
            raise InputError(f"'verdict' must be one of {', '.join(verdicts.VERDICTS)}")
        evidence = tuple(cite for cite in fields.list_of(given, "evidence", str) if cite.strip())
        text = fields.optional(given, "text", str, "").strip()
    except InputError as error:
        return Settled(_shown(key), "", "", str(error))
    return Answer(key, verdict, evidence, text if verdict == "false" else "")


def _shown(key: str) -> str:
    """Return what was given as a key, safe to print back whatever it is."""
    return key if packets.KEY.fullmatch(key) else textfile.escape_controls(screen.mask(key)[:40])


def _settle_all(tiers: Tiers, answers: list[Answer | Settled], or_unsure: bool = False) -> list[Settled]:
    """Settle each verdict here, or else in the worktree of this clone on whose code its key was given."""
    done = _settle_here(tiers, answers, or_unsure)
    own = tiers.workspace
    for checkout in places.other_worktrees(own.checkout):
        left = [at for at, each in enumerate(done) if each.refused == _OUTDATED]
        if not left:
            break
        theirs = Tiers.of(own.in_worktree(checkout)).for_judge(own.agent)
        again = _settle_here(theirs, [_from_root(answers[at], own) for at in left], or_unsure)
        for at, result in zip(left, again, strict=True):
            if result.memory and result.refused != _OUTDATED:
                done[at] = result
                warn(f"{result.key} is for the code in the worktree {checkout.root}")
    return done


def _from_root(answer: Answer | Settled, workspace: Workspace) -> Answer | Settled:
    if isinstance(answer, Settled):
        return answer
    return answer._replace(
        evidence=worktrees.from_root(answer.evidence, workspace.checkout, workspace.folder)
    )


def _settle_here(tiers: Tiers, answers: list[Answer | Settled], or_unsure: bool) -> list[Settled]:
    denied = {each.key for each in answers if isinstance(each, Answer) and each.verdict == "false"}
    with tiers.workspace.citations.checker() as checker:
        settler = _Settler(tiers, checker, denied)
        settle_one = settler.settle_or_leave if or_unsure else settler.settle
        return [settle_one(each) if isinstance(each, Answer) else each for each in answers]


class _Settler:
    """Applies one batch of verdicts, which share one view of the work tree."""

    def __init__(self, tiers: Tiers, checker: Checker, denied: set[str]) -> None:
        screen.refuse("the judge's name", tiers.workspace.agent)
        self._tiers = tiers
        self._checker = checker
        self._writer = Writer(tiers, checker)
        self._denied = denied
        """The keys that this batch judges false."""

    def settle(self, answer: Answer) -> Settled:
        result = Settled(_shown(answer.key), "", answer.verdict)
        try:
            if not packets.KEY.fullmatch(answer.key):
                raise InputError("this is not a key; copy it whole from its packet")
            store, record = self._find(answer.key)
            result = result._replace(memory=record.id)
            if answer.verdict == "true" and answer.key in self._denied:
                raise InputError("the same key is also judged false; give one verdict for each key")
            # The lock keeps another process from changing the memory between the check and the write.
            with (store.verdicts or store.journal).writing():
                return self._apply(store, store.get(record.id), answer, result)
        except InputError as error:
            return result._replace(refused=screen.mask(_in_a_verdicts_terms(str(error))))

    def settle_or_leave(self, answer: Answer) -> Settled:
        """Settle a verdict, and if it is refused while its packet is open, leave the memory to a person."""
        result = self.settle(answer)
        if result.refused and result.memory:
            with suppress(InputError):
                store, found = self._find(answer.key)
                with (store.verdicts or store.journal).writing():
                    record = store.get(found.id)
                    packet = packets.packet_for(store, record, self._checker) if record else None
                    if record and packet and packet.key == answer.key and not packet.verdict:
                        self._note(store, record, packet, "unsure")
                        return result._replace(refused=f"{result.refused}; it is left to a person as unsure")
        return result

    def _find(self, key: str) -> tuple[MemoryStore, Record]:
        try:
            return self._tiers.find(key.partition("-")[0])
        except InputError:
            raise InputError(
                "no memory has this key; it has been forgotten, or the key is mistyped"
            ) from None

    def _apply(self, store: MemoryStore, record: Record | None, answer: Answer, result: Settled) -> Settled:
        packet = packets.packet_for(store, record, self._checker) if record else None
        if not record or not packet or packet.key != answer.key:
            if record and self._was_applied(store, record, answer):
                return result
            raise InputError(_OUTDATED)
        if answer.text and self._is_anothers_rule(record):
            self._note(store, record, packet, "false")
            return result._replace(refused="only a person can reword their constraint; it is left to them")
        self._note(store, record, packet, answer.verdict)
        if answer.verdict == "true" or answer.text:
            return result._replace(
                advice=self._add_version(store, store.get(record.id) or record, answer).advice
            )
        return result

    def _add_version(self, store: MemoryStore, record: Record, answer: Answer) -> Written:
        before = to_memory(store, record, self._checker, clock.now())
        if answer.text.split() == before.text.split():
            raise InputError("the text is the one that was judged false; give a new wording, or none")
        if answer.evidence and self._is_anothers_rule(record):
            # A pattern is what shows that the rule has been broken, so dropping it would weaken the rule.
            for cite in (citation.cite for citation in before.citations):
                if cite.startswith(("absent:", "present:")) and cite not in answer.evidence:
                    raise InputError(f"only a person can take {cite} from their constraint")
        if answer.text:
            changes = {"text": answer.text}
            written = self._writer.revise(store, record, changes, answer.evidence or None, corrects=False)
        else:
            written = self._writer.confirm(store, record, answer.evidence)
        for citation in written.memory.citations:
            if citation.status in ("changed", "missing"):
                raise InputError(f"{citation.cite} does not hold; give other evidence")
        if record.file:
            warn(f"{record.file} has changed; commit it")
        return written

    def _is_anothers_rule(self, record: Record) -> bool:
        """Return whether a model is judging a person's constraint."""
        return bool(self._tiers.workspace.agent) and packets.is_persons_rule(record)

    def _was_applied(self, store: MemoryStore, record: Record, answer: Answer) -> bool:
        """Return whether the same verdict has already added a version, and that still stands."""
        memory = to_memory(store, record, self._checker, clock.now())
        is_same = answer.verdict == "true" or answer.text.split() == memory.text.split()
        said = [
            (each.data.get("state"), each.data["verdict"]) for each in verdicts.among(store.judged(record))
        ]
        return memory.served and is_same and (answer.key.partition("-")[2], answer.verdict) in said

    def _note(self, store: MemoryStore, record: Record, packet: Packet, verdict: str) -> None:
        """Store the verdict itself, unless it already stands."""
        # A person's is stored even so, as it tells that a model's has been looked at.
        if verdict == packet.verdict and self._tiers.workspace.agent:
            return
        verdicts.add(self._tiers.workspace, store, record, verdict, packet.key.partition("-")[2])


def _in_a_verdicts_terms(message: str) -> str:
    """Replace the advice that a write gives for the command line."""
    return re.sub(
        r"; give (--cite, or run .*|the memory new citations with --cite)$", "; give evidence", message
    )
