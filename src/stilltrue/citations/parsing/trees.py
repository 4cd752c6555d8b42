"""Parses with tree-sitter. `capped.py` bounds what that can take."""

from functools import cache
from importlib import import_module

import tree_sitter
from tree_sitter import Node

from stilltrue.citations.parsing.stream import TooCostly

_MAX_NODES = 1_000_000


def parse(grammar: str, source: bytes) -> Node:
    root = tree_sitter.Parser(_grammar(grammar)).parse(source).root_node
    if root.descendant_count > _MAX_NODES:
        raise TooCostly("it has over a million syntax nodes")
    return root


def source_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def source_in(node: Node, start_byte: int, end_byte: int) -> str:
    """Return part of a node's text, with the white space that a grammar leaves out of its children."""
    text = node.text or b""
    return text[start_byte - node.start_byte : end_byte - node.start_byte].decode(errors="replace")


@cache
def _grammar(name: str) -> tree_sitter.Language:
    module, _, function = name.partition(":")
    return tree_sitter.Language(getattr(import_module(module), function or "language")())
