"""Judges what a git command would print of denied files, and which of them `git add` would stage.

Where a repository has ever tracked one, git is asked for the names in the same selection of commits and
paths. Only options that are known to select are passed on, so that question writes and runs nothing.
"""

import os
from collections.abc import Iterable, Iterator, Sequence

from stilltrue.base.paths import is_within, join, normpath, realpath, relpath
from stilltrue.errors import InputError, OutsideError
from stilltrue.gate.model import ASK, FINDS_A_MATCH, Verdict, with_slashes
from stilltrue.gate.reads import denied_files, doubtful, tracked
from stilltrue.gate.reads.denied_files import Denied
from stilltrue.gate.rules import shorten
from stilltrue.git import Checkout
from stilltrue.shell.option_tables import GIT
from stilltrue.shell.options import Options
from stilltrue.shell.records import Arg, File, Input, Run

_PATCHES = """-p -u -U -c -L --patch --unified --cc --dd --patch-with-stat --patch-with-raw --binary --check
    --word-diff --color-words --remerge-diff --diff-merges""".split()
_SUMMARIES = """-s --no-patch --stat --numstat --shortstat --dirstat --compact-summary --summary --name-only
    --name-status --raw --quiet""".split()
_COUNTS = ("-n", "--max-count", "--skip")
_PICKAXES = ("-S", "-G", "--pickaxe-regex")
_SELECTING = """--cached --staged --merge-base --all --branches --tags --remotes --glob --exclude --reflog -g
    --walk-reflogs --not --first-parent --merges --no-merges --author --committer --grep --invert-grep
    --all-match --since --after --until --before -i -E -F -P -m -c --cc --root --follow --full-diff --boundary
    --full-history --ancestry-path --no-walk --diff-filter --pickaxe-all --topo-order --date-order --merge -R
    --include-untracked --only-untracked --ours --theirs --base""".split()
_COSMETIC = """--oneline --format --pretty --color --no-color --decorate --graph --date --abbrev-commit -w -b
    --reverse --no-ext-diff -M -W -r""".split()
_TAKE_A_VALUE = """-n -S -G -L -O -I -o --max-count --skip --author --committer --grep --since --after --until
    --before --glob --exclude --diff-filter --date --output --output-directory --prefix --contents""".split()
_GREP_TAKES_A_VALUE = "-e -f -A -B -C -m --max-depth --threads --context --max-count".split()
_GREP_PLACES = "--cached --untracked --no-index --no-exclude-standard --exclude-standard --recurse-submodules"
_GREP_MATCHING = """-e -f -i -v -w -E -F -G -P --and --or --not ( ) --ignore-case --invert-match --word-regexp
    --extended-regexp --fixed-strings --basic-regexp --perl-regexp"""
_GREP_COSMETIC = """-n -l -L -c -q -h -H -o -z -I -a -p -W -r --line-number --name-only --files-with-matches
    --count --quiet --color --no-color --heading --break --full-name --column --only-matching""".split()
_LOGS = ("log", "whatchanged", "reflog")
_PLUMBING = ("diff-tree", "diff-index", "diff-files")
_SHOW_CHANGES_WITH = {
    **dict.fromkeys(("status", "commit"), ("-v", "--verbose")),
    **dict.fromkeys(("add", "checkout", "restore", "reset"), ("-p", "--patch")),
}


