"""Lists what no contract lets an agent change: the contract, the config, hook settings and local state."""

import os
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from stilltrue.base.paths import expanduser, folded, join, normpath, realpath, relpath
from stilltrue.gate.contract.argument_types import LONGEST_PATH, is_path
from stilltrue.gate.model import ASK, DENY, Verdict, name_words
from stilltrue.git import Checkout
from stilltrue.git.checkout import other_worktree
from stilltrue.hosts import HOSTS

if TYPE_CHECKING:
    from stilltrue.shell import Selection

RULE = "protected"
# These are protected wherever they are, so that other worktrees and the user's own settings are covered.
ENDINGS = (
    ".stilltrue/contract.yaml",
    ".stilltrue/config.yaml",
    ".gitconfig",
    *dict.fromkeys(path for host in HOSTS.values() for path in host.settings_files()),
)
HOOK_FOLDERS = tuple(folder for host in HOSTS.values() for folder in host.hook_folders)
_SETTINGS_FOLDERS = (".config/git", ".config/stilltrue", ".local/share/stilltrue", "etc/stilltrue")
FOLDERS = (".git", *HOOK_FOLDERS, *_SETTINGS_FOLDERS)
_USER_ENDINGS = tuple(path for host in HOSTS.values() for path in host.user_settings)
_FILE_ENDS = tuple(f"/{path.casefold()}" for path in (*ENDINGS, *_USER_ENDINGS))
_PARENT_ENDS = tuple({f"/{os.path.dirname(path).casefold()}" for path in (*ENDINGS, *HOOK_FOLDERS)} - {"/"})
_LOOKS = {"get", "list", "read", "search", "find", "view", "show", "stat", "describe", "tree", "diff", "log"}
_CHANGES = {"replace", "write", "edit", "delete", "remove", "move", "create", "update", "set", "apply", "and"}
_LARGEST_SEARCHED = 100_000
_PROSE = ("title", "body", "message", "query", "description")


class Protected:
    def __init__(self, checkout: Checkout, files: Iterable[str]) -> None:
        """`files` are the contract's own, from the root."""
        self._checkout = checkout
        self._files = list(files)

    def covers(self, path: str, *, as_folder: bool = True) -> bool:
        """Return whether a path is protected. With `as_folder`, a folder that holds one counts too."""
        if len(path) > LONGEST_PATH and len(path := normpath(path)) > LONGEST_PATH:
            return False
        real = realpath(path)
        there = other_worktree(real, self._checkout.root)
        places = [*self._places, *(_plain(f"{there.root}/{each}") for each in self._files if there)]
        return any(
            form.endswith(_FILE_ENDS)
            or (as_folder and form.endswith(_PARENT_ENDS))
            or any(f"/{each.casefold()}/" in f"{form}/" for each in FOLDERS)
            or any(f"{form}/".startswith(f"{each}/") for each in places)
            for form in {_plain(real), _plain(normpath(path))}
        )

    def write(self, path: str, *, whole_tree: bool = False) -> Iterator[Verdict]:
        forms = (_plain(join(each, "")) for each in (realpath(path), normpath(path)))
        if self.covers(path, as_folder=whole_tree or os.path.lexists(path)):
            yield self._refusal(path)
        elif whole_tree and any(place.startswith(form) for form in forms for place in self._places):
            yield Verdict(ASK, RULE, f"that would change all of {path}, the gate's own files included")

    def write_some(self, folder: str, selection: "Selection") -> Iterator[Verdict]:
        """Judge a write to those files below a folder that a command such as find selects."""
        if self.covers(folder, as_folder=False):
            yield self._refusal(folder)
            return
        real = realpath(folder)
        parts = [relpath(each, real) for each in self._real_places if each.startswith(join(real, ""))]
        # The folder may be another worktree, or a home.
        parts += (*ENDINGS, *FOLDERS, *(path.partition("/")[2] for path in (*ENDINGS, *HOOK_FOLDERS)))
        if any(selection._replace(paths=()).takes(os.path.basename(each)) for each in ENDINGS):
            deeper = selection.on_disk(real) or []
            parts += (path for path in deeper if f"/{_plain(path)}".endswith(_FILE_ENDS))
        for part in dict.fromkeys(filter(None, parts)):
            if not selection.ignored and ".git" in part.split("/"):
                continue
            taken = selection.on_disk(real, part)
            for path in [part] if taken is None else taken:
                if path.endswith(".DS_Store") or _lacks(join(real, path), selection.text):
                    continue
                if self.covers(join(real, path)):
                    why = f"that may change {join(folder, path)}, one of the gate's own files or git's"
                    yield Verdict(ASK, RULE, why, safer="name a folder or a pattern that leaves it out")
                    return

    def mentioned(self, action: str, arguments: object, folder: str) -> Iterator[Verdict]:
        """A tool that the gate does not know may write any path that it names, unless it only looks."""
        if only_looks(action):
            return
        for text in _texts(arguments):
            if len(text) < 1000 and "\n" not in text and "." in text and is_path(text):
                path = join(folder, expanduser(text.removeprefix("file://")))
                if self.covers(path):
                    yield self._refusal(path)

    def _refusal(self, path: str) -> Verdict:
        root = self._checkout.root
        shown = relpath(path, root) if path.startswith(root) else path
        why = f"{shown} is part of what governs agents here, so only a person may change it"
        return Verdict(DENY, RULE, why)

    @cached_property
    def _places(self) -> list[str]:
        return [_plain(each) for each in self._real_places]

    @cached_property
    def _real_places(self) -> list[str]:
        """Return where the protected paths really are, for those that are links or have been moved."""
        checkout = self._checkout
        homes = filter(None, map(os.environ.get, ("XDG_CONFIG_HOME", "XDG_DATA_HOME")))
        places = [checkout.git_dir, checkout.common_dir]
        places += (join(checkout.root, each) for each in self._files)
        places += (join(home, "stilltrue") for home in homes)
        places += filter(os.path.lexists, (join(checkout.root, each) for each in ENDINGS))
        return [realpath(each) for each in places]


def only_looks(action: str) -> bool:
    """Return whether a tool's name says that it changes nothing."""
    words = set(name_words(action.rpartition(".")[2]))
    return bool(words & _LOOKS) and not words & _CHANGES


def _lacks(path: str, text: str) -> bool:
    """Return whether a file is sure not to hold a text. A large one is not read."""
    try:
        if not text or not os.path.isfile(path) or os.path.getsize(path) > _LARGEST_SEARCHED:
            return False
        with open(path, "rb") as file:
            return text.encode() not in file.read()
    except OSError:
        return False


def _plain(path: str) -> str:
    return folded(path).replace("\\", "/")


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):
        yield from _texts([each for key, each in value.items() if key not in _PROSE])
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _texts(each)
