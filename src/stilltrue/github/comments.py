"""Reads and writes memory comments in the format of GitHub Agentic Workflows (gh-aw)."""

import base64
import json
import os
import re
import zlib
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple
from urllib.parse import quote

from stilltrue.base.fields import Json, optional, required
from stilltrue.errors import InputError, OutsideError, warn
from stilltrue.git import Checkout
from stilltrue.github import actions, edits
from stilltrue.github.api import Api
from stilltrue.github.links import Link
from stilltrue.github.model import RefusedError, reading
from stilltrue.github.sites import Sites

_MAX_CHARACTERS = 65_536
_MAX_EXACT_BYTES = 1 << 20
# Past either of these, gh-aw restores none of an issue's memories.
_MAX_BYTES, _MAX_BYTES_IN_ALL = 16 << 10, 48 << 10
_MARKER = "<!-- gh-aw-agentic-workflow:"
_TAG, _FENCE = "gh-aw-comment-memory", "`" * 6
# A comment that only quotes or echoes a memory starts in some other way.
_START = rf"\s*(<!--[^\n]*-->\s*)?(### Comment Memory|<details|`{{6,}}{_TAG}:|<{_TAG} )"
# gh-aw's threat detection puts an alert above the heading, and a workflow can word that as it likes.
_BANNER = rf"(?s)(?:(?!{_TAG}).)*?\n(?=\n### Comment Memory\n)"
_ALERT = r"\s*(?:(?:>|<!--)[^\n]*\n\s*)++"
_BLOCK = (
    rf"(?ms)^(?P<fence>`{{6,}}){_TAG}:(?P<id>[^\n]*)\n(?P<text>.*?)^(?P=fence)[ \t]*$"
    rf'|<{_TAG} id="(?P<old_id>[^"]*)">(?P<old_text>.*?)</{_TAG}>'
)


class Comment(NamedTuple):
    id: int
    text: str
    entry: Json
    """The comment as GitHub's API gave it."""


class Thread:
    def __init__(self, api: Api, link: Link, id: str) -> None:
        self._api, self._link, self._id = api, link, id
        self._path = f"{link.api_path}/issues/{link.number}/comments"
        self._trusted: dict[str, bool] = {}
        self._entries: list[Json] = []

    def read(self) -> list[Comment]:
        """Return the memory's comments from trusted authors, oldest first."""
        try:
            self._entries = list(self._api.pages(self._path))
        except RefusedError as refusal:
            if refusal.status not in (404, 410):
                raise
            advice = f"check the URL, and {self._api.access_advice}"
            raise InputError(f"{self._link.url} was not found; {advice}") from None
        found = []
        with reading(self._link.host):
            for entry in self._entries:
                body, author = optional(entry, "body", str, ""), _author(entry) or "nobody"
                if (text := parse(body, self._id)) is None:
                    continue
                if self._trusts(entry):
                    found.append(Comment(required(entry, "id", int), text, entry))
                else:
                    warn(f"a memory comment by {author} is ignored: no write access could be shown")
        return found

    def why_not_writable(self, text: str) -> str:
        """Return why this text cannot be written to the thread as last read, or an empty string."""
        if (size := _size(text)) > _MAX_BYTES:
            return f"it would be {size:,} bytes, and comment memory holds 16 KiB ({_MAX_BYTES:,} bytes)"
        if len(text.encode()) >= _MAX_EXACT_BYTES or len(render(self._id, text)) > _MAX_CHARACTERS:
            return f"it does not fit in a comment, which holds {_MAX_CHARACTERS:,} characters"
        sizes = {}
        with reading(self._link.host):
            for entry in self._entries:
                if (memory := _memory(optional(entry, "body", str, ""))) and self._trusts(entry):
                    sizes[memory[0]] = _size(memory[1])
        total = sum((sizes | {self._id: size}).values())
        if total > _MAX_BYTES_IN_ALL and size > sizes.get(self._id, 0):
            return f"the memories on {self._link.url} would be {total:,} bytes, and may be 48 KiB in all"
        return ""

    def overwritten(self, comment: Comment, text: str) -> list[str]:
        """Return what others wrote to a comment between our read and our write of `text`, newest first."""
        bodies = edits.overwritten(self._api, comment.entry, render(self._id, text))
        return [found for body in bodies if (found := parse(body, self._id)) is not None]

    def write(self, comment: Comment | None, text: str) -> Comment | None:
        """Edit a comment, or create one. Return it, or None if it has been deleted since it was read."""
        method, path = ("PATCH", self._path_of(comment)) if comment else ("POST", self._path)
        try:
            entry = self._api.send(method, path, {"body": render(self._id, text)})
        except RefusedError as refusal:
            if refusal.status not in (403, 404):
                raise
            if comment and refusal.status == 404 and all(each.id != comment.id for each in self.read()):
                return None
            raise OutsideError(
                f"cannot comment on {self._link.url} ({refusal.reason}); that takes a token with "
                f"'issues: write' or 'pull-requests: write'; {self._api.access_advice}"
            ) from None
        with reading(self._link.host):
            if not comment and (author := _author(entry)) != self._own_login:
                self._trusted[author] = True
                warn(f"later runs may not know {author} as themselves; use GITHUB_TOKEN or a user's token")
            return Comment(required(entry, "id", int), text, entry)

    def delete(self, comment: Comment) -> None:
        self._api.send("DELETE", self._path_of(comment))

    def _path_of(self, comment: Comment) -> str:
        return f"{self._link.api_path}/issues/comments/{comment.id}"

    def _trusts(self, entry: Json) -> bool:
        author = _author(entry)
        if author and author not in self._trusted:
            is_owner = entry.get("author_association") == "OWNER"
            self._trusted[author] = author == self._own_login or is_owner or self._may_write(author)
        return self._trusted.setdefault(author, False)

    def _may_write(self, author: str) -> bool:
        """Ask whether an author has write access, since a member or a collaborator may only have read."""
        try:
            found = self._api.get(f"{self._link.api_path}/collaborators/{quote(author, safe='')}/permission")
        except RefusedError as refusal:
            if refusal.status not in (403, 404):
                raise
            return False
        return found.get("permission") in ("admin", "maintain", "write")

    @cached_property
    def _own_login(self) -> str:
        if not self._api.site.token()[0]:
            return ""
        try:
            return optional(self._api.get("user"), "login", str, "").lower()
        except RefusedError:
            # A workflow's token may not ask who it is.
            return "github-actions[bot]" if os.environ.get("GITHUB_ACTIONS") == "true" else ""


