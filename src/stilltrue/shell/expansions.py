"""Everything that begins with `$` or a backquote."""

from stilltrue.shell.parser import Parser
from stilltrue.shell.words import MANY, ONE, PLAIN, QUOTED, Node, Word, is_name, read_part, read_quoted

_ESCAPES = dict(zip("abeEfnrtv\\'\"?", "\a\b\x1b\x1b\f\n\r\t\v\\'\"?", strict=True))
_HEX_WIDTHS = {"x": 2, "u": 4, "U": 8}


def read_expansion(parser: Parser, word: Word, quoted: bool) -> None:
    start = parser.at
    if parser.take("`"):
        word.inner.append(Node("subshell", [Node("script", text=_backquoted(parser, quoted))]))
    else:
        parser.at += 1
        while parser.take("\\\n"):
            pass
        if not quoted and parser.take("'"):
            word.parts.append((QUOTED, _ansi_quoted(parser)))
            return
        if not quoted and parser.take('"'):
            read_quoted(parser, word, '"')
            return
        if not _read_dollar(parser, word, quoted):
            word.parts.append((QUOTED if quoted else PLAIN, "$"))
            return
    text = parser.text[start : parser.at]
    is_list = "@" in text and not text.startswith(("$(", "`"))
    word.parts.append((ONE if quoted and not is_list else MANY, text))


def _read_dollar(parser: Parser, word: Word, quoted: bool) -> bool:
    if parser.take("(("):
        word.inner.append(read_arithmetic(parser))
    elif parser.take("("):
        word.inner.append(parser.substitution())
    elif parser.take("{"):
        _read_parameter(parser, word, quoted)
    elif parser.take("["):
        word.inner.append(_arithmetic(parser, "[", "]"))
    else:
        return bool(_name(parser, long_numbers=False))
    return True


def _name(parser: Parser, long_numbers: bool) -> str:
    start = parser.at
    if is_name(parser.peek()) or (long_numbers and parser.peek().isdigit()):
        while parser.peek() and is_name("_" + parser.peek()):
            parser.at += 1
    elif parser.sees(tuple("0123456789@*#?-$!")):
        parser.at += 1
    return parser.text[start : parser.at]


def read_arithmetic(parser: Parser) -> Node:
    """Read what follows `((`, which may turn out to be a subshell in a subshell."""
    start = parser.at
    node = _arithmetic(parser, "(", ")")
    if parser.take(")"):
        return node
    parser.problem("`((` is not closed by `))`")
    return Node("subshell", [Node("script", text=parser.text[start : parser.at])])


def _arithmetic(parser: Parser, opener: str, closer: str) -> Node:
    start, inside, level = parser.at, Word(), 1
    if not parser.descend():
        return Node("list")
    while char := parser.peek():
        level += (char == opener) - (char == closer)
        if not level:
            break
        if char in "'\\#" and not parser.text[parser.at - 1].isdigit():
            parser.problem("arithmetic holds a quotation, an escape or a comment")
        if char in '$`"':
            read_part(parser, inside)
        else:
            parser.at += 1
    parser.depth -= 1
    node = Node("arithmetic", inside.inner, parser.text[start : parser.at])
    if not parser.take(closer):
        parser.problem(f"a syntax error: `{closer}` is missing")
    return node


def _read_parameter(parser: Parser, word: Word, quoted: bool) -> None:
    if not parser.descend():
        return
    if not parser.sees(("#}", "!}")):
        if parser.take("!"):
            parser.problem("`${!…}` takes a variable's name from another variable")
        parser.take("#")
    name = _name(parser, long_numbers=True)
    if parser.take("[") and not (parser.take("@]") or parser.take("*]")):
        word.inner.append(_arithmetic(parser, "[", "]"))
    if not name or not parser.sees(tuple("}:-=?+#%/^,")):
        parser.problem("a parameter expansion has a form that may run commands")
    if parser.sees(("=", ":=")):
        word.inner.append(Node("sets", text=name))
    if parser.sees(":") and not parser.sees((":-", ":=", ":?", ":+")):
        word.inner.append(_arithmetic(parser, "{", "}"))
    else:
        _read_operand(parser, word, quoted)
    parser.depth -= 1


def _read_operand(parser: Parser, word: Word, quoted: bool) -> None:
    """Read the rest of `${name:-…}` and the like."""
    inside = Word()
    while parser.peek() not in ("", "}"):
        if quoted and parser.take("'"):
            # Whether this quotes depends on the operator and on the shell's mode.
            parser.problem("a single quote is inside a double-quoted `${…}`")
        elif parser.take("<(") or parser.take(">("):
            if quoted:
                parser.problem("a process substitution is inside a double-quoted `${…}`")
            inside.inner.append(parser.substitution())
        elif parser.sees(("$", "`")):
            read_expansion(parser, inside, quoted)
        else:
            read_part(parser, inside)
    word.inner += inside.inner
    if not parser.take("}"):
        parser.problem("a syntax error: `}` is missing")


def _backquoted(parser: Parser, quoted: bool) -> str:
    chars = []
    while not parser.take("`"):
        if not parser.peek():
            parser.problem("a backquote is not closed")
            break
        if parser.take("\\\n"):
            continue
        if quoted and parser.sees('\\"'):
            parser.problem("an escaped quote is inside quoted backquotes")
            parser.at += 1
        elif parser.sees(("\\`", "\\$", "\\\\")):
            parser.at += 1
        chars.append(parser.peek())
        parser.at += 1
    return "".join(chars)


def _ansi_quoted(parser: Parser) -> str:
    """The value of `$'…'`, which a NUL cuts short."""
    chars = []
    while not parser.take("'"):
        char = parser.peek()
        if not char:
            parser.problem("a quotation is not closed")
            break
        parser.at += 1
        chars.append(_escape(parser) if char == "\\" else char)
    return "".join(chars).partition("\0")[0]


def _escape(parser: Parser) -> str:
    char = parser.peek()
    if octal := _digits(parser, "01234567", 3):
        return _byte(parser, int(octal, 8) & 255)
    parser.at += len(char)
    if char in _HEX_WIDTHS and (digits := _digits(parser, "0123456789abcdefABCDEF", _HEX_WIDTHS[char])):
        code = int(digits, 16)
        return chr(code) if char != "x" and code < 0xD800 else _byte(parser, code)
    if char in ("c", "x"):
        parser.problem(f"`$'…'` holds the escape `\\{char}`")
    return _ESCAPES.get(char, "\\" + char)


def _byte(parser: Parser, code: int) -> str:
    if code < 128:
        return chr(code)
    parser.problem("`$'…'` holds a code whose meaning depends on the locale")
    return "?"


def _digits(parser: Parser, allowed: str, most: int) -> str:
    start = parser.at
    while parser.at < start + most and parser.sees(tuple(allowed)):
        parser.at += 1
    return parser.text[start : parser.at]
