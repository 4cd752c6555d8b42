"""Defines the parser that every command uses, and the options that several share."""

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from typing import NoReturn

from stilltrue import repository
from stilltrue.base import textfile
from stilltrue.commands import Command
from stilltrue.errors import InputError
from stilltrue.memory.api import Memories

Args = argparse.Namespace
Run = Callable[[Args], int | None]
COMMON_OPTIONS = {
    "--json": "print one JSON document",
    "--agent": "act as this agent (default: STILLTRUE_AGENT, the host whose shell this is, or a person)",
}


class Parser(argparse.ArgumentParser):
    def __init__(self, command: Command) -> None:
        self.command = command
        super().__init__(
            f"stilltrue {command.name}",
            description=command.description,
            # Given no width, argparse imports shutil to ask the terminal, on every run.
            formatter_class=partial(argparse.RawDescriptionHelpFormatter, width=100, max_help_position=28),
            # An abbreviation that works today would stop working when a flag is added.
            allow_abbrev=False,
        )

    @property
    def arguments(self) -> Sequence[argparse.Action]:
        return self._actions

    def read(self, words: list[str]) -> Args:
        """Parse the words. A command with a default for `after_dashes` gets there all that follows `--`."""
        if self.get_default("after_dashes") is not None and "--" in words:
            # These may be another program's words, among which argparse would look for options of ours.
            self.set_defaults(after_dashes=words[words.index("--") + 1 :])
            words = words[: words.index("--")]
        if not any(word.startswith(("-h", "--help")) for word in words):
            self.usage = ""  # Only help shows it, and argparse would compose it on every run.
        return self.parse_intermixed_args(words)

    def format_help(self) -> str:
        from stilltrue.cli import help

        return super().format_help() + help.examples(self.command)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see '{self.prog} --help'")

    def option(self, flag: str, metavar: str, help: str, default: str | None = "") -> None:
        self.add_argument(flag, metavar=metavar, help=help, default=default)

    def repeated(self, flag: str, metavar: str, help: str) -> None:
        self.add_argument(flag, metavar=metavar, help=f"{help}; can be repeated", action="append")

    def switch(self, flag: str, help: str) -> None:
        self.add_argument(flag, help=help, action="store_true")

    def number(self, flag: str, help: str, default: int | None = None, metavar: str = "N") -> None:
        suffix = "" if default is None else f" (default: {default})"
        self.add_argument(flag, metavar=metavar, type=int, help=help + suffix, default=default)

    def json(self) -> None:
        self.switch("--json", COMMON_OPTIONS["--json"])

    def shared(self) -> None:
        self.switch("--shared", "read and decide through the remote")

    def memory_id(self) -> None:
        self.add_argument("id", metavar="ID", help="the memory's id, or the start of it")

    def memory_filters(self) -> None:
        self.option("--task", "TASK", "those learned in this task")
        self.option("--scope", "GLOB", "those whose scope is this glob, or lies within it")
        self.option("--author", "NAME", "those written by this person or agent")
        self.option("--session", "ID", "the notes of this session")

    def with_repository(self, run: Callable[[repository.Repository, Args], int | None]) -> Run:
        """Add `--agent` and `--json`, and return a function that calls `run` in the current repository."""
        self.option("--agent", "NAME", COMMON_OPTIONS["--agent"], None)
        self.json()

        def in_repository(args: Args) -> int | None:
            with repository.open_for_caller(_current_folder(), args.agent or "") as opened:
                return run(opened, args)

        return in_repository

    def with_memory(self, run: Callable[[Memories, Args], int | None]) -> Run:
        return self.with_repository(lambda opened, args: run(opened.memory, args))


def load(command: Command) -> tuple[Parser, Run]:
    """Import a command's module. Return its parser, and the function to run on the parsed arguments."""
    parser = Parser(command)
    module = import_module(f"stilltrue.cli.{command.module}")
    function = command.name.split()[-1].replace("-", "_") + "_"
    return parser, getattr(module, function)(parser)


def read_stdin(max_bytes: int) -> str:
    """Return the text on standard input, for an argument that was given as `-`."""
    return textfile.strict(sys.stdin.buffer.read(max_bytes + 1), max_bytes, "standard input")


def _current_folder() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        raise InputError("the current folder has been deleted; change to a git repository") from None
