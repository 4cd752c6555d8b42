"""Build and test tools: the files that their options tell them to write. What else they do is not known."""

from itertools import pairwise

from stilltrue.shell.calls import Call
from stilltrue.shell.records import Arg

_COMPILED = ("-o",)
_REPORTED = ("-o", "--output-file")
_OUTPUTS = {
    "pytest": ("--junitxml", "--junit-xml", "--log-file", "--debug", "--basetemp"),
    "tree": _COMPILED,
    "go": (*_COMPILED, "-coverprofile"),
    **dict.fromkeys(("cc", "gcc", "g++", "clang", "clang++", "rustc"), _COMPILED),
    **dict.fromkeys(("ruff", "eslint"), _REPORTED),
}
_EMPTIED = "--basetemp"


def follow(call: Call) -> None:
    values = [arg.value for arg in call.args]
    if (call.program == "cmake" and "-E" in values) or (call.program == "tox" and {"exec", "e"} & {*values}):
        call.distrust(f"that makes {call.program} run any command")
    elif call.program == "sponge":
        call.writes(*(arg for arg in call.args if arg.value != "-a"))
    for option in _OUTPUTS.get(call.program, ()):
        call.writes(*_given(call.args, option), tree=option == _EMPTIED)


def _given(args: list[Arg], option: str) -> list[Arg]:
    joined = [arg.after(len(option) + 1) for arg in args if (arg.value or arg.start).startswith(f"{option}=")]
    return joined + [value for arg, value in pairwise(args) if arg.value == option]
