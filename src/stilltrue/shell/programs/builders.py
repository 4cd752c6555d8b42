"""Follows build and test tools as far as the files that their options name, and no further."""

from itertools import pairwise

from stilltrue.shell.invocation import Invocation
from stilltrue.shell.records import BUILDS, DELETES, REPLACES, Arg

_OUTPUTS = {
    "pytest": ("--junitxml", "--junit-xml", "--log-file", "--debug"),
    "go": ("-o", "-coverprofile"),
    **dict.fromkeys(("cc", "gcc", "g++", "clang", "clang++", "c++", "gfortran", "rustc", "swiftc"), ("-o",)),
    "tsc": ("--outFile",),
    "esbuild": ("--outfile",),
    "rollup": ("-o", "--file"),
    "babel": ("-o", "--out-file"),
    "tailwindcss": ("-o", "--output"),
    **dict.fromkeys(("ruff", "eslint"), ("-o", "--output-file")),
}
_REPLACED = {"tree": ("-o",), "pg_dump": ("-f", "--file")}
_EMPTIED = {"pytest": ("--basetemp",)}
_REBUILT = {
    **dict.fromkeys(("vite", "astro"), ("--outDir",)),
    **dict.fromkeys(("tsup", "tsdown"), ("-d", "--out-dir")),
    "mkdocs": ("-d", "--site-dir"),
    "jekyll": ("-d", "--destination"),
}
"""These empty the folder before they build in it."""
_KEEPS_FOLDER = ("preview", "--emptyOutDir=false", "--no-emptyOutDir", "--no-clean", "--dirty")
_ENVIRONMENT = """clear|c p|python= prompt= directory= project= index= index-url|i= link-mode= cache-dir=
    color= config-file="""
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
    elif call.program == "du":
        call.reads(*_option_values(call.args, "--files0-from"))
    elif call.program in ("venv", "virtualenv", "uv"):
        from stilltrue.shell.options import Options

        options = Options(_ENVIRONMENT, call.args)
        if options.has("clear") and (call.program != "uv" or options.operands[:1] == [Arg("venv")]):
            folders = call.folders_after(*options.values("directory"))
            made = options.operands[1:] if call.program == "uv" else options.operands
            call.writes(*made, tree=True, folders=folders, loss=DELETES)
    elif call.program == "cargo" and values[:1] == ["clean"]:
        call.writes(*_option_values(call.args, "--target-dir"), tree=True, loss=DELETES)
    elif call.program == "sphinx-build" and values[:2] == ["-M", "clean"]:
        call.writes(*call.args[3:4], tree=True, loss=DELETES)
    elif call.program in _REBUILT and set(_KEEPS_FOLDER).isdisjoint(values):
        outputs = (arg for name in _REBUILT[call.program] for arg in _option_values(call.args, name))
        call.writes(*outputs, tree=True, loss=BUILDS)
    elif call.program == "ssh-keygen" and {"-t", "-N"} & {*values} and "-p" not in values:
        call.writes(*_option_values(call.args, "-f"), loss=REPLACES)
    for table, loss in ((_OUTPUTS, BUILDS), (_REPLACED, REPLACES), (_EMPTIED, DELETES)):
        for option in table.get(call.program, ()):
            call.writes(*_option_values(call.args, option), tree=loss is DELETES, loss=loss)


def _option_values(args: list[Arg], option: str) -> list[Arg]:
    joined = [arg.after(len(option) + 1) for arg in args if arg.known_text.startswith(f"{option}=")]
    if len(option) == 2:  # as in `-fdump.sql`
        joined = joined or [
            arg.after(2) for arg in args if arg.known_text.startswith(option) and arg.value != option
        ]
    return joined + [value for arg, value in pairwise(args) if arg.value == option]
