"""Finds what git's subcommands would lose: changes, untracked files, stashes and commits."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence

from stilltrue.base.paths import join, realpath, relpath
from stilltrue.base.records import NamedTuple
from stilltrue.gate.guards.lost_work import merged
from stilltrue.gate.guards.lost_work.git_run import WHOLE_TREE, Git
from stilltrue.gate.guards.lost_work.look import (
    CHANGED,
    COMMITS,
    IGNORED,
    STAGED,
    STASH,
    UNKNOWN,
    UNTRACKED,
    Look,
    Risk,
    blob_id,
)
from stilltrue.gate.guards.lost_work.writes import comes_first
from stilltrue.gate.guards.model import Command
from stilltrue.gate.model import name_words
from stilltrue.git import Checkout, refs, refstore, unsaved
from stilltrue.git.checkout import has_dot_git

_STASH_VERBS = ("push", "save", "pop", "apply", "drop", "clear", "list", "show", "branch", "create", "store")
_DISCARDING = frozenset("checkout restore reset clean rm delete".split())
_MOST_SEARCHED = 20

Risks = Iterator[Risk]


class _Kept(NamedTuple):
    """This is a commit that an earlier command of the line has put on a ref."""

    command: str
    commit: str
    branch: str = ""


class Line:
    """Follows the runs of git in one work tree, since each changes what the next can lose."""

    def __init__(self, command: Command, look: Look, checkout: Checkout) -> None:
        self._command, self._look = command, look
        self._branch, self._tip = refs.branch(checkout) or "", "HEAD"
        self._gone: list[str] = []  # branches that the line has deleted or moved
        self._kept: list[_Kept] = []
        self._stashes: list[tuple[str, list[Risk]]] = []  # those that it has made, with what only they hold
        self._applied: dict[int, str] = {}  # the older stashes that it has applied
        self._dropped = 0
        self._unpacked: list[Risk] = []  # what it has left nowhere but in the work tree

    def risks(self, git: Git) -> Risks:
        steps: dict[str, Callable[[Git], Iterable[Risk]]] = {
            **dict.fromkeys(("checkout", "switch", "restore"), self._checkout),
            **dict.fromkeys(("merge", "rebase", "cherry-pick", "revert", "am"), self._merge),
            **dict.fromkeys(("tag", "push"), self._publish),
            "reset": self._reset,
            "stash": self._stash,
            "branch": self._branch_command,
            "worktree": self._worktree,
            "read-tree": self._read_tree,
            "clean": _clean,
            "rm": _rm,
            "mv": _mv,
            "submodule": _submodule,
            "checkout-index": _checkout_index,
            "apply": _apply,
        }
        if not git.has("n", "check", "stat", "numstat") or git.name in ("merge", "rebase"):
            yield from steps[git.name](git)

    def has_stashed(self, risk: Risk, command: str) -> bool:
        return any(risk in held and comes_first(self._command, text, command) for text, held in self._stashes)

    # The work tree and the index

    def _checkout(self, git: Git) -> Risks:
        source, pathspecs = git.source_and_paths()
        if git.name == "restore" or (git.has("p") and not pathspecs) or pathspecs:
            index = git.has("S") if git.name == "restore" else source != ""
            if git.name == "restore" and not git.has("W") and index:
                yield from self._look.tracked(git.checkout, git.changes(pathspecs), files=False)
            else:
                overlay = git.has("overlay") or (git.name == "checkout" and not git.has("no-overlay"))
                yield from self._overwrite(git, source, pathspecs, index=index, overlay=overlay)
            return
        if git.has("f"):
            yield from self._overwrite(git, source, ())
        elif commit := git.commit(source):
            # git stops for every other file that is in the way.
            yield from (each for each in _in_the_way(git, commit, ()) if each.kind == IGNORED)
        if git.has("B"):
            yield from self._move_branch(git, git.value("B"), source)
        if source == "" and not git.has("b", "B", "d"):
            return
        commit = self._resolve(git, source)
        if not self._branch and source != "" and git.commit(self._tip):
            yield from self._orphans(git, self._tip, commit)
        is_branch = source and not git.has("d") and (not commit or git.commit(f"refs/heads/{source}"))
        self._branch = git.value("b", "B") or (source if is_branch else "") or ""
        self._tip = commit or self._tip

    def _overwrite(
        self,
        git: Git,
        source: str | None,
        pathspecs: Sequence[str],
        index: bool = True,
        overlay: bool = False,
    ) -> Risks:
        """Yield what is lost when files are taken from a revision, or else from HEAD or the index."""
        changes, commit = git.changes(pathspecs), git.commit(source)
        if commit:
            differences = git.differences(commit, pathspecs) if overlay else {}
            changes = [each for each in changes if differences.get(each.path) != "A"]
        yield from self._look.tracked(git.checkout, changes, index=index)
        if commit:
            yield from _in_the_way(git, commit, pathspecs)
        elif source != "":  # it may be fetched first, and may have any file
            untracked = (git.path(each.path) for each in changes if each.code == unsaved.UNTRACKED)
            if any(self._look.paths(untracked)):
                yield _unknown(source)
        elif index:
            yield from self._look.paths(git.path(each.path) for each in changes if each.code == "D.")
        if git.has("recurse-submodules"):
            found = _in_submodules(git, pathspecs or [WHOLE_TREE])
            yield from (each for each in found if each.kind in (CHANGED, STAGED))
        yield from self._unpacked

    def _reset(self, git: Git) -> Risks:
        source, pathspecs = git.source_and_paths()
        if git.has("hard"):
            yield from self._overwrite(git, source, ())
        elif git.has("merge"):
            yield from self._look.tracked(
                git.checkout, [each for each in git.changes() if each.code[0] != "."]
            )
        elif not git.has("soft", "keep"):
            yield from self._look.tracked(git.checkout, git.changes(pathspecs), files=False)
        if source in ("", "HEAD") or pathspecs:
            return
        commit = self._resolve(git, source)
        self._gone.append(self._branch)
        left = list(self._orphans(git, self._tip, commit) if commit else [_unknown(source)])
        self._tip = commit or self._tip
        if git.has("hard", "merge", "keep"):
            yield from left
        else:
            self._unpacked += left

    def _read_tree(self, git: Git) -> Risks:
        if git.has("u") and git.has("reset"):
            yield from self._overwrite(git, git.words[-1] if git.words else "", ())
        elif not git.has("m", "prefix", "index-output"):
            yield from self._look.tracked(git.checkout, git.changes(), files=False)

    def _merge(self, git: Git) -> Risks:
        if not git.has("abort", "skip"):
            if git.name == "merge" and not git.has("squash"):
                self._kept += [_Kept(git.text, git.commit(word), self._branch) for word in git.words]
            return
        folder = git.checkout.git_dir
        rebasing = any(os.path.isdir(join(folder, each)) for each in ("rebase-merge", "rebase-apply"))
        if not rebasing and not git.commit(f"{git.name.upper().replace('-', '_')}_HEAD"):
            return
        # Only a rebase also discards the changes that are not staged.
        changes = [each for each in git.changes() if git.name == "rebase" or each.code[0] != "."]
        yield from self._look.tracked(git.checkout, changes)
        if git.name == "rebase" and git.has("abort"):
            since = refstore.log(git.checkout, "HEAD").rpartition(" (start): ")[2].splitlines()[1:]
            for line in since:
                facts, _, what = line.partition("\t")
                if what.startswith("commit") or "(continue)" in what:
                    yield Risk(COMMITS, f"{facts.split()[1][:7]} {what.partition(': ')[2]}")

    # Branches

    def _resolve(self, git: Git, revision: str | None) -> str:
        """Return a revision's commit, counting HEAD from where the line has moved it."""
        if revision is not None and revision.partition("~")[0].partition("^")[0] in ("", "HEAD", "@"):
            revision = self._tip + revision.removeprefix("HEAD").removeprefix("@")
        return git.commit(revision)

    def _orphans(self, git: Git, tip: str, *kept: str) -> Risks:
        """Yield the commits up to `tip` that would be on no branch, tag or remote, nor their changes."""
        earlier = (commit for text, commit, _ in self._kept if comes_first(self._command, text, git.text))
        others = [f"--exclude={name}" for name in self._gone if name] + ["--branches", "--tags", "--remotes"]
        others += filter(None, (*kept, *earlier))
        commits = self._look.commits(git.checkout, tip, "--not", *others)
        if commits and not merged.is_merged(git.ask, tip, others):
            yield from (Risk(COMMITS, each) for each in commits)

    def _move_branch(self, git: Git, name: str | None, start: str | None) -> Risks:
        commit, tip = self._resolve(git, start), git.commit(name and f"refs/heads/{name}")
        if not commit:
            yield _unknown(start)
        elif name and tip:
            self._gone.append(name)
            yield from self._orphans(git, tip, commit)
        elif name is None or name in self._command.text.partition(git.text)[0].split():
            yield _unknown(name)

    def _branch_command(self, git: Git) -> Risks:
        words, forced = git.words, git.has("f", "D", "M", "C")
        if not words or git.has("r", "l", "u"):
            return
        if git.has("d", "D"):
            self._gone += filter(None, words)
            # A branch that the line has only just made keeps nothing once it is deleted.
            self._kept = [each for each in self._kept if each.branch not in words]
            if forced:
                for name in words:
                    yield from self._delete_branch(git, name)
        elif git.has("m", "M", "c", "C"):
            if forced:
                yield from self._move_branch(git, words[-1], words[0] if len(words) > 1 else "")
        else:
            start = words[1] if len(words) > 1 else ""
            if forced:
                yield from self._move_branch(git, words[0], start)
            if forced or not git.commit(f"refs/heads/{words[0]}"):
                self._kept.append(_Kept(git.text, self._resolve(git, start), words[0] or ""))

    def _delete_branch(self, git: Git, name: str | None) -> Risks:
        if name and (tip := git.commit(name if name.startswith("@{") else f"refs/heads/{name}")):
            yield from self._orphans(git, tip)
        else:
            yield _unknown(name)

    def _publish(self, git: Git) -> list[Risk]:
        """Note the commits that a new tag or a push will keep."""
        if git.words and not git.has("d", "l"):
            sources = [(word or "").lstrip("+").partition(":")[0] or None for word in git.words[1:]] or [""]
            self._kept += [_Kept(git.text, self._resolve(git, source)) for source in sources]
        return []

    def _worktree(self, git: Git) -> Risks:
        verb, place, start = (*git.words, "", "", "")[:3]
        if verb == "add" and git.has("B"):
            yield from self._move_branch(git, git.value("B"), start)
        elif verb == "remove" and place is None and git.has("f"):
            yield _unknown(None)
        elif verb == "remove" and place:
            listed = git.ask("worktree", "list", "--porcelain").split("\n")
            roots = [realpath(line[9:]) for line in listed if line.startswith("worktree ")]
            named = realpath(join(git.folder, place))
            found = self._look.paths(
                root for root in roots[1:] if root == named or root.endswith(f"/{place}")
            )
            # Unless it is forced, git stops for changes and untracked files, but not for the rest.
            yield from (
                each for each in found if git.has("f") or each.kind not in (CHANGED, STAGED, UNTRACKED)
            )

    # Stashes

    def _stash(self, git: Git) -> Risks:
        has_verb = bool(git.words) and git.options.dashes != 0 and git.words[0] in _STASH_VERBS
        verb = git.words[0] if has_verb else "push"
        if verb in ("push", "save"):
            self._push_stash(git, [] if verb == "save" else git.pathspecs(int(has_verb)))
        elif verb == "clear":
            count = len(refstore.log(git.checkout, "refs/stash").splitlines())
            if not count and not self._stashes:
                yield _unknown("stash@{0}")
            while self._stashes:
                yield from _new_stash(git, self._stashes.pop()[1])
            for number in range(self._dropped, count):
                yield from _only_in_stash(git, number)
        elif verb in ("pop", "apply", "drop"):
            yield from self._take_stash(git, verb, git.words[1] if git.words[1:] else "0")

    def _push_stash(self, git: Git, pathspecs: list[str]) -> None:
        changes = git.changes(pathspecs, ignored=git.has("a"))
        others = [each for each in changes if each.code in (unsaved.UNTRACKED, unsaved.IGNORED)]
        taken = others if git.has("u", "a") else []
        if taken or len(others) < len(changes):  # or else git makes no stash
            held = [
                *self._look.tracked(git.checkout, changes),
                *self._look.paths(git.path(each.path) for each in taken),
            ]
            # What a partial stash holds is not known, so it gets a text that no command has.
            self._stashes.append(("\0" if git.has("p", "S") else git.text, held))

    def _take_stash(self, git: Git, verb: str | None, name: str | None) -> Risks:
        digits = (name or "").removeprefix("stash@{").removesuffix("}")
        if not (digits.isascii() and digits.isdigit()):
            if verb == "drop":
                yield _unknown(name)
        elif int(digits) < len(self._stashes):
            at = len(self._stashes) - 1 - int(digits)
            text, held = self._stashes.pop(at)
            if verb == "apply":
                self._stashes.insert(at, (text, []))
            elif verb == "drop":
                yield from _new_stash(git, held)
        elif verb == "apply":
            self._applied[int(digits) - len(self._stashes) + self._dropped] = git.text
        else:
            number = int(digits) - len(self._stashes) + self._dropped
            if digits == "0":
                self._dropped += 1
            if verb == "pop":
                self._unpacked.append(Risk(STASH, f"stash@{{{number}}}"))
            elif f"{self._applied.get(number)} && {git.text}" not in self._command.text:
                yield from _only_in_stash(git, number)


