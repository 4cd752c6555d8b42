"""Finds the text of a script in a temporary folder, which is inline code that was saved before it is run."""

import os
import re
from collections.abc import Sequence

from stilltrue.base.paths import is_within, temporary_root
from stilltrue.gate.reads.denied_files import content
from stilltrue.git.checkout import top_of
from stilltrue.shell.records import Effects, File, Run

_IMPORTS = r"(?m)^\s*(?:from|import)\s+([\w., ]+)"
_LOADS_A_FILE = r"""\brequire_relative\b|\b(?:require|import|from|include|load|do)(?:_once)?\s*\(?\s*
    (?:["'`](?:\.\.?/|/)(?![^"'`]*\.json["'`])|__DIR__)"""


def text_of(path: str, run: Run, effects: Effects) -> str | None:
    """Return what a run will find in a script, or None if that is not known or is not all of its code."""
    real = os.path.realpath(path)
    if not temporary_root(real) or top_of(os.path.dirname(real)):
        return None
    if writes := [file for file in effects.files if file.writes and _may_change(file, real)]:
        text = _written(writes, effects.runs[: effects.runs.index(run)])
    else:
        data = content(real)
        text = None if data is None else data.decode("utf-8-sig", "replace")
    return None if text is None or _loads_more(text, os.path.dirname(real), effects) else text


def _may_change(file: File, path: str) -> bool:
    if file.loss and file.loss.kind == "deletes":
        return False
    if file.path is None:
        return True
    written = os.path.realpath(file.path)
    return written == path or (file.whole_tree and is_within(path, written))


def _written(writes: Sequence[File], earlier: Sequence[Run]) -> str | None:
    """Return the heredoc with which an earlier `cat` replaces the script, if nothing else writes to it."""
    file, *others = writes
    if others or not file.path or not file.redirect or not file.loss:
        return None
    fed = [
        run.stdin for run in earlier if (run.program, run.args, run.text) == ("cat", (), file.loss.command)
    ]
    return fed[0].value if len(fed) == 1 and fed[0] else None


def _loads_more(text: str, folder: str, effects: Effects) -> bool:
    """Return whether a script brings in code that lies beside it, which would not be read."""
    written = {file.path and os.path.realpath(file.path) for file in effects.files if file.writes}
    modules = {word for names in re.findall(_IMPORTS, text) for word in re.findall(r"\w+", names)}
    paths = (os.path.join(folder, name + end) for name in modules for end in (".py", "/__init__.py"))
    has_module = any(path in written or os.path.exists(path) for path in paths)
    return has_module or bool(re.search(_LOADS_A_FILE, text, re.VERBOSE))
