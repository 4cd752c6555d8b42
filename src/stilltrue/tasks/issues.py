"""Reads a task's issue. GitHub's client is loaded only for a task that has one."""

from typing import TYPE_CHECKING

from stilltrue.tasks import validation
from stilltrue.tasks.store import TaskStore

if TYPE_CHECKING:
    from stilltrue.github import Issue


def issue(tasks: TaskStore, url: str) -> "Issue":
    from stilltrue.github import GitHub

    with GitHub(tasks.checkout) as github:
        found = github.issue(url)
    criteria = tuple(filter(None, map(storable, found.criteria[: validation.MAX_ENTRIES])))
    return found._replace(
        title=storable(found.title), body=storable(found.body, validation.MAX_REQUEST), criteria=criteria
    )


def pull_url(url: str) -> str:
    from stilltrue.github import Link

    return Link.of(url, "pull").url


def storable(text: str, most: int = validation.MAX_TEXT) -> str:
    """Other people's text cannot be refused, so it is masked and cut to what may be stored."""
    from stilltrue import screen

    text = screen.mask(text.replace("\r\n", "\n").replace("\0", "").encode(errors="replace").decode()).strip()
    return text if len(text) <= most else f"{text[: most - 1].rpartition(' ')[0]}…"
