"""One run of a hook, from payload to answer. What goes wrong with memory is logged, and blocks nothing."""

import json
import os
import time
from contextlib import ExitStack, closing, suppress

from stilltrue import config, hosts
from stilltrue.base import yamltext
from stilltrue.base.fields import Json
from stilltrue.errors import InputError, StilltrueError, warn
from stilltrue.gate import enabled
from stilltrue.git import Checkout
from stilltrue.hooks import gating
from stilltrue.hosts.events import EVENTS, HookEvent, Reply
from stilltrue.hosts.host import Host

MAX_BYTES = 64 * 2**20
MANAGED = "STILLTRUE_CONVERSATION"
"""Names a conversation whose hooks a managed session answers itself. An agent that it starts has another."""


def run(name: str, event: str, data: bytes) -> str:
    """The answer, as one line of JSON, or an empty string."""
    # Until now, nearly all of the process's time has been its own CPU's.
    began = time.monotonic() - time.process_time()
    if event not in EVENTS:
        raise InputError(f"the event must be one of {', '.join(EVENTS)}")
    error = ""
    try:
        host = _host(name, event, _payload(data))
        folder = host.folder()
    except InputError as bad:
        host, folder, error = hosts.adapter(name, event, {}), os.getcwd(), f"bad payload: {bad}"
    with suppress(InputError):
        if (managed := os.environ.get(MANAGED)) and managed == host.moment().session:
            return ""
        if host.name != name and _has_own_hooks(host, Checkout.find(folder)):
            return ""
    decision, said = gating.ruling(host, folder, error) if event == "pre-tool" else ("", "")
    if decision:
        return json.dumps(host.ruling(decision, said))
    try:
        return add_context(host, folder, error, said if event in host.heard_at else "", began)
    except Exception as failure:
        warn(error_message(failure))
        return ""


def add_context(
    host: Host, folder: str, error: str, warning: str, began: float, moment: HookEvent | None = None
) -> str:
    """Memory's part, which passes on the gate's warning even if it has nothing to say itself."""
    checkout, reply = Checkout.find(folder), Reply(warning)
    answer = json.dumps(host.answer(reply)) if warning else ""
    from stilltrue import wiring
    from stilltrue.context import respond
    from stilltrue.context.hook_log import HookLog
    from stilltrue.context.pack import tokens
    from stilltrue.memory.tiers import Tiers

    with ExitStack() as open_things:
        hook_log = open_things.enter_context(closing(HookLog(checkout.state_folder)))
        parsed = yamltext.Cache(os.path.join(checkout.state_folder, "parsed.json"))
        try:
            settings = config.load(checkout.root, parsed.load)
            agent = os.environ.get("STILLTRUE_AGENT") or host.name
            workspace = open_things.enter_context(
                closing(wiring.open_workspace(checkout, folder, agent, settings))
            )
            if not Tiers.of(workspace).switch().on:
                return answer
            if not error:
                reply = respond.answer(moment or host.moment(), workspace, hook_log)
                reply = reply._replace(context=warning + reply.context)
                answer = json.dumps(said) if (said := host.answer(reply)) else ""
        except Exception as failure:
            error = error_message(failure)
        if error:
            from stilltrue import screen

            warn(error := screen.mask(error)[:500])
        with suppress(StilltrueError, OSError):
            hook_log.note_call(
                host.name,
                host.event,
                1000 * (time.monotonic() - began),
                tokens(reply.context + reply.request),
                error,
            )
            if not error:
                parsed.save()
                if host.event == "pre-tool":
                    enabled.note_absence(checkout)
    return answer


def _payload(data: bytes) -> Json:
    if len(data) > MAX_BYTES:
        raise InputError(f"it is over {MAX_BYTES // 2**20} MiB")
    try:
        payload = json.loads(data.decode(errors="replace").removeprefix("\ufeff"))
    except ValueError:
        raise InputError("it is not JSON") from None
    except RecursionError:
        raise InputError("it is nested too deeply") from None
    if not isinstance(payload, dict):
        raise InputError("it is not a JSON object")
    return payload


def _host(name: str, event: str, payload: Json) -> Host:
    if name == "claude":
        from stilltrue.hosts.claude import really_run_by

        name = really_run_by(payload)
    return hosts.adapter(name, event, payload)


def _has_own_hooks(host: Host, checkout: Checkout) -> bool:
    with suppress(OSError), open(os.path.join(checkout.root, host.own_hooks), "rb") as file:
        return f"stilltrue hook {host.name}".encode() in file.read()
    return False


def error_message(failure: Exception) -> str:
    if isinstance(failure, StilltrueError):
        return str(failure)
    import traceback

    place = traceback.extract_tb(failure.__traceback__)[-1]
    return (
        f"unexpected {type(failure).__name__} at {os.path.basename(place.filename)}:{place.lineno}: {failure}"
    )
