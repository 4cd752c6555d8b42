"""Edits the text of a contract that loads, so that whatever an edit does not concern keeps its bytes."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from stilltrue.base import yamltext
from stilltrue.errors import InputError
from stilltrue.gate.contract import yaml_node

Keys = tuple[str, ...]

_WIDTH = 110
_GAP = b"\0"
"""This stands where something was taken out, until its line has been tidied. No contract has one."""


def quoted(text: str) -> str:
    """Return a text as YAML that suits any list, with quotes only where it needs them."""
    is_plain = re.fullmatch(r"(?:[A-Za-z/~]|\.+/|\.[a-z])(?:[ :]?[\w./*=@+-])*", text, re.ASCII)
    return text if is_plain and yamltext.load(text) == text else json.dumps(text, ensure_ascii=False)


class ContractText:
    """A value that has an anchor, or is an alias, is shared with another place.

    Nothing is taken out of one, and an attempt to add to one raises InputError.
    """

    def __init__(self, text: str) -> None:
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._set(text.encode())

    @property
    def text(self) -> str:
        return self._data.decode()

    def has(self, keys: Keys) -> bool:
        return self._pair(keys) is not None

    def source(self, keys: Keys) -> str:
        """Return a key and its value as they are written, without the key's indentation."""
        pair = self._pair(keys)
        indent = " " * pair.start_point[1] if pair else ""
        return _text(pair).rstrip().replace(f"\n{indent}", "\n")

    def items(self, keys: Keys) -> list[str]:
        """Return each item of a list as it is written."""
        items = _members(self._value(keys))
        return [_text(_members(each)[0] if each.type == "block_sequence_item" else each) for each in items]

    def put(self, keys: Keys, source: str, *, comment: str = "", before: str = "") -> None:
        """Add a key and its value, given as YAML, to a mapping. It goes last, or before another key."""
        mapping = self._value(keys)
        if mapping is None or not mapping.type.endswith("_mapping"):
            raise _not_editable(keys)
        if mapping.type == "flow_mapping":
            pair = json.dumps(yamltext.load(source), ensure_ascii=False)[1:-1]
            self._append_in_brackets(mapping, pair)
            return
        lines = [*([f"# {comment}"] if comment else []), *source.split("\n")]
        indent = " " * mapping.start_point[1]
        if following := self._pair((*keys, before)):
            # The comments right above a key belong to it, unless they head the file.
            at = self._line_start(following.start_byte)
            above = re.search(rb"(?m)^(?:[ \t]*#.*\n)*\Z", self._data[:at])
            at = above.start() if above and above.start() else at
            self._insert_lines(at, [*(indent + line for line in lines), ""])
        else:
            self._insert_lines(self._line_after(mapping), [indent + line for line in lines])

    def add(self, keys: Keys, items: Sequence[str], comment: str = "") -> None:
        """Add items, given as YAML, to the end of a list. The list and its mapping are made if need be."""
        if not items:
            return
        if not self.has(keys):
            missing = keys[-1:] if self.has(keys[:-1]) or len(keys) == 1 else keys[-2:]
            self.put(keys[: -len(missing)], ":\n  ".join(missing) + ": []")
        found = self._value(keys)
        if found is not None and found.type in ("plain_scalar", "single_quote_scalar", "double_quote_scalar"):
            lone = quoted(str(yamltext.load(_text(found))))
            self._replace(found.start_byte, found.end_byte, f"[{lone}]")
            found = self._value(keys)
        remark = [f"# {comment}"] if comment else []
        if found is not None and found.type == "block_sequence":
            lines = (*remark, *(f"- {each}" for each in items))
            self._insert_lines(self._line_after(found), [" " * found.start_point[1] + each for each in lines])
        elif found is not None and found.type == "flow_sequence":
            self._add_in_brackets(keys, items, remark)
        else:
            raise _not_editable(keys)

    def remove(self, keys: Keys, places: Collection[int], comments: Collection[str] = ()) -> None:
        """Take items out of a list by their places, and those of these comments that then head no item."""
        found, pair = self._value(keys), self._pair(keys)
        if not places or found is None:
            return
        is_list = found.type.endswith("_sequence")
        items = _members(found) if is_list else [found]
        going = [each for at, each in enumerate(items) if at in places]
        staying = [each for each in items if each not in going]
        remarks = [each for each in found.named_children if each.type == "comment"]
        for remark, end in zip(
            remarks, [*(each.start_byte for each in remarks), len(self._data)][1:], strict=True
        ):
            heads_one = any(remark.start_byte < each.start_byte < end for each in staying)
            if _text(remark).rstrip() in comments and not heads_one:
                going.append(remark)
        if not staying and all(each in going for each in remarks) and len(_members(pair.parent)) > 1:
            self._take_out([pair])
        elif not staying and found.type != "flow_sequence":
            self._replace(pair.start_byte, _end(found), f"{keys[-1]}: []")
        else:
            self._take_out(going)

    def _add_in_brackets(self, keys: Keys, items: Sequence[str], remark: list[str]) -> None:
        found = self._value(keys)
        line = self._data[self._line_start(found.end_byte) : found.end_byte - 1]
        joined = ", ".join(items)
        # Only the value of a key that starts its line is opened up into several lines.
        is_nested = self._pair(keys).type == "flow_pair"
        if line.strip() and (is_nested or (not remark and len(line) + len(joined) + 3 <= _WIDTH)):
            self._append_in_brackets(found, joined)
            return
        indent = " " * self._pair(keys).start_point[1]
        if _members(found) and _before_closing(found).type != ",":
            self._replace(_members(found)[-1].end_byte, _members(found)[-1].end_byte, ",")
        if line.strip():
            end = self._value(keys).end_byte - 1
            self._replace(len(self._data[:end].rstrip()), end, f"\n{indent}")
            found = self._value(keys)
            if _members(found) and (first := _members(found)[0]).start_point[0] == found.start_point[0]:
                self._replace(found.start_byte + 1, first.start_byte, f"\n{indent}  ")
        lines = (*remark, *_wrapped(items, _WIDTH - len(indent) - 2))
        at = self._line_start(self._value(keys).end_byte)
        self._insert_lines(at, [f"{indent}  {each}" for each in lines])

    def _append_in_brackets(self, node: Any, text: str) -> None:
        members = _members(node)
        at = members[-1].end_byte if members else node.start_byte + 1
        self._replace(at, at, f", {text}" if members else text)

    def _take_out(self, nodes: Sequence[Any]) -> None:
        data = self._data
        for node in sorted(nodes, key=lambda each: -each.start_byte):
            end = node.start_byte + len(node.text.rstrip()) if node.type == "comment" else _end(node)
            data = data[: node.start_byte] + _GAP + re.sub(rb"\A[ \t]*,?[ \t]*", b"", data[end:], count=1)
        data = re.sub(rb"(?m)^[ \t]*\0+\r?(?:\n|\Z)", b"", data)
        data = re.sub(rb",[ \t]*\0+(?=[\]}])|[ \t]*\0+(?=\r?\n|\Z)", b"", data)
        self._set(data.replace(_GAP, b""))

    def _pair(self, keys: Keys) -> Any:
        mapping = self._value(keys[:-1])
        pairs = (each for each in _members(mapping) if each.type.endswith("_pair"))
        named = (each for each in pairs if _text(each.child_by_field_name("key")).strip("'\"") == keys[-1])
        return next(named, None)

    def _value(self, keys: Keys) -> Any:
        if keys:
            node = (pair := self._pair(keys)) and pair.child_by_field_name("value")
        else:
            node = next(
                (each for top in _members(self._root) for each in _members(top) if "node" in each.type), None
            )
        inside = _members(node)
        return inside[0] if len(inside) == 1 and inside[0].type != "alias" else None

    def _line_start(self, at: int) -> int:
        return self._data.rfind(b"\n", 0, at) + 1

    def _line_after(self, node: Any) -> int:
        return self._data.find(b"\n", _end(node)) + 1 or len(self._data)

    def _insert_lines(self, at: int, lines: Sequence[str]) -> None:
        """A file that has no last newline gets none."""
        text = "\n".join(lines)
        self._replace(at, at, f"{text}\n" if at == self._line_start(at) else f"\n{text}")

    def _replace(self, start: int, end: int, text: str) -> None:
        self._set(self._data[:start] + text.replace("\n", self._newline).encode() + self._data[end:])

    def _set(self, data: bytes) -> None:
        self._data, self._root = data, yaml_node.syntax_tree(data.decode())


def _not_editable(keys: Keys) -> InputError:
    return InputError(f"{'.'.join(keys) or 'the contract'} has a YAML anchor or alias, or is no plain list")


def _members(node: Any) -> list[Any]:
    return [each for each in node.named_children if each.type != "comment"] if node else []


def _text(node: Any) -> str:
    return node.text[: _end(node) - node.start_byte].decode() if node else ""


def _end(node: Any) -> int:
    """Return where a value ends. The parser counts the comments and blank lines after a block as its own."""
    while node.type.startswith("block_") and node.type != "block_scalar" and _members(node):
        node = _members(node)[-1]
    return int(node.start_byte + len(node.text.rstrip()))


def _before_closing(node: Any) -> Any:
    return [each for each in node.children if each.type != "comment"][-2]


def _wrapped(items: Sequence[str], width: int) -> Iterator[str]:
    line = ""
    for item in items:
        if line and len(line) + len(item) + 2 > width:
            yield line
            line = ""
        line = f"{line} {item},".lstrip()
    yield line
