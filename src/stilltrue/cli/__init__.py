"""The command line. A command's module is imported only when that command is chosen."""

import gc
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING

from stilltrue.errors import InputError, StilltrueError, StilltrueWarning

if TYPE_CHECKING:
    from stilltrue.cli.arguments import Parser, Run

# name: (module, summary). The module has a function `name_` that takes a parser and returns what to run.
# Help lists them in this order, and `examples.py` has an entry for each.
COMMANDS = {
    "remember": ("writing", "store a memory, with the code that backs it"),
    "recall": ("reading", "find the memories that still hold"),
    "about": ("reading", "show what is known about a file, symbol or diff"),
    "status": ("status", "show what needs attention, and the command that deals with it"),
    "ui": ("ui", "review memories, tasks and approvals on a local page"),
    "list": ("reading", "list memories without renewing them"),
    "show": ("reading", "show one memory and its history"),
    "verify": ("reading", "check every memory; exit 1 if any is stale"),
    "confirm": ("writing", "say that a memory is true of the code as it is now"),
    "revise": ("writing", "change what a memory says or cites"),
    "resolve": ("writing", "end a conflict by choosing one of its versions"),
    "pin": ("writing", "exempt a memory from expiry"),
    "unpin": ("writing", "let a pinned memory expire again"),
    "forget": ("writing", "end one memory, or all by task, scope, author or session"),
    "restore": ("writing", "bring back a memory that an agent withdrew"),
    "prune": ("writing", "delete what agents wrote that expired long ago"),
    "init": ("setup", "connect this repository's agents to its memory"),
    "doctor": ("setup", "check that hooks fire, and the store, remote and settings"),
    "brief": ("context", "print what an agent should know before it starts"),
    "rules": ("instructions", "show which instruction files apply to a path and an agent, and why"),
    "lint": ("instructions", "find what has gone stale in instruction files; exit 1 if any"),
    "why": ("context", "show what a session was given, and the reason"),
    "stats": ("context", "count memories written, served and withheld, and what hooks cost"),
    "output": ("outputs", "page or search a long tool output that was saved"),
    "uninstall": ("setup", "remove what init added"),
    "sync": ("sharing", "share memory with other clones, through a branch"),
    "promote": ("writing", "write a memory as a file, to be reviewed in a pull request"),
    "import": ("transfer", "add memories from JSON Lines, an export or a Markdown list"),
    "export": ("transfer", "write memories as JSON Lines"),
    "audit": ("control", "list who stored, revised, forgot, purged, exported and opted out"),
    "purge": ("control", "forget a memory, and remove it from the shared branch's history"),
    "opt-out": ("control", "turn memory off for yourself"),
    "opt-in": ("control", "undo your opt-out"),
    "task": ("", "plan work, record progress, and resume it anywhere"),
    "drift": ("tasks", "find where the work has left its task; exit 1 if it has"),
    "gate": ("", "check actions against the contract, and answer what it asks"),
    "ci": ("", "check pull requests, memories and plans in a workflow"),
    "queue": ("", "work through many items, across runs and machines"),
    "state": ("", "keep checkpoints and counters between runs"),
    "cache": ("", "keep a command's result for a time to live"),
    "series": ("", "record numbers over time, and see their trend"),
    "folder": ("", "keep a folder of files between runs: on a branch, in a cache or in a comment"),
    "session": ("", "run an agent for hours: it compacts, clears and survives a crash"),
    "demo": ("demo", "see it work, in a scratch repository"),
    "completion": ("completion", "print the completion script for bash, zsh or fish"),
    "mcp": ("mcp", "serve memory to an agent, over standard input and output"),
    "hook": ("hook", "answer a host's hook; the payload is on standard input"),
}
# The commands that have no module are groups of these.
GROUPS = {
    "gate": {
        "check": ("gate", "decide one call; exit 0 to allow, 1 to deny, 3 to ask"),
        "exec": ("gateways", "run a command in the sandbox, if it is allowed"),
        "proxy": ("gateways", "stand in front of a stdio MCP server, and decide each call"),
        "requests": ("gate", "list the calls that wait for a person"),
        "approve": ("gate", "let a call that was asked about pass once"),
        "refuse": ("gate", "deny a call that was asked about"),
        "status": ("gate", "show what is pinned, and how this worktree differs"),
        "accept": ("gate", "pin this worktree's contract, and accept its task's scope"),
        "token": ("gate", "make the secret by which an agent proves its name"),
        "log": ("gate", "list the decisions made"),
        "test": ("contracts", "try the examples in the contract; exit 1 if one fails"),
        "inventory": ("contracts", "list the actions seen or offered, and draft the rules that they lack"),
    },
    "task": {
        "start": ("tasks", "make a task, and make it this worktree's current one"),
        "resume": ("tasks", "make a task current, and say where it stands"),
        "list": ("tasks", "list the open tasks"),
        "show": ("tasks", "show a task"),
        "edit": ("tasks", "change a task"),
        "step": ("tasks", "begin, finish or reset a step"),
        "decide": ("tasks", "record a decision"),
        "ask": ("tasks", "record an open question"),
        "answer": ("tasks", "answer an open question"),
        "evidence": ("tasks", "record how a criterion is met"),
        "drop": ("tasks", "withdraw a step, criterion, decision or question"),
        "check": ("tasks", "run the required checks and record the results; exit 1 if one fails"),
        "checkpoint": ("tasks", "record where the work stands"),
        "anchor": ("tasks", "accept what the task relies on as it is now"),
        "done": ("tasks", "finish a task; exit 1 if it has drifted"),
        "reopen": ("tasks", "make a finished task open and current again"),
        "leave": ("tasks", "have no current task"),
        "forget": ("tasks", "erase a task, or its earlier wordings and notes, in every clone"),
        "log": ("tasks", "list who changed a task, and why"),
        "plan": ("handoffs", "write the plan for a later job, and print its digest"),
        "handoff": ("handoffs", "write the task for another surface"),
        "load": ("handoffs", "load a plan or hand-off; exit 1 if the plan no longer fits"),
        "publish": ("handoffs", "keep the task's section of its pull request current"),
        "trailer": ("handoffs", "print or add the lines that link a commit to the task"),
    },
    "cache": {
        "run": ("cache", "run a command, or print what it printed last time"),
        "get": ("cache", "print what is cached under a key; exit 1 if nothing is"),
        "set": ("cache", "cache some text under a key"),
        "clear": ("cache", "remove one result, or all"),
    },
    "series": {
        "add": ("series", "add a point"),
        "import": ("series", "add the points of a CSV or JSON Lines file"),
        "export": ("series", "print a series as CSV or JSON Lines"),
        "list": ("series", "list the series"),
        "trend": ("series", "show moving averages, and the direction of change"),
        "chart": ("series", "draw a series, in the terminal or as SVG"),
        "remove": ("series", "erase a wrong point, in every clone"),
        "rotate": ("series", "drop old points for good, by age or count"),
    },
    "folder": {
        "restore": ("folders", "bring a store's files into its folder"),
        "save": ("folders", "merge a folder's changes into its store"),
        "list": ("folders", "show a workflow's stores, with their folders, branches and keys"),
    },
    "queue": {
        "add": ("queues", "add the items that the queue has never held"),
        "run": ("queues", "run a command for each item; exit 1 if the queue has errors"),
        "claim": ("queues", "lease the next items"),
        "done": ("queues", "record an item as done; exit 1 if the lease has passed on"),
        "fail": ("queues", "record a failed attempt"),
        "extend": ("queues", "keep a lease for longer"),
        "release": ("queues", "give an item back, at no cost of an attempt"),
        "retry": ("queues", "put the errors back to do"),
        "forget": ("queues", "erase some items, or a whole queue, in every clone"),
        "status": ("queues", "list every item with its state"),
        "report": ("queues", "show the counts and errors; exit 1 unless all is done"),
        "list": ("queues", "list the queues"),
    },
    "state": {
        "get": ("state", "print a checkpoint's value"),
        "set": ("state", "store a JSON value; exit 1 if --if-version does not match"),
        "add": ("state", "add to a counter"),
        "forget": ("state", "erase a checkpoint and all its earlier values, in every clone"),
        "log": ("state", "list a checkpoint's writes"),
        "list": ("state", "list the checkpoints"),
    },
    "session": {
        "start": ("sessions", "make a session, and start its agent"),
        "send": ("sessions", "queue a prompt"),
        "compact": ("sessions", "queue a compaction, which keeps a summary and the task"),
        "clear": ("sessions", "queue a clear, which keeps no history"),
        "whisper": ("sessions", "correct the agent, ahead of the queue"),
        "status": ("sessions", "say where a session stands"),
        "list": ("sessions", "list the sessions"),
        "log": ("sessions", "show or follow what a session does"),
        "stop": ("sessions", "end a session's processes, and keep its queue and conversation"),
        "resume": ("sessions", "carry on after a stop, pause or crash"),
        "delete": ("sessions", "stop a session, and remove all that it kept"),
    },
    "ci": {
        "setup": ("ci", "fetch the shared memory and tasks"),
        "drift": ("ci", "check a pull request against its task; exit 1 if it has drifted"),
        "memories": ("ci", "annotate the code of stale memories"),
        "recheck": ("ci", "list stale, conflicting and expiring memories, and open tasks"),
        "plan": ("ci", "write a task's plan, and give its digest as an output"),
        "load": ("ci", "load that plan in a later job; exit 1 if it no longer fits"),
        "locate": ("ci", "give the key and path of a cache memory, for actions/cache"),
        "restore": ("ci", "restore folder stores"),
        "save": ("ci", "save folder stores"),
        "evidence": ("ci", "run the task's checks and write the evidence; exit 1 if it has drifted"),
    },
}
_INTERRUPTED, _PIPE_CLOSED = 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """The one error boundary: an expected failure is one line, and anything else leaves a log."""
    words = sys.argv[1:] if argv is None else argv
    if list(words[:1]) == ["hook"] and not {"-h", "--help"}.intersection(words):
        from stilltrue.cli import hook

        status = hook.main(words[1:])
        if argv is None:
            # All is closed and flushed, and tearing down the interpreter would add a tenth to every hook.
            os._exit(status)
        return status
    # A command builds many records and few cycles, and rescanning them makes bulk work worse than linear.
    gc.set_threshold(50_000, 20, 100)
    from stilltrue.cli import printing

    printing.prepare()
    with warnings.catch_warnings():
        warnings.simplefilter("default", StilltrueWarning)
        warnings.showwarning = lambda message, *_, **__: printing.complain(str(message))
        try:
            status = _run(words)
            sys.stdout.flush()
            return status
        except StilltrueError as error:
            from stilltrue import screen

            # A message may quote an argument, and any argument may be a secret.
            printing.complain(screen.mask(str(error)))
            return error.exit_status
        except KeyboardInterrupt:
            return _INTERRUPTED
        except BrokenPipeError:
            return _PIPE_CLOSED
        except OSError as error:
            printing.complain(str(error))
        except Exception as error:
            printing.complain(f"unexpected {type(error).__name__}; please report it with {_log()}")
        finally:
            printing.finish()
        return StilltrueError.exit_status


