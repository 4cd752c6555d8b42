"""Adds settings to the repository's config, and leaves every byte that is already there as it is."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from stilltrue.base import yamltext
from stilltrue.config import REPOSITORY_FILE
from stilltrue.errors import InputError
from stilltrue.setup.edits import Edits

_PLAIN = re.compile(r"[A-Za-z./][\w ./=:@+-]*[\w./]")


def add(edits: Edits, section: str, values: Mapping[str, str | bool]) -> None:
    """Add keys that a section lacks. An edit counts only if the result parses to exactly what is meant."""
    text = edits.read(REPOSITORY_FILE) or ""
    entries = [f"{key}: {_written(value)}" for key, value in values.items()]
    with suppress(ValueError):
        old = yamltext.load(text) or {}
        if isinstance(old, dict) and isinstance(present := old.get(section) or {}, dict):
            wanted = {**old, section: {**present, **values}}
            for edited in _attempts(text, section, entries):
                with suppress(ValueError):
                    if yamltext.load(edited) == wanted:
                        edits.write(REPOSITORY_FILE, edited)
                        return
    raise InputError(
        f"cannot add to '{section}' in {REPOSITORY_FILE} without rewriting it; add this there by hand: "
        + "; ".join(entries)
    )


def _written(value: str | bool) -> str:
    is_plain = isinstance(value, str) and _PLAIN.fullmatch(value) and " " in value and ": " not in value
    return str(value) if is_plain else json.dumps(value, ensure_ascii=False)


def _attempts(text: str, section: str, entries: list[str]) -> Iterator[str]:
    end = "\r\n" if "\r\n" in text else "\n"
    whole = text if not text or text.endswith("\n") else text + end
    key = rf"""["']?{section}["']? *:"""
    # This takes a block's header and its lines, up to the last that is indented.
    block = re.search(rf"(?m)^{key}[ \t]*(?:#.*)?\r?\n((?:(?:(?:#.*)?\r?\n)*[ \t]+.*\n)*)", whole)
    indented = re.search(r"(?m)^( +)[^\s#]", block[1] if block and block[1].strip() else whole)
    lines = "".join(f"{indented[1] if indented else '  '}{entry}{end}" for entry in entries)
    if block:
        yield whole[: block.end()] + lines + whole[block.end() :]
    for flow in re.finditer(rf"{key}\s*\{{(?=\s*(\}})?)", text):
        yield text[: flow.end()] + ", ".join(entries) + ("" if flow[1] else ", ") + text[flow.end() :]
    if empty := re.search(rf"(?m)^({key}) *(?:~|null)(.*\n)", whole):
        yield whole[: empty.start()] + empty[1] + empty[2] + lines + whole[empty.end() :]
    yield f"{whole}{section}:{end}{lines}"
