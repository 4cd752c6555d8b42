"""Asks a registered function or a contract's command for a registry, a record or a secret."""

from collections.abc import Callable, Mapping
from typing import Any

from stilltrue.base.fields import Json
from stilltrue.errors import InputError
from stilltrue.gate import exactjson
from stilltrue.gate.contract.model import Source

SECONDS = 4
Functions = Mapping[str, Callable[[Json], object]]


def resolve(source: Source, arguments: Json, functions: Functions, root: str) -> Any:
    """A command gets the arguments as JSON on its input, and prints JSON. Raises InputError."""
    if source.command:
        try:
            return exactjson.loads(output(source, exactjson.dumps(arguments), root))
        except ValueError:
            raise InputError(f"the command of '{source.name}' did not print JSON") from None
    if (name := source.function) not in functions:
        raise InputError(f"'{source.name}' needs the function '{name}', which is not registered here")
    try:
        return functions[name](arguments)
    except Exception as error:
        raise InputError(f"the function of '{source.name}' failed with {type(error).__name__}") from None


def output(source: Source, given: str, root: str) -> str:
    import subprocess
    import tempfile

    # Files, as a child that outlived the command would hold a pipe open past the time limit.
    with tempfile.TemporaryFile() as question, tempfile.TemporaryFile() as answer:
        question.write(given.encode())
        question.seek(0)
        try:
            streams: dict[str, Any] = {"stdin": question, "stdout": answer, "stderr": subprocess.DEVNULL}
            subprocess.run(source.command, shell=True, cwd=root, timeout=SECONDS, check=True, **streams)
        except subprocess.TimeoutExpired:
            raise InputError(f"the command of '{source.name}' took over {SECONDS} seconds") from None
        except (subprocess.CalledProcessError, OSError):
            raise InputError(f"the command of '{source.name}' failed") from None
        answer.seek(0)
        return answer.read().decode(errors="replace")
