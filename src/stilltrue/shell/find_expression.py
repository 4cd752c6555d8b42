"""Reads find's expression, to tell which files come to each of its actions. In doubt, it takes more."""

import os
from fnmatch import fnmatchcase

from stilltrue.shell.records import Arg, Listing
from stilltrue.shell.selection import Selection

_TAKE_A_VALUE = """-name -iname -path -ipath -wholename -iwholename -regex -iregex -lname -ilname -type -xtype
    -maxdepth -mindepth -newer -anewer -cnewer -mtime -mmin -atime -amin -ctime -cmin -size -perm -user -group
    -uid -gid -links -inum -samefile -fstype -printf -newermt -regextype -fprint -fprint0 -fls""".split()
RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_PRINTS = ("-print", "-print0")
_NAMES, _PATHS = ("-name", "-iname"), ("-path", "-ipath", "-wholename", "-iwholename")


class Term:
    """This is a test or an action with its words, or a group in parentheses, whose name is `(`."""

    def __init__(self, name: str, is_negated: bool) -> None:
        self.name = name
        self.is_negated = is_negated
        self.words: list[Arg] = []
        self.choices: list[list[Term]] = []


class Search:
    """This is a command line of find. Its expression is a list of choices, each a list of terms."""

    def __init__(self, args: list[Arg]) -> None:
        self._rest = args[::-1]
        self.terms: list[Term] = []  # all of them, at any depth
        self.roots: list[Arg] = []
        self._follows_links = False
        while self._rest and self._rest[-1].value in ("-H", "-L", "-P", "-E", "-x", "-s", "--"):
            self._follows_links |= self._rest.pop().value == "-L"
        while self._rest and not (self._rest[-1].value or "").startswith(("-", "(", "!")):
            self.roots.append(self._rest.pop())
        self.is_unclear = any(arg.splits and arg.may_be_option for arg in args)
        self.is_unclear |= any(root.may_be_option for root in self.roots)
        self.roots = self.roots or [Arg(".")]
        self._is_plain = True
        self._choices = self._read_choices(is_group=False)

    def _read_choices(self, is_group: bool) -> list[list[Term]]:
        choices: list[list[Term]] = [[]]
        is_negated = False
        while self._rest:
            arg = self._rest.pop()
            if arg.value == ")" and is_group:
                break
            if arg.value in ("!", "-not"):
                is_negated = not is_negated
            elif arg.value in ("-o", "-or"):
                choices.append([])
            elif arg.value not in ("-a", "-and"):
                choices[-1].append(self._read_term(arg, is_negated))
                is_negated = False
        return choices

    def _read_term(self, arg: Arg, is_negated: bool) -> Term:
        term, rest = Term(arg.value or "", is_negated), self._rest
        self.terms.append(term)
        if term.name == "(":
            term.choices = self._read_choices(is_group=True)
        elif term.name in RUNS:
            term.words = _take_command(rest)
            # An unknown word may be the `;` that ends the command, and make actions of the rest.
            self.is_unclear |= any(word.may_be_option and word.value is None for word in term.words[:-1])
        elif term.name in (*_TAKE_A_VALUE, "-fprintf") and rest:
            term.words = [rest.pop()]
        else:
            self.is_unclear |= arg.may_be_option or term.name == "-files0-from"
            self._is_plain &= term.name.startswith("-")  # a comma, or the value of a test that is not listed
        return term

    def _has(self, *names: str) -> bool:
        return any(term.name in names for term in self.terms)

    def _level(self, name: str) -> int | None:
        texts = [term.words[0].value or "" for term in self.terms if term.name == name and term.words]
        return int(texts[-1]) if texts and texts[-1].isdecimal() and len(texts[-1]) < 9 else None

    def printed(self) -> tuple[Listing, ...]:
        """Return the files whose names it prints, or nothing if it may print anything else."""
        if self._has(*RUNS, "-printf", "-ls"):
            return ()
        if self._has(*_PRINTS):
            return tuple(each for term in self.terms if term.name in _PRINTS for each in self.reached(term))
        return self.reached(None)

    def reached(self, action: Term | None) -> tuple[Listing, ...]:
        """Return the files that come to an action, or to the end of the expression. Nothing means any."""
        if self.is_unclear or self._follows_links or self._has("-follow"):
            return ()
        courses: list[tuple[list[list[Term]], list[Term]]] = []  # the choices that failed, the tests passed
        for index, terms in enumerate(self._choices if self._is_plain else []):
            if action is None or action in terms:
                courses.append((self._choices[:index], terms[: terms.index(action) if action else None]))
        return tuple(self._listing(root, *course) for root in self.roots for course in courses or [([], [])])

    def _listing(self, root: Arg, failed: list[list[Term]], passed: list[Term]) -> Listing:
        selection, kind = Selection(depth=self._level("-maxdepth")), ""
        is_spelled_out = root.value is not None and not root.pattern and not root.value.endswith("//")
        if is_spelled_out and self._has(*_PATHS):
            selection = selection._replace(prefix=root.known_text.removesuffix("/"))
        for term in passed:
            names, paths = _globs(term, _NAMES), _globs(term, _PATHS) if is_spelled_out else ()
            if term.is_negated:
                selection = selection._replace(
                    other_names=selection.other_names + names, other_paths=selection.other_paths + paths
                )
            elif term.name == "-type" and term.words:
                kind = term.words[0].value or ""
            else:
                selection = selection._replace(names=selection.names or names, paths=selection.paths or paths)
        if not self._has("-depth", "-d", "-delete") and not self._level("-mindepth"):
            for terms in failed:
                selection = _pruned(selection, terms, is_spelled_out)
        name = os.path.basename(root.known_text.rstrip("/")) or "/"
        is_named = not is_spelled_out or any(fnmatchcase(name, glob) for glob in selection.names or "*")
        is_named &= not is_spelled_out or any(fnmatchcase(root.known_text, p) for p in selection.paths or "*")
        is_named &= not (is_spelled_out and any(fnmatchcase(name, glob) for glob in selection.other_names))
        itself = is_named and not self._level("-mindepth")
        return Listing(root, selection._replace(files=kind != "d"), folders=kind != "f", itself=itself)


