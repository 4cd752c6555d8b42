"""Parses bash into a syntax tree, by recursive descent.

It is hand-written for the hook's start-up time: it costs a quarter of what tree-sitter does, and compiles no
regular expression. It never goes back and never gives up. What it cannot read becomes a problem, and the
commands around that are still found.
"""

MAX_DEPTH = 32
_MAX_HEREDOCS = 16  # on one line, as in bash

_BREAKS = frozenset(" \t\n;&|()<>")
_SPECIAL = _BREAKS | frozenset("\\'\"$`")
_REDIRECTS = ("<<<", "<<-", "&>>", "<<", ">>", "<&", ">&", "<>", ">|", "&>", "<", ">")
_OPENERS = ("{", "if", "for", "select", "while", "until", "case", "function", "[[", "coproc")
_MISPLACED = ("}", "then", "elif", "else", "fi", "do", "done", "esac", "in", "]]", "!")
_COMPARISONS = ("-eq", "-ne", "-lt", "-le", "-gt", "-ge")
_ESCAPES = dict(zip("abeEfnrtv\\'\"?", "\a\b\x1b\x1b\f\n\r\t\v\\'\"?", strict=True))
_HEX_WIDTHS = {"x": 2, "u": 4, "U": 8}

# The kinds of part in a word.
PLAIN = 0
QUOTED = 1
ESCAPED = 2  # a `$` or a backquote after a backslash, inside double quotes
ONE_WORD = 3  # an expansion that stays one word
MANY_WORDS = 4  # an expansion that may be split
# These come of expanding. Each is not known, but has no blank and is no option.
FRESH = 5  # a name that is made up when the command runs; its text is an example
NUMBER = 6
NAME = 7  # such as a branch's, which may be empty or have a slash
EXPANSIONS = (ONE_WORD, MANY_WORDS)
PROCESS_SUBSTITUTION = (ONE_WORD, "<()")
Parts = list[tuple[int, str]]


class Node:
    """A node is a command, or an effect of expanding a word. `Walk.visit` says what each means."""

    def __init__(self, kind: str, children: "list[Node] | None" = None, text: str = "") -> None:
        self.kind = kind
        self.children = children or []
        self.text = text
        self.words: list[Word] = []
        self.assignments: list[Word] = []
        self.redirects: list[tuple[str, str, Word]] = []  # descriptor, operator, target


class Word:
    """This is a word of a command, before it is expanded."""

    def __init__(self) -> None:
        self.parts: Parts = []
        self.inner: list[Node] = []  # what expanding it runs or sets
        self.items: list[Word] | None = None  # those of an array that it assigns
        self.text = ""
        self.heredoc_texts: list[str] = []  # the operators and bodies of here-documents in its substitutions

    @property
    def literal(self) -> str | None:
        """The word without its quotes, or None if it holds an expansion."""
        if any(kind in EXPANSIONS for kind, _ in self.parts):
            return None
        return "".join(text for _, text in self.parts)

    @property
    def unexpanded(self) -> str:
        """Return the word without its quotes and here-documents, and with each expansion as it was typed."""
        typed = "".join("\\" + text if kind == ESCAPED else text for kind, text in self.parts)
        for heredoc in self.heredoc_texts:
            typed = typed.replace(heredoc, "", 1)
        return typed


def is_name(text: str) -> bool:
    return text.isascii() and text.isidentifier()


def assigned_name(word: Word) -> str:
    """Return the variable that a word such as `a=1`, `a+=1` or `a[0]=1` sets, or an empty string."""
    if "=" not in word.text or not word.parts or word.parts[0][0] != PLAIN:
        return ""
    target = word.text.replace("\\\n", "").partition("=")[0].removesuffix("+")
    name = target.partition("[")[0] if target.endswith("]") else target
    return name if is_name(name) else ""


def _has_open_subscript(word: Word) -> bool:
    name, bracket, subscript = word.text.partition("[")
    return bool(bracket) and is_name(name) and subscript.count("]") <= subscript.count("[")


