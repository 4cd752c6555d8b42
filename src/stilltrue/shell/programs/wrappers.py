"""Follows the programs that run the rest of their arguments as a command, such as `sudo` and `timeout`."""

import re
from collections.abc import Sequence

from stilltrue.shell.invocation import Invocation
from stilltrue.shell.options import Options
from stilltrue.shell.programs import family_of, program_name
from stilltrue.shell.records import ANYTHING, GAP, Arg
from stilltrue.shell.settings import variable_doubt

_OPTION_SPECS = {
    "time": "p|portability v|verbose q|quiet a|append l f|format= o|output=",
    "timeout": "k|kill-after= s|signal= v|verbose f|foreground p|preserve-status",
    "env": "i|ignore-environment 0|null v|debug u|unset= C|chdir= S|split-string=",
    "nice": "n|adjustment= 0 1 2 3 4 5 6 7 8 9",
    "command": "p v V",
    "exec": "c l a=",
    "stdbuf": "i|input= o|output= e|error=",
    "sudo": """u|user= g|group= h|host= p|prompt= C|close-from= D|chdir= R|chroot= T|command-timeout= r|role=
        t|type= U|other-user= E preserve-env? H|set-home n|non-interactive S|stdin b|background k K A|askpass
        i|login s|shell e|edit l|list v|validate P""",
    "doas": "u= C= n s L",
    "xargs": """0|null a|arg-file= d|delimiter= E= e|eof? I= i|replace? L= l|max-lines? n|max-args=
        s|max-chars= P|max-procs= r|no-run-if-empty t|verbose x|exit p|interactive o|open-tty""",
    "setsid": "c|ctty f|fork w|wait",
    "ionice": "c|class= n|classdata= t|ignore",
    "flock": "s|shared x|e|exclusive n|nonblock u|unlock o|close w|timeout= E= c|command=",
    "chroot": "userspec= groups=",
    "strace": "f c t T e= o= p= s= u= E= P=",
    "taskset": "c|cpu-list a",
    "caffeinate": "d i m s u t= w=",
}
_TAKE_AN_OPERAND = ("timeout", "flock", "chroot", "taskset")
_NEED_A_RULE = ("sudo", "doas", "chroot", "strace", "setsid", "flock")


def follow(call: Invocation) -> None:
    program = call.program
    options, own, words = _split(program, call.args)
    if options.unlisted or options.may_hide_options or any(arg.pattern for arg in own):
        call.found.not_understood(f"the options of {program} hide which command it runs")
    if program in ("env", "sudo"):
        words = _take_assignments(call, options, words)
    elif program == "xargs":
        words = _xargs_command(call, options, words or [Arg("echo")])
    elif program in ("time", "strace"):
        call.writes(*options.values("o"))
    elif program == "flock":
        call.writes(*own)
        if len(words) > 1 and words[0].value in ("-c", "--command"):
            words = [Arg("sh"), Arg("-c"), words[1]]
    elif program == "command" and options.has("v", "V"):
        call.needs_rule = False
        return
    elif program == "exec" and options.has("a"):
        call.distrust("exec -a runs a program under another name")
    call.needs_rule = program in _NEED_A_RULE or not (words or program == "exec")
    if program == "sudo" and options.has("e"):
        call.writes(*words)
    elif program in ("sudo", "doas") and options.has("s", "i") and not words:
        call.runs_script(call.stdin or Arg(None))
    else:
        folders = call.folders_after(*_folder_changes(program, options))
        call.runs(words, folders, same_shell=program in ("command", "builtin", "noglob"))


def _split(program: str, args: list[Arg]) -> tuple[Options, list[Arg], list[Arg]]:
    """Return a wrapper's options, its own operands, and the words that follow them."""
    options = Options(_OPTION_SPECS.get(program, ""), args, stop_at_operand=True)
    count = 1 if program in _TAKE_AN_OPERAND else 0
    return options, options.operands[:count], options.operands[count:]


