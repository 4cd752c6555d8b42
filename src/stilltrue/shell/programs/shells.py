"""Follows the programs that run text as shell commands."""

from stilltrue.base.paths import join
from stilltrue.shell.invocation import Invocation
from stilltrue.shell.options import Options
from stilltrue.shell.parser import Node
from stilltrue.shell.records import UNKNOWN, Arg, union
from stilltrue.shell.variables import ARGUMENTS, YES, Arguments

_PLAIN_LONG = ("--login", "--noprofile", "--norc", "--posix", "--verbose")
# To dash, `((rm x))` is a subshell and `[[ a || rm x ]]` is two commands.
_BASH_ONLY = ("((", "[[ ", "[[\t", "[[\n", "&>", "$'", "$[")
_PLAIN_SETTINGS = ("errexit", "nounset", "pipefail", "xtrace")


def follow(call: Invocation) -> None:
    match call.program:
        case "eval":
            call.needs_rule = False
            args = call.args[1:] if call.args[:1] == [Arg("--")] else call.args
            call.runs_script(*args, same_shell=True)
        case "trap":
            _trap(call)
        case "source" | ".":
            if operands := Options("", call.args, stop_at_operand=True).operands:
                _script_file(call, operands[0], same_shell=True)
                if operands[0].known_text.endswith(("bin/activate", "Scripts/activate")):
                    call.walk.values.set("VIRTUAL_ENV", [UNKNOWN])
                    call.walk.values.set("export VIRTUAL_ENV", [YES])
                else:  # a script may set any variable
                    call.walk.values.forget(*(name for name in call.walk.values.state if " " not in name))
        case "su":
            for script in Options("c|command= s|shell= g|group=", call.args).values("c"):
                call.runs_script(script)
        case "watch":
            options = Options("n|interval= d|differences? q|equexit= x|exec", call.args, stop_at_operand=True)
            if options.has("x"):
                call.runs(options.operands)
            else:
                call.runs_script(*options.operands)
        case "pwsh" | "powershell" | "cmd":
            _windows_shell(call)
        case _:
            _shell(call)


def _windows_shell(call: Invocation) -> None:
    """Follow what PowerShell or cmd.exe is told to run. The second is read roughly, so it needs a rule."""
    from stilltrue.shell import powershell

    args = list(call.args)
    option = ""
    while args and args[0].known_text.startswith(("-", "/")):
        option = args.pop(0).known_text.lower().lstrip("-/")
        if any(name.startswith(option) for name in ("command", "k", "file", "encodedcommand", "ec")):
            break
        if option in ("executionpolicy", "ep", "ex"):
            args = args[1:]
        elif not option.startswith("no") and call.program != "cmd":
            call.distrust(f"{call.program} -{option} may change what is run")
    if not args or any(arg.value is None for arg in args):
        call.found.not_understood(f"what {call.program} is given to run is known only when it runs")
    text = " ".join(arg.value or "$unknown" for arg in args)
    if option and "file".startswith(option) and args:
        call.needs_rule = False
        call.runs([Arg(args[0].value and join(".", args[0].value)), *args[1:]])
        return
    if option == "ec" or (option and "encodedcommand".startswith(option)):
        from binascii import a2b_base64

        text = a2b_base64(text).decode("utf-16-le")
    translation = (powershell.from_cmd if call.program == "cmd" else powershell.translate)(text)
    call.needs_rule = call.program == "cmd"
    call.found.unknown += translation.problems
    call.runs_script(Arg(translation.text))


def _trap(call: Invocation) -> None:
    operands = Options("", call.args, stop_at_operand=True).operands
    if operands and (len(operands) > 1 or operands[0].splits) and operands[0].value != "-":
        text, values = (operands[0].example or operands[0]).value, call.walk.values
        if text is None or operands[0].pattern:
            call.runs_script(operands[0])
        elif text:
            # It may fire between any two commands, and then changes the shell for those that follow.
            mark = values.mark()
            call.walk.traps.append((text, mark))
            reached = union(*call.walk.visit_nested(Node("script", text=text), call.folders))
            values.state = dict(mark[0])
            values.unsteady.update(values.set_since(mark))
            values.forget(*values.set_since(mark))
            if set(reached) - set(call.folders):
                anywhere = union(call.folders, reached, (None,))
                call.outcome = anywhere, anywhere


def _script_file(call: Invocation, script: Arg, same_shell: bool = False) -> None:
    if script.value in ("/dev/stdin", "/dev/fd/0"):
        call.runs_script(call.stdin or Arg(None), same_shell=same_shell)
    elif (path := (script.example or script).value) is None or path.startswith(("/dev/", "/proc/")):
        call.runs_script(Arg(None))
    else:
        call.reads(script)


def _shell(call: Invocation) -> None:
    letters, rest = "", call.args[::-1]
    while rest and (text := rest[-1].value or "").startswith(("-", "+")):
        rest.pop()
        if text in ("-", "--"):
            break
        if text in ("--version", "--help"):
            return
        value_count = 1 if text in ("--rcfile", "--init-file") else 0
        if text.startswith("--"):
            is_plain = text in _PLAIN_LONG
        else:
            letters += text[1:]
            value_count = text.count("o") + text.count("O")
            is_plain = set(text[1:]) <= set("celuxvsno")
        values = [rest.pop().value for _ in range(min(value_count, len(rest)))]
        if not is_plain or any(value not in _PLAIN_SETTINGS for value in values):
            call.distrust(f"{call.program} {text} changes how commands are read")
    call.walk.may_be_zsh |= call.program == "zsh"
    if "c" in letters:
        if len(rest) > 1 and not (rest[-2].splits or rest[-2].pattern):  # that word is the script's name
            call.environment[ARGUMENTS] = (Arguments(rest[:-2][::-1]),)
        _script_text(call, rest[-1] if rest else Arg(None))
    elif rest and "s" not in letters:
        _script_file(call, rest[-1])
    elif call.stdin is None or not (call.stdin.value is not None or call.stdin.sketch):
        call.found.not_understood(f"{call.program} reads its commands from a pipe or a file")
    else:
        _script_text(call, call.stdin)


def _script_text(call: Invocation, script: Arg) -> None:
    call.needs_rule = False
    call.runs_script(script)
    text = (script.value or "").replace("\\\n", "").replace("$((", "")
    if call.program in ("sh", "dash", "ash") and any(form in text for form in _BASH_ONLY):
        call.found.not_understood(f"{call.program} may read bash's own syntax as other commands")
