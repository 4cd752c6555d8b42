"""Finds what is lost when programs and redirects delete, overwrite or move files."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase

from stilltrue.base.paths import is_within, join, realpath, relpath, temporary_root
from stilltrue.gate.guards.lost_work import rebuildable
from stilltrue.gate.guards.lost_work.look import SHARED, Look, Risk, checkout_of, is_same
from stilltrue.gate.guards.model import Command
from stilltrue.shell.records import Loss
from stilltrue.shell.selection import Selection


class Write:
    """This is a write that destroys, with its paths resolved as the program will resolve them."""

    def __init__(self, path: str, loss: Loss, whole_tree: bool, selection: Selection | None) -> None:
        self.kind, self.command, self._skips = loss.kind, loss.command, loss.skips
        self.whole_tree, self.selection = whole_tree, selection
        folder, name = os.path.split(path)
        # Deleting or moving a link leaves its target alone, unless a slash follows its name.
        keeps_link = self.kind in ("deletes", "moves") and f"{name}/" not in loss.command
        self.path = join(realpath(folder), name) if keeps_link else realpath(path)
        self.other = realpath(loss.other) if loss.other else ""
        if self.kind == "moves" and loss.other and (loss.other.endswith("/") or os.path.isdir(loss.other)):
            self.other = join(self.other, name)

    def skips(self, path: str) -> bool:
        """Return whether the program is told to leave this path below its target alone."""
        below = path.removeprefix(self.path) if is_within(path, self.path) else ""
        folders = [glob for glob in self._skips if "/" in glob]
        globs = [glob for glob in self._skips if "/" not in glob]
        names = below.split("/")[1:]
        return is_within(below, *folders) or any(fnmatchcase(name, glob) for name in names for glob in globs)


def comes_first(command: Command, first: str, second: str) -> bool:
    """Return whether one simple command has run by the time that another does."""
    start = command.text.find(first)
    end = command.text.find(second, start + len(first))
    return start >= 0 and 0 <= end == command.text.find(second) and "||" not in command.text[start:end]


class Writes:
    """These are all the destroying writes of a command line, since one may save what another destroys."""

    def __init__(self, command: Command, look: Look) -> None:
        self._command, self._look = command, look
        self._all = [
            Write(file.path, file.loss, file.whole_tree, file.selection)
            for file in command.effects.files
            if file.path and file.loss and file.loss.kind != "git"
        ]

    def by_command(self) -> dict[str, list[Write]]:
        found: dict[str, list[Write]] = {}
        for write in self._all:
            found.setdefault(write.command, []).append(write)
        return found

    def risks(self, writes: Sequence[Write]) -> Iterator[Risk]:
        """Yield what the writes of one simple command would lose."""
        whole: list[str] = []
        for write in writes:
            if not os.path.lexists(write.path):
                continue
            if write.selection and write.kind in ("deletes", "replaces", "moves"):
                if write.kind != "moves" or not self._is_kept(write.path, write.other, write.command):
                    yield from self._look.paths([write.path], write.selection)
            elif write.kind == "deletes" and self._empties_temporary_folder(write):
                yield Risk(SHARED, os.path.dirname(write.path))
                return
            else:
                whole += self._destroyed(write)
        found = self._look.paths(whole)
        yield from (risk for risk in found if not any(write.skips(risk.name) for write in writes))

    def has_saved(self, path: str, command: str) -> bool:
        """Return whether the line copies or moves a file away before this simple command runs."""
        for write in self._all:
            source, target = (write.path, write.other) if write.kind == "moves" else (write.other, write.path)
            if (
                write.kind in ("moves", "copies")
                and source
                and is_within(path, source)
                and not write.selection
            ):
                is_earlier = comes_first(self._command, write.command, command)
                if is_earlier and (write.kind == "moves" or self._is_kept(source, target, write.command)):
                    return True
        return False

    def _destroyed(self, write: Write) -> Iterator[str]:
        path, other = write.path, write.other
        if write.kind == "moves":
            if not self._is_kept(path, other, write.command):
                yield path
            else:  # A later command may delete part of a folder at its new place.
                for each in self._later(write.command):
                    if each.kind in ("deletes", "replaces") and is_within(each.path, other):
                        yield path + each.path.removeprefix(other)
        elif write.kind == "builds" and not os.path.isdir(path):
            if not rebuildable.is_product(path):
                yield path
        elif not os.path.isdir(path):
            if write.kind != "copies" or not (is_same(path, other) or self._is_edit(write)):
                yield path
        elif write.kind in ("deletes", "replaces", "builds") and write.whole_tree:
            yield path
        elif write.kind == "mirrors":
            if os.path.isdir(other):
                yield from self._differing(write, path, other, over=path)
            else:
                yield path
        elif write.kind == "copies" and os.path.isdir(other):
            yield from self._differing(write, path, other, over=other)
        elif write.kind == "unpacks" and (members := self._members(other)) is not None:
            yield from filter(os.path.isfile, (realpath(f"{path}/{each}") for each in members))
        elif write.kind in ("copies", "unpacks") and write.whole_tree and temporary_root(path) != path:
            yield path  # what arrives is not there to be seen yet

    def _differing(self, write: Write, target: str, source: str, over: str) -> Iterator[str]:
        """Yield what in the target is not as in the source, among the names that the folder `over` has."""
        for name in os.listdir(over):
            self._look.check_time()
            here, there = join(target, name), join(source, name)
            if write.skips(here):
                continue
            if os.path.isdir(here) and os.path.isdir(there) and not os.path.islink(here):
                yield from self._differing(write, here, there, join(over, name))
            elif os.path.lexists(here) and not is_same(here, there):
                yield here

    def _members(self, archive: str) -> list[str] | None:
        """Return the names in an archive, or None if it cannot be read or the line is about to replace it."""
        import tarfile
        import zipfile
        import zlib

        if not os.path.isfile(archive) or any(
            each.path == archive and each.kind != "deletes" for each in self._all
        ):
            return None
        with suppress(tarfile.TarError, EOFError, zlib.error), tarfile.open(archive) as packed:
            names = []
            for member in packed:
                self._look.check_time()
                names.append(member.name)
            return names
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(archive) as zipped:
            return zipped.namelist()
        return None

    def _is_edit(self, write: Write) -> bool:
        """Return whether a file is replaced by what a filter made of it, as in `sort a > b && mv b a`."""
        filters = {each.command for each in self._all if each.path == write.other and each.kind == "replaces"}
        return any(
            realpath(join(run.folder, word)) == write.path
            for run in self._command.effects.runs
            if run.folder and run.text in filters and comes_first(self._command, run.text, write.command)
            for word in filter(None, run.args)
        )

    def _is_kept(self, source: str, target: str, command: str) -> bool:
        """Return whether what goes from the source to the target is as safe there, or comes back."""
        if not target:
            return False
        later = self._later(command)
        if any(each.kind == "copies" and (each.other, each.path) == (target, source) for each in later):
            return True
        taking = [
            each
            for each in later
            if each.kind != "unpacks" and is_within(target, each.path) and not each.selection
        ]
        if self._git_discards(target, command):
            return False
        if taking:
            moves_on = len(taking) == 1 and (taking[0].kind, taking[0].path) == ("moves", target)
            is_file = os.path.isfile(source)  # What a later command takes out of a folder is not followed.
            return moves_on and is_file and self._is_kept(source, taking[0].other, taking[0].command)
        home, there = checkout_of(os.path.dirname(source)), checkout_of(os.path.dirname(target))
        if not there:
            return not home and (not temporary_root(target) or bool(temporary_root(source)))
        if home and home.common_dir != there.common_dir:
            return False
        relative = relpath(target, there.root) + ("/" if os.path.isdir(source) else "")
        if not rebuildable.is_output(there.root, relative, os.path.dirname(relative) + "/"):
            return True
        is_ignored = self._look.attempt(there, "check-ignore", "-q", "--", relative) is not None
        return not is_ignored and not rebuildable.is_generated(there.root, relative)

    def _later(self, command: str) -> list[Write]:
        return [each for each in self._all if comes_first(self._command, command, each.command)]

    def _git_discards(self, path: str, command: str) -> bool:
        """Return whether git discards what a simple command puts at a path, before the line has saved it."""
        is_added = False
        for run in self._command.effects.runs:
            if run.program == "git" and comes_first(self._command, command, run.text):
                from stilltrue.gate.guards.lost_work import git_run

                if "commit" in run.args or "stash" in run.args:
                    return False
                git = git_run.parse(run, self._look)
                is_added = is_added or "add" in run.args
                if isinstance(git, git_run.Git) and git_run.discards(git, path, is_added=is_added):
                    return True
        return False

    def _empties_temporary_folder(self, write: Write) -> bool:
        """Return whether the path comes from a glob such as `/tmp/*`, which takes others' files too."""
        folder, name = os.path.split(write.path)
        if "*" not in self._command.text or temporary_root(folder) != folder:
            return False
        runs = (run for run in self._command.effects.runs if run.text == write.command)
        globs = (join(run.folder or "", arg.pattern) for run in runs for arg in run.details if arg.pattern)
        return any(
            realpath(above) == folder and not last.strip("*.?[!]") and fnmatchcase(name, last)
            for above, last in (os.path.split(glob.rstrip("/")) for glob in globs)
        )