def target(checkout: Checkout, issue: str, repository: str = "") -> Link | None:
    """Return the issue for a URL or a number, or else the issue or pull request that started this run."""
    issue = issue or _triggering_number()
    if not issue.isdecimal():
        return Link.parse(issue) if issue else None
    if not (home := Sites(checkout).home()):
        raise InputError(f"this clone names no repository on GitHub; give the URL of issue {issue}")
    return Link.parse(f"https://{home.host}/{repository or home.name}/issues/{issue}")


def render(id: str, text: str) -> str:
    """Return a comment's body. Text that gh-aw's format would alter also goes in a hidden, exact copy."""
    shown, exact = _readable(text), ""
    if shown != text:
        exact = f"<!-- stilltrue-exact: {base64.b64encode(zlib.compress(text.encode())).decode()} -->\n"
    content = shown or "\n"
    return f"### Comment Memory\n\n{_FENCE}{_TAG}:{id}\n{content}{_FENCE}\n\n{exact}{_MARKER} stilltrue -->"


def parse(body: str, id: str) -> str | None:
    memory = _memory(body)
    return memory[1] if memory and memory[0] == id else None


def is_flagged(comment: Comment) -> bool:
    """Return whether gh-aw put a warning banner on a comment."""
    return not re.match(_START, optional(comment.entry, "body", str, ""))


def _memory(body: str) -> tuple[str, str] | None:
    """Return a comment's memory id and text. Only the first block counts, as others may be in that text."""
    body = body.replace("\r\n", "\n").encode(errors="replace").decode()
    if not re.match(_START, body):
        banner = re.match(_BANNER, body) if _MARKER in body else None
        banner = banner or re.match(_ALERT, body)
        body = body[banner.end() :] if banner else ""
    opener = re.match(_START, body) and re.search(rf"(?m)^`{{6,}}{_TAG}:|<{_TAG} ", body)
    block = re.compile(_BLOCK).match(body, opener.start()) if opener else None
    if not block:
        return None
    id = (block["id"] or block["old_id"] or "").strip()
    old_text = re.sub(rf"(?s)\A\s*{_FENCE}[^\n]*\n(.*)\n{_FENCE}\s*\Z", r"\1", block["old_text"] or "")
    shown = _trimmed(block["text"] or old_text)
    if packed := re.search(r"<!-- stilltrue-exact: (\S+) -->", body[block.end() :]):
        with suppress(ValueError, zlib.error):
            exact = zlib.decompressobj().decompress(base64.b64decode(packed[1]), _MAX_EXACT_BYTES).decode()
            # What people can see wins, so an edit by hand counts.
            if _readable(exact) == shown:
                return id, exact
    return id, shown


def _size(text: str) -> int:
    """Return the size of the file that gh-aw would restore from this text."""
    return len(_readable(text).encode()) or 1


def _readable(text: str) -> str:
    text = re.sub(r"[\0-\x08\x0b-\x1f\x7f\ufeff]", "", text)
    return _trimmed(re.sub("`{6,}", "`" * 5, text).replace(_TAG, "gh-aw comment memory"))


def _trimmed(text: str) -> str:
    return f"{text.strip()}\n" if text.strip() else ""


def _author(entry: Json) -> str:
    return optional(optional(entry, "user", dict, {}), "login", str, "").lower()


def _triggering_number() -> str:
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        with open(os.environ["GITHUB_EVENT_PATH"], encoding="utf-8") as file:
            event = json.load(file)
        if group := event.get("merge_group"):
            return actions.queued(group["head_ref"])[0]
        return str(int((event.get("issue") or event["pull_request"])["number"]))
    return ""
