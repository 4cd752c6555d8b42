"""A recursive-descent parser for bash's lists, pipelines, simple commands and redirects.

It never goes back and never gives up: what it cannot read becomes a problem, and the commands around it are
still found.
"""

from stilltrue.shell.words import BREAKS, MAX_DEPTH, PLAIN, Node, Word, is_name, read_word

_REDIRECTS = ("<<<", "<<-", "&>>", "<<", ">>", "<&", ">&", "<>", ">|", "&>", "<", ">")
_OPENERS = ("{", "if", "for", "select", "while", "until", "case", "function", "[[", "coproc")
_MISPLACED = ("}", "then", "elif", "else", "fi", "do", "done", "esac", "in", "]]", "!")


class Parser:
    def __init__(self, text: str, depth: int = 0) -> None:
        self.text = text
        self.at = 0
        self.depth = depth
        self.problems: dict[str, None] = {}
        self.heredocs: list[tuple[Word, bool]] = []  # awaiting their bodies; whether tabs are stripped
        self.in_substitution = False

    def problem(self, message: str) -> None:
        self.problems[message] = None

    def peek(self) -> str:
        return self.text[self.at : self.at + 1]

    def sees(self, token: str | tuple[str, ...]) -> bool:
        return self.text.startswith(token, self.at)

    def take(self, token: str) -> bool:
        if not self.text.startswith(token, self.at):
            return False
        self.at += len(token)
        return True

    def keyword(self) -> str:
        """The next word as typed, if it is short enough to be a reserved one."""
        end = self.at
        while end < min(len(self.text), self.at + 12) and self.text[end] not in BREAKS:
            end += 1
        return self.text[self.at : end].removesuffix("\\")

    def take_keyword(self, keyword: str) -> bool:
        self.skip()
        if self.keyword() != keyword:
            return False
        if self.sees(keyword + "\\"):
            self.problem("a backslash follows a reserved word")
        return self.take(keyword)

    def expect(self, token: str) -> None:
        if not (self.take(token) if token == ")" else self.take_keyword(token)):
            self.problem(f"a syntax error: `{token}` is missing")

    def skip(self, lines: bool = False) -> None:
        """Pass blanks and comments and, if asked, line ends with the here-documents that follow them."""
        while char := self.peek():
            if char in " \t":
                self.at += 1
            elif char == "#":
                end = self.text.find("\n", self.at)
                self.at = end if end >= 0 else len(self.text)
            elif char == "\n" and lines:
                self.at += 1
                if self.heredocs:
                    from stilltrue.shell.heredocs import read_bodies

                    read_bodies(self)
            elif not self.take("\\\n"):
                return

    def at_word(self) -> bool:
        self.skip()
        return self.at < len(self.text) and (self.peek() not in BREAKS or self.sees(("<(", ">(")))

    def descend(self) -> bool:
        if self.depth >= MAX_DEPTH:
            self.problem(f"it is nested more than {MAX_DEPTH} deep")
            return False
        self.depth += 1
        return True

    def script(self) -> Node:
        node = self.commands()
        if self.heredocs:
            self.problem("a here-document is not closed")
        return node

    def substitution(self) -> Node:
        """The commands up to a closing parenthesis. Here-documents from outside wait until after it."""
        outside = self.heredocs, self.in_substitution
        self.heredocs, self.in_substitution = [], True
        node = Node("subshell", [self.commands(")")])
        self.expect(")")
        if self.heredocs:
            self.problem("a here-document is not closed")
        self.heredocs, self.in_substitution = outside
        return node

    def commands(self, *closers: str) -> Node:
        node = Node("list")
        if not self.descend():
            return node
        operators = tuple(closer for closer in closers if closer[0] in BREAKS)
        while True:
            self.skip(lines=True)
            if not self.peek() or self.sees(operators) or self.keyword() in closers:
                break
            start = self.at
            command = self._chain()
            if self.at == start:
                self.at += len(self.keyword()) or 1
            elif self.take("&"):
                command = Node("subshell", [command])
            elif not (self._ends_command(operators) or self.keyword() in closers):
                self.problem(f"a syntax error near `{self.keyword() or self.peek()}`")
            node.children.append(command)
        self.depth -= 1
        return node

    def _ends_command(self, closers: tuple[str, ...]) -> bool:
        return not self.peek() or self.sees((*closers, "\n")) or self.take(";")

    def _chain(self) -> Node:
        node = Node("chain", [self._pipeline()])
        while self.sees(("&&", "||")):
            operator = self.text[self.at : self.at + 2]
            self.at += 2
            self.skip(lines=True)
            node.children.append(Node(operator, [self._pipeline()]))
        return node if len(node.children) > 1 else node.children[0]

    def _pipeline(self) -> Node:
        prefixes = []
        while self.keyword() in ("!", "time") and not self._at_time_program():
            prefixes.append(self.keyword())
            self.take_keyword(prefixes[-1])
            if prefixes[-1] == "time":
                self.take_keyword("-p")
            self.skip()
        stages = [self.command()]
        while not self.sees("||") and (self.take("|&") or self.take("|")):
            self.skip(lines=True)
            stages.append(self.command())
        node = Node("pipeline", stages) if len(stages) > 1 else stages[0]
        if prefixes.count("!") % 2:
            node = Node("not", [node])
        return Node("time", [node]) if "time" in prefixes else node

    def _at_time_program(self) -> bool:
        """Options other than -p are meant for the program `time`, not for the reserved word."""
        return self.sees("time -") and not self.sees("time -p ")

    def command(self) -> Node:
        self.skip()
        keyword = self.keyword()
        if keyword in _MISPLACED:
            self.problem(f"a syntax error near `{keyword}`")
            return Node("list")
        if keyword not in _OPENERS and not self.sees("("):
            return self._simple()
        from stilltrue.shell.compounds import read_compound

        node = Node("redirected", [read_compound(self)])
        while self._redirect(node):
            pass
        return node

    def _simple(self) -> Node:
        node, start = Node("simple"), self.at
        end = start
        while True:
            if not self._redirect(node):
                if not self.at_word():
                    break
                word = read_word(self)
                assigns = bool(assigned_name(word))
                name, bracket, subscript = word.text.partition("[")
                if (
                    not node.words
                    and bracket
                    and is_name(name)
                    and subscript.count("]") <= subscript.count("[")
                ):
                    self.problem("a subscript holds a blank or is not closed")
                if assigns and word.text.endswith("=") and self.sees("("):
                    from stilltrue.shell.compounds import read_array

                    read_array(self, word)
                (node.assignments if assigns and not node.words else node.words).append(word)
            end = self.at
        node.text = self.text[start:end]
        if end == start:
            self.problem(f"a syntax error near `{self.peek()}`" if self.peek() else "it ends too early")
        elif self.sees("(") and len(node.words) == 1 and node.text == node.words[0].text:
            from stilltrue.shell.compounds import read_function

            return read_function(self, node)
        return node

    def _redirect(self, node: Node) -> bool:
        self.skip()
        start = self.at
        while "0" <= self.peek() <= "9":
            self.at += 1
        descriptor = self.text[start : self.at]
        if not self.sees(_REDIRECTS) or self.sees(("<(", ">(")) or (descriptor and self.sees("&")):
            self.at = start
            return False
        if node.words and node.words[-1].text[0] == "{" and self.text[start - 1] == "}":
            self.problem("a redirect stores its descriptor in a variable")
        operator = next(operator for operator in _REDIRECTS if self.take(operator))
        if not self.at_word():
            self.problem(f"a syntax error: `{operator}` has no target")
            return True
        if operator in ("<&", ">&") and self.take("-"):  # bash ends the word here, whatever follows
            return True
        target = read_word(self)
        if operator in ("<<", "<<-"):
            self.heredocs.append((target, operator == "<<-"))
        node.redirects.append((descriptor, operator, target))
        return True


def assigned_name(word: Word) -> str:
    """The variable that a word such as `a=1`, `a+=1` or `a[0]=1` sets, or nothing."""
    if "=" not in word.text or not word.parts or word.parts[0][0] != PLAIN:
        return ""
    target = word.text.replace("\\\n", "").partition("=")[0].removesuffix("+")
    name = target.partition("[")[0] if target.endswith("]") else target
    return name if is_name(name) else ""
