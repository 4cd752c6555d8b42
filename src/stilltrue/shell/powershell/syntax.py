"""Rewrites PowerShell's statements, quotes, variables and redirects as bash has them."""

import re

from stilltrue.base.records import NamedTuple
from stilltrue.shell.parser import MAX_DEPTH
from stilltrue.shell.powershell import cmdlets
from stilltrue.shell.powershell.words import BARE, CODE, QUOTED, UNKNOWN, Word
from stilltrue.shell.records import GAP
from stilltrue.shell.walk import MAX_LENGTH

# PowerShell takes typographic quotes and dashes for plain ones.
_PLAIN = str.maketrans("\u2018\u2019\u201a\u201b\u201c\u201d\u201e\u2013\u2014\u2015\r", "''''\"\"\"---\n")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_VARIABLES = {"home": '"$HOME"', "pwd": '"$PWD"', "null": "''", "true": "true", "false": "false"}
_KEYWORDS = "if elseif else try catch finally foreach for while do until switch".split()
_LOOPS = ("foreach", "for", "while", "do")
_RESERVED = "time coproc case esac fi then elif done in select eval exec trap source export alias !".split()
_HARMLESS_METHODS = """trim trimstart trimend split substring tostring tolower toupper contains startswith
    endswith indexof padleft padright""".split()
_MOVES = ("set-location", "push-location", "pop-location")
_LISTS = ("get-childitem", "get-item")
_BLANKS = r"(?:[^\S\n]+|`\n+|(?<![^\s;({])<#(?s:.*?)#>|#[^\n]*+)*+"
_VARIABLE = r"\$(?:\{([^}]*)\}|((?:\w+:)?\w+|[?^$]))"
_ASSIGNMENT = r"(?i)\$((?:\w+:)?\w+)\s*(=|[-+*/]=|in\b)\s*"


class Translation(NamedTuple):
    text: str
    """The command in bash."""
    cmdlets: tuple[str, ...]
    """Each cmdlet and its arguments in lower case, by its typed and its full name, for rules about it."""
    problems: tuple[str, ...]
    """What was not understood."""


def translate(command: str) -> Translation:
    if len(command) > MAX_LENGTH:
        return Translation("", (), (f"it is longer than {MAX_LENGTH:,} characters",))
    reader = _Reader(command.replace("\r\n", "\n").translate(_PLAIN))
    try:
        text = reader.statements("")
    except RecursionError:
        return Translation("", (), (f"it is nested more than {MAX_DEPTH} deep",))
    return Translation(text, tuple(reader.cmdlets), tuple(dict.fromkeys(reader.problems)))


def from_cmd(command: str) -> Translation:
    """Read a line of cmd.exe roughly, as PowerShell has aliases for its commands. It can only find harm."""
    text = re.sub(r"%(\w+)%", r"${env:\1}", command.replace("^", ""))
    text = re.sub(
        r"(?i) /[a-z]\b(?![/\\])", lambda found: " -Recurse" if found[0].lower() == " /s" else "", text
    )
    return translate(re.sub(r"(?<![&>])&(?!&)", ";", text))


