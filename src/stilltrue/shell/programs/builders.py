"""Follows build and test tools as far as the files that their options name, and no further."""

from itertools import pairwise

from stilltrue.shell.invocation import Invocation
from stilltrue.shell.records import DELETES, REPLACES, Arg

_OUTPUTS = {
    "pytest": ("--junitxml", "--junit-xml", "--log-file", "--debug"),
    "go": ("-o", "-coverprofile"),
    **dict.fromkeys(("cc", "gcc", "g++", "clang", "clang++", "rustc"), ("-o",)),
    **dict.fromkeys(("ruff", "eslint"), ("-o", "--output-file")),
}
_REPLACED = {"tree": ("-o",), "pg_dump": ("-f", "--file")}
_EMPTIED = {"pytest": ("--basetemp",)}
_GH_SENDS = ("--body-file", "--notes-file", "--input", "-F")
_GO_RUNS = ("-exec", "-toolexec", "--exec", "--toolexec")


def follow(call: Invocation) -> None:
    values = [arg.value for arg in call.args]
    if (call.program == "cmake" and "-E" in values) or (call.program == "tox" and {"exec", "e"} & {*values}):
        call.distrust(f"that makes {call.program} run any command")
    elif call.program == "sponge":
        call.writes(*(arg for arg in call.args if arg.value != "-a"))
    elif call.program == "yq":
        call.reads(*(arg for arg in call.args if not arg.known_text.startswith("-")))
    elif call.program == "go" and any(arg.known_text.startswith(_GO_RUNS) for arg in call.args):
        call.distrust("an option makes go run another program")
    elif call.program == "gh":
        sent = (arg for option in _GH_SENDS for arg in _option_values(call.args, option))
        call.reads(*(arg for arg in sent if "=" not in arg.known_text))
    elif call.program in ("venv", "virtualenv") and "--clear" in values:
        call.writes(*(arg for arg in call.args if arg.known_text[:1] != "-"), tree=True, loss=DELETES)
    elif call.program == "ssh-keygen" and {"-t", "-N"} & {*values} and "-p" not in values:
        call.writes(*_option_values(call.args, "-f"), loss=REPLACES)
    for table, loss in ((_OUTPUTS, None), (_REPLACED, REPLACES), (_EMPTIED, DELETES)):
        for option in table.get(call.program, ()):
            call.writes(*_option_values(call.args, option), tree=loss is DELETES, loss=loss)


def _option_values(args: list[Arg], option: str) -> list[Arg]:
    joined = [arg.after(len(option) + 1) for arg in args if arg.known_text.startswith(f"{option}=")]
    if len(option) == 2:  # as in `-fdump.sql`
        joined = joined or [
            arg.after(2) for arg in args if arg.known_text.startswith(option) and arg.value != option
        ]
    return joined + [value for arg, value in pairwise(args) if arg.value == option]
