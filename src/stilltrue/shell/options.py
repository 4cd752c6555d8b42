"""Reads a program's options as getopt does.

A spec lists a program's options, such as `r|R|recursive t|target-directory= i|in-place?`. The first name
stands for the others, `=` marks one that takes a value, and `?` one whose value must be attached. A word
after a single dash is listed with that dash, as in `-pl|projects=`.
"""

from collections.abc import Sequence

from stilltrue.shell.records import Arg


class Options:
    """This is a program's arguments, divided into options and operands."""

    def __init__(self, spec: str, args: Sequence[Arg], stop_at_operand: bool = False) -> None:
        self.given: list[tuple[str, Arg | None]] = []
        self.operands: list[Arg] = []
        self.unlisted: list[str] = []  # options that the spec does not have
        self.perhaps_values: set[int] = set()  # operands that follow an unlisted option
        self.hidden_operands: set[int] = set()  # where an unknown value of an option may split into more
        self.dashes: int | None = None  # how many operands come before `--`
        self.may_hide_options = False  # an argument that is not known may hold more of them
        self._names = {
            name: (entry.rstrip("=?").partition("|")[0], entry[-1])
            for entry in spec.split()
            for name in entry.rstrip("=?").split("|")
        }
        self._rest = list(reversed(args))
        self._read(stop_at_operand)

    def has(self, *names: str) -> bool:
        return any(name in names for name, _ in self.given)

    def values(self, *names: str) -> list[Arg]:
        return [value for name, value in self.given if name in names and value is not None]

    def _read(self, stop_at_operand: bool) -> None:
        while self._rest:
            arg, earlier = self._rest.pop(), len(self.given)
            text = arg.known_text
            if arg.value == "--":
                self.dashes = len(self.operands)
                break
            if text.startswith("--") and (arg.value is not None or "=" in text):
                self._long(arg, text)
            elif text.startswith("-") and not text.startswith("--") and len(text) > 1:
                self._short(arg, text)
            else:
                self.may_hide_options |= arg.may_be_option
                self.operands.append(arg)
                if stop_at_operand:
                    break
            if any(value and value.splits for _, value in self.given[earlier:]):
                self.hidden_operands.add(len(self.operands))
            self.may_hide_options |= (arg.splits and arg.may_be_option) or arg.pattern.startswith("-")
        self.operands += reversed(self._rest)

    def _long(self, arg: Arg, text: str) -> None:
        name, equals, _ = text[2:].partition("=")
        value = arg.after(len(name) + 3) if equals else None
        if len(name) > 1 and name in self._names:
            meanings = {self._names[name]}
        else:
            meanings = {self._names[full] for full in self._names if len(full) > 1 and full.startswith(name)}
        if len(meanings) != 1:
            self._unlisted(name, value, may_take_next=not equals)
            return
        canonical, kind = meanings.pop()
        self.given.append((canonical, self._next() if kind == "=" and not equals else value))

    def _short(self, arg: Arg, text: str) -> None:
        if text == arg.value and text in self._names:
            canonical, kind = self._names[text]
            self.given.append((canonical, self._next() if kind == "=" else None))
            return
        for end, letter in enumerate(text[1:], start=2):
            is_last = end == len(text) and arg.value is not None
            if letter not in self._names:
                self._unlisted(letter, None, may_take_next=is_last)
                continue
            canonical, kind = self._names[letter]
            if kind in "=?" and not is_last:
                self.given.append((canonical, arg.after(end)))
                # An attached value that turns out empty makes the option take the next argument.
                self.may_hide_options |= arg.value is None and end == len(text)
                return
            self.given.append((canonical, self._next() if kind == "=" else None))
        self.may_hide_options |= arg.value is None

    def _unlisted(self, name: str, value: Arg | None, may_take_next: bool) -> None:
        self.given.append((name, value))
        self.unlisted.append(name)
        if may_take_next and self._rest and not (self._rest[-1].value or "").startswith("-"):
            self.perhaps_values.add(len(self.operands))

    def _next(self) -> Arg | None:
        if not self._rest:
            return None
        self.may_hide_options |= self._rest[-1].splits and self._rest[-1].may_be_option
        return self._rest.pop()


def with_dashes(name: str) -> str:
    """Return an option as it is typed, such as `-f` or `--force`."""
    return f"-{name}" if len(name) == 1 else f"--{name}"


def short_letters(words: Sequence[str]) -> str:
    """Return the letters of all the short options among some words, for a program that has no spec."""
    return "".join(word[1:] for word in words if word.startswith("-") and not word.startswith("--"))