def load(group: str, name: str) -> "tuple[Parser, Run]":
    """A command's parser, and what to run on the arguments that it reads."""
    from stilltrue.cli.arguments import Parser

    module, summary = (GROUPS[group] if group else COMMANDS)[name]
    parser = Parser(f"{group} {name}".strip(), summary)
    return parser, getattr(import_module(f"stilltrue.cli.{module}"), f"{name.replace('-', '_')}_")(parser)


def _run(argv: Sequence[str], group: str = "") -> int:
    name, *rest = argv or ["--help"]
    if name == "help" and rest:
        return _run([*rest, "--help"], group)
    if name in ("-h", "--help", "help"):
        from stilltrue.cli import help

        sys.stdout.write(help.listing(group))
        return 0
    if name == "--version":
        from importlib.metadata import version

        print(f"stilltrue {version('stilltrue')}")
        return 0
    if name not in (GROUPS[group] if group else COMMANDS):
        from stilltrue.cli import help

        raise InputError(f"no such command; {help.instead_of(group, name)}")
    if not group and name in GROUPS:
        return _run(rest, name)
    parser, run = load(group, name)
    return int(run(parser.read(rest)) or 0)


def _log() -> str:
    import tempfile
    import traceback

    from stilltrue import screen

    with tempfile.NamedTemporaryFile(
        "w", errors="replace", prefix="stilltrue-", suffix=".log", delete=False
    ) as log:
        log.write(screen.mask(traceback.format_exc()))
    return log.name
