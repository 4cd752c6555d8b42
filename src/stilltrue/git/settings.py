"""Answers questions about git's settings. Only git reads them in full, so its answers are kept for hooks."""

import os
import re
from collections.abc import Callable
from typing import TypeVar

from stilltrue.base import budget
from stilltrue.base.paths import relpath
from stilltrue.git.checkout import Checkout, read_git_file

T = TypeVar("T")

_PLAIN_REMOTE = r'(?m)^\[remote "([^"\\]+)"\]\n\turl = '
"""This is a remote as git itself writes it."""


def remotes(checkout: Checkout) -> list[str]:
    """Return the names of the remotes that have a URL, in the order of the settings."""
    own = read_git_file(checkout.common_dir, "config")
    names = re.findall(_PLAIN_REMOTE, own)
    is_plain = own.lower().count("[remote") == len(names) and "[include" not in own.lower()
    if is_plain and ("origin" in names or not _may_name_remotes_elsewhere(checkout)):
        return names

    def ask() -> list[str]:
        keys = (re.fullmatch(r"remote\.(.+)\.url", key) for key in checkout.config())
        return [key[1] for key in keys if key]

    return _remembered(checkout, "remotes", ask)


def files(checkout: Checkout) -> list[str]:
    """Return what `ask_for_files` does, from the root, and start git only if one of them has changed."""
    return _remembered(checkout, "files", lambda: _from_root(checkout, ask_for_files(checkout)))


def ask_for_files(checkout: Checkout) -> list[str]:
    """Return the files outside the work tree that hold git's settings and rules, even if they are absent."""
    own = _user_folder()
    paths = [
        *_outer_files(checkout),
        *(os.path.join(own, name) for name in ("ignore", "attributes")),
        *(os.path.join(checkout.common_dir, name) for name in ("config", "info/exclude", "info/attributes")),
    ]
    rows = checkout.names("config", "-z", "--show-origin", "--list")
    for origin, entry in zip(rows[::2], rows[1::2], strict=True):
        file = origin.removeprefix("file:") if origin.startswith("file:") else ""
        key, _, value = entry.partition("\n")
        paths.append(file)
        if key in ("core.excludesfile", "core.attributesfile"):
            paths.append(os.path.expanduser(value))
        elif key.startswith("include") and key.endswith(".path"):
            paths.append(os.path.join(os.path.dirname(file), os.path.expanduser(value)))
        if key.startswith("includeif.onbranch:"):
            paths += (os.path.join(checkout.git_dir, name) for name in ("HEAD", "reftable/tables.list"))
    real = {os.path.join(checkout.root, path) for path in paths if path and path != os.devnull}
    return sorted(real)


def from_environment() -> list[tuple[str, str]]:
    """Return the variables that give git settings, or that tell it where to find them."""
    return sorted((name, value) for name, value in os.environ.items() if name.startswith("GIT_CONFIG"))


def _may_name_remotes_elsewhere(checkout: Checkout) -> bool:
    texts = (*map(read_git_file, _outer_files(checkout)), *(value for _, value in from_environment()))
    return any(word in text.lower() for text in texts for word in ("remote", "include"))


def _outer_files(checkout: Checkout) -> list[str]:
    """Return the files that git reads besides the clone's own, without being told to include them."""
    return [
        os.environ.get("GIT_CONFIG_SYSTEM", "/etc/gitconfig"),
        os.environ.get("GIT_CONFIG_GLOBAL", os.path.expanduser("~/.gitconfig")),
        os.path.join(_user_folder(), "config"),
        os.path.join(checkout.git_dir, "config.worktree"),
    ]


def _user_folder() -> str:
    return os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git")


def _from_root(checkout: Checkout, paths: list[str]) -> list[str]:
    return [relpath(path, checkout.root) for path in paths]


def _remembered(checkout: Checkout, name: str, ask: Callable[[], T]) -> T:
    from stilltrue.git import stamps

    def work_out() -> tuple[T, list[str]]:
        with budget.unmetered():
            return ask(), ask_for_files(checkout)

    return stamps.answer(checkout, ("settings", name, from_environment()), work_out)
