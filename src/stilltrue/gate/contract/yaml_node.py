"""Reads the values of a contract. A fault says where it is, and `located` adds the line."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import date
from decimal import Decimal, InvalidOperation
from typing import Any, NamedTuple, NoReturn

from stilltrue.base import clock, yamltext
from stilltrue.errors import InputError
from stilltrue.gate.contract.argument_types import LARGEST_EXPONENT

_EXACT_DIGITS = 15
_UNQUOTED_NUMBER = r"""(?<![^\s\[,])[-+]?\.?[0-9][\w.+-]*+(?=[ \t]*(?:[,\]}#\n]|\Z))"""
_UNSEEN = r"[\0-\x08\x0e-\x1f\x7f\u200b\u2060\ufeff]"
_CURLY_QUOTED = r"(?s)[\u2018\u201c\u201e].*[\u2019\u201c\u201d]"


class ContractError(InputError):
    def __init__(self, keys: tuple[str | int, ...], problem: str) -> None:
        super().__init__(problem)
        self.keys = keys


class YamlNode(NamedTuple):
    value: Any
    keys: tuple[str | int, ...] = ()
    respelled: frozenset[str] = frozenset()
    """The numbers in its document that YAML does not give back as typed, as `007` becomes `7`."""

    @classmethod
    def parsed(cls, text: str) -> "YamlNode":
        """Parse YAML text, or raise ValueError."""
        return cls(yamltext.load(text), (), frozenset(_respelled(text)))

    @property
    def where(self) -> str:
        steps = (f"[{key}]" if isinstance(key, int) else f".{key}" for key in self.keys)
        return "".join(steps).removeprefix(".")

    def fail(self, problem: str) -> NoReturn:
        raise ContractError(self.keys, f"{self.where or 'the contract'} {problem}")

    def items(self) -> Iterator[tuple[str, "YamlNode"]]:
        if not isinstance(self.value, dict):
            self.fail("must be a mapping")
        for key, value in self.value.items():
            if not isinstance(key, str) or not key.strip():
                self.fail(f"has the key {key!r}, which is not a name; quote it")
            node = YamlNode(value, (*self.keys, key), self.respelled)
            node.require_plain(key)
            yield key, node

    def mapping(self, known: Collection[str]) -> dict[str, "YamlNode"]:
        """A key with no value is a mistake too: a limit that was left blank must not mean no limit."""
        found = dict(self.items())
        for key, node in found.items():
            if key == "<<":
                node.fail("is a merge key, which YAML 1.2 does not have; use an alias for a whole value")
            if key not in known:
                from difflib import get_close_matches

                close = get_close_matches(key, known, 1)
                advice = f"did you mean '{close[0]}'?" if close else f"use {', '.join(known)}"
                node.fail(f"is an unknown key; {advice}")
            if node.value is None:
                node.fail("has no value")
        return found

    def as_list(self) -> list["YamlNode"]:
        """A lone value counts as a list of one."""
        if isinstance(self.value, list):
            return [YamlNode(each, (*self.keys, at), self.respelled) for at, each in enumerate(self.value)]
        return [self]

    def text(self) -> str:
        if not isinstance(self.value, str) or not self.value.strip():
            self.fail("must be text")
        return self.value.strip()

    def require_plain(self, name: str) -> None:
        """A name that only looks like the one that was meant would match nothing, and so deny nothing."""
        if unseen := re.search(_UNSEEN, name):
            self.fail(f"has the invisible character U+{ord(unseen[0]):04X}; remove it")
        if re.fullmatch(_CURLY_QUOTED, name):
            self.fail("is in typographic quotes; type plain ones")

    def switch(self) -> bool:
        if not isinstance(self.value, bool):
            self.fail("must be true or false")
        return self.value

    def choice(self, *choices: str) -> str:
        if not isinstance(self.value, str) or self.value.strip().lower() not in choices:
            self.fail(f"must be one of {', '.join(choices)}")
        return self.value.strip().lower()

    def number(self) -> str:
        try:
            number = Decimal(str(self.value)) if type(self.value) in (int, float, str) else None
        except InvalidOperation:
            number = None
        if number is None or not number.is_finite() or abs(number.adjusted()) >= LARGEST_EXPONENT:
            self.fail("must be a number, written plainly, such as 50000 or 0.25")
        if isinstance(self.value, float) and len(number.normalize().as_tuple().digits) > _EXACT_DIGITS:
            self.fail("has more digits than YAML keeps exactly; put it in quotes")
        return f"{number:f}" if abs(number.adjusted()) < 100 else str(number)

    def seconds(self) -> int:
        seconds = clock.duration(self.value) if isinstance(self.value, str) else None
        if seconds is None:
            self.fail(f"must be {clock.DURATION_FORM}")
        return seconds

    def day(self) -> str:
        try:
            return date.fromisoformat(self.text()).isoformat()
        except ValueError:
            self.fail("must be a date such as 2030-01-31")


def _respelled(text: str) -> Iterator[str]:
    for typed in set(re.findall(_UNQUOTED_NUMBER, text)):
        if not re.fullmatch(r"0|-?[1-9][0-9]*|[0-9]+-[0-9-]+", typed):
            with suppress(ValueError):
                if (read := str(yamltext.load(typed))) != typed:
                    yield read


def located(file: str, text: str, error: Exception) -> InputError:
    line = _line(text, error)
    return InputError(f"{file}{f', line {line}' if line else ''}: {error}")


def syntax_tree(text: str) -> Any:
    """Return the root of a text's syntax tree, or None for nesting so deep that it would overrun a buffer."""
    import tree_sitter
    import tree_sitter_yaml

    if re.search(r"(?m)^(?:[ \t]|[?:-][ \t]){100}", text):
        return None
    parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_yaml.language()))
    return parser.parse(text.encode()).root_node


def key_lines(text: str) -> dict[tuple[str | int, ...], int]:
    """Return the line of each key and list item, by the keys that lead to it, in lower case."""
    places = _places(root, ()) if (root := syntax_tree(text)) else ()
    return {lowered(keys): line for keys, line in places}


def lowered(keys: tuple[str | int, ...]) -> tuple[str | int, ...]:
    return tuple(key.lower() if isinstance(key, str) else key for key in keys)


def _line(text: str, error: Exception) -> int:
    repeated = re.search(r"duplicate mapping key: '(.*)'", str(error))
    if not repeated and not isinstance(error, ContractError):
        return 0
    if not (root := syntax_tree(text)):
        return 0
    seen: dict[tuple[str | int, ...], int] = {}
    for keys, line in _places(root, ()):
        if repeated and keys in seen and str(keys[-1]) == repeated[1]:
            return line
        seen.setdefault(keys, line)
    keys = error.keys if isinstance(error, ContractError) else ()
    lines = (seen[keys[:end]] for end in range(len(keys), 0, -1) if keys[:end] in seen)
    return next(lines, 0 if repeated else 1)


def _places(node: Any, keys: tuple[str | int, ...]) -> Iterator[tuple[tuple[str | int, ...], int]]:
    """Yield each key and list item, with its line."""
    children = [child for child in node.named_children if child.type != "comment"]
    for at, child in enumerate(children):
        inner = keys
        if child.type.endswith("_pair") and (key := child.child_by_field_name("key")):
            inner = (*keys, key.text.decode(errors="replace").strip("'\""))
        elif node.type.endswith("_sequence"):
            inner = (*keys, at)
        if inner != keys:
            yield inner, child.start_point[0] + 1
        yield from _places(child, inner)
