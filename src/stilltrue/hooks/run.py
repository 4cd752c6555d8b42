"""Runs one hook, from the host's payload to the answer in the host's form.

Before a tool runs, `gating.py` asks the gate, which fails closed, and afterwards it tells the gate. Unless
the call is stopped, `context/respond.py` then decides what to tell the agent. An error there is only logged.
A hook pays for every import, so each of the two is imported when it is reached.
"""

import json
import os
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from typing import TYPE_CHECKING

from stilltrue import config
from stilltrue.errors import InputError, StilltrueError, warn
from stilltrue.gate import enabled, folder_trust
from stilltrue.git.places import holding
from stilltrue.hooks import doubles, payloads, places
from stilltrue.hosts.events import HookEvent, Reply
from stilltrue.hosts.host import Host

if TYPE_CHECKING:
    from stilltrue.context.visits import SessionLog
    from stilltrue.workspace import Workspace

_MAX_CHECKOUTS = 3
"""Each checkout that a hook answers for has a budget of its own, and hosts end a hook that takes long."""


def run(
    name: str, event: str, data: bytes, answer_and_exit: Callable[[str], None] | None = None, source: str = ""
) -> str:
    """Return the answer to the host `name`, as one line of JSON, or an empty string if there is none.

    A host lets a tool run when its hook times out, so a gate that is stuck denies through `answer_and_exit`.
    """
    # The process has hardly waited so far, so its CPU time tells when it began.
    began = time.monotonic() - time.process_time()

    host, folder, bad_payload = payloads.read(name, event, data)
    if not source:
        _note_trust(host, folder)
    if doubles.is_answered_elsewhere(name, source, host, folder, data):
        return ""
    with ExitStack() as limits:
        if source:
            limits.enter_context(folder_trust.required())
            with suppress(StilltrueError):
                limits.enter_context(folder_trust.restraining_git(folder))
        return _gate_and_memory(host, folder, bad_payload, began, answer_and_exit)


def _note_trust(host: Host, folder: str) -> None:
    """Record that a project's hook has run, if the person has hooks of their own too."""
    if os.path.isdir(doubles.claims_folder()):
        with suppress(StilltrueError, OSError):
            for checkout in holding(os.environ.get(host.project_variable) or folder):
                folder_trust.note(checkout)


def _gate_and_memory(
    host: Host, folder: str, bad_payload: str, began: float, answer_and_exit: Callable[[str], None] | None
) -> str:
    event, warning = host.event, ""
    if event == "pre-tool":
        from stilltrue.hooks import gating

        def give_up(decision: str, message: str) -> None:
            if answer_and_exit:
                answer_and_exit(json.dumps(host.format_decision(decision, message)))

        decision, message = gating.decide(host, folder, bad_payload, give_up=give_up)
        if decision:
            return json.dumps(host.format_decision(decision, message))
        if event in host.context_events:
            warning = message
    elif event == "post-tool" and not bad_payload:
        from stilltrue.hooks import gating

        gating.after_tool(host, folder)
    elif event in ("session-start", "user-prompt", "subagent-start") and not bad_payload:
        from stilltrue.hooks import own_work

        with suppress(InputError):
            own_work.begin_subagent(places.home(host, folder), host)

    try:
        return add_context(host, folder, bad_payload, warning, began)
    except Exception as failure:
        warn(error_message(failure))
        return ""


