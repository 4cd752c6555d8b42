"""The bodies of here-documents."""

from stilltrue.shell.parser import Parser
from stilltrue.shell.words import PLAIN, QUOTED, read_quoted

MAX_WAITING = 16  # as in bash


def read_bodies(parser: Parser) -> None:
    """Replace each waiting delimiter with the text that it closes."""
    waiting, parser.heredocs = parser.heredocs, []
    if len(waiting) > MAX_WAITING:
        parser.problem(f"one line starts more than {MAX_WAITING} here-documents")
    for word, strip_tabs in waiting[:MAX_WAITING]:
        delimiter = word.literal
        if delimiter is None:
            parser.problem("a here-document's delimiter holds an expansion")
            delimiter = word.text
        expands = all(kind == PLAIN for kind, _ in word.parts)
        body = _body(parser, delimiter, strip_tabs, expands)
        word.parts, word.inner = [], []
        if expands:
            inside = Parser(body, parser.depth)
            read_quoted(inside, word, "")
            parser.problems.update(inside.problems)
        else:
            word.parts.append((QUOTED, body))


def _body(parser: Parser, delimiter: str, strip_tabs: bool, expands: bool) -> str:
    lines = []
    while parser.peek():
        start = parser.at
        typed = _line(parser, joins=expands)
        line = typed.lstrip("\t") if strip_tabs else typed
        if delimiter in (line, typed):
            break
        if parser.in_substitution and line.startswith(delimiter) and ")" in line[len(delimiter) :]:
            # Inside a substitution bash ends the document here too, and runs the rest of the line.
            parser.problem("a here-document's delimiter shares its line with a parenthesis")
            parser.at = max(start + 1, parser.at - len(line) - 1 + len(delimiter))
            break
        lines.append(line + "\n")
    else:
        parser.problem("a here-document is not closed")
    return "".join(lines)


def _line(parser: Parser, joins: bool) -> str:
    pieces: list[str] = []
    while True:
        end = parser.text.find("\n", parser.at)
        piece = parser.text[parser.at : end if end >= 0 else None]
        parser.at += len(piece) + (end >= 0)
        if not joins or (len(piece) - len(piece.rstrip("\\"))) % 2 == 0:
            return "".join([*pieces, piece])
        pieces.append(piece[:-1])
