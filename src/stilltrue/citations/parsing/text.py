"""Builds the streams for text that has no grammar: plain lines, and the words of comments."""

import re
from collections.abc import Iterable
from itertools import islice

from stilltrue.base.lazyregex import lazy
from stilltrue.citations.parsing.stream import END_ITEM, ITEM, Stream

MAX_WORDS = 1_000_000
# Without a grammar there is no pairing quotes, so all from a line's first to its last is one word.
_WORD = lazy(r"""(?:[^\s"'`]+|["'`](?:.*["'`])?)+""")
_COMMENT_MARKS = lazy(r"""^(?:[rRuU]?(?:"{3}|'{3})|/\*+!?|//+!?|#+|\*+(?!/))|(?:\*{1,9}/|"{3}|'{3})$""")


def add_lines(stream: Stream, lines: Iterable[tuple[int, str]]) -> None:
    """Add each line as an item that holds those indented under it. Other spacing counts only in quotes."""
    tokens, starts, ends = stream.tokens, stream.starts, stream.ends
    indents: list[int] = []
    for number, line in lines:
        has_quotes = '"' in line or "'" in line or "`" in line
        if words := _WORD.findall(line) if has_quotes else line.split():
            indent = len(line[: -len(line.lstrip())].expandtabs())
            while indents and indents[-1] >= indent:
                indents.pop()
                tokens.append(END_ITEM)
                starts.append(ends[-1])
                ends.append(ends[-1])
            indents.append(indent)
            tokens.append(ITEM)
            tokens += words
            numbers = [number] * (len(words) + 1)
            starts += numbers
            ends += numbers
    for _ in indents:
        stream.close()


def is_too_wordy(text: str) -> bool:
    """Return whether a stream of a text's words would fill the memory. Lines count too, for their markers."""
    return len(text) > MAX_WORDS and any(islice(re.finditer(r"\S+|\n", text), MAX_WORDS, None))


def comments(found: Iterable[tuple[int, str]]) -> Stream:
    """Return a stream in which each paragraph of comment is an item, so rewrapping changes nothing."""
    stream = Stream()
    for first_line, comment in sorted(found):
        for number, line in enumerate(comment.split("\n"), first_line):
            words = _COMMENT_MARKS.sub("", line.strip()).split()
            if words and stream.tokens and stream.ends[-1] < number - 1:
                stream.close()
            if words and (not stream.tokens or stream.ends[-1] < number - 1):
                stream.add(ITEM, number)
            for word in words:
                stream.add(word, number)
    if stream.tokens:
        stream.close()
    return stream


def remove_margin(text: str, margin: int) -> str:
    """Remove up to `margin` characters of indentation from each line."""
    return re.sub(rf"(?m)^[ \t]{{0,{margin}}}", "", text)