def _unknown(name: str | None) -> Risk:
    if name is None:
        return Risk(UNKNOWN, "a name in it is known only when it runs")
    return Risk(UNKNOWN, f"{name or 'HEAD'} does not exist yet")


def _in_the_way(git: Git, commit: str, pathspecs: Sequence[str]) -> Risks:
    """Yield the untracked and ignored files that a commit's files would overwrite."""
    return git.look.paths(
        git.path(name) for name, how in git.differences(commit, pathspecs).items() if how == "D"
    )


def _only_in_stash(git: Git, number: int) -> Risks:
    """Yield a stash unless its changes are in the work tree or on a ref, or are the session's own."""
    look, checkout, name = git.look, git.checkout, f"stash@{{{number}}}"
    if not git.commit(name):
        yield _unknown(name)
        return
    # A stash is a commit of the work tree. Its other parents hold the index and the untracked files.
    parts: list[tuple[str, ...]] = [(f"{name}^1", name), (f"{name}^1", f"{name}^2")]
    if git.commit(f"{name}^3"):
        parts.append(("--root", "--no-commit-id", f"{name}^3"))
    missing: dict[str, str] = {}
    for part in parts:
        fields = look.git(checkout, "diff-tree", "-r", "-z", "--diff-filter=d", *part).split("\0")
        for facts, path in zip(fields[::2], fields[1::2], strict=False):
            old, new = facts.split()[2:4]
            real = git.path(path)
            if new == blob_id(real) or look.session.made_content(real, new, {old} if old.strip("0") else ()):
                continue
            if len(missing) < _MOST_SEARCHED:
                patch = look.git(checkout, "diff-tree", "-p", "--binary", *part, "--", f":(literal){path}")
                if look.attempt(checkout, "apply", "--reverse", "--check", stdin=patch) is not None:
                    continue
            on_refs = ("--branches", "--tags", "--remotes", "-1", "--since=3.months", f"--find-object={new}")
            if missing or not look.git(checkout, "log", "--format=%h", *on_refs, "--", f":(literal){path}"):
                missing[path] = new
    yield from _stash_of(name, list(missing))