def add_context(
    host: Host, folder: str, bad_payload: str, warning: str, began: float, hook: HookEvent | None = None
) -> str:
    """Return memory's reply in the host's form, and log what it cost. Managed sessions start here.

    The `warning` is passed on even if memory is off or fails. A `hook` replaces the host's own reading of
    its payload.
    """
    checkout = places.home(host, folder)
    if host.event == "pre-tool" and host.is_own_tool:
        from stilltrue.git import callers

        callers.note(checkout, host.call().command, host.arguments)
    from stilltrue import wiring
    from stilltrue.context.pack import tokens
    from stilltrue.context.visits import SessionLog
    from stilltrue.memory.tiers import Tiers

    reply, error = Reply(warning), bad_payload
    answer = _in_host_form(host, reply) if warning else ""
    agent = os.environ.get("STILLTRUE_AGENT") or host.name
    parsed = config.parse_cache(checkout.state_folder)
    with closing(SessionLog(checkout)) as hook_log, ExitStack() as opened:
        try:
            settings = config.load(checkout.root, parsed.load)
            workspace = wiring.open_workspace(checkout, folder, agent, settings)
            opened.callback(workspace.close)
            if not (tiers := Tiers.of(workspace)).switch().on:
                if host.event in ("session-start", "session-end"):
                    hook_log.drop_excerpts()
                    if os.path.exists(tiers.opt_out_file(everywhere=True)):
                        from stilltrue.memory import learned

                        # The opt-out cannot have found a clone that had been moved.
                        learned.clear(checkout.state_folder)
                return answer
            if not bad_payload:
                reply = _answer(host, hook or host.read_event(), workspace, hook_log)
                reply = reply._replace(context=warning + reply.context)
                answer = _in_host_form(host, reply)
        except Exception as failure:
            error = error_message(failure)

        if error:
            from stilltrue import screen

            error = screen.mask(error)[:500]
            warn(error)
        with suppress(StilltrueError, OSError):
            ms = 1000 * (time.monotonic() - began)
            hook_log.note_call(host.name, host.event, ms, tokens(reply.context + reply.request), error)
            if not error:
                # These two spare the next hook the YAML parser and a question to git.
                parsed.save()
                if host.event == "pre-tool":
                    enabled.note_absence(checkout)
    return answer


def _answer(host: Host, hook: HookEvent, own: "Workspace", hook_log: "SessionLog") -> Reply:
    """Return what each checkout that an event concerns has to say."""
    from stilltrue.context import respond

    checkouts = places.with_memory(host, hook.cwd, own.checkout)
    if hook.event == "stop" and not (hook.continued or hook.subagent):
        checkouts += hook_log.edited_elsewhere(hook.host, hook.session)
    replies = []
    for checkout in checkouts[:_MAX_CHECKOUTS]:
        hook_log.turn_to(checkout, hook.subagent)
        if checkout == own.checkout:
            replies.append(respond.answer(hook, own, hook_log))
        else:
            replies.append(_visit(hook, own, hook_log))
        # A long output is saved only once, and in the session's own clone.
        hook = hook._replace(call=hook.call._replace(replaceable=False))
    return Reply(*map("".join, zip(*replies, strict=True)))


def _visit(hook: HookEvent, own: "Workspace", hook_log: "SessionLog") -> Reply:
    """Return what a checkout other than the session's has to say. Trouble there costs no other its say."""
    from stilltrue import wiring
    from stilltrue.context import respond, visits
    from stilltrue.memory.tiers import Tiers

    checkout = hook_log.here
    hook = hook._replace(takes_rules=hook.takes_rules and checkout.common_dir == own.checkout.common_dir)
    try:
        settings = config.load(checkout.root, config.parse_cache(checkout.state_folder).load)
        with closing(wiring.open_workspace(checkout, checkout.root, own.agent, settings)) as workspace:
            reply = respond.answer(hook, workspace, hook_log) if Tiers.of(workspace).switch().on else Reply()
    except StilltrueError as error:
        from stilltrue import screen

        warn(screen.mask(f"in {checkout.root}: {error}"))
        return Reply()
    heading = visits.heading(checkout, own.checkout)
    return reply._replace(
        context=reply.context and heading + reply.context, request=reply.request and heading + reply.request
    )


def error_message(failure: Exception) -> str:
    """Return an expected error's own message, or say what an unexpected one was and where it was raised."""
    if isinstance(failure, StilltrueError):
        return str(failure)
    import traceback

    frame = traceback.extract_tb(failure.__traceback__)[-1]
    place = f"{os.path.basename(frame.filename)}:{frame.lineno}"
    return f"unexpected {type(failure).__name__} at {place}: {failure}"


def _in_host_form(host: Host, reply: Reply) -> str:
    answer = host.answer(reply)
    return json.dumps(answer) if answer else ""
