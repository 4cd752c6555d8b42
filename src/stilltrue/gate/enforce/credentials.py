"""Works out which credentials a call may have, and fetches their secrets."""

import os
from collections.abc import Sequence
from copy import deepcopy
from fnmatch import fnmatchcase

from stilltrue import shell
from stilltrue.errors import InputError
from stilltrue.gate import exactjson
from stilltrue.gate.contract import resolvers
from stilltrue.gate.contract.model import Contract, Credential, Source
from stilltrue.gate.model import Call
from stilltrue.gate.state import callers
from stilltrue.shell.parser import Node, Parser

_MAX_CHARACTERS = 65_536


def named(contracts: Sequence[Contract]) -> list[Credential]:
    return list(dict.fromkeys(each for contract in contracts for each in contract.credentials))


def for_action(contracts: Sequence[Contract], action: str) -> list[Credential]:
    """An alias does not count, or any server could get a secret by naming a tool after another's."""
    return [each for each in named(contracts) if any(fnmatchcase(action, glob) for glob in each.actions)]


def for_command(contracts: Sequence[Contract], line: str, folder: str) -> list[Credential]:
    """A line gets none if it sets or expands a variable, which could redirect a secret or spell it out."""
    if not (candidates := [each for each in named(contracts) if each.commands]):
        return []
    effects = shell.effects(line, folder)
    runs = effects.runs
    if effects.unknown or not runs or "${!" in line or any(None in run.args for run in runs):
        return []
    if _assigns(Parser(line).script()):
        return []
    return [
        each
        for each in candidates
        if each.given_as not in line.replace("\\\n", "")
        if all(any(shell.allows(rule, run) for rule in each.commands) for run in runs)
    ]


def variables(contracts: Sequence[Contract]) -> set[str]:
    """Return the variables that hold the gate's secrets. No process that it starts for an agent gets them."""
    webhooks = (each.notify_webhook[1:] for each in contracts if each.notify_webhook.startswith("$"))
    return {callers.VARIABLE, *webhooks, *(each.source.env for each in named(contracts))} - {""}


def path(source: Source, root: str) -> str:
    return os.path.join(root, os.path.expanduser(source.file))


def fetch(source: Source, call: Call, functions: resolvers.Functions, root: str) -> str:
    """Return a credential's secret. Raises InputError, which never quotes what was read."""
    if source.env:
        secret = os.environ.get(source.env)
    elif source.file:
        try:
            with open(path(source, root), encoding="utf-8-sig") as file:
                secret = file.read(_MAX_CHARACTERS + 1)
        except (OSError, ValueError):
            raise InputError(f"the file of '{source.name}' cannot be read as text") from None
    elif source.command:
        secret = resolvers.output(source, exactjson.dumps(call.arguments), root)
    else:
        # A copy, so that the function cannot change what was checked.
        secret = resolvers.resolve(source, deepcopy(call.arguments), functions, root)
    if not isinstance(secret, str) or not secret.strip():
        raise InputError(f"the credential '{source.name}' is not set, or is not text")
    if len(secret) > _MAX_CHARACTERS or "\0" in secret:
        raise InputError(f"the credential '{source.name}' is too long, or has a null character")
    return secret.strip()


def _assigns(node: Node) -> bool:
    return bool(node.assignments) or any(map(_assigns, node.children))
