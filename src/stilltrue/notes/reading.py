"""Reads a host's files as notes that each stand alone, and tells which of them are personal."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from stilltrue import config
from stilltrue.base import digests, markdown, textfile
from stilltrue.errors import InputError, warn
from stilltrue.git import Checkout
from stilltrue.memory import drafts, outline
from stilltrue.notes import places
from stilltrue.notes.places import Place

_MAX_CODEX_BYTES = 16 * 2**20
_LIST = re.compile(r"(?:[-*+]|\d+[.)])\s")
_POINTER = re.compile(r"(?:\*\*)?\[[^\]]*\]\((?:\./)?([^)]+\.md)\)")
_ABOUT_THE_USER = re.compile(
    r"(?i)(?:^|: )\W*(?:(?:about (?:the )?)?user(?:'s)?(?: (?:preferences?|profile|context|info\w*))?"
    r"|about me|personal(?: \w+)?)\W*:"
)
_CODEX_SECTIONS = ("User preferences", "Reusable knowledge", "Failures and how to do differently")


class Note(NamedTuple):
    host: str
    file: str
    line: int
    text: str
    subject: str = ""
    personal: bool = False
    """It is private or global, and must not reach a store that can be shared."""
    item: outline.Item | None = None
    """What it was made from, if its text has words from elsewhere in the file."""

    @property
    def key(self) -> str:
        """Return what identifies the note, to whichever file or line its host moves it."""
        return digests.of_parts(self.host, self.text.split())

    @property
    def words(self) -> str:
        return self.item.words if self.item else self.text


def read(checkout: Checkout, place: Place) -> Iterator[Note]:
    """Yield the notes in order. A file that cannot be read is left out with a warning."""
    names, roots = place.files(), places.roots(checkout)
    for name in names:
        try:
            path = os.path.join(place.folder, name)
            if place.host == "codex":
                found = list(_codex_notes(name, textfile.read(path, _MAX_CODEX_BYTES, name), roots))
            else:
                found = list(_notes(place.host, name, textfile.read(path, config.MAX_BYTES, name)))
        except InputError as error:
            warn(f"skipping one of {places.TITLES[place.host]}'s notes: {error}")
            continue
        for note in found:
            # An index only points to the other files.
            if not ((pointer := _POINTER.match(note.words)) and pointer[1] in names):
                yield _placed(note, place, os.path.basename(roots[0]))


def _placed(note: Note, place: Place, project: str) -> Note:
    note = note._replace(subject=note.subject[: drafts.MAX_NAME_CHARACTERS])
    if place.reach == "private" or (note.personal and place.host == "codex"):
        # Preferences are served in every repository, so this one has to say where it applies.
        return note._replace(text=f"Only in the repository {project}: {note.text}", personal=True)
    return note._replace(personal=note.personal or place.reach == "global")


def _notes(host: str, name: str, text: str) -> Iterator[Note]:
    """A file with front matter is one note. In any other, or a long one, each item and paragraph is."""
    front = markdown.front_matter(text)
    # A model wrote this, so it may not be valid YAML.
    header = dict(
        re.findall(
            r"""(?m)^\s*(name|description|type): *["']?(.*?)["']?\s*$""", front.header if front else ""
        )
    )
    body = front.body_in_place() if front else text
    is_personal = header.get("type", "").lower() == "user"
    note = Note(host, name, 1, body.strip(), header.get("name", ""), is_personal)
    title = header.get("description") or note.subject
    if front and len(note.text) <= drafts.MAX_CHARACTERS["text"]:
        # Only the front matter says what a bare list is a list of.
        text = f"{outline.as_lead(title)}\n{note.text}"
        if title and _LIST.match(note.text) and len(text) <= drafts.MAX_CHARACTERS["text"]:
            yield note._replace(text=text, item=outline.Item(1, text, note.subject, note.text, (note.text,)))
        elif note.text:
            yield note
        return
    for item in outline.items(body, name, title=title, paragraphs=True):
        context = item.text.partition(item.words)[0]
        yield note._replace(
            line=item.line,
            text=item.text,
            subject=item.subject or note.subject,
            personal=is_personal or bool(_ABOUT_THE_USER.search(context)),
            item=item,
        )


def _codex_notes(name: str, text: str, roots: Sequence[str]) -> Iterator[Note]:
    """Yield the lessons of the groups that are about this repository alone, without their bookkeeping."""
    line = 1
    group, is_ours = "", False
    for section in re.split(r"(?m)^(?=##? )", text):
        heading, _, body = section.partition("\n")
        if heading.startswith("# "):
            group, is_ours = heading.removeprefix("# Task Group:").strip(), _applies_only_to(body, roots)
        elif is_ours and heading[3:].strip() in _CODEX_SECTIONS:
            body = re.sub(r"(?m)(?: ?\[(?:Task \d+|ad-hoc note)\])++ *$", "", body)
            is_personal = heading[3:].strip() == _CODEX_SECTIONS[0]
            for item in outline.items(body, name, paragraphs=True):
                if not item.words.startswith("Related skill"):
                    yield Note("codex", name, line + item.line, item.text, group, is_personal, item)
        line += section.count("\n")


def _applies_only_to(header: str, roots: Sequence[str]) -> bool:
    """Return whether every folder in a group's `applies_to: cwd=` is in this repository."""
    found = re.search(r"(?m)^applies_to: *cwd=([^;\n]+)", header)
    if not found:
        return False
    named = [found[1]] if os.path.isdir(found[1]) else re.split(r",? and |, ", found[1])
    folders = (os.path.expanduser(each.removeprefix("cwd=").strip("` ")) for each in named)
    return all(_is_in(folder, roots) for folder in folders)


def _is_in(folder: str, roots: Sequence[str]) -> bool:
    """A folder inside ours may be a repository of its own, and one that is gone cannot be told apart."""
    if not os.path.isabs(folder) or not os.path.isdir(folder):
        return False
    try:
        return not set(places.roots(Checkout.find(folder))).isdisjoint(roots)
    except InputError:
        return False
