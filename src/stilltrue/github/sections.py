"""Reads and writes the managed section of a pull request's body, and makes stored text safe to put in it."""

import json
import re
from contextlib import suppress
from typing import NamedTuple

from stilltrue.errors import InputError
from stilltrue.github.bodies import CLOSES, parse

BEGIN = "<!-- stilltrue:begin -->"
END = "<!-- stilltrue:end -->"
MAX_CHARACTERS = 65_536
_MARKER = r"(?i)\s*<!--\s*stilltrue:\s*(?:begin|end)\b"
# GitHub finds mentions and references after rendering, where a backslash is gone. A word joiner is not.
_JOINER = "&#8288;"
_ESCAPED = "escaped"


class _Span(NamedTuple):
    start: int
    end: int
    markdown: str


def read(body: str) -> str:
    """Return the managed section's Markdown with LF line ends, or an empty string."""
    span = _find(body)
    return span.markdown if span else ""


def without(body: str) -> str:
    """Return the body without its managed section, which leaves what people wrote."""
    if not (span := _find(body)):
        return body
    before, after = body[: span.start], body[span.end :]
    if not after:
        return re.sub(r"(?:\r?\n){1,2}\Z", "", before)
    return before + re.sub(r"\A(?:\r?\n){1,2}", "", after)


def put(body: str, markdown: str) -> str:
    """Return the body with this as its managed section. It is unchanged if the section is current."""
    markdown = _tidy(markdown)
    section = f"{BEGIN}\n\n{markdown}\n\n{END}"
    if [text for _, text in _markers(section)] != [BEGIN, END]:
        problem = "the section holds a marker or an open code fence"
        raise InputError(f"{problem}; quote such text in a closed fence")
    newline = "\r\n" if "\r\n" in body else "\n"
    section = section.replace("\n", newline)
    if span := _find(body):
        if span.markdown == markdown:
            return body
        result = body[: span.start] + section + body[span.end :]
    else:
        result = body + newline * 2 + section if body else section
        if [text for _, text in _markers(result)] != [BEGIN, END]:
            # The text ends inside a code fence, which would swallow whatever came after it.
            result = section + newline * 2 + body
    if len(result) > MAX_CHARACTERS:
        raise InputError(
            f"the pull request's description would have {len(result):,} characters, {len(section):,} of them "
            f"in the managed section, and GitHub allows {MAX_CHARACTERS:,}; shorten one or the other"
        )
    return result


def plain(text: str) -> str:
    """Return one line of Markdown that shows the text, and mentions, links and closes nothing."""
    line = "".join(each for each in " ".join(text.split()) if each.isprintable()).strip()
    # NUL, which cannot be in the line by now, stands for a joiner until the escaping is done.
    line = re.sub(r"(?i)(@|#(?=\d|$)|\bGH-(?=\d)|:(?=//)|www(?=\.))", "\\1\0", line)
    # At the end, a keyword would close an issue that is named after this text.
    line = re.sub(rf"(?i)(?={CLOSES}\W*$)\w", "\\g<0>\0", line)
    line = line.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    line = re.sub(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|!$", r"\\\g<0>", line)
    return re.sub(r"^(\d+)([.)])(?= |$)", r"\1\\\2", line).replace("\0", _JOINER)


def fenced(text: str, language: str) -> str:
    """Return any text as a code block, from which `unfenced` recovers it exactly."""
    if re.search(r"[\0\r\ud800-\udfff]", text) or re.search(r"(?i)<!--\s*stilltrue:", text):
        # GitHub or Markdown would alter these characters, and a marker should not depend on its fence.
        text, language = json.dumps(text).replace("<", "\\u003c"), f"{language} {_ESCAPED}"
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def unfenced(markdown: str, language: str) -> str:
    """Return the text of the first code block in a language, or an empty string."""
    for token in parse(markdown, inline=False):
        if token.type != "fence":
            continue
        if token.info.split() == language.split():
            return token.content.removesuffix("\n")
        if token.info.split() == [*language.split(), _ESCAPED]:
            with suppress(ValueError):
                if token.content.startswith('"'):
                    return str(json.loads(token.content))
            raise InputError(f"the '{language}' block is damaged; delete it and write it again")
    return ""


def _tidy(markdown: str) -> str:
    return re.sub(r"\r\n?", "\n", markdown).strip("\n")


def _markers(body: str) -> list[tuple[int, str]]:
    """Return the offset and text of each line outside code that is a marker, even a damaged one."""
    if "stilltrue:" not in body.lower():
        return []
    blocks = (token.map for token in parse(body, inline=False) if token.type in ("fence", "code_block"))
    code = {number for block in blocks if block for number in range(*block)}
    return [
        (line.end(1) - len(line[1].lstrip()), line[1].strip())
        for number, line in enumerate(re.finditer(r"([^\r\n]*)(?:\r\n?|\n|\Z)", body))
        if number not in code and re.match(_MARKER, line[1])
    ]


def _find(body: str) -> _Span | None:
    if not (markers := _markers(body)):
        return None
    texts = [text for _, text in markers]
    if texts != [BEGIN, END]:
        problem = "repeated" if len(set(texts)) < len(texts) else "damaged"
        raise InputError(
            f"the managed section's markers are {problem}; edit the pull request's description to have "
            f"one line '{BEGIN}' and below it one line '{END}', or delete the section"
        )
    (start, _), (last, _) = markers
    return _Span(start, last + len(END), _tidy(body[start + len(BEGIN) : last].strip(" \t")))
