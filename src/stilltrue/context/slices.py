"""Works out from a shell command's words which lines of its files it prints."""

import os
import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from stilltrue.base import textfile
from stilltrue.context.commands import SEARCHES, Command
from stilltrue.hosts.events import WHOLE, ToolCall
from stilltrue.shell.options import Options

if TYPE_CHECKING:
    from stilltrue.shell.outline import Step

SED_OPTIONS = "e|expression= f|file= i|I|in-place? l|line-length= n|quiet|silent"
_BAT_OPTIONS = "r|line-range= l|language= H|highlight-line= style= color= paging= theme="
_PASS_ALL = ("cat", "nl", "less", "more", "tee")
_PASS_SOME = ("column", "cut", "done", "jq", "sort", "tac", "uniq", "yq")
"""Their output may have lines of their files. The files of `done` are those that a loop goes through."""
_MAX_RANGES = 1000
_Slice = Callable[["Step", int], list[range] | None]
"""Given how many lines a program reads, this returns which of them it prints, or None if that is unknown."""


def reads(command: Command) -> tuple[list[ToolCall], list[str]]:
    """Return the reads whose lines the words tell, and the files of which only the output can tell."""
    known, unsure = [], []
    steps = [step for step, _ in command.steps]
    for at, (step, paths) in enumerate(command.steps):
        if not paths or not _shows_text(step) or _edits_in_place(step):
            continue
        stages = [step]
        while stages[-1].is_piped and at + len(stages) < len(steps):
            stages.append(steps[at + len(stages)])
        # Lines that come from several files are counted together.
        is_mixed = (at > 0 and steps[at - 1].is_piped) or any(
            files for _, files in command.steps[at + 1 : at + len(stages)]
        )
        is_mixed |= len(paths) > 1 and not (len(stages) == 1 and step.program in ("head", "tail", "bat"))
        is_sent_elsewhere = any(stage.is_redirected for stage in stages)
        for path in (path for path in paths if path in command.read):
            if is_sent_elsewhere:
                unsure.append(path)
            elif all(stage.program in _PASS_ALL for stage in stages):
                known.append(ToolCall("read", paths=(path,), lines=tuple(WHOLE)))
            elif is_mixed or (lines := _printed(path, stages)) is None:
                unsure.append(path)
            else:
                known.append(ToolCall("read", paths=(path,), lines=lines))
    return known, list(dict.fromkeys(map(os.path.normpath, unsure)))


def _shows_text(step: "Step") -> bool:
    if step.program == "git":
        return any(arg.value in ("blame", "grep", "show") for arg in step.words)
    return step.program in (*_PASS_ALL, *_PASS_SOME, *_SLICES, *SEARCHES)


def _edits_in_place(step: "Step") -> bool:
    return step.program == "sed" and Options(SED_OPTIONS, step.words[1:]).has("i")


def _printed(path: str, stages: Sequence["Step"]) -> tuple[tuple[int, int], ...] | None:
    """Return the lines of a file that come out at the end of a pipeline, or None if that is unknown."""
    count = textfile.count_lines(textfile.source_at(path))
    kept = [range(1, count + 1)]
    for stage in stages:
        if stage.program in _PASS_ALL:
            continue
        wanted = _SLICES[stage.program](stage, sum(map(len, kept))) if stage.program in _SLICES else None
        if wanted is None or len(wanted) * len(kept) > _MAX_RANGES:
            return None
        kept = [part for each in sorted(wanted, key=lambda each: each.start) for part in _take(kept, each)]
    return tuple((each[0], each[-1]) for each in kept)


def _take(kept: list[range], wanted: range) -> list[range]:
    """Return the lines that stand at the `wanted` places, counted from 1, among those `kept` so far."""
    taken, passed = [], 1
    for each in kept:
        taken.append(each[max(0, wanted.start - passed) : max(0, wanted.stop - passed)])
        passed += len(each)
    return [each for each in taken if each]


def _number(text: str) -> int | None:
    return int(text) if text.isdecimal() and len(text) < 15 else None


