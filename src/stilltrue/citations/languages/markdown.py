"""Markdown. A heading names its section. Wrapping, bullet style and emphasis marks do not count."""

import re

from markdown_it import MarkdownIt
from markdown_it.token import Token

from stilltrue.citations.documents import text as plain_text
from stilltrue.citations.documents.formats import slug
from stilltrue.citations.documents.stream import ITEM, Stream, qualify

_FRONT_MATTER = re.compile(r"---\n.*?\n---\n", re.S)
_ITEMS = frozenset(("paragraph", "heading", "list_item", "blockquote", "tr"))


def read(text: str) -> dict[str, Stream]:
    stream = Stream()
    if front := _FRONT_MATTER.match(text):
        plain_text.add_lines(stream, enumerate(front[0].split("\n"), 1))
        text = "\n" * front[0].count("\n") + text[front.end() :]
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(text)
    sections: list[tuple[str, str, int]] = []
    line = 1

    def end_sections(tag: str) -> None:
        while sections and sections[-1][0] >= tag:
            _, name, first = sections.pop()
            stream.close()
            stream.define(name, "type", first)

    for at, token in enumerate(tokens):
        line = token.map[0] + 1 if token.map else line
        if token.type == "heading_open" and token.level == 0:
            end_sections(token.tag)
            name = qualify(sections[-1][1] if sections else "", slug(_title(tokens[at + 1])))
            sections.append((token.tag, name, len(stream.tokens)))
            stream.add(ITEM, line)
            stream.add("#", line)
        _block(stream, token, line)
    end_sections("h1")
    return {"code": stream}


def _title(inline: Token) -> str:
    return "".join(child.content for child in inline.children or () if child.type != "html_inline")


def _block(stream: Stream, token: Token, line: int) -> None:
    kind = token.type.rpartition("_")[0]
    if token.type == "inline":
        _inline(stream, token, line)
    elif kind in _ITEMS and token.nesting > 0:
        stream.add(ITEM, line)
        if kind in ("list_item", "blockquote"):
            stream.add(">" if kind == "blockquote" else "-", line)
    elif kind in _ITEMS:
        stream.close()
    elif token.type in ("td_open", "th_open"):
        stream.add("|", line)
    elif token.type in ("fence", "code_block", "html_block"):
        fenced = token.type == "fence"
        stream.add(ITEM, line)
        stream.add(f"```{token.info.strip()}", line)
        plain_text.add_lines(stream, enumerate(token.content.split("\n"), line + fenced))
        stream.close(line=token.map[1] if token.map else 0)


def _inline(stream: Stream, inline: Token, line: int) -> None:
    for child in inline.children or ():
        if child.type in ("softbreak", "hardbreak"):
            line += 1
        elif child.type == "code_inline":
            stream.add(f"`{child.content}", line)
        elif child.type in ("s_open", "s_close"):
            stream.add("~~", line)
        elif target := child.attrs.get("href") or child.attrs.get("src"):
            stream.add(f"<{target}>", line)
        else:
            for word in re.findall(r"\w+|\S", child.content):
                stream.add(word, line)
