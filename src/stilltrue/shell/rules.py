"""Decides whether a rule, such as `git push --force`, covers a run, however its options are given."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Literal

from stilltrue.base.paths import ON_WINDOWS, normpath, slashed
from stilltrue.errors import InputError
from stilltrue.shell.expansion import expand
from stilltrue.shell.parser import Parser
from stilltrue.shell.programs import program_name
from stilltrue.shell.records import Arg, Run, path_doubt

# A hook loads the option reader and its tables only once a rule's arguments have to be compared.
if TYPE_CHECKING:
    from stilltrue.shell.options import Options

Match = Literal["yes", "maybe", "no"]


class _Wildcard(Arg):
    """This is a word of a rule, such as `deploy*`, that stands for every word of that form."""

    def after(self, length: int) -> Arg:
        return _Wildcard(self.known_text[length:], pattern=self.pattern[length:])


def check_rule(rule: str) -> None:
    """Raise InputError unless the rule is one simple command, of literal words and wildcards."""
    words = _rule_words(rule)
    if mistake := next(_typing_mistakes(rule), ""):
        raise InputError(f"The shell rule {rule!r} {mistake}.")
    if words[0].pattern == "*":
        raise InputError(f"The shell rule {rule!r} names no program. To cover every one, set a `default`.")
    if set(words[0].pattern.rpartition("/")[0]) & set("*?["):
        raise InputError(f"The shell rule {rule!r} has a wildcard in a program's folder. Name the folder.")
    if words[-1].pattern == "*":
        raise InputError(
            f"The shell rule {rule!r} ends with a wildcard that adds nothing. "
            "Leave it out, as a rule covers any further arguments, or quote it."
        )
    for word in words:
        if word.pattern.startswith("-") and set(word.pattern.partition("=")[0]) & set("*?["):
            raise InputError(
                f"The shell rule {rule!r} has a wildcard in an option's name. Write a rule for each option."
            )


def _typing_mistakes(rule: str) -> Iterator[str]:
    """Describe each mistake that would leave a rule that loads but matches nothing."""
    if rule.startswith("-"):
        yield "starts with a dash; begin with a program, and put a space after a list's dash"
    if any(char.isspace() and not char.isascii() for char in rule):
        yield "has a no-break or other special space; type a plain one"
    for word in rule.split():
        if word.startswith(tuple("\u2010\u2011\u2013\u2014\u2212\u2018\u201c\u201e")):
            yield "has a typographic dash or quote; type a plain one"
        if word.endswith(",") and "'" not in rule and '"' not in rule:
            yield "has a comma; write several rules as a list in brackets, or quote that word"


def match(rule: str, run: Run) -> Match:
    """Match an ask or deny rule. It is "maybe" where an argument that is not understood could decide."""
    program, *wanted = _rule_words(rule)
    if not _names(program, run):
        return "no"
    if not wanted:
        return "yes"
    return _compare(_base_name(run.program), wanted, list(run.details))


def allows(rule: str, run: Run) -> bool:
    """Match an allow rule, which needs a certain match and nothing that puts the run in doubt."""
    program, *wanted = _rule_words(rule)
    path = slashed(program.value or "")
    # A rule such as `npx wrangler dev` allows the command that it spells out, and `npx` alone does not.
    if run.runner and run.program in rule.lower() and allows(rule, run.runner):
        named = (_base_name(word.known_text).partition("@")[0] for word in (program, *wanted))
        if run.program.lower() in named:
            return True
    if isinstance(program, _Wildcard):
        folder, slash, name = program.pattern.rpartition("/")
        typed = run.path.rpartition("/")[2] or run.program
        if not (fnmatchcase(typed, name) if run.path else _names(program, run)):
            return False
        path = folder + slash + typed
    if program_name(path) != run.program:
        return False
    if path_doubt(path):
        if ".." in run.path.split("/") and path != run.path:
            return False
        if _file(path) != _file(run.path) or run.doubt != path_doubt(run.path):
            return False
    elif run.doubt:
        return False
    if any(f"--no-{arg.value[2:]}" in run.args for arg in wanted if arg.value and arg.value[:2] == "--"):
        return False
    if _begin_alike(wanted, run.details):
        return True
    return _is_certain(run.program, wanted, list(run.details))


def _file(path: str) -> str:
    """Return one spelling for a program's path. Windows ignores its case, and adds `.exe` by itself."""
    return normpath(path).lower().removesuffix(".exe") if ON_WINDOWS else normpath(path)


def leading_words(rule: str, run: Run) -> tuple[Arg, ...] | None:
    """Return the run's first arguments if they are the rule's, in its order."""
    program, *wanted = _rule_words(rule)
    return run.details[: len(wanted)] if _names(program, run) and _begin_alike(wanted, run.details) else None


