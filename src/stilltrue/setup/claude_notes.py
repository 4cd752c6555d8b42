"""Finds the notes that Claude Code keeps for a project, and offers each claim in them as a memory.

Each stands alone, so one that is refused does not hold back the rest.
"""

import glob
import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from functools import cached_property, partial
from typing import Literal, NamedTuple

from stilltrue import config, repository, screen
from stilltrue.base import markdown, textfile
from stilltrue.citations import Checker, Citations, Target
from stilltrue.errors import InputError, warn
from stilltrue.git import Checkout
from stilltrue.instructions.mentions import Mention, has_ending, mentions
from stilltrue.memory import drafts, outline, similar
from stilltrue.memory.record import Content
from stilltrue.memory.results import NearDuplicateError, Written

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
    item: outline.Item | None = None
    """What it was made from, if its text has words from elsewhere in the file."""
    replaces: str = ""
    """The id of a memory that has the note's words without their context."""


def notes_folder(checkout: Checkout) -> str:
    """Return the project's memory folder, or an empty string. All worktrees share the main one's."""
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


def read_notes(folder: str) -> Iterator[Note]:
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
        text = f"{outline.as_lead(title)}\n{note.text}"
        if title and _LIST.match(note.text) and len(text) <= drafts.MAX_CHARACTERS["text"]:
            yield note._replace(text=text, item=outline.Item(1, text, note.subject, note.text, (note.text,)))
        elif note.text:
            yield note
        return
    for item in outline.items(body, name, title=title, paragraphs=True):
        yield note._replace(line=item.line, text=item.text, subject=item.subject or note.subject, item=item)


_MAX_CITATIONS = 5
_MAX_FILES_PARSED = 20


