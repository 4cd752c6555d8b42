"""Parses with tree-sitter, refusing the input that would crash or stall it."""

import time
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from itertools import accumulate

import tree_sitter
from tree_sitter import Node

from stilltrue.citations.parsing.stream import MAX_SECONDS, Unparsable

_ALWAYS_QUICK_BYTES = 2**15
_MAX_NODES = 1_000_000
_MAX_OPEN_ANGLES = 1000
_MAX_AMBIGUITY = 2000**2
_ALL_BUT_ANGLES = bytes(set(range(256)) - set(b"<>;"))


def parse(grammar: str, source: bytes) -> Node:
    # Each `<` could open type arguments, and keeping all those readings takes quadratic memory.
    if b"<" * _MAX_OPEN_ANGLES in source.translate(None, _ALL_BUT_ANGLES):
        raise Unparsable
    parser = tree_sitter.Parser(_grammar(grammar))
    if len(source) > _ALWAYS_QUICK_BYTES:
        _limit_time(parser, source)
    root = parser.parse(source).root_node
    if root.descendant_count > _MAX_NODES:
        raise Unparsable
    return root


def limit_ambiguity(readings: Iterable[int]) -> None:
    """Given how many readings each statement keeps open, refuse what would take too much memory.

    That grows with their square, and is taken at the end of the parse, where it cannot be cut short.
    """
    if sum(count**2 for count in readings) > _MAX_AMBIGUITY:
        raise Unparsable


def limit_open_angles(text: str) -> None:
    """Refuse text with too many unclosed `<`. This is the guard of languages that have type arguments."""
    statements = text.replace("<<", "").encode().translate(None, _ALL_BUT_ANGLES).split(b";")
    limit_ambiguity(max(accumulate(each, _still_open, initial=0)) for each in statements if each)


def _still_open(before: int, angle: int) -> int:
    return before + 1 if angle == ord("<") else max(before - 1, 0)


def source_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def source_in(node: Node, start_byte: int, end_byte: int) -> str:
    """Return part of a node's text, with the white space that a grammar leaves out of its children."""
    text = node.text or b""
    return text[start_byte - node.start_byte : end_byte - node.start_byte].decode(errors="replace")


def _limit_time(parser: tree_sitter.Parser, source: bytes) -> None:
    """Try the parse in pieces first, so that it can be cut short. Error recovery can take quadratic time."""
    deadline = time.thread_time() + MAX_SECONDS
    parser.parse(lambda at, _: source[at : at + 1024] if time.thread_time() < deadline else b"")
    if time.thread_time() >= deadline:
        raise Unparsable


@cache
def _grammar(name: str) -> tree_sitter.Language:
    module, _, function = name.partition(":")
    return tree_sitter.Language(getattr(import_module(module), function or "language")())