class _Reader:
    def __init__(self, text: str) -> None:
        self._text, self._at, self._depth = text, 0, 0
        self._changes = 0  # how often the folder or a variable was set
        self._has_listed = False
        self.cmdlets: list[str] = []
        self.problems: list[str] = []

    def statements(self, closer: str) -> str:
        """Read as far as a closing bracket, or with none to the end."""
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise RecursionError
        found = []
        while True:
            self._take(rf"(?:{_BLANKS}[;\n])*{_BLANKS}")
            if self._at == len(self._text):
                if closer:
                    self.problems.append(f"a `{closer}` is missing")
                break
            if stray := self._take(r"[)}|]|&&"):
                if stray[0] == closer:
                    break
                self.problems.append(f"a `{stray[0]}` is out of place")
            else:
                found.append(self._statement())
        self._depth -= 1
        return "; ".join(found) or ":"

    def _take(self, pattern: str) -> re.Match[str] | None:
        found = re.compile(pattern).match(self._text, self._at)
        self._at = found.end() if found else self._at
        return found

    def _statement(self) -> str:
        if keyword := self._take(rf"(?i)({'|'.join(_KEYWORDS)})(?=\s*[({{])"):
            return self._compound(keyword[1].lower())
        text = self._pipeline()
        while link := self._take(r"(&&|\|\|)\s*"):
            text += f" {link[1]} {self._pipeline()}"
        return text

    def _compound(self, keyword: str) -> str:
        """Read a keyword's condition and body, of which the body may be left out or repeated."""
        condition = f"{{ {self.statements(')')}; }} >/dev/null" if self._take(r"\s*\(") else ":"
        body = self.statements("}") if self._take(r"\s*\{") else ":"
        if keyword in _LOOPS:
            return f"while {condition}; do {body}; done"
        return f"if {condition}; then {body}; fi"

    def _pipeline(self) -> str:
        if assignment := self._take(_ASSIGNMENT):
            return self._assignment(assignment[1], assignment[2])
        stages, is_given_files, changes = [], False, self._changes
        while True:
            words, redirects = self._words()
            is_piped = bool(self._take(r"\|(?!\|)\s*"))
            stages.append(self._command(words, is_given_files, is_piped) + redirects)
            lists = bool(words) and cmdlets.full_name(words[0].bare) in _LISTS
            self._has_listed |= lists
            # A variable or brackets may hold what an earlier listing gave.
            is_given_files |= lists or (self._has_listed and bool(words) and words[0].text is None)
            if not is_piped:
                break
        if len(stages) > 1:
            self._check_apart(changes)
        return " | ".join(stages)

    def _check_apart(self, changes: int) -> None:
        """Bash would forget what a pipeline or a substitution sets, and PowerShell does not."""
        if self._changes != changes:
            self.problems.append("it changes the folder or a variable inside a pipeline or brackets")

    def _assignment(self, name: str, operator: str) -> str:
        changes, value = self._changes, self._pipeline()
        self._check_apart(changes)
        if name.lower() == "null":
            return f"{{ {value}; }} >/dev/null"
        self._changes += 1
        word = ("" if operator == "=" else UNKNOWN) + _output_of(value)
        return f"{'export ' if name.lower().startswith('env:') else ''}{self._name(name)}={word}"

    def _name(self, name: str) -> str:
        """Return a variable's name in bash, where its case counts and the environment is not kept apart."""
        scope, _, plain = name.lower().rpartition(":")
        if scope not in ("", "env", "script", "global", "local"):
            self.problems.append(f"${name} is no plain variable")
        plain = re.sub(r"\W", "_", plain)
        return plain.upper() if scope == "env" else f"ps_{plain}"

    def _words(self) -> tuple[list[Word], str]:
        words, redirects, comma = list[Word](), "", ""
        while True:
            start = self._at
            self._take(_BLANKS)
            if self._take(r",\s*"):
                comma = self._text[start : self._at]
            elif self._at == len(self._text) or self._text.startswith((*";\n|)}", "&&"), self._at):
                return words, redirects
            elif joined := self._take(r"([1-6*]?)>&[12]"):
                redirects += " 2>&1" if joined[1] in ("2", "*") else ""
            elif redirect := self._take(r"([1-6*]?)(>>?|<)[^\S\n]*"):
                stream = {"": "", "1": "", "*": "&"}.get(redirect[1], "2")
                target = "/dev/null" if self._take(r"(?i)(\$null|/dev/null)\b") else self._word().as_path()
                redirects += f" {stream}{redirect[2]} {target}"
            elif self._take("&"):
                if words:  # It sends the command to the background.
                    return words, redirects
                words.append(Word((BARE, "&")))
            else:
                words.append(self._word())
                words[-1].comma, comma = comma, ""

    def _word(self) -> Word:
        word = Word()
        if self._take(r"\{"):
            word.block = self.statements("}")
            word.add(CODE, f'"$({word.block})"')
            return word
        is_text = self._text.startswith(("'", '"', "@'", '@"'), self._at)
        while not (is_text and word.parts):  # A word that begins with a quote ends with it.
            if text := self._take(r"(?s)@'[^\S\n]*\n(.*?)\n'@"):
                word.add(QUOTED, text[1])
            elif self._take(r'@"[^\S\n]*\n'):
                self._expanding(word, '\n"@')
            elif text := self._take(r"'((?:[^']|'')*+)('?)"):
                word.add(QUOTED, text[1].replace("''", "'"))
                if not text[2]:
                    self.problems.append("a quote is not closed")
            elif self._take('"'):
                self._expanding(word, '"')
            elif not word.parts and self._take(r"@\{"):
                self._table(word)
            elif not word.parts and self._take(r"@\w+"):
                word.add(CODE, GAP)
            elif self._take(r"\$\(") or (not word.parts and self._take(r"@?\(")):
                self._substitution(word)
                self._members(word)
            elif variable := self._take(_VARIABLE):
                self._variable(word, variable)
                self._members(word)
            elif text := self._take(r"`([^\n])"):
                word.add(QUOTED, _ESCAPES.get(text[1], text[1]))
            elif text := self._take(r"""[^\s;|&(){}<>,'"`$]+|\$|`\Z"""):
                word.add(BARE, text[0])
            else:
                break
        if is_text:
            self._members(word)
        if self._text.startswith("(", self._at) and re.search(
            r"(\.|::)\w*$", word.parts[-1][1] if word.parts else ""
        ):
            self._check_method(re.split(r"\.|::", word.parts[-1][1])[-1])
        if word.bare == "--%":
            self.problems.append("what follows --% is read by the program")
        return word

    def _expanding(self, word: Word, closer: str) -> None:
        """Read the rest of a text in double quotes."""
        word.add(QUOTED, "")
        while True:
            if closer == '"' and self._take('""'):
                word.add(QUOTED, '"')
            elif self._take(closer):
                return
            elif text := self._take(r"(?s)`(.)"):
                word.add(QUOTED, _ESCAPES.get(text[1], text[1]))
            elif self._take(r"\$\("):
                self._substitution(word)
            elif variable := self._take(_VARIABLE):
                self._variable(word, variable)
            elif text := self._take(r'(?s)[^"`$\n]+|.'):
                word.add(QUOTED, text[0])
            else:
                self.problems.append("a quote is not closed")
                return

    def _variable(self, word: Word, found: re.Match[str]) -> None:
        name = found[1] or found[2] or ""
        word.add(CODE, _VARIABLES.get(name.lower()) or f'"${self._name(name)}"')

    def _substitution(self, word: Word) -> None:
        changes = self._changes
        word.add(CODE, _output_of(self.statements(")")))
        self._check_apart(changes)

    def _table(self, word: Word) -> None:
        """Read the rest of `@{ name = value }`, whose values are statements."""
        values = []
        while self._take(r"""[\s;]*(?:[\w-]+|'[^']*'|"[^"$]*")\s*=\s*"""):
            values.append(self._pipeline())
        word.add(CODE, f'"$({"; ".join([*values, self.statements("}")])})"')

    def _members(self, word: Word) -> None:
        """Read the properties, methods and indexes that follow a value."""
        while member := self._take(r"\.(\w+)(\(?)|\[[-\d., ]*\]"):
            word.parts.insert(-1, (CODE, UNKNOWN))
            if member[2]:
                self._check_method(member[1])
                self._substitution(word)

    def _check_method(self, name: str) -> None:
        if name.lower() not in _HARMLESS_METHODS:
            self.problems.append(f"what the method {name} does is not known")

    def _command(self, words: list[Word], is_given_files: bool, is_piped: bool) -> str:
        if words and words[0].bare in ("&", ".") and words[1:]:
            words = words[1:]
            if words[0].block is not None:
                return f"{{ {words[0].block}; }}"
        elif not words or _is_expression(words):
            if any(each.bare.startswith("=") or each.bare.endswith("=") for each in words):
                self.problems.append("it assigns to something other than a plain variable")
            return " ".join(["echo", *(each.spelled() for each in words)])
        name, args = words[0].text or "", words[1:]
        if full_name := cmdlets.full_name(name):
            self._changes += full_name in _MOVES
            rest = "".join(f" {each.spelled()}" for each in args)
            lowered = "".join(f" {UNKNOWN if each.text is None else each.exact().lower()}" for each in args)
            self.cmdlets += (each + lowered for each in {name.lower(), full_name} if each[0].isalpha())
            try:
                return cmdlets.twin(name, args, is_given_files=is_given_files, is_piped=is_piped).strip()
            except cmdlets.NotUnderstood as error:
                self.problems.append(str(error))
                return f"echo{rest}"
        program = words[0].as_path(has_wildcards=False)
        if name.lower().replace("\\", "/").endswith(("/activate", "/activate.ps1")):
            return "source " + re.sub(r"(?i)activate(\.ps1)?", "activate", program)
        if name in _RESERVED or name in ("function", "set") or "=" in name:
            self.problems.append(f"`{name}` is not to PowerShell what it is to bash")
        # A list without blanks reaches a program as one word, as in `--json name,url`.
        joints = ("," if each.comma == "," and each.bare[:1] != "-" else " " for each in args)
        return program + "".join(joint + each.spelled() for joint, each in zip(joints, args, strict=True))


def _output_of(commands: str) -> str:
    """Return a word for what commands give. It is unknown where it may be a list or a wildcard."""
    if word := re.fullmatch(r"""echo ((?:[\w@%+=:,./-]|'[^'*?\[]*'|"\$\w+")+)""", commands):
        return word[1]
    is_one_text = re.fullmatch(r"pwd|git (rev-parse|branch|merge-base)[\w =/-]*", commands)
    return f'{"" if is_one_text else UNKNOWN}"$({commands})"'


def _is_expression(words: list[Word]) -> bool:
    """Return whether a statement only gives a value. A quoted program, as cmd.exe has it, is taken to run."""
    first = words[0].bare
    if first:
        return bool(re.match(r"[-!\[]|\d+(\.\.?\d+)?$", first))
    is_followed = words[1:] and not words[1].comma and words[0].text is not None
    return not (
        is_followed and (words[1].bare[:1].isalpha() or (words[0].text or "").lower().endswith(".exe"))
    )