class Proposer:
    def __init__(self, checkout: Checkout, checker: Checker) -> None:
        self._checkout = checkout
        self._checker = checker

    def citations(self, text: str) -> tuple[str, ...]:
        """A name that could mean several things is not cited. A note about deleted code is refused."""
        # One plain word is too vague for lint to call missing, but can be cited where it is defined.
        named = [*mentions(text), *(Mention(0, "", word) for word in re.findall(r"`([A-Za-z]{3,})`", text))]
        places = {each.path: self._place(each.path) for each in named if each.path}
        paths = list(dict.fromkeys(filter(None, places.values())))
        symbols = {
            (path, each.symbol)
            for each in named
            if each.symbol and (path := self._home(each.symbol, [places.get(each.path, "")], paths))
        }
        cites = [f"{path}::{symbol}" for path, symbol in sorted(symbols)]
        for path in paths:
            if path not in dict(symbols):
                cites.append(f"exists:{path}" if os.path.isdir(self._full(path)) else path)
        for name, path in places.items():
            if not path and has_ending(name) and self._was_deleted(name):
                raise InputError(f"it names {name}, which is gone")
        return tuple(filter(self._can_cite, cites))[:_MAX_CITATIONS]

    def _place(self, name: str) -> str:
        """Accept only a path that git would track, since a teammate has no copy of the rest."""
        with suppress(InputError):
            path = self._checkout.relative(name, self._checkout.root)
            if any(f"{file}/".startswith(f"{path}/") for file in self._files):
                return path
        endings = [file for file in self._files if file.endswith(f"/{name}")]
        return endings[0] if len(endings) == 1 else ""

    def _home(self, symbol: str, *nearest: Sequence[str]) -> str:
        """Return the one file that defines a symbol, looking first among those that the note names."""
        for paths in nearest:
            if defining := self._defining(symbol, paths):
                return defining[0] if len(defining) == 1 else ""
        word = symbol.replace("::", ".").replace("#", ".").rpartition(".")[2]
        found = self._checkout.run("grep", "-zlwFI", "--untracked", "-e", word, ok=(0, 1))
        paths = os.fsdecode(found).split("\0")[:-1]
        defining = self._defining(symbol, paths) if len(paths) <= _MAX_FILES_PARSED else []
        return defining[0] if len(defining) == 1 else ""

    def _defining(self, symbol: str, paths: Sequence[str]) -> list[str]:
        code = (path for path in paths if path in self._files and not path.endswith(".md"))
        return [path for path in code if self._can_cite(f"{path}::{symbol}")]

    def _was_deleted(self, name: str) -> bool:
        if os.path.isabs(name) or ".." in name or os.path.lexists(self._full(name)):
            return False
        return bool(self._checkout.text("rev-list", "-1", "HEAD", "--", f":(literal){name}", ok=(0, 128)))

    def _can_cite(self, cite: str) -> bool:
        try:
            self._checker.make(Target.parse(cite, self._checkout, self._checkout.root))
        except InputError:
            return False
        return True

    def _full(self, path: str) -> str:
        return os.path.join(self._checkout.root, path)

    @cached_property
    def _files(self) -> set[str]:
        listed = self._checkout.names("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        return {path for path in listed if os.path.lexists(self._full(path))}


# A model wrote the notes, so they get an agent's standing and not that of the person who imports them.
_AGENT = "claude"


class Offer(NamedTuple):
    note: Note
    citations: tuple[str, ...] = ()
    status: Literal["proposed", "imported", "skipped"] = "proposed"
    reason: str = ""
    """Why it was skipped."""


def offers(checkout: Checkout) -> list[Offer]:
    """Return the notes that are not memories yet, with the citations that each would get."""
    if not (folder := notes_folder(checkout)):
        return []
    with repository.open(checkout.root, agent="") as opened:
        if not opened.memory.status().enabled:
            return []
        memories = opened.memory.list()
    known = {memory.text for memory in memories}
    notes = list(read_notes(folder))
    texts = {note.text for note in notes}
    copies = {(each.text, each.subject): each.id for each in memories if each.text not in texts}
    offered = []
    with closing(Citations(checkout)) as citations, citations.checker() as checker:
        proposer = Proposer(checkout, checker)
        for note in notes:
            copy = _take_copy(note, copies)
            if copy or note.text not in known:
                offered.append(_offer(note._replace(replaces=copy), proposer))
    return offered


def accept(checkout: Checkout, offered: Sequence[Offer]) -> list[Offer]:
    with repository.open(checkout.root, agent=_AGENT) as opened:
        return [_store(opened, offer) if offer.status == "proposed" else offer for offer in offered]


def _take_copy(note: Note, copies: dict[tuple[str, str], str]) -> str:
    if not note.item:
        return ""
    for wording in note.item.other_wordings:
        if id := copies.pop((wording, note.subject[: drafts.MAX_NAME_CHARACTERS]), ""):
            return id
    return ""


def _offer(note: Note, proposer: Proposer) -> Offer:
    note = note._replace(subject=note.subject[: drafts.MAX_NAME_CHARACTERS])
    try:
        drafts.checked(Content(note.text, subject=note.subject), cited=False)
        return Offer(note, () if note.personal else proposer.citations(note.text))
    except InputError as error:
        return _skipped(note, str(error))


def _store(opened: repository.Repository, offer: Offer) -> Offer:
    note = offer.note
    try:
        written = _write(opened, offer)
    except NearDuplicateError as error:
        return _skipped(note, f"memory {error.similar.other[:8]} says nearly the same")
    except InputError as error:
        return _skipped(note, str(error))
    if written.duplicate:
        return _skipped(note, f"memory {written.memory.id[:8]} says the same")
    return offer._replace(status="imported")


def _write(opened: repository.Repository, offer: Offer) -> Written:
    note = offer.note
    if note.replaces:
        return opened.memory.revise(note.replaces, note.text)
    kind = "preference" if note.personal else "fact"
    remember = partial(
        opened.memory.remember, note.text, cite=offer.citations, kind=kind, subject=note.subject
    )
    try:
        return remember()
    except NearDuplicateError as error:
        if not note.item or _say_the_same(note.text, error.similar.text):
            raise
    return remember(keep_both=True)


def _say_the_same(text: str, other: str) -> bool:
    """Return the items of a list start with the same context, which does not make them alike."""
    while ": " in text and other.startswith(lead := text.partition(": ")[0] + ": "):
        text, other = text.removeprefix(lead), other.removeprefix(lead)
    return bool(similar.alike({"other": other, "new": text}, {"new"})["new"])


def _skipped(note: Note, reason: str) -> Offer:
    """Its text may be a secret, and is not shown."""
    return Offer(note._replace(text="", subject="", item=None), (), "skipped", screen.mask(reason))
