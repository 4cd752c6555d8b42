"""Follows the stilltrue commands that run another command or are given files. The gate judges the rest."""

from stilltrue.shell.invocation import Invocation
from stilltrue.shell.options import Options
from stilltrue.shell.programs.wrappers import replace_marker
from stilltrue.shell.records import Arg

# A switch is listed so that the word after it counts as an operand.
_OPTION_SPEC = """dir= workflow= file= irc= column= date-column= dates= decimal= agent= branch= kind= issue=
    key= glob= extension= max-file-size= max-file-count= max-patch-size= retention-days= apply= json shared"""
_WORKFLOW_FOLDERS = "/tmp/gh-aw"


def follow(call: Invocation) -> None:
    name, args = " ".join(str(arg.value) for arg in call.args[:2]), call.args[2:]
    if name in ("queue run", "cache run"):
        _run(call, name, args)
    elif name == "queue add":
        options = Options(_OPTION_SPEC, args)
        call.reads(*options.values("file"))
        if options.may_hide_options:
            call.reads(Arg(None))
    elif name == "series import":
        call.reads(*Options(_OPTION_SPEC, args).operands[1:], *(arg for arg in args if arg.splits))
    elif name.partition(" ")[0] == "import":
        call.reads(*Options(_OPTION_SPEC, call.args[1:]).operands)
    elif name.partition(" ")[0] == "recheck":
        call.reads(*Options(_OPTION_SPEC, call.args[1:]).values("apply"))
    elif name in ("folder restore", "folder save", "ci restore", "ci save"):
        _folder(call, Options(_OPTION_SPEC, args), saves=name.endswith("save"))
    elif name in ("session start", "session resume"):
        call.found.urls += [url.value for url in Options(_OPTION_SPEC, args).values("irc")]


def _run(call: Invocation, name: str, args: list[Arg]) -> None:
    dashes = next((at for at, arg in enumerate(args) if arg.value == "--"), len(args))
    if any(arg.may_be_option for arg in args[:dashes]):
        call.found.not_understood(f"the options of 'stilltrue {name}' hide which command it runs")
    words = args[dashes + 1 :]
    call.runs(replace_marker(words, "{}", Arg(None)) if name == "queue run" else words)


def _folder(call: Invocation, options: Options, saves: bool) -> None:
    """A save writes too, as it moves files that may not be uploaded out of a cache."""
    workflows = options.values("workflow")
    folders = options.values("dir")
    if workflows and not folders:
        folders.append(Arg(_WORKFLOW_FOLDERS))
    if options.may_hide_options:
        folders.append(Arg(None))
    call.reads(*workflows)
    call.writes(*folders, tree=True)
    if saves:
        call.reads(*folders, tree=True)
