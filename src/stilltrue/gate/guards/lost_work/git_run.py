"""Reads one run of git that may lose work, and asks its repository which files and commits it names."""

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase

from stilltrue.base.paths import is_within, join, normpath, realpath, relpath
from stilltrue.gate.guards.lost_work.look import UNKNOWN, Look, Risk, checkout_of
from stilltrue.git import Checkout, unsaved
from stilltrue.shell.findings import Findings
from stilltrue.shell.option_tables import GIT
from stilltrue.shell.options import Options
from stilltrue.shell.records import Arg, Run

_FROM_FILE = "pathspec-from-file="
_SPECS = {
    "checkout": f"f|force b= B= orphan= d|detach p|patch t|track? conflict= overlay no-overlay {_FROM_FILE}",
    "switch": "f|force|discard-changes b|c|create= B|C|force-create= orphan= d|detach t|track? conflict=",
    "restore": f"s|source= S|staged W|worktree p|patch overlay conflict= {_FROM_FILE}",
    "reset": f"hard soft mixed merge keep p|patch {_FROM_FILE}",
    "clean": "f|force d x X n|dry-run e|exclude=",
    "rm": f"f|force cached n|dry-run {_FROM_FILE}",
    "mv": "f|force n|dry-run",
    "stash": f"m|message= u|include-untracked a|all p|patch S|staged {_FROM_FILE}",
    "branch": "d|delete D f|force m|move M c|copy C r|remotes l|list u|set-upstream-to= contains= merged?",
    "tag": "d|delete l|list m|message= F|file=",
    "worktree": "f|force b= B= reason=",
    "submodule": "f|force all",
    "read-tree": "u m reset empty n|dry-run prefix= index-output=",
    "checkout-index": "f|force a|all stdin prefix= temp",
    "apply": "R|reverse check stat numstat cached p= directory= include= exclude=",
    "push": "d|delete n|dry-run o|push-option=",
    **dict.fromkeys(("merge", "rebase", "cherry-pick", "revert", "am"), "abort skip squash m|message= s= X="),
}
_FORCING = frozenset("--hard -f --force -D -B -C drop clear --abort --skip".split())
WHOLE_TREE = ":/"


class Git:
    """This is one run of git, in a work tree that exists."""

    def __init__(
        self, look: Look, run: Run, name: str, args: Sequence[Arg], folder: str, checkout: Checkout
    ) -> None:
        self.look, self.text, self.name, self.folder, self.checkout = look, run.text, name, folder, checkout
        self.options = Options(_SPECS[name], args)
        self.has = self.options.has
        self.words = [arg.value for arg in self.options.operands]

    def ask(self, *args: str) -> str:
        return self.look.git(self.checkout, "-C", self.folder, *args)

    def commit(self, revision: str | None) -> str:
        """Return the id of the commit that a revision names now, or an empty string."""
        name = "@{-1}" if revision == "-" else revision
        # With `^{commit}` at its end, git could read a name such as `stash@{0}^3` as a date.
        args = ("rev-parse", "-q", "--verify", "--end-of-options", f"{name}^0")
        return (self.look.attempt(self.checkout, *args) or "").strip() if name else ""

    def value(self, *names: str) -> str | None:
        """Return an option's value, which is empty if it is not given and None if it is not known."""
        values = self.options.values(*names)
        return values[-1].value if values else ""

    def pathspecs(self, first: int = 0) -> list[str]:
        """Return the operands as git will get them. One that is not known may be anything."""
        found: list[str | None] = [None] if self.has("pathspec-from-file", "stdin") else []
        for arg in self.options.operands[first:]:
            found += Findings().paths(arg, (self.folder,)) if arg.pattern else [arg.value]
        return [each or WHOLE_TREE for each in found]

    def changes(self, pathspecs: Sequence[str] = (), ignored: bool = False) -> list[unsaved.Change]:
        return self.look.changes(self.checkout, pathspecs, self.folder, ignored)

    def path(self, from_root: str) -> str:
        return normpath(join(self.checkout.root, from_root))

    def differences(self, commit: str, pathspecs: Sequence[str] = ()) -> dict[str, str]:
        """Return the paths that differ, with A if the commit lacks one and D if the index does."""
        output = self.ask("diff-index", "--cached", "-z", "--name-status", commit, "--", *pathspecs)
        listed = output.split("\0")
        return dict(zip(listed[1::2], listed[::2], strict=False))

    def source_and_paths(self) -> tuple[str | None, list[str]]:
        """Return the revision that checkout, restore or reset is given, if any, and the pathspecs."""
        if self.name == "restore":
            return self.value("s"), self.pathspecs()
        if not self.words or self.options.dashes == 0:
            return "", self.pathspecs()
        first, is_alone = self.words[0], len(self.words) == 1
        if (
            self.name == "switch"
            or self.options.dashes
            or self.has("b", "B", "hard", "soft", "merge", "keep")
        ):
            return first, self.pathspecs(1)
        is_path = first is None or bool(set(first) & set("*?[:")) or os.path.lexists(join(self.folder, first))
        if (is_path or not is_alone) and not self.commit(first):
            return "", self.pathspecs()
        return first, self.pathspecs(1)

    def removed_by_clean(self) -> list[str]:
        from stilltrue.shell.patches import unquoted

        flags = [f"-{name}" for name, _ in self.options.given if name in ("f", "d", "x", "X")]
        flags += [f"--exclude={arg.value}" for arg in self.options.values("e") if arg.value]
        lines = self.ask("clean", "-n", *flags, "--", *self.pathspecs()).split("\n")
        names = (line.removeprefix("Would remove ") for line in lines if line.startswith("Would remove "))
        return [normpath(join(self.folder, unquoted(name))) for name in names]


