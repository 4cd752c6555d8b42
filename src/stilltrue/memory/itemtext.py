"""The text of an imported list item: its own words, between those that give them their meaning."""

import re
from typing import NamedTuple

from stilltrue import screen
from stilltrue.memory.drafts import MAX_CHARACTERS

_MIN_LEAD, _MAX_LEAD = 80, 400
_MAX_CHILDREN = 100
_BOX = re.compile(r"\[([ xX])\] ")
_BOXES = {" ": "[ ] (not done) ", "x": "[x] "}
_STRUCK = re.compile(r"~~[^~]+~~\W*|<(del|s|strike)>.*</\1>\W*")


class Item(NamedTuple):
    line: int
    text: str
    subject: str
    words: str
    """Its own, without context or box."""
    other_wordings: tuple[str, ...]
    """How an earlier import may have stored it: with less context, or with its box the other way."""


class Entry(NamedTuple):
    line: int
    subject: str
    context: tuple[str, ...]
    parent: "Entry | None"
    parts: list[str]
    children: list["Entry"]
    closing: list[str]
    """A paragraph after the list that speaks of it."""
    swallowed: list[str]
    """The next list's lead-in, if Markdown reads that as the end of this item."""

    @property
    def own(self) -> str:
        return "\n".join(self.parts).strip()


def item(entry: Entry) -> Item:
    words = _unboxed(entry.own)
    context = " ".join((*entry.context, *_parents(entry), ""))
    # A child can take back what its parent says.
    notes = [shortened(_below(entry))] if _below(entry) else []
    after = "".join(f" ({note})" for note in (*notes, *entry.closing))
    if len(entry.own + after) > MAX_CHARACTERS["text"] - _MAX_LEAD:
        after = ""
    own = _marked(entry.own) + after
    room = MAX_CHARACTERS["text"] - len(own)
    if _MIN_LEAD < room < len(context):
        context = f"{_clipped(context.rstrip(), room - 1)} "
    ticks = [f"{context}{mark}{words}{after}" for mark in _BOXES.values()] if words != entry.own else []
    others = tuple(each for each in (_bare(entry), *ticks) if each != context + own)
    return Item(entry.line, context + own, entry.subject, words, others)


def _below(entry: Entry) -> str:
    children = ((_marked(child.own), _below(child)) for child in entry.children[:_MAX_CHILDREN])
    return "; ".join(f"{as_lead(own)} {below}" if below else own for own, below in children if own or below)


def _parents(entry: Entry) -> list[str]:
    if not entry.parent:
        return []
    own = _marked(entry.parent.own)
    words = as_lead(own if only_leads(entry.parent) else _clipped(own, _MAX_LEAD))
    return [*_parents(entry.parent), words] if own else _parents(entry.parent)


def _bare(entry: Entry) -> str:
    """The item as version 0.1.0 stored it."""
    own = " ".join((_unboxed(entry.own), *entry.swallowed))
    return f"{_bare(entry.parent)} {own}" if entry.parent and only_leads(entry.parent) else own


def only_leads(entry: Entry) -> bool:
    return bool(entry.children) and entry.own.rstrip("*_").endswith(":")


def _marked(own: str) -> str:
    """The text with what its box or its strike says, which a reader of one line could overlook."""
    box, words = _BOX.match(own), _unboxed(own)
    struck = "(struck out) " if _STRUCK.fullmatch(words) else ""
    return f"{_BOXES[box[1].lower()] if box else ''}{struck}{words}"


def _unboxed(own: str) -> str:
    return own[4:] if _BOX.match(own) else own


def lead(text: str) -> str:
    return as_lead(shortened(text)) if text.strip() else ""


def shortened(text: str) -> str:
    """An address in the prose around a list must not keep the list out."""
    return _clipped(screen.mask(text), _MAX_LEAD)


def _clipped(text: str, most: int) -> str:
    """The start and the end, which is where a passage says what it is about."""
    half = most // 2 - 2
    return text if len(text) <= most else f"{text[:half]} … {text[-half:]}"


def ends_in_colon(text: str) -> bool:
    return text.rstrip("*_ ").endswith((":", "\uff1a"))


def as_lead(text: str) -> str:
    """The text, ending in a colon. After a full stop, what follows would read as a sentence of its own."""
    text = " ".join(text.split())
    return text if ends_in_colon(text) else f"{text.rstrip('.。')}:"
