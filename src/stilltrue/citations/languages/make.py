"""Makefiles and justfiles. A target names its rule and recipe, and a variable its assignment."""

import re

from stilltrue.citations.documents import text as plain_text
from stilltrue.citations.documents.stream import Stream

_VARIABLE = re.compile(r"(?:(?:export|override)\s+)?([\w.-]+)\s*(?:[:?+!]|::)?=")
_RULE = re.compile(r"@?([^\s:=][^:=]*?)(?:\s+\w+=\S+)*\s*:(?!=)")


def read(text: str) -> dict[str, Stream]:
    blocks: list[list[tuple[int, str]]] = []
    comments = []
    continued = False
    for number, line in enumerate(text.split("\n"), 1):
        if line.lstrip().startswith("#") and not continued:
            comments.append((number, line))
        elif line.strip():
            if not blocks or not (continued or line[0].isspace()):
                blocks.append([])
            blocks[-1].append((number, re.sub(r"\s##.*", "", line)))
        continued = line.endswith("\\")
    stream = Stream()
    for block in blocks:
        first, head = len(stream.tokens), block[0][1][:1000]
        plain_text.add_lines(stream, block)
        if variable := _VARIABLE.match(head):
            stream.define(variable[1], "value", first)
        elif rule := _RULE.match(head):
            for target in rule[1].split():
                stream.define(target, "function" if len(block) > 1 else "mention", first)
    return {"code": stream, "comments": plain_text.comments(comments)}
