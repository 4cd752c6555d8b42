"""The agent's tools for its own context. They only queue, since no runtime can do either within a turn."""

from collections.abc import Callable

from stilltrue.base import fields
from stilltrue.daemon.backend import Tool
from stilltrue.errors import InputError

_INSTRUCTIONS = """\
You are running as a managed session, perhaps for hours, and nobody may be watching. Look after your context.

- Call compact_context between phases of the work, such as from exploring to editing; after approaches \
that failed; after a drift warning; and when told that the context is filling. A summary stays.
- Call clear_context when the next task is unrelated to the last. No history stays.
- After either call, end your turn. A checkpoint is taken first. {afterwards} Files and the working \
directory are untouched.
- Text marked as a whisper is a correction from the session's supervisor or user. Act on it. If the \
supervisor has to repeat itself, the session is paused."""
_WITH_A_BRIEF = "The task with its constraints comes back afterwards."
_WITHOUT = "Memory is off, so put the task and every constraint that still applies in the call's arguments."

_MAX_CHARACTERS = 8000
_CARRY_ON = "Your context has been compacted, as you asked. Carry on with the work; if it is done, say so."

Request = Callable[[str, str, str], None]
"""Queues a compaction or clear, with what to keep, and the prompt to follow it if any."""


def instructions(*, has_brief: bool) -> str:
    return _INSTRUCTIONS.format(afterwards=_WITH_A_BRIEF if has_brief else _WITHOUT)


def offered(request: Request) -> list[Tool]:
    async def compact(arguments: fields.Json) -> str:
        keep, step = _text(arguments, "keep"), _text(arguments, "next")
        notes = (keep and f"You noted: {keep}", step and f"Next: {step}")
        request("compact", keep, "\n".join(filter(None, (_CARRY_ON, *notes))))
        return "The compaction is queued. End your turn now; you will be prompted to carry on after it."

    async def clear(arguments: fields.Json) -> str:
        step = _text(arguments, "next")
        request(
            "clear", "", step and f"Your context has been cleared, as you asked. You left this to do: {step}"
        )
        return "The clear is queued. End your turn now."

    return [
        Tool(
            "compact_context",
            "Replace your history with a summary once this turn ends, and then carry on.",
            _schema(keep="What the summary must hold: findings, and what failed.", next="Your next step."),
            compact,
        ),
        Tool(
            "clear_context",
            "Drop all of your history once this turn ends. For when the next task is unrelated.",
            _schema(next="The next task, in full. Leave it out to wait for a prompt."),
            clear,
        ),
    ]


def _schema(**described: str) -> fields.Json:
    properties = {name: {"type": "string", "description": text} for name, text in described.items()}
    return {"type": "object", "properties": properties}


def _text(arguments: fields.Json, name: str) -> str:
    if len(text := fields.optional(arguments, name, str, "").strip()) > _MAX_CHARACTERS:
        raise InputError(f"'{name}' is over {_MAX_CHARACTERS} characters; shorten it")
    return text
