"""Reads makefiles and justfiles. A target names its rule and recipe, and a variable its assignment."""

import re

from stilltrue.base.lazyregex import lazy
from stilltrue.citations.parsing import text as plain_text
from stilltrue.citations.parsing.stream import Stream, Views

_VARIABLE = lazy(r"(?:(?:export|override)\s+)?([\w.-]+)\s*(?:[:?+!]|::)?=")
_RULE = lazy(r"@?([^\s:=][^:=]*?)(?:\s+\w+=\S+)*\s*:(?!=)")
_CONDITIONAL = lazy(r" *(?:ifn?eq|ifn?def|else|endif)\b")
_DEFINE = lazy(r"(?:(?:export|override)\s+)?define\s+([\w.-]+)")
_TRAILING_COMMENT = lazy(r"""^([^\s#"'][^#"';(]*)\s#.*""")

Block = list[tuple[int, str]]


def read(text: str) -> Views:
    blocks, comments = _blocks(text)
    stream = Stream()
    for block in blocks:
        # A long run of spaces would make the pattern for a rule backtrack.
        first, head = len(stream.tokens), re.sub(r"\s+", " ", block[0][1].lstrip(" ")[:1000])
        plain_text.add_lines(stream, block)
        if variable := _DEFINE.match(head) or _VARIABLE.match(head):
            stream.define(variable[1], "value", first)
        elif rule := _RULE.match(head):
            for target in rule[1].split():
                stream.define(target, "function" if len(block) > 1 else "mention", first)
    return Views({"code": stream}, comments)


def _blocks(text: str) -> tuple[list[Block], Block]:
    """Return each rule or assignment with the lines that belong to it, and the comments."""
    blocks: list[Block] = [[]]
    comments: Block = []
    conditionals: Block = []
    continued = defining = False
    for number, line in enumerate(text.split("\n"), 1):
        if continued or defining:
            unfinished = conditionals or blocks[-1]
            unfinished.append((number, line))
        elif line.lstrip().startswith("#") and not line.lstrip().startswith("#!"):
            comments.append((number, line))
        elif _CONDITIONAL.match(line):
            conditionals.append((number, line))
        elif line.strip():
            # A conditional is part of a recipe only if the recipe goes on after it.
            if line.startswith("\t") or (line[0].isspace() and not conditionals):
                blocks[-1] += [*conditionals, (number, line)]
            else:
                blocks += [conditionals, [(number, _TRAILING_COMMENT.sub(r"\1", line))]]
            conditionals = []
        continued = line.endswith("\\")
        defining = (defining or bool(_DEFINE.match(line))) and line.split()[:1] != ["endef"]
    return [block for block in (*blocks, conditionals) if block], comments
