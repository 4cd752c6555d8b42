"""Reports whether memory is on, and lets a person opt out of it or back in."""

import os
from collections import Counter
from collections.abc import Iterable

from stilltrue.errors import OutsideError, warn
from stilltrue.memory import audit, clones, learned, listing
from stilltrue.memory.model import Memory, Mode
from stilltrue.memory.results import MemoryStatus
from stilltrue.memory.tiers import Tiers
from stilltrue.workspace import Workspace


def status(tiers: Tiers, found: Iterable[Memory] | None = None) -> MemoryStatus:
    """Return the state of memory. Pass every memory as `found` if they have already been checked."""
    (on, decided_by), review = tiers.switch(), tiers.settings.review
    if found is None:
        found = listing.check_all(tiers, tiers.stores(notes=False), listing.Filter()) if on else ()
    counts = dict(Counter[str](memory.status for memory in found).most_common())
    mode: Mode = "review" if review.on else "open"
    return MemoryStatus(on, decided_by, mode=mode, mode_decided_by=review.decided_by, counts=counts)


def set_opt_out(tiers: Tiers, *, out: bool, everywhere: bool) -> None:
    tiers.workspace.require_person("opt in or out")
    if out:
        _erase_words(tiers.workspace, everywhere=everywhere)
    marker = tiers.opt_out_file(everywhere=everywhere)
    if os.path.exists(marker) == out:
        return
    try:
        if out:
            os.makedirs(os.path.dirname(marker), exist_ok=True)
            with open(marker, "w") as file:
                file.write("Memory is off while this file exists. 'stilltrue opt-in' removes it.\n")
        else:
            os.remove(marker)
    except OSError as error:
        raise OutsideError(f"cannot change {marker}: {error.strerror}") from None
    audit.log_action(tiers, tiers.repository, "opt-out" if out else "opt-in")


def _erase_words(workspace: Workspace, *, everywhere: bool) -> None:
    """Erase what hooks and `learn` kept of sessions. A clone that cannot be written stops no other."""
    others = clones.state_folders(workspace) if everywhere else []
    for folder in dict.fromkeys((workspace.checkout.state_folder, *others)):
        workspace.wiring.drop_excerpts(folder)
        try:
            learned.clear(folder)
        except OutsideError as error:
            warn(f"{error}; it may still quote your sessions, so delete it")
