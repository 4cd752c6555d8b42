"""Finds the text of a script in a temporary folder, which is inline code that was saved before it is run."""

import os
import re
from itertools import dropwhile

from stilltrue.base.paths import join, realpath, temporary_root
from stilltrue.git.checkout import top_of
from stilltrue.shell import contents
from stilltrue.shell.records import Arg, Effects, Run, path_doubt, spelled

_SHELLS = ("sh", "bash")
_SHEBANG = r"#! ?(/usr)?/bin/(env )?(ba)?sh( -[euvx]+)?\n"
_IMPORTS = r"(?m)^\s*(?:from|import)\s+([\w., ]+)"
_LOADS_A_FILE = r"""\brequire_relative\b|\b(?:require|import|from|include|load|do)(?:_once)?\s*\(?\s*
    (?:["'`](?:\.\.?/|/)(?![^"'`]*\.json["'`])|__DIR__)"""


def text_of(path: str, run: Run, effects: Effects) -> str | None:
    """Return what a run will find in a script, or None if that is not known or is not all of its code."""
    real = realpath(path)
    text = _temporary_text(real, run, effects)
    return None if text is None or _loads_more(text, os.path.dirname(real), effects) else text


def shell_command(run: Run, effects: Effects) -> tuple[str, str] | None:
    """Return the path of a run's temporary shell script, and a command that does what the run does."""
    words = [Arg(run.path), *run.details]
    if run.program in _SHELLS and not run.doubt:
        words = list(dropwhile(lambda arg: re.fullmatch("-[euvx]+", arg.value or ""), run.details))
    if not words or not words[0].value or words[0].pattern or not run.folder or run.stdin:
        return None
    path = join(run.folder, words[0].value)
    text = _temporary_text(realpath(path), run, effects)
    if text is None or run.doubt != path_doubt(run.path):
        return None
    if any(file.origin for file in effects.files):  # The script would be judged without what the line moves.
        return None
    if run.program not in _SHELLS and not re.match(_SHEBANG, text):
        return None
    start = [f"export {name}={spelled([Arg(value)])}" for name, value in run.variables]
    given = run.args[: len(run.args) - len(words)] if run.program in _SHELLS else text.split("\n")[0].split()
    if any(re.fullmatch("-[euv]*x[euvx]*", each or "") for each in given):
        start.append("set -x")
    if words[1:]:
        text = f"the_script() {{\n{text}\n}}\nthe_script {spelled(words[1:])}"
    return path, "\n".join([*start, text])


def _temporary_text(path: str, run: Run, effects: Effects) -> str | None:
    if not temporary_root(path) or top_of(os.path.dirname(path)):
        return None
    return contents.text_of(path, effects.files, effects.runs[: effects.runs.index(run)])


def _loads_more(text: str, folder: str, effects: Effects) -> bool:
    """Return whether a script brings in code that lies beside it, which would not be read."""
    written = {file.path and realpath(file.path) for file in effects.files if file.writes}
    modules = {word for names in re.findall(_IMPORTS, text) for word in re.findall(r"\w+", names)}
    paths = (join(folder, name + end) for name in modules for end in (".py", "/__init__.py"))
    has_module = any(path in written or os.path.exists(path) for path in paths)
    return has_module or bool(re.search(_LOADS_A_FILE, text, re.VERBOSE))
