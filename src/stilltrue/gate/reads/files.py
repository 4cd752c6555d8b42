"""Judges a command that searches, packs or copies files which it does not name one by one."""

import json
import os
from collections.abc import Iterator, Sequence
from itertools import islice

from stilltrue.base import globs
from stilltrue.base.paths import is_within, join, realpath, relpath
from stilltrue.errors import InputError
from stilltrue.gate.model import DECISIONS, FINDS_A_MATCH, SEARCH, Call, Verdict, with_slashes
from stilltrue.gate.reads import denied_files, doubtful, env_files, folders, reader_options, searches
from stilltrue.gate.reads.denied_files import Denied
from stilltrue.gate.reads.reader_options import Reading
from stilltrue.gate.rules import shorten
from stilltrue.git import Checkout
from stilltrue.shell.records import Arg, File, Run
from stilltrue.shell.selection import Selection

_NOT_OURS = frozenset("vendor test tests __tests__ testdata fixtures __fixtures__ spec".split())
"""In these folders, the guard leaves alone what a search merely passes through."""
_PACKERS = ("tar", "zip", "cp", "mv", "rsync", "scp")
_UNSEEN = "; a dry run for an agent, or a search after several were stopped, does not look for the pattern"


def read_by_host(call: Call, path: str) -> File:
    """Return a read by a host's own tool, with a search as the run of ripgrep that does the same."""
    if not call.detail.startswith(SEARCH):
        return File(path, writes=False, redirect=False, whole_tree=False)
    words = tuple(json.loads(call.detail.removeprefix(SEARCH)))
    run = Run("rg", words, call.folder, "", False, "", "", tuple(map(Arg, words)))
    return File(path, writes=False, redirect=False, whole_tree=True, reader=run)


def verdicts(top: str, file: File, denied: Denied) -> Iterator[Verdict]:
    """Judge a read of the file or the folder at `top`. A reader with no text is a host's own tool."""
    run, reading = file.reader, reader_options.of(file.reader)
    if not reading.shows:
        return
    what = "that"
    if run:
        what = shorten(run.text) if run.text else "the search"
    look = _Look(top, file, reading, denied)
    try:
        found = list(islice(look.shown(), denied_files.MOST_FILES))
    except denied_files.OutOfTime:
        yield denied_files.too_much(what, "name a smaller folder, or leave out the large ones")
        return
    if not found:
        return
    safer = _safer(file, reading, [path for path, _ in found]) if os.path.isdir(top) or reading.search else ""
    if not reading.search or not os.path.exists(top):
        verb = "would pack or copy" if run and run.program in _PACKERS else "would show"
        yield denied.objection(f"{what} {verb}", found, safer)
    elif all(_finds_a_name(reading.search, path) for path, _ in found):
        # This tells nothing of a value, so it does not count as a guess.
        yield denied.objection(f"{what} would show a setting in", found, safer)
    elif look.may_search():
        yield denied.objection(f"{what} {FINDS_A_MATCH}", found, safer)
    else:
        verdict = denied.objection(f"{what} reaches", found, safer)
        yield verdict._replace(reason=verdict.reason + _UNSEEN)


def _finds_a_name(search: searches.Search, path: str) -> bool:
    if not doubtful.is_settings(path) or not env_files.has_only_settings(path):
        return False
    return searches.may_match(search, "".join(f"{name}=\n" for name in env_files.names_in(path)).encode())


def _is_certificate(path: str) -> bool:
    """Return whether a file holds only public certificates, though `*.pem` may deny it with the keys."""
    data = (denied_files.content(path) or b"") if path.endswith(".pem") else b""
    return 0 < data.count(b"-----BEGIN CERTIFICATE-----") == data.count(b"-----BEGIN")


def _is_listed(file: File) -> bool:
    """Return whether another program, such as find, names the files for the one that reads them."""
    return bool(file.selection or (file.reader and any(arg.listings for arg in file.reader.details)))


def _ignores_filters(file: File) -> bool:
    """Return whether files are handed one by one to a program other than grep, which then reads them all."""
    return _is_listed(file) and file.reader is not None and not file.reader.program.endswith("grep")


