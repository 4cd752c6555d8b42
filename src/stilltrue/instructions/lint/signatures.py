"""Finds the calls and signatures that name a parameter which the function has lost."""

import re
from collections.abc import Iterator, Sequence

from stilltrue.instructions.lint import claims
from stilltrue.instructions.lint.corpus import is_test
from stilltrue.instructions.lint.history import History
from stilltrue.instructions.lint.pages import Finding, Line
from stilltrue.instructions.lint.present import Present

_CALL = re.compile(r"\b([A-Za-z_]\w{3,})(?:<[^<>()]*>)?\((?!\))")
_DEFINES = (
    r"(?m)^[ \t]*(?:[\w() ]*\b(?:def|function|fn|fun)[ *]+|func (?:\([^()]*\) )?"
    r"|(?:export )?const (?=\w+ = (?:async )?\()"
    r"|(?:public|private|protected|static|async) (?:[\w<>\[\],?]+ )*)"
    r"NAME(?: = (?:async )?)?(?:<[^()]*>|\[[^()]*\])?\("
)
_RECEIVERS = ("self", "cls", "this")
_MAX_DEFINITIONS = 3
_MAX_CHARACTERS = 3000


def changed(lines: Sequence[Line], present: Present, history: History) -> Iterator[Finding]:
    for line in lines:
        for at, code in line.code():
            for call in _CALL.finditer(code):
                written = _arguments(line.passage.text, line.offset + at + call.end())
                # A method with a plain name, such as `reset`, is as likely to be a library's.
                is_plain = code[: call.start()].endswith(".") and call[1].istitle()
                message = (
                    _compared(line, call[1], written, present, history) if written and not is_plain else ""
                )
                if message and claims.outdated(
                    line.sighting(at + call.start(), at + call.end()), held_then=True
                ):
                    yield line.finding(message, "signature")


def _compared(line: Line, name: str, written: list[str], present: Present, history: History) -> str:
    pattern = re.compile(_DEFINES.replace("NAME", name))
    holders = [path for path in present.code.holders(name) if not is_test(path)]
    if len(holders) > 60:
        return ""
    hits = (hit for hit in present.code.find(name) if hit.path in holders and pattern.match(hit.text))
    now = {path: _signatures(name, pattern, present.code.text(path)) for path in {hit.path for hit in hits}}
    current = [each for signatures in now.values() for each in signatures]
    if not 0 < len(current) <= _MAX_DEFINITIONS:
        return ""
    # Outside a block, plain names in the brackets are those of the parameters, if they ever were.
    suits = _has_all if any(_fits(written, each) for each in current) else _fits
    is_open = any(each.startswith(("**", "{")) for parameters in current for each in parameters)
    if suits is _has_all and (line.passage.fenced or is_open or any(_has_all(written, e) for e in current)):
        return ""
    for path in sorted(now):
        earlier = (each for text in history.versions(path) for each in _signatures(name, pattern, text))
        if now[path] and any(suits(written, each) for each in earlier):
            return f"{name} now takes ({', '.join(map(_name, now[path][0]))}) in {path}"
    return ""


def _has_all(written: list[str], parameters: list[str]) -> bool:
    return {_name(each) for each in written if each not in ("...", "…")} <= {*map(_name, parameters)}


def _fits(written: list[str], parameters: list[str]) -> bool:
    """Return whether a signature or a call, as the text gives it, suits a list of parameters."""
    names = list(map(_name, parameters))
    is_open = any((each.startswith(("*", "...")) and len(each) > 1) or " ..." in each for each in parameters)
    is_short = any(each in ("...", "…") for each in written)
    keywords = [found[1] for each in written if (found := re.match(r"(\w+)\s*(?:=(?![=>])|\??: )", each))]
    if not {*keywords} <= {*names} and not any(each.startswith("**") for each in parameters):
        return False
    required = [each for each in parameters if not re.search(r"=(?!>)|^\w+\?|^\*|^/$|\.\.\.", each)]
    return is_short or (len(required) <= len(written) and (is_open or len(written) <= len(parameters)))


def _signatures(name: str, pattern: re.Pattern[str], text: str) -> list[list[str]]:
    """Return the parameters of each definition. The name is much quicker to search for than the pattern."""
    starts = dict.fromkeys(text.rfind("\n", 0, found.start()) + 1 for found in re.finditer(name, text))
    matches = (pattern.match(text, start, start + _MAX_CHARACTERS) for start in starts)
    return [_arguments(text, found.end()) for found in matches if found]


def _arguments(text: str, start: int) -> list[str]:
    """Split what stands between a bracket and its partner at the commas, and leave out any receiver."""
    inside = re.sub(r""""[^"\n]*"|'[^'\n]*'|(?:#|//) .*|[=-]>""", "_", text[start : start + _MAX_CHARACTERS])
    found, depth = [""], 0
    for character in inside:
        depth += (character in "([{<") - (character in ")]}>")
        if depth < 0:
            break
        if character == "," and not depth:
            found.append("")
        else:
            found[-1] += character
    stripped = (re.sub(r"^_\n\s*", "", each.strip()) for each in found)
    return [each for each in stripped if each not in ("", "_\n") and _name(each) not in _RECEIVERS]


def _name(parameter: str) -> str:
    found = re.search(r"(?!mut\b)\b\w+", parameter)
    return found[0] if found and not parameter.startswith("{") else parameter[:1].replace("{", "{…}")