def _begin_alike(wanted: Sequence[Arg], args: Sequence[Arg]) -> bool:
    return len(args) >= len(wanted) and all(map(_is_certainly, wanted, args))


def _is_certainly(wanted: Arg | None, arg: Arg | None) -> bool:
    """A wildcard allows no option, no word that the shell would expand, and no path that climbs out."""
    if not isinstance(wanted, _Wildcard) or arg is None:
        return (wanted and wanted.value) == (arg and arg.value)
    if arg.value is None or arg.pattern or ".." in arg.value.split("/"):
        return False
    is_same_kind = arg.value.startswith("-") == wanted.pattern.startswith("-")
    return is_same_kind and fnmatchcase(arg.value, wanted.pattern)


def _names(program: Arg, run: Run) -> bool:
    """A wildcard keeps its ending, or `*.exe` would cover every program."""
    if not isinstance(program, _Wildcard):
        return _base_name(program.pattern or program.known_text) == _base_name(run.program)
    pattern = program.pattern.rpartition("/")[2].lower()
    return fnmatchcase(run.program.lower(), pattern) or fnmatchcase(run.typed, pattern)


def _base_name(path: str) -> str:
    return program_name(path).lower()


def _rule_words(rule: str) -> list[Arg]:
    if rule.replace(" ", "").replace("-", "").replace("_", "").isalnum():
        return [Arg(word) for word in rule.split()]
    parser = Parser(rule)
    commands = parser.script().children
    if len(commands) == 1 and not parser.problems and commands[0].text == rule.strip():
        command = commands[0]
        expanded = [expand(word) for word in command.words]
        words = [args[0] for args in expanded if len(args) == 1 and args[0].value is not None]
        is_simple = command.kind == "simple" and not command.assignments and not command.redirects
        if is_simple and words and len(words) == len(expanded) and words[0].value:
            # In `rm -rf /*`, people mean those very characters.
            return [
                _Wildcard(word.value, pattern=word.pattern) if word.pattern not in ("", "/*") else word
                for word in words
            ]
    raise InputError(
        f"The shell rule {rule!r} is not one simple command of literal words. "
        "Give a program and its arguments, such as `git push --force`, with one rule for each command."
    )


def _compare(program: str, wanted: list[Arg], args: list[Arg]) -> Match:
    """Return whether a run's arguments hold those that an ask or deny rule wants."""
    from stilltrue.shell.option_tables import WITH_GOALS

    rule, run = read_options(program, wanted, widen=False), read_options(program, args, widen=True)
    if rule.unlisted and not rule.operands and run.operands and run.operands[0].value:
        # In a rule such as `git --no-verify`, the option is spelled as the run's subcommand spells it.
        under_command = read_options(program, [run.operands[0], *wanted], widen=False)
        rule = rule if under_command.unlisted else under_command
    verdicts = [_has_option(run, name, value) for name, value in rule.given]
    if program in WITH_GOALS:
        verdicts += (_has_goal(goal, run) for goal in rule.operands)
    else:
        verdicts.append(_starts_with(rule.operands, run))
    if "no" in verdicts:
        return "no"
    return "maybe" if "maybe" in verdicts else "yes"


def _is_certain(program: str, wanted: list[Arg], args: list[Arg]) -> bool:
    """Return whether a run's arguments certainly hold those that an allow rule wants."""
    rule, run = read_options(program, wanted, widen=False), read_options(program, args, widen=False)
    count = len(rule.operands)
    if not _begin_alike(rule.operands, run.operands):
        return False
    if count and not _reaches_operands(program, rule, run, args):
        return False
    # An unlisted option has no other spelling, and its letter may be part of another option's value.
    if rule.unlisted and not all(any(_is_certainly(word, arg) for arg in args) for word in wanted):
        return False
    return all(
        any(name == given and _is_certainly(value, its_value) for given, its_value in run.given)
        for name, value in rule.given
    )


def _reaches_operands(program: str, rule: "Options", run: "Options", args: list[Arg]) -> bool:
    """Return whether nothing before the rule's last operand could change how the program reads it."""
    from stilltrue.shell import option_tables

    count = len(rule.operands)
    if rule.perhaps_values or any(index < count for index in run.perhaps_values):
        return False
    last = next((index for index, arg in enumerate(args) if arg is run.operands[count - 1]), len(args))
    if any(arg.splits or arg.pattern for arg in args[:last]):
        return False
    return bool(option_tables.spec_of(program, "")) or last == count - 1