def program_index(argv: Sequence[str]) -> int:
    """Return where the program stands in a list of literal words, after any wrappers and their arguments."""
    words = [Arg(word) for word in argv]
    while words:
        program = program_name(words[0].known_text)
        if family_of(program) != "wrappers":
            break
        options, _, words = _split(program, words[1:])
        if program == "env" and options.has("S"):
            # The option's value begins the command, so no word that follows is known to be a mere argument.
            return len(argv)
        # These are the wrapper's too, as in `env - A=1 ls` and `flock file -c ls`.
        while words and re.match(r"-|\w+=", words[0].known_text):
            words = words[1:]
    return len(argv) - len(words)


def _folder_changes(program: str, options: Options) -> list[Arg]:
    if program == "chroot" or (program == "sudo" and options.has("i", "R")):
        return [Arg(None)]
    if program == "sudo":
        return options.values("D")[-1:]
    return options.values("C")[-1:] if program == "env" else []


def _take_assignments(call: Invocation, options: Options, words: list[Arg]) -> list[Arg]:
    """Take the leading `NAME=value` arguments, and return the command."""
    if call.program == "env":
        for removed in options.values("u"):
            call.distrust(variable_doubt(removed.value or "PATH", Arg("")))
        for text in options.values("S"):
            call.found.not_understood("env -S splits its text by rules of its own")
            words = [*(Arg(word.strip("'\"")) for word in (text.value or "").split()), *words]
    for index, arg in enumerate(words):
        name, equals, value = arg.known_text.partition("=")
        if not equals and arg.value != "-":
            return words[index:]
        if arg.splits:
            call.found.not_understood(f"an unquoted expansion hides which command {call.program} runs")
        if equals:
            earlier = call.walk.values.choices(name)
            call.variables[name] = None if arg.value is None else value
            call.distrust(call.walk.assign(name, [arg.assigned()], lasts=False, folders=call.folders))
            call.walk.values.set(name, earlier)
    return []


def _xargs_command(call: Invocation, options: Options, words: list[Arg]) -> list[Arg]:
    """Return the command that xargs builds from these words and its input."""
    from stilltrue.shell import listings

    call.reads(*options.values("a"))
    stdin, call.stdin = call.stdin, None
    is_whole = options.has("0") or options.values("d") == [Arg("\\n")]
    if options.has("a") or (options.has("d") and not is_whole):
        stdin = None
    appended = listings.argument(stdin, splits=True, at_blanks=not is_whole)
    if not options.has("I", "i"):
        return [*words, appended]
    marker = (options.values("I", "i") or [Arg("{}")])[-1].value
    if not marker:
        return [ANYTHING]
    line = listings.argument(stdin, splits=False, at_blanks=False)
    words = name_as_argument(call, words, marker, line)
    words = [words[0] if words[0].value != marker else Arg(None), *replace_marker(words[1:], marker, line)]
    # These cancel the marker if they follow it, and the input is appended after all.
    return [*words, appended] if options.has("L", "l", "n") else words


def name_as_argument(call: Invocation, words: list[Arg], marker: str, name: Arg) -> list[Arg]:
    """Turn `sh -c 'wc {}'` into `sh -c 'wc $1' sh {}`, where that is the same for every listed name."""
    from stilltrue.shell import listings

    if len(words) != 3 or family_of(words[0].known_text) != "shells" or words[1].value != "-c":
        return words
    script = words[2].value or ""
    # `$1` would mean something else in single quotes, a here-document or a function, or after a shift.
    is_plain = f"${marker}" not in script and not re.search(
        r"['\\`]|<<|\(\)|\$[{]?[0-9@*#{]|\b(shift|set|function|eval)\b", script
    )
    if marker in script and is_plain and listings.has_plain_names(name, call.found, call.folders):
        return [*words[:2], Arg(script.replace(marker, "${1}")), words[0], Arg(marker)]
    return words


def replace_marker(words: list[Arg], marker: str, name: Arg) -> list[Arg]:
    """Return the words, with the unknown `name` in place of the marker."""
    return [_replace_in_word(arg, marker, name) for arg in words]


def _replace_in_word(arg: Arg, marker: str, name: Arg) -> Arg:
    if not arg.value or marker not in arg.value:
        return arg
    start, sketch = arg.value.partition(marker)[0] + name.start, arg.value.replace(marker, GAP)
    replaced = Arg(None, start, sketch=sketch, listings=name.listings if arg.value == marker else ())
    replaced.typed = arg.typed
    return replaced