def _safer(file: File, reading: Reading, paths: Sequence[str]) -> str:
    names = list(
        dict.fromkeys(".git" if doubtful.is_gits(each) else os.path.basename(each) for each in paths)
    )
    if file.reader and not file.reader.text:
        glob = names[0] if len(names) == 1 else "{" + ",".join(names) + "}"
        return f"search a narrower folder, or give the glob `!{glob}`"
    if not reading.leaves_out and not _is_listed(file):
        return f"name the files that are needed, or copy with `rsync -a {_options('--exclude={}', names)}`"
    if not reading.leaves_out or _ignores_filters(file):
        return f"leave that out where the files are listed, as with find's `{_options('! -name {}', names)}`"
    options = _options(reading.leaves_out, names).split()
    if file.reader and file.reader.program.endswith("grep"):
        options = ["--exclude-dir=.git" if each == "--exclude=.git" else each for each in options]
    return f"add `{' '.join(options)}` before the paths"


def _options(form: str, names: Sequence[str]) -> str:
    # A question mark matches any character that would need quotes.
    plain = ("".join(char if char.isalnum() or char in "._-" else "?" for char in name) for name in names)
    return " ".join(map(form.format, plain))


class _Look:
    """Finds the denied files of which one command would show something."""

    def __init__(self, top: str, file: File, reading: Reading, denied: Denied) -> None:
        self._top, self._file, self._reading, self._denied = top, file, reading, denied
        self._selection = file.selection or Selection()
        self._folder = join((file.reader and file.reader.folder) or top, "")
        self._may_search: bool | None = None
        self._walked: list[str] = []
        self._exceptions: dict[str, list[tuple[str, str]]] = {}
        if _ignores_filters(file):
            into = reading.copies_to if os.path.isdir(reading.copies_to) else ""
            self._reading = Reading(
                search=reading.search, copies_to=into, follows_links=reading.follows_links
            )
        self._is_grep = bool(file.reader and file.reader.program.endswith("grep"))

    def may_search(self) -> bool:
        if self._may_search is None:
            self._may_search = self._denied.facts.may_search_denied()
        return self._may_search

    def shown(self) -> Iterator[tuple[str, Verdict]]:
        """Yield each such file with its verdict. Raises OutOfTime."""
        if os.path.isdir(self._top):
            if self._file.whole_tree:
                yield from self._shown_below(self._top)
        elif not self._is_grep or self._filtered(self._top, is_folder=False) is not False:
            verdict = self._denied.verdict(self._top)
            if verdict and self._shows(self._top, "", verdict):
                yield self._top, verdict

    def _shown_below(self, top: str) -> Iterator[tuple[str, Verdict]]:
        reading, denied, real = self._reading, self._denied, join(realpath(top), "")
        denied.seconds_left()
        self._walked.append(real)
        entries = (*denied.globs, *(doubtful.NAMES if denied.guard else ()))
        # What git tracks can lie in an ignored folder, so only a search's own rules spare the walk.
        walk = folders.Folders(real[:-1] or "/", entries, denied, skips_ignored=not reading.ignored).walk
        links = reading.follows_links or _is_listed(self._file)
        for name in walk(lambda folder: self._reaches(top, folder), links=links):
            denied.seconds_left()
            path = join(top, name)
            if os.path.islink(path) and links:
                target = realpath(path)
                if os.path.isdir(target):
                    is_new = reading.follows_links and not is_within(target, *self._walked)
                    if is_new and self._reaches(top, f"{name}/") is not False:
                        yield from self._shown_below(path)
                    continue
            if (
                name.endswith(doubtful.GIT_SETTINGS)
                and self._reaches(top, name.removesuffix("config")) is False
            ):
                continue
            reached = self._reaches(top, name)
            if reached is False or not os.path.isfile(path) or _is_certificate(path):
                continue
            is_ours = _NOT_OURS.isdisjoint(path.removeprefix(denied.facts.checkout.root).split("/"))
            verdict = (denied if is_ours else denied._replace(guard="")).verdict(path)
            if verdict and self._shows(path, name, verdict) and not self._git_leaves_out(real, name, reached):
                yield path, verdict

    def _reaches(self, top: str, name: str) -> bool | None:
        """Return whether the options reach a file or a folder, or None if they do unless it is ignored."""
        reading, is_folder = self._reading, name.endswith("/")
        name = name.removesuffix("/")
        if reading.depth is not None and name.count("/") + is_folder >= reading.depth:
            return False
        selection = self._file.selection
        if selection and not (selection.enters(name) if is_folder else selection.takes(name)):
            return False
        if is_folder and reading.ignored and reading.hidden and not reading.filters:
            return True
        path = join(top, name)
        if (filtered := self._filtered(path, is_folder=is_folder)) is not None:
            return filtered
        if not is_folder and reading.names:
            if not any(self._matches(glob.lower(), path.lower()) for glob in reading.names):
                return False
        elif not reading.hidden and os.path.basename(name).startswith("."):
            return self._is_excepted(path)
        return True if reading.ignored or self._is_excepted(path, git=False) else None

    def _filtered(self, path: str, *, is_folder: bool) -> bool | None:
        """Return what the program's filters say of a path, or None if they leave it to its other rules."""
        for glob, takes in reversed(self._reading.filters):
            is_for_folders = glob.endswith("/")
            if is_for_folders != is_folder and (is_for_folders or self._is_grep):
                continue
            # Some programs ignore case, so what takes a file does so in any case.
            if self._matches(glob, path) or (takes and self._matches(glob.lower(), path.lower())):
                return takes
        return None if is_folder or self._reading.takes_others else False

    def _matches(self, glob: str, path: str) -> bool:
        glob = glob.removesuffix("/")
        if "/" not in glob:
            return globs.names(glob, os.path.basename(path))
        is_inside = path.lower().startswith(self._folder.lower())
        relative = path[len(self._folder) :] if is_inside else path.lstrip("/")
        glob = glob.removeprefix("./").removeprefix("/")
        # Without a slash, a glob that began with one still counts from the folder.
        return globs.matches(glob, relative) if "/" in glob else globs.names(glob, relative.partition("/")[0])

    def _is_excepted(self, path: str, *, git: bool = True) -> bool:
        """Return whether a `!` line in an ignore file may name a path, which brings in even a hidden one."""
        parent, name = os.path.split(path)
        if (key := f"{git}{parent}") not in self._exceptions:
            rules = folders.rule_files(path, ".ignore", ".rgignore", *([".gitignore"] if git else []))
            self._exceptions[key] = [
                (os.path.dirname(each), line[1:].rstrip("/ "))
                for each in rules
                for line in (denied_files.content(each) or b"").decode("utf-8-sig", "replace").splitlines()
                if line[:1] == "!"
            ]
        # A glob with a slash counts from the folder of its file.
        return any(
            globs.names(os.path.basename(glob), name)
            and ("/" not in glob or globs.matches(glob.lstrip("/"), relpath(path, folder)))
            for folder, glob in self._exceptions[key]
        )

    def _git_leaves_out(self, top: str, name: str, reached: bool | None) -> bool:
        """Return whether a file is left out for being ignored or untracked. This starts git."""
        selection = self._selection
        if reached is None and folders.ignored(top, [name]):
            return True
        if selection.ignored and selection.untracked:
            return False
        try:
            checkout = with_slashes(Checkout.find(top))
        except InputError:
            return False
        if checkout.names("--literal-pathspecs", "ls-files", "-z", "--", top + name):
            return False
        return not (selection.ignored if folders.ignored(top, [name]) else selection.untracked)

    def _shows(self, path: str, name: str, verdict: Verdict) -> bool:
        """Return whether a file that is reached comes to light. `name` is its path below the top."""
        reading = self._reading
        if reading.copies_to:
            return not all(self._is_as_safe(copy, verdict) for copy in self._copies(name))
        if reading.compares and name:
            pair = [join(folder, name) for folder in reading.compares]
            return all(map(os.path.exists, pair))
        if not reading.search or not self.may_search() or (data := denied_files.content(path)) is None:
            return True
        return searches.may_match(reading.search, data) or _finds_a_name(reading.search, path)

    def _copies(self, name: str) -> list[str]:
        """Return where a file may be copied to, which depends on the program and on what is there."""
        target = self._reading.copies_to
        inside = join(target, os.path.basename(self._top))
        if name:
            return [join(each, name) for each in (target, inside)]
        return [inside if os.path.isdir(target) else target]

    def _is_as_safe(self, copy: str, verdict: Verdict) -> bool:
        if verdict.rule == denied_files.GUARD and doubtful.includes(copy):
            return True
        there = self._denied.listed(copy)
        return there is not None and DECISIONS.index(there.decision) >= DECISIONS.index(verdict.decision)
