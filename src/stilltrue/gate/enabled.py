"""Tells whether a clone has ever had a contract. Every tool call asks, so this is kept small."""

import os
from contextlib import suppress

from stilltrue.errors import OutsideError
from stilltrue.git import Checkout, refs

CONTRACT = ".stilltrue/contract.yaml"
DATABASE = "gate.db"
FOOTPRINTS = "footprints"
STARTER = "STILLTRUE_STARTER"
"""Tells a managed session's MCP server until when the starter contract holds."""
UNTIL_PINNED, UNTIL_ACCEPTED = "until-pinned", "until-accepted"
_MARKER = "no-contract"


def has_gate(checkout: Checkout) -> bool:
    places = (os.path.join(checkout.root, CONTRACT), os.path.join(checkout.state_folder, DATABASE))
    if os.environ.get(STARTER) or any(map(os.path.lexists, places)):
        return True
    commit = _commit_to_search(checkout)
    with suppress(OSError), open(os.path.join(checkout.state_folder, _MARKER)) as file:
        if file.read() == commit:
            return False
    # Trouble with git must not close a gate that nobody has ever set up.
    with suppress(OutsideError):
        return bool(commit and checkout.text("ls-tree", "--name-only", commit, "--", CONTRACT))
    return False


def note_absence(checkout: Checkout) -> None:
    """Spare the next call the question to git."""
    path, commit = os.path.join(checkout.state_folder, _MARKER), _commit_to_search(checkout)
    with suppress(OSError), open(path) as file:
        if file.read() == commit:
            return
    if commit and not has_gate(checkout):
        with suppress(OSError), open(path, "w") as file:
            file.write(commit)


def _commit_to_search(checkout: Checkout) -> str:
    """Return the default branch's tip, unless that branch is local and its files are the work tree."""
    if not refs.remote(checkout) and refs.branch(checkout) in ("main", "master"):
        return ""
    return refs.default_commit(checkout)
