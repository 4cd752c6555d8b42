"""Reads a Markdown file as notes that each stand alone.

What a list item means depends on what is above it: "Never:", a heading, a parent or a tick box. No list of
negations would hold for every language, so each note starts with all of those words.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from stilltrue import screen
from stilltrue.base import markdown
from stilltrue.errors import InputError, warn
from stilltrue.memory.drafts import MAX_CHARACTERS

if TYPE_CHECKING:
    from markdown_it.token import Token

MAX_MARKDOWN_CHARACTERS = 4 * 2**20
_MAX_ELEMENTS = 10
# Bold lines and lead-ins count as headings, at levels below Markdown's own six.
_OVER_BOLD_LEVEL, _BOLD_LEVEL, _COLON_LEVEL = 7, 8, 9
_STARTS_WITH_KEY = re.compile(r"(?:#[^\n]*\n)*+[\w-]+ *:")
_BOLD_LINE = re.compile(r"[^\w*]{0,4}(\*{1,3}|_{1,3}|<b>|<strong>)[^*]{1,200}(?:\1|</b>|</strong>)\W{0,3}")
_TAG = re.compile(r"<(/?)([A-Za-z][\w-]*)[^<>]*>")
_LAYOUT_TAGS = re.compile(
    r"(?i)div|p|span|section|center|table|t[rdh]|[uo]l|li|a|[bh]r|img|b|strong|i|em|code"
)
_ELEMENT_LABELS = {"details": "", "del": "(struck out)", "s": "(struck out)", "strike": "(struck out)"}
_REFERS_BACK = re.compile(
    r"(?i)\b(?:above|these|those|oben|obige\w*|ci-dessus|anterior\w*|acima|sopra|выше\w*)\b|以上|上記|上述"
)
_CONTINUATION = re.compile(
    r"(?i)(?:\W*\b(?:and|or|nor|also|plus|likewise|similarly|additionally|in addition|more|others?|these|too|"
    r"as well|(?:the )?same (?:goes )?for|for example|examples|e\.g|auch|außerdem|aussi|también|также)\b)+\W*"
)


class NoListError(InputError):
    """The file has prose, and no list item."""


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


def items(text: str, name: str, *, title: str = "", paragraphs: bool = False) -> list[Item]:
    """Return a file's list items, and with `paragraphs` also the paragraphs and code between them."""
    if len(text) > MAX_MARKDOWN_CHARACTERS:
        raise InputError(f"{name} is over the limit of 4 MiB for Markdown; split it, or use JSON Lines")
    front = markdown.front_matter(text)
    # Without a key at its start, it may be a list that stands between two horizontal rules.
    if front and _STARTS_WITH_KEY.match(front.header):
        named = re.search(r"(?m)^title:(.*)", front.header)
        title = named[1].strip(" \"'") if named else ""
        text = front.body_in_place()
    text = re.sub(r"(?m)^([ \t]*)[\u2022\u25e6][ \t]", r"\1- ", text.replace("\u00a0", " "))
    tokens = markdown.parser().disable("inline").parse(text)
    if markdown.is_cut_short(tokens):
        raise InputError(f"{name} has too many list items, or nests them too deeply; split or flatten it")
    reader = _Reader(re.split(r"\r\n?|\n", text), title, paragraphs)
    reader.read(tokens)
    skipped = sorted(reader.skipped)
    if skipped and not reader.blocks and not paragraphs:
        expected = "JSON Lines, or a Markdown list of '- note' lines"
        raise NoListError(f"{name}, line {skipped[0]}: expected {expected}")
    if skipped:
        listed = ", ".join(map(str, skipped[:10]))
        more = f" and {len(skipped) - 10} more" if len(skipped) > 10 else ""
        warn(f"{name}: only list items are imported; skipping line {listed}{more}")
    # Each child repeats the item that leads it, so a long one is refused before it is copied.
    limit = MAX_CHARACTERS["text"]
    for block in reader.blocks:
        if len(block.own) > limit and (block.children or not paragraphs):
            raise InputError(f"{name}, line {block.line}: the text is over the limit of {limit} characters")
    notes = (block for block in reader.blocks if block.own and not _only_introduces(block))
    return [_to_item(block) for block in notes]


