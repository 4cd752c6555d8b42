"""Puts stale memories to the working agent as packets, which it can settle in one call.

Hooks load this only when they meet a stale memory that the session has not been shown.
"""

from collections.abc import Collection, Mapping, Sequence

from stilltrue.base import budget
from stilltrue.context import brief
from stilltrue.context.pack import STALE, Item, Pack
from stilltrue.context.reply import ReplyBuilder
from stilltrue.memory import packets
from stilltrue.memory.model import Memory
from stilltrue.memory.read_rules import UnreadableError
from stilltrue.memory.results import Packet
from stilltrue.workspace import who

MAX_AT_ONCE = 3
_MIN_LINES_OF_CHANGE = 4
_MAX_KEYS, _MAX_NAMED = 100, 16
_ROOM_FOR_FOOTER = 80


def send(reply: ReplyBuilder, ids: Sequence[str], paths: Collection[str]) -> None:
    """Send the first few of the memories that these files bring. The rest wait for a later touch."""
    binding = {each.id for each in reply.candidates.constraints()} if len(ids) > 1 else set()
    ids = sorted(ids, key=lambda id: (id not in binding, id not in reply.window.relies_on))
    touched = {id: next(path for path in reply.state.unshown[id] if path in paths) for id in ids}
    _send(reply, {id: f"is stale, and is about {touched[id]}" for id in ids}, may_wait=True)
    for id in ids:
        if id in reply.candidates.postponed:
            reply.postpone(touched[id], [])


def follow_recheck(reply: ReplyBuilder) -> None:
    """Note the packets that the agent has listed for itself, and replace the keys that it found outdated."""
    output = reply.hook.call.output[:40_000]
    keys = packets.KEY.findall(output)
    # These are the words of the command and of the tool.
    accepted = (key for key in keys if f"refused {key}" not in output and f"{key}: refused" not in output)
    listed = {key.partition("-")[0] for key in accepted}
    refused = {}
    for short_id in list(dict.fromkeys(key.partition("-")[0] for key in keys))[:_MAX_KEYS]:
        for memory in filter(None, map(reply.candidates.verify, reply.candidates.starting_with(short_id))):
            if memory.stale and short_id in listed:
                reply.note_shown(memory.id)
            elif memory.stale:
                refused[memory.id] = "is stale, and its key was outdated"
    if reply.hook.accepts_context:
        _send(reply, refused, known_keys=keys)


def _if_open(reply: ReplyBuilder, id: str) -> Memory | None:
    """Return a memory that still needs a verdict, and stop waiting to show any other."""
    memory = reply.candidates.verify_id(id)
    if memory and memory.stale and not memory.verdict:
        return memory
    if id not in reply.candidates.postponed:
        reply.state.unshown.pop(id, None)
    return None


def _waits_for_the_stop(reply: ReplyBuilder, memory: Memory) -> bool:
    """Return whether asking now would only interrupt the agent's edits.

    That is so if it has taken the code away, or has already settled the memory once and is editing on.
    """
    return reply.is_moving(memory) or (memory.id in reply.state.shown and reply.is_being_edited(memory.id))


def _send(
    reply: ReplyBuilder, due: Mapping[str, str], known_keys: Collection[str] = (), *, may_wait: bool = False
) -> None:
    """Send as many packets as fit, and if none does, only the ids. Each memory is `due` for a reason."""
    budgets, candidates = reply.budgets, reply.candidates
    # However much is stale, the end of the window's budget is kept for what holds.
    kept = 0 if reply.hook.event == "stop" else budgets.window_tokens // 5
    pack = Pack(budgets.recheck_tokens, room=max(0, reply.room() - kept))
    # A hook's own checker is hasty, and a key must be the one that settling will work out.
    with reply.workspace.citations.checker() as checker:
        for id, why in due.items():
            item, most_misfits = Item("offer", id, why, state=STALE), 1 if pack.items else MAX_AT_ONCE
            # Even a cached packet is not free, so none is tried after one that lacked room.
            if len(pack.items) == MAX_AT_ONCE or len(pack.left_out) >= most_misfits or pack.room <= 0:
                pack.left_out.append(item)
                continue
            memory = _if_open(reply, id)
            if not memory or (may_wait and _waits_for_the_stop(reply, memory)):
                continue
            try:
                packet = packets.packet_for(*candidates.stored_form(id), checker)
            except UnreadableError:
                # It is a person's to settle, and no later hook of this session need find that out again.
                reply.note_shown(id)
                continue
            except budget.Spent:
                candidates.postpone(id)
                pack.left_out.append(item)
                continue
            if not packet or packet.verdict or packet.key in known_keys:
                reply.state.unshown.pop(id, None)
            elif text := _entry_that_fits(pack, item, memory, packet):
                pack.add(item._replace(text=text))
            else:
                pack.left_out.append(item)
    text = pack.close()
    for item in pack.items:
        reply.note_shown(item.name)
    reply.say(text, pack.items)
    if not pack.items:
        ids_only = reply.new_pack(budgets.file_tokens)
        for item in pack.left_out[:_MAX_NAMED]:
            memory = None if item.name in candidates.postponed else _if_open(reply, item.name)
            if memory and not (may_wait and _waits_for_the_stop(reply, memory)):
                brief.add_memory(ids_only, memory, item.reason)
        reply.send(ids_only)


def _entry_that_fits(pack: Pack, item: Item, memory: Memory, packet: Packet) -> str:
    """Return a packet's entry, or an empty string if it must wait for more room.

    Only the first in a pack is cut, since it would never fit. Its sentence is never sent without its change.
    """
    rows = packet.packet.split("\n")
    room = pack.room_for(item) - _ROOM_FOR_FOOTER
    whole = _format(memory, packet.key, rows)
    if len(whole) <= room:
        return whole
    if pack.items:
        return ""
    mark = f"… cut here; before you judge it, run 'stilltrue recheck {memory.id[:8]}'"
    text = ""
    for end in range(packets.code_start(rows) + _MIN_LINES_OF_CHANGE, len(rows)):
        longer = _format(memory, packet.key, [*rows[:end], mark])
        if len(longer) > room:
            break
        text = longer
    return text


def _format(memory: Memory, key: str, rows: Sequence[str]) -> str:
    by = who(memory.author, memory.agent)
    details = f"by {by}" if by else memory.kind
    if memory.kind == "constraint":
        details += "; a constraint, which binds you until it is revised or forgotten"
    return brief.format_entry(f"key {key}", details, "\n".join(rows))
