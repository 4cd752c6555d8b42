"""Reads Markdown. A heading names its section. Wrapping, bullet style and emphasis style do not count."""

import re

from markdown_it.token import Token

from stilltrue.base import markdown
from stilltrue.base.lazyregex import lazy
from stilltrue.citations.parsing import text as plain_text
from stilltrue.citations.parsing.stream import ITEM, Stream, Unparsable, Views, qualify

_ITEMS = frozenset(("paragraph", "heading", "list_item", "blockquote", "tr"))
# The parser replaces NUL, so no text can pass for one of these marks.
_MARKS = {"em": "\0*", "strong": "\0**", "s": "\0~"}
# Chinese and Japanese may be wrapped between any two characters.
_WORD = lazy(r"[\u3000-\u9fff\uff00-\uffef]|[^ \t\u3000-\u9fff\uff00-\uffef]+")


def read(text: str) -> Views:
    stream = Stream()
    # Stored fingerprints were made with this reading, in which a mark with a space after it is a rule.
    if front := markdown.front_matter(text, exact=True):
        plain_text.add_lines(stream, enumerate(f"---\n{front.header}---\n".split("\n"), 1))
        text = front.body_in_place()
    parser = markdown.parser()
    parser.options["inline_definitions"] = True
    tokens = parser.enable(["table", "strikethrough"]).parse(text)
    if markdown.is_cut_short(tokens):
        raise Unparsable
    lines = text.split("\n")
    sections: list[tuple[str, str, int]] = []
    line, cells = 1, 0

    def end_sections(tag: str) -> None:
        while sections and sections[-1][0] >= tag:
            _, name, first = sections.pop()
            stream.close()
            stream.define(name, "type", first)

    for at, token in enumerate(tokens):
        line = token.map[0] + 1 if token.map else line
        if token.type == "heading_open" and token.level == 0:
            end_sections(token.tag)
            name = qualify(sections[-1][1] if sections else "", _slug(_title(tokens[at + 1])))
            sections.append((token.tag, name, len(stream.tokens)))
            stream.add(ITEM, line)
            stream.add(token.tag, line)
        if token.type == "tr_open":
            cells = 0
        elif token.type == "inline":
            cells += 1
        elif token.type == "tr_close":
            # The parser drops the cells that have no column.
            row = lines[line - 1].lstrip("> \t").rstrip().removeprefix("|").removesuffix("|")
            for cell in re.split(r"(?<!\\)\|", row)[cells:]:
                for word in ("|", *cell.split()):
                    stream.add(word, line)
        _add_block(stream, token, line)
    end_sections("h1")
    return Views({"code": stream})


def spellings(name: str) -> list[str]:
    """Return the names of the sections that a typed heading, or a path of headings, could mean."""
    paths = (re.split(marks, name) for marks in ("::| > ", r"::| > |\.|/"))
    return [_slug(name), *(".".join(map(_slug, path)) for path in paths)]


def _slug(heading: str) -> str:
    """Spell a heading as the fragment of a link to it."""
    return "-".join(re.sub(r"[^\w\s-]", "", heading.lower()).split())


def _title(inline: Token) -> str:
    return "".join(child.content for child in inline.children or () if child.type != "html_inline")


def _add_block(stream: Stream, token: Token, line: int) -> None:
    kind = token.type.rpartition("_")[0]
    if token.type == "inline":
        _add_inline(stream, token, line)
    elif kind in _ITEMS and token.nesting > 0:
        stream.add(ITEM, line)
        if kind == "blockquote":
            stream.add(">", line)
        elif kind == "list_item":
            stream.add("1." if token.info else "-", line)
    elif kind in _ITEMS:
        stream.close()
    elif token.type == "ordered_list_open" and "start" in token.attrs:
        stream.add(f"{token.attrs['start']}.", line)
    elif token.type in ("hr", "definition"):
        stream.add(ITEM, line)
        stream.add("\0".join(["---", *(token.meta.get(key, "") for key in ("id", "url", "title"))]), line)
        stream.close()
    elif token.type in ("td_open", "th_open"):
        stream.add("|", line)
    elif token.type in ("fence", "code_block", "html_block"):
        first_line = line + 1 if token.type == "fence" else line
        stream.add(ITEM, line)
        stream.add(f"```{token.info.strip()}", line)
        plain_text.add_lines(stream, enumerate(token.content.split("\n"), first_line))
        stream.close(line=token.map[1] if token.map else 0)


def _add_inline(stream: Stream, inline: Token, line: int) -> None:
    lines = "".join(map(_spell, inline.children or ())).split("\n")
    # A line break in a code span or a link's target leaves no trace, so a word may be that much further down.
    lost = max(inline.content.count("\n") + 1 - len(lines), 0)
    last = line + inline.content.count("\n")
    for number, text in enumerate(lines, line):
        for word in _WORD.findall(text):
            stream.add(word, min(number, last), min(number + lost, last))


def _spell(token: Token) -> str:
    """Return one spelling for all the ways to write the same thing."""
    if token.type in ("softbreak", "hardbreak"):
        return "\n" if token.type == "softbreak" else "\0\n"
    if token.type == "code_inline":
        return "\0`" + token.content.replace(" ", "\0") + "\0`"
    if token.tag in ("a", "img"):
        target = " ".join(str(value) for value in token.attrs.values() if value)
        return f"\0{token.type}({target})" + "".join(map(_spell, token.children or ()))
    return _MARKS.get(token.tag) or token.content
