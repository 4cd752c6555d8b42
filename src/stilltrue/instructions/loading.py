"""Works out which hosts load an instruction file by themselves."""

import os

from stilltrue.hosts import HOSTS
from stilltrue.hosts.host import Host
from stilltrue.instructions.files import MAX_BYTES, Files, chain, decoded, join
from stilltrue.instructions.sources import Source

CODING_AGENT = ("coding-agent", "cloud-agent")


class ProjectFiles:
    """A repository as a host sees it when it starts in one folder. This implements `hosts.host.Project`."""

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
        if not os.path.isfile(absolute_path):
            return ""
        try:
            with open(absolute_path, "rb") as file:
                return decoded(file.read(MAX_BYTES))
        except OSError:
            return ""


def loaded_by(project: ProjectFiles, source: Source) -> set[str]:
    return {name for name, host in HOSTS.items() if _loads(host, project, source)}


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
