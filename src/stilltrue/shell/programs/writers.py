"""Follows the programs that create, copy, change and delete files."""

import os

from stilltrue.base.paths import join, normpath, slashed
from stilltrue.shell.invocation import Invocation
from stilltrue.shell.option_tables import PROGRAMS
from stilltrue.shell.options import Options
from stilltrue.shell.records import COPIES, DELETES, REPLACES, Arg, Listing, Loss
from stilltrue.shell.selection import Selection

_OPTION_SPECS = {
    **PROGRAMS,
    "touch": "d|date= r|reference= t=",
    "mkdir": "m|mode=",
    "tee": "a|append",
    "truncate": "s|size= r|reference=",
    "shred": "n|iterations= s|size= random-source=",
}


def follow(call: Invocation) -> None:
    options = Options(_OPTION_SPECS.get(call.program, ""), call.args)
    match call.program:
        case "cp" | "mv" | "ln" | "install" if not (call.program == "install" and options.has("d")):
            _transfer(call, options)
        case "chmod" | "chown" | "chgrp":
            # In `chmod -x file` the mode looks like an option.
            has_mode = options.has("reference") or set(options.unlisted) & set("rwxXst")
            files = options.operands
            if files and not has_mode and not files[0].splits:
                files = files[1:]
            first = len(call.found.files)
            call.writes(*files, tree=options.has("R") or options.may_hide_options)
            call.found.files[first:] = [
                each._replace(keeps_content=True) for each in call.found.files[first:]
            ]
        case "dd":
            _dd(call)
        case "mkdir":
            paths = (path for arg in options.operands for path in call.found.paths(arg, call.folders))
            call.writes(*(Arg(path) for path in paths if not (path and os.path.isdir(path))))
        case "rm":
            call.writes(*options.operands, tree=options.has("r") or options.may_hide_options, loss=DELETES)
        case "rimraf":
            call.writes(*map(_as_glob, options.operands), tree=True, loss=DELETES)
        case "unlink" | "shred":
            call.writes(*options.operands, loss=DELETES)
        case "tee" if not options.has("a"):
            call.writes(*options.operands, loss=REPLACES)
        case "truncate" if not any(size.known_text.startswith(("+", ">")) for size in options.values("s")):
            call.writes(*options.operands, loss=REPLACES)
        case _:
            call.writes(*options.operands)


def _as_glob(arg: Arg) -> Arg:
    """Return what a word names for a program that expands quoted globs itself, with `**` for any depth."""
    text = arg.value or ""
    folder, any_depth, name = text.partition("**/")
    if "{" in text or "(" in text or "**" in text.replace("**/", "", 1).removesuffix("/**"):
        return Arg(None)
    if not any_depth:
        return Arg(text, pattern=text) if set(text) & set("*?[") else arg
    if "/" in name or "*" in folder:
        return Arg(None)
    return Arg(
        None,
        listings=(
            Listing(Arg(folder or "."), Selection(names=(name,), hidden=name[:1] == "."), True, False),
        ),
    )


def _dd(call: Invocation) -> None:
    for arg in call.args:
        text = arg.known_text
        if text.startswith("if="):
            call.reads(arg.after(3))
        if text.startswith("of="):
            call.writes(arg.after(3), loss=None if Arg("oflag=append") in call.args else REPLACES)
        elif arg.splits or (arg.value is None and "=" not in text):
            call.writes(Arg(None))


