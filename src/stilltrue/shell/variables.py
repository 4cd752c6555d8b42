"""Follows the shell's variables: the values that they may have, and the doubts that setting them raises."""

import os
import re
from collections.abc import Iterable

from stilltrue.base.paths import ON_WINDOWS, expanduser, slashed
from stilltrue.shell.findings import Findings
from stilltrue.shell.parser import FRESH, NAME, is_name
from stilltrue.shell.records import UNKNOWN, Arg, Folders, Listing, gravest_doubt
from stilltrue.shell.selection import Selection

YES = Arg("yes")
ARGUMENTS = "@"  # the name under which `$1`, `$2` and the rest are kept
_MAX_CHOICES = 24
_MAX_COMBINATIONS = 64
# The shell sets these by itself, or does not let them be set.
_SPECIAL = """_ PWD RANDOM SRANDOM SECONDS LINENO UID EUID PPID GROUPS REPLY OPTARG OPTIND MAPFILE DIRSTACK
    FUNCNAME PIPESTATUS HISTCMD SHELLOPTS BASHOPTS BASHPID SHLVL EPOCHSECONDS EPOCHREALTIME status""".split()
# The shell fills these with text that the command chooses.
_ALWAYS_TEXT = ("_", "REPLY", "OPTARG", "MAPFILE", "PWD", "OLDPWD", "DIRSTACK", "FUNCNAME")
# Assigning to these evaluates the value as arithmetic.
_INTEGERS = ("RANDOM", "SRANDOM", "OPTIND", "HISTCMD", "SECONDS")
_INHERITED = (
    "HOME",
    "USER",
    "TMPDIR",
    *(("TEMP", "TMP", "USERPROFILE", "APPDATA", "LOCALAPPDATA") if ON_WINDOWS else ()),
)
_LENGTH_EXPANSION = r"\$\{#\w++(\[[@*]\])?\}"

Choices = tuple[Arg, ...]
State = dict[str, Choices]
Mark = tuple[State, int]


class Arguments(Arg):
    """These are the arguments of a function or a script, or the items of an array, as one value."""

    def __init__(self, words: list[Arg]) -> None:
        super().__init__(None)
        self.words = words

    def _key(self) -> tuple[object, ...]:
        return (ARGUMENTS, *self.words)

    def at(self, index: int) -> Arg:
        """Return one of them. After one that may be several, it is not known which."""
        for word in self.words[: index + 1]:
            if word.splits or word.pattern:
                return Arg(None, listings=word.listings) if word is self.words[-1] else UNKNOWN
        return self.words[index] if index < len(self.words) else Arg("")


class Values:
    """A name that is missing has a value from before the command line, which is not known.

    Beside variables, it keeps other facts that branches can make uncertain, under names such as `export X`.
    """

    def __init__(self) -> None:
        self.state: State = {}
        self.unsteady: set[str] = set()  # names that an assignment may not set as written, or for long
        self._log: list[tuple[str, Choices]] = []  # every assignment so far

    def choices(self, name: str) -> Choices:
        return self.state.get(name, (UNKNOWN,))

    def only(self, name: str) -> Arg:
        """Return the one value that a name has, which is unknown if it may have several."""
        choices = self.choices(name)
        return choices[0] if len(choices) == 1 else UNKNOWN

    def set(self, name: str, choices: Iterable[Arg]) -> None:
        is_steady = name not in self.unsteady and name not in _SPECIAL and not name.startswith("BASH_")
        self.state[name] = _joined(choices) if is_steady else (UNKNOWN,)
        self._log.append((name, self.state[name]))

    def forget(self, *names: str) -> None:
        for name in names:
            self.set(name, [UNKNOWN])

    def exported(self) -> list[str]:
        """Return the variables that the command line may have exported."""
        return [
            key[7:] for key, choices in self.state.items() if key.startswith("export ") and YES in choices
        ]

    def mark(self) -> Mark:
        """Return the present point, from which to `widen`, or whose state to go back to."""
        return dict(self.state), len(self._log)

    def set_since(self, mark: Mark) -> list[str]:
        return list(dict.fromkeys(name for name, _ in self._log[mark[1] :]))

    def widen(self, mark: Mark) -> None:
        """Give each name every value that it has had since the mark, as any step may have been the last."""
        self.state = dict(mark[0])
        for name, choices in self._log[mark[1] :]:
            self.state[name] = _joined((*self.choices(name), *choices))

    def merge(self, states: list[State]) -> None:
        """Go on from the end of any one of several branches."""
        names = dict.fromkeys(name for state in states for name in state)
        self.state = {
            name: _joined(choice for state in states for choice in state.get(name, (UNKNOWN,)))
            for name in names
        }

    def combinations(self, text: str) -> list[State]:
        """Return a state for each way to give one value to each variable that this text may use."""
        states = [self.state]
        for name, choices in self.state.items():
            is_used = len(choices) > 1 and (f"${name}" in text or f"${{{name}" in text)
            if is_used and len(states) * len(choices) <= _MAX_COMBINATIONS:
                states = [state | {name: (choice,)} for state in states for choice in choices]
        return states


def _joined(values: Iterable[Arg]) -> Choices:
    """Return the values without repeats. Too many become one that stands for them all."""
    choices = tuple(dict.fromkeys(values))
    if len(choices) <= _MAX_CHOICES:
        return choices
    if all(each.is_number for each in choices):
        return (Arg.number(),)
    if any(not each.value or each.value.startswith("-") for each in choices):
        return (UNKNOWN,)
    names = (Listing(each, Selection(depth=0), folders=True, itself=True) for each in choices)
    return (Arg(None, listings=tuple(names)),)


