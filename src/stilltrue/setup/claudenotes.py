"""Finding the notes that Claude Code keeps for a project, and reading them one claim at a time."""

import glob
import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from stilltrue import config
from stilltrue.base import markdown, textfile
from stilltrue.errors import InputError, warn
from stilltrue.git import Checkout
from stilltrue.memory import drafts, itemtext, outline

_LONGEST_NAME = 200
_LIST = re.compile(r"(?:[-*+]|\d+[.)])\s")
_POINTER = re.compile(r"(?:\*\*)?\[[^\]]*\]\((?:\./)?([^)]+\.md)\)")


class Note(NamedTuple):
    file: str
    line: int
    text: str
    subject: str
    personal: bool
    """It describes the user, and must not reach a store that can be shared."""
    item: itemtext.Item | None = None
    """What it was made from, if its text has words from elsewhere in the file."""
    replaces: str = ""
    """The id of a memory that has the note's words without their context."""


def folder(checkout: Checkout) -> str:
    """The project's memory folder, or an empty string. All worktrees share the main one's."""
    home = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")
    settings = (os.path.join(checkout.root, ".claude/settings.local.json"), f"{home}/settings.json")
    candidates = [_chosen_in(path) for path in settings]
    main, git_name = os.path.split(checkout.common_dir)
    for root in (main, checkout.root) if git_name == ".git" else (checkout.root,):
        name = re.sub(r"[^a-zA-Z0-9]", "-", root)
        # Claude cuts a long name and adds a hash, so it is known only if one folder starts that way.
        pattern = name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}-*"
        found = glob.glob(os.path.join(glob.escape(home), "projects", pattern, "memory"))
        candidates += found if len(found) == 1 else []
    return next(filter(os.path.isdir, candidates), "")


def read(folder: str) -> Iterator[Note]:
    names = sorted(glob.glob("**/*.md", root_dir=folder, recursive=True))
    for name in names:
        try:
            text = textfile.read(os.path.join(folder, name), config.MAX_BYTES, name)
        except InputError as error:
            warn(f"skipping one of Claude Code's notes: {error}")
            continue
        for note in _notes(name, text):
            # The index only points to the other files.
            if not (
                (pointer := _POINTER.match(note.item.words if note.item else note.text))
                and pointer[1] in names
            ):
                yield note


def _chosen_in(settings: str) -> str:
    with suppress(InputError, ValueError, RecursionError):
        match json.loads(textfile.read(settings, config.MAX_BYTES)):
            case {"autoMemoryDirectory": str(path)}:
                return os.path.expanduser(path)
    return ""


def _notes(name: str, text: str) -> Iterator[Note]:
    """A file with front matter is one note. In any other, or a long one, each item and paragraph is."""
    front = markdown.front_matter(text)
    # A model wrote this, so it may not be valid YAML.
    header = dict(
        re.findall(
            r"""(?m)^\s*(name|description|type): *["']?(.*?)["']?\s*$""", front.header if front else ""
        )
    )
    body = front.body_in_place() if front else text
    note = Note(name, 1, body.strip(), header.get("name", ""), header.get("type", "").lower() == "user")
    title = header.get("description") or note.subject
    if front and len(note.text) <= drafts.MAX_CHARACTERS["text"]:
        # Only the front matter says what a bare list is a list of.
        text = f"{itemtext.as_lead(title)}\n{note.text}"
        if title and _LIST.match(note.text) and len(text) <= drafts.MAX_CHARACTERS["text"]:
            yield note._replace(text=text, item=itemtext.Item(1, text, note.subject, note.text, (note.text,)))
        elif note.text:
            yield note
        return
    for item in outline.items(body, name, title=title, paragraphs=True):
        yield note._replace(line=item.line, text=item.text, subject=item.subject or note.subject, item=item)