class _Words:
    """These are the words after git's subcommand. Each option is kept as it can be passed on."""

    def __init__(self, command: str, args: Sequence[Arg]) -> None:
        self.options: list[tuple[str, list[str]]] = []
        self.operands: list[str] = []
        self.paths: list[str] = []  # the operands after `--`
        self.is_known = all(arg.value is not None for arg in args)
        valued = _GREP_TAKES_A_VALUE if command == "grep" else _TAKE_A_VALUE
        rest = [arg.sketch if arg.value is None else arg.value for arg in reversed(args)]
        while rest:
            word = rest.pop()
            name = word.partition("=")[0] if word.startswith("--") else word[:2]
            if word == "--":
                self.paths, rest = rest[::-1], []
            elif word[1:].isdecimal() and word[0] == "-":
                self.options.append(("-C" if command == "grep" else "-n", [word]))
            elif not word.startswith("-") and word not in ("(", ")"):
                self.operands.append(word)
            elif name in valued:
                self.options.append((name, [word, rest.pop()] if word == name and rest else [word]))
            elif name != word and word[1] != "-" and word[2].isalpha():
                self.options.append((name, [name]))
                rest.append(f"-{word[2:]}")
            else:
                self.options.append((name, [word]))

    def has(self, *names: str) -> bool:
        return any(name in names for name, _ in self.options)

    def only(self, *names: str) -> list[str]:
        return [word for name, words in self.options if name in names for word in words]

    def has_other_than(self, *names: str) -> bool:
        return any(name not in names for name, _ in self.options)


def verdicts(
    run: Run, earlier: Sequence[Run], denied: Denied, following: Run | None
) -> Iterator[Verdict | File]:
    """Judge a run of git. The folders that it compares outside any repository are yielded as reads."""
    head = Options(GIT, run.details, stop_at_operand=True)
    if not head.operands or not head.operands[0].value:
        return
    folder = join(run.folder or denied.facts.checkout.root, *(each.known_text for each in head.values("C")))
    command = _Command(run, head.operands[0].value, head.operands[1:], realpath(folder), denied)
    if lines := _lines_kept(run, following):
        command.stops_after(lines)
    command.follows_a_change = any(
        each.program == "git" and not {"add", "commit", "stash"}.isdisjoint(each.args) for each in earlier
    )
    try:
        yield from command.verdicts()
        yield from command.after_stashing(earlier)
    except denied_files.OutOfTime:
        yield denied_files.too_much(shorten(run.text), "name fewer commits or paths, or use `--stat`")


def _lines_kept(run: Run, following: Run | None) -> str:
    """Return how many lines are kept of a run's output, if that goes straight into `head`."""
    if not following or following.program != "head" or following.doubt or None in following.args:
        return ""
    producer = following.stdin.producer if isinstance(following.stdin, Input) else None
    if not producer or (producer.program, tuple(producer.args)) != ("git", run.details):
        return ""
    count = "".join(map(str, following.args or ["-10"])).removeprefix("-").removeprefix("n")
    return count if count.isdecimal() else ""