def _count_given(step: "Step") -> tuple[str, int] | None:
    """Return the sign and the number of lines that `head` or `tail` is given."""
    options = Options("n|lines= c|bytes=", step.words[1:])
    given = [arg.value or "" for arg in options.values("n")]
    # The options of `head -20` are its digits.
    text = given[-1] if given else "".join(name for name in options.unlisted if name.isdecimal()) or "10"
    count = _number(text.lstrip("+-"))
    return None if count is None or options.has("c") or options.may_hide_options else (text[0], count)


def _head(step: "Step", count: int) -> list[range] | None:
    if not (given := _count_given(step)):
        return None
    sign, number = given
    return [range(1, (count - number if sign == "-" else number) + 1)]


def _tail(step: "Step", count: int) -> list[range] | None:
    if not (given := _count_given(step)) or any(arg.known_text[:1] == "+" for arg in step.words[1:2]):
        return None
    sign, number = given
    return [range(number if sign == "+" else count - number + 1, count + 1)]


def sed_commands(step: "Step") -> list[str]:
    """Return the scripts that `sed` is given in its words. One that is not known is an empty string."""
    options = Options(SED_OPTIONS, step.words[1:])
    # BSD's `-i ''` has an empty operand before the script.
    scripts = options.values("e") or [arg for arg in options.operands if arg.value != ""][:1]
    return [arg.value or "" for arg in scripts]


def sed_address(text: str, count: int) -> range | None:
    """Return the lines that an address of numbers gives, such as `5`, `5,9`, `5,+4` or `5,$`."""
    start, _, end = text.replace(" ", "").replace("$", str(count)).partition(",")
    first, last = _number(start), _number(end.removeprefix("+") or start)
    if first is None or last is None:
        return None
    return range(first, max(first, first + last if end.startswith("+") else last) + 1)


def _sed(step: "Step", count: int) -> list[range] | None:
    is_quiet = Options(SED_OPTIONS, step.words[1:]).has("n")
    printed, end = [] if is_quiet else [range(1, count + 1)], count + 1
    for command in ";".join(sed_commands(step)).replace("\n", ";").strip("; ").split(";"):
        lines, verb = sed_address(command.strip()[:-1], count), command.strip()[-1:]
        if lines is None or verb not in ("p", "q"):
            return None
        if verb == "p":
            printed.append(lines)
        else:
            end = min(end, lines.stop)
    return [range(each.start, min(each.stop, end)) for each in printed]


def _awk(step: "Step", count: int) -> list[range] | None:
    operands = Options("F|field-separator= v|assign=", step.words[1:], stop_at_operand=True).operands
    script = "".join((operands[0].value or "").split()) if operands else ""
    condition, _, action = script.replace("FNR", "NR").replace("(NR", "NR").partition("{")
    if action and not (action.startswith("print") and action.count("}") == 1 and action.endswith("}")):
        return None
    printed = []
    for choice in condition.replace(")", "").split("||"):
        first, last = 1, count
        bounds = choice.replace("==", ">=", 1).replace(",NR==", "&&NR<=") if "," in choice else choice
        for comparison in bounds.split("&&"):
            if not (found := re.fullmatch(r"NR(>=|<=|==|>|<)([0-9]{1,12})", comparison)):
                return None
            sign, number = found[1], int(found[2])
            if not sign.startswith("<"):
                first = max(first, number + (sign == ">"))
            if not sign.startswith(">"):
                last = min(last, number - (sign == "<"))
        printed.append(range(first, last + 1))
    return printed


def _bat(step: "Step", count: int) -> list[range] | None:
    printed = []
    for given in [arg.value or "?" for arg in Options(_BAT_OPTIONS, step.words[1:]).values("r")] or [":"]:
        start, colon, end = given.partition(":")
        if (lines := sed_address(f"{start or 1},{end or '$'}" if colon else start, count)) is None:
            return None
        printed.append(lines)
    return printed


_SLICES: dict[str, _Slice] = {
    "head": _head,
    "tail": _tail,
    "sed": _sed,
    "awk": _awk,
    "gawk": _awk,
    "bat": _bat,
}