class Parser:
    """Reads one script. Call `script()`, and then look at `problems`.

    With a `limit`, reading stops after about that many characters, not counting here-documents.
    """

    def __init__(self, text: str, depth: int = 0, limit: int | None = None) -> None:
        self.text = text
        self.at = 0
        self.depth = depth
        self.problems: dict[str, None] = {}
        self._stop = len(text) if limit is None else limit
        self._waiting: list[tuple[Word, bool]] = []  # here-documents with no body yet; whether tabs go
        self._heredoc_texts: list[str] = []
        self._in_substitution = False

    def script(self) -> Node:
        node = self._commands()
        if self._waiting:
            self._report("a here-document is not closed")
        return node

    # Moving through the text

    def _report(self, message: str) -> None:
        self.problems[message] = None

    def _peek(self) -> str:
        return self.text[self.at : self.at + 1]

    def _sees(self, token: str | tuple[str, ...]) -> bool:
        return self.text.startswith(token, self.at)

    def _take(self, token: str) -> bool:
        if not self.text.startswith(token, self.at):
            return False
        self.at += len(token)
        return True

    def _peek_keyword(self) -> str:
        """Return the next word as typed, cut to a length that no reserved word reaches."""
        end = self.at
        while end < min(len(self.text), self.at + 12) and self.text[end] not in _BREAKS:
            end += 1
        return self.text[self.at : end].removesuffix("\\")

    def _take_keyword(self, keyword: str) -> bool:
        self._skip()
        if self._peek_keyword() != keyword:
            return False
        if self._sees(keyword + "\\"):
            self._report("a backslash follows a reserved word")
        return self._take(keyword)

    def _expect(self, token: str) -> None:
        if not (self._take(token) if token == ")" else self._take_keyword(token)):
            self._report(f"a syntax error: `{token}` is missing")

    def _skip(self, lines: bool = False) -> None:
        """Skip blanks and comments and, with `lines`, line ends and the here-documents that follow them."""
        if self.at > self._stop:
            self.at = len(self.text)
        while char := self._peek():
            if char in " \t":
                self.at += 1
            elif char == "#":
                end = self.text.find("\n", self.at)
                self.at = end if end >= 0 else len(self.text)
            elif char == "\n" and lines:
                self.at += 1
                if self._waiting:
                    self._heredoc_bodies()
            elif not self._take("\\\n"):
                return

    def _at_word(self) -> bool:
        self._skip()
        return self.at < len(self.text) and (self._peek() not in _BREAKS or self._sees(("<(", ">(")))

    def _descend(self) -> bool:
        """Go one level deeper, unless that is too deep. The caller lowers `depth` again."""
        if self.depth >= MAX_DEPTH:
            self._report(f"it is nested more than {MAX_DEPTH} deep")
            return False
        self.depth += 1
        return True

    # Lists, pipelines and simple commands

    def _substitution(self) -> Node:
        """Read commands up to a closing parenthesis. Here-documents from outside wait until after it."""
        outside = self._waiting, self._in_substitution
        self._waiting, self._in_substitution = [], True
        node = Node("subshell", [self._commands(")")])
        self._expect(")")
        if self._waiting:
            self._report("a here-document is not closed")
        self._waiting, self._in_substitution = outside
        return node

    def _commands(self, *closers: str) -> Node:
        node = Node("list")
        if not self._descend():
            return node
        operators = tuple(closer for closer in closers if closer[0] in _BREAKS)
        while True:
            self._skip(lines=True)
            if not self._peek() or self._sees(operators) or self._peek_keyword() in closers:
                break
            start = self.at
            command = self._chain()
            if self.at == start:
                self.at += len(self._peek_keyword()) or 1
            elif self._take("&"):
                command = Node("subshell", [command])
            elif not (self._ends_command(operators) or self._peek_keyword() in closers):
                self._report(f"a syntax error near `{self._peek_keyword() or self._peek()}`")
            node.children.append(command)
        self.depth -= 1
        return node

    def _ends_command(self, closers: tuple[str, ...]) -> bool:
        return not self._peek() or self._sees((*closers, "\n")) or self._take(";")

    def _chain(self) -> Node:
        node = Node("chain", [self._pipeline()])
        while self._sees(("&&", "||")):
            operator = self.text[self.at : self.at + 2]
            self.at += 2
            self._skip(lines=True)
            node.children.append(Node(operator, [self._pipeline()]))
        return node if len(node.children) > 1 else node.children[0]

    def _pipeline(self) -> Node:
        prefixes = []
        while self._peek_keyword() in ("!", "time") and not self._at_time_program():
            prefixes.append(self._peek_keyword())
            self._take_keyword(prefixes[-1])
            if prefixes[-1] == "time":
                self._take_keyword("-p")
            self._skip()
        stages = [self._command()]
        while not self._sees("||") and (self._take("|&") or self._take("|")):
            self._skip(lines=True)
            stages.append(self._command())
        node = Node("pipeline", stages) if len(stages) > 1 else stages[0]
        if prefixes.count("!") % 2:
            node = Node("not", [node])
        return Node("time", [node]) if "time" in prefixes else node

    def _at_time_program(self) -> bool:
        """Tell the program `time` from the reserved word, which takes no option but -p."""
        return self._sees("time -") and not self._sees("time -p ")

    def _command(self) -> Node:
        self._skip()
        keyword = self._peek_keyword()
        if keyword in _MISPLACED:
            self._report(f"a syntax error near `{keyword}`")
            return Node("list")
        if keyword not in _OPENERS and not self._sees("("):
            return self._simple()
        node = Node("redirected", [self._compound()])
        while self._redirect(node):
            pass
        return node

    def _simple(self) -> Node:
        node, start = Node("simple"), self.at
        end = start
        while True:
            if not self._redirect(node):
                if not self._at_word():
                    break
                word = self._word()
                assigns = bool(assigned_name(word))
                if not node.words and _has_open_subscript(word):
                    self._report("a subscript holds a blank or is not closed")
                if assigns and word.text.endswith("=") and self._sees("("):
                    self._array(word)
                if assigns and not node.words:
                    node.assignments.append(word)
                else:
                    node.words.append(word)
            end = self.at
        node.text = self.text[start:end]
        if end == start:
            self._report(f"a syntax error near `{self._peek()}`" if self._peek() else "it ends too early")
        elif self._sees("(") and len(node.words) == 1 and node.text == node.words[0].text:
            return self._function(node)
        return node

    def _redirect(self, node: Node) -> bool:
        """Add the next redirect to the node, and return whether there was one."""
        self._skip()
        start = self.at
        while "0" <= self._peek() <= "9":
            self.at += 1
        descriptor = self.text[start : self.at]
        if not self._sees(_REDIRECTS) or self._sees(("<(", ">(")) or (descriptor and self._sees("&")):
            self.at = start
            return False
        if node.words and node.words[-1].text[0] == "{" and self.text[start - 1] == "}":
            self._report("a redirect stores its descriptor in a variable")
        operator = next(operator for operator in _REDIRECTS if self._take(operator))
        if not self._at_word():
            self._report(f"a syntax error: `{operator}` has no target")
            return True
        if operator in ("<&", ">&") and self._take("-"):  # bash ends the word here, whatever follows
            return True
        target = self._word()
        if operator in ("<<", "<<-"):
            self._waiting.append((target, operator == "<<-"))
            self._heredoc_texts.append(self.text[start : self.at])
        node.redirects.append((descriptor, operator, target))
        return True

    # Compound commands

    def _compound(self) -> Node:
        if self._take("(("):
            return self._double_parentheses()
        if self._take("("):
            return Node("subshell", [self._closed_block(")")])
        keyword = self._peek_keyword()
        self._take_keyword(keyword)
        match keyword:
            case "{":
                return self._closed_block("}")
            case "if":
                return self._if()
            case "for" | "select":
                return self._for()
            case "while" | "until":
                return Node("loop", [self._closed_block("do"), self._closed_block("done")])
            case "case":
                return self._case()
            case "[[":
                return self._conditional()
            case "function":
                self._skip()
                return self._function(Node("list", text=self._word().text))
        self._report(f"`{keyword}` is not understood")
        return Node("list")

    def _function(self, header: Node) -> Node:
        """Read what follows a function's name, which is the text of `header`."""
        self._skip()
        if self._take("("):
            self._skip()
            if not self._take(")"):
                self._report("a syntax error near `(`")
                return header
        self._skip(lines=True)
        if not self._descend():
            return header
        body = self._command()
        self.depth -= 1
        if body.kind != "redirected" or not is_name("_" + header.text.replace("-", "")):
            self._report("a function has an unusual name or body")
        return Node("function", [body], header.text)

    def _array(self, word: Word) -> None:
        """Add the `(…)` of `name=(…)` to its word."""
        self._take("(")
        self._skip(lines=True)
        word.items = []
        while self._at_word():
            item = self._word()
            word.items.append(item)
            if item.text.startswith("["):
                self._report("an array is given with subscripts")
            word.inner += item.inner
            self._skip(lines=True)
        self._expect(")")
        if self._peek() not in ("", *" \t\n;&|)"):
            self._report("text follows an array")
        word.parts.append((MANY_WORDS, "()"))

    def _block(self, *closers: str) -> Node:
        node = self._commands(*closers)
        if not node.children:
            self._report(f"a syntax error: no command comes before `{closers[-1]}`")
        return node

    def _closed_block(self, closer: str) -> Node:
        node = self._block(closer)
        self._expect(closer)
        return node

    def _if(self) -> Node:
        node = Node("if")
        while not node.children or self._take_keyword("elif"):
            node.children += [self._closed_block("then"), self._block("elif", "else", "fi")]
        if self._take_keyword("else"):
            node.children.append(self._block("fi"))
        self._expect("fi")
        return node

    def _for(self) -> Node:
        self._skip()
        if self._take("(("):
            header = self._double_parentheses()
        else:
            header = Node("for", text=self._word().text)
            self._skip(lines=True)
            if not self._take_keyword("in"):
                header.words.append(Parser('"$@"')._word())
            else:
                while self._at_word():
                    header.words.append(self._word())
        self._skip()
        self._take(";")
        self._skip(lines=True)
        self._expect("do")
        return Node("loop", [header, self._closed_block("done")])

    def _case(self) -> Node:
        self._skip()
        node = Node("branches", self._word().inner)
        self._skip(lines=True)
        self._expect("in")
        while True:
            self._skip(lines=True)
            if self._take_keyword("esac"):
                return node
            self._take("(")
            while self._at_word():
                node.children += self._word().inner
                self._skip()
                if not self._take("|"):
                    break
            if not self._take(")"):
                self._report("a syntax error in `case`")
                return node
            node.children.append(self._commands(";;", ";&", "esac"))
            for terminator in (";;&", ";;", ";&"):
                if self._take(terminator):
                    break

    def _conditional(self) -> Node:
        """Read `[[ … ]]`, where a comparison of numbers evaluates both sides as arithmetic."""
        node, previous = Node("branches"), ""
        while not self._take_keyword("]]"):
            if self._take("&&") or self._take("||"):
                self._skip(lines=True)
            elif self._at_word():
                word = self._word()
                if word.text.endswith(tuple("@!+*?")) and self._sees("(#"):
                    self._report("a pattern in `[[` holds what may be a comment")
                node.children += word.inner
                if word.text in _COMPARISONS:
                    node.children.append(Node("arithmetic", text=previous))
                elif previous in _COMPARISONS or (previous == "-v" and not is_name(word.text)):
                    node.children.append(Node("arithmetic", text=word.text))
                previous = word.text
            elif self._sees(tuple("()<>|")):
                self.at += 1
            else:
                self._report("a syntax error: `]]` is missing")
                break
        return node

    # Words

    def _word(self) -> Word:
        word, text, start = Word(), self.text, self.at
        earlier_heredocs = len(self._heredoc_texts)
        while self.at < len(text):
            if text[self.at] not in _SPECIAL:
                end = self.at + 1
                while end < len(text) and text[end] not in _SPECIAL:
                    end += 1
                word.parts.append((PLAIN, text[self.at : end]))
                self.at = end
            elif self._take("<(") or self._take(">("):
                word.inner.append(self._substitution())
                word.parts.append(PROCESS_SUBSTITUTION)
            elif text[self.at] in _BREAKS:
                break
            else:
                self._word_part(word)
        word.text = text[start : self.at]
        word.heredoc_texts = self._heredoc_texts[earlier_heredocs:]
        return word

    def _word_part(self, word: Word) -> None:
        """Read one escape, quotation, expansion or character."""
        char = self.text[self.at]
        if char in "$`":
            self._expansion(word, quoted=False)
            return
        self.at += 1
        if char == "\\":
            escaped = self._peek()
            self.at += len(escaped)
            if not escaped:  # bash keeps it or drops it, depending on the lines before
                self._report("it ends in a backslash")
            if escaped != "\n":
                word.parts.append((QUOTED, escaped))
        elif char == "'":
            end = self.text.find("'", self.at)
            if end < 0:
                self._report("a quotation is not closed")
            else:
                word.parts.append((QUOTED, self.text[self.at : end]))
                self.at = end + 1
        elif char == '"':
            self._double_quoted(word, '"')
        else:
            word.parts.append((PLAIN, char))

    def _double_quoted(self, word: Word, closer: str) -> None:
        """Read the inside of double quotes or, with no closer, of a here-document."""
        text, special = self.text, "\\$`" + closer
        while True:
            end = self.at
            while end < len(text) and text[end] not in special:
                end += 1
            word.parts.append((QUOTED, text[self.at : end]))
            self.at = end
            if end == len(text):
                if closer:
                    self._report("a quotation is not closed")
                return
            if closer and self._take(closer):
                return
            if self._take("\\\n"):
                continue
            if self._take("\\"):
                if self._sees(tuple(special)):
                    word.parts.append((ESCAPED if self._sees(("$", "`")) else QUOTED, self._peek()))
                    self.at += 1
                else:
                    word.parts.append((QUOTED, "\\"))
            else:
                self._expansion(word, quoted=True)

    # Expansions, which begin with `$` or a backquote

    def _expansion(self, word: Word, quoted: bool) -> None:
        start = self.at
        if self._take("`"):
            word.inner.append(Node("subshell", [Node("script", text=self._backquoted(quoted))]))
        else:
            self.at += 1
            while self._take("\\\n"):
                pass
            if not quoted and self._take("'"):
                word.parts.append((QUOTED, self._ansi_quoted()))
                return
            if not quoted and self._take('"'):
                self._double_quoted(word, '"')
                return
            if not self._after_dollar(word, quoted):
                word.parts.append((QUOTED if quoted else PLAIN, "$"))
                return
        text = self.text[start : self.at]
        if is_name(text[1:]) and self._sees("\\\n"):  # the name may go on in the next line
            text += "\\\n"
        if text.startswith(("$(", "`")) and word.inner and word.inner[-1].kind == "subshell":
            word.inner[-1].text = text
        is_list = "@" in text and not text.startswith(("$(", "`"))
        word.parts.append((ONE_WORD if quoted and not is_list else MANY_WORDS, text))

    def _after_dollar(self, word: Word, quoted: bool) -> bool:
        """Read the expansion that follows a `$`, and return whether there was one."""
        if self._take("(("):
            word.inner.append(self._double_parentheses())
        elif self._take("("):
            word.inner.append(self._substitution())
        elif self._take("{"):
            self._parameter(word, quoted)
        elif self._take("["):
            word.inner.append(self._arithmetic("[", "]"))
        else:
            return bool(self._parameter_name(long_numbers=False))
        return True

    def _parameter_name(self, long_numbers: bool) -> str:
        start = self.at
        if is_name(self._peek()) or (long_numbers and self._peek().isdigit()):
            while self._peek() and is_name("_" + self._peek()):
                self.at += 1
        elif self._sees(tuple("0123456789@*#?-$!")):
            self.at += 1
        return self.text[start : self.at]

    def _double_parentheses(self) -> Node:
        """Read what follows `((`, which may turn out to be a subshell in a subshell."""
        start = self.at
        node = self._arithmetic("(", ")")
        if self._take(")"):
            return node
        self._report("`((` is not closed by `))`")
        return Node("subshell", [Node("script", text=self.text[start : self.at])])

    def _arithmetic(self, opener: str, closer: str) -> Node:
        start, inside, level = self.at, Word(), 1
        if not self._descend():
            return Node("list")
        while char := self._peek():
            if char == opener:
                level += 1
            elif char == closer:
                level -= 1
            if not level:
                break
            if char in "'\\#" and not self.text[self.at - 1].isdigit():
                self._report("arithmetic holds a quotation, an escape or a comment")
            if char in '$`"':
                self._word_part(inside)
            else:
                self.at += 1
        self.depth -= 1
        node = Node("arithmetic", inside.inner, self.text[start : self.at])
        if not self._take(closer):
            self._report(f"a syntax error: `{closer}` is missing")
        return node

    def _parameter(self, word: Word, quoted: bool) -> None:
        if not self._descend():
            return
        if not self._sees(("#}", "!}")):
            if self._take("!"):
                self._report("`${!…}` takes a variable's name from another variable")
            self._take("#")
        name = self._parameter_name(long_numbers=True)
        if self._take("[") and not (self._take("@]") or self._take("*]")):
            word.inner.append(self._arithmetic("[", "]"))
        if not name or not self._sees(tuple("}:-=?+#%/^,")):
            self._report("a parameter expansion has a form that may run commands")
        if self._sees(("=", ":=")):
            word.inner.append(Node("sets", text=name))
        if self._sees(":") and not self._sees((":-", ":=", ":?", ":+")):
            word.inner.append(self._arithmetic("{", "}"))
        else:
            self._parameter_operand(word, quoted)
        self.depth -= 1

    def _parameter_operand(self, word: Word, quoted: bool) -> None:
        """Read the rest of `${name:-…}` and the like."""
        inside = Word()
        while self._peek() not in ("", "}"):
            if quoted and self._take("'"):
                # Whether this quotes depends on the operator and on the shell's mode.
                self._report("a single quote is inside a double-quoted `${…}`")
            elif self._take("<(") or self._take(">("):
                if quoted:
                    self._report("a process substitution is inside a double-quoted `${…}`")
                inside.inner.append(self._substitution())
            elif self._sees(("$", "`")):
                self._expansion(inside, quoted)
            else:
                self._word_part(inside)
        word.inner += inside.inner
        if not self._take("}"):
            self._report("a syntax error: `}` is missing")

    def _backquoted(self, quoted: bool) -> str:
        chars = []
        while not self._take("`"):
            if not self._peek():
                self._report("a backquote is not closed")
                break
            if self._take("\\\n"):
                continue
            if quoted and self._sees('\\"'):
                self._report("an escaped quote is inside quoted backquotes")
                self.at += 1
            elif self._sees(("\\`", "\\$", "\\\\")):
                self.at += 1
            chars.append(self._peek())
            self.at += 1
        return "".join(chars)

    def _ansi_quoted(self) -> str:
        """Read the rest of `$'…'` and return its value, which a NUL cuts short."""
        chars = []
        while not self._take("'"):
            char = self._peek()
            if not char:
                self._report("a quotation is not closed")
                break
            self.at += 1
            chars.append(self._ansi_escape() if char == "\\" else char)
        return "".join(chars).partition("\0")[0]

    def _ansi_escape(self) -> str:
        char = self._peek()
        if octal := self._digits("01234567", 3):
            return self._ascii_character(int(octal, 8) & 255)
        self.at += len(char)
        if char in _HEX_WIDTHS and (digits := self._digits("0123456789abcdefABCDEF", _HEX_WIDTHS[char])):
            code = int(digits, 16)
            return chr(code) if char != "x" and code < 0xD800 else self._ascii_character(code)
        if char in ("c", "x"):
            self._report(f"`$'…'` holds the escape `\\{char}`")
        return _ESCAPES.get(char, "\\" + char)

    def _ascii_character(self, code: int) -> str:
        if code < 128:
            return chr(code)
        self._report("`$'…'` holds a code whose meaning depends on the locale")
        return "?"

    def _digits(self, allowed: str, max_count: int) -> str:
        start = self.at
        while self.at < start + max_count and self._sees(tuple(allowed)):
            self.at += 1
        return self.text[start : self.at]

    # Here-documents

    def _heredoc_bodies(self) -> None:
        """Replace each waiting delimiter with the text that it closes."""
        waiting, self._waiting = self._waiting, []
        if len(waiting) > _MAX_HEREDOCS:
            self._report(f"one line starts more than {_MAX_HEREDOCS} here-documents")
        for word, strip_tabs in waiting[:_MAX_HEREDOCS]:
            delimiter = word.literal
            if delimiter is None:
                self._report("a here-document's delimiter holds an expansion")
                delimiter = word.text
            expands = all(kind == PLAIN for kind, _ in word.parts)
            start = self.at
            body = self._heredoc_body(delimiter, strip_tabs, expands)
            self._heredoc_texts.append(self.text[start : self.at])
            self._stop += self.at - start
            word.parts, word.inner = [], []
            if expands:
                inside = Parser(body, self.depth)
                inside._double_quoted(word, "")
                self.problems.update(inside.problems)
            else:
                word.parts.append((QUOTED, body))

    def _heredoc_body(self, delimiter: str, strip_tabs: bool, expands: bool) -> str:
        lines = []
        while self._peek():
            start = self.at
            typed = self._heredoc_line(joins=expands)
            line = typed.lstrip("\t") if strip_tabs else typed
            if delimiter in (line, typed):
                break
            if self._in_substitution and line.startswith(delimiter) and ")" in line[len(delimiter) :]:
                # Inside a substitution bash ends the document here too, and runs the rest of the line.
                self._report("a here-document's delimiter shares its line with a parenthesis")
                self.at = max(start + 1, self.at - len(line) - 1 + len(delimiter))
                break
            lines.append(line + "\n")
        else:
            self._report("a here-document is not closed")
        return "".join(lines)

    def _heredoc_line(self, joins: bool) -> str:
        """Read one line. With `joins`, a backslash at its end continues it on the next."""
        pieces: list[str] = []
        while True:
            end = self.text.find("\n", self.at)
            piece = self.text[self.at : end if end >= 0 else None]
            self.at += len(piece)
            self._take("\n")
            backslashes = len(piece) - len(piece.rstrip("\\"))
            if not joins or backslashes % 2 == 0:
                return "".join([*pieces, piece])
            pieces.append(piece[:-1])
