"""The stilltrue commands that run another command, or that are given files. `gate.own` judges the rest."""

from stilltrue.shell.calls import Call
from stilltrue.shell.options import Options
from stilltrue.shell.programs.wrappers import filled
from stilltrue.shell.records import Arg

# A switch is listed so that the word after it counts as an operand.
_SPELLING = """dir= workflow= file= irc= column= date-column= dates= decimal= agent= branch= kind= issue= key=
    glob= extension= max-file-size= max-file-count= max-patch-size= retention-days= json shared"""
_WORKFLOW_FOLDERS = "/tmp/gh-aw"


def follow(call: Call) -> None:
    name, args = " ".join(str(arg.value) for arg in call.args[:2]), call.args[2:]
    if name in ("queue run", "cache run"):
        _run(call, name, args)
    elif name == "queue add":
        options = Options(_SPELLING, args)
        call.reads(*options.values("file"), *[Arg(None)] * options.open)
    elif name == "series import":
        call.reads(*Options(_SPELLING, args).operands[1:], *(arg for arg in args if arg.splits))
    elif name.partition(" ")[0] == "import":
        call.reads(*Options(_SPELLING, call.args[1:]).operands)
    elif name in ("folder restore", "folder save", "ci restore", "ci save"):
        _folder(call, Options(_SPELLING, args), saves=name.endswith("save"))
    elif name in ("session start", "session resume"):
        call.found.urls.update(dict.fromkeys(url.value for url in Options(_SPELLING, args).values("irc")))


def _run(call: Call, name: str, args: list[Arg]) -> None:
    dashes = next((at for at, arg in enumerate(args) if arg.value == "--"), len(args))
    if any(arg.may_be_option for arg in args[:dashes]):
        call.found.not_understood(f"the options of 'stilltrue {name}' hide which command it runs")
    words = args[dashes + 1 :]
    call.runs(filled(words, "{}") if name == "queue run" else words)


def _folder(call: Call, options: Options, saves: bool) -> None:
    """A save writes too, since it moves out of a cache the files that may not be uploaded."""
    workflows = options.values("workflow")
    folders = options.values("dir") or [Arg(_WORKFLOW_FOLDERS)] * bool(workflows)
    folders += [Arg(None)] * options.open
    call.reads(*workflows)
    call.writes(*folders, tree=True)
    if saves:
        call.reads(*folders, tree=True)
