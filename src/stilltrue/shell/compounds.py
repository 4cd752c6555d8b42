"""The grammar of subshells, groups, conditionals, loops, functions and arrays."""

from stilltrue.shell.expansions import read_arithmetic
from stilltrue.shell.parser import Parser
from stilltrue.shell.words import MANY, Node, Word, is_name, read_word

_COMPARISONS = ("-eq", "-ne", "-lt", "-le", "-gt", "-ge")


def read_compound(parser: Parser) -> Node:
    if parser.take("(("):
        return read_arithmetic(parser)
    if parser.take("("):
        return Node("subshell", [_closed(parser, ")")])
    keyword = parser.keyword()
    parser.take_keyword(keyword)
    match keyword:
        case "{":
            return _closed(parser, "}")
        case "if":
            return _if(parser)
        case "for" | "select":
            return _for(parser)
        case "while" | "until":
            return Node("loop", [_closed(parser, "do"), _closed(parser, "done")])
        case "case":
            return _case(parser)
        case "[[":
            return _test(parser)
        case "function":
            parser.skip()
            return read_function(parser, Node("list", text=read_word(parser).text))
    parser.problem(f"`{keyword}` is not understood")
    return Node("list")


def read_function(parser: Parser, header: Node) -> Node:
    parser.skip()
    if parser.take("("):
        parser.skip()
        if not parser.take(")"):
            parser.problem("a syntax error near `(`")
            return header
    parser.skip(lines=True)
    if not parser.descend():
        return header
    body = parser.command()
    parser.depth -= 1
    if body.kind != "redirected" or not is_name("_" + header.text.replace("-", "")):
        parser.problem("a function has an unusual name or body")
    return Node("function", [body], header.text)


def read_array(parser: Parser, word: Word) -> None:
    """Add the `(…)` of `name=(…)` to its word."""
    parser.take("(")
    parser.skip(lines=True)
    while parser.at_word():
        item = read_word(parser)
        if item.text.startswith("["):
            parser.problem("an array is given with subscripts")
        word.inner += item.inner
        parser.skip(lines=True)
    parser.expect(")")
    if parser.peek() not in ("", *" \t\n;&|)"):
        parser.problem("text follows an array")
    word.parts.append((MANY, "()"))


def _body(parser: Parser, *closers: str) -> Node:
    node = parser.commands(*closers)
    if not node.children:
        parser.problem(f"a syntax error: no command comes before `{closers[-1]}`")
    return node


def _closed(parser: Parser, closer: str) -> Node:
    node = _body(parser, closer)
    parser.expect(closer)
    return node


def _if(parser: Parser) -> Node:
    node = Node("branches")
    while True:
        node.children += [_closed(parser, "then"), _body(parser, "elif", "else", "fi")]
        if not parser.take_keyword("elif"):
            break
    if parser.take_keyword("else"):
        node.children.append(_body(parser, "fi"))
    parser.expect("fi")
    return node


def _for(parser: Parser) -> Node:
    parser.skip()
    if parser.take("(("):
        header = read_arithmetic(parser)
    else:
        header = Node("sets", text=read_word(parser).text)
        parser.skip(lines=True)
        if parser.take_keyword("in"):
            while parser.at_word():
                header.words.append(read_word(parser))
    parser.skip()
    parser.take(";")
    parser.skip(lines=True)
    parser.expect("do")
    return Node("loop", [header, _closed(parser, "done")])


def _case(parser: Parser) -> Node:
    parser.skip()
    node = Node("branches", read_word(parser).inner)
    parser.skip(lines=True)
    parser.expect("in")
    while True:
        parser.skip(lines=True)
        if parser.take_keyword("esac"):
            return node
        parser.take("(")
        while parser.at_word():
            node.children += read_word(parser).inner
            parser.skip()
            if not parser.take("|"):
                break
        if not parser.take(")"):
            parser.problem("a syntax error in `case`")
            return node
        node.children.append(parser.commands(";;", ";&", "esac"))
        _ = parser.take(";;&") or parser.take(";;") or parser.take(";&")


def _test(parser: Parser) -> Node:
    """Read `[[ … ]]`, where a comparison of numbers evaluates both sides as arithmetic."""
    node, previous = Node("branches"), ""
    while not parser.take_keyword("]]"):
        if parser.take("&&") or parser.take("||"):
            parser.skip(lines=True)
        elif parser.at_word():
            word = read_word(parser)
            if word.text.endswith(tuple("@!+*?")) and parser.sees("(#"):
                parser.problem("a pattern in `[[` holds what may be a comment")
            node.children += word.inner
            if word.text in _COMPARISONS:
                node.children.append(Node("arithmetic", text=previous))
            elif previous in _COMPARISONS or (previous == "-v" and not is_name(word.text)):
                node.children.append(Node("arithmetic", text=word.text))
            previous = word.text
        elif parser.sees(tuple("()<>|")):
            parser.at += 1
        else:
            parser.problem("a syntax error: `]]` is missing")
            break
    return node
