"""Shell completion. A shell's script only asks this command, so it never goes out of date."""

import argparse
import asyncio
import os
import re
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress

from stilltrue import hosts, mcp, repository
from stilltrue.cli import printing
from stilltrue.cli.arguments import Args, Parser, Run, load
from stilltrue.commands import GROUPS, subcommands
from stilltrue.errors import StilltrueError
from stilltrue.memory.model import ACTIONS, KINDS, STATUSES, TIERS
from stilltrue.repository import Repository
from stilltrue.work.folders.model import KINDS as FOLDER_KINDS

_SCRIPTS = {
    "bash": r"""_stilltrue() {
    local word
    COMPREPLY=()
    while IFS= read -r word; do COMPREPLY+=("$word"); done < <(
        stilltrue completion bash -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null
    )
}
complete -o default -F _stilltrue stilltrue""",
    "zsh": r"""#compdef stilltrue
_stilltrue() {
    local -a found
    found=(${(f)"$(stilltrue completion zsh -- "${(@)words[2,CURRENT]}" 2>/dev/null)"})
    if (( $#found )); then _describe stilltrue found; else _files; fi
}
if [[ $funcstack[1] == _stilltrue ]]; then _stilltrue "$@"; else compdef _stilltrue stilltrue; fi""",
    "fish": r"""function __stilltrue
    set -l words (commandline -opc)
    set -l last (commandline -ct)
    stilltrue completion fish -- $words[2..] "$last" 2>/dev/null; or __fish_complete_path "$last"
end
complete -c stilltrue -f -a '(__stilltrue)'""",
}
_INSTALLING = """to install:
  bash    add to ~/.bashrc:                  eval "$(stilltrue completion bash)"
  zsh     add to ~/.zshrc, after compinit:   eval "$(stilltrue completion zsh)"
  fish    add to config.fish:                stilltrue completion fish | source"""
# By group, and then by argument.
_VALUES: dict[str, dict[str, Sequence[str]]] = {
    "": {
        "status": STATUSES,
        "tier": TIERS,
        "kind": KINDS,
        "action": ACTIONS,
        "host": tuple(hosts.HOSTS),
        "tools": tuple(mcp.GROUPS),
    },
    "folder": {"kind": FOLDER_KINDS},
    "ci": {"kind": FOLDER_KINDS},
}
# Bash puts a word on the command line unquoted, and a stored name may come from anyone who can push.
_PLAIN = r"[\w.:/@+-]+"
_ABOUT_CHARACTERS = 70

Offers = Iterable[tuple[str, str]]
"""Words, each with what it means."""


def completion_(parser: Parser) -> Run:
    parser.add_argument("shell", choices=tuple(_SCRIPTS), help="the shell")
    parser.epilog = _INSTALLING
    parser.set_defaults(after_dashes=[])

    def run(args: Args) -> int:
        if not args.after_dashes:
            printing.lines(_SCRIPTS[args.shell].split("\n"))
            return 0
        *before, last = args.after_dashes
        # Bash splits --flag=value into three words, and the others leave it whole.
        flag, _, value = last.rpartition("=")
        offers = _offers([word for word in (*before, *filter(None, [flag])) if word != "="], value)
        found = [each for each in offers if each[0].startswith(value) and re.fullmatch(_PLAIN, each[0])]
        printing.lines(_row(args.shell, f"{flag}=" * bool(flag) + word, about) for word, about in found)
        return not found

    return run


def _row(shell: str, word: str, about: str) -> str:
    about = " ".join(about.split())[:_ABOUT_CHARACTERS]
    if shell == "zsh":
        return word.replace(":", "\\:") + f":{about}" * bool(about)
    return f"{word}\t{about}" if shell == "fish" else word


def _offers(before: Sequence[str], last: str) -> Offers:
    before = before[1:] if before[:1] == ["help"] else before
    group = before[0] if before and before[0] in GROUPS else ""
    table, words = subcommands(group), before[1:] if group else before
    if not words:
        return [(name, each.summary) for name, each in table.items()]
    if words[0] not in table or "--" in words:
        return []
    parser = load(table[words[0]])[0]
    flags = {flag: each for each in parser.arguments for flag in each.option_strings}
    operands = [each for each in parser.arguments if not each.option_strings]
    awaited: argparse.Action | None = None
    for word in words[1:]:
        if awaited:
            awaited = None
        elif word.startswith("-"):
            awaited = flags[word] if word in flags and flags[word].nargs != 0 else None
        elif operands and operands[0].nargs not in ("*", "+"):
            del operands[0]
    if not awaited and (last.startswith("-") or not operands):
        return [(flag, each.help or "") for flag, each in flags.items()]
    return _values(group, words[0], awaited or operands[0])


def _values(group: str, name: str, action: argparse.Action) -> Offers:
    if fixed := action.choices or _VALUES.get(group, {}).get(action.dest):
        return [(each, "") for each in fixed]
    if name != "start" or action.option_strings:
        with (
            suppress(StilltrueError),
            warnings.catch_warnings(action="ignore"),
            repository.open_for_caller(os.curdir, "") as opened,
        ):
            return _stored(opened, "task" if action.metavar == "TASK" else group, action)
    return []


def _stored(opened: Repository, group: str, action: argparse.Action) -> Offers:
    match group, action.metavar if group == "task" else action.dest:
        case "", "id":
            return [(each.id[:8], each.text) for each in opened.memory.list()]
        case "task", "TASK":
            return [(each.name, each.goal) for each in opened.tasks.list(done=True)]
        case "gate", "id":
            return [(each.id, each.reason) for each in opened.gate.requests()]
        case "queue", "name":
            return [(each.queue, "") for each in opened.queues.list()]
        case "state", "key":
            return [(each.key, "") for each in opened.state.list()]
        case "series", "name":
            return [(each, "") for each in opened.series.list()]
        case "session", "name":
            return [(each.name, each.state) for each in asyncio.run(opened.sessions.list())]
    return []
