"""Works out from a program's options which files of a folder it reads, and what it shows of them."""

import os
from collections.abc import Sequence

from stilltrue.base import globs
from stilltrue.base.paths import isabs, join, normpath
from stilltrue.base.records import NamedTuple
from stilltrue.gate.reads.denied_files import content
from stilltrue.gate.reads.searches import Search, Syntax
from stilltrue.shell.options import Options
from stilltrue.shell.programs import readers
from stilltrue.shell.records import Arg, Run, is_remote

_RUN_IT = ("source", ".", "bash", "zsh")
_MEASURES = {
    **dict.fromkeys("md5 md5sum shasum sha1sum sha256sum sha512sum b2sum cksum".split(), "a= q b t"),
    "wc": "l|lines c|bytes m|chars w|words",
    "stat": "c|format= printf= f L t x",
    "file": "b|brief i|mime I mime-type mime-encoding L",
    "cmp": "s|silent|quiet",
}
"""With no other options than these, the programs show nothing of what is in a file."""
_COPY = "t|target-directory= S|suffix= exclude= include= f|filter= e|rsh= exclude-from= chmod= n|dry-run"
_SYNTAXES: dict[str, Syntax] = {"E": "extended", "F": "fixed", "G": "basic", "P": "perl"}
_GREPS: dict[str, Syntax] = {"grep": "basic", "egrep": "extended", "fgrep": "fixed"}
_TYPE_ENDINGS = {
    "py python": "py pyi",
    "js": "js jsx mjs cjs vue",
    "ts typescript": "ts tsx mts cts",
    "rust": "rs",
    "go": "go",
    "java": "java jsp jspx properties",
    "kotlin": "kt kts",
    "cs csharp": "cs",
    "swift": "swift",
    "c cpp": "c h cc hh cpp hpp cxx hxx inl in cats",
    "md markdown": "md mdx markdown mdown mdwn mkd mkdn",
    "css": "css scss",
    "html": "html htm ejs",
    "json": "json sarif lock",
    "yaml": "yaml yml",
    "toml": "toml lock",
    "sql": "sql psql",
}
"""The endings that ripgrep's common types cover. Any other type is taken to cover every file."""


class Filter(NamedTuple):
    glob: str
    """With a slash inside, it counts from the program's folder. With one at its end, it is for folders."""
    takes: bool


class Reading(NamedTuple):
    """Says what a program does with the files below a folder. By default it shows the whole of each."""

    shows: bool = True
    search: Search | None = None
    """It shows only the files in which this finds something."""
    filters: tuple[Filter, ...] = ()
    """The last that matches a name decides, even against `hidden` and `ignored`."""
    takes_others: bool = True
    """It reads the files that no filter matches."""
    names: tuple[str, ...] = ()
    """Globs of which such a file must match one, if there are any. It may then be hidden."""
    hidden: bool = True
    ignored: bool = True
    follows_links: bool = False
    depth: int | None = None
    copies_to: str = ""
    """The absolute path at which it puts the files, under their own names."""
    compares: tuple[str, ...] = ()
    """The two folders of which it shows only the files that both have."""
    leaves_out: str = ""
    """The option that leaves a file out, with `{}` for its name."""


def of(run: Run | None) -> Reading:
    if run is None:
        return Reading()
    if only_measures(run) or run.program in _RUN_IT or (run.program == "sed" and "-i" in run.args):
        return Reading(shows=False)
    read = _PROGRAMS.get(run.program)
    return read(run) if read else Reading(follows_links=True)


def only_measures(run: Run) -> bool:
    """Return whether a run tells no more of a file than its size, kind, digest or equality with another."""
    if run.program == "diff":
        options = Options("q|brief r|recursive s", run.details)
        return options.has("q") and not options.unlisted
    return run.program in _MEASURES and not Options(_MEASURES[run.program], run.details).unlisted


def _grep(run: Run) -> Reading:
    options = Options(readers.OPTION_SPECS["grep"], run.details)
    usual = _GREPS[run.program]
    syntax = next((_SYNTAXES[name] for name, _ in reversed(options.given) if name in _SYNTAXES), usual)
    filters = []
    for name, value in options.given:
        if name == "include":
            filters.append(Filter((value and value.value) or "*", takes=True))
        elif name in ("exclude", "exclude-dir") and value and value.value:
            glob = value.value.rstrip("/")
            if "/" not in glob and "{" not in glob:
                filters.append(Filter(glob if name == "exclude" else f"{glob}/", takes=False))
    first = next((name for name, _ in options.given if name in ("include", "exclude")), "")
    return Reading(
        search=_search(options, syntax, spans_lines=options.has("z")),
        # Only --exclude-dir applies to folders, and it wins wherever it stands.
        filters=tuple(sorted(filters, key=lambda each: each.glob.endswith("/"))),
        takes_others=first != "include",
        follows_links=options.has("R", "S"),
        leaves_out="--exclude={}",
    )


def _ripgrep(run: Run) -> Reading:
    settings = content(os.environ.get("RIPGREP_CONFIG_PATH", "")) if "--no-config" not in run.args else None
    usual = [Arg(line.strip()) for line in os.fsdecode(settings or b"").splitlines() if line[:1] not in "#"]
    options = Options(readers.OPTION_SPECS["rg"] + " only=", [*usual, *run.details])
    filters: list[Filter] = []
    for value in (*options.values("g"), *options.values("iglob")):  # ripgrep applies them in this order.
        glob = "*" if value.value is None else value.value
        filters += (Filter(each, not glob.startswith("!")) for each in _choices(glob.removeprefix("!")))
    unrestricted = sum(name == "u" for name, _ in options.given)
    heeds_ignores = not unrestricted and not any(name.startswith("no-ignore") for name, _ in options.given)
    types = [] if options.has("type-add") else [glob for each in options.values("t") for glob in _type(each)]
    depths = [each.known_text for each in options.values("d")]
    return Reading(
        shows=not options.has("type-list"),
        search=_search(options, "fixed" if options.has("F") else "perl", spans_lines=options.has("U")),
        filters=tuple(filters),
        takes_others=not any(each.takes for each in filters),
        names=(*types, *(glob for each in options.values("only") for glob in _choices(each.known_text))),
        hidden=unrestricted > 1 or options.has("hidden"),
        ignored=not heeds_ignores,
        follows_links=options.has("L"),
        depth=int(depths[-1]) if depths and depths[-1].isdecimal() else None,
        leaves_out="--glob='!{}'",
    )


