"""What both backends do around a turn: gathering its answer, running our tools, and naming failures."""

from collections.abc import Iterator
from contextlib import contextmanager

from stilltrue import screen
from stilltrue.daemon.backend import Observer, Tool
from stilltrue.errors import OutsideError, StilltrueError, warn
from stilltrue.hooks.run import error_message

NOBODY_TO_ASK = "This needs a person's approval, and this session runs without one. Do without it."
_MAX_CHARACTERS = 500


class Speech:
    """What the main agent says. The answer is its last words before each stop."""

    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self._endings = [""]

    def begin(self) -> None:
        self._endings = [""]

    def hear(self, text: str) -> None:
        if text.strip():
            self._endings[-1] = text
            self._observer.said(text)

    def held_up(self) -> None:
        """Or the reply to our own request for lessons would take the place of the answer."""
        self._endings.append("")

    @property
    def answer(self) -> str:
        return "\n\n".join(filter(None, self._endings))


async def run(tool: Tool, arguments: object) -> tuple[str, bool]:
    """What the agent is told, and whether the tool failed."""
    if not isinstance(arguments := arguments or {}, dict):
        return "the arguments must be a JSON object", True
    try:
        return await tool.run(arguments), False
    except StilltrueError as error:
        return str(error), True
    except Exception as error:
        warn(error_message(error))
        return f"unexpected {type(error).__name__}; go on without this", True


@contextmanager
def failing_as(what: str) -> Iterator[None]:
    """The SDKs raise plain exceptions of many kinds."""
    try:
        yield
    except StilltrueError:
        raise
    except Exception as error:
        raise OutsideError(f"{what}: {quoted(str(error) or type(error).__name__)}") from error


def quoted(message: str) -> str:
    """One bounded line. A provider's error may repeat the key that it refused."""
    return " ".join(screen.mask(message).split())[:_MAX_CHARACTERS]
