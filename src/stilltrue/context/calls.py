"""Answers a tool call with what is known of its files, its command and its error.

A call is answered before it runs if the host takes context then and its lines are known, and otherwise after.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING
from zlib import crc32

from stilltrue.base import budget
from stilltrue.context import brief, places
from stilltrue.context.pack import Item, Pack
from stilltrue.context.places import AtPath
from stilltrue.context.reply import ReplyBuilder
from stilltrue.context.touches import files_written, lines_touched
from stilltrue.hosts.events import Lines
from stilltrue.memory.candidates import Candidate
from stilltrue.memory.last_checks import PATTERNS
from stilltrue.memory.model import Memory

if TYPE_CHECKING:
    from stilltrue.context.commands import Command
    from stilltrue.context.task import CurrentTask

_MAX_TRAPS = 3
_MAX_CAUGHT_UP, _MAX_WAITING, _MAX_TRIES = 5, 40, 2
_MAX_WITHOUT_STANDINGS = 2
"""So few memories are as quickly verified as looked up."""
_COST_OF_A_FILE = 10
_MAX_LOOKED_UP, _MAX_JUST_READ = 20, 50
_THE_COMMAND = ""
"""Among the files of a call, this stands for its command."""
_STORING = frozenset(("remember", "update_memory", "revise", "import"))
_TELLING = """
migrat alembic deploy release publish change history news requirements setup. pipfile gemfile go.mod pom.xml
gradle mix.exs pubspec .json .toml
""".split()
"""An existing file is no occasion unless its path has one of these, so most calls need not load `traps`."""


def on_tool(reply: ReplyBuilder, task: "CurrentTask | None", command: "Command | None") -> None:
    """Before or after a tool, send the known traps of its command or error, and what applies to its files."""
    hook, state, candidates = reply.hook, reply.state, reply.candidates
    written = reply.relative_files(files_written(hook, command))
    touched = reply.by_relative_path(lines_touched(hook, command))
    if hook.event == "pre-tool":
        # A search or a diff has its turn once it is known what it showed.
        waits = bool(command and (command.searches or "git" in command.programs))
        touched = {path: lines for path, lines in touched.items() if path in written or (lines and not waits)}
    touched = {path: lines for path, lines in touched.items() if _can_hash(reply, path, lines)}
    paths = list(touched)
    changed = [path for path in paths if state.checked.get(path) != candidates.tree.blob(path)]
    reply.window.touch(paths)
    if hook.event == "post-tool":
        state.work += 1
        state.note_written(written + [path for path in changed if path in state.checked])
        _note_result(reply, task, command)
    occasions = _occasions_of_files(reply, command, paths, written)
    if not hook.accepts_context:
        return

    unanswered = _unanswered(reply, [*paths, _THE_COMMAND] if command else paths)
    due = [path for path in unanswered if path in touched]
    new = [path for path in due if Item("file", path).key not in reply.window.sent]
    placed = [path for path in due if touched[path] or path in written]
    edited = written if hook.event == "post-tool" else []
    found = _memories_at(reply, task, {path: touched[path] for path in changed + placed + new}, edited)
    outdated = reply.outdated(paths, [memory for memory, _, _ in found])
    if hook.event == "post-tool":
        for memory, path, _ in found:
            if path in written and not hook.call.failed:
                reply.note_edit(memory, path, touched[path])
        _send_stale(reply, paths if written else due)
    elif not written:
        # Before an edit nothing is put, since the edit would outdate its key.
        _send_stale(reply, paths)

    pack = reply.new_pack(reply.budgets.file_tokens)
    _add_quoting(reply, pack, command)
    _add_binding(reply, pack, outdated, found, paths)
    files = {path: occasion for path, occasion in occasions.items() if path in due}
    _add_traps(reply, pack, command if _THE_COMMAND in unanswered else None, files)
    held, state.held = state.held, []
    brief.add_memories(pack, candidates, [c for id in held for c in candidates.of(id, "matches the prompt")])
    if new:
        brief.add_rules(pack, [rule for rule in reply.rules(new) if not rule.always], share=0.5)
    _add_chosen(reply, pack, task, [row for row in found if row[1] in due], touched, written)
    reply.send(pack)
    if not any(item.kind in ("rule", "constraint") for item in pack.left_out):
        for path in new:
            reply.note(Item("file", path))


def catch_up(reply: ReplyBuilder, task: "CurrentTask | None") -> None:
    """Send what earlier hooks had to postpone, a few files at a time, now that the worker is idle.

    A hook that ran beside this one may not have asked the worker yet, so what fails gets a second try.
    """
    window, candidates = reply.window, reply.candidates
    waiting = list(window.postponed_files.items())[-_MAX_WAITING:]
    touched, rest = dict(waiting[-_MAX_CAUGHT_UP:]), dict(waiting[:-_MAX_CAUGHT_UP])
    wanted = [each for id, why in window.postponed.items() for each in candidates.of(id, why)]
    window.postponed, window.postponed_files = {}, dict(rest)
    found = _memories_at(reply, task, touched)
    outdated = reply.outdated(None, [memory for memory, _, _ in found])
    _send_stale(reply, touched)
    pack = reply.new_pack(reply.budgets.start_tokens if wanted else reply.budgets.file_tokens)
    _add_binding(reply, pack, outdated, found, touched)
    brief.add_memories(pack, candidates, wanted)
    _add_chosen(reply, pack, task, found, touched, [path for path in touched if path in reply.state.written])
    reply.send(pack)
    window.catch_ups = window.catch_ups + 1 if window.postponed or reply.postponed_files else 0
    if window.catch_ups >= _MAX_TRIES:
        window.given_up = list(dict.fromkeys((*window.given_up, *candidates.postponed)))
        window.postponed, window.postponed_files, window.catch_ups = {}, rest, 0
        reply.postponed_files.clear()


def check_written(reply: ReplyBuilder) -> None:
    """At a stop, put to the agent the memories that its edits since the last one have made stale."""
    state = reply.state
    if unchecked := [path for path, is_checked in state.written.items() if not is_checked]:
        found = _memories_at(reply, None, {path: [] for path in unchecked}, unchecked)
        reply.outdated(unchecked, [memory for memory, _, _ in found])
        _send_stale(reply, unchecked)
        state.written = {path: path not in reply.postponed_files for path in state.written}


def _can_hash(reply: ReplyBuilder, path: str, lines: Lines) -> bool:
    """Hash a file, or postpone one that is too large for that."""
    try:
        reply.candidates.tree.blob(path)
    except budget.Spent:
        reply.postpone(path, lines)
        return False
    return True


def _unanswered(reply: ReplyBuilder, parts: list[str]) -> list[str]:
    """Return the parts of a call that its first hook has not answered. Other calls may come in between."""
    state, call = reply.state, reply.hook.call
    digest = crc32(ascii((reply.subagent, call.action, call.command)).encode())
    marks = {f"{digest}:{part}": part for part in parts}
    if reply.hook.event == "pre-tool":
        state.just_read = [*state.just_read, *marks][-_MAX_JUST_READ:]
        return parts
    # A mark serves one call. The next may have no first hook, as when the gate asks about it.
    answered = [mark for mark in marks if mark in state.just_read]
    for mark in answered:
        state.just_read.remove(mark)
    return [part for mark, part in marks.items() if mark not in answered]


def _topic(reply: ReplyBuilder, task: "CurrentTask | None") -> dict[str, float] | None:
    """Return how much each memory has to do with the prompts or the task, or None if there are neither."""
    window = reply.window
    if not task or not (words := task.words()):
        return window.topic
    if window.task_topic[0] != (digest := crc32(ascii(words).encode())):
        from stilltrue.context import topic

        window.task_topic = digest, topic.of_task(reply, words)
    of_task = window.task_topic[1]
    return of_task | {id: max(weight, of_task.get(id, 0)) for id, weight in (window.topic or {}).items()}


# Memories and the files that they are about.


def _memories_at(
    reply: ReplyBuilder,
    task: "CurrentTask | None",
    touched: Mapping[str, Lines],
    edited: Collection[str] = (),
) -> list[AtPath]:
    """Check the memories that may be stale in these files or are near the lines, and note the stale ones."""
    candidates = reply.candidates
    found: list[AtPath] = []
    for path, lines in touched.items():
        try:
            reply.state.checked[path] = candidates.tree.blob(path)
            budget.spend(_COST_OF_A_FILE)
            about = candidates.at(path, lines) + candidates.resting_on(path)
            found += _memories_in(reply, task, about, path, lines, path in edited) if about else ()
            unchecked = {each.id for each in about if each.id in candidates.postponed}
            if unchecked.difference(() if path in edited else reply.window.given_up):
                reply.postpone(path, lines)
        except budget.Spent:
            reply.postpone(path, lines)
    return sorted(found, key=lambda row: _priority(row[0]))


def _memories_in(
    reply: ReplyBuilder,
    task: "CurrentTask | None",
    about: Sequence[Candidate],
    path: str,
    lines: Lines,
    is_edited: bool,
) -> Iterator[AtPath]:
    """Verify a file's memories, except those that are known to hold and would not be chosen."""
    candidates = reply.candidates
    spans = candidates.unchanged_in(path)
    holding = [(each, [span], False) for each in about if (span := spans.get((each.store.tier, each.id)))]
    doubtful = [each for each in about if (each.store.tier, each.id) not in spans]
    are_many = len(doubtful) > _MAX_WITHOUT_STANDINGS
    standings = candidates.standings(doubtful, path) if are_many else {}
    unknown = []
    for candidate in doubtful:
        standing = standings.get((candidate.store.tier, candidate.id))
        if (
            not standing
            or (is_edited and PATTERNS.intersection(standing["kinds"]))
            or candidate.id in reply.window.relies_on
        ):
            unknown.append(candidate)
        elif candidate.moved_to and candidate.moved_to not in standing["files"]:
            continue
        elif standing["stale"]:
            if standing["open"] and reply.state.shown.get(candidate.id) != standing["version"]:
                reply.state.unshown[candidate.id] = list(dict.fromkeys((*standing["open"], path)))
        elif any(places.may_be_narrow(glob, path) for glob in standing["scope"]):
            unknown.append(candidate)
        else:
            cited = [(first, last) for each, first, last in standing["lines"] if each == path]
            holding.append((candidate, cited, "absent" in standing["kinds"]))
    candidates.read_ahead(unknown)
    for candidate in unknown:
        if memory := candidates.verify(candidate):
            yield memory, path, candidate.why
            reply.note_if_unshown(memory, path)
        if are_many and (candidate.store.tier, candidate.id) not in standings:
            candidates.keep_standing(candidate)
    if holding:
        yield from places.verify_likely(reply, holding, path, lines, _topic(reply, task))


