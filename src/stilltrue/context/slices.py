"""Works out from a shell command's words which lines of its files it prints."""

import re

from stilltrue.context.commands import Command
from stilltrue.hosts.events import WHOLE, Lines


def lines_asked_for(command: Command) -> dict[str, Lines]:
    """Return the lines that a command prints of each file that it reads, as far as its words tell."""
    asked: dict[str, Lines] = {path: [] for path in command.read}
    for words, paths in command.steps:
        for path in asked.keys() & paths:
            if words[0] == "cat":
                asked[path] += WHOLE
            elif words[:2] == ["sed", "-n"]:
                asked[path] += [(int(a), int(b)) for a, b in re.findall(r"(\d{1,9}),(\d{1,9})p", words[2])]
    return asked
