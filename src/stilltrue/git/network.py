"""Runs the git commands that may ask for a password or wait on a server, and classifies their failures."""

import os
import re
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from stilltrue import system
from stilltrue.errors import OutsideError
from stilltrue.git.checkout import Checkout, advice_on_owner

MAX_FUTILE_PUSHES = 5
"""How often a push is repeated when git reports a race but the branch has not moved."""
_MAX_PAUSE_SECONDS = 3.0
_NO_PROMPTS = {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never", "SSH_ASKPASS_REQUIRE": "never"}
_RACE = (
    r"(?i)stale info|fetch first|cannot lock ref|failed to (update|lock)|incorrect old value|already exists"
)
_DENIED = (
    r"(?i)error: 40[13]|permission.*denied|access denied|insufficient permission"
    r"|not (authori[sz]ed|granted)|not allowed to push|unable to create temporary object"
    r"|read[- ]only|authentication failed|could not read (username|password)"
)
_DISK_FULL = r"(?i)no space left|quota exceeded|out of disk ?space"


class Result(NamedTuple):
    output: str
    problem: str
    """Git's complaint if it failed, and otherwise empty."""


def run(
    checkout: Checkout,
    args: Sequence[str],
    options: Mapping[str, str],
    timeout: int,
    *,
    may_prompt: bool = True,
) -> Result:
    """Run git with `options` as settings. Unless a person is at a terminal, it may not prompt or run late."""
    attended = may_prompt and os.isatty(0) and os.isatty(2)
    settings = {"core.hooksPath": os.devnull, "fetch.writeCommitGraph": "false", **options}
    overrides = [part for name, value in settings.items() for part in ("-c", f"{name}={value}")]
    variables = {"LC_ALL": "C"} if attended else {"LC_ALL": "C", **_NO_PROMPTS}
    if not may_prompt:
        # An editor sets this to a program that opens a dialogue. Empty, it also overrides `core.askPass`.
        variables["GIT_ASKPASS"] = ""
    # A new session has no terminal that ssh or gpg could open to prompt on.
    process = checkout.start([*overrides, *args], variables, detached=not attended)
    try:
        output, errors = process.communicate(b"", None if attended else timeout)
    except subprocess.TimeoutExpired:
        return Result("", f"no answer in {timeout} seconds (share.timeout_seconds)")
    finally:
        if process.returncode is None:
            _stop(process, group=not attended)
    problem = (errors.decode(errors="replace").strip() or "git failed") if process.returncode else ""
    return Result(output.decode(errors="replace"), problem)


def is_race(problem: str) -> bool:
    return bool(re.search(_RACE, problem)) and not is_denied(problem) and not is_disk_full(problem)


def is_denied(problem: str) -> bool:
    return bool(re.search(_DENIED, problem)) and not is_disk_full(problem)


def is_disk_full(problem: str) -> bool:
    return bool(re.search(_DISK_FULL, problem))


def back_off(seconds_per_try: float, tries: int) -> None:
    """Sleep after a lost race. The limit doubles with each try, so that writers spread out on any network."""
    longest = min(seconds_per_try * 2**tries, _MAX_PAUSE_SECONDS)
    time.sleep(longest * os.urandom(1)[0] / 255)


def reason(problem: str) -> str:
    """Return the first lines of git's complaint, without any credentials in a URL."""
    if advice := advice_on_owner(problem):
        return advice
    lines = (line.strip(" !.") for line in problem.splitlines() if not line.startswith(("hint:", "To ")))
    # A full disk sets off other complaints, which may come first.
    chosen = sorted(filter(None, lines), key=is_disk_full, reverse=True)[:2]
    text = "; ".join(re.sub(r"^(fatal|error): ", "", line) for line in chosen)
    return re.sub(r"://[^/\s]*@", "://", text)[:300]


def failure(action: str, problem: str) -> OutsideError:
    return OutsideError(f"cannot {action}: {reason(problem)}; nothing was lost")


def _stop(process: "subprocess.Popen[bytes]", group: bool) -> None:
    """End git, asking politely first so that it can remove its lock files."""
    system.end(process.pid, group=group, forcibly=False)
    with suppress(subprocess.TimeoutExpired):
        process.communicate(timeout=2)
    process.kill()
    process.wait()
