"""Reading the files that can be imported, JSON Lines and Markdown lists, into numbered rows."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from stilltrue import fields
from stilltrue.errors import InputError, warn

Row = tuple[int, fields.Json]


def rows(text: str, name: str) -> list[Row]:
    lowered = name.lower()
    is_json = lowered.endswith((".jsonl", ".ndjson", ".json")) or (
        not lowered.endswith((".md", ".markdown")) and text.lstrip().startswith(("{", "["))
    )
    return list(_json_lines(text, name) if is_json else _bullets(text, name))


def _json_lines(text: str, name: str) -> Iterator[Row]:
    for number, line in enumerate(text.split("\n"), 1):
        # Files that were joined end to end have a byte order mark in the middle.
        if bare := line.strip().strip("\ufeff\x1a"):
            try:
                row = json.loads(bare, object_pairs_hook=_without_repeats)
            except (ValueError, RecursionError) as error:
                reason = (
                    "nested too deeply" if isinstance(error, RecursionError) else getattr(error, "msg", error)
                )
                raise InputError(
                    f"{name}, line {number}: {reason}; write one JSON object on each line"
                ) from None
            if not isinstance(row, dict):
                raise InputError(f'{name}, line {number}: expected an object such as {{"text": "..."}}')
            # `--json` prints all memories in one object.
            listed = (
                fields.several(row, "memories", dict) if isinstance(row.get("memories"), list) else (row,)
            )
            yield from ((number, each) for each in listed)


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    row = dict(pairs)
    if len(row) < len(pairs):
        raise ValueError("a key is given twice")
    return row


def _bullets(text: str, name: str) -> Iterator[Row]:
    """Each list item is a memory, and its heading the subject. One ending in a colon leads its children."""
    from markdown_it import MarkdownIt

    if front := re.match(r"---\n.*?\n---\n", text, re.S):
        text = "\n" * front[0].count("\n") + text[front.end() :]
    text = re.sub(r"(?m)^([ \t]*)[\u2022\u25e6][ \t]", r"\1- ", text.replace("\u00a0", " "))
    tokens = MarkdownIt("commonmark").parse(text)
    items: list[_Item] = []
    open_items: list[_Item] = []
    subject, skipped = "", []
    for at, token in enumerate(tokens):
        line = token.map[0] + 1 if token.map else 0
        if token.type == "list_item_open":
            open_items.append(_Item(line, subject, open_items[-1] if open_items else None, []))
            items.append(open_items[-1])
        elif token.type == "list_item_close":
            open_items.pop()
        elif open_items and token.content:
            open_items[-1].parts.append(
                re.sub(r"\s*\n\s*", " ", token.content) if token.type == "inline" else token.content
            )
        elif token.type == "inline" and tokens[at - 1].type == "heading_open":
            subject = token.content
        elif token.content and token.type != "html_block":
            skipped.append(line)
    if skipped and not items:
        raise InputError(
            f"{name}, line {skipped[0]}: expected JSON Lines, or a Markdown list of '- note' lines"
        )
    if skipped:
        warn(f"{name}: only list items are imported; skipping line {', '.join(map(str, skipped[:10]))}")
    leaders = {item.parent.line for item in items if item.parent and item.parent.leads}
    for item in items:
        if item.parts and item.line not in leaders:
            yield item.line, {"text": item.text, "subject": item.subject}


class _Item(NamedTuple):
    line: int
    subject: str
    parent: "_Item | None"
    parts: list[str]

    @property
    def text(self) -> str:
        own = re.sub(r"^\[[ xX]\] ", "", "\n".join(self.parts)).strip()
        return f"{self.parent.text} {own}" if self.parent and self.parent.leads else own

    @property
    def leads(self) -> bool:
        return "".join(self.parts).rstrip("*_").endswith(":")
