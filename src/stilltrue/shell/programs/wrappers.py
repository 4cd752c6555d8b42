"""Programs that run the rest of their arguments as a command."""

from stilltrue.shell.calls import Call
from stilltrue.shell.options import Options
from stilltrue.shell.records import ANYTHING, GAP, Arg

_SPELLINGS = {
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
_OWN_OPERANDS = {"timeout": 1, "flock": 1, "chroot": 1, "taskset": 1}
_NEED_A_RULE = ("sudo", "doas", "chroot", "strace", "setsid", "flock")


def follow(call: Call) -> None:
    program = call.program
    options = Options(_SPELLINGS.get(program, ""), call.args, stop_at_operand=True)
    count = _OWN_OPERANDS.get(program, 0)
    own, words = options.operands[:count], options.operands[count:]
    if options.unlisted or options.open or any(arg.pattern for arg in own):
        call.found.not_understood(f"the options of {program} hide which command it runs")
    if program in ("env", "sudo"):
        words = _environment(call, options, words)
    elif program == "xargs":
        words = _with_input(call, options, words or [Arg("echo")])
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
    moves = {"env": options.values("C")[-1:], "sudo": options.values("D")[-1:]}.get(program, [])
    if program == "chroot" or (program == "sudo" and options.has("i", "R")):
        moves = [Arg(None)]
    if program == "sudo" and options.has("e"):
        call.writes(*words)
    elif program in ("sudo", "doas") and options.has("s", "i") and not words:
        call.runs_script(call.stdin or Arg(None))
    else:
        call.runs(words, call.inside(*moves), same_shell=program in ("command", "builtin", "noglob"))


def _environment(call: Call, options: Options, words: list[Arg]) -> list[Arg]:
    """Take the leading `NAME=value` arguments, and return the command."""
    from stilltrue.shell.variables import assign, steers

    if call.program == "env":
        for removed in options.values("u"):
            call.distrust(steers(removed.value or "PATH", None))
        for text in options.values("S"):
            call.found.not_understood("env -S splits its text by rules of its own")
            words = [*(Arg(word.strip("'\"")) for word in (text.value or "").split()), *words]
    for index, arg in enumerate(words):
        name, equals, value = (arg.start if arg.value is None else arg.value).partition("=")
        if not equals and arg.value != "-":
            return words[index:]
        if arg.splits:
            call.found.not_understood(f"an unquoted expansion hides which command {call.program} runs")
        if equals:
            call.distrust(assign(call.walk, name, [None if arg.value is None else value], lasts=False))
    return []


def _with_input(call: Call, options: Options, words: list[Arg]) -> list[Arg]:
    """The command that xargs builds."""
    call.reads(*options.values("a"))
    call.stdin = None
    if not options.has("I", "i"):
        return [*words, ANYTHING]
    marker = (options.values("I", "i") or [Arg("{}")])[-1].value
    if marker is None:
        return [ANYTHING]
    words = [words[0] if words[0].value != marker else Arg(None), *filled(words[1:], marker)]
    # These cancel the marker if they follow it, and the input is appended after all.
    return [*words, ANYTHING] if options.has("L", "l", "n") else words


def filled(words: list[Arg], marker: str, start: str = "") -> list[Arg]:
    """The words, with something unknown that begins with `start` in place of the marker."""
    return [_filled(arg, marker, start) for arg in words]


def _filled(arg: Arg, marker: str, start: str) -> Arg:
    if not arg.value or marker not in arg.value:
        return arg
    return Arg(None, arg.value[: arg.value.index(marker)] + start, sketch=arg.value.replace(marker, GAP))