class _Reader:
    """Walks the blocks in order, and keeps track of the headings and lead-ins above the next one."""

    def __init__(self, lines: Sequence[str], title: str, paragraphs: bool) -> None:
        self.blocks: list[Block] = []
        self.skipped: set[int] = set()
        self._lines, self._paragraphs = lines, paragraphs
        self._open_items: list[Block] = []
        self._subject = ""
        self._headings: dict[int, str] = {0: _lead_in(title)}
        self._tags: list[tuple[str, str, dict[int, str]]] = []
        """Each open HTML element, with its label and the headings from before it."""
        self._prose: list[tuple[int, str]] = []
        """The paragraphs since the last list or heading."""
        self._prose_lead = ""
        self._last_list: list[Block] = []
        """The last list of this section."""
        self._after_colon = False
        self._item_leads: dict[int, str] = {}
        """For each nesting level, an item such as "Never:" whose children were not indented enough."""

    def read(self, tokens: "Sequence[Token]") -> None:
        for at, token in enumerate(tokens):
            line = token.map[0] + 1 if token.map else 0
            if token.type == "list_item_open":
                self._take_item_lead(tokens, at)
                # A numbered list that starts past 1 is the rest of the one before.
                self._start_item(line, resumes=bool(tokens[at - 1].attrGet("start")))
            elif token.type == "list_item_close":
                self._open_items.pop()
            elif token.type.endswith("list_close"):
                self._item_leads.pop(token.level + 1, None)
            elif not token.content.strip():
                continue
            elif self._open_items:
                following = next((each.type for each in tokens[at + 1 : at + 12] if each.nesting >= 0), "")
                self._in_item(token, line, "list" in following)
            elif token.type == "html_block":
                self._html(token.content, line)
            elif token.type != "inline":
                self._code(token.content, line)
            elif tokens[at - 1].type == "heading_open":
                self._subject = token.content
                self._heading(int(tokens[at - 1].tag[1]), token.content)
            else:
                self._paragraph(_unwrapped(token.content), line)
        self._end_section()

    def _context(self) -> tuple[str, ...]:
        headings = (self._headings[level] for level in sorted(self._headings))
        return tuple(filter(None, (*headings, *(label for _, label, _ in self._tags))))

    def _take_item_lead(self, tokens: "Sequence[Token]", at: int) -> None:
        """Make an item that ends in a colon and has no children a lead-in, up to the next such item."""
        level = tokens[at].level
        # Only the end of one list and the start of the next may stand between the two items.
        before = tokens[at - 3] if at > 3 and tokens[at - 2].type.endswith("list_close") else tokens[at - 1]
        follows_item = self.blocks and before.type == "list_item_close" and before.level == level
        last = self.blocks[-1] if follows_item else None
        parent = self._open_items[-1] if self._open_items else None
        if last and last.parent is parent and len(last.parts) == 1 and _ends_in_colon(last.own):
            words = f"{self._item_leads.get(level, '')} {self.blocks.pop().own}"
            self._item_leads[level] = _lead_in(words.strip())
        elif _ends_in_colon(text := tokens[at + 2].content):
            # An item in lower case, after a lead-in with a capital, continues the lead-in's sentence.
            continues = text[0].islower() and not self._item_leads.get(level, "")[:1].islower()
            if not continues:
                self._item_leads.pop(level, None)

    def _start_item(self, line: int, *, resumes: bool) -> None:
        if self._prose:
            prose = " ".join(text for _, text in self._prose)
            if self._prose_lead and (resumes or _CONTINUATION.fullmatch(prose[:100])):
                prose = f"{self._prose_lead} {prose}"
            self._prose_lead = _lead_in(prose)
            self.skipped -= {number for number, _ in self._prose}
            # A paragraph that only introduces the list is no note of its own.
            if self._after_colon and self.blocks and self.blocks[-1].line == self._prose[-1][0]:
                self.blocks.pop()
            self._prose, self._last_list, self._after_colon = [], [], False
        parent = self._open_items[-1] if self._open_items else None
        context = (*self._context(), self._prose_lead) if self._prose_lead else self._context()
        block = Block(line, self._subject, (*context, *self._item_leads.values()), parent)
        if parent:
            parent.children.append(block)
        for each in (self._open_items, self.blocks, self._last_list):
            each.append(block)

    def _in_item(self, token: "Token", line: int, is_before_item: bool) -> None:
        if token.type != "inline":
            if not re.fullmatch(r"(?s)\s*<!--(?:(?!-->).)*-->\s*", token.content):
                self._open_items[-1].parts.append(token.content)
            return
        own, _, last = token.content.rpartition("\n")
        number = line + token.content.count("\n")
        # With no blank line before it, Markdown takes the next list's lead-in for the end of this item.
        is_outdented = re.match(r"(?:> ?)*+\S", self._lines[number - 1])
        if own and is_before_item and is_outdented and _could_be_lead_in(last.strip()):
            self._open_items[-1].swallowed.append(last.strip())
            self._open_items[-1].parts.append(_unwrapped(own))
            self._paragraph(last.strip(), number)
        else:
            self._open_items[-1].parts.append(_unwrapped(token.content))

    def _heading(self, level: int, text: str) -> None:
        self._end_section()
        self._headings = {each: lead for each, lead in self._headings.items() if each < level}
        self._headings[level] = _lead_in(text)

    def _end_section(self) -> None:
        """Start a new section. If the prose after the last list refers back to it, its items get that too."""
        line, text = self._prose[0] if self._prose else (0, "")
        if self._last_list and _REFERS_BACK.search(text) and not _ends_in_colon(text):
            self.skipped.discard(line)
            closing = _shortened(text)
            for block in self._last_list:
                block.closing.append(closing)
        self._prose, self._prose_lead, self._last_list, self._after_colon = [], "", [], False

    def _paragraph(self, text: str, line: int) -> None:
        if _BOLD_LINE.fullmatch(text) and not (self._paragraphs and text.rstrip("*_").endswith(".")):
            # Straight after a lead-in or another bold line, it names a part of what that one introduces.
            if self._prose and (self._after_colon or not self._last_list):
                self._make_prose_a_heading(_OVER_BOLD_LEVEL)
            elif _BOLD_LEVEL in self._headings and not self._prose and not self._last_list:
                self._headings[_OVER_BOLD_LEVEL] = self._headings[_BOLD_LEVEL]
            self._heading(_BOLD_LEVEL, text)
            return
        if self._after_colon:
            self._make_prose_a_heading(_COLON_LEVEL)
        if self._paragraphs:
            self.blocks.append(Block(line, self._subject, self._context(), parts=[text]))
        else:
            self.skipped.add(line)
        if not text.startswith("|"):
            self._prose.append((line, text))
        self._after_colon = _ends_in_colon(text)

    def _make_prose_a_heading(self, level: int) -> None:
        """Treat a lead-in with no list straight after it as a heading for the rest of its section."""
        lines = {number for number, _ in self._prose}
        self.skipped -= lines
        if self._after_colon and self.blocks and self.blocks[-1].line in lines:
            self.blocks.pop()
        self._heading(level, " ".join(text for _, text in self._prose))

    def _code(self, code: str, line: int) -> None:
        """Add code to the note before it, if the section has one."""
        self._after_colon = False
        if not self._paragraphs:
            self.skipped.add(line)
        elif self.blocks and (self._prose or self._last_list):
            self.blocks[-1].parts.append(code)
        else:
            self.blocks.append(Block(line, self._subject, self._context(), parts=[code]))

    def _html(self, html: str, line: int) -> None:
        html = re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", html)
        if re.search(r"(?m)^\s*(?:[-*+] |<li)", html):
            # Markdown sees no list here, so none is imported.
            self.skipped.add(line)
        for text, closes, tag in _split_at_tags(html):
            if text and closes and tag == "summary" and self._tags:
                name, _, headings = self._tags[-1]
                self._tags[-1] = name, _lead_in(text), headings
            elif text and closes and re.fullmatch("h[1-6]", tag):
                self._heading(int(tag[1]), text)
            elif text and line not in self.skipped:
                self._paragraph(text, line)
            if tag and not re.fullmatch("summary|h[1-6]", tag):
                self._element(tag, closes)

    def _element(self, tag: str, closes: bool) -> None:
        if not closes and len(self._tags) < _MAX_ELEMENTS:
            self._tags.append((tag, _ELEMENT_LABELS.get(tag, f"{tag}:"), dict(self._headings)))
        elif closes and self._tags and self._tags[-1][0] == tag:
            self._headings = self._tags.pop()[2]


