"""Completes commands with argcomplete. A shell's script only asks this program, so it stays current."""

import argparse
import asyncio
import os
import re
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

import argcomplete

from stilltrue import hosts, mcp, repository
from stilltrue.base.textfile import escape_controls
from stilltrue.cli.arguments import Parser, Run, load
from stilltrue.commands import GROUPS, Command, subcommands
from stilltrue.errors import StilltrueError
from stilltrue.memory.model import ACTIONS, KINDS, STATUSES, TIERS
from stilltrue.repository import Repository
from stilltrue.work.folders.model import KINDS as FOLDER_KINDS

_Lister = Callable[[Repository], dict[str, str]]
"""Lists the stored names of one kind, each with its description."""

_INSTALLING = """to install:
  bash    add to ~/.bashrc:                  eval "$(stilltrue completion bash)"
  zsh     add to ~/.zshrc, after compinit:   eval "$(stilltrue completion zsh)"
  fish    add to config.fish:                stilltrue completion fish | source"""
# The values of arguments that have no `choices` because a lower layer checks them, by group and argument.
_VALUES: dict[tuple[str, str], Iterable[str]] = {
    ("", "status"): STATUSES,
    ("", "tier"): TIERS,
    ("", "kind"): KINDS,
    ("", "action"): ACTIONS,
    ("", "host"): hosts.HOSTS,
    ("", "tools"): mcp.GROUPS,
    ("folder", "kind"): FOLDER_KINDS,
    ("ci", "kind"): FOLDER_KINDS,
}
_STORED: dict[tuple[str, str], _Lister] = {
    ("", "id"): lambda opened: {each.id[:8]: each.text for each in opened.memory.list()},
    ("gate", "id"): lambda opened: {each.id: each.reason for each in opened.gate.requests()},
    ("queue", "name"): lambda opened: {each.queue: "" for each in opened.queues.stored()},
    ("state", "key"): lambda opened: {each.key: "" for each in opened.state.list()},
    ("series", "name"): lambda opened: dict.fromkeys(opened.series.list(), ""),
    ("session", "name"): lambda opened: {
        each.name: each.state for each in asyncio.run(opened.sessions.list())
    },
}
# A stored name may come from anyone who can push, so only one that a shell reads as plain text is offered.
_PLAIN_NAME = r"[\w.:/@+-]+"
_MAX_DESCRIPTION_CHARACTERS = 70
_ANSWER_DESCRIPTOR = 8


def completion_(parser: Parser) -> Run:
    parser.add_argument("shell", choices=("bash", "zsh", "fish"), help="the shell")
    parser.epilog = _INSTALLING
    return lambda args: print(argcomplete.shellcode(["stilltrue"], shell=args.shell))


def complete() -> None:
    """Answer a shell's script, which has put the command line in the environment, and end the process."""
    _, _, _, words, _ = argcomplete.split_line(os.environ["COMP_LINE"], int(os.environ["COMP_POINT"]))
    # Only the command that was typed is loaded, and argcomplete is told where its arguments start.
    start = 2 if words[1:2] == ["help"] else 1
    group = ""
    if words[start:] and words[start] in GROUPS:
        group = words[start]
        start += 1
    commands = subcommands(group)
    parser = argparse.ArgumentParser(add_help=False)
    has_operands = True
    if not words[start:]:
        summaries = {word: command.summary for word, command in commands.items()}
        vars(parser.add_argument("command"))["completer"] = lambda **_: summaries
    elif words[start] not in commands or "--" in words:
        parser.add_argument("files", nargs="*")
    else:
        parser = _with_completers(group, commands[words[start]])
        has_operands = any(not each.option_strings for each in parser.arguments)
        start += 1
    os.environ["_ARGCOMPLETE"] = str(start)
    # Left to itself, argcomplete would write to any file that a variable names, unseen by the gate.
    answer = os.fdopen(_ANSWER_DESCRIPTOR, "w", errors="surrogateescape")
    argcomplete.autocomplete(parser, always_complete_options=not has_operands, output_stream=answer)


def _with_completers(group: str, command: Command) -> Parser:
    """Return a command's parser, with a completer on each argument whose values can be listed."""
    parser, _ = load(command)
    for action in parser.arguments:
        values = action.choices or _VALUES.get((group, action.dest))
        lister = _task_names if action.metavar == "TASK" else _STORED.get((group, action.dest))
        names_something_new = command.name.endswith(" start") and not action.option_strings
        if values:
            vars(action)["completer"] = lambda values=values, **_: values
        elif lister and not names_something_new:
            vars(action)["completer"] = partial(_stored_names, lister)
    return parser


def _task_names(opened: Repository) -> dict[str, str]:
    return {each.name: each.goal for each in opened.tasks.list(done=True)}


def _stored_names(lister: _Lister, **_: object) -> dict[str, str]:
    """Return the names to offer, each with one line of description. Outside a repository there are none."""
    with (
        suppress(StilltrueError),
        warnings.catch_warnings(action="ignore"),
        repository.open_for_caller(os.curdir, "") as opened,
    ):
        return {
            name: escape_controls(" ".join(description.split())[:_MAX_DESCRIPTION_CHARACTERS])
            for name, description in lister(opened).items()
            if re.fullmatch(_PLAIN_NAME, name)
        }
    return {}
