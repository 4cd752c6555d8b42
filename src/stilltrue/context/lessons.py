"""Keeps what a session may have learned, and words the request that a stop makes to store it.

Code only collects: the user's later prompts, and the commands that failed and then passed. The agent judges
what is worth keeping. What is collected is masked, and is dropped when it has served or the session ends.
"""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING
from zlib import crc32

from stilltrue.context import brief
from stilltrue.context.hook_log import HookState
from stilltrue.context.pack import MARK, Item, tokens
from stilltrue.context.reply import ReplyBuilder
from stilltrue.git import Checkout
from stilltrue.hosts.events import ToolCall

if TYPE_CHECKING:
    from stilltrue.context.commands import Command

STANDING = (
    f"{MARK} Store at once (remember tool, or 'stilltrue remember') what an unrelated task could get wrong: "
    "the user's corrections and rules, how the team works (even if said in passing), and traps you work "
    "round. Skip theories, progress and what code shows.\n"
)
# Work is counted in tool calls. A later prompt, or a failure that was overcome, stands for several.
_SUBSTANTIAL, _PROMPT_WORK, _OVERCOME_WORK = 25, 5, 10
_MAX_PROMPTS, _MAX_FAILURES, _MAX_OVERCOME, _MAX_SUGGESTED = 8, 20, 3, 2
_PROMPT_WIDTH, _COMMAND_WIDTH, _ERROR_WIDTH = 160, 80, 120
_MAX_REQUEST_TOKENS = 500
_MASKED_CHARACTERS = 2000
_VISIBLE_ASCII = bytes(range(ord("!"), ord("~") + 1)).decode()
_STORED_BY_TOOL = ("Remembered:\n", "Already remembered:\n", "Revised:\n")
_STORED_BY_COMMAND = r'(?m)^([0-9a-f]{8}  |Imported \d|\{"id": )'
_NOT_STORED_BY_COMMAND = ("stilltrue: ", "usage: ")


def instruct(reply: ReplyBuilder) -> None:
    """Give a new window the standing instruction."""
    if tokens(STANDING) <= reply.room():
        reply.say(STANDING, [Item("instruction", "", "starts every session", STANDING)])


def note_prompt(state: HookState, prompt: str) -> None:
    """Keep the start of each prompt after the first, since any of them may be a correction or a rule."""
    is_one_word = prompt.isascii() and len(prompt.split(maxsplit=1)) == 1
    state.last_prompt_kept = state.prompted and not state.asked and not is_one_word
    if state.last_prompt_kept:
        state.work += _PROMPT_WORK
        state.later_prompts = [*state.later_prompts, _kept(prompt, _PROMPT_WIDTH)][-_MAX_PROMPTS:]
    state.prompted = True


def take_back_prompt(state: HookState) -> None:
    """Drop the last prompt, which has turned out to be the words of somebody's stop hook."""
    if state.last_prompt_kept and state.later_prompts:
        state.later_prompts.pop()
        state.work -= _PROMPT_WORK


def note_result(state: HookState, command: "Command", call: ToolCall) -> None:
    """Note a command that failed, or that one which had failed has passed.

    It counts as the same command if it does the same job, on the same target or on everything. So flags do
    not matter, and `uv run pytest` can pass where `pytest` failed.
    """
    from stilltrue.context import failures

    job = command.runs[-1][-1]
    target = "" if command.target in (".", "./...") else command.target
    keys = [crc32(ascii((job, each)).encode()) for each in (target, "")]
    failed = failures.has_failed(call, hides_status=command.hides_status, lines_shown=command.lines_shown)
    if failed:
        # The first error is nearest to the cause.
        if all(keys != others for others, _ in state.failures):
            # The lines are masked together, since one may label a secret on the next.
            error = _kept(failures.first_error(_masked(failures.ends(call.output))), _ERROR_WIDTH)
            failure = f"`{_kept(call.command, _COMMAND_WIDTH)}` failed" + (f" ({error})" if error else "")
            state.failures = [*state.failures, (keys, failure)][-_MAX_FAILURES:]
    elif failed is not None and (ended := [each for each in state.failures if keys[0] in each[0]]):
        state.failures = [each for each in state.failures if each not in ended]
        story = f"{ended[0][1]}; later `{_kept(call.command, _COMMAND_WIDTH)}` passed"
        state.overcome = list(dict.fromkeys([*state.overcome, story]))[-_MAX_OVERCOME:]
        state.work += _OVERCOME_WORK


