"""Composes the text of an imported list item from its own words and the context that gives them meaning."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from stilltrue import screen
from stilltrue.memory.drafts import MAX_CHARACTERS

_MIN_LEAD, _MAX_LEAD = 80, 400
_MAX_CHILDREN = 100
_BOX = re.compile(r"\[([ xX])\] ")
_BOXES = {" ": "[ ] (not done) ", "x": "[x] "}
_STRUCK = re.compile(r"~~[^~]+~~\W*|<(del|s|strike)>.*</\1>\W*")


class Item(NamedTuple):
    """This is a list item that is ready to be stored as a memory."""

    line: int
    text: str
    subject: str
    words: str
    """The item's own words, without its context or its tick box."""
    other_wordings: tuple[str, ...]
    """The texts that an earlier import may have stored for it, with less context or the opposite tick."""


@dataclass(eq=False)
class Block:
    """This is a list item, paragraph or piece of code, which is filled in as the file is read."""

    line: int
    subject: str
    context: tuple[str, ...]
    """The headings and lead-ins above it."""
    parent: "Block | None" = None
    parts: list[str] = field(default_factory=list)
    children: list["Block"] = field(default_factory=list)
    closing: list[str] = field(default_factory=list)
    """A paragraph after the list that refers back to it."""
    swallowed: list[str] = field(default_factory=list)
    """The next list's lead-in, if Markdown reads that as the end of this item."""

    @property
    def own(self) -> str:
        return "\n".join(self.parts).strip()


def to_item(block: Block) -> Item:
    words = _unboxed(block.own)
    context = "".join(f"{each} " for each in (*block.context, *_parent_lead_ins(block)))
    # A child can take back what its parent says.
    notes = [shortened(_children_text(block))] if _children_text(block) else []
    after = "".join(f" ({note})" for note in (*notes, *block.closing))
    if len(block.own + after) > MAX_CHARACTERS["text"] - _MAX_LEAD:
        after = ""
    own = _marked(block.own) + after
    room = MAX_CHARACTERS["text"] - len(own)
    if _MIN_LEAD < room < len(context):
        context = f"{_clipped(context.rstrip(), room - 1)} "
    text, wordings = context + own, [_without_context(block)]
    if _BOX.match(block.own):
        wordings += [f"{context}{mark}{words}{after}" for mark in _BOXES.values()]
    others = tuple(wording for wording in wordings if wording != text)
    return Item(line=block.line, text=text, subject=block.subject, words=words, other_wordings=others)


def _children_text(block: Block) -> str:
    children = ((_marked(child.own), _children_text(child)) for child in block.children[:_MAX_CHILDREN])
    return "; ".join(f"{as_lead(own)} {below}" if below else own for own, below in children if own or below)


def _parent_lead_ins(block: Block) -> list[str]:
    if not block.parent:
        return []
    own = _marked(block.parent.own)
    words = as_lead(own if only_introduces(block.parent) else _clipped(own, _MAX_LEAD))
    return [*_parent_lead_ins(block.parent), words] if own else _parent_lead_ins(block.parent)


def _without_context(block: Block) -> str:
    """Return the item's text as version 0.1.0 stored it."""
    own = " ".join((_unboxed(block.own), *block.swallowed))
    if block.parent and only_introduces(block.parent):
        return f"{_without_context(block.parent)} {own}"
    return own


def only_introduces(block: Block) -> bool:
    """Return whether a block is only a lead-in to its children, such as "Never:"."""
    return bool(block.children) and block.own.rstrip("*_").endswith(":")


def _marked(own: str) -> str:
    """Spell out what a tick box or a strike-through says, which a reader of one line could overlook."""
    box, words = _BOX.match(own), _unboxed(own)
    struck = "(struck out) " if _STRUCK.fullmatch(words) else ""
    return f"{_BOXES[box[1].lower()] if box else ''}{struck}{words}"


def _unboxed(own: str) -> str:
    return own[4:] if _BOX.match(own) else own


def lead_in(text: str) -> str:
    return as_lead(shortened(text)) if text.strip() else ""


def shortened(text: str) -> str:
    """Clip the prose around a list, and mask it, so that an address in it cannot get the list refused."""
    return _clipped(screen.mask(text), _MAX_LEAD)


def _clipped(text: str, limit: int) -> str:
    """Keep the start and the end of a long text, which is where a passage says what it is about."""
    half = limit // 2 - 2
    return text if len(text) <= limit else f"{text[:half]} … {text[-half:]}"


def ends_in_colon(text: str) -> bool:
    return text.rstrip("*_ ").endswith((":", "\uff1a"))


def as_lead(text: str) -> str:
    """End a text with a colon. After a full stop, what follows would read as a sentence of its own."""
    text = " ".join(text.split())
    return text if ends_in_colon(text) else f"{text.rstrip('.。')}:"
