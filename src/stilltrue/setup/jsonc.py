"""Edits a JSON file in place, so that whatever an edit does not concern keeps its bytes."""

import json
import re
import unicodedata
from typing import Any, NamedTuple

from stilltrue.errors import InputError
from stilltrue.gate import exactjson

Keys = tuple[str | int, ...]

# What is not closed matches too, or the search would start again from each of its characters.
_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|(//[^\r\n]*|/\*.*?\*/)|/\*.*', re.S)
_SPACE, _BETWEEN = r"\s*", r"[\s,:]*"
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    key: str | int
    start: int
    """Where its key starts, or in a list its value."""
    value: int
    end: int


class JsonText:
    """This is a JSON object and its text. Removing what was appended gives the earlier text back."""

    def __init__(self, text: str, name: str, *, comments: bool) -> None:
        self.name = name
        self._comments = comments
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._set(text if text.strip() else "{}\n")
        if excess := exactjson.excess(self._data, len(text)):
            raise InputError(f"{name}: {excess}; correct it")
        indented = re.search(r'(?m)^([ \t]+)"', self.text)
        self._indent = indented[1] if indented else "  "
        self._one_line = bool(self._data) and "\n" not in self.text.strip()

    def get(self, keys: Keys) -> Any:
        value: Any = self._data
        for key in keys:
            if not isinstance(value, list if isinstance(key, int) else dict):
                return None
            value = value.get(key) if isinstance(value, dict) else value[int(key)]
        return value

    def require(self, keys: Keys, kind: type) -> None:
        """Refuse a value of another kind at a place that is about to be added to."""
        parent = self.get(keys[:-1])
        if isinstance(parent, dict) and keys[-1] in parent and not isinstance(parent[keys[-1]], kind):
            wanted = "a list" if kind is list else "an object"
            raise InputError(f"{self.name}: '{'.'.join(map(str, keys))}' must be {wanted}; correct it")

    def put(self, keys: Keys, value: object) -> None:
        """Set a key, making the objects that lead to it."""
        parent = self.get(keys[:-1])
        if parent is None:
            self.put(keys[:-1], {keys[-1]: value})
        elif keys[-1] in parent:
            member = self._find(keys)
            self._set(self.text[: member.value] + json.dumps(value) + self.text[member.end :])
        else:
            self._insert(keys[:-1], f"{json.dumps(keys[-1])}: ", value)

    def append(self, keys: Keys, value: object) -> None:
        if self.get(keys) is None:
            self.put(keys, [value])
        else:
            self._insert(keys, "", value)

    def remove(self, keys: Keys) -> None:
        text, parent, member = self.text, self._find(keys[:-1]), self._find(keys)
        start, end = len(text[: member.start].rstrip()), member.end
        if self._bare[start - 1] == " " and not re.match(r",?[ \t]*\r?\n", text[end:]):
            # What follows on this line must not end up in the comment that comes before.
            start = member.start
        before, after = len(self._bare[:start].rstrip()) - 1, self._skip(end, _SPACE)
        if self._bare[after] == ",":
            text = text[:start] + text[end:after] + text[after + 1 :]
        elif self._bare[before] == ",":
            text = text[:before] + text[before + 1 : start] + text[end:]
        else:
            inside = text[parent.value + 1 : start] + text[end : parent.end - 1]
            text = text[: parent.value + 1] + (inside if inside.strip() else "") + text[parent.end - 1 :]
        self._set(text)

    def is_empty(self, keys: Keys) -> bool:
        """Return whether an object or list is there and holds nothing, not even a comment."""
        if self.get(keys) not in ({}, []):
            return False
        member = self._find(keys)
        return self.text[member.start : member.end] == self._bare[member.start : member.end]

    def _insert(self, keys: Keys, label: str, value: object) -> None:
        text, parent = self.text, self._find(keys)
        members, close = self._members(parent), parent.end - 1
        last = members[-1].end if members else parent.value + 1
        comma = "," if members else ""
        if self._one_line or (members and "\n" not in text[parent.value : close]):
            self._set(f"{text[:last]}{comma and ', '}{label}{json.dumps(value)}{text[last:]}")
            return
        outer = self._newline + self._margin(parent.start)
        inner = outer + self._indent
        if members and "\n" in text[parent.value : members[-1].start]:
            inner = self._newline + self._margin(members[-1].start)
        written = inner + label + json.dumps(value, indent=self._indent).replace("\n", inner)
        # After any comment on the last member, which would otherwise seem to be about ours.
        at = len(text[:close].rstrip())
        tail = text[at:close] if members or "\n" in text[at:close] else outer
        self._set(text[:last] + comma + text[last:at] + written + tail + text[close:])

    def _margin(self, at: int) -> str:
        start = self.text.rfind("\n", 0, at) + 1
        line = self.text[start:at]
        return line.removesuffix(line.lstrip(" \t"))

    def _find(self, keys: Keys) -> _Member:
        start = self._skip(0, _SPACE)
        member = _Member("", start, start, len(self._bare.rstrip()))
        for key in keys:
            # Of a key that is given twice, hosts read the last.
            member = [each for each in self._members(member) if each.key == key][-1]
        return member

    def _members(self, parent: _Member) -> list[_Member]:
        members: list[_Member] = []
        at = parent.value + 1
        while (start := self._skip(at, _BETWEEN)) < parent.end - 1:
            key, value = len(members), start
            if self._bare[parent.value] == "{":
                key, after_key = _DECODER.raw_decode(self._bare, start)
                value = self._skip(after_key, _BETWEEN)
            at = _DECODER.raw_decode(self._bare, value)[1]
            members.append(_Member(key, start, value, at))
        return members

    def _skip(self, at: int, pattern: str) -> int:
        found = re.compile(pattern).match(self._bare, at)
        return found.end() if found else at

    def _set(self, text: str) -> None:
        self.text = text
        self._bare = _STRING_OR_COMMENT.sub(_blanked, text) if self._comments else text
        try:
            self._data = json.loads(self._bare)
        except json.JSONDecodeError as error:
            reason = self._cause(error.pos) or error.msg
            raise InputError(f"{self.name}, line {error.lineno}: not JSON ({reason}); correct it") from None
        except (ValueError, RecursionError):
            raise InputError(f"{self.name} is nested too deeply, or has too long a number") from None
        if not isinstance(self._data, dict):
            raise InputError(f"{self.name} must hold one JSON object; correct it")

    def _cause(self, at: int) -> str:
        if self.text.startswith(("//", "/*"), at):
            return "a comment is not closed" if self._comments else "its host allows no comments"
        # Python 3.13 points at the comma, and earlier versions at the bracket.
        comma = at if self._bare.startswith(",", at) else len(self._bare[:at].rstrip()) - 1
        if re.match(r",\s*[}\]]", self._bare[comma:]):
            return "a comma before a closing bracket"
        return name_bad_character(self.text, at)


def lenient(text: str) -> object:
    """Load a file that is only read, with any comments and trailing commas. Raises ValueError."""
    bare = _STRING_OR_COMMENT.sub(_blanked, text)
    return json.loads(
        re.sub(r'("(?:[^"\\\n]|\\.)*+"?)|,(?=\s*+[\]}])', r"\1", bare) if bare.strip() else "{}"
    )


def _blanked(found: re.Match[str]) -> str:
    """Turn comments into spaces, so that every position stays what it was."""
    return re.sub(r"[^\n]", " ", found[0]) if found[1] else found[0]


def name_bad_character(text: str, position: int) -> str:
    """Name what a parser stopped at, where its own message would not help, or return an empty string."""
    char = text[position : position + 1]
    if text.startswith("```", position):
        return "a Markdown fence"
    if char == "\r":
        return "a line that ends in CR alone"
    if not char.isascii():
        return f"the character {unicodedata.name(char, ascii(char)).lower()}"
    return ""