def _split_at_tags(html: str) -> Iterator[tuple[str, bool, str]]:
    """Yield the text before each tag that is not only layout, whether the tag closes, and its name."""
    html = _TAG.sub(
        lambda tag: " " if _LAYOUT_TAGS.fullmatch(tag[2]) or tag[0].endswith("/>") else tag[0], html
    )
    done = 0
    for tag in _TAG.finditer(html):
        yield " ".join(html[done : tag.start()].split()), bool(tag[1]), tag[2].lower()
        done = tag.end()
    yield " ".join(html[done:].split()), False, ""


def _could_be_lead_in(line: str) -> bool:
    is_title = len(line) <= 40 and not line[0].islower() and not re.search(r"[.`。]", line)
    return is_title or _ends_in_colon(line) or bool(_BOLD_LINE.fullmatch(line))


def _unwrapped(text: str) -> str:
    return " ".join(map(str.strip, text.split("\n")))


# The text of an item.

_MIN_LEAD, _MAX_LEAD = 80, 400
_MAX_CHILDREN = 100
_BOX = re.compile(r"\[([ xX])\] ")
_BOXES = {" ": "[ ] (not done) ", "x": "[x] "}
_STRUCK = re.compile(r"~~[^~]+~~\W*|<(del|s|strike)>.*</\1>\W*")