def _transfer(call: Invocation, options: Options) -> None:
    program, sources, targets = call.program, options.operands, options.values("t")
    if options.has("strip-program"):
        call.distrust("an option makes install run another program")
    if program == "ln" and len(sources) == 1 and not targets:
        targets = [Arg(".")]
    if not targets:
        sources, targets = sources[:-1], sources[-1:]
        if targets and targets[0].pattern:  # all but its last match are sources
            sources = [*sources, *targets]
    if any(source.listings for source in sources) and not options.has("parents"):
        from stilltrue.shell.listings import spelled_out

        sources = [each for source in sources for each in spelled_out(source, call.found, call.folders)]
    tree = program in ("mv", "ln") or options.has("r", "a")
    if program != "ln":
        call.reads(*sources, tree=tree and _may_be_folder(call, sources))
    is_symbolic = program == "ln" and options.has("s") and not options.has("r")
    if (program == "ln" and not is_symbolic) or (program == "cp" and options.has("l", "s")):
        # What a link points to can be written through it.
        for source in sources:
            call.writes(source, tree=tree and _may_be_folder(call, [source]))
    # To ln, `-n` says that a link to a folder is replaced, and not that files are spared.
    is_forced = options.has("f") if program == "ln" else not options.has("n")
    overwrites = is_forced and not options.has("b", "backup")
    for target in targets:
        if is_symbolic:
            _link_targets(call, sources, target, options)
        into = options.has("t") or len(sources) > 1
        if program == "mv":
            move_to(call, sources, target, into)
        exact, parents = options.has("T"), options.has("parents")
        copy_to(
            call, sources, target, tree, into, exact, parents, COPIES if overwrites else None, is_symbolic
        )


def move_to(call: Invocation, sources: list[Arg], target: Arg, into: bool = False) -> None:
    """Record that the sources leave for a target, which ends in a slash if it has to be a folder."""
    slash = "/" if into or slashed(target.value or "").endswith("/") else ""
    for path in call.found.paths(target, call.folders):
        loss = Loss("moves", path and path + slash)
        for source in sources:
            call.writes(source, tree=_may_be_folder(call, [source]), loss=loss)


def _link_targets(call: Invocation, sources: list[Arg], link: Arg, options: Options) -> None:
    """Record what a symbolic link points to as written. A relative one is read from the link's folder."""

    def is_folder(path: str) -> bool:
        if options.has("t") or link.known_text.endswith("/"):
            return True
        return os.path.isdir(path) and not (
            options.has("n", "h", "no-dereference", "T") and os.path.islink(path)
        )

    paths = call.found.paths(link, call.folders)
    link_folders = tuple(path and (path if is_folder(path) else os.path.dirname(path)) for path in paths)
    call.writes(*sources, tree=True, folders=link_folders)


def _may_be_folder(call: Invocation, args: list[Arg]) -> bool:
    paths = [path for arg in args for path in call.found.paths(arg, call.folders)]
    return not all(path and os.path.isfile(path) for path in paths)


def copy_to(
    call: Invocation,
    sources: list[Arg],
    target: Arg,
    tree: bool,
    into: bool = False,
    exact: bool = False,
    parents: bool = False,
    loss: Loss | None = COPIES,
    is_symbolic: bool = False,
) -> None:
    """Record what is written when the sources go to a target that may be a folder.

    `into` says that the target must be a folder, and `exact` that it is replaced even if it is one.
    `loss` lacks only its source, and is None if nothing is overwritten.
    """
    tree = tree and _may_be_folder(call, sources)
    into = into or slashed(target.value or "").endswith("/")
    origins = [(source, origin) for source in sources for origin in call.found.paths(source, call.folders)]

    def write(path: str | None, source: Arg | None, origin: str | None) -> None:
        first = len(call.found.files)
        call.writes(Arg(path), tree=tree, loss=loss and loss._replace(other=origin))
        if is_symbolic and path and source and source.value and not source.pattern:
            origin = normpath(join(os.path.dirname(path), source.value))
        call.found.name_origin(first, origin)

    for path in call.found.paths(target, call.folders):
        is_folder = path is not None and not exact and os.path.isdir(path)
        if not is_folder:
            is_copy = len(origins) == 1 and (tree or exact or not into)
            write(path, *(origins[0] if is_copy else (None, None)))
        # A folder that is not there yet may be made earlier in the same command.
        if path is not None and (is_folder or (into and not exact)):
            for source, origin in origins:
                name = _name(source, origin, parents)
                write(None if name is None else f"{path}/{name}", source, origin)


def _name(source: Arg, path: str | None, parents: bool) -> str | None:
    """Return the name that a source at this path takes inside the target folder."""
    source = source.example or source
    if not source.pattern:
        return (
            source.value if parents else source.value and os.path.basename(slashed(source.value).rstrip("/"))
        )
    return None if parents or path is None else os.path.basename(path)
