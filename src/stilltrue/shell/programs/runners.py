"""Follows the tools that run a command in a project's environment, such as `uv run` and `npx`.

A rule that allows the tool allows the command too, but deny rules still reach the command.
"""

from stilltrue.shell.invocation import Invocation
from stilltrue.shell.launchers import LAUNCHERS, launch_of
from stilltrue.shell.records import Arg


def follow(call: Invocation) -> None:
    if call.program not in LAUNCHERS:
        _python(call)
    elif launch := launch_of(call.program, call.args):
        for script in launch.scripts:
            call.runs_script(script, covered=True)
        for words in launch.commands:
            call.runs(words, call.folders_after(*launch.folder_changes), covered=True)
    elif call.program == "uv" and Arg("venv") in call.args:
        from stilltrue.shell.programs import builders

        builders.follow(call)


def _python(call: Invocation) -> None:
    """Record the module that `python -m` runs, and its top package, as commands."""
    rest = call.args[::-1]
    while rest and (text := rest.pop().value or "").startswith("-"):
        if text.startswith("--"):
            if text == "--check-hash-based-pycs":
                rest = rest[:-1]
            continue
        tail = text[1:].lstrip("bBdEiIOPqsSuvx")
        if tail[:1] not in ("", "m", "W", "X") or text == "-":
            return
        if tail:
            value = Arg(tail[1:]) if tail[1:] or not rest else rest.pop()
            if tail[0] == "m":
                module = value.value and value.value.removesuffix(".__main__")
                call.runs([Arg(module), *rest[::-1]], covered=True)
                if module and "." in module and not module.startswith("http."):  # It is not HTTPie.
                    call.runs([Arg(module.partition(".")[0]), *rest[::-1]], covered=True)
                return
