"""Parses with tree-sitter. `capped.py` bounds what that can take."""

import sys
from functools import cache
from importlib import import_module
from importlib.machinery import PathFinder
from types import ModuleType

import tree_sitter
from tree_sitter import Node


def parse(grammar: str, source: bytes) -> Node:
    return tree_sitter.Parser(_grammar(grammar)).parse(source).root_node


def source_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def source_in(node: Node, start_byte: int, end_byte: int) -> str:
    """Return part of a node's text, with the white space that a grammar leaves out of its children."""
    text = node.text or b""
    return text[start_byte - node.start_byte : end_byte - node.start_byte].decode(errors="replace")


@cache
def _grammar(name: str) -> tree_sitter.Language:
    package, _, function = name.partition(":")
    return tree_sitter.Language(getattr(_binding(package), function or "language")())


@cache
def _binding(package: str) -> ModuleType:
    """Load a grammar's extension without its package, whose imports take longer than the rest of a parse."""
    outer = PathFinder.find_spec(package)
    spec = outer and PathFinder.find_spec(f"{package}._binding", outer.submodule_search_locations or [])
    if (
        package in sys.modules
        or not spec
        or not spec.loader
        or not (module := spec.loader.create_module(spec))
    ):
        return import_module(package)
    spec.loader.exec_module(module)
    return module
