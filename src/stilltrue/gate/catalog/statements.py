"""Reads the statements that a database's client is given, and finds those that destroy data."""

import os
import re
from collections.abc import Iterator

from stilltrue.base import textfile
from stilltrue.base.paths import isabs, join, normpath, realpath, temporary_root
from stilltrue.errors import InputError
from stilltrue.gate.catalog.records import Harm, Line
from stilltrue.gate.rules import shorten
from stilltrue.git.checkout import top_of
from stilltrue.shell import Run
from stilltrue.shell.options import Options
from stilltrue.shell.records import GAP, Arg

_MAX_BYTES = 1_000_000
_UNREADABLE = (
    "runs statements that cannot be read beforehand",
    "give them on the command line, or write them to a file in a call of its own",
)
_ESCAPES = ("makes the client run a program or another file", "run that as a command of its own")
_SAFER = "see what it would touch with a query first, and dump the data or work on a copy"

_TEXT_OR_COMMENT = r"""(?s)'[^']*+'|"[^"]*+"|`[^`]*+`|--[^\n]*+|/\*(?!!).*?(?:\*/|\Z)"""
# With any of these, quoted text may be run, or may not end where it seems to.
_QUOTES_MAY_RUN = r"""(?i)\b(exec|execute|prepare|dblink\w*)\b|\\['"]|\$\w*\$|\#|--\S"""
_NO_STATEMENT = (
    r"(?i)\b(on|for|for no key|before|after|or|of|grant)\s++(update|delete|truncate)\b|on commit drop"
)
_SQL_HARM = r"""(?ix) (?<![\w.]) (drop | truncate | delete | update | flush | shutdown | merge\s+into
    | replace\s+(into|table) | or\s+replace\s+into | insert\s+overwrite | revoke
    | alter\s+(user|role|system)) \b (?!\s*[(,=]) | \bpg_(terminate_backend|drop_\w+)\b
    | \b(select|call|perform) \s+ (\*\s+from\s+)? (\w+\.)?
      (drop|delete|truncate|purge|reset|wipe)_\w+ \s*\("""
_QUERY = r"""(?ix) \s* ( (select|explain|with|show|describe|desc)\b | pragma\b[^=]*$ | $
    | \.(tab|sch|ind|mode|head|dump)
    | \\(d\w*|l|list|x|z|sf|conninfo|timing)\+? ([ \t]+[\w.*]+)? \s*$)"""
_NO_QUERY = r"""(?ix) \b(insert | into | create | alter | setval | nextval | set_config | dblink\w* | lo_\w+
    | pg_(read|cancel|reload|stat_reset)\w* | load_\w+ | readfile | writefile | edit
    | pg_(shadow|authid|user_mappings?))\b"""
_SQL_ESCAPE = r"""(?imx) \\(! | \.\s+\S | (i|ir|include\w*|gexec|setenv)\b | [ogw]\s*\| | set\b.*`)
    | \b(to|from)\s+program\s+' | (^|;)[ \t]*(system|source|pager|!!|:r)[ \t]+[\w./~'"]*[./]
    | (^|;)[ \t]*system[ \t]+\w+([ \t;]|$) | ^[ \t]*\.(sh|sy|rea|res|lo|(once|out\w*)\s+.?\|)"""
_ESCAPES_IN = {"sql": _SQL_ESCAPE, "sqlite": _SQL_ESCAPE, "mongo": r"\b(require|load)\s*\("}
_MONGO_HARM = r"""(?x) \b(drop\w* | delete(One|Many)? | remove | update(One|Many)? | replaceOne | bulkWrite
    | findOneAnd\w+ | findAndModify | shutdownServer) ["'\]]* \s* [(:] | \$(out|merge)\b"""
_OBJECTS_HARM = r"""(?x) (\.|::|->) (delete\w* | destroy\w* | update(_all|_columns?)? | truncate\w* | drop\w*
    | forceDelete | bulk_update) \b (?!d)"""
_REDIS_HARM = r"""(?imx) ^\W{0,9} (flush\w+ | del | unlink | getdel | shutdown | swapdb | eval\w* | fcall
    | migrate | [hx]del | [lsz]rem\w* | [lx]trim | replicaof | slaveof | config\s+set
    | \w+\s+(flush|reset)$) \b"""


def harms(run: Run, line: Line, language: str, spec: str) -> Iterator[Harm]:
    """Yield what is wrong with the statements in a run's arguments, input and files."""
    options = _options(run, language, spec)
    texts, files = _sources(run, language, options)
    is_scratch = language == "sqlite" and _is_scratch(run, options)
    statements = [_known(arg) for arg in texts] + [_read(arg, run, line) for arg in files]
    for text in statements:
        if text is None:
            yield _UNREADABLE
        elif language in _ESCAPES_IN and re.search(_ESCAPES_IN[language], text):
            yield _ESCAPES
        elif (found := _destroying(text, language)) and not is_scratch:
            yield (f"deletes or overwrites stored data with {shorten(found)}", _SAFER)


