"""Finds the script or make target that a citation means, and the others that it runs or uses."""

import posixpath

from stilltrue.citations.files import Files
from stilltrue.citations.scripts import commands, makefiles, tasks
from stilltrue.citations.target import Target
from stilltrue.errors import InputError
from stilltrue.git.trees import folders_of

MAX_FOLLOWED = 200


def as_symbol(target: Target, files: Files) -> Target:
    """Return the symbol that a `script:` or `make:` citation means, in a file that it need not name."""
    usual = dict.fromkeys(makefiles.NAMES, ("",)) if target.kind == "make" else tasks.PREFIXES
    what = f"{'make target' if target.kind == 'make' else 'script'} '{target.name}'"
    advice = f"name its file with {target.kind}:PATH::NAME"
    searched: list[str] = []
    for paths in _places(target, list(usual), files):
        found = [
            Target("symbol", path, prefix + target.name)
            for path in paths
            for prefix in usual.get(posixpath.basename(path), ("",))
            if (document := files.document(path)) and document.lines_of(prefix + target.name)
        ]
        if len(found) > 1:
            raise InputError(f"several files have a {what}; {advice}")
        if found:
            return found[0]
        searched += paths
    raise InputError(f"no {what} in {', '.join(searched) or target.path or 'the root folder'}; {advice}")


def _places(target: Target, names: list[str], files: Files) -> list[list[str]]:
    """Return the files to look in, by folder, from the nearest package up to the root."""
    if target.path and not files.tree.is_folder(target.path):
        return [[files.require(target.path).path]]
    folders = [target.path] if target.path else [*folders_of(f"{target.folder}/."), ""]
    # A listing tells `makefile` from `Makefile` where the file system does not.
    listings = (sorted(files.tree.beside(posixpath.join(folder, "."))) for folder in folders)
    return [[path for path in paths if posixpath.basename(path) in names] for paths in listings]


def is_command(path: str, symbol: str) -> bool:
    return makefiles.is_makefile(path) or tasks.is_task(path, symbol)


def leads_to(path: str, symbol: str, files: Files) -> list[tuple[str, str]]:
    """Return the path and name of each script, target and variable that a symbol runs or uses, nearest first.

    The result is empty for a symbol that is no script, target or variable. In a makefile, several
    assignments or rules can have one name, and all of them count.
    """
    if not is_command(path, symbol):
        return []
    scripts, makes = tasks.Scripts(files), makefiles.Makefiles(files)
    # Each entry also has the makefile that was run, whose includes all share their names.
    waiting = [(path, symbol, path)]
    seen = {(path, symbol)}
    for each, name, top in waiting:
        uses = makes.uses(top, each, name) if makefiles.is_makefile(each) else scripts.uses(each, name)
        reached = [(*place, top) for place in uses.symbols]
        for line in uses.commands:
            for call in commands.calls(line, posixpath.dirname(top)):
                if call.runner in ("make", "just"):
                    reached += makes.called(call)
                else:
                    reached += [(there, script, there) for there, script in scripts.called(call)]
        for entry in reached:
            if entry[:2] not in seen and len(seen) <= MAX_FOLLOWED:
                seen.add(entry[:2])
                waiting.append(entry)
    return [(each, name) for each, name, _ in waiting[1:]]
