"""Gives the skill that teaches an agent what to keep, and the folders that it goes in."""

import hashlib
from collections.abc import Sequence
from importlib.resources import files
from itertools import combinations

from stilltrue.hosts import HOSTS
from stilltrue.hosts.host import Host
from stilltrue.setup.scopes import Scope

_FOLDERS = sorted({host.skill_folders[0] for host in HOSTS.values() if host.skill_folders})
_SEAL = "\n<!-- Kept current by stilltrue init until you edit it: "


def body() -> str:
    return files("stilltrue.setup").joinpath("skill.md").read_text(encoding="utf-8")


def text() -> str:
    return _sealed(body())


def is_unedited(found: str) -> bool:
    """The seal lets any release, on any clone, know a skill that it may replace or remove."""
    found = found.replace("\r\n", "\n")
    return found == _sealed(found.rpartition(_SEAL)[0])


def every_path(scope: Scope) -> list[str]:
    return [_path(scope, folder) for folder in _FOLDERS]


def paths_for(scope: Scope, hosts: Sequence[type[Host]]) -> list[str]:
    """Return the fewest copies that reach all of these hosts."""
    choices = (choice for size in range(len(_FOLDERS) + 1) for choice in combinations(_FOLDERS, size))
    loaded = [set(host.skill_folders) for host in hosts if host.skill_folders]
    fewest = next(choice for choice in choices if all(each.intersection(choice) for each in loaded))
    return [_path(scope, folder) for folder in fewest]


def _path(scope: Scope, folder: str) -> str:
    return f"{scope.skills_folder(folder)}/skills/stilltrue/SKILL.md"


def _sealed(body: str) -> str:
    return f"{body}{_SEAL}{hashlib.sha256(body.encode()).hexdigest()[:8]} -->\n"