def is_harmless(run: Run, spec: str) -> bool:
    """Return whether `sqlite3` is given only queries or a scratch database, in the command line itself."""
    options = _options(run, "sqlite", spec)
    texts, files = _sources(run, "sqlite", options)
    return not files and (are_queries(texts) or _is_scratch(run, options))


def are_queries(texts: list[Arg]) -> bool:
    """Return whether some SQL, with its client's own commands, is all known and only reads."""
    whole = ";".join(arg.value or GAP for arg in texts)
    text = re.sub(_TEXT_OR_COMMENT, " ", whole)
    if re.search(_NO_QUERY, text) or _destroying(whole, "sql") or re.search(_SQL_ESCAPE, whole):
        return False
    return all(re.match(_QUERY, each) for each in re.split(r";|(?=\\)|\n(?=\.)", text))


def _options(run: Run, language: str, spec: str) -> Options:
    args = list(run.details)
    if language == "sqlite":  # Its options are whole words, such as `-csv`.
        args = [
            arg for arg in args if not re.fullmatch(r"--?[a-z]{3,}", arg.value or "") or _is_in(spec, arg)
        ]
    return Options(spec, args)


def _is_in(spec: str, option: Arg) -> bool:
    return f"-{option.known_text.lstrip('-')}" in re.split("[ |=]", spec)


def _sources(run: Run, language: str, options: Options) -> tuple[list[Arg], list[Arg]]:
    """Return the texts and the files that a client runs."""
    texts = options.values("c")
    files = [arg for arg in options.values("f") if arg.value != "-"]
    operands = options.operands
    if language in ("sqlite", "words"):
        texts += operands[1:]
    elif language == "redis" and operands:
        texts.append(Arg(" ".join(arg.known_text or GAP for arg in operands)))
    elif language == "mongo":
        files += [arg for arg in operands if arg.known_text.endswith(".js")]
    elif language == "objects":
        files += [arg for arg in operands[1:] if arg.known_text.endswith(".rb")]
        texts += [arg for arg in operands[1:] if arg not in files]
    if run.stdin_file:
        files.append(Arg(run.stdin_file))
    # A client that is given statements ignores its input, as in the body of a `while read` loop.
    elif run.stdin and (run.stdin.value or run.stdin.sketch or not texts or language == "sqlite"):
        texts.append(run.stdin)
    return texts, files


def _known(arg: Arg) -> str | None:
    """Return a text in which only values are unknown, or None if a whole statement is."""
    text = arg.value if arg.value is not None else arg.sketch or arg.start + GAP
    return None if any(each.lstrip().startswith(GAP) for each in text.split(";")) else text


def _read(file: Arg, run: Run, line: Line) -> str | None:
    """Return a file's text, unless it is too large, denied, or may be written before the client reads it."""
    if not file.value or not (run.folder or isabs(file.value)):
        return None
    path = normpath(join(run.folder or "/", file.value))
    is_written = any(each.writes and each.path in (path, None) for each in line.effects.files)
    if is_written or not os.path.isfile(path) or line.is_unreadable(path):
        return None
    try:
        return textfile.read(path, _MAX_BYTES)
    except InputError:
        return None


def _is_scratch(run: Run, options: Options) -> bool:
    """Return whether a database is in memory, or in a temporary folder and in no repository."""
    name = options.operands[0] if options.operands else Arg(":memory:")
    if not name.value or name.pattern or ":" in os.path.splitdrive(name.value)[1] or not run.folder:
        return name.value == ":memory:"
    path = realpath(join(run.folder, name.value))
    return bool(temporary_root(path)) and not top_of(os.path.dirname(path))


def _destroying(text: str, language: str) -> str:
    """Return the beginning of the first statement that destroys data, or an empty string."""
    if language == "redis":
        found = re.search(_REDIS_HARM, text)
    elif language == "mongo":
        found = re.search(_MONGO_HARM, text)
    elif language == "objects":
        found = re.search(_OBJECTS_HARM, text) or re.search(r"(?i)\b(drop|truncate) table|delete from", text)
    else:
        if not re.search(_QUOTES_MAY_RUN, text):
            text = re.sub(_TEXT_OR_COMMENT, " ", text)
        found = re.search(_SQL_HARM, re.sub(_NO_STATEMENT, " ", text))
    if not found:
        return ""
    # The values are left out, since a reason is logged and shown.
    beginning = re.split(r"""[;('"=]""", found.string[found.start() :][:60].lstrip("'\""))[0]
    return " ".join(beginning.split()[:3]) or found[0]
