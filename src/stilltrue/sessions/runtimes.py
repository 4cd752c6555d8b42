"""Finds an agent's SDK and the program behind it, without the seconds that importing an SDK takes."""

import os
import shutil
from importlib.util import find_spec

from stilltrue.errors import InputError

KINDS = ("copilot", "claude")
_PACKAGES = {"copilot": "copilot", "claude": "claude_agent_sdk"}
_GET_COPILOT = "run 'npm install -g @github/copilot', or set COPILOT_CLI_PATH to a copy"


def require(kind: str) -> str:
    """Return the path of the runtime. Raises InputError, with the fix, if it or its SDK is missing."""
    if kind not in KINDS:
        raise InputError(f"the backend must be {' or '.join(KINDS)}, not '{kind}'")
    spec = find_spec(_PACKAGES[kind])
    # A folder of that name with no `__init__.py` is found too, and has no origin.
    if not (spec and spec.origin):
        raise InputError(f"the {kind} backend needs its SDK; {extra(kind)}")
    return _copilot() if kind == "copilot" else _claude(os.path.dirname(spec.origin))


def extra(name: str) -> str:
    return f"""install stilltrue with its '{name}' extra: in a clone of it, run pip install ".[{name}]\""""


def _copilot() -> str:
    """Find Copilot CLI. The SDK would download it, and nothing is downloaded unasked."""
    if not (named := os.environ.get("COPILOT_CLI_PATH")):
        if found := shutil.which("copilot"):
            return os.path.abspath(found)
        raise InputError(f"Copilot CLI is not on PATH; {_GET_COPILOT}")
    # The SDK hands a script to Node, so that need not be executable.
    if found := named if named.endswith(".js") and os.path.isfile(named) else shutil.which(named):
        return os.path.abspath(found)
    raise InputError(f"COPILOT_CLI_PATH is {named}, which is not a program; {_GET_COPILOT}")


def _claude(package: str) -> str:
    if found := shutil.which("claude", path=os.path.join(package, "_bundled")) or shutil.which("claude"):
        return os.path.abspath(found)
    raise InputError(
        "this build of the Claude Agent SDK has no Claude Code in it, and none is on PATH; "
        "run 'npm install -g @anthropic-ai/claude-code'"
    )