def _add_chosen(
    reply: ReplyBuilder,
    pack: Pack,
    task: "CurrentTask | None",
    found: Sequence[AtPath],
    touched: Mapping[str, Lines],
    written: Collection[str],
) -> None:
    if holding := [row for row in found if not row[0].stale and row[0].kind != "constraint"]:
        for memory, _, why in places.choose(reply, holding, touched, written, _topic(reply, task)):
            brief.add_once(pack, reply.candidates, memory, why)


def _priority(memory: Memory) -> tuple[bool, bool, bool]:
    """Sort constraints first and lapsed memories last, and otherwise stale ones before those that hold."""
    return memory.kind != "constraint", memory.status == "expired", memory.served


def _send_stale(reply: ReplyBuilder, paths: Collection[str]) -> None:
    """Put to the agent the stale memories of these files that it has not been shown."""
    unshown = reply.state.unshown
    if ids := [id for id, files in unshown.items() if any(path in paths for path in files)]:
        from stilltrue.context import stale

        stale.send(reply, ids, paths)


def _add_binding(
    reply: ReplyBuilder,
    pack: Pack,
    outdated: Mapping[str, Memory | None],
    found: Sequence[AtPath],
    paths: Collection[str],
) -> None:
    """Add the corrections and the constraints, except those whose code the agent may be moving."""
    at_rest = {id: each for id, each in outdated.items() if not (each and reply.is_moving(each))}
    reply.add_corrections(pack, at_rest)
    for memory, _, why in found:
        if memory.kind == "constraint" and not reply.is_moving(memory):
            brief.add_once(pack, reply.candidates, memory, why)
    if paths and (postponed := reply.candidates.postponed):
        for rule in reply.candidates.constraints():
            if (candidate := postponed.get(rule.id)) and not candidate.moved_to:
                brief.add_unchecked(pack, reply.candidates, candidate, paths)


