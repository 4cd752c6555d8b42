"""Keeps the record by which the guard `lost-work` knows a session's own files, if a contract names it.

Nothing here can stop a call. A record that is not kept only makes the guard ask.
"""

import os
from contextlib import suppress
from typing import TYPE_CHECKING

from stilltrue.gate import enabled
from stilltrue.git import Checkout
from stilltrue.hosts.host import Host, whole_number

if TYPE_CHECKING:
    from stilltrue.gate.model import Call


def begin_subagent(checkout: Checkout, host: Host, has_starter: bool = False) -> None:
    """Let a subagent that has an id of its own share its parent's record."""
    session, parent = host.text(*host.session_keys), host.read_event().session
    if session and parent != session and (has_starter or _is_guarded(checkout)):
        from stilltrue.gate.state import footprints

        with suppress(OSError):
            footprints.share(checkout, parent, session)


def before_tool(checkout: Checkout, host: Host, call: "Call", has_starter: bool) -> None:
    session = host.text(*host.session_keys)
    if session and call.action in ("shell", "write") and (has_starter or _is_guarded(checkout)):
        from stilltrue.gate.state import reach

        found = reach.of(call)
        if found.written or found.makes_output:
            from stilltrue.gate.state import footprints

            with suppress(OSError, ValueError):
                footprints.begin_call(checkout, session, host.call_name(), found)


def after_tool(checkout: Checkout, host: Host) -> None:
    may_write = host.tools.get(host.tool) in ("shell", "write")
    if (
        may_write
        and os.path.isdir(os.path.join(checkout.state_folder, enabled.FOOTPRINTS))
        and host.has_run()
    ):
        from stilltrue.gate.state import footprints

        session, milliseconds = host.text(*host.session_keys), whole_number(host.payload.get("duration_ms"))
        footprints.end_call(checkout, session, host.call_name(), milliseconds)


def _is_guarded(checkout: Checkout) -> bool:
    """Look for the guard's name in the contract's text, which spares most events the loading of the gate."""
    with suppress(OSError), open(os.path.join(checkout.root, enabled.CONTRACT), "rb") as file:
        return b"lost-work" in file.read(2**20).replace(b"\0", b"")
    return False