def read_options(program: str, args: list[Arg], widen: bool) -> "Options":
    """Read a program's arguments. `widen` adds the options that others imply, for ask and deny rules."""
    from stilltrue.shell import option_tables
    from stilltrue.shell.options import Options

    if program in option_tables.WHOLE_WORD_OPTIONS:
        args = [Arg("-" + arg.value) if arg.value and _is_single_dash(arg.value) else arg for arg in args]
    head = Options(option_tables.spec_of(program, ""), args, stop_at_operand=True)
    command = (head.operands[0].value or "") if head.operands else ""
    if program == "git" and command:
        options = Options(option_tables.GIT_COMMANDS.get(command, ""), head.operands[1:])
        options.operands.insert(0, head.operands[0])
        options.perhaps_values = {index + 1 for index in options.perhaps_values} | head.perhaps_values
        options.hidden_operands = {index + 1 for index in options.hidden_operands} | head.hidden_operands
        options.given += [(f"git {name}", value) for name, value in head.given]
        options.may_hide_options |= head.may_hide_options or bool(head.operands[0].pattern)
    else:
        options = Options(option_tables.spec_of(program, command), args)
        if program == "git":
            options.given = [(f"git {name}", value) for name, value in options.given]
    aliases = option_tables.SUBCOMMAND_ALIASES.get(program, {})
    if options.operands and (widen or not head.unlisted) and (alias := options.operands[0].value) in aliases:
        options.operands[0] = Arg(aliases[alias])
    if program == "git" and command == "branch":
        meanings = option_tables.BRANCH_SHORTHANDS
        options.given = [(part, arg) for name, arg in options.given for part in meanings.get(name, (name,))]
    if widen:
        implied = option_tables.IMPLIED.get(f"{program} {command}", option_tables.IMPLIED.get(program, {}))
        options.given += [(other, None) for name, other in implied.items() if options.has(name)]
        if (program, command) == ("git", "push"):
            _read_refspecs(options)
    return options


def _is_single_dash(text: str) -> bool:
    return text.startswith("-") and text[1:2].isalpha()


def _read_refspecs(options: "Options") -> None:
    """Read the `+` of `git push origin +main` as --force, and the `:` of `:main` as --delete."""
    for index, arg in enumerate(options.operands):
        text = arg.known_text
        if text.startswith("+"):
            options.given.append(("f", None))
            options.operands[index] = arg.after(1)
        if text.lstrip("+").startswith(":"):
            options.given.append(("d", None))
        options.may_hide_options |= arg.may_be_option


def _has_option(run: "Options", name: str, value: Arg | None) -> Match:
    if value is None and run.has(name):
        return "yes"
    verdicts = [_same_value(value, given) for given in run.values(name)] if value else []
    if "yes" in verdicts:
        return "yes"
    return "maybe" if run.may_hide_options or "maybe" in verdicts else "no"


def _same_value(wanted: Arg, arg: Arg) -> Match:
    if isinstance(wanted, _Wildcard):
        return _fits_wildcard(wanted.pattern, arg)
    text = wanted.value or ""
    if arg.is_number and arg.value is None:
        return "maybe" if text.lstrip("-").isdecimal() else "no"
    if arg.value is None:
        return "maybe" if arg.splits or text.startswith(arg.start) else "no"
    if arg.value == text or (arg.value and normpath(arg.value) == normpath(text)):
        return "yes"
    if arg.pattern:
        return "maybe" if "[" in arg.pattern or fnmatchcase(text, arg.pattern) else "no"
    return "no"


def _fits_wildcard(pattern: str, arg: Arg) -> Match:
    if arg.value and any(fnmatchcase(form, pattern) for form in (arg.value, normpath(arg.value))):
        return "yes"
    if (arg.value is not None and not arg.pattern) or (arg.is_number and pattern[0].isalpha()):
        return "no"
    if arg.value is None and pattern.endswith("*") and fnmatchcase(arg.start, pattern):
        return "yes"
    ours, theirs = _fixed_start(pattern), _fixed_start(arg.pattern or arg.start)
    return "maybe" if arg.splits or ours.startswith(theirs) or theirs.startswith(ours) else "no"


def _fixed_start(pattern: str) -> str:
    return pattern.replace("?", "*").replace("[", "*").partition("*")[0]


def _has_goal(goal: Arg, run: "Options") -> Match:
    verdicts = {_same_value(goal, arg) for arg in run.operands}
    if "yes" in verdicts:
        return "yes"
    return "maybe" if "maybe" in verdicts or run.hidden_operands else "no"


def _starts_with(wanted: list[Arg], run: "Options") -> Match:
    """Return whether the wanted operands come first, where some of the run's may not be operands at all."""
    first = list(map(_same_value, wanted, run.operands))
    if first.count("yes") == len(wanted):
        return "yes"
    reached = {0}  # how many of the wanted operands may have been met
    for index, arg in enumerate(run.operands):
        if arg.splits or index in run.hidden_operands:
            return "maybe" if reached else "no"
        met = {count + 1 for count in reached if _same_value(wanted[count], arg) != "no"}
        may_vanish = arg.may_be_option or index in run.perhaps_values
        reached = met | reached if may_vanish else met
        if len(wanted) in reached:
            return "maybe"
    return "maybe" if reached and run.hidden_operands else "no"