# What a call does, and what came of it.


def _occasions_of_files(
    reply: ReplyBuilder, command: "Command | None", paths: Sequence[str], written: Collection[str]
) -> dict[str, str]:
    may_create = reply.state.creating or not all(map(reply.candidates.tree.exists, written))
    if not (may_create or any(each in path.lower() for path in paths for each in _TELLING)):
        return {}
    from stilltrue.context import traps

    return traps.of_files(reply, command, paths, written)


def _add_quoting(reply: ReplyBuilder, pack: Pack, command: "Command | None") -> None:
    """Add the first few memories that quote a command's error."""
    call, candidates = reply.hook.call, reply.candidates
    if command:
        from stilltrue.context import commands

        quoting = candidates.quoting(commands.errors(call.output, call.failed))
        brief.add_memories(pack, candidates, quoting[:_MAX_TRAPS])


def _add_traps(reply: ReplyBuilder, pack: Pack, command: "Command | None", files: Mapping[str, str]) -> None:
    """Add the memories that are about what a call does."""
    if files or (command and (command.runs or "git" in command.programs)):
        from stilltrue.context import traps

        traps.add(reply, pack, command, files)


def _note_result(reply: ReplyBuilder, task: "CurrentTask | None", command: "Command | None") -> None:
    """Note what one of our own commands has shown the agent, or whether another command failed."""
    call = reply.hook.call
    if call.action == "own":
        _note_own_output(reply, task, [call.command])
    elif command and (ours := [run[-1] for run in command.runs if run[0] == "stilltrue"]):
        _note_own_output(reply, task, ours)
    elif command and command.runs and reply.budgets.lessons and not reply.state.asked:
        from stilltrue.context import lessons

        lessons.note_result(reply.state, command, call)


def _note_own_output(reply: ReplyBuilder, task: "CurrentTask | None", subcommands: Collection[str]) -> None:
    """Count as sent whatever the agent has just looked up or stored, since it is in the window already."""
    call, candidates = reply.hook.call, reply.candidates
    if task and f"Task {task.name}:" in call.output:
        reply.note(Item("task", task.name))
    if not _STORING.isdisjoint(subcommands):
        from stilltrue.context import lessons

        lessons.note_write(reply.state, call)
    if "recheck" in subcommands:
        from stilltrue.context import stale

        stale.follow_recheck(reply)
    short_ids = re.findall(r"(?m)^(?:- )?([0-9a-f]{8}) ", call.output[:40_000])
    for short_id in short_ids[:_MAX_LOOKED_UP]:
        for candidate in candidates.starting_with(short_id):
            memory = candidates.verify(candidate)
            if not memory or memory.text.partition("\n")[0] not in call.output:
                continue
            if item := brief.item_for(memory, candidate.why):
                reply.note(item)
                if memory.stale:
                    reply.note_shown(memory.id)
