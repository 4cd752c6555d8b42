"""Works out the values of `$(…)` and of `${name%…}` and the like, where the command line decides them."""

import os
import re
from fnmatch import fnmatchcase

from stilltrue.base.paths import expanduser, join, realpath, upwards
from stilltrue.shell.options import Options
from stilltrue.shell.parser import FRESH, NAME, NUMBER, QUOTED, Parts
from stilltrue.shell.records import UNKNOWN, Arg, Input, Producer

_DATE_FIELDS = {"F": "#-#-#", "T": "#:#:#", **dict.fromkeys("YymdHMSsj", "#")}
_NAMING_OPTIONS = {  # with no others, these subcommands of git print one commit or branch
    "rev-parse": "short? abbrev-ref verify q|quiet",
    "merge-base": "fork-point",
    "branch": "show-current",
    "symbolic-ref": "short q|quiet",
    "describe": "tags always abbrev? dirty",
}
_COUNTS = (
    *("wc -l", "wc -c", "wc -w", "id -u", "id -g", "nproc"),
    *("sysctl -n hw.ncpu", "sysctl -n hw.logicalcpu", "getconf _NPROCESSORS_ONLN"),
)
_GO_FOLDERS = {"GOPATH": "", "GOMODCACHE": "/pkg/mod"}
_MAX_SEQUENCE = 20
_MAX_TRIMMED = 1000


def of_output(printed: Input) -> Arg:
    """Return the value of a command substitution whose commands print this."""
    if printed.value is not None:
        return Arg(printed.value.rstrip("\n"))
    call = printed.producer
    if call is None:
        return UNKNOWN
    if call.program in _PROGRAMS and (value := _PROGRAMS[call.program](call)) is not UNKNOWN:
        return value
    from stilltrue.shell import listings

    return listings.argument(printed, splits=False, at_blanks=False)


def _pwd(call: Producer) -> Arg:
    return Arg(call.folders[0]) if len(call.folders) == 1 and not call.args else UNKNOWN


def _path_part(call: Producer) -> Arg:
    """Follow dirname and basename."""
    texts = [arg.value or "" for arg in call.args if not (arg.pattern or arg.known_text.startswith("-"))]
    if not texts or len(texts) != len(call.args) or not all(texts) or "//" in texts[0] or "\n" in texts[0]:
        return UNKNOWN
    folder, name = os.path.split(texts[0].rstrip("/") or "/")
    if call.program == "dirname":
        return Arg(folder or ".") if len(texts) == 1 else UNKNOWN
    if len(texts) == 2 and name != texts[1]:
        name = name.removesuffix(texts[1])
    return Arg(name or "/") if len(texts) <= 2 else UNKNOWN


def _mktemp(call: Producer) -> Arg:
    options = Options("d|directory q|quiet u|dry-run t p= tmpdir? suffix=", call.args)
    given = [*options.operands, *options.values("p", "tmpdir", "suffix")]
    if (
        options.unlisted
        or len(options.operands) > 1
        or not all(arg.value and not arg.pattern for arg in given)
    ):
        return UNKNOWN
    template = options.operands[0].known_text if options.operands else "tmp.XXXXXXXXXX"
    if options.has("t", "p", "tmpdir") or not options.operands:
        chosen = options.values("p", "tmpdir")
        if call.sets_variables:  # among them may be TMPDIR
            return UNKNOWN
        template = join(chosen[-1].known_text if chosen else os.environ.get("TMPDIR") or "/tmp", template)
    suffix = "".join(arg.known_text for arg in options.values("suffix")[-1:])
    # On macOS, `-t name` needs no letters to replace.
    found = re.fullmatch(
        r"(.*?)(X{3,})([^X/]*)", template + ".XXXXXXXX" * (options.has("t") and "XXX" not in template)
    )
    if not found or len(template) > _MAX_TRIMMED:
        return UNKNOWN
    return Arg.of_parts([(QUOTED, found[1]), (FRESH, found[2]), (QUOTED, found[3] + suffix)])


def _date(call: Producer) -> Arg:
    words = [arg.value for arg in call.args if arg.value != "-u"]
    if len(words) != 1 or not re.fullmatch(r"\+(%[FTYymdHMSsj]|[\w:.-])+", words[0] or ""):
        return UNKNOWN
    parts: Parts = []
    for char in re.sub("%(.)", lambda found: _DATE_FIELDS[found[1]], (words[0] or "")[1:]):
        if char != "#":
            parts.append((QUOTED, char))
        elif parts[-1:] != [(NUMBER, "0")]:
            parts.append((NUMBER, "0"))
    return Arg.of_parts(parts)