def parse(run: Run, look: Look) -> "Git | Risk | None":
    """Return a run of a subcommand that bears on losses, or a risk if its repository is not known."""
    head = Options(GIT, run.details, stop_at_operand=True)
    name = head.operands[0].value if run.program == "git" and head.operands else None
    if name not in _SPECS or Arg("--help") in head.operands or Arg("-h") in head.operands:
        return None
    folder = run.folder
    for step in (*head.values("C"), *head.values("work-tree")):
        folder = Findings().paths(step, (folder,))[0]
    if folder is None:
        forces = _FORCING.intersection(run.args)
        return Risk(UNKNOWN, "its folder is known only when it runs") if forces else None
    folder = realpath(folder)
    checkout = checkout_of(folder) if os.path.isdir(folder) else None
    return Git(look, run, name, head.operands[1:], folder, checkout) if checkout else None


def discards(git: Git, path: str, *, is_added: bool) -> bool:
    """Return whether a run would discard what is put at a path just before it, and perhaps added."""
    is_clean = git.name == "clean"
    if not is_within(path, git.checkout.root) or git.has("n") or (git.has("S") and not git.has("W")):
        return False
    if is_clean:
        pathspecs = git.pathspecs() or ["."]
    elif git.name in ("checkout", "restore", "switch") or git.has("hard"):
        pathspecs = git.source_and_paths()[1] or ([WHOLE_TREE] if git.has("f", "hard") else [])
    else:
        return False
    places = (normpath(join(git.folder, each)) for each in pathspecs)
    if WHOLE_TREE not in pathspecs and not any(is_within(path, at) or fnmatchcase(path, at) for at in places):
        return False
    pathspec = f":(literal){relpath(path, git.folder)}"
    if (is_added and git.has("hard", "f") and not is_clean) or git.ask("ls-files", "--", pathspec):
        return not is_clean
    is_ignored = git.look.attempt(git.checkout, "check-ignore", "-q", "--", path) is not None
    return is_clean and (git.has("x") or is_ignored == git.has("X"))


def changed_paths(git: Git) -> list[str] | None:
    """Return the files that clean, checkout or restore would really change, or None if that is not known."""
    if git.name == "clean":
        return git.removed_by_clean()
    if git.name not in ("checkout", "restore"):
        return None
    source, pathspecs = git.source_and_paths()
    names = [each.path for each in git.changes(pathspecs) if each.code != unsaved.UNTRACKED]
    if source != "":
        if not (commit := git.commit(source)):
            return None
        names += git.differences(commit, pathspecs)
    return [git.path(name) for name in names]
