"""Comparing a rule's arguments with a run's, whatever their order and spelling."""

import os

from stilltrue.shell.options import Options
from stilltrue.shell.records import Arg
from stilltrue.shell.rules import Match
from stilltrue.shell.spellings import (
    BRANCH_SHORTHANDS,
    GIT_COMMANDS,
    IMPLIED,
    SUBCOMMAND_ALIASES,
    WHOLE_WORD_OPTIONS,
    WITH_GOALS,
    spelling_of,
)


def compare(program: str, wanted: list[Arg], args: list[Arg]) -> Match:
    rule, run = _read(program, wanted, widen=False), _read(program, args, widen=True)
    if rule.unlisted and not rule.operands and run.operands and run.operands[0].value:
        # In a rule such as `git --no-verify`, the option is spelled as the run's subcommand spells it.
        under_command = _read(program, [run.operands[0], *wanted], widen=False)
        rule = rule if under_command.unlisted else under_command
    verdicts = [_has(run, name, value) for name, value in rule.given]
    if program in WITH_GOALS:
        verdicts += (_among(goal, run) for goal in rule.operands)
    else:
        verdicts.append(_leads(rule.operands, run))
    return "no" if "no" in verdicts else "maybe" if "maybe" in verdicts else "yes"


def is_certain(program: str, wanted: list[Arg], args: list[Arg]) -> bool:
    rule, run = _read(program, wanted, widen=False), _read(program, args, widen=False)
    count = len(rule.operands)
    if [arg.value for arg in rule.operands] != [arg.value for arg in run.operands[:count]]:
        return False
    if count and not _reaches_operands(program, rule, run, args):
        return False
    # An unlisted option has no other spelling, and its letter may be part of another option's value.
    typed = [arg.value for arg in args]
    if rule.unlisted and not all(arg.value in typed for arg in wanted):
        return False
    given = [(name, value and value.value) for name, value in run.given]
    return all((name, value and value.value) in given for name, value in rule.given)


def _reaches_operands(program: str, rule: Options, run: Options, args: list[Arg]) -> bool:
    """Whether nothing before the rule's last operand could make the program read it as something else."""
    count = len(rule.operands)
    if rule.perhaps_values or any(index < count for index in run.perhaps_values):
        return False
    last = next((index for index, arg in enumerate(args) if arg is run.operands[count - 1]), len(args))
    if any(arg.splits or arg.pattern for arg in args[:last]):
        return False
    return bool(spelling_of(program, "")) or last == count - 1


def _read(program: str, args: list[Arg], widen: bool) -> Options:
    """Read the arguments. Widening adds the options that others imply, for ask and deny rules."""
    if program in WHOLE_WORD_OPTIONS:
        args = [Arg("-" + arg.value) if arg.value and _is_single_dash(arg.value) else arg for arg in args]
    head = Options(spelling_of(program, ""), args, stop_at_operand=True)
    command = (head.operands[0].value or "") if head.operands else ""
    if program == "git" and command:
        options = Options(GIT_COMMANDS.get(command, ""), head.operands[1:])
        options.operands.insert(0, head.operands[0])
        options.perhaps_values = {index + 1 for index in options.perhaps_values} | head.perhaps_values
        options.given += [(f"git {name}", value) for name, value in head.given]
        options.open |= head.open or bool(head.operands[0].pattern)
    else:
        options = Options(spelling_of(program, command), args)
        if program == "git":
            options.given = [(f"git {name}", value) for name, value in options.given]
    if widen or not head.unlisted:
        options.operands[:1] = _unaliased(program, options.operands[:1])
    if program == "git" and command == "branch":
        options.given = [
            (part, value) for name, value in options.given for part in BRANCH_SHORTHANDS.get(name, (name,))
        ]
    if widen:
        implied = IMPLIED.get(f"{program} {command}", IMPLIED.get(program, {}))
        options.given += [(other, None) for name, other in implied.items() if options.has(name)]
        if (program, command) == ("git", "push"):
            _read_refspecs(options)
    return options


def _is_single_dash(text: str) -> bool:
    return text.startswith("-") and text[1:2].isalpha()


def _unaliased(program: str, first: list[Arg]) -> list[Arg]:
    names = SUBCOMMAND_ALIASES.get(program, {})
    return [Arg(names[arg.value]) if arg.value in names else arg for arg in first]


def _read_refspecs(options: Options) -> None:
    for index, arg in enumerate(options.operands):
        text = arg.start if arg.value is None else arg.value
        if text.startswith("+"):
            options.given.append(("f", None))
            options.operands[index] = arg.after(1)
        if text.lstrip("+").startswith(":"):
            options.given.append(("d", None))
        options.open |= arg.may_be_option


def _has(run: Options, name: str, value: Arg | None) -> Match:
    if value is None and run.has(name):
        return "yes"
    verdicts = [_same(value, given) for given in run.values(name)] if value else []
    return "yes" if "yes" in verdicts else "maybe" if run.open or "maybe" in verdicts else "no"


def _same(wanted: Arg, arg: Arg) -> Match:
    text = wanted.value or ""
    if arg.value is None:
        return "maybe" if arg.splits or text.startswith(arg.start) else "no"
    if arg.value == text or (arg.value and os.path.normpath(arg.value) == os.path.normpath(text)):
        return "yes"
    if arg.pattern:
        from fnmatch import fnmatchcase

        return "maybe" if "[" in arg.pattern or fnmatchcase(text, arg.pattern) else "no"
    return "no"


def _among(goal: Arg, run: Options) -> Match:
    verdicts = {_same(goal, arg) for arg in run.operands}
    return "yes" if "yes" in verdicts else "maybe" if "maybe" in verdicts or _hides_operands(run) else "no"


def _hides_operands(run: Options) -> bool:
    return any(value.splits for _, value in run.given if value)


def _leads(wanted: list[Arg], run: Options) -> Match:
    """Whether the wanted operands come first, where some of the run's may not be operands at all."""
    first = run.operands[: len(wanted)]
    if len(first) == len(wanted) and all(_same(*pair) == "yes" for pair in zip(wanted, first, strict=True)):
        return "yes"
    reached = {0}  # how many of the wanted operands may have been met
    for index, arg in enumerate(run.operands):
        if arg.splits:
            return "maybe" if reached else "no"
        met = {count + 1 for count in reached if _same(wanted[count], arg) != "no"}
        may_vanish = arg.may_be_option or index in run.perhaps_values
        reached = met | reached if may_vanish else met
        if len(wanted) in reached:
            return "maybe"
    return "maybe" if _hides_operands(run) else "no"