def _new_stash(git: Git, held: list[Risk]) -> Risks:
    return _stash_of("the stash that it makes", [relpath(each.name, git.checkout.root) for each in held])


def _stash_of(name: str, paths: list[str]) -> Risks:
    if paths:
        yield Risk(STASH, f"{name} ({', '.join(paths[:3])}{', ...' if paths[3:] else ''})")


def _clean(git: Git) -> Risks:
    return git.look.paths(git.removed_by_clean())


def _rm(git: Git) -> Risks:
    if git.has("f"):
        yield from git.look.tracked(git.checkout, git.changes(git.pathspecs()), files=not git.has("cached"))
        if not git.has("cached"):
            yield from _in_submodules(git, git.pathspecs())


def _mv(git: Git) -> Risks:
    if git.has("f") and len(git.words) > 1 and (last := git.words[-1]):
        target = realpath(join(git.folder, last))
        names = (os.path.basename(each.rstrip("/")) for each in git.pathspecs()[:-1])
        yield from git.look.paths(
            [f"{target}/{name}" for name in names] if os.path.isdir(target) else [target]
        )


def _submodule(git: Git) -> Risks:
    if git.words[:1] == ["deinit"]:
        yield from (
            each for each in _in_submodules(git, git.pathspecs(1)) if git.has("f") or each.kind == IGNORED
        )
    elif git.words[:1] == ["update"] and git.has("f"):
        yield from (each for each in _in_submodules(git, git.pathspecs(1)) if each.kind in (CHANGED, STAGED))
    elif git.words[:1] == ["foreach"] and not _DISCARDING.isdisjoint(name_words(git.text)):
        yield from _in_submodules(git, [WHOLE_TREE])


def _in_submodules(git: Git, pathspecs: Sequence[str]) -> Risks:
    listed = git.ask("ls-files", "-z", "--stage", "--full-name", "--", *pathspecs).split("\0")
    roots = (git.path(line.partition("\t")[2]) for line in listed if line.startswith("160000"))
    return git.look.paths(filter(has_dot_git, roots))


def _checkout_index(git: Git) -> Risks:
    if git.has("f") and not git.has("prefix", "temp") and (git.has("a") or git.pathspecs()):
        yield from git.look.tracked(git.checkout, git.changes(git.pathspecs()), index=False)


def _apply(git: Git) -> Risks:
    if not git.has("R"):
        return
    changes = git.changes()
    patches = [join(git.folder, word or "-") for word in git.words]
    if patches and all(map(os.path.isfile, patches)) and not git.has("p", "directory"):
        listed = git.look.attempt(git.checkout, "apply", "--numstat", "-z", *patches)
        if listed is not None:
            names = {entry.split("\t")[-1] for entry in listed.split("\0")}
            changes = [each for each in changes if each.path in names]
    yield from git.look.tracked(
        git.checkout, changes, files=not git.has("cached"), index=git.has("index", "cached")
    )
