"""Masking a private key that arrives a line at a time, where the screen sees no line's neighbours."""

import re

_BEGIN = re.compile(r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----")
_BODY = re.compile(r"[A-Za-z0-9+/=]{16,}|^\s*[A-Za-z0-9+/]+=+\s*$")
_MAX_LINES = 200


class KeyLines:
    """For one source of lines. After a key's first line, whatever could be its body is masked."""

    def __init__(self) -> None:
        self._lines_left = 0

    @property
    def is_inside(self) -> bool:
        return self._lines_left > 0

    def masked(self, line: str) -> str:
        kept = line
        if self.is_inside:
            self._lines_left -= 1
            kept = _BODY.sub("[redacted]", line)
        if _BEGIN.search(line):
            self._lines_left = _MAX_LINES
        if line.rfind("-----END ") > line.rfind("-----BEGIN "):
            self._lines_left = 0
        return kept
