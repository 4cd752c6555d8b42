"""Finds the commands that a project's instruction files prescribe, and those that they forbid."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from stilltrue.gate.trust.project_scripts import is_tool
from stilltrue.git import Checkout, WorkTree
from stilltrue.instructions import mentions, sources
from stilltrue.instructions.files import Files
from stilltrue.instructions.lint.corpus import is_test
from stilltrue.instructions.mentions import Passage
from stilltrue.shell import family_of

_MAX_COMMANDS = 1000
_MAX_CHARACTERS = 500
_SHELLS = ("sh", "bash", "zsh", "shell", "console", "shell-session", "shellsession", "terminal")
_NOT_OURS = re.compile(r"(?:^|/)(?:node_modules|vendor|third[_-]party|templates?)/|\.local\.")
_START = re.compile(r"(?:[A-Z_][A-Z0-9_]*=\S* +)*((?:\.{0,2}/)?[a-z][\w./+-]*)(?: +(?![-+*/:]?=|[({]|-+>)|$)")
_PLACEHOLDER = re.compile(r"""\s+\S*(?:<[^<>\s][^<>]*>|\[[^\s\]]|\{\{?\w|\.\.\.(?<!/\.\.\.)|…).*""")
_TELLS_TO_RUN = re.compile(r"(?i)\b(?:run|runs|running|execute|invoke)\b[\s:*_]*$")
_TAKES_A_COMMAND = re.compile(r"(?i)[<\[{](?:cmd|command|code)\b")
_FORBIDS = re.compile(
    r"(?i)\b(?:never|(?:do|must|should) ?n.?t|avoid|forbid\w*|prohibit\w*|ban(?:ned)?|disallow\w*|not allowed"
    r"|danger\w*|destruct\w*|ask|approval|permission|confirm\w*|only (?:if|when)|unless|humans?)\b"
    r"|[❌🚫⛔✗✘⚠]"
)
_DOUBTS = re.compile(
    r"(?i)\b(?:not|no longer|cannot|can.?t|instead of|rather than|without|deprecated|obsolete|wrong|bad"
    r"|incorrect|anti-?patterns?)\b|\bno\W*$"
)
_CONTRAST = re.compile(r"(?i)(?:\b(?:not|never|instead of|rather than|don.?t|avoid)\b[^\0]*)\0.*", re.DOTALL)
_CLAUSE_END = re.compile(r"[.!?;](?:[\s*_]|$)")


class Command(NamedTuple):
    source: str
    folder: str
    """The folder that its file is for, from the root."""
    text: str


class _Candidate(NamedTuple):
    command: Command
    program: str
    is_sure: bool
    """Its place shows that it is a command, whatever its program is."""
    remarks: tuple[str, ...]
    """What the text around it says of it."""


def read(checkout: Checkout) -> tuple[list[Command], list[Command]]:
    """Return the prescribed commands and the forbidden ones. A doubtful one is among neither."""
    found = [each for source in _sources(checkout) for each in _candidates(source)]
    programs = {each.program for each in found if each.is_sure}
    commands = [each for each in found if each.program in programs or _can_only_be_one(each.program)]
    forbidden = [each for each in commands if any(map(_FORBIDS.search, each.remarks))]
    prescribed = (
        each.command
        for each in commands
        if not any(_FORBIDS.search(remark) or _DOUBTS.search(remark) for remark in each.remarks)
    )
    return list(prescribed)[:_MAX_COMMANDS], [each.command for each in forbidden]


def _can_only_be_one(program: str) -> bool:
    """A line of another language may well start with a word of the shell's own, such as `export`."""
    return is_tool(program) and (program == "cd" or family_of(program) != "builtins")


def _sources(checkout: Checkout) -> Iterator[sources.Source]:
    """Yield the team's own instruction files. A skill is often somebody else's, and is for one occasion."""
    files, names = Files(checkout.root), sources.usual_names()
    paths = {path for path in WorkTree(checkout).paths() if not _NOT_OURS.search(path)}
    folders = {sources.folder_of(path, names) for path in paths}
    seen = set()
    for folder in sorted(each for each in folders if each is not None and not is_test(f"{each}/")):
        for place in sources.places(files, folder, names):
            source = sources.load(files, place) if place.path in paths and place.kind != "skill" else None
            if not source:
                continue
            for each in (source, *sources.imports(files, source)):
                if each.path in paths and (real := files.real(each.path)) in paths and real not in seen:
                    seen.add(real)
                    yield each


def _candidates(source: sources.Source) -> Iterator[_Candidate]:
    lines = source.body.split("\n")
    for passage in mentions.passages(source.body):
        # The last heading and the last sentence of the lead say what a list or a block is about.
        lead = _CLAUSE_END.split(mentions.without_code(passage.lead).rstrip(" .\n"))[-1]
        if "\0" in lead and not lead.rstrip("*_ ").endswith(":"):
            lead = ""  # It is about a command of its own.
        found = _in_block(passage, lines[passage.line - 2]) if passage.fenced else _in_spans(passage)
        for written, is_sure, remarks in found:
            if len(written) > _MAX_CHARACTERS or _TAKES_A_COMMAND.search(written):
                continue
            text = _PLACEHOLDER.sub("", " ".join(written.split()))
            if start := _START.match(text):
                command = Command(source.path, source.place.folder, text)
                yield _Candidate(command, start[1], is_sure, (*remarks, lead, *passage.headings[-1:]))


def _in_block(passage: Passage, fence: str) -> Iterator[tuple[str, bool, list[str]]]:
    """Yield each line that may be a command, whether it surely is one, and the comments on it."""
    opening = re.search(r"(?:```|~~~)+\s*([\w-]*)", fence)
    language = opening[1].lower() if opening else ""
    if language and language not in _SHELLS:
        return
    lines = [line.strip() for line in passage.text.replace("\\\n", " ").split("\n")]
    # Where there are prompts, the other lines are output.
    has_prompts = any(line.startswith(("$ ", "% ")) for line in lines)
    comment, waits_for, follows_command = "", "", False
    for line in lines:
        if waits_for:
            has_ended = line == waits_for or (waits_for in "'\"" and line.count(waits_for) % 2)
            waits_for = "" if has_ended else waits_for
        elif not line or line.startswith("#"):
            comment = line if follows_command or not line else f"{comment} {line}"
            follows_command = False
        elif not has_prompts or line.startswith(("$ ", "% ")):
            text, *remark = re.split(r"\s+#", line[2:] if has_prompts else line, maxsplit=1)
            yield text, bool(language) or has_prompts, [comment, *remark]
            follows_command = True
            document = re.search(r"""<<-?\s*['"]?(\w+)""", text)
            waits_for = (
                document[1] if document else next((each for each in "\"'" if text.count(each) % 2), "")
            )


def _in_spans(passage: Passage) -> Iterator[tuple[str, bool, list[str]]]:
    """Yield each span of several words, whether the text says to run it, and the rest of its clause."""
    prose = mentions.without_code(passage.text)
    for span in mentions.SPAN.finditer(passage.text):
        if " " in span[2].strip():
            before = _CLAUSE_END.split(prose[max(0, span.start() - _MAX_CHARACTERS) : span.start()])[-1]
            # In "use `a`, not `b`", the warning is of the second alone.
            after = _CONTRAST.sub("", _CLAUSE_END.split(prose[span.end() :][:_MAX_CHARACTERS])[0])
            yield span[2].strip().removeprefix("$ "), bool(_TELLS_TO_RUN.search(before)), [before, after]
