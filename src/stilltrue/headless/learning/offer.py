"""Finds out, cheaply and with no model, whether `init` should offer to learn from past sessions."""

import shutil
from contextlib import suppress

from stilltrue import hosts, system
from stilltrue.errors import OutsideError
from stilltrue.headless.learning.planning import mark_of
from stilltrue.memory import learned
from stilltrue.memory.tiers import Tiers
from stilltrue.transcripts import finding
from stilltrue.transcripts.folders import OwnFolders
from stilltrue.transcripts.model import Transcript, TranscriptError

_FILES_LOOKED_AT = 1000


def host_to_offer(tiers: Tiers) -> str:
    """Return an installed host if a session is unread. That session's own host comes first."""
    installed = [name for name in hosts.with_headless_runs() if shutil.which(hosts.get(name).programs[0])]
    if not installed or not system.IS_POSIX or tiers.workspace.agent or not tiers.switch().on:
        return ""
    checkout = tiers.workspace.checkout
    own = OwnFolders(checkout)
    with suppress(OutsideError):
        read = set(learned.load(checkout).read)
        for found in finding.find(own, finding.READERS, most=_FILES_LOOKED_AT):
            if isinstance(found, Transcript) and mark_of(found) not in read and _has_prompt(found, own):
                return found.host if found.host in installed else installed[0]
    return ""


def _has_prompt(transcript: Transcript, own: OwnFolders) -> bool:
    with suppress(TranscriptError):
        return any(entry.kind == "user" for entry in finding.read(transcript, own))
    return False
