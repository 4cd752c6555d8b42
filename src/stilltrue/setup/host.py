"""What set-up has to know about a host."""

import os
import shutil
from collections.abc import Callable, Mapping
from typing import NamedTuple

from stilltrue.base.fields import Json

SERVER: Json = {"command": "stilltrue", "args": ["mcp"]}
TIMEOUT_SECONDS = 30


class Host(NamedTuple):
    name: str
    hooks_file: str
    events: Mapping[str, str]
    """The host's name for each event, and ours."""
    handler: Callable[[str], Json]
    """The host's entry for one of our events."""
    grouped: bool
    """Entries stand in groups, as in Claude's layout. Otherwise they stand alone, in a versioned file."""
    servers_files: tuple[str, ...]
    """The host reads only the first of these that exists."""
    skill_folders: tuple[str, ...]
    trust: str
    project_signs: tuple[str, ...]
    programs: tuple[str, ...]
    comments: bool = False
    """The host reads JSON with comments."""

    def is_on_this_machine(self) -> bool:
        return any(map(shutil.which, self.programs)) or os.path.isdir(os.path.expanduser(f"~/.{self.name}"))

    def is_in_use(self, root: str) -> bool:
        signs = (os.path.join(root, sign) for sign in self.project_signs)
        return any(map(os.path.exists, signs)) or self.is_on_this_machine()
