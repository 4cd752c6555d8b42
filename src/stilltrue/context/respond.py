"""Answers a hook: decides what to tell the agent at each kind of event, and saves what was sent.

`answer` has the steps in order. Hosts run several hooks at once, so `_build_reply` may have to run again:
it and the `on_` functions below it must change only the reply and the session's state.
A hook pays for every import, so what only some events need is imported where it is used.
"""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING
from zlib import crc32

from stilltrue.context import brief, places
from stilltrue.context.hook_log import HookLog, HookState
from stilltrue.context.pack import MARK, Item, Pack
from stilltrue.context.places import AtPath
from stilltrue.context.reply import ReplyBuilder
from stilltrue.context.touches import files_opened, files_written, lines_touched
from stilltrue.errors import OutsideError, StilltrueError, warn
from stilltrue.git import Checkout, refs
from stilltrue.hosts.events import HookEvent, Lines, Reply
from stilltrue.memory import lifetime
from stilltrue.memory.candidates import Candidate, Candidates
from stilltrue.memory.model import Memory
from stilltrue.memory.tiers import Tiers
from stilltrue.tasks import tables
from stilltrue.workspace import Workspace

if TYPE_CHECKING:
    from stilltrue.context.commands import Command
    from stilltrue.context.task import CurrentTask

_MAX_TRAPS = 3
_MAX_LOOKED_UP, _MAX_JUST_READ = 20, 50
_THE_COMMAND = ""
"""Among the files of a call, this stands for its command."""
_STORING = frozenset(("remember", "update_memory", "revise", "import"))
_TELLING = """
migrat alembic deploy release publish change history news requirements setup. pipfile gemfile go.mod pom.xml
gradle mix.exs pubspec .json .toml
""".split()
"""An existing file is no occasion unless its path has one of these, so most calls need not load `traps`."""


def answer(hook: HookEvent, workspace: Workspace, hook_log: HookLog) -> Reply:
    """Return the reply to one event, and note it in the log so that the window is not sent it again."""
    _do_upkeep(hook, workspace)
    command = shell_command(hook)
    preview = _save_long_output(hook, command, workspace)
    task = current_task(workspace)

    # Only a stop, which comes once in a turn, can afford to search the repository again for missing code.
    with workspace.citations.checker(hasty=hook.event != "stop") as checker:
        candidates = Candidates(Tiers.of(workspace), checker, hook.session, asks_git=False)

        def build(state: HookState) -> ReplyBuilder:
            reply = ReplyBuilder(hook, state, workspace, candidates, hook_log.was_offered)
            if reply.window.is_late and not hook_log.is_keeping:
                # With no record of what was sent, every call would look like the session's first.
                reply.window.owed = reply.window.is_late = False
            _build_reply(reply, task, command)
            reply.keep_near_misses()
            return reply

        reply = hook_log.update(hook.host, hook.session, build)

    if reply.items:
        brief.count_and_renew(candidates, reply.items)
    given = list(reply.items)
    if preview:
        given.append(Item("output", "", f"had {len(hook.call.output):,} characters", preview))
    # The session's state already counts these as sent, so a failure here must not hold them back.
    with suppress(OutsideError):
        hook_log.note_given(hook, reply.window.number, reply.subagent, given)
        if hook.event == "session-start":
            hook_log.prune()
    if hook.event == "session-start" and not hook.reset_by:
        from stilltrue.notes import notice

        if news := notice.due(workspace, hook.host):
            reply.notice = f"{reply.notice}\n{MARK} {news}".lstrip()

    if hook.event != "stop":
        return Reply(context=reply.text, output=preview, notice=reply.notice)
    # A request that the log cannot keep would be made again, and hold up every stop.
    return Reply(request=reply.text) if hook_log.is_keeping else Reply()