def _choices(glob: str) -> list[str]:
    """Return the globs without braces that a glob stands for."""
    return ["/".join(steps[1:]) for steps in globs.choices(f"/{glob}")]


def _type(name: Arg) -> list[str]:
    endings = next((each for names, each in _TYPE_ENDINGS.items() if name.value in names.split()), "")
    return [f"*.{ending}" for ending in endings.split()] or ["*"]


def _ag_or_ack(run: Run) -> Reading:
    options, is_ack = Options(readers.OPTION_SPECS[run.program], run.details), run.program == "ack"
    names = [each.known_text for each in options.values("ignore-file" if is_ack else "ignore")]
    skips = [name.removeprefix("is:") for name in names if name.startswith("is:") == is_ack]
    skips += (each.known_text.rstrip("/") + "/" for each in options.values("ignore-dir"))
    search = _search(options, "fixed" if options.has("Q") else "perl", spans_lines=not is_ack)
    return Reading(
        shows=not options.has("g", "list"),
        search=search and search._replace(ignores_case=True),
        filters=_skipping(skips),
        hidden=is_ack or options.has("u", "hidden"),
        ignored=is_ack or options.has("u", "U", "a", "t"),
        follows_links=options.has("follow"),
        leaves_out="--ignore-file=is:{}" if is_ack else "--ignore={}",
    )


def _search(options: Options, syntax: Syntax, *, spans_lines: bool) -> Search | None:
    """Return what is searched for, or None if any line may be shown."""
    given = options.values("e") or options.operands[:1]
    patterns = tuple(each.value for each in given if each.value is not None and not each.pattern)
    if not given or len(patterns) < len(given) or options.has("f", "v", "passthru", "search-zip"):
        return None
    is_smart = options.has("smart-case") and not all(_has_capital(each) for each in patterns)
    return Search(
        patterns, syntax, options.has("i") or is_smart, options.has("w"), options.has("x"), spans_lines
    )


def _has_capital(pattern: str) -> bool:
    return "\\" not in pattern and pattern != pattern.lower()


def _diff(run: Run) -> Reading:
    options = Options(readers.OPTION_SPECS["diff"], run.details)
    folders = tuple(_absolute(run, each) for each in options.operands)
    shows_only_changes = len(folders) == 2 and all(folders) and not options.has("N", "y", "D")
    return Reading(
        shows=not options.has("q"),
        filters=_skipping([each.known_text for each in options.values("x") if "/" not in each.known_text]),
        follows_links=True,
        depth=None if options.has("r") else 1,
        compares=folders if shows_only_changes else (),
        leaves_out="--exclude={}",
    )


def _tar(run: Run) -> Reading:
    args = list(run.details)
    while args and args[-1].known_text.startswith("--exclude"):  # After the paths, GNU tar ignores these.
        args.pop()
    options = Options("exclude= h|dereference", args[:-1])
    skips = [each.known_text for each in options.values("exclude")]
    return Reading(filters=_skipping(skips), follows_links=options.has("h"), leaves_out="--exclude={}")


def _zip(run: Run) -> Reading:
    skips, is_listed = [], False
    for word in (each.known_text for each in run.details):
        if word.startswith("--exclude=") or (is_listed and not word.startswith("-")):
            glob = word.removeprefix("--exclude=")
            skips.append(glob if glob.startswith("*") else f"./{glob}")
        else:
            is_listed = word in ("-x", "--exclude")
    return Reading(filters=_skipping(skips), follows_links=True, leaves_out="--exclude='*{}'")


def _copy(run: Run) -> Reading:
    is_rsync = run.program == "rsync"
    options = Options(_COPY.replace("t|", "") if is_rsync else _COPY, run.details)
    targets = options.values("t") or options.operands[-1:]
    is_local = bool(targets) and not is_remote(targets[0].known_text)
    skips = [] if options.has("include") else [each.known_text for each in options.values("exclude")]
    return Reading(
        shows=not (is_rsync and options.has("n")),
        filters=_skipping(skips),
        follows_links=options.has("L", "dereference", "copy-links"),
        copies_to=_absolute(run, targets[0]) if is_local else "",
        leaves_out="--exclude={}" if is_rsync else "",
    )


def _skipping(skips: Sequence[str]) -> tuple[Filter, ...]:
    return tuple(Filter(glob, takes=False) for glob in skips if glob and "{" not in glob)


def _absolute(run: Run, arg: Arg) -> str:
    """Return the path that an argument names, or an empty string if that is not known."""
    path = join(run.folder or "", arg.value or "")
    return normpath(path) if arg.value and not arg.pattern and isabs(path) else ""


_PROGRAMS = {
    **dict.fromkeys(_GREPS, _grep),
    **dict.fromkeys(("cp", "mv", "rsync"), _copy),
    **dict.fromkeys(("ag", "ack"), _ag_or_ack),
    "rg": _ripgrep,
    "diff": _diff,
    "tar": _tar,
    "zip": _zip,
}
