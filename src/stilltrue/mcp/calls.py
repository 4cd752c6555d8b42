"""Answers one tool call: finds who is acting and in which repository, and words any failure."""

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
from stilltrue.git import callers, places
from stilltrue.hosts import HOSTS
from stilltrue.mcp.tool import Tool

# A client's name holds one of these words.
_AGENTS = {word: name for name, host in HOSTS.items() for word in (name, *host.client_names)}
# The layers below word their advice for a command line. Each pattern is replaced by advice for a tool call.
_ADVICE = {
    r"give --cite, or run 'stilltrue forget \w+'": "give 'citations', or use the action forget",
    r"with --cite": "in 'citations'",
    r"'stilltrue list' shows": "recall shows",
    r"change to one, or run 'git init'": "the server was started there, so start the agent in a repository",
}
_MAX_MESSAGE_CHARACTERS = 1000
# Python collects warnings for the whole process, so calls take turns.
_one_call_at_a_time = threading.Lock()


class Answer(NamedTuple):
    text: str
    failed: bool


def agent_of(client: str) -> str:
    """Return the agent that a client's name stands for."""
    return next((agent for word, agent in _AGENTS.items() if word in client.lower()), "agent")


def answer(tools: Mapping[str, Tool], name: str, arguments: fields.Json, agent: str) -> Answer:
    with _one_call_at_a_time, warnings.catch_warnings(record=True) as caught:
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
    tool = tools[name]
    given = tool.validate(arguments)
    # It is opened for each call, so that changed settings, or a repository made since, count at once.
    with repository.open_for_caller(_folder_of_caller(name, arguments), agent) as opened:
        words = tool.as_command(**given) if tool.as_command else ()
        if words:
            repository.check_with_gate(opened, words)
        return tool.run(opened, **given)


def _message(message: str) -> str:
    """Return the message as one bounded line. It is masked, since it may quote a secret in an argument."""
    for old, new in _ADVICE.items():
        message = re.sub(old, new, message)
    line = escape_controls(screen.mask(message))
    if len(line) > _MAX_MESSAGE_CHARACTERS:
        half = _MAX_MESSAGE_CHARACTERS // 2
        line = f"{line[:half]}…{line[-half:]}"
    return f"{line}\n"


def _folder_of_caller(name: str, arguments: fields.Json) -> str:
    folder = _current_folder()
    own = places.project(folder)
    theirs = callers.take(own, name, arguments)
    return folder if theirs == own else theirs.root


def _current_folder() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        raise InputError("the server's folder has been deleted; restart the agent in a repository") from None
