"""Help, its examples and the reference agree with the parsers."""

import pkgutil
import shlex
from collections import defaultdict
from importlib import import_module
from itertools import takewhile
from pathlib import Path

from stilltrue import cli as package
from stilltrue import commands
from stilltrue.cli import reference
from stilltrue.cli.arguments import load
from stilltrue.commands import COMMANDS, GROUPS, PROGRAM

RUNNABLE = [command for command in COMMANDS.values() if command.name not in GROUPS]


def test_the_reference_is_current():
    is_current = (Path(__file__).parents[2] / "docs/commands.md").read_text() == reference.markdown()
    assert is_current, "regenerate it: python -m stilltrue.cli.reference > docs/commands.md"


def test_help_leads_with_memory(cli):
    titles = [line for line in cli().out.splitlines() if line.endswith(":")]
    assert titles[:2] == ["examples:", "Memory:"]
    assert titles[-3:] == ["Work state:", "Managed sessions:", "Other:"]


def test_every_parser_has_a_row_in_the_table_and_so_a_class_for_the_gate():
    defined = [
        (module.name, name)
        for module in pkgutil.iter_modules(package.__path__)
        for name in vars(import_module(f"stilltrue.cli.{module.name}"))
        if name.endswith("_") and not name.startswith("_")
    ]
    listed = [(each.module, each.name.split()[-1].replace("-", "_") + "_") for each in RUNNABLE]
    assert sorted(defined) == sorted(listed)
    assert {each.gate_class for each in COMMANDS.values()} == {
        commands.FOR_PEOPLE,
        commands.HARMLESS,
        commands.HARMLESS_UNLESS_SHARED,
        commands.BY_EFFECTS,
        commands.NEEDS_RULE,
    }


def test_every_command_has_examples_that_parse():
    for command in (PROGRAM, *COMMANDS.values()):
        assert command.examples
        for example in command.examples:
            assert example.startswith(command.name)
            words = list(takewhile(lambda word: word not in ("<", ">"), shlex.split(example)))
            length = 2 if words[0] in GROUPS else 1
            parser, _ = load(COMMANDS[" ".join(words[:length])])
            parser.read(words[length:])


def test_a_flag_is_a_switch_everywhere_or_nowhere_and_every_argument_is_explained():
    is_switch = defaultdict(set)
    for command in RUNNABLE:
        for argument in load(command)[0].arguments:
            assert argument.help, (command, argument.dest)
            for flag in argument.option_strings:
                is_switch[flag].add(argument.nargs == 0)
    # `gate approve --session` is a switch, because the request knows its session.
    assert [flag for flag, kinds in is_switch.items() if len(kinds) > 1] == ["--session"]


def test_a_command_that_does_not_exist_leads_to_the_one_that_was_meant(cli):
    for typed, meant in (
        ("recal", "'recall'"),
        ("approve", "'gate approve'"),
        ("resume", "'task resume' or 'session resume'"),
        ("version", "'--version'"),
    ):
        assert cli(typed).err.endswith(f"did you mean {meant}?\n")
