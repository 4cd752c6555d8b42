"""Follows the programs that change files as a script or a patch tells them."""

import re

from stilltrue.base.paths import isabs
from stilltrue.shell.invocation import Invocation
from stilltrue.shell.options import Options
from stilltrue.shell.records import DELETES, REPLACES, Arg

_ADDRESS = r"(?:[0-9]+(?:~[0-9]+)?|\+[0-9]+|\$|/(?:[^/\\\n]|\\.)*+/I?)"
# One sed command that neither runs a program nor opens a file.
_PLAIN_SED = rf"""[\s;]*+(?:{_ADDRESS}(?:,{_ADDRESS})?)?[ !]*+(?:
    [sy](?P<mark>[^\w\s\\]) (?:(?:(?!(?P=mark))[^\\\n]|\\.)*+(?P=mark)){{2}} [gpiImM0-9]*+
    | [aic](?:[^\\\n]|\\.)*+ | [{{}}dDgGhHlnNpPqQxz=] )[\s;]*+"""
_SQLITE_SIDE_EFFECTS = (
    r"(?im)^[ \t]*+\.(?!tab|sch|mode|head|dump|ind)|attach|vacuum|writefile|readfile|load_ext|edit\(|^--?init"
)
_PATCH_HEADERS = {
    "*** Add File": REPLACES,
    "*** Update File": None,
    "*** Delete File": DELETES,
    "*** Move to": REPLACES,
}


def follow(call: Invocation) -> None:
    programs = {"sed": _sed, "perl": _perl, "patch": _patch, "apply_patch": _apply_patch, "sqlite3": _sqlite}
    programs.get(call.program, _awk)(call)


def _sed(call: Invocation) -> None:
    options = Options("e|expression= f|file= i|I|in-place? l|line-length= n|quiet|silent", call.args)
    scripts, files = options.values("e"), options.operands
    if options.has("i") and files[:1] == [Arg("")]:  # the suffix of BSD's `-i ''`
        files = files[1:]
    if not options.has("e", "f"):
        scripts, files = files[:1], files[1:]
    if options.has("f") or not all(_is_plain_sed((script.example or script).value) for script in scripts):
        call.distrust("the sed script may run a program or open other files")
    call.reads(*files, *options.values("f"))
    if options.has("i"):
        call.writes(*files)


def _is_plain_sed(script: str | None) -> bool:
    """Return whether a sed script is known to run no program and to open no file."""
    if script is None:
        return False
    # Agents mostly print a range of lines, and a hook is spared compiling the pattern for that.
    lines = script.removesuffix("p").split(",", 1)
    if script.endswith("p") and script.isascii() and all(line.isdigit() for line in lines):
        return True
    command, at = re.compile(_PLAIN_SED, re.VERBOSE | re.DOTALL), 0
    while at < len(script):
        if not (found := command.match(script, at)):
            return False
        at = found.end()
    return True


def _awk(call: Invocation) -> None:
    options = Options("F|field-separator= v|assign= f|file= i|include=", call.args, stop_at_operand=True)
    script = options.operands[0].value if options.operands else None
    if options.has("f", "i") or options.unlisted or script is None or _awk_has_side_effects(script):
        call.distrust("the awk script may run a program or open other files")
    operands = options.operands if options.has("f") else options.operands[1:]
    files = [arg for arg in operands if "=" not in (arg.value or "")]
    call.reads(*files)
    if options.has("i"):
        call.writes(*files)


def _awk_has_side_effects(script: str) -> bool:
    redirects = ">" in script.partition("print")[2]
    return redirects or any(word in script.replace("||", "") for word in ("system", "getline", "|", "@"))


def _perl(call: Invocation) -> None:
    options = Options("e|E= i? I= M? m? F? x?", call.args, stop_at_operand=True)
    if options.has("i"):
        files = options.operands if options.has("e") else options.operands[1:]
        call.writes(*files)


def _patch(call: Invocation) -> None:
    options = Options("p|strip= i|input= o|output= d|directory= r|reject-file= F|fuzz= dry-run", call.args)
    call.reads(*options.values("i"), *options.operands[1:])
    if options.has("dry-run"):
        return
    targets = options.values("o") or options.operands[:1]
    if not targets:
        from stilltrue.shell import patches

        given = options.values("i")
        if options.may_hide_options or (given and options.has("d") and not isabs(given[0].known_text)):
            given = [Arg(None)]
        targets = patches.changed(call, given, next(reversed(options.values("p")), None))
    call.writes(*targets, *options.values("r"), folders=call.folders_after(*options.values("d")))


def _apply_patch(call: Invocation) -> None:
    text = (call.args[0] if call.args else call.stdin or Arg(None)).value
    if text is None:
        call.writes(Arg(None))
        return
    for line in text.split("\n"):
        header, _, path = line.strip().partition(":")
        if header in _PATCH_HEADERS:
            call.writes(Arg(path.strip()), loss=_PATCH_HEADERS[header])


def _sqlite(call: Invocation) -> None:
    operands, rest = [], call.args[::-1]
    while rest:
        arg = rest.pop()
        if not (arg.value or "").startswith("-"):
            operands.append(arg)
        elif rest and (arg.value or "").lstrip("-") in ("cmd", "init", "separator", "newline", "nullvalue"):
            rest.pop()
    if operands and operands[0].value != ":memory:":
        database = operands[0]
        if database.value and database.value.startswith("file:"):
            database = Arg(None if "%" in database.value else database.value[5:].partition("?")[0])
        call.reads(database)
        call.writes(database)
    texts = [*call.args, call.stdin or Arg(None if len(operands) < 2 else "")]
    if any(text.value is None or re.search(_SQLITE_SIDE_EFFECTS, text.value) for text in texts):
        call.distrust("the statements given to sqlite3 may run a program or open other files")
