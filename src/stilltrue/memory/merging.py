"""Checks a judge's verdicts on groups of memories, and merges, retires or tells apart their members."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import combinations
from typing import NamedTuple

from stilltrue import screen
from stilltrue.base import fields, textfile
from stilltrue.citations import Checker
from stilltrue.errors import InputError, warn
from stilltrue.memory import forgetting, lifetime, tables
from stilltrue.memory.group_packets import protection
from stilltrue.memory.groups import PREFIX, Group, Groups
from stilltrue.memory.model import Memory
from stilltrue.memory.record import RESTORE, replay
from stilltrue.memory.relations import Found, pair_mark, reaches_as_far
from stilltrue.memory.results import Settled
from stilltrue.memory.store import MemoryStore
from stilltrue.memory.tiers import MIN_ID_LENGTH, Tiers
from stilltrue.memory.write import Writer

VERDICTS = ("same", "supersedes", "distinct", "unsure")
_KEY = re.compile(rf"{PREFIX}[0-9a-f]{{10}}")
_OUTDATED = "one of its memories has changed since this key was given, or the key is mistyped; recheck them"


class Answer(NamedTuple):
    """This is a verdict that is well formed."""

    key: str
    verdict: str
    keep: str
    only: tuple[str, ...]
    text: str


def settle(tiers: Tiers, given: Iterable[object], or_unsure: bool = False) -> list[Settled]:
    """Return what became of each verdict. With `or_unsure`, one that is refused is left to a person."""
    screen.refuse("the judge's name", tiers.workspace.agent)
    answers = [_read(each) for each in given]
    with tiers.workspace.citations.checker() as checker:
        merger = _Merger(tiers, checker, [each for each in answers if isinstance(each, Answer)])
        return [merger.settle(each, or_unsure) if isinstance(each, Answer) else each for each in answers]


def _read(given: object) -> Answer | Settled:
    """Return a well-formed verdict, or else its refusal."""
    data = given if isinstance(given, Mapping) else {}
    key = str(data.get("key", "")).strip().lower()
    try:
        if not _KEY.fullmatch(key):
            key = textfile.escape_controls(screen.mask(key)[:40])
            raise InputError("this is not a key; copy it whole from its packet")
        verdict = str(data.get("verdict")).strip().lower()
        if verdict not in VERDICTS:
            raise InputError(f"for a group, 'verdict' must be one of {', '.join(VERDICTS)}")
        keep, text = (fields.optional(data, name, str, "").strip() for name in ("keep", "text"))
        if verdict == "supersedes" and not keep:
            raise InputError("'supersedes' needs 'keep', the id of the memory that is right")
        return Answer(key, verdict, keep, tuple(fields.list_of(data, "only", str)), text)
    except InputError as error:
        return Settled(key, "", "", str(error))


class _Merger:
    """Applies one batch of verdicts, which share one view of the work tree."""

    def __init__(self, tiers: Tiers, checker: Checker, batch: Sequence[Answer]) -> None:
        self._tiers = tiers
        self._checker = checker
        self._batch = batch
        self._writer = Writer(tiers, checker)
        self._groups = Groups(tiers, checker)
        self._by_key = {group.key: group for group in self._groups.all()}

    def settle(self, answer: Answer, or_unsure: bool) -> Settled:
        result, group = Settled(answer.key, "", answer.verdict), self._by_key.get(answer.key)
        if not group or not self._is_current(group):
            was_applied = any(
                each.answer(answer.key) == answer.verdict for each in self._tiers.written_stores()
            )
            return result if was_applied else result._replace(refused=_OUTDATED)
        try:
            if any(each.key == answer.key and each.verdict != answer.verdict for each in self._batch):
                raise InputError("the same key has verdicts that differ; give one for each key")
            # The lock keeps another process from changing a memory between the check and the write.
            with self._home(group).journal.writing():
                if not self._is_current(group):
                    return result._replace(refused=_OUTDATED)
                return self._apply(group, answer, result)
        except InputError as error:
            cause = screen.mask(str(error))
            if or_unsure:
                with suppress(InputError):
                    self._note(group, "unsure")
                    cause += "; it is left as unsure"
            return result._replace(refused=cause)

    def _is_current(self, group: Group) -> bool:
        now = ((store.get(record.id), record) for store, record, _ in group.members)
        return all(current and current.state == record.state for current, record in now)

    def _apply(self, group: Group, answer: Answer, result: Settled) -> Settled:
        members = list({each[2].id: each for each in (_named(group, id) for id in answer.only)}.values())
        members = [each for each in group.members if each in members or not members]
        if len(members) < 2:
            raise InputError("'only' needs the ids of at least two of the group's memories")
        if answer.verdict == "distinct":
            self._note(group, "distinct", pairs=self._pairs(group, members))
            return result
        if answer.verdict == "unsure":
            self._note(group, "unsure")
            return result

        relations = self._groups.relations
        kept = _named(group, answer.keep) if answer.keep else max(members, key=relations.rank)
        if kept not in members:
            raise InputError("'keep' must be one of the ids in 'only'")
        retired = [each for each in members if each is not kept]
        if answer.verdict == "supersedes" and group.why == "clash":
            retired = [each for each in retired if each in relations.rivals(kept)]
        elif answer.verdict == "supersedes" and group.why == "alike" and len(retired) > 1 and not answer.only:
            raise InputError(
                "these are only alike, so list in 'only' the one to keep and those that it replaces"
            )
        self._check_retirement(group, kept, retired)
        for _, _, memory in retired:
            self._check_reach(answer.verdict, kept[2], memory)
        advice = self._change(
            kept, [each[2] for each in retired] if answer.verdict == "same" else [], answer.text
        )
        self._end_circle(kept)
        for store, record, _ in retired:
            forgetting.withdraw(
                self._tiers, store, [store.get(record.id) or record], kept=kept[2].id, verdict=answer.verdict
            )
        self._note(group, answer.verdict, memory=kept[2].id)
        undo = [f"retired {memory.id[:8]}, which 'stilltrue restore' brings back" for _, _, memory in retired]
        return result._replace(memory=kept[2].id, advice=(*undo, *advice))

    def _end_circle(self, kept: Found) -> None:
        """Undo the retirement of a memory that stands only because another clone's merge crossed it."""
        store, record, _ = kept
        stored = replay(store.journal.events(record.id))
        if stored and stored.retirement:
            store.journal.append([self._tiers.event(store, RESTORE, stored, {})])

    def _pairs(self, group: Group, members: Sequence[Found]) -> list[str]:
        """Return the pairs that `distinct` tells apart. Plain repeats on one side of a clash stay repeats."""
        pairs = combinations(members, 2)
        rivals = self._groups.relations.rivals
        return [pair_mark(a[2], b[2]) for a, b in pairs if group.why != "clash" or b in rivals(a)]

    def _check_retirement(self, group: Group, kept: Found, retired: Sequence[Found]) -> None:
        if self._groups.waits_for_branch(group):
            raise InputError("one of these was learned on this branch; settle them once it has been merged")
        for found in retired:
            store, _, memory = found
            what, short_id = protection(self._tiers, found), memory.id[:8]
            if what == "a promoted fact":
                raise InputError(
                    f"{short_id} is {what}, which ends only with its file; keep it, or delete that"
                )
            if what and self._tiers.workspace.agent:
                raise InputError(f"{short_id} is {what}, which only a person can retire")
            if (store.tier == "personal") != (kept[0].tier == "personal"):
                advice = "answer 'distinct', or forget or revise one of them"
                raise InputError(
                    f"a preference and a repository's memory cannot replace each other; {advice}"
                )

    def _check_reach(self, verdict: str, kept: Memory, retired: Memory) -> None:
        """Refuse a verdict that would show something to more agents, or leave some paths without a rule."""
        ids = f"{kept.id[:8]} and {retired.id[:8]}"
        if verdict == "same" and set(kept.hidden_from) != set(retired.hidden_from):
            raise InputError(f"{ids} are not hidden from the same agents; forget or revise one of them")
        if verdict == "supersedes" and self._tiers.workspace.agent and not reaches_as_far(kept, retired):
            advice = "answer 'distinct' if it is an exception, or else 'unsure'"
            raise InputError(f"{kept.id[:8]} applies to fewer paths than {retired.id[:8]}; {advice}")

    def _change(self, kept: Found, merged: Sequence[Memory], text: str) -> Sequence[str]:
        """Give the memory that is kept a new text, and all that those merged into it would take with them."""
        store, record, memory = kept
        changes = {n: value for n, value in _combined(memory, merged).items() if value != getattr(memory, n)}
        if text and text.split() != memory.text.split():
            changes["text"] = text
        cites = list(dict.fromkeys(c.cite for each in (memory, *merged) for c in each.citations))
        gains_cites = len(cites) > len(memory.citations)
        if self._tiers.workspace.agent:
            self._check_for_agent(kept, merged, changes, gains_cites)
        if changes.keys() - {"text"} and self._groups.reaches_other_branches(kept):
            raise InputError("other branches would lack the merged memory; settle this on the default branch")

        advice: Sequence[str] = ()
        if changes:
            new_cites = cites if gains_cites else None
            keeps_author = not memory.agent and "text" not in changes
            advice = self._writer.revise(store, record, changes, new_cites, keeps_author=keeps_author).advice
        elif gains_cites or (memory.agent and any(not each.agent for each in merged)):
            advice = self._writer.confirm(store, record, cites if gains_cites else ()).advice
        if record.file and (changes or gains_cites):
            warn(f"{record.file} has changed; commit it")
        if not memory.pinned and any(each.pinned for each in merged):
            lifetime.pin(self._tiers, store, store.get(record.id) or record, True)
        return advice

    def _check_for_agent(
        self, kept: Found, merged: Sequence[Memory], changes: Mapping[str, object], gains_cites: bool
    ) -> None:
        """Refuse a merge after which a person's word would stand only as an agent's, which lapses."""
        memory = kept[2]
        if (changes or gains_cites) and (what := protection(self._tiers, kept)):
            change = "reword it" if "text" in changes else "add to it what the others have"
            raise InputError(f"{memory.id[:8]} is {what}, and only a person can {change}")
        if memory.agent and (persons := [each for each in merged if not each.agent]):
            raise InputError(f"a person wrote {persons[0].id[:8]}, so keep that one")
        if memory.agent:
            return
        if "text" in changes and not (memory.citations or gains_cites):
            raise InputError(f"a person wrote {memory.id[:8]} and it cites nothing, so give no 'text'")
        of_people = _combined(memory, [each for each in merged if not each.agent])
        if "scope" in changes and changes["scope"] != of_people["scope"]:
            raise InputError(f"a person chose the paths of {memory.id[:8]}, and only a person can add others")
        if "kind" in changes:
            raise InputError(
                f"a person wrote {memory.id[:8]} as a {memory.kind}, and only a person can change that"
            )

    def _home(self, group: Group) -> MemoryStore:
        """Return the store for a group's verdict. Nothing about a preference is shared."""
        is_personal = any(store.tier == "personal" for store, _, _ in group.members)
        return self._tiers.personal if is_personal else self._tiers.repository

    def _note(self, group: Group, verdict: str, **details: object) -> None:
        store = self._home(group)
        body = {"key": group.key, "verdict": verdict, **details}
        store.journal.append([self._tiers.event(store, tables.GROUP_VERDICT, None, body)])