def _build_reply(reply: ReplyBuilder, task: "CurrentTask | None", command: "Command | None") -> None:
    hook = reply.hook
    # A start or a compaction leaves the window owed a brief. The first event that can carry it does.
    if hook.accepts_context and reply.window.owed:
        on_new_window(reply, task)

    if hook.event == "user-prompt":
        on_prompt(reply, task)
    elif hook.event in ("pre-tool", "post-tool") and hook.call.action != "delegate":
        on_tool(reply, task, command)
    elif hook.event == "stop" and not reply.subagent:
        on_stop(reply)
    elif hook.event == "session-end":
        reply.state.drop_excerpts()

    if hook.accepts_context and reply.window.briefed and hook.event != "stop":
        _send_stale_lines(reply, command)
    # Until the agent has done something or been told something, the instruction would only be a distraction.
    if (
        reply.window.is_late
        and hook.accepts_context
        and (hook.event == "post-tool" or (hook.event == "user-prompt" and reply.text))
    ):
        _instruct(reply)
    if task and _may_have_drifted(reply, task, command):
        task.send_drift(reply)
    if hook.event in ("post-tool", "stop"):
        reply.note_reliance(command.runs if command else (), files_written(hook, command))


def on_new_window(reply: ReplyBuilder, task: "CurrentTask | None") -> None:
    """Send the brief and the standing instruction. A resumed window is sent only what has changed."""
    window = reply.window
    pack = reply.new_pack(reply.budgets.start_tokens)
    if window.briefed:
        _add_corrections(reply, pack, _outdated(reply))
        brief.add_constraints(pack, reply.candidates)
        if task:
            task.add_short_form(pack)
    else:
        add_task = task.add_short_form if task else None
        rules = reply.rules(window.paths)
        brief.fill(
            pack, reply.candidates, _for_brief(reply), rules=rules, paths=window.paths, add_task=add_task
        )
    reply.send(pack, asked_for=not (window.briefed or window.is_late))
    if not (window.briefed or window.is_late or reply.subagent):
        _instruct(reply)
    window.owed, window.briefed = False, True

    missed = pack.missed_constraints()
    if missed and not reply.subagent:
        mark = f"constraints:{crc32(ascii(sorted(missed)).encode())}"
        if not reply.was_offered(mark):
            reply.notice = f"{MARK} {brief.overflow_message(len(missed))}. 'stilltrue status' lists them."
            reply.items.append(Item("notice", "", "told the user that constraints were left out", mark=mark))


def _for_brief(reply: ReplyBuilder) -> list[Candidate]:
    """Return what matches a subagent's task, what a compaction took from the last files, and what lasts."""
    window, call, candidates = reply.window, reply.hook.call, reply.candidates
    relevant = _for_prompt(reply, call.command) if call.action == "delegate" else []
    for path in window.paths if window.earlier else ():
        relevant += [each for each in candidates.at(path) if each.id in window.earlier]
    return relevant + candidates.lasting()


def _instruct(reply: ReplyBuilder) -> None:
    reply.window.is_late = False
    if reply.budgets.lessons:
        from stilltrue.context import lessons

        lessons.instruct(reply)


def _for_prompt(reply: ReplyBuilder, text: str) -> list[Candidate]:
    from stilltrue.context import topic

    return topic.of_prompt(reply, text)


def on_prompt(reply: ReplyBuilder, task: "CurrentTask | None") -> None:
    """Send the memories that match the prompt, or hold them for the next tool call if the host takes none."""
    from stilltrue.context import lessons
    from stilltrue.hosts.prompts import users_words

    text = users_words(reply.hook.prompt)
    if text.startswith(MARK):
        # Hosts pass our own words back to this hook: a stop's request, or a subagent's brief.
        text = text.partition("\n\n")[2]
    # Where several hooks hold up one stop, ours may follow another's.
    text = text.partition(f"\n{MARK}")[0]
    if not reply.subagent:
        reply.state.last_prompt_kept = False
        reply.state.just_read = []  # These calls were refused or cancelled.
    if not text:
        return
    if not reply.subagent and reply.budgets.lessons:
        if not reply.state.prompted:
            from stilltrue.memory import clones  # Only a session's first prompt pays for this.

            clones.note(reply.workspace)
        lessons.note_prompt(reply.state, text)
    matches = _for_prompt(reply, text)
    if not reply.hook.accepts_context:
        reply.state.held = [match.id for match in matches]
    else:
        pack = reply.new_pack(reply.budgets.prompt_tokens)
        if task and not pack.has_any_version(Item("task", task.name)):
            task.add_short_form(pack)
        _add_corrections(reply, pack, _outdated(reply))
        brief.add_memories(pack, reply.candidates, matches)
        reply.send(pack)


