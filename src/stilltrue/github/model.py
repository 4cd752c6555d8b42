"""Defines the records that are read from GitHub, and the failures that leave other requests worth trying."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

from stilltrue.errors import InputError, OutsideError

CheckState = Literal["passed", "failed", "pending", "missing", "unknown"]


class Issue(NamedTuple):
    url: str
    number: int
    title: str
    body: str
    criteria: tuple[str, ...]
    digest: str
    """A digest of the title and body. Line ends, trailing space and ticks do not count."""


class Pull(NamedTuple):
    url: str
    number: int
    title: str
    body: str
    state: str
    """It is `open`, `closed` or `merged`."""
    branch: str
    commit: str
    base_branch: str
    base_commit: str
    issue: str = ""
    """The URL of the first issue that the body closes, or an empty string."""
    merge_commit: str = ""
    """GitHub's trial merge of an open pull request, if it has made one."""


class Commit(NamedTuple):
    id: str
    message: str
    parents: tuple[str, ...]


class Check(NamedTuple):
    name: str
    state: CheckState
    required: bool
    url: str


class Checks(NamedTuple):
    commit: str
    results: tuple[Check, ...]
    unknown: tuple[str, ...]
    """Each source of results or of required names that could not be read, in plain words."""


class UnreadableError(OutsideError):
    """The host answered, but not with what was asked for."""


class RefusedError(UnreadableError):
    def __init__(self, message: str, status: int, reason: str) -> None:
        super().__init__(message)
        self.status = status
        self.reason = reason


@contextmanager
def reading(host: str) -> Iterator[None]:
    """Blame the host, and not the user, for a wrong field in an answer that the block reads."""
    try:
        yield
    except InputError as error:
        problem = f"{host} did not answer as GitHub does: {error}"
        raise UnreadableError(f"{problem}; check GITHUB_API_URL") from None
