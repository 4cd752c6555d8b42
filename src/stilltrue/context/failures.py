"""Tells whether a command failed, also where a pipe hides its exit status, and with what error."""

import re
from itertools import pairwise

from stilltrue.hosts.events import ToolCall

_END_CHARACTERS = 2000
_TRIMMED_LINES = 3
# These are plain strings, because compiling patterns for them would slow every hook after a command.
_SIGNS = (
    *("Error:", "error:", "Error [", "error[", "error TS", "error CS", "Exception:", "Exception in thread"),
    *("ERROR", "ERR!", "ERR_", "npm error ", "FAIL", "Failure", "(fail)", "fatal:", "panic:", "panicked at"),
    *("command not found", ": not found", "o such file or directory", "Permission denied", "No module named"),
    *("Cannot find module", "Segmentation fault", "Traceback (most", ": *** ", "undefined reference to"),
    *("unbound variable", "CONFLICT ("),
)
# A run that has failed prints these, but they are not its error.
_NOT_THE_ERROR = (
    *("Traceback (most", "FAILURES", "ERRORS", "___ ERROR", "task failed", "failed]", "exited with code"),
    *("ld returned", "throw new ", "Node.js v"),
)
_HINTS = ("unknown", "invalid", "cannot", "can't", "not found", "exclude")
_PASSING = ("ok ", "PASS", "--- PASS", "(pass)", "=== RUN", "# Subtest", "✓", "✔")
_HOSTS_LINES = ("Exit code ", "Exit Code: ", "<shellId", "Process Group PGID", "(empty)", "Shell cwd was ")
_FAILED, _PASSED = ("fail", "error", "issue"), ("pass",)
_MILD = ("warning", "note", "info", "hint")


def has_failed(call: ToolCall, *, hides_status: bool, lines_shown: float = float("inf")) -> bool | None:
    """Return whether a command failed, or None if that is not known. The options are those of `Command`."""
    if call.failed is not None and not hides_status:
        return call.failed
    lines = _lines(call.output)
    # Tests that pass may print errors, so up to the last count of passes only counts are believed.
    tally = max((at for at, line in enumerate(lines) if _counts(line, _PASSED)), default=-1)
    if any(_counts(line, _FAILED) for line in lines) or any(map(_shows_failure, lines[tally + 1 :])):
        return True
    if call.failed:
        # It may be the command after it that failed, as `| grep FAIL` does when all is well.
        return True if lines else None
    # The error may be among the lines that `| head` or `| grep` dropped. Hosts trim blank lines at the ends.
    return None if call.output.count("\n") + _TRIMMED_LINES >= lines_shown else call.failed


def first_error(output: str) -> str:
    """Return the line that best names the error: the first that is surely one, or else the likeliest."""
    # A word alone says little, and could be a line of a key.
    worded = [line for line in _lines(output) if " " in line or line.endswith("Error")]
    lines = [line for line in worded if not any(each in line for each in _NOT_THE_ERROR)]
    likeliest = [
        *(line for line in lines if _shows_failure(line) or line.startswith("E  ")),
        *(line for line in lines if any(hint in line.lower() for hint in _HINTS)),
        *(line for line in worded if _counts(line, _FAILED)),
        *(line for line in worded if "failed" in line),
        *reversed(lines),
    ]
    return likeliest[0] if likeliest else ""


def ends(output: str) -> str:
    """Return all that is read of an output: the whole lines at its two ends, without colours."""
    if len(output) > 2 * _END_CHARACTERS:
        # A line that is cut could hold part of a secret, which masking would not know.
        head, tail = output[:_END_CHARACTERS], output[-_END_CHARACTERS:]
        output = "\n".join((head.rpartition("\n")[0], tail.partition("\n")[2]))
    return re.sub(r"\x1b\[[\d;]*[A-Za-z]", "", output) if "\x1b" in output else output


def _lines(output: str) -> list[str]:
    """Return the lines at the ends of an output, without those that the host has added."""
    lines = (line.strip() for line in ends(output).split("\n"))
    return [line for line in lines if line and not line.startswith(_HOSTS_LINES)]


def _shows_failure(line: str) -> bool:
    if line.startswith(_PASSING) or line.endswith("... ok") or " PASSED" in line or "XFAIL" in line:
        return False
    # Node ends a crash with its version.
    is_failing = line.startswith(("not ok ", "Node.js v"))
    return is_failing or any(sign in line for sign in _SIGNS) or _is_diagnostic(line)


def _counts(line: str, kinds: tuple[str, ...]) -> bool:
    """Return whether a line has a count that is not zero, such as `2 failed`, or Node's `# fail 2`."""
    words = line.lower().replace("(", " ").split()
    if len(words) == 3 and words[0] in ("#", "\N{INFORMATION SOURCE}"):
        words.reverse()
    counted = (word for count, word in pairwise(words) if count.isdigit() and count.strip("0"))
    return not line.startswith(_PASSING) and any(word.startswith(kinds) for word in counted)


def _is_diagnostic(line: str) -> bool:
    """Return whether a line reads `a.go:3:1: undefined: x`, as Go's compiler and linters write an error."""
    if line.startswith(("[", "vet: ")):
        line = line.partition(" ")[2]  # Task runners put the task's name first, as in `[lint] `.
    place, _, message = line.partition(": ")
    path, *numbers = place.split(":")
    is_place = "." in path and " " not in path and len(numbers) == 2 and all(map(str.isdigit, numbers))
    return is_place and not message.lower().startswith(_MILD)
