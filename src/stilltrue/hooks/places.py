"""Finds the checkouts that a hook is about: the session's own, and those that hold the files of its call."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress

from stilltrue.errors import InputError
from stilltrue.git import Checkout, places
from stilltrue.hosts.host import Host

_MAX_WORDS = 40
_MOVES = ("cd", "pushd", "popd")


def home(host: Host, folder: str) -> Checkout:
    """Return the session's checkout. Outside any, that is the one it started in, or else its call's."""
    try:
        return places.project(folder)
    except InputError:
        if started := os.environ.get(host.project_variable):
            with suppress(InputError):
                return places.project(started)
        used = (
            each
            for around in _around(_likely_paths, host, folder)
            for each in around
            if _is_worth_a_visit(each)
        )
        if found := next(used, None):
            return found
        raise


def with_memory(host: Host, folder: str, own: Checkout) -> list[Checkout]:
    """Return the checkouts whose memory a call concerns. The first is a worktree of the session's clone."""
    found: dict[Checkout, None] = {}
    for around in _around(_likely_paths, host, folder):
        for checkout in around:
            is_ours = checkout.common_dir == own.common_dir
            if is_ours or _is_worth_a_visit(checkout):
                found[checkout] = None
            # A project may have memories of its submodules' files, but not of a project that lies in it.
            if is_ours and (checkout == around[-1] or not places.superproject(checkout)):
                break
    ours = sorted((each for each in found if each.common_dir == own.common_dir), key=lambda each: each != own)
    return [*(ours or [own]), *(each for each in found if each not in ours)]


def _is_worth_a_visit(checkout: Checkout) -> bool:
    return places.is_in_use(checkout) and places.is_safe_to_visit(checkout)


def reached(host: Host, folder: str) -> list[tuple[Checkout, ...]]:
    """Return the checkouts around each place in which a call may act, as the gate reads that call."""
    return _around(_possible_paths, host, folder)


def _around(
    paths_of: Callable[[Host, str], Iterable[str]], host: Host, folder: str
) -> list[tuple[Checkout, ...]]:
    if host.event not in ("pre-tool", "post-tool"):
        return []
    try:
        real = map(os.path.realpath, dict.fromkeys(paths_of(host, folder)))
        folders = dict.fromkeys(path if os.path.isdir(path) else os.path.dirname(path) for path in real)
        return list(dict.fromkeys(tuple(places.holding(each)) for each in folders))
    except Exception:
        # This must not stop a call where there is no gate. Where there is one, that says what is wrong.
        return []


def _possible_paths(host: Host, folder: str) -> Iterator[str]:
    from stilltrue.gate.model import SEARCH
    from stilltrue.hooks import actions

    call = actions.of(host, folder)
    for each in (call, *call.more) if call else ():
        if each.action in ("read", "write"):
            path = os.path.join(each.folder, os.path.expanduser(str(each.arguments["path"])))
            yield path
            if each.detail.startswith(SEARCH):
                yield from places.submodules_below(path)
        elif each.action == "shell":
            from stilltrue import shell

            effects = shell.effects(each.in_bash(), each.folder)
            for file in effects.files:
                if file.path:
                    yield file.path
                    if file.whole_tree and not file.writes:
                        yield from places.submodules_below(file.path)
            for run in effects.runs:
                if run.folder and run.program not in _MOVES:
                    yield from _with_folders_named(run.folder, run.args)


def _likely_paths(host: Host, folder: str) -> list[str]:
    call = host.call()
    if call.action != "shell":
        return [os.path.join(folder, os.path.expanduser(path)) for path in call.paths]
    from stilltrue.context import commands

    command = commands.parse(call.command, os.path.join(folder, call.folder), call.in_powershell)
    paths = [*command.written, *command.read]
    for step, _ in command.steps:
        if step.folder and step.program not in _MOVES:
            paths += _with_folders_named(step.folder, [word.known_text for word in step.words[1:]])
            paths += (file.path for file in step.files if file.path)
    return paths


def _with_folders_named(folder: str, words: Sequence[str | None]) -> list[str]:
    """Return the folder in which a program runs, and those that it is given, as with `git -C`."""
    named = (os.path.join(folder, word) for word in words[:_MAX_WORDS] if word)
    return [folder, *filter(os.path.isdir, named)]
