"""Answers a hook: decides what to tell the agent at each kind of event, and saves what was sent.

`answer` has the steps in order. Hosts run several hooks at once, so `_build_reply` may have to run again:
it and the `on_` functions, here and in `calls.py`, must change only the reply and the session's state.
A hook pays for every import, so what only some events need is imported where it is used.
"""

import os
import time
from contextlib import AbstractContextManager, suppress
from typing import TYPE_CHECKING
from zlib import crc32

from stilltrue import system
from stilltrue.base import budget
from stilltrue.context import brief, calls
from stilltrue.context.hook_log import HookLog, HookState
from stilltrue.context.pack import MARK, Item
from stilltrue.context.reply import ReplyBuilder
from stilltrue.context.touches import files_opened, files_written
from stilltrue.errors import OutsideError, StilltrueError, warn
from stilltrue.gate import folder_trust
from stilltrue.git import Checkout, refs
from stilltrue.hosts import HOSTS
from stilltrue.hosts.events import HookEvent, Reply
from stilltrue.memory import lifetime
from stilltrue.memory.candidates import Candidate, Candidates
from stilltrue.memory.tiers import Tiers
from stilltrue.tasks import tables
from stilltrue.workspace import Workspace

if TYPE_CHECKING:
    from stilltrue.context.commands import Command
    from stilltrue.context.task import CurrentTask


BUDGET = 800
"""This is what a hook may spend. Starting it, and loading what a check needs, cost about 550 more."""
_TIMES_THE_START = 4
"""Getting this far takes twice as long as starting Python, which tells how fast the machine is."""
DEADLINE_SECONDS, _SECONDS_AT_THE_END = 5, 2
"""Only a step that hangs takes this long. Codex allows the end of a session three seconds."""
_WAITING = ("session-start", "subagent-start", "stop")
_WAIT_SECONDS = 3
"""A stop is the last chance to speak of the agent's edits, so it waits this long for their check.

So does a start for its stores, since the agent may act before any other hook can bring the constraints.
"""
_FEW_MEMORIES = 10


def answer(hook: HookEvent, workspace: Workspace, hook_log: HookLog) -> Reply:
    """Return the reply to one event, and note it in the log so that the window is not sent it again."""
    if hook.event == "session-start":
        _share(hook, workspace)
    to_push = _serve_cloud_agent(hook, workspace) if HOSTS[hook.host].pushing_tool else ""
    try:
        reply = _answer(hook, workspace, hook_log)
    finally:
        if _may_be_last(hook):
            _share(hook, workspace)
    return reply._replace(request=f"{reply.request}\n{to_push}".lstrip()) if to_push else reply


def _answer(hook: HookEvent, workspace: Workspace, hook_log: HookLog) -> Reply:
    command = shell_command(hook)
    preview = _save_long_output(hook, command, workspace)
    try:
        reply = _decide_if_possible(hook, command, workspace, hook_log)
    except budget.Spent:
        from stilltrue.context import overrun

        return Reply(output=preview, request=overrun.leave_all(hook, command, workspace, hook_log))
    candidates = reply.candidates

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

        with suppress(budget.Spent), budget.unmetered(), _deadline(hook):
            if news := notice.due(workspace, hook.host):
                reply.notice = f"{reply.notice}\n{MARK} {news}".lstrip()

    if hook.event != "stop":
        return Reply(context=reply.text, output=preview, notice=reply.notice)
    # A request that the log cannot keep would be made again, and hold up every stop.
    return Reply(request=reply.text) if hook_log.is_keeping else Reply()


def _deadline(hook: HookEvent) -> AbstractContextManager[None]:
    seconds = _SECONDS_AT_THE_END if hook.event == "session-end" else DEADLINE_SECONDS
    return system.deadline(seconds, budget.interrupt)


def _decide_if_possible(
    hook: HookEvent, command: "Command | None", workspace: Workspace, hook_log: HookLog
) -> ReplyBuilder:
    """Decide within the budget, and once more if the stores had first to be brought up to date."""
    seconds = _TIMES_THE_START * time.process_time()
    with budget.unmetered(), _deadline(hook):
        with suppress(budget.Spent), budget.limited(BUDGET, budget.used() + seconds):
            return _decide(hook, command, workspace, hook_log)
        from stilltrue.context import later

        if not _leave_for_later(workspace, hook.session):
            # With no worker, as where git's folder is read-only, no later hook would fare better.
            Tiers.of(workspace).stores()
        elif hook.event not in _WAITING or not later.wait(workspace.checkout, "check", _WAIT_SECONDS):
            raise budget.Spent
        with budget.limited(BUDGET, budget.used() + seconds):
            return _decide(hook, command, workspace, hook_log)


