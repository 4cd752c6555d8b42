"""Finds a checkout without starting git, and runs git in it."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from contextvars import ContextVar
from typing import TYPE_CHECKING

from stilltrue import system
from stilltrue.base import budget, textfile
from stilltrue.base.paths import as_stored, is_within, upwards
from stilltrue.base.records import NamedTuple
from stilltrue.errors import InputError, OutsideError

if TYPE_CHECKING:
    from subprocess import Popen

_COST_OF_GIT = 40
_BATCH = 200
# Git exports these to its hooks. Passed on, they would point our commands at the hook's repository or index.
_REDIRECTS = "GIT_DIR GIT_WORK_TREE GIT_COMMON_DIR GIT_INDEX_FILE GIT_OBJECT_DIRECTORY GIT_PREFIX".split()
IMPOSED: ContextVar[Mapping[str, str] | None] = ContextVar("imposed", default=None)
"""Every git that is started gets these variables, whatever its caller asks for."""


class OwnerError(OutsideError):
    """Git refuses to work in a repository that belongs to another user."""


class Checkout(NamedTuple):
    root: str
    git_dir: str
    common_dir: str
    """The git directory that all worktrees of the clone share."""

    @classmethod
    def find(cls, start: str) -> "Checkout":
        folder = as_stored(os.path.realpath(start))
        if not os.path.exists(folder):
            raise InputError(f"{start} does not exist")
        while not (git_dir := _git_dir(folder)):
            if folder == os.path.dirname(folder):
                raise InputError(f"{start} is not in a git repository; change to one, or run 'git init'")
            folder = os.path.dirname(folder)
        common_dir = os.path.join(git_dir, _first_line(git_dir, "commondir"))
        found = cls(folder, os.path.realpath(git_dir), os.path.realpath(common_dir))
        if os.path.realpath(start) != folder and _has_work_tree_elsewhere(found):
            top = os.fsdecode(found.finish(("rev-parse", "--show-toplevel"), {}, b"")[1]).removesuffix("\n")
            if top and is_within(os.path.realpath(start), top) and is_within(top, folder):
                return found._replace(root=os.path.realpath(top))
        return found

    @property
    def state_folder(self) -> str:
        return os.path.join(self.common_dir, "stilltrue")

    def index_size(self) -> int:
        """Return how many files git tracks, from the header of its index."""
        names = ["index"]
        with suppress(OSError):
            names += (name for name in os.listdir(self.git_dir) if name.startswith("sharedindex."))
        counts = [0]
        for name in names:
            with suppress(OSError), open(os.path.join(self.git_dir, name), "rb", buffering=0) as file:
                counts.append(int.from_bytes(file.read(12)[8:]))
        return max(counts)

    def start(
        self, args: Sequence[str], variables: Mapping[str, str], *, detached: bool = False
    ) -> "Popen[bytes]":
        """Start git in the root, with pipes and with `variables` added to its environment."""
        budget.spend(_COST_OF_GIT)
        from subprocess import PIPE, Popen

        env = {name: value for name, value in os.environ.items() if name not in _REDIRECTS}
        env |= {"GIT_OPTIONAL_LOCKS": "0", **variables, **(IMPOSED.get() or {})}
        try:
            return Popen(
                [system.program("git"), *args],
                cwd=self.root,
                env=env,
                stdin=PIPE,
                stdout=PIPE,
                stderr=PIPE,
                start_new_session=detached,
            )
        except ValueError:
            raise InputError("a name that is given to git must be text with no NUL character") from None
        except OSError as error:
            is_missing = isinstance(error, FileNotFoundError) and error.filename == "git"
            advice = "; install it and put it on PATH" if is_missing else ""
            raise OutsideError(f"cannot run git: {error.strerror}{advice}") from None

    def finish(
        self, args: Sequence[str], variables: Mapping[str, str], stdin: bytes, seconds: float | None = None
    ) -> tuple[int, bytes, str]:
        """Run git, and return its exit status, its output and the first line of its errors.

        Raises TimeoutError if it takes more than `seconds`, and OwnerError if git distrusts the repository.
        """
        with self.start(args, variables) as process:
            from subprocess import TimeoutExpired  # A hook that cannot afford git never gets here.

            try:
                output, errors = system.communicate(process, stdin, seconds)
            except TimeoutExpired:
                raise TimeoutError from None
            finally:
                # If a deadline has passed, leaving the block would wait for git however long it hangs.
                process.kill()
        complaint = errors.decode(errors="replace").strip()
        if process.returncode and (advice := advice_on_owner(complaint)):
            raise OwnerError(advice)
        return process.returncode, output, complaint.partition("\n")[0]

    def require_trusted(self) -> None:
        """Raise OwnerError if git refuses this repository. Some commands only act as if there were none."""
        self.finish(("rev-parse", "--git-dir"), {}, b"")

    def run(self, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> bytes:
        """Run git and return its output. Raise OutsideError unless its exit status is in `ok`."""
        # To compare two commits, git would first load the index, which is most of its time in a large tree.
        no_index = {"GIT_INDEX_FILE": os.path.join(self.git_dir, "no-index")}
        status, output, reason = self.finish(args, no_index if args[0] == "diff-tree" else {}, stdin)
        if status not in ok:
            self.require_trusted()
            raise OutsideError(f"git {args[0]} failed: {reason}")
        return output

    def objects(self, names: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        """Yield the id and content of each named object. Both are empty for one that is not there."""
        for first in range(0, len(names), _BATCH):
            batch = "".join(f"{name}\n" for name in names[first : first + _BATCH])
            output, at = self.run("cat-file", "--batch", stdin=os.fsencode(batch)), 0
            while at < len(output):
                start = output.index(b"\n", at) + 1
                oid, *_, size = os.fsdecode(output[at:start]).split()
                if size.isdigit():
                    at = start + int(size) + 1
                    yield oid, output[start : at - 1]
                else:
                    at = start
                    yield "", b""

    def config(self) -> dict[str, str]:
        entries = (entry.partition("\n") for entry in self.names("config", "-z", "--list"))
        found = {key: value if has_value else "true" for key, has_value, value in entries}
        if "core.repositoryformatversion" not in found:
            self.require_trusted()
        return found

    def text(self, *args: str, ok: tuple[int, ...] = (0,)) -> str:
        return self.run(*args, ok=ok).decode(errors="replace").strip()

    def names(self, *args: str, ok: tuple[int, ...] = (0,)) -> list[str]:
        """Return the entries that a command with `-z` prints."""
        return os.fsdecode(self.run(*args, ok=ok)).split("\0")[:-1]

    def user_name(self) -> str:
        return os.environ.get("GIT_AUTHOR_NAME") or self.text("config", "user.name", ok=(0, 1))

    def commit(self, ref: str = "HEAD") -> str:
        """Return the id of the commit that `ref` names, or an empty string."""
        name = f"{ref}^{{commit}}"
        return self.text("rev-parse", "-q", "--verify", "--end-of-options", name, ok=(0, 1, 128))

    def branch(self) -> str:
        return self.text("branch", "--show-current")

    def require_commit(self, ref: str) -> str:
        if commit := self.commit(ref):
            return commit
        raise InputError(f"'{ref}' names no commit here; check its spelling, or fetch it")

    def is_partial(self) -> bool:
        """Return whether this clone was fetched with a filter, so that git may fetch whatever is read."""
        with suppress(OSError):
            packs = os.listdir(os.path.join(self.common_dir, "objects", "pack"))
            if any(name.endswith(".promisor") for name in packs):
                return True
        return "partialclone" in read_git_file(self.common_dir, "config").lower()

    def is_sparse(self) -> bool:
        """Return whether this worktree may leave files out. Git keeps the patterns when it no longer does."""
        return os.path.exists(os.path.join(self.git_dir, "info", "sparse-checkout"))

    def is_shallow(self) -> bool:
        return os.path.exists(os.path.join(self.common_dir, "shallow"))

    def is_shallow_edge(self, commit: str) -> bool:
        """Return whether this clone is shallow and its history stops at this commit."""
        with suppress(FileNotFoundError), open(os.path.join(self.common_dir, "shallow")) as file:
            return commit in file.read().split()
        return False

    def fork_point(self, ref: str) -> str:
        """Return the commit at which HEAD branched from `ref`."""
        if base := self.merge_base(self.require_commit(ref), "HEAD"):
            return base
        advice = "in a shallow clone, run 'git fetch --unshallow'"
        raise InputError(f"HEAD and '{ref}' share no commit here; {advice}")

    def merge_base(self, *commits: str) -> str:
        """Return the best ancestor that the first commit shares with any other, or an empty string."""
        return self.text("merge-base", *commits, ok=(0, 1, 128))

    def objects_since(self, base: str) -> set[str]:
        """Return the ids of the commits, trees and blobs that HEAD's history added after `base`."""
        # With this, a partial clone names what it lacks, after a question mark, and does not fetch it.
        listed = self.text("rev-list", "--objects", "--no-object-names", "--missing=print", f"{base}..HEAD")
        return set(listed.replace("?", "").split())

    def changed_since(self, base: str) -> list[str]:
        """Return the paths that differ from `base`, with untracked files and both names of a renamed one."""
        tracked = self.names("diff", "-z", "--name-only", "--no-renames", base, "--")
        return tracked + self.names("ls-files", "-z", "--others", "--exclude-standard")

    def in_play(self, path: str) -> str:
        """Return a path from the root with a slash at its end if it is a folder, as globs expect."""
        return f"{path}/" if path and os.path.isdir(os.path.join(self.root, path)) else path

    def relative(self, path: str, folder: str) -> str:
        """Return the path from the root, with symlinks resolved, for one that the user gave in `folder`."""
        if "\0" in path:
            raise InputError("a path cannot hold a NUL character")
        spellings = [path]
        if "\\" in path:
            # A backslash may escape a byte that is not UTF-8, or separate folders as on Windows.
            spellings += [textfile.unescaped(path), path.replace("\\", "/")]
        tried = [os.path.join(base, spelling) for spelling in spellings for base in (folder, self.root)]
        real = as_stored(os.path.realpath(next(filter(os.path.lexists, tried), tried[0])))
        if not is_within(real, self.root):
            raise InputError(f"{path} leads outside the repository; name a path inside it")
        inside = real[len(self.root) :].replace(os.sep, "/").lstrip("/")
        if ".git" in inside.lower().split("/"):
            raise InputError(f"{path} is inside git's own folder; name a path in the work tree")
        return inside


