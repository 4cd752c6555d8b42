"""Answering one tool call: who is acting, in which repository, and what to say when it fails."""

import os
import re
import sys
import threading
import traceback
import warnings
from collections.abc import Mapping
from typing import NamedTuple

from stilltrue import repository, screen
from stilltrue.base import fields, textfile
from stilltrue.base.textfile import escape_controls
from stilltrue.errors import InputError, StilltrueError, StilltrueWarning
from stilltrue.hosts import HOSTS
from stilltrue.mcp.tool import Tool

_AGENTS = {word: name for name, host in HOSTS.items() for word in (name, *host.client_names)}
# The layers below advise someone at a command line.
_ADVICE = {
    r"give --cite, or run 'stilltrue forget \w+'": "give 'citations', or use the action forget",
    r"with --cite": "in 'citations'",
    r"'stilltrue list' shows": "recall shows",
    r"change to one, or run 'git init'": "the server was started there, so start the agent in a repository",
}
_MESSAGE_CHARACTERS = 1000
# Python collects warnings for the whole process, so calls take turns.
_turn = threading.Lock()


class Answer(NamedTuple):
    text: str
    failed: bool


def agent_of(client: str) -> str:
    """The agent that a client's name stands for."""
    return next((agent for word, agent in _AGENTS.items() if word in client.lower()), "agent")


def answer(tools: Mapping[str, Tool], name: str, arguments: fields.Json, agent: str) -> Answer:
    with _turn, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", StilltrueWarning)
        try:
            text, failed = _run(tools, name, arguments, agent), False
        except (StilltrueError, OSError) as error:
            text, failed = _message(str(error)), True
        except Exception as error:
            print(screen.mask(traceback.format_exc()), file=sys.stderr)
            text = f"unexpected {type(error).__name__}; go on without this, and report the server's log\n"
            failed = True
    notes = dict.fromkeys(str(each.message) for each in caught if each.category is StilltrueWarning)
    return Answer("".join(f"Note: {_message(note)}" for note in notes) + textfile.escaped(text), failed)


def _run(tools: Mapping[str, Tool], name: str, arguments: fields.Json, agent: str) -> str:
    if name not in tools:
        raise InputError(f"there is no tool '{name}'; use {', '.join(tools)}")
    given = tools[name].checked(arguments)
    # Opened for each call, so that changed settings, or a repository made since, count at once.
    with repository.open_for_caller(_here(), agent) as opened:
        if words := tools[name].as_command(**given):
            repository.check_with_gate(opened, words)
        return tools[name].run(opened, **given)


def _message(message: str) -> str:
    """One bounded line. A message may quote an argument, and any argument may be a secret."""
    for old, new in _ADVICE.items():
        message = re.sub(old, new, message)
    line, half = escape_controls(screen.mask(message)), _MESSAGE_CHARACTERS // 2
    return f"{line[:half]}…{line[-half:]}\n" if len(line) > _MESSAGE_CHARACTERS else f"{line}\n"


def _here() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        raise InputError("the server's folder has been deleted; restart the agent in a repository") from None