def _decide(
    hook: HookEvent, command: "Command | None", workspace: Workspace, hook_log: HookLog
) -> ReplyBuilder:
    """Build the reply and save the session's state. Raise `Spent` if even that is over the budget."""
    _do_upkeep(hook, workspace)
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
    if reply.postponed_files or candidates.postponed.keys() - reply.window.given_up:
        _leave_for_later(workspace, hook.session, reply)
    return reply


def _leave_for_later(workspace: Workspace, session: str, reply: ReplyBuilder | None = None) -> bool:
    """Have the worker check what a hook could not, and return whether it will."""
    from stilltrue.context import later

    ids, paths = (reply.candidates.postponed, reply.postponed_files) if reply else ({}, [])
    is_own_change = reply and paths and all(path in reply.state.written for path in paths)
    if not is_own_change:
        later.queue(workspace.checkout, "sweep")
    return later.ask(workspace.checkout, "check", session, " ".join(ids), *dict.fromkeys(paths))


def _is_due_to_catch_up(reply: ReplyBuilder, command: "Command | None") -> bool:
    hook, window = reply.hook, reply.window
    if not (window.postponed or window.postponed_files) or not hook.accepts_context or hook.event == "stop":
        return False
    from stilltrue.context import later

    is_before_an_edit = hook.event == "pre-tool" and files_written(hook, command)
    return not is_before_an_edit and not later.is_pending(reply.workspace.checkout, "check")


def _await_check_of_edits(reply: ReplyBuilder) -> None:
    """Wait for the worker if it is still at an edit of the agent's. A stop waits for no new work."""
    postponed = (path for window in reply.state.windows.values() for path in window.postponed_files)
    if any(reply.state.written.get(path) is False for path in postponed):
        from stilltrue.context import later

        later.wait(reply.workspace.checkout, "check", _WAIT_SECONDS)


def _build_reply(reply: ReplyBuilder, task: "CurrentTask | None", command: "Command | None") -> None:
    hook = reply.hook
    if not reply.window.owed and _is_due_to_catch_up(reply, command):
        calls.catch_up(reply, task)
    # A start or a compaction leaves the window owed a brief. The first event that can carry it does.
    if hook.accepts_context and reply.window.owed:
        on_new_window(reply, task)

    if hook.event == "user-prompt":
        on_prompt(reply, task)
    elif hook.event in ("pre-tool", "post-tool") and hook.call.action != "delegate":
        calls.on_tool(reply, task, command)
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
    if task:
        task.send_drift(reply, command)
    if hook.event in ("post-tool", "stop"):
        reply.note_reliance(command.runs if command else (), files_written(hook, command))


def on_new_window(reply: ReplyBuilder, task: "CurrentTask | None") -> None:
    """Send the brief and the standing instruction. A resumed window is sent only what has changed."""
    window = reply.window
    pack = reply.new_pack(reply.budgets.start_tokens)
    is_at_start = not (window.briefed or window.is_late)
    if window.briefed:
        reply.add_corrections(pack, reply.outdated())
        brief.add_constraints(pack, reply.candidates)
        if task:
            task.add_short_form(pack)
    else:
        add_task = task.add_short_form if task else None
        rules = reply.rules(window.paths)
        brief.fill(
            pack, reply.candidates, _for_brief(reply), rules=rules, paths=window.paths, add_task=add_task
        )
        if pack.items or is_at_start:
            brief.count_others(pack, reply.candidates)
    reply.send(pack, asked_for=is_at_start)
    if is_at_start and not reply.subagent:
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
    # Where a prompt brings nothing, an answer that needs no tool has only the brief to go on.
    is_all_sent = not reply.hook.prompts_get_context and candidates.stored() <= _FEW_MEMORIES
    return relevant + candidates.lasting() + (candidates.every() if is_all_sent else [])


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
        reply.window.given_up = []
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
        reply.add_corrections(pack, reply.outdated())
        brief.add_memories(pack, reply.candidates, matches)
        reply.send(pack)


