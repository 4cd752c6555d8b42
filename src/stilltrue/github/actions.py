"""Gives the GitHub Actions runner a step's outputs, variables, summary and annotations."""

import os
import re
from typing import Literal, get_args

from stilltrue.errors import InputError, OutsideError

Level = Literal["error", "warning", "notice"]

MAX_SUMMARY_BYTES = 1 << 20
# A job's outputs share 1 MiB, which the runner counts in UTF-16.
MAX_OUTPUT_BYTES = 1 << 20
# Linux starts no process that has a longer variable, so every later step would fail.
MAX_VARIABLE_BYTES = (1 << 17) - 1
_CUT = b"\n\n(Cut short: a step summary holds at most 1 MiB.)\n"


def set_output(name: str, value: str) -> None:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]*", name):
        raise InputError(f"{name!r} cannot name an output; use letters, digits, '_' and '-'")
    if len(value.encode("utf-16-le", "replace")) > MAX_OUTPUT_BYTES:
        raise InputError(f"the output {name} is over 1 MiB; pass it as a file or an artifact")
    _append("GITHUB_OUTPUT", _assignment(name, value))


def set_env(name: str, value: str) -> None:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise InputError(f"{name!r} cannot name a variable; use letters, digits and '_'")
    if name.upper() == "NODE_OPTIONS":
        raise InputError("a step may not set NODE_OPTIONS; set it under 'env' in the workflow")
    if "\0" in value or len(_encode(f"{name}={value}")) > MAX_VARIABLE_BYTES:
        raise InputError(f"the variable {name} is over 128 KiB or holds a NUL; pass it as a file")
    _append("GITHUB_ENV", _assignment(name, value))


def summary(markdown: str) -> None:
    """Add to the step summary. What does not fit is cut, as the runner would drop all of it."""
    path = _path("GITHUB_STEP_SUMMARY")
    room = MAX_SUMMARY_BYTES - (os.path.getsize(path) if os.path.isfile(path) else 0)
    data = _encode(markdown.rstrip("\n") + "\n\n")
    if len(data) > room - len(_CUT):
        if room < len(_CUT):
            return
        # Filling the file tells a later call that the note is already there.
        start = data[: room - len(_CUT)].decode(errors="ignore")
        data = (_encode(start) + _CUT).ljust(room, b"\n")
    _append("GITHUB_STEP_SUMMARY", data)


def annotation(
    level: Level,
    message: str,
    *,
    path: str = "",
    line: int | None = None,
    end_line: int | None = None,
    title: str = "",
) -> str:
    """Return the line to print for an annotation. GitHub shows ten of each level for a step."""
    if level not in get_args(Level):
        raise InputError(f"{level!r} is not a level of annotation; use error, warning or notice")
    given = {"file": path, "line": line, "endLine": line and end_line, "title": title}
    escaped = {key: _escape(str(value)) for key, value in given.items() if value}
    properties = ",".join(f"{k}={v.replace(':', '%3A').replace(',', '%2C')}" for k, v in escaped.items())
    command = f"{level} {properties}" if properties else level
    return f"::{command}::{_escape(message)}"


def _escape(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _assignment(name: str, value: str) -> bytes:
    if "\n" not in value and "\r" not in value:
        return _encode(f"{name}={value}\n")
    delimiter = ""
    while delimiter in value:
        delimiter = f"stilltrue_{os.urandom(16).hex()}"
    return _encode(f"{name}<<{delimiter}\n{value}\n{delimiter}\n")


def _encode(text: str) -> bytes:
    return text.encode(errors="replace")


def _path(variable: str) -> str:
    if not (path := os.environ.get(variable)):
        raise InputError(f"{variable} is not set; run this in a GitHub Actions step, or set it to a file")
    return path


def _append(variable: str, data: bytes) -> None:
    try:
        with open(_path(variable), "ab") as file:
            file.write(data)
    except OSError as error:
        problem = f"cannot write to {variable}: {error.strerror}"
        raise OutsideError(f"{problem}; set it to a writable file") from None


def queued(branch: str) -> tuple[str, str]:
    """Return the pull request's number and the commit it was put on, or empty strings for another branch."""
    found = re.fullmatch(r"(?:refs/heads/)?gh-readonly-queue/.+/pr-(\d+)-([0-9a-f]+)", branch)
    return (found[1], found[2]) if found else ("", "")
