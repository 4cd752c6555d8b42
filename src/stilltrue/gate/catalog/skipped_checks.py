"""Lists the ways to commit or push without the checks that a project runs in git's hooks."""

from collections.abc import Iterator

from stilltrue.gate.catalog.patterns import possibly
from stilltrue.gate.catalog.records import Harm, Line, Table
from stilltrue.shell import Run

_SKIPS = ("skips the checks in the project's git hooks", "fix what the checks report, and run it with them")
_REMOVES = ("turns the project's git hooks off", "keep them, and fix what they report")

_HOOKED = "commit|push|merge|pull|rebase|am|cherry-pick|revert"
RULES: Table = {
    "git": {f"commit|am -n, {_HOOKED} --no-verify": _SKIPS},
    "pre-commit prek lefthook husky": {"uninstall": _REMOVES},
    "overcommit": {"-u|--uninstall": _REMOVES},
}
_ON_UNLESS_ZERO = ("HUSKY", "LEFTHOOK")
_OFF_IF_SET = """SKIP PREK_SKIP HUSKY_SKIP_HOOKS LEFTHOOK_EXCLUDE OVERCOMMIT_DISABLE SKIP_SIMPLE_GIT_HOOKS
    PRE_COMMIT_ALLOW_NO_CONFIG""".split()

JUDGED_IN_CODE = {"git": "turns hooks off with core.hooksPath, or with a variable such as HUSKY or SKIP"}


def harms(run: Run, line: Line) -> Iterator[Harm]:
    words = [arg.known_text.lower() for arg in run.details]
    if "core.hookspath" in words and "config" in words:
        if words[-1] != "core.hookspath" or any("unset" in word for word in words):
            yield ("changes which git hooks run", _REMOVES[1])
    elif any(word.startswith("core.hookspath=") for word in words) and possibly(_HOOKED, run):
        yield _SKIPS
    for name, value in run.variables:
        is_off = value in ("0", "false", None) if name in _ON_UNLESS_ZERO else value not in ("", "0")
        if name in (*_ON_UNLESS_ZERO, *_OFF_IF_SET) and is_off and possibly(_HOOKED, run):
            yield (f"{_SKIPS[0]}, since {name} is set", _SKIPS[1])
