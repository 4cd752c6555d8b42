"""Works with issues, pull requests and checks on GitHub, and with the runner of GitHub Actions."""

from stilltrue.github import actions, sections
from stilltrue.github.client import GitHub
from stilltrue.github.links import Link
from stilltrue.github.model import Check, Checks, CheckState, Commit, Issue, Pull

__all__ = [
    "Check",
    "CheckState",
    "Checks",
    "Commit",
    "GitHub",
    "Issue",
    "Link",
    "Pull",
    "actions",
    "sections",
]
