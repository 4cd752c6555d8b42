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
from stilltrue.notes import language, places
from stilltrue.notes.places import Place

ONLY_IN = "Only in the repository "
_MAX_CODEX_BYTES = 16 * 2**20
_LIST = re.compile(r"(?:[-*+]|\d+[.)])\s")
_INDEX = "MEMORY.md"
_LINK = re.compile(r"(?:\*\*)?\[[^\]]*\]\((?:\./)?([^)]+\.md)\)")
_FILE_NAME = re.compile(r"[\w./-]+\.md\b")
_USERS_FILE = re.compile(r"(?i)user(?:[_-](?:role|profile|background|info|pref\w*))?\.md|.*preferences\.md")
# Claude Code starts a file's name with the note's type, which is English whatever the note's language.
_USERS_PATH = re.compile(r"(?i)(?:^|/)(?:user[_/]|personal/|private/)")
_PROJECTS_PATH = re.compile(r"(?i)(?:^|/)(?:(?:project|reference)[_/]|team/)")
_PROJECT_TYPES = ("project", "reference")
_USERS_HEADING = re.compile(
    r"(?i)(?:^|: )\W*(?:(?:about (?:the )?)?user(?:'s)?(?: (?:profile|context|info\w*|notes|background))?"
    r"|about me|personal(?: \w+)?|(?:[\w'&]+ ){0,3}preferences?(?: (?:and|&) \w+)?)\W*:"
)
_ON_THE_USER = re.compile(
    r"(?im)(?:^|[.:] )\W*(?:the )?user (?:(?:\w+ly )?(?:prefers|wants|likes|dislikes|hates)|is an?|is new)\b"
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
    added: str = ""
    """The words that were put at the start of its text, to say where it applies."""
    type: str = ""
    """What its host says it is, in front matter or by the section that it is in."""
    unsure: bool = False
    """Nothing tells whether it is personal, so only the user's word can share it."""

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
    found: list[Note] = []
    for name in names:
        try:
            path = os.path.join(place.folder, name)
            if place.host == "codex":
                found += list(_codex_notes(name, textfile.read(path, _MAX_CODEX_BYTES, name), roots))
            else:
                found += list(_notes(place.host, name, textfile.read(path, config.MAX_BYTES, name)))
        except InputError as error:
            warn(f"skipping one of {places.TITLES[place.host]}'s notes: {error}")
    # A note of a few words shows its language only together with the rest of its file.
    texts = ("\n".join(note.words for note in found if note.file == name) for name in names)
    foreign_files = {name for name, text in zip(names, texts, strict=True) if language.is_foreign(text)}
    # A line that names a personal file is apt to sum it up.
    personal_files = {note.file for note in found if note.personal or _is_about_the_user(note)} - {_INDEX}
    for note in (each._replace(subject=each.subject[: drafts.MAX_NAME_CHARACTERS]) for each in found):
        if _is_pointer(note, place, names, checkout.root):
            continue
        if place.reach == "global" or (note.personal and place.host == "claude"):
            yield note._replace(personal=True)
        elif (
            place.reach == "private"
            or note.personal
            or _is_about_the_user(note)
            or not personal_files.isdisjoint(_files_named(note.text, place))
        ):
            yield _only_in(roots[0], note)
        else:
            is_foreign = note.file in foreign_files or language.is_foreign(note.words)
            yield note._replace(unsure=is_foreign and not _is_marked_as_the_projects(note))


def as_personal(checkout: Checkout, note: Note) -> Note:
    return _only_in(places.roots(checkout)[0], note)


def _only_in(root: str, note: Note) -> Note:
    """Preferences are served in every repository, so one about this repository has to say so."""
    added = f"{ONLY_IN}{os.path.basename(root)}: "
    return note._replace(text=added + note.text, personal=True, added=added, unsure=False)


def _is_marked_as_the_projects(note: Note) -> bool:
    return note.type in _PROJECT_TYPES if note.type else bool(_PROJECTS_PATH.search(note.file))


def _is_about_the_user(note: Note) -> bool:
    """Return whether a note's file name, headings or words say so. In doubt, it is kept from the team."""
    return bool(
        (_USERS_PATH.search(note.file) and note.type not in _PROJECT_TYPES)
        or _USERS_FILE.fullmatch(os.path.basename(note.file))
        or _USERS_HEADING.search(note.text.partition(note.words)[0])
        or _ON_THE_USER.search(note.text)
    )


def _is_pointer(note: Note, place: Place, names: Sequence[str], root: str) -> bool:
    """Return whether a note only sums up another of the host's files, as the lines of an index do."""
    link = _LINK.match(note.words)
    if link and link[1].removeprefix(place.folder + os.sep) in names:
        return True
    if note.file != _INDEX:
        return False
    if link:
        # The host has deleted that file, so nothing says any longer whether it was personal.
        return "/" not in link[1] and not os.path.exists(os.path.join(root, link[1]))
    first = _FILE_NAME.match(note.words.lstrip("`*["))
    return bool(first and _files_named(first[0], place)[0] in names)


def _files_named(text: str, place: Place) -> list[str]:
    return [name.removeprefix(place.folder + os.sep).removeprefix("./") for name in _FILE_NAME.findall(text)]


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
    its_type = re.split(r"\W", header.get("type", "").lower())[0]
    note = Note(host, name, 1, body.strip(), header.get("name", ""), its_type == "user", type=its_type)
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
        yield note._replace(line=item.line, text=item.text, subject=item.subject or note.subject, item=item)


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
                    note = Note("codex", name, line + item.line, item.text, group, is_personal, item)
                    yield note._replace(type="user" if is_personal else "project")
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