def on_stop(reply: ReplyBuilder) -> None:
    """Ask the agent to store what it has learned, and to deal with the memories that its edits made stale."""
    state, candidates = reply.state, reply.candidates
    if reply.hook.continued and reply.hook.continues_by_prompt:
        from stilltrue.context import lessons

        lessons.take_back_prompt(state)
    state.last_prompt_kept = False
    if reply.hook.continued:
        return
    _await_check_of_edits(reply)
    # A script or a formatter changes files without a hook being told which.
    state.note_written(path for path, blob in state.checked.items() if candidates.may_differ({path: blob}))
    if not state.asked and reply.budgets.lessons:
        from stilltrue.context import lessons

        lessons.ask(reply)
    calls.check_written(reply)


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

        with suppress(budget.Spent):
            stale_lines.send(reply, read)


# What a tool call does.


def shell_command(hook: HookEvent) -> "Command | None":
    """Return what a shell call runs and touches, or None for any other tool or event."""
    if hook.call.action != "shell":
        return None
    from stilltrue.context import commands

    return commands.parse(
        hook.call.command, os.path.join(hook.cwd, hook.call.folder), hook.call.in_powershell
    )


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


def _do_upkeep(hook: HookEvent, workspace: Workspace) -> None:
    """Checkpoint the task, prune saved output and count a day of work, when each is due."""
    event = hook.event
    if (event == "pre-compact" or _may_be_last(hook)) and (task := current_task(workspace)):
        task.checkpoint("session-end" if event == "stop" else event)
    if event == "session-start" and os.path.exists(outputs_folder(workspace)):
        from stilltrue.context import outputs

        with suppress(OSError):
            outputs.prune(outputs_folder(workspace))
    if event in ("session-start", "user-prompt"):
        lifetime.note_work(Tiers.of(workspace))


def _may_be_last(hook: HookEvent) -> bool:
    """Tell whether a session ends here. Where a host has no event for that, any stop may be the end."""
    ending = "session-end" if "session-end" in HOSTS[hook.host].hook_events.values() else "stop"
    return hook.event == ending


def _share(hook: HookEvent, workspace: Workspace) -> None:
    if hook.reset_by or not workspace.settings.share.auto:
        return
    if not (workspace.settings.user_shares or folder_trust.may_run(workspace.checkout)):
        return
    if hook.event != "session-start" and _shares_by_outbox(hook):
        return
    if hook.event == "stop":
        from stilltrue.sharing.mirror import Mirror

        if not Mirror(workspace.journal).waiting():
            return
    may_share = False
    with suppress(budget.Spent), budget.unmetered(), _deadline(hook):
        may_share = may_share_unattended(workspace.checkout)
    if may_share:
        from stilltrue.sharing import background

        if hook.event == "stop":
            background.start_sync(workspace.checkout.root)
        else:
            background.at(hook.event.removeprefix("session-"), workspace.checkout.root)


def _shares_by_outbox(hook: HookEvent) -> bool:
    """Tell whether the agent cannot push the shared branch, and has no database in its place."""
    if not HOSTS[hook.host].pushing_tool:
        return False
    from stilltrue.sharing import remotes

    return not remotes.postgres_url()


def _serve_cloud_agent(hook: HookEvent, workspace: Workspace) -> str:
    """Bring in what a fresh machine lacks, and put out what it has learned. Return any request at a stop."""
    tool = HOSTS[hook.host].pushing_tool
    is_push = hook.event == "pre-tool" and (hook.call.action, hook.call.command) == ("other", tool)
    if not is_push and hook.event not in ("session-start", "user-prompt", "stop", "session-end"):
        return ""
    from stilltrue.context import cloud

    # The outbox goes where the code does, so it is no way for memory that is kept on another remote.
    share = workspace.settings.share
    is_on = share.auto and _shares_by_outbox(hook) and share.remote == "origin"
    try:
        with budget.unmetered():
            is_on = is_on and may_share_unattended(workspace.checkout)
            # The first prompt may come before the start.
            if hook.event in ("session-start", "user-prompt"):
                if is_on:
                    cloud.collect(workspace)
                if hook.prompt and not hook.subagent:
                    cloud.take_up_task(workspace, hook.prompt)
            elif is_on and hook.event == "stop" and not hook.subagent:
                return cloud.request_at_stop(hook, workspace, tool)
            elif is_on:
                cloud.leave(workspace)
    except (StilltrueError, OSError) as error:
        warn(str(error))
    return ""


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
