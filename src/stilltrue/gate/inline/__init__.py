"""Reads the code that a command hands to an interpreter, as in `python -c` or a heredoc.

Such code is read for accidents. An agent that means harm can put the same code in a script, which is trusted.
"""

import os
from functools import lru_cache

from stilltrue.base.paths import expanduser, join, realpath, temporary_root
from stilltrue.gate.inline.reading import UNREADABLE, Reading
from stilltrue.shell import interpreters
from stilltrue.shell.findings import Findings
from stilltrue.shell.records import Arg, Effects, Loss, Run, path_doubt

_LANGUAGES = ("python", "javascript", "ruby", "perl", "php")
_ENVIRONMENTS = ("bin/", "Scripts/")
_MAX_CHARACTERS = 100_000
_MAX_TEXTS = 200
# The consoles of frameworks, by their program or script: the language, the subcommands and the code's option.
_CONSOLES = {
    **dict.fromkeys(
        ("manage.py", "django-admin", "flask"), ("python", ("shell", "shell_plus"), "c|command=")
    ),
    "rails": ("ruby", ("runner", "r", "console", "c"), "e|environment="),
    "artisan": ("php", ("tinker",), "c|execute="),
}


def read(run: Run) -> Reading | None:
    """Return what a run's inline code does, or None if it has none in a language that is read."""
    found = _code_of(run)
    return _read(*found) if found else None


def is_harmless(run: Run) -> bool:
    """Return whether a run is of an installed interpreter, with inline code that raises no objection."""
    reading = read(run)
    is_installed = not path_doubt(run.path) or run.path.endswith(_ENVIRONMENTS, 0, -len(run.program))
    return bool(reading and not reading.acts and is_installed)


def followed(effects: Effects) -> Effects:
    """Add to a command's effects the text of its temporary scripts, and the files that its code names."""
    found, runs = Findings(), tuple(_with_script(run, effects) for run in effects.runs)
    for run in runs:
        if not (reading := read(run)):
            continue
        opened = {
            *reading.reads,
            *(path for text in reading.texts[:_MAX_TEXTS] for path in _files(text, run)),
        }
        for path in sorted(opened):
            found.add_file(Arg(expanduser(path)), (run.folder,), writes=False)
        for path, replaces in reading.writes:
            # Code that reads a file and writes it back edits it.
            loss = Loss("replaces", command=run.text) if replaces and path not in opened else None
            found.add_file(Arg(expanduser(path)), (run.folder,), writes=True, loss=loss)
    return effects._replace(runs=runs, files=(*effects.files, *found.files))


def _with_script(run: Run, effects: Effects) -> Run:
    source = interpreters.source_of(run)
    if not source or source.kind != interpreters.FILE or source.language not in _LANGUAGES:
        return run
    path = join(run.folder or "", source.code.value or "")
    if source.code.pattern or not temporary_root(realpath(path)):
        return run
    from stilltrue.gate.inline import scripts

    text = scripts.text_of(path, run, effects)
    is_readable = text is not None and UNREADABLE not in dict(_read(source.language, text).acts)
    return run._replace(script=text) if is_readable else run


def _files(text: str, run: Run) -> list[str]:
    """Return the files that a literal may name: as it stands, as the end of a path, or as a glob."""
    folder = run.folder or "/"
    if text.startswith("~/"):
        return [text]
    names = [text, text.removeprefix("/")]
    if "*" in text and "/" not in text.removeprefix("**/") and any(map(str.isalpha, text)):
        names += filter(None, Findings().glob(text.removeprefix("**/"), folder)[:_MAX_TEXTS])
    return [name for name in names if os.path.isfile(join(folder, name))]


def _code_of(run: Run) -> tuple[str, str | None] | None:
    """Return the language, and the code with a mark for each part that is not known."""
    name, args, source = run.program, run.details, interpreters.source_of(run)
    if source and source.kind in (interpreters.INLINE, interpreters.STDIN):
        return (source.language, _text(source.code)) if source.language in _LANGUAGES else None
    if source and run.script is not None:
        return source.language, run.script
    if source:
        name, args = source.code.known_text.rpartition("/")[2], source.args
    language, subcommands, spec = _CONSOLES.get(name, ("", (), ""))
    if not args or args[0].value not in subcommands:
        return None
    from stilltrue.shell.options import Options

    options = Options(spec, args[1:])
    given = [each for each in options.operands if not each.known_text.endswith((".rb", ".php", "-"))]
    code = next(iter(options.values("c") or given), None if run.stdin_file else run.stdin)
    return (language, _text(code)) if code else None


def _text(code: Arg) -> str | None:
    return code.value if code.value is not None else (code.sketch or None)


@lru_cache(maxsize=16)
def _read(language: str, code: str | None) -> Reading:
    if code is None:
        return Reading(acts=((UNREADABLE, "is not known until it runs"),))
    if len(code) > _MAX_CHARACTERS:
        return Reading(acts=((UNREADABLE, "is too long to read"),))
    if language == "python":
        from stilltrue.gate.inline import python

        return python.read(code)
    from stilltrue.gate.inline import by_patterns

    return by_patterns.read(language, code)
