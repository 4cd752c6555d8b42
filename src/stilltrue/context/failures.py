"""Tells whether a command failed, also where a pipe hides its exit status, and with what error."""

from itertools import pairwise

from stilltrue.hosts.events import ToolCall

_END_CHARACTERS = 2000
# These are plain strings, because compiling patterns for them would slow every hook after a command.
_SIGNS = (
    *("Error:", "error:", "Error [", "error[", "error TS", "error CS", "Exception:", "Exception in thread"),
    *("ERROR", "ERR!", "ERR_", "FAIL", "Failure", "(fail)", "fatal:", "panic:", "panicked at", ": *** "),
    *("command not found", "No such file or directory", "Permission denied", "No module named"),
    *("Cannot find module", "Segmentation fault", "Traceback (most"),
)
_HEADINGS = ("Traceback (most", "FAILURES", "ERRORS")
_COUNTED = ("fail", "error", "issue")
_MILD = ("warning", "note", "info", "hint")


def has_failed(call: ToolCall, *, hides_status: bool) -> bool | None:
    """Return whether a command failed, or None if that is not known."""
    if call.failed is not None and not hides_status:
        return call.failed
    if any(map(_shows_failure, _lines(call.output))):
        return True
    if call.failed:
        # It may be the command after it that failed, as `| grep FAIL` does when all is well.
        return True if _lines(call.output) else None
    return call.failed


def first_error(output: str) -> str:
    """Return the first line that names an error, or else the last line."""
    lines = [line for line in _lines(output) if not any(each in line for each in _HEADINGS)]
    return next(filter(_shows_failure, lines), lines[-1] if lines else "")


def _lines(output: str) -> list[str]:
    """Return the lines at the two ends of an output, without the host's own line about the exit status."""
    lines = output.split("\n")
    if len(output) > 2 * _END_CHARACTERS:
        # A line that is cut could hold part of a secret, which masking would not know.
        lines = output[:_END_CHARACTERS].split("\n")[:-1] + output[-_END_CHARACTERS:].split("\n")[1:]
    return [
        line.strip() for line in lines if line.strip() and not line.startswith(("Exit code ", "<shellId"))
    ]


def _shows_failure(line: str) -> bool:
    if line.startswith(("ok ", "PASS", "--- PASS", "(pass)", "=== RUN", "✓", "✔")) or " PASSED" in line:
        return False
    return any(sign in line for sign in _SIGNS) or _counts_failures(line) or _is_diagnostic(line)


def _counts_failures(line: str) -> bool:
    """Return whether a line has a count such as `2 failed` that is not zero."""
    words = line.lower().replace("(", " ").split()
    counts = [(word, count) for count, word in pairwise(words) if count.isdigit()]
    return any(word.startswith(_COUNTED) and count.strip("0") for word, count in counts)


def _is_diagnostic(line: str) -> bool:
    """Return whether a line reads `a.go:3:1: undefined: x`, as Go's compiler and linters write an error."""
    place, _, message = line.removeprefix("vet: ").partition(": ")
    path, *numbers = place.split(":")
    is_place = "." in path and " " not in path and len(numbers) == 2 and all(map(str.isdigit, numbers))
    return is_place and not message.lower().startswith(_MILD)
