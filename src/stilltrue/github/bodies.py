"""Reads the Markdown of an issue or a pull request: its criteria, its digest and the issue it closes."""

import re
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from typing import TYPE_CHECKING, NamedTuple

from stilltrue.base import markdown
from stilltrue.errors import InputError
from stilltrue.github.links import NAME, Link

if TYPE_CHECKING:
    from markdown_it.token import Token

CLOSES = r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)"
_TITLE = (
    r"(?i)[\W\d_]*(?:(?:acceptance|success|completion|exit|done) criteri(?:a|on)|definition of done|done when"
    r"|(?:acceptance|criteria|ac|dod)[\W_]*$)(?![a-z])"
)
_BOX = r"\[[ xX]\](?:\s+|$)"
# A line of bold text, or one that ends with a colon, ranks below every heading.
_BOLD, _LEAD_IN = 7, 8
MAX_CHARACTERS = 262_144
MAX_DEPTH = 40


class _Title(NamedTuple):
    rank: int
    text: str


def parse(text: str, *, inline: bool = True) -> "list[Token]":
    """Parse Markdown within limits. Without `inline` only blocks are parsed, which is always quick."""
    if inline and len(text) > MAX_CHARACTERS:
        raise InputError(f"the description has over {MAX_CHARACTERS:,} characters; shorten it")
    # Past its own limit the parser drops the rest of the text in silence. A list takes two of its levels.
    parser = markdown.parser(2 * MAX_DEPTH + 2)
    # The same limit bounds the search for nested brackets, whose cost rises with it.
    parser.core.ruler.after("block", "shallow", lambda state: state.md.options.update(maxNesting=5))
    if not inline:
        parser.disable("inline")
    tokens = parser.parse(text.removeprefix("\ufeff"))
    if len(tokens) > markdown.MAX_TOKENS:
        raise InputError("the description has too many list items or paragraphs; shorten it")
    depth = 0
    for token in tokens:
        if token.tag in ("li", "blockquote"):
            depth += token.nesting
        if depth > MAX_DEPTH:
            raise InputError(f"the description has lists or quotes over {MAX_DEPTH} levels deep; flatten it")
    return tokens


def criteria(body: str) -> tuple[str, ...]:
    """Return the list items under a title such as "Acceptance criteria", or else all the check boxes."""
    listed, boxes = [], []
    rank = 0
    for part in _outline(parse(body)):
        if isinstance(part, _Title):
            if re.match(_TITLE, " ".join(part.text.split())):
                rank = min(rank or part.rank, part.rank)
            elif part.rank <= rank:
                rank = 0
            continue
        box = re.match(_BOX, part)
        text = part[box.end() :] if box else part
        if text:
            if rank:
                listed.append(text)
            if box:
                boxes.append(text)
    return tuple(dict.fromkeys(listed or boxes))


def _outline(tokens: "list[Token]") -> Iterator[_Title | str]:
    """Yield the titles, and the first paragraph of each list item, in order."""
    depth = 0
    for at, token in enumerate(tokens):
        if token.tag == "li":
            depth += token.nesting
        if token.type != "inline":
            continue
        lines = _without_comments(token).strip().split("\n")
        if not depth:
            if tokens[at - 1].type == "heading_open":
                yield _Title(int(tokens[at - 1].tag[1]), " ".join(lines))
            else:
                yield from filter(None, map(_title, lines))
        elif tokens[at - 2].type == "list_item_open":
            # With no blank line above it, a bold title parses as the end of the item before.
            end = next((n for n, line in enumerate(lines) if n and _is_bold(line)), len(lines))
            if end < len(lines) and tokens[at + 2].type != "list_item_close":
                end = len(lines)
            yield " ".join(" ".join(lines[:end]).split())
            yield from filter(None, map(_title, lines[end:]))


def _without_comments(token: "Token") -> str:
    text = token.content
    for child in token.children or ():
        if child.type == "html_inline" and child.content.startswith("<!--"):
            text = text.replace(child.content, "", 1)
    return text


def _is_bold(line: str) -> bool:
    """Return whether a line is only bold text. An indented one belongs to a list item, and is not."""
    return bool(re.fullmatch(r"(?:[^\w\s*]+ ?)?(\*\*|__)(?:(?!\1).)+\1:?\s*", line))


def _title(line: str) -> _Title | None:
    if _is_bold(line) or (line.startswith(("**", "__")) and re.match(_TITLE, line)):
        return _Title(_BOLD, line)
    return _Title(_LEAD_IN, line) if line.rstrip().endswith(":") else None


def digest(title: str, body: str) -> str:
    lines = [line.rstrip() for line in re.split(r"\r\n?|\n", body)]
    unticked = (re.sub(r"^([\s>]*(?:(?:[-*+]|\d+[.)])\s+)+)\[[xX]\]", r"\1[ ]", line) for line in lines)
    text = title.strip() + "\0" + "\n".join(unticked).strip("\n")
    return sha256(text.encode(errors="replace")).hexdigest()


def closed_issue(body: str, pull: Link) -> str:
    """Return the URL of the first issue here that a closing keyword names, outside code and comments."""
    pattern = rf"(?i){CLOSES}:?[ \t]+(?:(?:({NAME}/{NAME})?#|GH-)([0-9]+)\b|(https?://\S+?/issues/[0-9]+)\b)"
    for token in parse(body):
        for name, number, url in re.findall(pattern, _prose(token)):
            with suppress(InputError):
                repository = name or f"{pull.owner}/{pull.repository}"
                link = Link.parse(url or f"{pull.origin}/{repository}/issues/{number}")
                if link.host == pull.host:
                    return link.url
    return ""


def _prose(token: "Token") -> str:
    parts = []
    for child in token.children or ():
        if child.type == "text":
            parts.append(child.content)
        elif child.type == "link_open":
            parts.append(f"{child.attrs['href']} ")
        elif not child.nesting:
            parts.append("\n")
    return "".join(parts)
