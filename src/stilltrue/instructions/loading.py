"""Which hosts load an instruction file by themselves."""

import json
import os
from functools import cached_property

from stilltrue.instructions.files import MAX_BYTES, Files, chain, decoded, join
from stilltrue.instructions.sources import Place, Source

HOSTS = ("claude", "copilot", "codex", "gemini", "cursor")
CODEX_BYTES = 32 * 1024
"""Codex stops reading after this much, counted from the root down."""
CODING_AGENT = ("coding-agent", "cloud-agent")

_BY_KIND = {
    "claude-rule": {"claude", "copilot"},
    "copilot": {"copilot"},
    "copilot-rule": {"copilot"},
    "cursor": {"cursor"},
    "cursor-rule": {"cursor"},
}
_BY_SKILL_HOME = {
    ".agents": {"copilot", "codex", "gemini", "cursor"},
    ".claude": {"claude", "copilot", "cursor"},
    ".codex": {"codex", "cursor"},
    ".cursor": {"cursor"},
    ".gemini": {"gemini"},
    ".github": {"copilot"},
}


class Loading:
    """What hosts do in one repository, when started in one folder."""

    def __init__(self, files: Files, cwd: str) -> None:
        self._files = files
        self._to_cwd = chain(cwd)

    @cached_property
    def gemini_names(self) -> list[str]:
        """The file names that Gemini looks for: the project's setting, or else the user's."""
        return (
            _file_names(self._files.read(".gemini/settings.json")[0])
            or _file_names(_user_gemini_settings())
            or ["GEMINI.md"]
        )

    def hosts(self, source: Source) -> set[str]:
        place = source.place
        if place.kind == "skill":
            return set(_BY_SKILL_HOME[place.home]) if place.folder in self._to_cwd else set()
        if place.kind in _BY_KIND:
            excluded = any(name in CODING_AGENT for name in source.excluded)
            return _BY_KIND[place.kind] - ({"copilot"} if excluded else set())
        name = place.path.removeprefix(f"{place.folder}/") if place.folder else place.path
        agents = name == "AGENTS.md"
        loads = {
            "claude": place.kind == "claude" or (agents and not self._has_claude_file(place.folder)),
            "copilot": name in ("AGENTS.md", "CLAUDE.md", "GEMINI.md"),
            "codex": place.kind == "agents" and not self.overridden(place) and self._codex_reaches(place),
            "gemini": name in self.gemini_names,
            "cursor": agents or place.path == "CLAUDE.md",
        }
        return {host for host, does in loads.items() if does}

    def overridden(self, place: Place) -> bool:
        """Whether Codex reads an AGENTS.override.md in place of this file."""
        return place.path == join(place.folder, "AGENTS.md") and bool(
            self._size(place.folder, "AGENTS.override.md")
        )

    def _codex_reaches(self, place: Place) -> bool:
        if place.folder not in self._to_cwd:
            return False
        above = chain(place.folder)[:-1]
        used = sum(self._size(each, "AGENTS.override.md") or self._size(each, "AGENTS.md") for each in above)
        return used < CODEX_BYTES

    def _size(self, folder: str, name: str) -> int:
        return self._files.read(join(folder, name), 0)[1] if name in self._files.names(folder) else 0

    def _has_claude_file(self, folder: str) -> bool:
        names = self._files.names
        return any(
            not names(each).isdisjoint(("CLAUDE.md", "CLAUDE.local.md"))
            or (".claude" in names(each) and "CLAUDE.md" in names(join(each, ".claude")))
            for each in (*self._to_cwd, folder)
        )


def _user_gemini_settings() -> str:
    home = os.environ.get("GEMINI_CLI_HOME") or os.path.expanduser("~")
    path = os.path.join(home, ".gemini", "settings.json")
    try:
        if not os.path.isfile(path):
            return ""
        with open(path, "rb") as file:
            return decoded(file.read(MAX_BYTES))
    except OSError:
        return ""


def _file_names(text: str) -> list[str]:
    if "ileName" not in text:
        return []
    import re

    # Gemini allows comments in its settings.
    bare = re.sub(r'("(?:[^"\\\n]|\\.)*+"?)|//[^\n]*|/\*.*?(?:\*/|\Z)', r"\1", text, flags=re.DOTALL)
    try:
        settings = json.loads(bare)
        names = settings.get("context", {}).get("fileName") or settings.get("contextFileName")
    except (ValueError, AttributeError, RecursionError):
        return []
    listed = names if isinstance(names, list) else [names]
    # As with imports, only Markdown is passed from one host to another.
    return [name for name in listed if isinstance(name, str) and name.lower().endswith(".md")]
