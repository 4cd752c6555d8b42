"""Bash and POSIX shell. Quotes count only where they change what the shell does."""

import re

from tree_sitter import Node

from stilltrue.citations.documents.syntax import Language, Part, named, source_of, types, without


def _quoted(node: Node, parts: list[Part]) -> list[Part]:
    text = source_of(node)
    body = text[1:-1]
    if re.fullmatch(r"[\w./:@+-]+", body):
        return [body]
    if text.startswith("'") or not re.search(r"[$`\\]", body):
        return [f"'{body}'"]
    # Spacing counts in the string itself, but not in the commands that are substituted into it.
    source, at = node.text or b"", 0
    kept: list[Part] = []
    for child in node.named_children:
        if child.type in ("command_substitution", "arithmetic_expansion"):
            kept += [source[at : child.start_byte - node.start_byte].decode(), child]
            at = child.end_byte - node.start_byte
    return [*kept, source[at:].decode()]


SHELL = Language(
    "tree_sitter_bash",
    defines={**named("function", "function_definition"), **named("value", "variable_assignment")},
    rewrites={
        **dict.fromkeys(("string", "raw_string"), _quoted),
        "function_definition": lambda node, parts: without(parts, "function", "(", ")"),
        "command_substitution": lambda node, parts: ["$(", *without(parts, "$(", ")", "`"), ")"],
        "expansion": lambda node, parts: [source_of(node)],
    },
    separators=frozenset((";", "\n")),
    blocks=types("program"),
    lists=types("if_statement elif_clause else_clause do_group case_statement case_item"),
    wrappers=types("declaration_command"),
    closures=types("command"),
)