def _globs(term: Term, tests: tuple[str, ...]) -> tuple[str, ...]:
    """Return globs of which one matches just when a term holds, if it has only these tests."""
    if term.choices:
        groups = [
            _globs(one[0], tests) if len(one) == 1 and not one[0].is_negated else () for one in term.choices
        ]
        return sum(groups, ()) if all(groups) else ()
    if term.name not in tests or not term.words or term.words[0].pattern:
        return ()
    glob = term.words[0].value
    if not glob or any(mark in glob for mark in ("\\", "[^", "[:", "[=", "[.")):
        return ()
    if not term.name.startswith("-i"):
        return (glob,)
    return () if "[" in glob or not glob.isascii() else (in_any_case(glob),)


def in_any_case(glob: str) -> str:
    return "".join(f"[{char.lower()}{char.upper()}]" if char.isalpha() else char for char in glob)


def _pruned(selection: Selection, terms: list[Term], is_spelled_out: bool) -> Selection:
    """Leave out what an earlier choice such as `-name x -prune` keeps find from going into."""
    if len(terms) == 1 and len(terms[0].choices) == 1 and not terms[0].is_negated:
        terms = terms[0].choices[0]
    tests = [term for term in terms[:-1] if (term.name, term.words) != ("-type", [Arg("d")])]
    if len(tests) != 1 or terms[-1].name != "-prune" or any(term.is_negated for term in terms):
        return selection
    names, paths = _globs(tests[0], _NAMES), _globs(tests[0], _PATHS) if is_spelled_out else ()
    inside = tuple(f"{glob}/*" for glob in paths)
    if len(terms) == 2:
        return selection._replace(
            skips=selection.skips + names, other_paths=selection.other_paths + paths + inside
        )
    inside += tuple(f"*/{name}/*" for name in names if not set(name) & set("*?[") and not selection.prefix)
    return selection._replace(other_paths=selection.other_paths + inside)


def _take_command(rest: list[Arg]) -> list[Arg]:
    """Take the words of an -exec action from `rest`, which holds the remaining arguments in reverse."""
    words: list[Arg] = []
    while rest:
        arg = rest.pop()
        if arg.value == ";" or (arg.value == "+" and words[-1:] == [Arg("{}")]):
            break
        words.append(arg)
    return words
