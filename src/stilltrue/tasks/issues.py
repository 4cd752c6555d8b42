"""Reads a task's issue."""

from stilltrue import screen
from stilltrue.github.model import Issue
from stilltrue.tasks import validation
from stilltrue.tasks.store import TaskStore


def issue(tasks: TaskStore, url: str) -> Issue:
    from stilltrue.github.client import GitHub  # The HTTP client is slow to load, and few tasks need it.

    with GitHub(tasks.checkout) as github:
        found = github.issue(url)
    title, body = storable(found.title), storable(found.body, validation.MAX_REQUEST)
    criteria = tuple(filter(None, map(storable, found.criteria[: validation.MAX_ENTRIES])))
    return found._replace(title=title, body=body, criteria=criteria)


def storable(text: str, most: int = validation.MAX_TEXT) -> str:
    """Mask and cut other people's text to what may be stored, since it cannot be refused."""
    text = screen.mask(text.replace("\r\n", "\n").replace("\0", "").encode(errors="replace").decode()).strip()
    return text if len(text) <= most else f"{text[: most - 1].rpartition(' ')[0]}…"
