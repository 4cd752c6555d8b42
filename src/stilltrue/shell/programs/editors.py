"""Programs that change files as a script or a patch tells them."""

import re

from stilltrue.shell.calls import Call
from stilltrue.shell.options import Options
from stilltrue.shell.records import Arg

_ADDRESS = r"(?:[0-9]+(?:~[0-9]+)?|\+[0-9]+|\$|/(?:[^/\\\n]|\\.)*+/I?)"
# One sed command that neither runs a program nor opens a file.
_PLAIN_SED = rf"""[\s;]*+(?:{_ADDRESS}(?:,{_ADDRESS})?)?[ !]*+(?:
    [sy](?P<mark>[^\w\s\\]) (?:(?:(?!(?P=mark))[^\\\n]|\\.)*+(?P=mark)){{2}} [gpiImM0-9]*+
    | [aic](?:[^\\\n]|\\.)*+ | [{{}}dDgGhHlnNpPqQxz=] )[\s;]*+"""
_SQLITE_REACHES_OUT = (
    r"(?im)^[ \t]*+\.(?!tab|sch|mode|head|dump|ind)|attach|vacuum|writefile|readfile|load_ext|edit\(|^--?init"
)
_PATCH_HEADERS = ("*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:")


def follow(call: Call) -> None:
    programs = {"sed": _sed, "perl": _perl, "patch": _patch, "apply_patch": _apply_patch, "sqlite3": _sqlite}
    programs.get(call.program, _awk)(call)


def _sed(call: Call) -> None:
    options = Options("e|expression= f|file= i|I|in-place? l|line-length= n|quiet|silent", call.args)
    scripts, files = options.values("e"), options.operands
    if options.has("i") and files[:1] == [Arg("")]:  # the suffix of BSD's `-i ''`
        files = files[1:]
    if not options.has("e", "f"):
        scripts, files = files[:1], files[1:]
    if options.has("f") or not all(_is_plain_sed(script.value) for script in scripts):
        call.distrust("the sed script may run a program or open other files")
    call.reads(*files, *options.values("f"))
    if options.has("i"):
        call.writes(*files)


def _is_plain_sed(script: str | None) -> bool:
    if script is None:
        return False
    command, at = re.compile(_PLAIN_SED, re.VERBOSE | re.DOTALL), 0
    while at < len(script):
        if not (found := command.match(script, at)):
            return False
        at = found.end()
    return True


def _awk(call: Call) -> None:
    options = Options("F|field-separator= v|assign= f|file= i|include=", call.args, stop_at_operand=True)
    script = options.operands[0].value if options.operands else None
    if options.has("f", "i") or options.unlisted or script is None or _awk_reaches_out(script):
        call.distrust("the awk script may run a program or open other files")
    files = [arg for arg in options.operands[not options.has("f") :] if "=" not in (arg.value or "")]
    call.reads(*files)
    if options.has("i"):
        call.writes(*files)


def _awk_reaches_out(script: str) -> bool:
    redirects = ">" in script.partition("print")[2]
    return redirects or any(word in script.replace("||", "") for word in ("system", "getline", "|", "@"))


def _perl(call: Call) -> None:
    options = Options("e|E= i? I= M? m? F? x?", call.args, stop_at_operand=True)
    if options.has("i"):
        call.writes(*options.operands[not options.has("e") :])


def _patch(call: Call) -> None:
    options = Options("p|strip= i|input= o|output= d|directory= r|reject-file= F|fuzz= dry-run", call.args)
    call.reads(*options.values("i"), *options.operands[1:])
    if options.has("dry-run"):
        return
    targets = options.values("o") or options.operands[:1] or [Arg(None)]
    for target in [*targets, *options.values("r")]:
        call.found.file(target, call.inside(*options.values("d")), writes=True)


def _apply_patch(call: Call) -> None:
    text = (call.args[0] if call.args else call.stdin or Arg(None)).value
    if text is None:
        call.writes(Arg(None))
        return
    for line in text.split("\n"):
        if line.strip().startswith(_PATCH_HEADERS):
            call.writes(Arg(line.partition(":")[2].strip()))


def _sqlite(call: Call) -> None:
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
    if any(text.value is None or re.search(_SQLITE_REACHES_OUT, text.value) for text in texts):
        call.distrust("the statements given to sqlite3 may run a program or open other files")
