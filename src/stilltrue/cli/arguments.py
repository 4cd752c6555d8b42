"""The parser that every command uses, and the options that several share."""

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, NoReturn

from stilltrue import repository
from stilltrue.commands import Command
from stilltrue.errors import InputError
from stilltrue.memory.api import Memories

if TYPE_CHECKING:
    from stilltrue.tasks.api import Tasks

Args = argparse.Namespace
Run = Callable[[Args], int | None]
COMMON = {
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
        if self.get_default("after_dashes") is not None and "--" in words:
            # Another program's words, among which argparse would look for options of ours.
            self.set_defaults(after_dashes=words[words.index("--") + 1 :])
            words = words[: words.index("--")]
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
        self.switch("--json", COMMON["--json"])

    def shared(self) -> None:
        self.switch("--shared", "pull first, and decide through the remote")

    def memory_id(self) -> None:
        self.add_argument("id", metavar="ID", help="the memory's id, or the start of it")

    def filters(self) -> None:
        self.option("--task", "TASK", "those learned in this task")
        self.option("--scope", "GLOB", "those whose scope is this glob, or lies within it")
        self.option("--author", "NAME", "those written by this person or agent")
        self.option("--session", "ID", "the notes of this session")

    def with_repository(self, run: Callable[[repository.Repository, Args], int | None]) -> Run:
        """Finish a command that works in the current repository."""
        self.option("--agent", "NAME", COMMON["--agent"], None)
        self.json()

        def in_repository(args: Args) -> int | None:
            with repository.open_for_caller(_here(), args.agent or "") as opened:
                return run(opened, args)

        return in_repository

    def task_name(self) -> None:
        self.add_argument("name", metavar="TASK", nargs="?", default="", help="(default: the current task)")

    def with_tasks(self, run: "Callable[[Tasks, Args], int | None]", *, named: bool = True) -> Run:
        if named:
            self.option("--task", "TASK", "act on this task, and not on the current one")

        def or_refused(opened: repository.Repository, args: Args) -> int | None:
            from stilltrue.cli import printing
            from stilltrue.tasks import display, model

            try:
                return run(opened.tasks, args)
            except model.DriftError as error:
                if args.json:
                    printing.document(signals=error.signals)
                else:
                    sys.stdout.write(display.signals(error.signals))
                raise

        return self.with_repository(or_refused)

    def with_memory(self, run: Callable[[Memories, Args], int | None]) -> Run:
        return self.with_repository(lambda opened, args: run(opened.memory, args))


def load(command: Command) -> tuple[Parser, Run]:
    """Import a command's module. Return its parser, and the function to run on the parsed arguments."""
    parser = Parser(command)
    module = import_module(f"stilltrue.cli.{command.module}")
    function = command.name.split()[-1].replace("-", "_") + "_"
    return parser, getattr(module, function)(parser)


def _here() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        raise InputError("the current folder has been deleted; change to a git repository") from None
