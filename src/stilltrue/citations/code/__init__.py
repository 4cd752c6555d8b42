"""Citations of a file, some lines or a symbol."""

from stilltrue.citations.code.checking import check
from stilltrue.citations.code.making import make

__all__ = ["check", "make"]