def _to_item(block: Block) -> Item:
    words = _unboxed(block.own)
    context = "".join(f"{each} " for each in (*block.context, *_parent_lead_ins(block)))
    # A child can take back what its parent says.
    notes = [_shortened(_children_text(block))] if _children_text(block) else []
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
    words = as_lead(own if _only_introduces(block.parent) else _clipped(own, _MAX_LEAD))
    return [*_parent_lead_ins(block.parent), words] if own else _parent_lead_ins(block.parent)


def _without_context(block: Block) -> str:
    """Return the item's text as version 0.1.0 stored it."""
    own = " ".join((_unboxed(block.own), *block.swallowed))
    if block.parent and _only_introduces(block.parent):
        return f"{_without_context(block.parent)} {own}"
    return own


def _only_introduces(block: Block) -> bool:
    """Return whether a block is only a lead-in to its children, such as "Never:"."""
    return bool(block.children) and block.own.rstrip("*_").endswith(":")


def _marked(own: str) -> str:
    """Spell out what a tick box or a strike-through says, which a reader of one line could overlook."""
    box, words = _BOX.match(own), _unboxed(own)
    struck = "(struck out) " if _STRUCK.fullmatch(words) else ""
    return f"{_BOXES[box[1].lower()] if box else ''}{struck}{words}"


def _unboxed(own: str) -> str:
    return own[4:] if _BOX.match(own) else own


def _lead_in(text: str) -> str:
    return as_lead(_shortened(text)) if text.strip() else ""


def _shortened(text: str) -> str:
    """Clip the prose around a list, and mask it, so that an address in it cannot get the list refused."""
    return _clipped(screen.mask(text), _MAX_LEAD)


def _clipped(text: str, limit: int) -> str:
    """Keep the start and the end of a long text, which is where a passage says what it is about."""
    half = limit // 2 - 2
    return text if len(text) <= limit else f"{text[:half]} … {text[-half:]}"


def _ends_in_colon(text: str) -> bool:
    return text.rstrip("*_ ").endswith((":", "\uff1a"))


def as_lead(text: str) -> str:
    """End a text with a colon. After a full stop, what follows would read as a sentence of its own."""
    text = " ".join(text.split())
    return text if _ends_in_colon(text) else f"{text.rstrip('.。')}:"