def note_write(state: HookState, call: ToolCall) -> None:
    """Note a call of ours that can store a memory. If it did, the agent needs no asking."""
    if call.action == "own":
        # Not every host says that a tool has failed.
        has_stored = any(sign in call.output for sign in _STORED_BY_TOOL)
    else:
        from stilltrue.context import failures

        # A command's output may be cut, redirected or mixed with another's.
        is_refused = any(line.startswith(_NOT_STORED_BY_COMMAND) for line in call.output.split("\n"))
        has_failed = is_refused or failures.has_failed(call, hides_status=True)
        has_stored = not has_failed or bool(re.search(_STORED_BY_COMMAND, call.output))
    if has_stored:
        _close(state)


def ask(reply: ReplyBuilder) -> None:
    """After substantial work, have the stop show what may have been learned, as much of it as fits."""
    state, tree = reply.state, reply.candidates.tree
    if state.work < _SUBSTANTIAL or not (state.later_prompts or state.overcome or state.written):
        return
    written = [path for path in reversed(state.written) if tree.blob(path)]
    cites = [_citation(reply.workspace.checkout, path) for path in written[:_MAX_SUGGESTED]]
    prompts = filter(None, dict.fromkeys(state.later_prompts))
    signs = [*(f"The user said: {prompt}" for prompt in prompts), *state.overcome]
    room = min(reply.room(), _MAX_REQUEST_TOKENS)
    while signs and tokens(_request(signs, cites, reply.hook.keeps_answer)) > room:
        del signs[0]
    request = _request(signs, cites, reply.hook.keeps_answer)
    if tokens(request) <= room:
        reply.say(request, [Item("lessons", "", "follows substantial work", request)])
        _close(state)


def _close(state: HookState) -> None:
    """Collect and ask no more in this session."""
    state.asked = True
    state.drop_excerpts()


def _request(signs: Sequence[str], cites: Sequence[str], keeps_answer: bool) -> str:
    """Return the request. It has no blank line, by which the prompt hook knows where our words end."""
    examples = f", such as {' or '.join(cites)}" if cites else ""
    # A headless run prints only the last message, and a question to the user must not be buried.
    ending = 'Then answer "done".' if keeps_answer else "Then give your last answer again, unchanged."
    lines = [
        f"{MARK} Before you finish: did this session teach a rule, habit, decision or trap that a later task "
        "could get wrong, and that the code and instruction files do not make plain?",
        *(f"- {sign}" for sign in signs),
        "Store at most three, with the remember tool or 'stilltrue remember TEXT --cite PATH::SYMBOL'. "
        f"Quote a trap's command or error. Cite code only if it backs the lesson{examples}. "
        f"Progress, theories and feature specs are not lessons, and there may be none. {ending}",
    ]
    return "".join(f"{brief.escape(line)}\n" for line in lines)


def _kept(text: str, width: int) -> str:
    """Return the start of a text on one line. It is masked before it is cut, which could hide a secret."""
    start = text[:_MASKED_CHARACTERS]
    if start != text:
        # Masking would not know the part of a secret that this cut has left.
        start = start.rstrip(_VISIBLE_ASCII)
    return brief.clip(" ".join(_masked(start).split()), width)


def _masked(text: str) -> str:
    """Return a text without its secrets. An option's value may follow a backslash, on the next line."""
    from stilltrue import screen

    return screen.mask(text.replace("\\\n", " "))


def _citation(checkout: Checkout, path: str) -> str:
    """Return a citation of the lines of the file's largest change, or else of the whole file."""
    options = ("-U0", "--no-color", "--no-ext-diff", "--no-textconv", "HEAD")
    diff = checkout.text("diff", *options, "--", f":(literal){path}", ok=(0, 128))
    hunks = re.findall(r"(?m)^@@ \S+ \+(\d+),?(\d*)", diff)
    count, start = max(((int(count or 1), int(start)) for start, count in hunks), default=(0, 0))
    return f"{path}:{start}-{start + count - 1}" if count else path