def _seq(call: Producer) -> Arg:
    texts = [arg.value or "" for arg in call.args]
    if not texts or not all(arg.is_number for arg in call.args):
        return UNKNOWN
    if len(texts) <= 2 and all(re.fullmatch("0|[1-9][0-9]{0,8}", text) for text in texts):
        first, last = map(int, ["1", *texts][-2:])
        if 0 <= last - first < _MAX_SEQUENCE:
            return Arg("\n".join(map(str, range(first, last + 1))))
    return Arg.of_parts([(NUMBER, "0")], splits=True)


def _count(call: Producer) -> Arg:
    """Follow the commands that print one number."""
    if call.program != "grep":
        return (
            Arg.number()
            if " ".join([call.program, *(str(arg.value) for arg in call.args)]) in _COUNTS
            else UNKNOWN
        )
    options = Options("c|count i v w x E F", call.args)
    is_one_file = len(options.operands) < 3 and not any(arg.splits or arg.pattern for arg in options.operands)
    return (
        Arg.number()
        if options.has("c") and is_one_file and not (options.unlisted or options.may_hide_options)
        else UNKNOWN
    )


def _uuid(call: Producer) -> Arg:
    return Arg.of_parts([(FRESH, "00000000-0000-0000-0000-000000000000")]) if not call.args else UNKNOWN


def _which(call: Producer) -> Arg:
    """Return where the gate finds a program. It is only an example, as the shell may have another PATH."""
    name = call.args[0].value if len(call.args) == 1 and not call.args[0].pattern else None
    paths = [join(folder, name) for folder in os.get_exec_path()] if name and "/" not in name else []
    return next((Arg.of_parts([(FRESH, path)]) for path in paths if os.path.isfile(path)), UNKNOWN)


def _git(call: Producer) -> Arg:
    if call.args == [Arg("rev-parse"), Arg("--show-toplevel")]:
        return _top(call)
    command = call.args[0].value if call.args else None
    if command not in _NAMING_OPTIONS:
        return UNKNOWN
    options = Options(_NAMING_OPTIONS[command], call.args[1:])
    if options.unlisted or options.may_hide_options or options.dashes is not None:
        return UNKNOWN
    if command == "branch" and not options.given:
        return UNKNOWN
    # rev-parse prints a word that it cannot resolve as it is.
    if not all(
        re.fullmatch(r"[\w@][\w@{}~^/.-]*", arg.value or "HEAD" * arg.is_operand) for arg in options.operands
    ):
        return UNKNOWN
    return Arg.of_parts([(NAME, "$(git)")])


def _top(call: Producer) -> Arg:
    makes_one = any(
        run.program == "git" and {"init", "clone", "worktree"} & set(run.args) for run in call.found.runs
    )
    folder = call.folders[0] if len(call.folders) == 1 else None
    if makes_one or folder is None or not os.path.isdir(folder) or ".git" in folder.split("/"):
        return UNKNOWN
    tops = (each for each in upwards(realpath(folder)) if os.path.exists(join(each, ".git")))
    return next(map(Arg, tops), UNKNOWN)


def _go(call: Producer) -> Arg:
    """Return the usual place of one of Go's folders. It is only an example, as `go env -w` can move them."""
    name = call.args[1].value if len(call.args) == 2 and call.args[0].value == "env" else None
    if name not in _GO_FOLDERS or call.sets_variables:
        return UNKNOWN
    home = os.environ.get("GOPATH") or expanduser("~/go")
    return Arg.of_parts([(FRESH, os.environ.get(name) or home + _GO_FOLDERS[name])])


_PROGRAMS = {
    **dict.fromkeys(("dirname", "basename"), _path_part),
    **dict.fromkeys(("wc", "id", "nproc", "sysctl", "getconf", "grep"), _count),
    "uuidgen": _uuid,
    "which": _which,
    "pwd": _pwd,
    "mktemp": _mktemp,
    "date": _date,
    "seq": _seq,
    "git": _git,
    "go": _go,
}


def with_operator(value: Arg, operation: str) -> Arg:
    """Return what `${name…}` gives, where the operation is what follows the name."""
    text = value.value
    if operation.startswith((":-", ":?", ":=")) and (text or value.example):
        return value
    found = re.fullmatch(r"(:-|%%?|##?|//?)([\w .,:/*?=+@-]*)", operation)
    if text is None or not found or len(text) > _MAX_TRIMMED:
        return UNKNOWN
    operator, word = found.groups()
    if operator == ":-":
        return Arg(word)
    if operator.startswith("/"):
        old, _, new = word.partition("/")
        is_plain = old and not set(old) & set("*?")
        return Arg(text.replace(old, new, 1 if operator == "/" else -1)) if is_plain else UNKNOWN
    cuts = range(len(text) + 1)
    for cut in reversed(cuts) if operator in ("%", "##") else cuts:
        kept, dropped = (text[:cut], text[cut:]) if operator[0] == "%" else (text[cut:], text[:cut])
        if fnmatchcase(dropped, word):
            return Arg(kept)
    return value