class Variables:
    """This is the part of a walk that sets and reads variables."""

    def __init__(self, project: str) -> None:
        self._project = project
        self.found = Findings()
        self.doubt = ""  # about everything that runs from here on
        self.assigned: set[str] = set()
        self.text_variables: set[str] = set()  # variables that may hold something other than a number
        self.values = Values()
        self.exports_all = False
        self.may_be_zsh = not os.environ.get("SHELL", "").endswith("bash")
        self.splits_oddly = False
        self.passed: dict[str, str | None] = {}  # the variables of the command that runs those being visited

    def distrust(self, why: str) -> None:
        """Put every later command in doubt, so that no rule allows it."""
        self.doubt = gravest_doubt(self.doubt, why)

    def exported(self) -> dict[str, str | None]:
        """Return the variables that the command line has set for the next command."""
        names = [*(name for name in self.passed if name in self.values.state), *self.values.exported()]
        return self.passed | {name: self.values.only(name).value for name in names}

    def environment(self) -> State:
        names = [name for name in self.values.exported() if self.values.only(f"export {name}") == YES]
        return {key: self.values.choices(key) for name in names for key in (name, f"export {name}")}

    def assign(self, name: str, values: list[Arg], lasts: bool = True, folders: Folders = ()) -> str:
        """Record that a variable takes one of these values, and return the doubt that this raises."""
        from stilltrue.shell.settings import variable_doubt

        if not is_name(name):
            self.found.not_understood("a variable's name is an expansion or has a subscript")
            return ""
        self.assigned.add(name)
        self.values.set(name, values)
        if self.exports_all:
            self.values.set(f"export {name}", [YES, UNKNOWN])
        if not all(value.is_number or value.value == "" for value in values):
            self.text_variables.add(name)
            if name in _INTEGERS:
                self.evaluate_arithmetic(name)
        if name == "path" and not self.may_be_zsh:  # there it is another name of PATH
            return ""
        self.splits_oddly |= name == "IFS"
        doubt = gravest_doubt(*(variable_doubt(name, value, folders, self._project) for value in values))
        if lasts:
            self.distrust(doubt)
        return doubt

    def evaluate_arithmetic(self, expression: str) -> None:
        """Record what an arithmetic expression sets, and whether it can run commands.

        Bash evaluates a variable's text in turn, and runs any substitution in a subscript there.
        """
        expression = re.sub(_LENGTH_EXPANSION, "0", expression)
        names = re.findall(r"[A-Za-z_]\w*", expression)
        if "\\" in expression or self.expands_text(expression) or self._any_holds_text(names):
            self.found.not_understood("arithmetic on text that is not known to be a number can run commands")
        if re.search(r"(?<![=!<>])=(?!=)|<<=|>>=|\+\+|--", expression):
            for name in set(names):
                # Only an assignment that comes first is sure to be made.
                is_set = re.match(rf"\s*{name}\s*=(?!=)", expression)
                earlier = self.values.choices(name)
                self.assign(name, [Arg.number()])
                if not is_set:
                    self.values.set(name, [*earlier, Arg.number()])

    def expands_text(self, source: str) -> bool:
        """Return whether an expansion in this source may yield text of the command's own choosing."""
        source = re.sub(_LENGTH_EXPANSION, "0", source.replace("\\\n", ""))
        if re.search(r"`|\$\((?!\()|\$\{?[0-9@*']|\$\{\w++[^}]", source):
            return True
        return self._any_holds_text(re.findall(r"\$\{?(\w+)", source))

    def _any_holds_text(self, names: list[str]) -> bool:
        return any(
            name in self.text_variables or name in _ALWAYS_TEXT or name.startswith("BASH_") for name in names
        )

    def value_of(self, expansion: str, folders: Folders) -> Arg:
        """Return the value of an expansion such as `$name`, `${name%.txt}` or `$((1 + 1))`."""
        if expansion.startswith(("$((", "${#")) or expansion in ("$?", "$#"):
            return Arg.number()
        if not expansion.startswith("${"):
            return self._variable(expansion[1:], folders) if expansion.startswith("$") else UNKNOWN
        inside = expansion[2:-1]
        name = inside[: next((at for at, char in enumerate(inside) if not is_name("_" + char)), len(inside))]
        if name == inside:
            return self._variable(name, folders)
        from stilltrue.shell import substitutions

        value = self._variable(name, folders)
        if name == "TMPDIR" and value is UNKNOWN and name not in self.assigned and inside[6:8] == ":-":
            value = Arg("")
        return substitutions.with_operator(value, inside[len(name) :])

    def _variable(self, name: str, folders: Folders) -> Arg:
        if name.isdecimal() and len(name) < 4 and int(name):
            arguments = self.values.only(ARGUMENTS)
            return arguments.at(int(name) - 1) if isinstance(arguments, Arguments) else UNKNOWN
        if name in self.assigned:
            return self.values.only(name)
        if name in _INHERITED and os.environ.get(name):
            return Arg(slashed(os.environ[name]))
        if name == "HOME" and ON_WINDOWS:  # Both of its shells set that for themselves.
            return Arg(expanduser("~"))
        if name in ("$", "RANDOM"):
            return Arg.of_parts([(FRESH, "00000")])
        if name == "!":
            return Arg.of_parts([(NAME, "$!")])
        return Arg(folders[0]) if name == "PWD" and len(folders) == 1 else UNKNOWN