class _Command:
    def __init__(self, run: Run, name: str, args: Sequence[Arg], folder: str, denied: Denied) -> None:
        self._what, self._name, self._folder = shorten(run.text), name, folder
        self._words = _Words(name, args)
        self._guarded, self._denied = denied, denied._replace(guard="")
        self._searches = False
        self.follows_a_change = False  # An earlier command in the line stages, commits or stashes.
        try:
            self._checkout = with_slashes(Checkout.find(folder))
        except InputError:
            self._checkout = denied.facts.checkout

    def stops_after(self, lines: str) -> None:
        """Each commit of a log takes a line at least, so no more commits than that are seen."""
        if self._name == "log" and not self._words.has(*_COUNTS, "--reverse", "--format", "--pretty"):
            self._words.options.append(("-n", [f"-{lines}"]))

    def verdicts(self) -> Iterator[Verdict | File]:
        words, denied = self._words, self._denied
        if self._name == "add" and self._guarded.guard and not words.has("-n", "--dry-run", "-u", "--update"):
            yield from self._staging()
        if self._name == "diff" and (outside := self._compared_outside()):
            yield from (File(path, False, False, True) for path in outside if self._shows_changes())
        elif found := denied.among(self._named()):
            yield denied.objection(f"{self._what} would show", found)
        elif denied.globs and self._shows_unnamed():
            yield from self._unnamed()

    # What the command names

    def _named(self) -> Iterator[str]:
        """Yield the files that are shown by name, as in `HEAD:.env`, `-L 1,5:.env` or `blame .env`."""
        words = self._words
        if self._name in ("blame", "annotate"):
            yield from map(self._absolute, (*words.operands, *words.paths))
        elif self._name == "log":
            ranges = (given[-1] for name, given in words.options if name == "-L")
            yield from (self._absolute(each.rpartition(":")[2]) for each in ranges)
        elif self._name in ("show", "diff", "grep", "cat-file") and not self._asks_about_an_object():
            starts_with_pattern = self._name == "grep" and not words.has("-e")
            operands = words.operands[1:] if starts_with_pattern else words.operands
            for word in filter(_is_object_path, operands):
                path = word[3:] if word[:1] == word[2:3] == ":" else word.partition(":")[2]
                start = self._folder if path.startswith(("./", "../")) else self._checkout.root
                yield normpath(join(start, path))

    def _asks_about_an_object(self) -> bool:
        return self._name == "cat-file" and self._words.has("-t", "-s", "-e", "--batch-check")

    def _compared_outside(self) -> list[str]:
        paths = [self._absolute(each) for each in (*self._words.operands, *self._words.paths)]
        is_outside = len(paths) == 2 and not all(is_within(path, self._checkout.root) for path in paths)
        return paths if is_outside or self._words.has("--no-index") else []

    def _absolute(self, path: str) -> str:
        return normpath(join(self._folder, path))

    # What it shows without naming it

    def _shows_changes(self) -> bool:
        return self._words.has(*_PATCHES) or not self._words.has(*_SUMMARIES)

    def _shows_unnamed(self) -> bool:
        name, words = self._name, self._words
        if name in ("show", "cat-file") and words.operands and all(map(_is_object_path, words.operands)):
            return False
        if name in ("diff", "show", "range-diff") and self._shows_changes():
            return True
        if name == "stash" and words.operands[:1] != ["list"]:  # Here, `-u` is for untracked files.
            return words.has(*(set(_PATCHES) - {"-u"}), *_PICKAXES) or not words.is_known
        if name in (*_LOGS, *_PLUMBING, "stash", "diff", "show"):
            return not words.has("-L") and (words.has(*_PATCHES, *_PICKAXES) or not words.is_known)
        if name == "cat-file":
            return not self._asks_about_an_object()
        is_asked_to = words.has(*_SHOW_CHANGES_WITH.get(name, ()))
        return is_asked_to or name in ("grep", "format-patch", "archive", "fast-export")

    def _unnamed(self) -> Iterator[Verdict]:
        denied, root, words = self._denied, self._checkout.root, self._words
        reads_untracked = self._name == "grep" and words.has(
            "--untracked", "--no-index", "--recurse-submodules"
        )
        blobs = None if reads_untracked else tracked.blobs(self._checkout, denied, briefly=True)
        if blobs is None and not reads_untracked:
            if (shown := self._shown_without_history()) is not None:
                yield from self._showing(shown)
                return
            blobs = tracked.blobs(self._checkout, denied)
        if blobs == {}:
            return
        hashes = tuple(word for word in words.operands if len(word) >= 4)
        by_hash = [path for path, ids in (blobs or {}).items() if any(id.startswith(hashes) for id in ids)]
        try:
            paths = [join(root, path) for path in by_hash] or self._ask_git()
        except OutsideError:
            # The command will fail too, unless an earlier one in the line brings the commit that it names.
            paths = None if blobs else []
        if paths is not None and (blobs is not None or not self._names_a_blob()):
            yield from self._showing(paths, has_safer_way=not by_hash)
        elif found := denied.among(join(root, path) for path in blobs or ()):
            yield denied.objection(f"{self._what} may show", found, self._safer(found))._replace(decision=ASK)
        elif blobs is None:
            raise denied_files.OutOfTime

    def _showing(self, paths: list[str], has_safer_way: bool = True) -> Iterator[Verdict]:
        if found := self._denied.among(self._sifted(paths)):
            action = FINDS_A_MATCH if self._searches else "would show"
            safer = self._safer(found) if has_safer_way else ""
            yield self._denied.objection(f"{self._what} {action}", found, safer)

    def _shown_without_history(self) -> list[str] | None:
        """Return what a command shows, if git can tell that without going through a long history."""
        is_endless = self._name in _LOGS and not self._words.has(*_COUNTS[:2], "--since", "--after")
        if is_endless and not any(".." in each for each in self._words.operands):
            return None
        try:
            return None if self._names_a_blob() else self._ask_git()
        except OutsideError:
            return None

    def _names_a_blob(self) -> bool:
        """Return whether it gives a file's content by its id, so that only the history knows its path."""
        ids = [each for each in self._words.operands if len(each) >= 4 and not each.strip("0123456789abcdef")]
        asked = ["cat-file", "--batch-check=%(objecttype)"]
        lines = "".join(f"{each}\n" for each in ids)
        types = tracked.git(self._checkout, asked, self._denied.seconds_left(), lines) if ids else []
        return "blob" in "".join(types).split()

    def _ask_git(self) -> list[str] | None:
        """Return the absolute paths of the files that the command shows, or None if that cannot be told."""
        name, words = self._name, self._words
        if not words.is_known or name in ("range-diff", "fast-export") or words.has("--stdin", "--batch"):
            return None
        if name == "cat-file":
            return []
        if name in ("grep", "archive"):
            found = self._git("grep", "-l", "-z", "--no-color", "--no-full-name", *self._grep_selection())
            return [self._absolute(path) for each in found for path in (each, each.partition(":")[2]) if path]
        listing = ["--name-status", "-z", "--no-ext-diff", "--no-textconv", "--no-color"]
        found = []
        if name not in _SHOW_CHANGES_WITH:
            command, revisions = self._revisions()
            plain = tracked.PLAIN_LOG if command[0] in ("log", "show") or command[-1] == "list" else ()
            paths = ["--", *words.paths] if words.paths else []
            found += self._git(*command, *plain, *listing, *self._selection(), *revisions, *paths)
        if name in _SHOW_CHANGES_WITH or self.follows_a_change:
            found += self._git("diff", *listing, "HEAD", "--", *words.paths)
        return [join(self._checkout.root, path) for path in found]

    def _revisions(self) -> tuple[list[str], list[str]]:
        """Return a subcommand that only lists, and the operands with which it selects the same changes."""
        name, operands = self._name, [each for each in self._words.operands if not _is_object_path(each)]
        if name == "stash" and operands[:1] in (["show"], ["list"]):
            return ["stash", operands[0]], operands[1:]
        if name == "stash":
            return ["diff"], ["HEAD"]
        if name == "reflog":
            return ["log", "-g"], operands[1:] if operands[:1] == ["show"] else operands
        if name == "format-patch" and len(operands) == 1 and not self._words.has("-n", "--root"):
            return ["log"], [operands[0] if ".." in operands[0] else f"{operands[0]}.."]
        if name in _PLUMBING:
            return [name, "-r"], operands
        return [name if name in ("diff", "show") else "log"], operands

    def _selection(self) -> list[str]:
        words, kept = self._words, list(_SELECTING)
        if words.has(*_PICKAXES) and self._denied.facts.may_search_denied():
            kept += _PICKAXES
            self._searches = True
        # If an option that is left out narrows the commits, a count would end before those that are shown.
        if not words.has_other_than(*kept, *_COUNTS, *_PATCHES, *_SUMMARIES, *_COSMETIC, "--stdout", "-o"):
            kept += _COUNTS
        more = ["-m"] if words.has("--remerge-diff", "--diff-merges", "--dd") else []
        if self._name == "stash" and words.has("-u"):
            more.append("--include-untracked")
        return [*words.only(*kept), *more]

    def _grep_selection(self) -> list[str]:
        words, operands = self._words, self._words.operands
        matching = words.only(*_GREP_MATCHING.split())
        if self._name == "grep" and not words.has("-e", "-f"):
            matching, operands = [*matching, "-e", *operands[:1]], operands[1:]
        known = (*_GREP_MATCHING.split(), *_GREP_PLACES.split(), *_GREP_COSMETIC, *_GREP_TAKES_A_VALUE)
        is_plain = self._name == "grep" and not words.has_other_than(*known)
        self._searches = is_plain and self._denied.facts.may_search_denied()
        paths = ["--", *words.paths] if words.paths else []
        return [
            *words.only(*_GREP_PLACES.split()),
            *(matching if self._searches else ["-e", ""]),
            *operands,
            *paths,
        ]

    def _git(self, *args: str) -> list[str]:
        return tracked.git(self._checkout, ["-C", self._folder, *args], self._denied.seconds_left())

    def _sifted(self, paths: Iterable[str]) -> Iterator[str]:
        from stilltrue.gate.reads.sieve import Sieve

        sieve = Sieve((*self._denied.globs, *doubtful.NAMES), self._checkout.root)
        return filter(sieve.holds_path, dict.fromkeys(paths))

    def _safer(self, found: Sequence[tuple[str, Verdict]]) -> str:
        import shlex

        if self._name == "stash":
            return "use `--stat`, or `git diff stash@{0}^ stash@{0} -- PATH`"
        if self._name in ("cat-file", "status", "commit", "fast-export"):
            return ""
        names = (relpath(path, self._checkout.root) for path, _ in found)
        pathspecs = " ".join(shlex.quote(f":/!{name}") for name in names)
        start = "" if self._words.paths else "-- "
        stat = ", or use `--stat`" if self._name in ("diff", "show", "log") and not self._searches else ""
        return f"add `{start}{pathspecs}` at the end{stat}"

    def after_stashing(self, earlier: Sequence[Run]) -> Iterator[Verdict]:
        """Judge showing the untracked files that an earlier command in the line puts in a stash."""
        words = self._words
        stashes = [
            _Words("stash", each.details)
            for each in earlier
            if each.program == "git" and "stash" in each.args
        ]
        takes_ignored = any(each.has("-a", "--all") for each in stashes)
        if not takes_ignored and not any(each.has("-u", "--include-untracked") for each in stashes):
            return
        if self._name == "stash":
            shows_untracked = words.has("-u", "--include-untracked", "--only-untracked")
            is_showing = words.operands[:1] == ["show"]
            reaches = is_showing and (
                shows_untracked or "stash.showincludeuntracked" in self._checkout.config()
            )
        else:
            sign = "stash" if self._name in _LOGS else "^3"
            reaches = words.has("--all", "--reflog") or any(sign in each for each in words.operands)
        if reaches and self._shows_unnamed():
            ignoring = () if takes_ignored else ("--exclude-standard",)
            try:
                new = self._git("ls-files", "-z", "-o", *ignoring, "--", *(words.paths or [":/"]))
            except OutsideError:  # The command will fail too.
                return
            if found := self._denied.among(self._sifted(map(self._absolute, new))):
                yield self._denied.objection(f"{self._what} would show", found, self._safer(found))

    # What it stages

    def _staging(self) -> Iterator[Verdict]:
        words, denied = self._words, self._guarded
        given = [each for each in (*words.operands, *words.paths) if "${" not in each]
        is_forced = words.has("-f", "--force")
        named = [self._absolute(each) for each in given]
        if not given and words.has("-A", "--all"):
            given = [":/"]
        elif all(map(os.path.isfile, named)) and not denied.among(self._sifted(named)):
            return
        try:
            new = self._git(
                "ls-files", "-z", "-o", *(() if is_forced else ["--exclude-standard"]), "--", *given
            )
        except OutsideError:
            new = []
        missing = [path for path in named if is_forced and not os.path.lexists(path)]
        if found := denied.among(self._sifted([*map(self._absolute, new), *missing])):
            safer = "keep it in `.gitignore`, and add the other files without `--force`"
            verdict = denied.objection(f"{self._what} would stage for a commit", found, safer)
            yield verdict._replace(decision=denied.guard, rule=denied_files.GUARD)


def _is_object_path(word: str) -> bool:
    """Return whether a word has the form `REVISION:PATH`, and is no pathspec with magic."""
    is_date = "@{" in word and word.endswith("}")
    return ":" in word and not is_date and not word.startswith((":(", ":!", ":^", ":/"))
