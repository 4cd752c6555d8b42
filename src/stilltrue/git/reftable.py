"""Asks git for the refs and reflogs that it keeps in tables, and keeps its answers until a table changes."""

import os
from collections.abc import Callable
from typing import TypeVar

from stilltrue.base import budget
from stilltrue.git import stamps
from stilltrue.git.checkout import Checkout

T = TypeVar("T")


def refs(checkout: Checkout) -> dict[str, str]:
    """Return what the file of HEAD and of each ref would hold: an id, or `ref: ` and another ref's name."""

    def ask() -> dict[str, str]:
        listed = os.fsdecode(checkout.run("for-each-ref", "--format=%(refname) %(objectname) %(symref)"))
        rows = (row.split(" ") for row in listed.split("\n")[:-1])
        found = {name: f"ref: {target}" if target else id for name, id, target in rows}
        branch = _ask(checkout, "symbolic-ref", "-q", _head(checkout)).strip()
        head = f"ref: {branch}" if branch else _ask(checkout, "rev-parse", "-q", "--verify", _head(checkout))
        return found | {"HEAD": head.strip()}

    return _remembered(checkout, "refs", ask)


def log(checkout: Checkout, ref: str) -> str:
    """Return what the file of a ref's log would hold, but for the names of people."""

    def ask() -> str:
        options = ("-g", "--no-show-signature", "--date=raw", "--format=%H %gD%x09%gs")
        output = _ask(checkout, "log", *options, _head(checkout) if ref == "HEAD" else ref, "--")
        text, old = "", ""
        for row in reversed(output.split("\n")[:-1]):
            about, _, message = row.partition("\t")
            new, time = about.partition(" ")[0], about.rpartition("@{")[2].removesuffix("}")
            # Git does not show where an entry started, which is where the one before it ended.
            text += f"{old or '0' * len(new)} {new} - {time}\t{message}\n"
            old = new
        return text

    return _remembered(checkout, ("log", ref), ask)


def _ask(checkout: Checkout, *args: str) -> str:
    return os.fsdecode(checkout.run(*args, ok=(0, 1, 128)))


def _head(checkout: Checkout) -> str:
    """Name the HEAD of the checkout's git folder, which may be that of another worktree than its root."""
    if checkout.git_dir == checkout.common_dir:
        return "main-worktree/HEAD"
    return f"worktrees/{os.path.basename(checkout.git_dir)}/HEAD"


def _remembered(checkout: Checkout, name: object, ask: Callable[[], T]) -> T:
    def work_out() -> tuple[T, list[str]]:
        folders = {checkout.git_dir, checkout.common_dir}
        with budget.unmetered():
            return ask(), [os.path.join(folder, "reftable", "tables.list") for folder in folders]

    return stamps.answer(checkout, ("reftable", name), work_out)