def advice_on_owner(complaint: str) -> str:
    """Return git's complaint as one line if it is about who owns a repository, in whatever language."""
    lines = [line.strip() for line in complaint.removeprefix("fatal: ").splitlines() if line.strip()]
    for at, line in enumerate(lines):
        if line.startswith("git config --global --add safe.directory"):
            return f"git: {lines[0]}; {' '.join(lines[1 : at + 1])}"
    return ""


def has_dot_git(folder: str) -> bool:
    """Return whether a folder looks like the top of a work tree, whether or not git could use it."""
    return os.path.lexists(os.path.join(folder, ".git"))


def top_of(folder: str) -> str:
    """Return the nearest folder with a `.git`, from this one upwards, or an empty string."""
    return next(filter(has_dot_git, upwards(folder)), "")


def other_worktree(path: str, root: str) -> Checkout | None:
    """Return the worktree of the same clone that holds a real path, unless that is the one at `root`."""
    for folder in upwards(path):
        if folder in (root, "/"):
            break
        if has_dot_git(folder):
            with suppress(InputError):
                found = Checkout.find(folder)
                if found.root != root and found.common_dir == Checkout.find(root).common_dir:
                    return found
    return None


def read_git_file(folder: str, *names: str) -> str:
    """Return the text of one of git's own files, or an empty string if it cannot be read."""
    try:
        with open(os.path.join(folder, *names), "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""


def _has_work_tree_elsewhere(checkout: Checkout) -> bool:
    """Return whether `core.worktree` may name another folder than the one with `.git`."""
    _, is_set, rest = read_git_file(checkout.git_dir, "config").partition("\tworktree = ")
    named = os.path.join(checkout.git_dir, rest.partition("\n")[0])
    return bool(is_set) and os.path.realpath(named) != checkout.root


def _git_dir(folder: str) -> str | None:
    dot_git = os.path.join(folder, ".git")
    if os.path.isfile(dot_git):
        dot_git = os.path.join(folder, _first_line(folder, ".git").removeprefix("gitdir: "))
        if not os.path.isdir(dot_git):
            raise InputError(f"{folder}/.git points to a repository that is gone; run 'git worktree repair'")
    return dot_git if os.path.exists(os.path.join(dot_git, "HEAD")) else None


def _first_line(folder: str, name: str) -> str:
    try:
        with open(os.path.join(folder, name), "rb") as file:
            return os.fsdecode(file.readline().strip())
    except FileNotFoundError:
        return ""
