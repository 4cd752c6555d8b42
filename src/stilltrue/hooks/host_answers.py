"""Learns that a person said yes in the host. No host reports that, but it then runs the call.

A question that is put to the host leaves a small file, which is named after the call and holds the request's
id. After any other call, finding that there is no such file is all the work.
"""

import os
import time
from contextlib import closing, suppress

from stilltrue.git import Checkout
from stilltrue.hosts.host import Host

_FOLDER = "asked"
_KEPT_SECONDS = 7 * 86_400


def expect(checkout: Checkout, host: Host, request: str) -> None:
    """Note that the host is putting this request to its user, and drop the old notes that got no yes."""
    path = _path(checkout, host)
    with suppress(OSError):
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "w") as file:
            file.write(request)
        for entry in list(os.scandir(os.path.dirname(path))):
            if entry.stat().st_mtime < time.time() - _KEPT_SECONDS:
                os.remove(entry.path)


def forget(checkout: Checkout, host: Host) -> None:
    """Drop an earlier question about the same call, since this attempt may run for another reason."""
    with suppress(OSError):
        os.remove(_path(checkout, host))


def note_run(checkout: Checkout, host: Host) -> None:
    """Close the request that the host put to its user, if this is the call that it was about."""
    try:
        with open(_path(checkout, host)) as file:
            request = file.read()
    except FileNotFoundError:
        return
    forget(checkout, host)
    if host.has_run():
        from stilltrue.gate.state import approvals
        from stilltrue.gate.state.store import Store

        with closing(Store(checkout.state_folder)) as store:
            approvals.close_as_approved_in_host(store, request, host.name)


def _path(checkout: Checkout, host: Host) -> str:
    return os.path.join(checkout.state_folder, _FOLDER, host.call_name())
