"""Reads Bash and POSIX shell. Quotes count only where they change what the shell does."""

import re
from itertools import pairwise

from tree_sitter import Node

from stilltrue.citations.parsing.syntax import Language, Part, code_in, named, type_of, types, without
from stilltrue.citations.parsing.trees import source_in, source_of

_BREAKABLE = types("[[ ]] && ||")


def _quoted(node: Node, parts: list[Part]) -> list[Part]:
    text = source_of(node)
    body = text[1:-1]
    if re.fullmatch(r"[\w./:@+-]+", body) and not _is_pattern(node):
        return [body]
    if text.startswith("'") or not re.search(r"[$`\\]", body):
        return [f"'{body}'"]
    # Spacing counts in the string itself, but not in the commands that are substituted into it.
    kept: list[Part] = []
    at = node.start_byte
    for child in node.named_children:
        if child.type in ("command_substitution", "arithmetic_expansion"):
            # The grammar counts white space before a substitution as part of it.
            written = source_of(child)
            kept += [source_in(node, at, child.start_byte) + written[: -len(written.lstrip())], child]
            at = child.end_byte
    return [*kept, source_in(node, at, node.end_byte)]


def _is_pattern(node: Node) -> bool:
    return bool(re.search("[.+]", source_of(node))) and type_of(node.prev_sibling) == "=~"


def _heredoc(node: Node, parts: list[Part]) -> list[Part]:
    """Take a heredoc's body from the source, as the grammar leaves out the white space at its start."""
    kinds = [type_of(part) for part in parts]
    head = parts[: kinds.index("heredoc_body")] if "heredoc_body" in kinds else parts[:-1]
    last = next(part for part in reversed(head) if isinstance(part, Node))
    body = source_in(node, last.end_byte, node.end_byte).partition("\n")[2]
    return [*head, re.sub(r"(?m)^\t+", "", body) if "<<-" in kinds else body]


def _words(node: Node, parts: list[Part]) -> list[Part]:
    """Mark the pieces that touch, and the line breaks that end a command. The grammar misses some of each."""
    kept = parts[:1]
    for before, part in pairwise(parts):
        if isinstance(before, Node) and isinstance(part, Node):
            gap = source_in(node, before.end_byte, part.start_byte)
            if not gap and not part.type.endswith("redirect"):
                kept.append("\0")
            elif "\n" in gap.replace("\\\n", "") and not {before.type, part.type} & _BREAKABLE:
                kept.append("\n")
        kept.append(part)
    return kept


def _test(node: Node, parts: list[Part]) -> list[Part]:
    """Let spacing count in a test, but not in arithmetic."""
    outer = node
    while outer.type.endswith("ary_expression") and outer.parent:
        outer = outer.parent
    return _words(node, parts) if outer.type == "test_command" and outer.children[0].type != "((" else parts


def _counting_loop(node: Node, parts: list[Part]) -> list[Part]:
    *header, body = code_in(node)
    if header[-1].type == ";":
        header.pop()
    return [*header, body]


SHELL = Language(
    "tree_sitter_bash",
    defines={**named("function", "function_definition"), **named("value", "variable_assignment")},
    rewrites={
        **dict.fromkeys(("string", "raw_string"), _quoted),
        "function_definition": lambda node, parts: without(parts, "function", "(", ")"),
        "command_substitution": lambda node, parts: ["$(", *without(parts, "$(", ")", "`"), ")"],
        **dict.fromkeys(("test_command", "binary_expression", "unary_expression"), _test),
        **dict.fromkeys(("command", "concatenation", "variable_assignment"), _words),
        "heredoc_redirect": _heredoc,
        "case_item": lambda node, parts: without(parts, "(", ";;"),
        "c_style_for_statement": _counting_loop,
        "expansion": lambda node, parts: [source_of(node)],
    },
    separators=frozenset((";", "\n")),
    blocks=types("program"),
    lists=types("if_statement elif_clause else_clause do_group case_statement case_item"),
    wrappers=types("declaration_command"),
    closures=types("command"),
    directives=("#!/",),
)