def on_tool(reply: ReplyBuilder, task: "CurrentTask | None", command: "Command | None") -> None:
    """Before or after a tool, send the known traps of its command or error, and what applies to its files."""
    hook, state, candidates = reply.hook, reply.state, reply.candidates
    written = reply.relative_files(files_written(hook, command))
    touched = reply.by_relative_path(lines_touched(hook, command))
    if hook.event == "pre-tool":
        # A search has its turn once it is known what it showed.
        waits = bool(command and command.searches)
        touched = {path: lines for path, lines in touched.items() if path in written or (lines and not waits)}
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

    due = _unanswered(reply, [*paths, _THE_COMMAND] if command else paths)
    is_command_due = _THE_COMMAND in due
    due = [path for path in due if path in touched]
    new = [path for path in due if Item("file", path).key not in reply.window.sent]
    placed = [path for path in due if touched[path] or path in written]
    found = _memories_at(reply, task, {path: touched[path] for path in changed + placed + new})
    outdated = _outdated(reply, paths, found)
    if hook.event == "post-tool":
        for memory, path, _ in found:
            if path in written and not hook.call.failed:
                reply.note_edit(memory, path, touched[path])
        _send_stale(reply, [path for path in paths if written or path in due])
    elif not written:
        # Before an edit nothing is put, since the edit would outdate its key.
        _send_stale(reply, paths)

    pack = reply.new_pack(reply.budgets.file_tokens)
    _add_quoting(reply, pack, command)
    at_rest = {id: each for id, each in outdated.items() if not (each and reply.is_moving(each))}
    _add_corrections(reply, pack, at_rest)
    for memory, _, why in found:
        if memory.kind == "constraint" and not reply.is_moving(memory):
            brief.add_once(pack, candidates, memory, why)
    files = {path: occasion for path, occasion in occasions.items() if path in due}
    _add_traps(reply, pack, command if is_command_due else None, files)
    relevant: list[Candidate] = []
    for id in state.held:
        relevant += candidates.of(id, "matches the prompt")
    state.held = []
    brief.add_memories(pack, candidates, relevant)
    if new:
        brief.add_rules(pack, [rule for rule in reply.rules(new) if not rule.always], share=0.5)
    holding = [row for row in found if row[1] in due and not row[0].stale and row[0].kind != "constraint"]
    if holding:
        for memory, _, why in places.choose(reply, holding, touched, written, _topic(reply, task)):
            brief.add_once(pack, candidates, memory, why)
    reply.send(pack)
    if not any(item.kind in ("rule", "constraint") for item in pack.left_out):
        for path in new:
            reply.note(Item("file", path))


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


def on_stop(reply: ReplyBuilder) -> None:
    """Ask the agent to store what it has learned, and to deal with the memories that its edits made stale."""
    state, tree = reply.state, reply.candidates.tree
    if reply.hook.continued and reply.hook.continues_by_prompt:
        from stilltrue.context import lessons

        lessons.take_back_prompt(state)
    state.last_prompt_kept = False
    if reply.hook.continued:
        return
    # A script or a formatter changes files without a hook being told which.
    state.note_written(path for path, blob in state.checked.items() if tree.blob(path) != blob)
    if not state.asked and reply.budgets.lessons:
        from stilltrue.context import lessons

        lessons.ask(reply)
    if unchecked := [path for path, is_checked in state.written.items() if not is_checked]:
        _outdated(reply, unchecked, _memories_at(reply, None, {path: [] for path in unchecked}))
        _send_stale(reply, unchecked)
        state.written = dict.fromkeys(state.written, True)


