"""Chooses what goes into a brief or any other pack, and words each entry."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import TYPE_CHECKING
from zlib import crc32

from stilltrue.base import budget, globs
from stilltrue.base.textfile import escape_controls
from stilltrue.context.pack import MAX_TOKENS, STALE, UNCHECKED, Item, Pack
from stilltrue.memory.candidates import MAX_CANDIDATES, Candidate, Candidates
from stilltrue.memory.model import Memory
from stilltrue.memory.tiers import Tiers
from stilltrue.workspace import Workspace, who

if TYPE_CHECKING:
    from stilltrue.instructions import Instruction

_MAX_MISFITS = 3
"""After this many memories in a row have not fitted, the rest are counted and not checked."""
_FEW_CONSTRAINTS = 20
_MAX_CITED = 2
_DIFF_LINES, _DIFF_WIDTH, _MAX_CHARACTERS = 2, 100, 240
_DOUBTS = {
    "changed": "needs a recheck, as its code changed",
    "missing": "needs a recheck, as its code is gone",
    "unavailable": "needs a recheck, as its code cannot be read here",
    "conflict": "needs a recheck, as its revisions disagree",
}
# Hosts wrap context in tags such as these, and text must not be able to close or open one.
_WRAPPER = r"(?i)<(?=\s*/?\s*(?:system|hook[_-]|untrusted[_-]|persisted[_-]|user[_-]|instructions|\|))"


def about(candidates: Candidates, query: str, paths: Sequence[str]) -> list[Candidate]:
    """Return the memories about a query and paths, or with neither, those that hold for any job."""
    if not (query or paths):
        return candidates.lasting()
    at_paths = (candidates.at(path) + candidates.resting_on(path) for path in paths)
    return candidates.answering(query) + [each for found in at_paths for each in found]


def fill(
    pack: Pack,
    candidates: Candidates,
    relevant: Sequence[Candidate],
    *,
    rules: Sequence["Instruction"],
    paths: Sequence[str],
    add_task: Callable[[Pack], None] | None,
    within: Sequence[str] = (),
) -> None:
    """Add the constraints, the task, the instruction files, and the `relevant` memories.

    The `paths` are in play. Memories whose scope is away from the paths `within` are left out.
    """
    add_constraints(pack, candidates, paths, within)
    if add_task:
        add_task(pack)
    add_rules(pack, rules, share=0.5 if relevant else 1)
    add_memories(pack, candidates, relevant, within)


def count_others(pack: Pack, candidates: Candidates) -> None:
    """End a filled brief with the number of memories that it did not consider."""
    considered = [item.name for item in pack.items + pack.left_out if item.is_memory]
    others = candidates.stored() - pack.unread - len({*pack.repeats, *considered})
    if others > 0:
        other = "other " if considered else ""
        subject = f"1 {other}memory is" if others == 1 else f"{others} {other}memories are"
        pack.note = f"{subject} stored; recall searches all.\n"


def add_constraints(
    pack: Pack, candidates: Candidates, paths: Collection[str] = (), within: Collection[str] = ()
) -> None:
    """Add the constraints, except those whose scope is away from the paths `within`, if any are given.

    Those whose scope has none of `paths` get only half of the room left, as touching their files brings them.
    """
    every = candidates.constraints()
    found, unread = _enough_constraints(pack, candidates, every[:MAX_CANDIDATES], paths, within)
    for_other_paths = []
    for each in sorted(found, key=_constraint_order):
        if each.kind != "constraint":
            continue
        memory = _one_wording(pack, candidates, each)
        if memory and (item := item_for(memory, every[0].why)):
            if memory.scope and not globs.any_overlap(memory.scope, paths):
                for_other_paths.append(item._replace(can_wait=True))
            else:
                _add_or_name(pack, item)
    for candidate in every:
        if candidate.id in candidates.postponed:
            add_unchecked(pack, candidates, candidate, paths)
    reserve = pack.room // 2
    for item in for_other_paths:
        pack.add(item, reserve)
    pack.left_out += unread
    pack.left_out += [Item("constraint", candidate.id, candidate.why) for candidate in every[MAX_CANDIDATES:]]


def _enough_constraints(
    pack: Pack,
    candidates: Candidates,
    every: Sequence[Candidate],
    paths: Collection[str],
    within: Collection[str],
) -> tuple[list[Memory], list[Item]]:
    """Verify the constraints, and return them. A hook stops once it has more than fit, and names the rest."""
    if len(every) <= _FEW_CONSTRAINTS or not budget.is_limited():
        return [memory for each in every if (memory := candidates.verify(each, within))], []
    scopes = candidates.scopes(every)
    elsewhere = {id for id, scope in scopes.items() if scope and not globs.any_overlap(scope, paths)}
    ranked = [each for each in every if each.id in scopes]
    ranked.sort(key=lambda each: (each.id in elsewhere, bool(scopes[each.id])))
    found, unread, wordings, room = [], [], set(), pack.room
    for candidate in ranked:
        item = Item("constraint", candidate.id, candidate.why, can_wait=candidate.id in elsewhere)
        if room < 0 and not pack.has_any_version(item):
            unread.append(item)
        elif memory := candidates.verify(candidate, within):
            found.append(memory)
            if memory.served and memory.text not in wordings and not pack.has_any_version(item):
                wordings.add(memory.text)
                # One that is too long to fit takes no room from the others.
                room -= min(len(_format_memory(memory)), _MAX_CHARACTERS)
    return found, unread


def add_unchecked(pack: Pack, candidates: Candidates, candidate: Candidate, paths: Collection[str]) -> None:
    """Add a constraint whose check is postponed. It would be sent even if stale, so it need not wait."""
    pack.postponed[candidate.id] = candidate.why
    memory = candidates.unchecked_rule(candidate.id)
    if memory and (not memory.scope or globs.any_overlap(memory.scope, paths)):
        text = _format_memory(memory, if_uncited="not yet checked against the code")
        item = Item("constraint", memory.id, candidate.why, text, state=UNCHECKED)
        if not pack.has_any_version(item):
            _add_or_name(pack, item)


def _constraint_order(memory: Memory) -> tuple[bool, bool, bool]:
    """Sort an agent's stale constraints after the rest, which their changes must not crowd out."""
    return bool(memory.scope), not memory.reviewed, memory.stale and bool(memory.agent)


