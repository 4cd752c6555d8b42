"""Runs the command line. A command's module is imported only when that command is chosen."""

import gc
import os
import sys
import warnings
from collections.abc import Sequence

from stilltrue import system
from stilltrue.errors import InputError, StilltrueError, StilltrueWarning

_INTERRUPTED, _PIPE_CLOSED = 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. An expected failure is one line; any other leaves a log."""
    words = sys.argv[1:] if argv is None else argv
    if argv is None:
        from stilltrue.cli import finder

        finder.install()
        system.use_utf8()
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
        warnings.showwarning = lambda message, *_, **__: printing.error(str(message))
        try:
            if not words and "_ARGCOMPLETE" in os.environ:
                from stilltrue.cli import completion

                completion.complete()
            status = _run(words)
            sys.stdout.flush()
            return status
        except StilltrueError as error:
            from stilltrue import screen

            # A message may quote an argument, and any argument may be a secret.
            printing.error(screen.mask(str(error)))
            return error.exit_status
        except KeyboardInterrupt:
            return _INTERRUPTED
        except OSError as error:
            if system.is_closed_pipe(error):
                return _PIPE_CLOSED
            printing.error(str(error))
        except Exception as error:
            printing.error(f"unexpected {type(error).__name__}; please report it with {_write_log()}")
        finally:
            printing.finish()
            if argv is None:
                # The process is about to end, and need not search all that it has loaded for cycles.
                gc.freeze()
        return StilltrueError.exit_status


def _run(argv: Sequence[str], group: str = "") -> int:
    from stilltrue import commands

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
    command = commands.subcommands(group).get(name)
    if command is None:
        from stilltrue.cli import help

        raise InputError(f"no such command; {help.suggestion(group, name)}")
    if command.name in commands.GROUPS:
        return _run(rest, command.name)
    from stilltrue.cli.arguments import load

    parser, run = load(command)
    return int(run(parser.read(rest)) or 0)


def _write_log() -> str:
    """Save the current traceback with its secrets masked, and return the file's path."""
    import tempfile
    import traceback

    from stilltrue import screen

    with tempfile.NamedTemporaryFile(
        "w", encoding="utf-8", errors="replace", prefix="stilltrue-", suffix=".log", delete=False
    ) as log:
        log.write(screen.mask(traceback.format_exc()))
    return log.name
