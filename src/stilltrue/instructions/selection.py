"""Chooses the instructions that apply, and works out which hosts load each by themselves.

Hooks do this on every tool call, so it reads only known places.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from stilltrue.base.records import NamedTuple
from stilltrue.git import Checkout
from stilltrue.hosts import HOSTS
from stilltrue.hosts.host import Host
from stilltrue.instructions import sources
from stilltrue.instructions.files import MAX_BYTES, Files, chain, decoded, join, parent, within
from stilltrue.instructions.sources import Source

CODING_AGENT = ("coding-agent", "cloud-agent")
AGENTS = (*HOSTS, *CODING_AGENT, "code-review")
"""The hosts, and the names that `excludeAgent` takes."""
_MAX_DESCRIPTION = 1024


class ProjectFiles:
    """Implements `hosts.host.Project`, for a host that starts in one folder of the repository."""

    def __init__(self, files: Files, cwd: str) -> None:
        self._files = files
        self._texts: dict[str, str] = {}
        self.folders_to_cwd = chain(cwd)

    def has(self, folder: str, name: str) -> bool:
        for part in name.split("/"):
            if part not in self._files.names(folder):
                return False
            folder = join(folder, part)
        return True

    def size(self, folder: str, name: str) -> int:
        return self._files.read(join(folder, name), 0)[1] if self.has(folder, name) else 0

    def text(self, path: str) -> str:
        if path not in self._texts:
            self._texts[path] = self._files.read(path)[0]
        return self._texts[path]

    def user_text(self, absolute_path: str) -> str:
        if os.path.isfile(absolute_path):
            with suppress(OSError), open(absolute_path, "rb") as file:
                return decoded(file.read(MAX_BYTES))
        return ""


def _loads(host: type[Host], project: ProjectFiles, source: Source) -> bool:
    place = source.place
    if place.kind == "skill":
        return place.home in host.skill_folders and place.folder in project.folders_to_cwd
    if host.obeys_exclude_agent and any(name in CODING_AGENT for name in source.excluded):
        return False
    is_wanted = place.host is host if place.is_rule else place.name in host.instruction_names(project)
    return (
        (is_wanted or host.also_loads(project, place.folder, place.name))
        and not host.is_overridden(project, place.folder, place.name)
        and host.reaches(project, place.folder)
    )


class Instruction(NamedTuple):
    path: str
    kind: str
    text: str
    """The body without front matter. It is empty if only the name and description are shown at first."""
    name: str
    description: str
    why: str
    always: bool
    """Whether it applies whatever the path."""
    loaded_by: tuple[str, ...]
    """The hosts that load it, or a copy of it, by themselves."""


def applying(checkout: Checkout, paths: Iterable[str], agent: str = "", cwd: str = "") -> list[Instruction]:
    """Return what applies to these paths or to all, most specific first, and then what can be asked for.

    The paths and `cwd`, the folder in which the host runs, count from the root.
    """
    return merged(with_copies(checkout, paths, agent, cwd))


def merged(found: list[Instruction]) -> list[Instruction]:
    """Turn what `with_copies` returns into what `applying` does."""
    return sorted(_merged(found), key=lambda each: (not each.text, each.always))


def with_copies(checkout: Checkout, paths: Iterable[str], agent: str, cwd: str) -> list[Instruction]:
    """Return every file that applies, even if another has the same text, with the hosts that load it."""
    files = Files(checkout.root)
    project = ProjectFiles(files, cwd)
    names = sources.file_names(project)
    in_play = [checkout.in_play(path.rstrip("/")) for path in paths if path not in ("", ".")]
    folders = {"", *(folder for path in in_play for folder in chain(parent(path)))}
    found: list[Instruction] = []
    for folder in sorted(folders, key=lambda each: (-len(chain(each)), each)):
        inside = [path for path in in_play if within(path, folder)]
        loaded = (sources.load(files, place) for place in sources.places(files, folder, names))
        for source in sorted(filter(None, loaded), key=_rank):
            if _meant_for(agent, source, project) and (why := _why(source, inside)):
                hosts = tuple(name for name, host in HOSTS.items() if _loads(host, project, source))
                found += _with_imports(files, source, why, hosts)
    return found


def _rank(source: Source) -> int:
    """In one folder, rules for some paths come first, then its main files, and then rules for every path."""
    if source.trigger == "globs":
        return 0
    return 2 if source.place.is_rule else 1


def _meant_for(agent: str, source: Source, project: ProjectFiles) -> bool:
    if agent in HOSTS and HOSTS[agent].is_overridden(project, source.place.folder, source.place.name):
        return False
    # Every host is a coding agent, so a rule kept for reviews alone goes to none of them.
    names = (agent, *CODING_AGENT) if agent in (*HOSTS, *CODING_AGENT) else (agent,)
    return not any(name in source.excluded for name in names)


def _why(source: Source, paths: Sequence[str]) -> str:
    folder = source.place.folder
    but = f", but not for {' or '.join(source.excluded)}" if source.excluded else ""
    if source.trigger == "globs":
        return next((f"{path} matches {glob}{but}" for path in paths if (glob := source.matching(path))), "")
    if source.trigger == "description":
        what = "skill" if source.place.kind == "skill" else "rule"
        return f"a {what}{f' for {folder}/' if folder else ''}, to read when its description fits"
    if source.trigger == "manual":
        return ""
    return f"covers all of {folder}/{but}" if folder else f"covers the whole repository{but}"


def _with_imports(files: Files, source: Source, why: str, hosts: tuple[str, ...]) -> Iterator[Instruction]:
    imported = sources.imports(files, source)
    has_own_text = source.body.strip() and not (imported and sources.only_imports(source))
    if has_own_text or source.trigger == "description":
        yield _instruction(source, why, hosts)
    importing_hosts = tuple(name for name in hosts if HOSTS[name].expands_imports)
    for each in imported:
        yield _instruction(each, f"imported by {source.path}", importing_hosts)


def _instruction(source: Source, why: str, hosts: tuple[str, ...]) -> Instruction:
    return Instruction(
        path=source.path,
        kind=source.place.kind,
        text="" if source.trigger == "description" else source.body.strip(),
        name=source.name,
        description=source.description[:_MAX_DESCRIPTION],
        why=why,
        always=source.always,
        loaded_by=hosts,
    )


def _merged(found: list[Instruction]) -> Iterator[Instruction]:
    """Yield one entry for links, imports and copies of the same text, and for skills of the same name."""
    groups: dict[tuple[str, str], list[Instruction]] = {}
    for each in found:
        key = ("", each.text) if each.text else (each.kind, each.name)
        groups.setdefault(key, []).append(each)
    for group in groups.values():
        # The same file stands for the group whatever the paths, so that a caller can tell it was sent.
        first = min(group, key=lambda each: (not each.always, each.kind == "import"))
        others = ", ".join(dict.fromkeys(each.path for each in group if each.path != first.path))
        yield first._replace(
            why=first.why + (f"; also kept as {others}" if others else ""),
            loaded_by=tuple(host for host in HOSTS if any(host in each.loaded_by for each in group)),
        )
