"""The help that lists commands, and the examples that end each command's own."""

from collections.abc import Iterator
from difflib import get_close_matches

from stilltrue.cli import COMMANDS, GROUPS, printing
from stilltrue.cli.examples import EXAMPLES

# A topic runs from the command named here to the next one named, in the order of `COMMANDS`.
_TOPICS = {
    "remember": "Memory",
    "verify": "Keeping it true",
    "init": "Agents",
    "sync": "Sharing and oversight",
    "task": "Tasks and the gate",
    "queue": "Work state",
    "session": "Managed sessions",
    "demo": "Other",
}


def topics() -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for name in COMMANDS:
        found.setdefault(_TOPICS.get(name) or next(reversed(found)), []).append(name)
    return found


def every_command() -> Iterator[tuple[str, str]]:
    """The group, which may be empty, and the name of each."""
    for name in COMMANDS:
        yield from ((name, each) for each in GROUPS[name]) if name in GROUPS else [("", name)]


def examples(command: str) -> list[str]:
    return [f"stilltrue {line}" for line in EXAMPLES.get(command, "").splitlines()]


def example_block(command: str) -> str:
    return "".join(f"{line}\n" for line in ("", "examples:", *(f"  {each}" for each in examples(command))))


def listing(group: str) -> str:
    program = f"stilltrue {group}".strip()
    about = COMMANDS[group][1] if group else "memory for coding agents that checks itself against the code"
    table = GROUPS[group] if group else COMMANDS
    text = f"usage: {program} COMMAND ...\n\n{about[0].upper()}{about[1:]}.\n{example_block(group)}"
    for title, names in ({"Commands": list(table)} if group else topics()).items():
        text += f"\n{printing.paint(f'{title}:', 'strong')}\n"
        text += "".join(f"  {name:12}{table[name][1]}\n" for name in names)
    return f"{text}\n'{program} COMMAND --help' gives a command's options and examples.\n"


def instead_of(group: str, name: str) -> str:
    """Advice for someone who typed a command that does not exist."""
    if not group and name.lstrip("-").lower() in ("v", "version"):
        return "did you mean '--version'?"
    grouped = [] if group else [f"{each} {name}" for each, table in GROUPS.items() if name in table]
    if close := grouped or get_close_matches(name, GROUPS[group] if group else COMMANDS, 1):
        return f"did you mean {' or '.join(map(repr, close))}?"
    return f"see '{' '.join(filter(None, ('stilltrue', group)))} --help'"
