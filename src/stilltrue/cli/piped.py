"""Text on standard input, which the commands ask for with `-`."""

import sys

from stilltrue.base import textfile


def text(max_bytes: int) -> str:
    return textfile.strict(sys.stdin.buffer.read(max_bytes + 1), max_bytes, "standard input")
