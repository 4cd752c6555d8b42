"""Defines a word of PowerShell, and how bash would spell it."""

import os

from stilltrue.base.paths import ON_WINDOWS
from stilltrue.shell.records import GAP

BARE, QUOTED, CODE = "bare", "quoted", "code"
"""The kinds of a word's parts. Code is already in bash."""
UNKNOWN = f'"{GAP}"'


class Word:
    def __init__(self, *parts: tuple[str, str]) -> None:
        self.parts = list(parts)
        self.block: str | None = None  # the commands of a `{ … }`, if that is all of the word
        self.comma = ""  # the comma and blanks before it, if it continues a list

    @property
    def text(self) -> str | None:
        """Return the value, or None if that is known only when the command runs."""
        return None if any(kind == CODE for kind, _ in self.parts) else "".join(t for _, t in self.parts)

    @property
    def bare(self) -> str:
        """Return the unquoted text that it begins with."""
        return self.parts[0][1] if self.parts and self.parts[0][0] == BARE else ""

    def add(self, kind: str, text: str) -> None:
        if kind != CODE and self.parts and self.parts[-1][0] == kind:
            text = self.parts.pop()[1] + text
        self.parts.append((kind, text))

    def spelled(self) -> str:
        """Return it as an argument of a program."""
        parts = (text if kind == CODE else _quoted(text, kind == BARE) for kind, text in self.parts)
        return "".join(parts) or "''"

    def exact(self) -> str:
        """Return it as a text in which no wildcard names files."""
        return Word(*((QUOTED if kind == BARE else kind, text) for kind, text in self.parts)).spelled()

    def as_path(self, has_wildcards: bool = True) -> str:
        """Return it as a path of a cmdlet, which reads backslashes, `~` and wildcards even in quotes."""
        word = Word()
        for kind, text in self.parts:
            if kind == CODE:
                word.add(kind, text)
            else:
                word.add(BARE if has_wildcards else QUOTED, text.replace("\\", "/"))
        kind, start = word.parts[0] if word.parts else (CODE, "")
        if ON_WINDOWS and kind != CODE and start.startswith("/") and not start.startswith("//"):
            # Only Git Bash takes `/c` for a drive and `/tmp` for the temporary folder.
            word.parts[0] = kind, os.path.splitdrive(os.getcwd())[0] + start
        elif kind == QUOTED and start.startswith("~/"):
            word.parts[:1] = (BARE, "~/"), (QUOTED, start[2:])
        return word.spelled()


def _quoted(text: str, expands: bool) -> str:
    """Quote a text. If it `expands`, its wildcards and a leading `~` are left to do their work."""
    if expands and text.startswith(("~/", "~\\")):
        return "~/" + _quoted(text[2:], expands)
    plain = "@%+=:,./_-*?[]~" if expands else "@%+=:,./_-"
    if all(char.isalnum() or char in plain for char in text):
        return text
    if expands and not set(text).isdisjoint("*?[") and "\n" not in text:
        return "".join(char if char.isalnum() or char in plain else f"\\{char}" for char in text)
    return "'" + text.replace("'", "'\\''") + "'"
