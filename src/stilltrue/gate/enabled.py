"""Tells whether a clone has ever had a contract. Every tool call asks, so this is kept small."""

import os
from contextlib import suppress

from stilltrue.errors import OutsideError
from stilltrue.git import Checkout, refs
from stilltrue.git.checkout import read_git_file

CONTRACT = ".stilltrue/contract.yaml"
DATABASE = "gate.db"
FOOTPRINTS = "footprints"
STARTER = "STILLTRUE_STARTER"
"""Tells a managed session's MCP server until when the starter contract holds."""
UNTIL_PINNED, UNTIL_ACCEPTED = "until-pinned", "until-accepted"
_MARKER = "no-contract"


def has_gate(checkout: Checkout) -> bool:
    # Trouble with git must not close a gate that nobody has ever set up.
    with suppress(OutsideError):
        return _has_gate(checkout)
    return False


def note_absence(checkout: Checkout) -> None:
    """Spare the next call the question to git."""
    path = os.path.join(checkout.state_folder, _MARKER)
    with suppress(OutsideError):
        commits = _commits_to_search(checkout)
        if commits and not _is_noted(checkout, commits) and not _has_gate(checkout):
            with suppress(OSError), open(path, "w") as file:
                file.write(" ".join(commits))


def _has_gate(checkout: Checkout) -> bool:
    places = (os.path.join(checkout.root, CONTRACT), os.path.join(checkout.state_folder, DATABASE))
    if os.environ.get(STARTER) or any(map(os.path.lexists, places)):
        return True
    commits = _commits_to_search(checkout)
    if not commits or _is_noted(checkout, commits):
        return False
    return any(checkout.text("ls-tree", "--name-only", commit, "--", CONTRACT) for commit in commits)


def _is_noted(checkout: Checkout, commits: list[str]) -> bool:
    return read_git_file(checkout.state_folder, _MARKER) == " ".join(commits)


def _commits_to_search(checkout: Checkout) -> list[str]:
    """Return HEAD in a sparse or partial clone, and the default branch's tip unless it is the work tree."""
    # A partial clone can always list HEAD, even when it cannot fetch the tip.
    head = refs.head(checkout) if checkout.is_sparse() or checkout.is_partial() else ""
    is_default = not refs.remote(checkout) and refs.branch(checkout) in ("main", "master")
    return list(dict.fromkeys(filter(None, (head, "" if is_default else refs.default_commit(checkout)))))
