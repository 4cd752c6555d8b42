"""Notices that a session may have learned something, and words the request to store it.

The two signs are a prompt that corrects the agent, in English, and a command that fails and later passes.
"""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING
from zlib import crc32

from stilltrue.context import brief
from stilltrue.context.hook_log import HookState
from stilltrue.context.pack import MARK
from stilltrue.git import Checkout
from stilltrue.hosts.events import ToolCall

if TYPE_CHECKING:
    from stilltrue.context.commands import Command

_OPENING_CHARACTERS = 400
_MAX_FAILING, _MAX_SUGGESTED = 20, 3
_SHORT_WORDS, _VERY_SHORT_WORDS = 12, 6
# These are plain phrases, because a hook cannot afford to compile patterns this large on every prompt.
_ANYWHERE = (
    "thats wrong|that is wrong|this is wrong|thats incorrect|that is incorrect|youre wrong|you are wrong|"
    "not right|not correct|not the right|not what i|not how we|not like that|i told you|i already said|"
    "i already told|you should have|you shouldnt have|you should not have|you forgot|you broke|you missed|"
    "used the wrong|using the wrong|thats the wrong|that is the wrong|we dont use|we do not use|"
    "from now on|stop doing|stop using|never do that|dont do that|do not do that"
)
_FIRST = "no ,|no .|no -|no :|no !|nope|wrong ,|wrong .|wrong -|wrong :|no dont|no do not|no use|no we|no it"
_FIRST_AFTER_AN_ANSWER = (
    "actually|dont|do not|never|always|we never|we always|not|undo|revert|i said|i meant|please dont|"
    "why did you"
)
_HARMLESS = (
    "thanks|thank you|thats all|thats fine|its fine|go ahead|go on|keep going|carry on|continue|proceed|"
    "never mind|not now|not yet|dont forget|do not forget|dont worry|not a problem"
)
_SHOWS_FAILURE = r"\b[1-9]\d* (?:failed|failing|errors?)\b|\bFAIL|\b[Ee]rror(?:\[\w+\])?:|Traceback|ERR!"


def note_prompt(state: HookState, prompt: str) -> None:
    """Note that there may be a lesson, if the prompt reads as a correction."""
    plain = prompt[:_OPENING_CHARACTERS].lower().replace("\u2019", "").replace("'", "").replace("\u2014", "-")
    words = re.findall(r"\w+|[,.:!-]", plain)
    text = f" {' '.join(words)} "
    length = len([word for word in words if word.isalnum()])

    def has(phrases: str) -> bool:
        return any(f" {phrase} " in text for phrase in phrases.split("|"))

    def opens_with(phrases: str) -> bool:
        return text.startswith(tuple(f" {phrase} " for phrase in phrases.split("|")))

    is_harmless = length < 2 or opens_with(_HARMLESS) or (length <= _VERY_SHORT_WORDS and has(_HARMLESS))
    # A swap reads like "use pnpm, not npm".
    is_swap = length <= _SHORT_WORDS and opens_with("use|its|it is|we use") and has("not|instead")
    objects = state.answered and (is_swap or opens_with(_FIRST_AFTER_AN_ANSWER))
    if has(_ANYWHERE) or (not is_harmless and (objects or opens_with(_FIRST))):
        state.lesson = "the user corrected you"


def note_result(state: HookState, command: "Command", call: ToolCall) -> None:
    """Note a command that failed, or that there may be a lesson if one that had failed has passed.

    It counts as the same command if its program runs on the same target or on everything, whatever its flags.
    """
    if not command.runs or call.failed is None:
        return
    run = command.runs[-1]
    keys = [crc32(ascii((run, target)).encode()) for target in (command.target, "")]
    if call.failed or (command.hides_status and re.search(_SHOWS_FAILURE, call.output[-2000:])):
        state.failing = [*state.failing[-_MAX_FAILING:], keys]
    elif any(keys[0] in each for each in state.failing):
        state.failing = [each for each in state.failing if keys[0] not in each]
        state.lesson = state.lesson or f"`{' '.join(run)}` failed and later passed"


def request(reason: str, checkout: Checkout, written: Sequence[str], read: Sequence[str]) -> str:
    """Return the request that a stop makes, with citations suggested from the files written or read."""
    cites = [_citation(checkout, path) for path in written[:_MAX_SUGGESTED]]
    cites = cites or [f"a symbol in {path}" for path in read[:1]]
    examples = brief.escape(f", such as {', '.join(cites)}") if cites else ""
    return (
        f"{MARK} Before you finish: {reason}. If that taught you something that the next agent here will "
        "need (a requirement, constraint, decision, trap or way to validate), store at most three lessons, "
        "with the remember tool or 'stilltrue remember TEXT --cite PATH::SYMBOL'. "
        f"For a trap, quote the command or the error. Cite the code that backs each{examples}. "
        'If nothing is worth keeping, answer "none".\n'
    )


def _citation(checkout: Checkout, path: str) -> str:
    """Return a citation of the lines of the file's largest change, or else of the whole file."""
    options = ("-U0", "--no-color", "--no-ext-diff", "--no-textconv", "HEAD")
    diff = checkout.text("diff", *options, "--", f":(literal){path}", ok=(0, 128))
    hunks = re.findall(r"(?m)^@@ \S+ \+(\d+),?(\d*)", diff)
    count, start = max(((int(count or 1), int(start)) for start, count in hunks), default=(0, 0))
    return f"{path}:{start}-{start + count - 1}" if count else path
