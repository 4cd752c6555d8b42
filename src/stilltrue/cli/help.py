"""Writes the list of commands, the examples in each command's help, and advice on a mistyped name."""

from difflib import get_close_matches

from stilltrue.cli import printing
from stilltrue.commands import COMMANDS, GROUPS, PROGRAM, TOPICS, Command, subcommands


def topics() -> dict[str, list[Command]]:
    """Return each topic's top-level commands."""
    return {title: [each for each in commands if " " not in each.name] for title, commands in TOPICS.items()}


def examples(command: Command) -> str:
    return "\nexamples:\n" + "".join(f"  stilltrue {line}\n" for line in command.examples)


def listing(group: str) -> str:
    """Return the help of a group of commands. The group "" is the top level."""
    program = f"stilltrue {group}".strip()
    parent = COMMANDS[group] if group else PROGRAM
    sections = {"Commands": list(subcommands(group).values())} if group else topics()
    text = f"usage: {program} COMMAND ...\n\n{parent.description}\n{examples(parent)}"
    for title, commands in sections.items():
        text += f"\n{printing.paint(f'{title}:', 'strong')}\n"
        text += "".join(f"  {each.name.split()[-1]:12}{each.summary}\n" for each in commands)
    return f"{text}\n'{program} COMMAND --help' gives a command's options and examples.\n"


def suggestion(group: str, typed: str) -> str:
    """Return advice for someone who typed a command that does not exist."""
    meant = []
    if not group:
        if typed.lstrip("-").lower() in ("v", "version"):
            return "did you mean '--version'?"
        meant = [f"{each} {typed}" for each in GROUPS if typed in subcommands(each)]
    meant = meant or get_close_matches(typed, subcommands(group), 1)
    if meant:
        return f"did you mean {' or '.join(map(repr, meant))}?"
    program = f"stilltrue {group}".strip()
    return f"see '{program} --help'"
