"""Finds the files in which hosts keep their own notes on a repository. They are only ever read.

A session's start runs this, so it loads no parser. Copilot and Cursor keep their memories on a server.
"""

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from stilltrue import config
from stilltrue.git import Checkout
from stilltrue.hosts.claude import Claude
from stilltrue.hosts.codex import Codex

_LONGEST_CLAUDE_NAME = 200
_MAX_DEPTH = 3

TITLES = {"claude": "Claude Code", "gemini": "Gemini CLI", "codex": "Codex"}


class Place:
    """This is a folder of one host's notes. It is a plain class, as a hook pays for each `NamedTuple`."""

    def __init__(self, host: str, folder: str, *, reach: str = "project", only: str = "") -> None:
        self.host = host
        self.folder = folder
        self.reach = reach
        """It is `project`, `private` (about the project, and not to be shared) or `global`."""
        self._only = only

    def files(self) -> list[str]:
        """Return the names of the Markdown files, without drafts, skills and links."""
        if self._only:
            return [self._only] if os.path.isfile(os.path.join(self.folder, self._only)) else []
        return sorted(_markdown_in(self.folder, "", _MAX_DEPTH))


def find(checkout: Checkout) -> list[Place]:
    places = (finder(checkout) for finder in _FINDERS)
    return [place for place in places if place and os.path.isdir(place.folder)]


def roots(checkout: Checkout) -> list[str]:
    """Return the main worktree's root and this one's, by which hosts know the repository."""
    main, git_name = os.path.split(checkout.common_dir)
    return list(dict.fromkeys((main, checkout.root))) if git_name == ".git" else [checkout.root]


def _claude(checkout: Checkout) -> Place | None:
    home = Claude.home()
    local = os.path.join(checkout.root, ".claude/settings.local.json")
    # A folder that the user's own settings name holds the notes of every project.
    for settings, reach in ((local, "project"), (os.path.join(home, "settings.json"), "global")):
        chosen = _setting(settings, "autoMemoryDirectory")
        if isinstance(chosen, str) and os.path.isdir(folder := os.path.expanduser(chosen)):
            return Place("claude", folder, reach=reach)
    projects = os.path.join(home, "projects")
    for root in roots(checkout):
        names = [re.sub(r"[^a-zA-Z0-9]", "-", root)]
        if len(names[0]) > _LONGEST_CLAUDE_NAME and os.path.isdir(projects):
            # Claude cuts a long name and adds a hash, so it is known only if one folder starts that way.
            start = f"{names[0][:_LONGEST_CLAUDE_NAME]}-"
            names = [name for name in os.listdir(projects) if name.startswith(start)]
        if len(names) == 1 and os.path.isdir(folder := os.path.join(projects, names[0], "memory")):
            return Place("claude", folder)
    return None


def _gemini(checkout: Checkout) -> Place | None:
    """Gemini is told to keep here what is personal to the user and must not be committed."""
    home = os.path.join(os.environ.get("GEMINI_CLI_HOME") or os.path.expanduser("~"), ".gemini")
    projects = _setting(os.path.join(home, "projects.json"), "projects")
    for root in roots(checkout):
        name = projects.get(root) if isinstance(projects, dict) else None
        if isinstance(name, str) and os.path.isdir(folder := os.path.join(home, "tmp", name, "memory")):
            return Place("gemini", folder, reach="private")
    return None


def _codex(checkout: Checkout) -> Place:
    """Codex has one file for all projects, in which each group of notes names its working folder."""
    home = Codex.home()
    return Place("codex", os.path.join(home, "memories"), only="MEMORY.md")


_FINDERS: tuple[Callable[[Checkout], Place | None], ...] = (_claude, _gemini, _codex)


def _setting(path: str, key: str) -> object:
    with suppress(OSError, ValueError, RecursionError), open(path, "rb") as file:
        document = json.loads(file.read(config.MAX_BYTES))
        return document.get(key) if isinstance(document, dict) else None
    return None


def _markdown_in(top: str, inside: str, depth: int) -> Iterator[str]:
    with suppress(OSError), os.scandir(os.path.join(top, inside)) as entries:
        for entry in entries:
            if entry.name.startswith("."):
                continue
            if entry.name.endswith(".md") and entry.is_file(follow_symlinks=False):
                yield inside + entry.name
            elif depth and entry.name != "skills" and entry.is_dir(follow_symlinks=False):
                yield from _markdown_in(top, f"{inside}{entry.name}/", depth - 1)