def _named(group: Group, id: str) -> Found:
    prefix = id.strip().lower()
    found = [each for each in group.members if each[2].id.startswith(prefix)]
    if len(found) != 1 or len(prefix) < MIN_ID_LENGTH:
        ids = ", ".join(memory.id[:8] for _, _, memory in group.members)
        raise InputError(f"'keep' and 'only' take ids from the group, which are {ids}")
    return found[0]


def _combined(kept: Memory, merged: Sequence[Memory]) -> dict[str, object]:
    """Return the fields with which one memory reaches as far, and binds as firmly, as several did."""
    every = (kept, *merged)
    kinds = [each.kind for each in every]
    scope = dict.fromkeys(glob for each in every for glob in each.scope)
    return {
        "kind": next((kind for kind in ("constraint", "decision", "check") if kind in kinds), kept.kind),
        "scope": tuple(scope) if all(each.scope for each in every) else (),
        "subject": next((each.subject for each in every if each.subject), ""),
        "reason": "\n".join(dict.fromkeys(filter(None, (_reason_for(kept, each) for each in every)))),
    }


def _reason_for(kept: Memory, merged: Memory) -> str:
    """Return the reason that a merged memory adds. An agent's must not pass for the words of a person."""
    if merged is not kept and merged.reason in kept.reason:
        return ""
    is_added_by_agent = merged.agent and not kept.agent
    return f"{merged.reason} (added by {merged.agent})" if is_added_by_agent else merged.reason