# Memories and the files that they are about.


def _memories_at(
    reply: ReplyBuilder, task: "CurrentTask | None", touched: Mapping[str, Lines]
) -> list[AtPath]:
    """Check the memories that may be stale in these files or are near the lines, and note the stale ones."""
    candidates = reply.candidates
    found: list[AtPath] = []
    for path, lines in touched.items():
        about = candidates.at(path, lines) + candidates.resting_on(path)
        spans = candidates.unchanged_in(path) if about else {}
        doubtful = [each for each in about if (each.store.tier, each.id) not in spans]
        candidates.read_ahead(doubtful)
        for candidate in doubtful:
            if memory := candidates.verify(candidate):
                found.append((memory, path, candidate.why))
                _note_if_unshown(reply, memory, path)
        if unchanged := [(each, span) for each in about if (span := spans.get((each.store.tier, each.id)))]:
            found += places.verify_likely(reply, unchanged, path, lines, _topic(reply, task))
        reply.state.checked[path] = candidates.tree.blob(path)
    return sorted(found, key=lambda row: _priority(row[0]))


def _priority(memory: Memory) -> tuple[bool, bool, bool]:
    """Sort constraints first and lapsed memories last, and otherwise stale ones before those that hold."""
    return memory.kind != "constraint", memory.status == "expired", memory.served


def _note_if_unshown(reply: ReplyBuilder, memory: Memory, *paths: str) -> None:
    if memory.stale and not memory.verdict and not reply.was_shown(memory.id):
        reply.state.unshown[memory.id] = list(dict.fromkeys((*reply.candidates.files(memory.id), *paths)))


def _send_stale(reply: ReplyBuilder, paths: Collection[str]) -> None:
    """Put to the agent the stale memories of these files that it has not been shown."""
    unshown = reply.state.unshown
    if ids := [id for id, files in unshown.items() if any(path in paths for path in files)]:
        from stilltrue.context import stale

        stale.send(reply, ids, paths)


def _outdated(
    reply: ReplyBuilder, paths: Collection[str] | None = None, checked: Sequence[AtPath] = ()
) -> dict[str, Memory | None]:
    """Return, as they are now, the memories in the window whose versions or files have since changed.

    With `paths`, only those that rest on one of them are looked at. Those already `checked` are reused.
    """
    candidates, relied_on = reply.candidates, reply.window.relies_on
    if paths is not None:
        relied_on = {id: basis for id, basis in relied_on.items() if not basis[1].keys().isdisjoint(paths)}
    known = {memory.id: memory for memory, _, _ in checked}
    found = {id: known.get(id) or candidates.verify_id(id) for id in candidates.changed(relied_on)}
    for memory in filter(None, found.values()):
        _note_if_unshown(reply, memory)
    return found


def _add_corrections(reply: ReplyBuilder, pack: Pack, outdated: Mapping[str, Memory | None]) -> None:
    """Add the memories in the window that have since been revised, forgotten or made stale."""
    for id, memory in outdated.items():
        item = brief.item_for(memory, "was given earlier, and has changed") if memory else None
        if not item:
            pack.add(Item("withdrawn", id, "was given earlier, and no longer stands"))
        elif pack.has(item):
            reply.note(item)
        else:
            pack.add(item)


def _send_stale_lines(reply: ReplyBuilder, command: "Command | None") -> None:
    """Look up the lines of an instruction file when it is loaded, and again once the commit has changed."""
    hook, commits = reply.hook, set(reply.window.loaded.values())
    if hook.event == "pre-tool" and files_written(hook, command):
        return  # The edit may mend a line.
    opened = files_opened(hook, command)
    read = reply.relative_files(path for path in opened if path.endswith((".md", ".mdc", ".cursorrules")))
    may_have_pulled = commits and hook.event in ("session-start", "user-prompt")
    if (
        read
        or "" in commits
        or (may_have_pulled and commits != {refs.head(reply.workspace.checkout) or "none"})
    ):
        from stilltrue.context import stale_lines

        stale_lines.send(reply, read)


