"""Works out from a shell command's words where it changes the files that it writes."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from stilltrue.base import textfile
from stilltrue.context.commands import Command
from stilltrue.context.slices import sed_address, sed_commands
from stilltrue.hosts.events import WHOLE, ToolCall
from stilltrue.shell.options import Options

if TYPE_CHECKING:
    from stilltrue.shell.outline import Step

_REPLACE_ALL = ("cp", "mv", "rm", "unlink", "install")
_FIELD = r"(?:\\.|(?!(?P=mark))[^\\])*"
_SCRIPT = rf"""(?sx) [\s;]* (?P<numbers>[0-9$][0-9$,+]*)? (?:/(?P<address>(?:\\.|[^\\/])*)/)? [ ]*
    (?: s(?P<mark>[^\w\s\\]) (?P<old>{_FIELD}) (?P=mark) (?P<new>{_FIELD}) (?P=mark) \w*
      | (?P<verb>d|[aic].*) )"""
_NOT_LITERAL = r"\[[^\]]*\]|\\?\{[0-9,]*\\?\}|(?:\\.|[^\\])\\?[*?]|\\[\w(){}<>+|]|(?<!\\)[.*+^$&()|]"
_MIN_LITERAL = 3


def writes(command: Command, has_run: bool, may_append: bool) -> list[ToolCall]:
    """Return the writes of a command, each with its lines, its old and new texts, or its patch."""
    parts = []
    for step, _ in command.steps:
        redirected = tuple(path for path in step.outputs if path in command.written)
        written = {file.path for file in step.files if file.writes}
        named = tuple(path for path in command.written if path in written)
        if step.program == "tee":
            redirected += named
        if may_append or (step.program == "tee" and Options("a|append", step.words[1:]).has("a")):
            parts.append(ToolCall("write", paths=redirected, edits=(("", step.stdin, False),)))
        else:
            parts.append(ToolCall("write", paths=redirected, lines=tuple(WHOLE)))
        if step.program in _REPLACE_ALL:
            parts.append(ToolCall("write", paths=named, lines=tuple(WHOLE)))
        elif step.program == "apply_patch":
            patch = step.words[1].value or "" if step.words[1:] else step.stdin
            parts.append(ToolCall("write", paths=named, patch=patch))
        elif step.program in ("sed", "perl"):
            parts += (part for path in named for part in _in_place(step, path, has_run))
    return parts


def _in_place(step: "Step", path: str, has_run: bool) -> Iterator[ToolCall]:
    """Yield what the commands of `sed -i` or `perl -i` change, up to the first that is not understood."""
    if step.program == "sed":
        scripts = sed_commands(step)
    else:
        scripts = [arg.value or "" for arg in Options("e|E= i?", step.words[1:]).values("e")]
    for script in scripts:
        at = 0
        while found := re.compile(_SCRIPT).match(script, at):
            at = found.end()
            if found["numbers"]:
                lines = sed_address(found["numbers"], textfile.count_lines(textfile.source_at(path)))
                if lines and lines[0] > 0:
                    last = lines[0] if has_run and found["verb"] else lines[-1]
                    yield ToolCall("write", paths=(path,), lines=((lines[0], last),))
            else:
                address = _literal(found["address"] or "")
                edit = address or _literal(found["old"] or ""), _literal(found["new"] or "") or address, True
                yield ToolCall("write", paths=(path,), edits=(edit,))


def _literal(pattern: str) -> str:
    """Return the longest plain text in a pattern. The pattern itself could take any time to match."""
    longest = max(re.split(_NOT_LITERAL, pattern), key=len)
    return re.sub(r"\\(.)", r"\1", longest) if len(longest.strip()) >= _MIN_LITERAL else ""