def add_rules(pack: Pack, rules: Iterable["Instruction"], share: float) -> None:
    """Name each instruction file, and show in full as many as fit in a share of the room, in order."""
    unsent = [rule for rule in rules if not pack.has(Item("rule", rule.path))]
    # What an agent may choose to read has no text, and ranks after what it must read.
    unsent.sort(key=lambda rule: not rule.text)
    room = int(pack.room * share)
    reserve = pack.room - room
    spare = room - sum(len(_format_pointer(rule)) for rule in unsent if rule.text)
    for rule in unsent:
        text = _format_pointer(rule)
        if rule.text and len(rule.text) < 2 * room:
            in_full = _format_rule(rule)
            if len(in_full) - len(text) <= spare:
                spare -= len(in_full) - len(text)
                text = in_full
        pack.add(Item("rule", rule.path, rule.why, text), reserve=0 if rule.text else reserve)


def add_memories(
    pack: Pack, candidates: Candidates, relevant: Sequence[Candidate], within: Collection[str] = ()
) -> None:
    """Check the candidates in order, and add them until the pack is full. Lapsed ones go last."""
    misfits, unread, lapsed = 0, set(), []
    for candidate in relevant:
        if misfits >= _MAX_MISFITS:
            if not pack.has_any_version(Item("memory", candidate.id)):
                unread.add(candidate.id)
        elif memory := candidates.verify(candidate, within):
            if memory.status == "expired":
                lapsed.append((memory, candidate.why))
            elif add_once(pack, candidates, memory, candidate.why):
                misfits = 0
            else:
                misfits += 1
        elif candidate.id in candidates.postponed:
            pack.postponed[candidate.id] = candidate.why
    pack.unread += len(unread)
    for memory, why in lapsed:
        add_once(pack, candidates, memory, why)


def add_once(pack: Pack, candidates: Candidates, memory: Memory, why: str) -> bool:
    """Do what `add_memory` does with a memory's best wording, unless the window or the pack has another."""
    best = _one_wording(pack, candidates, memory)
    if not best and memory.id in candidates.postponed:
        pack.postponed[memory.id] = why
    return not best or add_memory(pack, best, why)


def _one_wording(pack: Pack, candidates: Candidates, memory: Memory) -> Memory | None:
    """Return the wording to send for a memory, with its clashes. Only a constraint stands in for one."""
    wordings = candidates.wordings(memory)
    if memory.kind == "constraint":
        wordings = [each for each in wordings if each.kind == "constraint"]
    sent = [each for each in wordings if pack.serves(each.id)]
    best = memory if memory in sent else (sent or wordings)[0]
    if best.id != memory.id:
        pack.repeats[memory.id] = best.id
        if sent:
            return None
    return candidates.with_clashes(best)


def add_memory(pack: Pack, memory: Memory, why: str) -> bool:
    """Add whatever may be said of a memory. Return False if there was no room for it."""
    item = item_for(memory, why)
    return not item or _add_or_name(pack, item)


def _add_or_name(pack: Pack, item: Item) -> bool:
    """Add an item, or only its id if it could never fit, since it would otherwise never be heard of."""
    if pack.could_hold(item):
        return pack.add(item)
    pack.add(Item("long", item.name, item.reason, state="long"))
    return True


