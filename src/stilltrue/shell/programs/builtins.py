"""Follows the builtins that set variables or change how later commands are read."""

from stilltrue.shell.invocation import Invocation
from stilltrue.shell.options import Options
from stilltrue.shell.parser import is_name
from stilltrue.shell.records import UNKNOWN, Arg
from stilltrue.shell.variables import ARGUMENTS, YES, Arguments

_SETTERS = {  # the spec, and the option whose value names a variable
    "read": ("a= d= i= n= N= p= t= u=", "a"),
    "mapfile": ("d= n= O= s= u= C= c=", ""),
    "readarray": ("d= n= O= s= u= C= c=", ""),
    "unset": ("", ""),
    "getopts": ("", ""),
    "printf": ("v=", "v"),
    "wait": ("p=", "p"),
}
_PLAIN_SETTINGS = (
    "errexit",
    "nounset",
    "pipefail",
    "xtrace",
    "verbose",
    "noclobber",
    "nullglob",
    "failglob",
    "allexport",
)


def follow(call: Invocation) -> None:
    match call.program:
        case "export" | "declare" | "typeset" | "local" | "readonly":
            _declare(call)
        case "test" | "[":
            _test(call)
        case "let":
            for arg in call.args:
                call.walk.evaluate_arithmetic("$1" if arg.value is None else arg.value)
        case "shift":
            _shift(call)
        case "alias":
            _alias(call)
        case "set" | "shopt":
            _settings(call)
        case program if program in _SETTERS:
            _set_from_input(call)
        case "jobs" | "hash" if all(arg.value in ("-l", "-r") for arg in call.args):
            pass
        case _:
            call.found.not_understood(f"{call.program} can run commands or change what a name means")


def _assign(call: Invocation, name: str | None, value: Arg) -> None:
    call.distrust(call.walk.assign(name or "", [value], folders=call.folders))


def _declare(call: Invocation) -> None:
    options, values = Options("", call.args, stop_at_operand=True), call.walk.values
    if options.has("n", "i"):
        call.found.not_understood(f"{call.program} makes a variable whose value is evaluated")
    call.needs_rule = bool(options.given) or not options.operands
    is_plain = set(options.unlisted) <= {"x", "r"} and (call.program != "local" or bool(call.walk.calling))
    for arg in options.operands:
        name, equals, value = arg.known_text.partition("=")
        is_known = is_plain and not (name.endswith("+") or arg.splits or arg.pattern)
        name = name.removesuffix("+") if equals or arg.value else ""
        if equals:
            _assign(call, name, arg.assigned() if is_known else UNKNOWN)
        elif not (is_known and call.program in ("export", "readonly") and name in values.state):
            _assign(call, name, UNKNOWN)
        if call.program == "export" or options.has("x"):
            values.set(f"export {name}", [YES if is_plain else UNKNOWN])
        if not is_plain or call.program == "readonly" or options.has("r"):
            values.unsteady.add(name)
        if value.startswith("(") or (options.has("a", "A") and arg.value is None and not arg.splits):
            call.found.not_understood(f"{call.program} would expand a quoted array a second time")


def _shift(call: Invocation) -> None:
    arguments = call.walk.values.only(ARGUMENTS)
    first = arguments.words[:1] if isinstance(arguments, Arguments) else []
    if (
        isinstance(arguments, Arguments)
        and not call.args
        and not any(arg.splits or arg.pattern for arg in first)
    ):
        call.walk.values.set(ARGUMENTS, [Arguments(arguments.words[1:])])
    else:
        call.walk.values.forget(ARGUMENTS)


def _set_from_input(call: Invocation) -> None:
    spec, naming_option = _SETTERS[call.program]
    options = Options(spec, call.args, stop_at_operand=True)
    names = options.values(naming_option)
    if call.program == "getopts":
        names += options.operands[1:2]
    elif call.program not in ("printf", "wait"):
        names += options.operands
    elif call.program == "printf" and options.may_hide_options and len(call.args) > 1:
        names.append(Arg(None))
    if options.has("C"):
        call.found.not_understood(f"{call.program} -C runs a command")
    value = UNKNOWN
    reads_one_name = set(options.unlisted) <= {"r"} and not options.has("a", "n", "N", "t", "u")
    if (
        call.program == "read"
        and len(names) == 1
        and reads_one_name
        and options.values("d") in ([], [Arg("")])
    ):
        from stilltrue.shell import listings

        value = listings.argument(call.stdin, splits=False, at_blanks=False)
    for name in names:
        _assign(call, name.value, Arg("") if call.program == "unset" else value)
        if call.program == "unset":  # it may uncover a variable that a local one hid
            call.walk.values.forget(name.known_text, f"export {name.value}", f"{name.value}()")


def _test(call: Invocation) -> None:
    """Check for `test -v 'a[…]'`, which evaluates the subscript. Expansions can supply both words."""
    call.needs_rule = False
    may_evaluate = any(
        (option.value == "-v" and not is_name(operand.value or ""))
        or (
            option.value is None and not option.is_operand and (operand.value is None or "[" in operand.value)
        )
        for option, operand in zip(call.args, call.args[1:], strict=False)
    )
    if not may_evaluate and any(arg.splits and arg.may_be_option for arg in call.args):
        may_evaluate = call.walk.expands_text(call.text)
    if may_evaluate:
        why = f"`{call.program}` may be given -v with a subscript, which can run commands"
        call.found.not_understood(why)


def _alias(call: Invocation) -> None:
    for arg in call.args:
        name, equals, text = (arg.value or "").partition("=")
        if arg.value is None:
            call.runs_script(Arg(None))
        elif equals:
            call.walk.aliases[name] = text
            call.walk.distrust(f"{name} is redefined as an alias")


def _settings(call: Invocation) -> None:
    for arg in call.args:
        text = arg.value or "?"
        if (text[0] not in "-+" and text not in _PLAIN_SETTINGS) or text in ("-", "--"):
            call.walk.values.forget(ARGUMENTS)
        if text == "--":
            return
        call.walk.exports_all |= text == "allexport" or (text[0] == "-" and "a" in text)
        is_plain = text[0] in "-+" and set(text[1:]) <= set("aeuxvoCEsq")
        if not is_plain and text not in _PLAIN_SETTINGS:
            call.walk.distrust(f"{call.program} changes how later commands are read")
