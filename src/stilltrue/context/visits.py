"""Lets one session work in several checkouts, with one budget and one record of what it has been sent.

What a session knows of files holds for one checkout only. So before a hook answers for another, that part of
the state is put aside under `elsewhere`, and the other checkout's takes its place.
"""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

from stilltrue.base.textfile import escape_controls
from stilltrue.context.hook_log import HookLog, HookState, Window
from stilltrue.context.pack import MARK
from stilltrue.errors import InputError, OutsideError
from stilltrue.git import Checkout, WorkTree

T = TypeVar("T")

_OF_A_SESSION = ("checked", "written", "shown", "unshown", "just_read", "creating", "drift")
_OF_A_WINDOW = (
    *("relies_on", "paths", "loaded", "task_topic", "postponed", "postponed_files", "catch_ups", "given_up"),
    *("lint_runs", "stamp_asked", "awaits_drift", "ground"),
)


class SessionLog(HookLog):
    """This is the log of the session's own clone. Its state is that of the checkout in `here`."""

    def __init__(self, home: Checkout) -> None:
        super().__init__(home.state_folder)
        self._home = self.here = home
        self._subagent = ""

    def turn_to(self, checkout: Checkout, subagent: str) -> None:
        self.here, self._subagent = checkout, subagent

    def update(self, host: str, session: str, change: Callable[[HookState], T]) -> T:
        def change_here(state: HookState) -> T:
            self._turn_here(state)
            if self.here == self._home and (window := state.windows.get(self._subagent)):
                self._follow_move(window)
            result = change(state)
            for window in state.windows.values():
                vars(window).setdefault("home", self._name(self._home))
            return result

        return super().update(host, session, change_here)

    def edited_elsewhere(self, host: str, session: str) -> list[Checkout]:
        """Return the other checkouts in which the session's files have changed since a stop saw them."""
        try:
            state = HookState(self._state(host, session))
        except OutsideError:
            return []
        self._turn_here(state)
        found = []
        for place, aside in vars(state).get("elsewhere", {}).items():
            if checkout := self._find(place):
                tree = WorkTree(checkout)
                has_changed = (tree.blob(path) != blob for path, blob in aside["checked"].items())
                if not all(aside["written"].values()) or any(has_changed):
                    found.append(checkout)
        return found

    def _turn_here(self, state: HookState) -> None:
        place = self._name(self.here)
        former = vars(state).setdefault("place", place)
        if former != place:
            vars(state)["place"] = place
            _exchange(state, HookState(), _OF_A_SESSION, former, place)
            for window in state.windows.values():
                _exchange(window, Window(), _OF_A_WINDOW, former, place)

    def _follow_move(self, window: Window) -> None:
        """An agent that has moved to this worktree still believes what it was told, so check that here."""
        home = self._name(self._home)
        former, vars(window)["home"] = vars(window).get("home", home), home
        if former != home:
            window.relies_on |= vars(window).get("elsewhere", {}).get(former, {}).get("relies_on", {})

    def _find(self, place: str) -> Checkout | None:
        """Return the checkout of this name, unless it has been removed."""
        with suppress(InputError):
            found = Checkout.find(os.path.join(self._home.common_dir, place))
            return found if self._name(found) == place else None
        return None

    def _name(self, checkout: Checkout) -> str:
        """Name a checkout in a way that holds when the repository is moved."""
        with suppress(ValueError):
            return os.path.relpath(checkout.root, self._home.common_dir)
        return checkout.root  # It is on another drive.


def _exchange(held: object, blank: object, names: Sequence[str], former: str, place: str) -> None:
    elsewhere = vars(held).setdefault("elsewhere", {})
    elsewhere[former] = {name: getattr(held, name) for name in names}
    vars(held).update({name: getattr(blank, name) for name in names} | elsewhere.pop(place, {}))


def heading(checkout: Checkout, home: Checkout) -> str:
    """Return the line that introduces what is said of a checkout other than the session's own."""
    kind = "worktree" if checkout.common_dir == home.common_dir else "repository"
    about = f"This is about the {kind} {escape_controls(checkout.root)}"
    return f"{MARK} {about}. Paths count from there, so run any stilltrue command there.\n"