def item_for(memory: Memory, why: str) -> Item | None:
    """Return what may be said of a memory, if anything.

    That is its text if it holds, has lapsed or is a constraint in doubt, and only its id if it is stale.
    One that has been judged false or unsure waits for a person, so agents are not asked about it again.
    """
    if memory.verdict and (memory.kind != "constraint" or memory.status == "expired"):
        return None
    if memory.status == "expired":
        return Item("lapsed", memory.id, f"has lapsed, and {why}", _format_memory(memory), state="lapsed")
    if memory.kind == "constraint" and not memory.served and memory.status != "unreviewed":
        return Item("constraint", memory.id, why, _format_memory(memory), state=STALE)
    if not memory.served:
        return Item("stale", memory.id, why, state=STALE) if memory.stale else None
    kind = "constraint" if memory.kind == "constraint" else "memory"
    wording = f"{crc32(ascii((kind, memory.text, memory.reason)).encode()):x}"
    return Item(kind, memory.id, why, _format_memory(memory), state=wording)


def count_and_renew(candidates: Candidates, delivered: Sequence[Item]) -> None:
    """Count and renew the memories that were delivered."""
    served = [item.name for item in delivered if item.is_served]
    withheld = [item.name for item in delivered if item.state == STALE or item.kind == "lapsed"]
    candidates.used(served, withheld)


def constraints_left_out(workspace: Workspace) -> list[str]:
    """Return the ids of the constraints that a new session would not be given, and so could not keep to."""
    budgets = workspace.settings.context
    pack = Pack(min(budgets.start_tokens, budgets.window_tokens - budgets.window_tokens // 10, MAX_TOKENS))
    with workspace.citations.checker() as checker:
        add_constraints(pack, Candidates(Tiers.of(workspace), checker))
    pack.close()
    return pack.missed_constraints()


def overflow_message(count: int) -> str:
    subject = "1 constraint does" if count == 1 else f"{count} constraints do"
    advice = "shorten, scope or forget some, or raise context.start_tokens"
    return f"{subject} not fit in the brief that starts a session; {advice}"


# The wording of entries.


def format_entry(name: str, details: str, text: str) -> str:
    """Return one entry. Only its first line starts at the margin, so stored text cannot forge another."""
    first, *more = text.split("\n")
    # An author names themselves, and must not be able to end the details early.
    details = details.replace("):", ") :")
    lines = [f"- {name} ({details}): {first}", *(f"  | {line}" for line in more)]
    return "".join(f"{escape(line.rstrip())}\n" for line in lines)


def _format_memory(memory: Memory, if_uncited: str = "uncited") -> str:
    kind = f"reviewed {memory.kind}" if memory.reviewed else memory.kind
    if memory.session:
        kind = "session note"
    by = who(memory.author, memory.agent)
    cites = [citation.cite for citation in memory.citations]
    cited = ", ".join(cites[:_MAX_CITED]) if cites else if_uncited
    if len(cites) > _MAX_CITED:
        cited += f" and {len(cites) - _MAX_CITED} more"
    scope = f"for {', '.join(memory.scope)}" if memory.scope else ""
    details = (f"{kind} by {by}" if by else kind, cited, scope, _DOUBTS.get(memory.status, ""))
    text = "\nOr: ".join(side.text for side in memory.conflicts) or memory.text
    if memory.reason:
        text += f"\nWhy: {memory.reason}"
    text = "\n".join((text, *(clash.describe() for clash in memory.clashes)))
    # Only a constraint is worded while stale. A person's binds whatever the code does; an agent's may not.
    if memory.stale and memory.agent:
        text = "\n".join((text, *_short_change(memory)))
    return format_entry(memory.id[:8], "; ".join(filter(None, details)), text)


def _short_change(memory: Memory) -> list[str]:
    """Return a few lines of the change to a stale memory's first broken citation."""
    broken = next(citation for citation in memory.citations if citation.status in ("changed", "missing"))
    rows = broken.diff.split("\n")
    removed, added = ([row for row in rows if row.startswith(sign)][:_DIFF_LINES] for sign in "-+")
    return [clip(row, _DIFF_WIDTH) for row in (*removed, *added)] or [clip(broken.note, _DIFF_WIDTH)]


def _format_rule(rule: "Instruction") -> str:
    text = "\n".join(line for line in rule.text.split("\n") if line.strip())
    return format_entry(rule.path, rule.why, f"\n{text}")


def _format_pointer(rule: "Instruction") -> str:
    """Return an entry that names an instruction file without its text."""
    if rule.text:
        return format_entry(rule.path, rule.why, "too long to show here; read it")
    about = clip(" ".join(rule.description.split()))
    return format_entry(rule.path, f"{rule.name or rule.kind}; read it when it applies", about)


def escape(line: str) -> str:
    """Spell out a line's control characters, and disarm any tag that a host wraps context in."""
    escaped = escape_controls(line)
    return re.sub(_WRAPPER, "&lt;", escaped) if "<" in line else escaped


def clip(text: str, width: int = _MAX_CHARACTERS) -> str:
    """Return the text as one line of at most `width` characters."""
    text = text.replace("\n", " ")
    return text if len(text) <= width else f"{text[: width - 1]}…"