# What a tool call does.


def shell_command(hook: HookEvent) -> "Command | None":
    """Return what a shell call runs and touches, or None for any other tool or event."""
    if hook.call.action != "shell":
        return None
    from stilltrue.context import commands

    return commands.parse(hook.call.command, os.path.join(hook.cwd, hook.call.folder))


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


def _save_long_output(hook: HookEvent, command: "Command | None", workspace: Workspace) -> str:
    """Save a tool's long output, and return the preview that replaces it, or an empty string to leave it.

    Source that the agent asked to read is left whole, and so are the pages of saved output.
    """
    call = hook.call
    if not call.replaceable or call.action not in ("shell", "search", "other"):
        return ""
    if len(call.output.encode(errors="replace")) <= workspace.settings.context.output_kib * 1024:
        return ""
    if "stilltrue output" in call.command or (command and command.only_shows_source):
        return ""
    from stilltrue.context import outputs

    try:
        preview = outputs.save(outputs_folder(workspace), call.output)
    except (OSError, OutsideError):
        # With nowhere to save it, the agent gets the whole output.
        return ""
    return preview if len(preview) < len(call.output) else ""


def outputs_folder(workspace: Workspace) -> str:
    return os.path.join(workspace.checkout.state_folder, "outputs")


# The current task, and the work that an event causes without a reply.


def current_task(workspace: Workspace) -> "CurrentTask | None":
    name = tables.current(workspace.checkout)
    if not name:
        return None
    from stilltrue.context.task import CurrentTask
    from stilltrue.tasks.store import TaskStore

    tasks = TaskStore(workspace)
    record = tasks.find(name)
    return CurrentTask(tasks, record) if record else None


def _may_have_drifted(reply: ReplyBuilder, task: "CurrentTask", command: "Command | None") -> bool:
    """Return whether this event gives cause to look for drift, which is slow because it runs git."""
    hook = reply.hook
    if hook.event == "stop":
        return not (hook.continued or reply.subagent)
    if not hook.accepts_context:
        return False
    if hook.event == "post-tool":
        return not command.only_looks if command else hook.call.action == "write"
    return hook.event in ("session-start", "user-prompt") and task.inputs_have_changed(reply)


def _do_upkeep(hook: HookEvent, workspace: Workspace) -> None:
    """Checkpoint the task, sync, prune saved output and count a day of work, when each is due."""
    checkout, event = workspace.checkout, hook.event
    if event in ("pre-compact", "session-end") and (task := current_task(workspace)):
        task.checkpoint(event)
    starts_or_ends = event in ("session-start", "session-end") and not hook.reset_by
    if starts_or_ends and workspace.settings.share.auto and may_share_unattended(checkout):
        from stilltrue.sharing import background

        background.at(event.removeprefix("session-"), checkout.root)
    if event == "session-start" and os.path.exists(outputs_folder(workspace)):
        from stilltrue.context import outputs

        with suppress(OSError):
            outputs.prune(outputs_folder(workspace))
    if event in ("session-start", "user-prompt"):
        lifetime.note_work(Tiers.of(workspace))


def may_share_unattended(checkout: Checkout) -> bool:
    """Return whether the `share` settings can be trusted with nobody watching, and warn if not.

    Neither another branch's config nor, under a contract, an edit is enough to send memory anywhere.
    """
    from stilltrue.gate.state import pins

    with suppress(StilltrueError):
        if pins.may_share(checkout):
            return True
    warn("not sharing, as nobody has accepted this 'share'; a person can run 'stilltrue gate accept'")
    return False
