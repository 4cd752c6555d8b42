"""Reading the files that can be imported, JSON Lines and Markdown lists, into numbered rows."""

from collections.abc import Iterator

from stilltrue.base import fields, strictjson
from stilltrue.errors import InputError
from stilltrue.memory import itemtext, outline

Row = tuple[int, fields.Json]

_ONE_A_LINE = "write one JSON object on each line"


def is_json(text: str, name: str) -> bool:
    lowered = name.lower()
    return lowered.endswith((".jsonl", ".ndjson", ".json")) or (
        not lowered.endswith((".md", ".markdown")) and text.lstrip().startswith(("{", "["))
    )


def rows(text: str, name: str) -> list[Row]:
    if is_json(text, name):
        return list(_json_lines(text, name))
    return [row_of(item) for item in outline.items(text, name)]


def row_of(item: itemtext.Item) -> Row:
    return item.line, {"text": item.text, "subject": item.subject}


def _json_lines(text: str, name: str) -> Iterator[Row]:
    for number, line in enumerate(text.split("\n"), 1):
        # Files that were joined end to end have a byte order mark in the middle.
        if bare := line.strip().strip("\ufeff\x1a"):
            if bare.startswith("["):
                raise InputError(
                    f"{name}, line {number}: this is an array; {_ONE_A_LINE}, as jq -c '.[]' does"
                )
            if not bare.startswith("{"):
                raise InputError(f'{name}, line {number}: expected an object such as {{"text": "..."}}')
            try:
                row = strictjson.loads(bare)
            except ValueError as error:
                reason = getattr(error, "msg", error)
                raise InputError(f"{name}, line {number}: {reason}; {_ONE_A_LINE}") from None
            # `--json` prints all memories in one object.
            listed = (
                fields.list_of(row, "memories", dict) if isinstance(row.get("memories"), list) else (row,)
            )
            yield from ((number, each) for each in listed)
