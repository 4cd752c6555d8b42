"""Picks out the words of an instruction file that look like names in code, and knows how code defines one."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from stilltrue.instructions.lint.pages import Line
from stilltrue.instructions.mentions import COMPOUND, Sighting, has_ending

MEMBER = re.compile(r"""\s*(?:pub |readonly |- )?["']?(\w+)["']?\??\s*[:=,]""")
FILE = re.compile(r"(?<![\w./-])[\w./-]+\.\w+")

_DECLARES = "def|class|function|func|fn|fun|interface|type|struct|enum|trait|module|record|model"
# A name that the code only used may be a library's, and then it has not gone anywhere.
_DEFINITION = (
    rf"^[\w\s()]*\b(?:{_DECLARES})[\s*]+(?:\([^)]*\)\s*|self\.)?NAME\b(?!\s*,| as )"
    r"|^(?:(?:export|pub|const|let|var|val) )*NAME\s*(?::[^=]+)?=(?!=)"
    r"|^\s*(?:public|private|protected|internal|static|async|#define)\s(?:[^=(]*\s)?NAME\b"
    r"|^\s*NAME\([^()]*\)(?::[^=]+)?\s*\{\s*$"
)
_KEY = (
    r"""(["'`])NAME\1|^\s*(?:pub |readonly |- |export |self\.|const )?NAME\??\s*[:=({,]"""
    r"|env\.NAME|\$\{?NAME|^\tNAME +\S"
)
_TOKEN = re.compile(r"(?<![\w/-])(?:/[\w:{}./-]*[\w}]|[A-Za-z_]\w*(?:-\w+)*)", re.ASCII)
_BLANKED = re.compile(
    r"(?:localhost|127\.0\.0\.1):\d+|://(?!localhost|127\.)\S+|\]\([^)]*\)|<[\w -]+>(?![(:])"
)
_ONLY_A_NAME = re.compile(r"""[\w.:<>="'-]+(?<!:)(?:\(.*\))?""")
_METHOD = re.compile(r"(?:GET|POST|PUT|PATCH|DELETE)\W+$")
_QUOTED_TYPE = re.compile(
    r"(?m)^[\w ]*\b(?:class|enum|interface|struct|type) ([A-Z]\w+).*\n((?:[ \t].*\n|\n)*)\Z"
)


class Name(NamedTuple):
    line: Line
    sighting: Sighting
    word: str
    form: str
    """It is `span`, `block` or `prose`."""

    @property
    def before(self) -> str:
        return self.line.text[: self.sighting.start - self.line.offset]

    @property
    def is_head(self) -> bool:
        """Whether it starts an item of a list, or a row of a table."""
        return self.form == "span" and not self.line.offset and not self.before.strip("*`| ")

    @property
    def is_member(self) -> bool:
        """Whether it is a key or a field at the start of a line in a block."""
        found = MEMBER.match(self.line.text) if self.form == "block" else None
        return bool(found and found[1] == self.word)


def definition(word: str) -> re.Pattern[str]:
    return re.compile(_DEFINITION.replace("NAME", re.escape(word)))


def key(word: str) -> re.Pattern[str]:
    """Match a line that has the word as a string, a key, a field or an environment variable."""
    return re.compile(_KEY.replace("NAME", re.escape(word)))


def names(line: Line) -> Iterator[Name]:
    text = _BLANKED.sub(lambda found: " " * len(found[0]), line.text)
    text = FILE.sub(lambda found: " " * len(found[0]) if has_ending(found[0]) else found[0], text)
    code = line.code()
    for found in _TOKEN.finditer(text):
        word, (start, end) = found[0], found.span()
        span = next((span for at, span in code if at <= start < at + len(span)), "")
        form = "block" if line.passage.fenced else "span" if span else "prose"
        name = Name(line, line.sighting(start, end), word, form)
        is_a_start = re.match(r"[*/{<]|-[*{<]", text[end : end + 3].replace("**", " "))
        if len(word) > 3 and not is_a_start and _looks_like_code(name, span, text[end : end + 2]):
            yield name


def _looks_like_code(name: Name, span: str, after: str) -> bool:
    if name.word.startswith("/"):
        return name.form == "span" or name.word.startswith("/api/") or bool(_METHOD.search(name.before[-20:]))
    if name.form == "span" and _ONLY_A_NAME.fullmatch(span):
        return True
    is_field = name.is_member and quoted_type(name.line)
    return "-" not in name.word and bool(COMPOUND.search(name.word) or after == "()" or is_field)


def quoted_type(line: Line) -> str:
    """Return the type whose quoted definition a line is directly in."""
    found = _QUOTED_TYPE.search(line.passage.text[max(0, line.offset - 3000) : line.offset])
    indent = found and re.search(r"(?m)^[ \t]+(?=\S)", found[2] + line.text)
    return found[1] if found and indent and re.match(rf"{indent[0]}\S", line.text) else ""
