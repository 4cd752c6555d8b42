"""What is said around a tool call: the traps of its command or error, and what is known about its files."""

import os
import re

from stilltrue.context import commands, files, filling, lessons
from stilltrue.context.commands import Command
from stilltrue.context.pack import Item
from stilltrue.context.turn import Turn
from stilltrue.hosts.events import HookEvent

_MAX_TRAPS = 3
_MAX_LOOKED_UP = 20


def command_of(moment: HookEvent) -> Command:
    """Any call, as the files that it reads and writes."""
    call = moment.call
    folder = os.path.join(moment.cwd, call.folder)
    if call.action == "shell":
        return commands.parse(call.command, folder)
    named = tuple(os.path.join(folder, path) for path in call.paths)
    if call.action == "write":
        return Command(written=named)
    return Command(read=named, searches=call.action == "search", folder=folder)


def react(turn: Turn) -> None:
    moment, session, leads = turn.moment, turn.session, turn.leads
    call, command = moment.call, command_of(moment)
    found = commands.files_found(call.output, command.folder) if call.output and command.searches else []
    written = turn.inside(command.written)
    paths = list(dict.fromkeys((*written, *turn.inside((*command.read, *found)))))
    changed = [path for path in paths if session.checked.get(path) != leads.tree.blob(path)]
    turn.window.touch(paths)
    if moment.event == "post-tool":
        session.note_written((*written, *(path for path in changed if path in session.checked)))
        _note_result(turn, command)
    if not moment.heard:
        return
    pack = turn.pack(turn.budgets.file_tokens)
    errors = leads.quoting(commands.errors(call.output, call.failed)) if call.action == "shell" else []
    traps = [lead for run in command.runs if run[0] != "stilltrue" for lead in leads.mentioning(run)]
    held, session.held = [lead for id in session.held for lead in leads.of(id, "matches the prompt")], []
    filling.memories(pack, leads, [*errors[:_MAX_TRAPS], *traps[:_MAX_TRAPS], *held])
    new = [path for path in paths if not pack.has(Item("file", path))]
    if new:
        filling.rules(pack, [each for each in turn.rules(new) if not each.always], share=0.5)
    if others := [path for path in paths if path not in changed]:
        files.correct(turn, pack, others)
    editing = any(path in session.written for path in changed)
    files.send(turn, pack, list(dict.fromkeys((*changed, *new))), new=new, editing=editing)


def _note_result(turn: Turn, command: Command) -> None:
    call, session = turn.moment.call, turn.session
    own = (
        [call.command] if call.action == "own" else [run[-1] for run in command.runs if run[0] == "stilltrue"]
    )
    if not own:
        lessons.note_result(session, command, call)
        return
    if turn.task and f"Task {turn.task.name}:" in call.output:
        turn.note(Item("task", turn.task.name))
    if "remember" in own and not call.failed:
        session.lesson = ""
    # What the agent has just looked up or stored is in its window already.
    ids = re.findall(r"(?m)^(?:- )?([0-9a-f]{8}) ", call.output[:40_000])
    for lead in (lead for id in ids[:_MAX_LOOKED_UP] for lead in turn.leads.starting_with(id)):
        found = turn.leads.follow(lead)
        if found and found.text.partition("\n")[0] in call.output and (item := filling.item(found, lead.why)):
            turn.note(item)
            if found.stale:
                session.offered.append(turn.leads.version(found.id))
