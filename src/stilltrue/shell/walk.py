"""Follows a syntax tree as the shell would, taking every branch, to find a command's effects."""

import os

from stilltrue.base.paths import ON_WINDOWS, isabs, join, normpath
from stilltrue.shell import records
from stilltrue.shell.calls import Calls
from stilltrue.shell.expansion import Lookup, expand, expand_assignment, expand_text
from stilltrue.shell.findings import TooMuchWork
from stilltrue.shell.invocation import Invocation, Outcome
from stilltrue.shell.parser import MAX_DEPTH, Node, Parser, Word, assigned_name
from stilltrue.shell.programs import family_of
from stilltrue.shell.records import (
    ANYTHING,
    UNKNOWN,
    Arg,
    Effects,
    Folders,
    Input,
    union,
)
from stilltrue.shell.variables import ARGUMENTS, YES, Arguments, State

MAX_LENGTH = 200_000

_DECLARES = ("export", "declare", "typeset", "local", "readonly")
_OTHER_BUILTINS = ("cd", "pushd", "popd", "exit", "return", "break", "continue", "type", "umask", "ulimit")


def effects(command: str, folder: str, project: str = "") -> Effects:
    """Return what `command` would run, touch and fetch if bash ran it in `folder`. Nothing is run.

    Beyond `MAX_LENGTH` characters, `MAX_DEPTH` levels or `MAX_WORK` (some 5,000 simple commands), the rest
    is reported as unknown. `project` is a folder whose programs are trusted, so that `PATH` may lead there.
    """
    walk = Walk(project=project)
    walk.read(command, folder)
    return walk.found.without_repeats()


def _nothing_known(expansion: str) -> Arg:
    return UNKNOWN


class Walk(Calls):
    """Follows the lists, branches and loops of a command line, and expands the words of each command.

    The folder and the values of variables are followed through each branch. A doubt, once raised, stays.
    """

    def __init__(self, limit: int | None = None, project: str = "") -> None:
        super().__init__(project)
        self._limit = limit  # on the characters that the parser reads
        self._last_lookup: Lookup = _nothing_known  # that of the word that was last expanded
        self._printer: Invocation | None = None  # the one command that prints for the node just visited

    def read(self, command: str, folder: str) -> Folders:
        """Gather a command line's effects in `found`, and return the folders that it may end in."""
        if len(command) > MAX_LENGTH:
            self.found.not_understood(f"it is longer than {MAX_LENGTH:,} characters")
        if "\0" in command:
            self.found.not_understood("it holds a NUL character")
        try:
            start = (normpath(folder if isabs(folder) else os.path.abspath(folder)),)
            outcome = self._script(command[:MAX_LENGTH].replace("\0", ""), start)
            self._fire_traps(start)
            return union(*outcome)
        except (TooMuchWork, RecursionError):
            self.found.not_understood("it is too large to read in full")
        except (OSError, ValueError) as error:
            self.found.not_understood(f"a path in it cannot be looked up: {error}")
        return (None,)

    def _script(self, text: str, folders: Folders) -> Outcome:
        self.found.spend(len(text))
        parser = Parser(text, self.depth, self._limit)
        node = parser.script()
        self.found.unknown += parser.problems
        return self.visit(node, folders)

    def _fire_traps(self, start: Folders) -> None:
        """Visit what may run at any later time, which is each trap and each function that was not called."""
        for trap, mark in tuple(self.traps):
            self.values.widen(mark)
            self.values.state.pop(ARGUMENTS, None)
            self._script(trap, union(start, self.visited))
        while self._uncalled:
            self.values.state = {}
            self.visit_nested(self._uncalled.pop(), union(start, self.visited))

    def visit_nested(self, node: Node, folders: Folders) -> Outcome:
        """Visit a script or a function's body, whose depth the parser has not counted."""
        if self.depth >= MAX_DEPTH:
            self.found.not_understood(f"it is nested more than {MAX_DEPTH} deep")
            return folders, folders
        self.depth += 1
        outcome = self._script(node.text, folders) if node.kind == "script" else self.visit(node, folders)
        self.depth -= 1
        return outcome

    def visit(self, node: Node, folders: Folders) -> Outcome:
        """Record the effects of a node when the shell is in any of these folders."""
        self.found.spend(20 + len(self.values.state))
        outcome = self._visit(node, folders)
        has_one_printer = node.kind in ("simple", "pipeline", "subshell", "script")
        if not (has_one_printer or (node.kind == "list" and len(node.children) == 1)):
            self._printer = None
        return outcome

    def _visit(self, node: Node, folders: Folders) -> Outcome:
        match node.kind:
            case "simple":
                return self._each_way(node, folders)
            case "list":
                return self._list(node, folders)
            case "chain":
                return self._chain(node, folders)
            case "script":
                return self.visit_nested(node, folders)
            case "not":
                succeeded, failed = self.visit(node.children[0], folders)
                return failed, succeeded
            case "time":
                call = Invocation(self, [Arg("time")], folders, "time")
                call.needs_rule = False
                call.record()
                return self.visit(node.children[0], folders)
            case "redirected":
                outside, stdin = self.stdin, self._redirect(node, folders)
                self.stdin = stdin and stdin.shared()
                mark = self.values.mark()
                succeeded, failed = self.visit(node.children[0], folders)
                self.stdin = outside
                if node.redirects:  # if one fails, nothing is run
                    self.values.widen(mark)
                return succeeded, union(failed, folders if node.redirects else ())
            case "subshell":
                self._apart(node.children[0], folders)
            case "if":
                folders = self._if(node, folders)
            case "pipeline":
                folders = self._pipeline(node, folders)
            case "branches":
                folders = self._branches(node, folders)
            case "loop":
                folders = self._loop(node, folders)
            case "function":
                self._define(node, folders)
            case "for":
                self._for(node, folders)
            case "sets":
                self.assign(node.text, [UNKNOWN])
            case "arithmetic":
                text, lookup = node.text, self._lookup(node.children, folders)
                for child in node.children:
                    if child.kind == "subshell" and child.text and lookup(child.text).is_number:
                        text = text.replace(child.text, "0")
                self.evaluate_arithmetic(text)
        return folders, folders

    def _apart(self, node: Node, folders: Folders) -> None:
        """Visit what runs in a subshell, whose variables are its own."""
        state = dict(self.values.state)
        self.visit(node, folders)
        self.values.state = state

    def _list(self, node: Node, folders: Folders) -> Outcome:
        outcome = folders, folders
        for child in node.children:
            folders = union(*outcome) or folders
            outcome = self.visit(child, folders)
        return outcome

    def _chain(self, node: Node, folders: Folders) -> Outcome:
        succeeded, failed = self.visit(node.children[0], folders)
        mark, previous = self.values.mark(), "&&"
        absent = (
            self._found_absent(node.children[0], node.children[1].kind == "&&") if node.children[1:] else []
        )
        for link in node.children[1:]:
            first_file = len(self.found.files)
            if "||" in (link.kind, previous):  # not all that comes before it has run
                self.values.widen(mark)
                mark = self.values.mark()
            previous = link.kind
            if link.kind == "&&":
                succeeded, also_failed = self.visit(link.children[0], succeeded or folders)
                failed = union(failed, also_failed)
            else:
                also_succeeded, failed = self.visit(link.children[0], failed or folders)
                succeeded = union(succeeded, also_succeeded)
            self._replaces_nothing(absent, first_file)
            absent = []
        self.values.widen(mark)
        return succeeded, failed

    def _found_absent(self, node: Node, has_succeeded: bool) -> list[str | None]:
        """Return the path that is not there, if the node just visited is a test such as `[ ! -f x ]`."""
        while node.kind in ("list", "chain") and len(node.children) == 1:
            node = node.children[0]
        run = self.found.runs[-1] if node.kind == "simple" and self.found.runs else None
        if not run or run.program not in ("test", "[") or run.text != node.text:
            return []
        *test, path = run.details[: -1 if run.program == "[" else None] or [UNKNOWN]
        wanted = [f"! {flag}" if has_succeeded else flag for flag in ("-e", "-f", "-s")]
        is_absent = " ".join(arg.value or "?" for arg in test) in wanted
        return self.found.paths(path, (run.folder,)) if is_absent else []

    def _replaces_nothing(self, absent: list[str | None], first_file: int) -> None:
        """Record that the writes from this one on lose nothing at a path that was found to be absent."""
        for at, file in enumerate(self.found.files[first_file:] if absent else (), first_file):
            if file.path and file.path in absent and not os.path.isdir(file.path):
                self.found.files[at] = file._replace(loss=None)

    def _pipeline(self, node: Node, folders: Folders) -> Folders:
        outside = self.stdin
        for stage in node.children[:-1]:
            self._apart(stage, folders)
            self.stdin = self._printed()
        # zsh, and bash with lastpipe, run the last stage in the shell itself.
        mark = self.values.mark()
        outcome = self.visit(node.children[-1], folders)
        self.values.widen(mark)
        self.stdin = outside
        return union(folders, *outcome)

    def _printed(self) -> Input:
        """Return what the node that was just visited prints."""
        from stilltrue.shell import streams

        producer = self._printer and self._printer.producer()
        return streams.printed_by(producer) if producer else Input(None)

    def _if(self, node: Node, folders: Folders) -> Folders:
        """The children are each condition and its body, and then the body of any `else`."""
        ends: list[State] = []
        absent: list[str | None] = []
        for index, child in enumerate(node.children):
            before, first_file = dict(self.values.state), len(self.found.files)
            folders = union(folders, *self.visit(child, folders))
            self._replaces_nothing(absent, first_file)
            absent = [] if index % 2 else self._found_absent(child, True)
            if index % 2:
                ends.append(self.values.state)
                self.values.state = before
        self.values.merge([*ends, self.values.state])
        return folders

    def _branches(self, node: Node, folders: Folders) -> Folders:
        """Visit children of which any may be left out."""
        for child in node.children:
            mark = self.values.mark()
            folders = union(folders, *self.visit(child, folders))
            self.values.widen(mark)
        return folders

    def _loop(self, node: Node, folders: Folders) -> Folders:
        """Visit a loop until a turn changes nothing. A folder or a value that keeps changing is unknown."""
        start, turns = folders, 0
        while True:
            before, mark, after = self._state(), self.values.mark(), folders
            for child in node.children:
                after = union(after, *self.visit(child, after))
            self.values.widen(mark)
            turns += 1
            changed = [
                name for name in self.values.set_since(mark) if mark[0].get(name) != self.values.choices(name)
            ]
            if turns > 2:
                self.values.unsteady.update(changed)
                self.values.forget(*changed)
            moved = after != folders and None not in folders
            if moved and folders != start:
                after = union(after, (None,))
            if not moved and not changed and before == self._state():
                return after
            folders = after

    def _state(self) -> tuple[object, ...]:
        return self.doubt, *map(len, (self.text_variables, self.assigned, self.functions, self.aliases))

    def _for(self, header: Node, folders: Folders) -> None:
        """Give the variable of a `for` loop each value that it takes."""
        args, mark = list[Arg](), self.values.mark()
        for way in self._ways(" ".join(word.text for word in header.words)):
            self.values.state = dict(way)
            args += (arg for word in header.words for arg in self._expand(word, folders))
        self.values.widen(mark)
        self.assign(header.text, self._items(args, folders) or [UNKNOWN])

    def _items(self, args: list[Arg], folders: Folders) -> list[Arg]:
        """Return the values that these arguments give now, each as one word."""
        values: list[Arg] = []
        for arg in args:
            if arg.pattern:
                for folder in folders:
                    names = self.found.glob(arg.pattern, folder) if folder else [None]
                    values += map(Arg, names or [arg.value])
            elif arg.example:
                values.append(Arg.of_parts(arg.parts))
            else:
                values.append(Arg(None, listings=arg.listings) if arg.splits else arg)
        return values

    def _define(self, node: Node, folders: Folders) -> None:
        """Note a function. One that hides a command, or has had another body, is in doubt when called."""
        name, body = node.text, node.children[0]
        self.found.spend(1000)
        ending = ".exe" if ON_WINDOWS else ""
        paths = (join(folder, name + ending) for folder in os.get_exec_path())
        hides = family_of(name) or name in _OTHER_BUILTINS or any(map(os.path.exists, paths))
        earlier = self.functions.get(name)
        if hides or earlier not in (None, body):
            self.values.unsteady.add(f"{name}()")
            for each in filter(None, (earlier, body)):
                mark, self.values.state = self.values.mark(), {}
                self.visit_nested(each, folders)
                self.values.unsteady.update(self.values.set_since(mark))
                self.values.state = mark[0]
                self.values.forget(*self.values.set_since(mark))
        elif earlier is None:
            self._uncalled.append(body)
        self.functions[name] = body
        self.values.set(f"{name}()", [YES])

    # Words

    def _lookup(self, inner: list[Node], folders: Folders) -> Lookup:
        """Visit what expanding a word runs or sets, and return what gives the values of its expansions."""
        printed: dict[str, Arg] = {}
        if inner:
            mark = self.values.mark()
            for node in inner:
                self.visit(node, folders)
                if node.kind == "subshell" and node.text:
                    from stilltrue.shell import substitutions

                    value = substitutions.of_output(self._printed())
                    printed[node.text] = value if printed.get(node.text, value) == value else UNKNOWN
                if node.kind != "subshell":
                    self.values.widen(mark)
        return lambda text: printed.get(text) or self.value_of(text, folders)

    def _expand(self, word: Word, folders: Folders, assigns: bool = False) -> list[Arg]:
        lookup = self._lookup(word.inner, folders)
        if "@" in word.text:
            name = ARGUMENTS if word.text == '"$@"' else ""
            if word.text.startswith('"${') and word.text.endswith('[@]}"'):
                name = word.text.removeprefix('"${').removesuffix('[@]}"')
            if isinstance(arguments := self.values.only(name), Arguments):
                return arguments.words
        if self.splits_oddly:
            lookup = _nothing_known
        self._last_lookup, home_is_known = lookup, "HOME" not in self.assigned
        args = (
            [expand_assignment(word, lookup, home_is_known)]
            if assigns
            else expand(word, lookup, home_is_known)
        )
        self.found.spend(sum(10 + max(len(word.text), len(arg.value or arg.sketch)) for arg in args))
        if args and args[0] is ANYTHING:  # brace expansion gave up, perhaps after making many words
            self.found.spend(5000)
        return args

    def _each_way(self, node: Node, folders: Folders) -> Outcome:
        """Visit a simple command once for each value of its variables, and each folder if it names that."""
        text = node.text + "".join(text for _, _, word in node.redirects for _, text in word.parts)
        if ("$" not in text and "`" not in text) or self.found.is_half_spent:
            return self._simple(node, folders)
        states = self._ways(text)
        names_folder = "PWD" in text or "pwd" in text or "--show-toplevel" in text
        places = [(folder,) for folder in folders] if names_folder else [folders]
        if len(states) * len(places) == 1:
            return self._simple(node, folders)
        outcomes, ends = [], []
        for state in states:
            for place in places:
                self.values.state = dict(state)
                outcomes.append(self._simple(node, place))
                ends.append(self.values.state)
        self.values.merge(ends)
        self._printer = None
        return union(*(each[0] for each in outcomes)), union(*(each[1] for each in outcomes))

    def _ways(self, text: str) -> list[State]:
        return self.values.combinations(text)

    def _simple(self, node: Node, folders: Folders) -> Outcome:
        fed = self.stdin
        if fed and any(word.inner for word in (*node.words, *node.assignments)):
            self.stdin = fed.shared()
        declares = bool(node.words) and node.words[0].text in _DECLARES
        args: list[Arg] = []
        for word in node.words:
            assigns = declares and bool(assigned_name(word)) and "{" not in word.text.replace("${", "")
            args += self._expand(word, folders, assigns)
        call = Invocation(self, args, folders, node.text)
        mark = self.values.mark()
        for word in node.assignments:
            self._assign_word(word, call)
        call.environment |= self.environment()
        if node.assignments and node.redirects:  # shells differ in whether a redirect sees the assignments
            assigned = dict(self.values.state)
            self.values.widen(mark)
            call.stdin = self._redirect(node, folders)
            self.values.state = assigned
        else:
            call.stdin = self._redirect(node, folders)
        self.stdin = call.stdin and call.stdin.shared()
        succeeded, failed = self.invoke(call) if args else (folders, folders)
        if args and (node.redirects or "/" in call.name) and call.program != "read":
            self.values.widen(mark)
        for name in map(assigned_name, node.assignments if args else ()):  # only some commands keep them
            self.values.set(name, (*mark[0].get(name, (UNKNOWN,)), *self.values.choices(name)))
        moves_output = any(
            ">" in operator and descriptor != "2" for descriptor, operator, _ in node.redirects
        )
        self.stdin, self._printer = fed, None if moves_output or call.name in self.functions else call
        return succeeded, union(failed, folders if node.redirects else ())

    def _assign_word(self, word: Word, call: Invocation) -> None:
        """Follow an assignment that stands alone or before a command."""
        name, target = assigned_name(word), word.text.partition("=")[0]
        if word.items is not None and not call.words:
            value = self._array(target, word.items, call.folders)
        else:
            (arg,) = self._expand(word, call.folders, assigns=True)
            value = arg.assigned() if target == name else UNKNOWN
        if "[" in target:
            self.evaluate_arithmetic(target[len(name) :])
        if name == "IFS" and call.words and call.name not in ("eval", *self.functions):
            return  # as in `IFS= read`, where it reaches no other command
        call.distrust(self.assign(name, [value], lasts=not call.words, folders=call.folders))
        call.variables[name] = value.value
        call.environment |= {name: (value,), f"export {name}": (YES,)}

    def _array(self, target: str, items: list[Word], folders: Folders) -> Arg:
        """Return the value that `name=(…)` or `name+=(…)` leaves."""
        earlier = self.values.only(target[:-1]) if target.endswith("+") else Arguments([])
        args = [arg for item in items for arg in self._expand(item, folders)]
        if not isinstance(earlier, Arguments) or "[" in target:
            return UNKNOWN
        words = [each for arg in args for each in (self._items([arg], folders) if arg.pattern else [arg])]
        return Arguments([*earlier.words, *words])

    def _redirect(self, node: Node, folders: Folders) -> Input | None:
        """Record the files that redirects open, and return the standard input that they leave."""
        stdin = self.stdin
        for descriptor, operator, word in node.redirects:
            targets = self._expand(word, folders)
            is_text = operator.startswith("<<")
            if descriptor.strip("0") == "" and (descriptor or operator.startswith("<")):
                stdin = self._input(operator, word, targets, folders)
            number = (word.literal or "").removesuffix("-")
            if is_text or (operator.endswith("&") and number.isascii() and number.isdigit()):
                continue
            for target in targets:
                if operator.startswith("<"):
                    self.found.add_file(target, folders, writes=False, redirect=True)
                if ">" in operator:
                    keeps = operator.endswith((">>", "<>"))
                    loss = None if keeps else records.REPLACES._replace(command=node.text)
                    self.found.add_file(target, folders, writes=True, redirect=True, loss=loss)
        return stdin

    def _input(self, operator: str, word: Word, targets: list[Arg], folders: Folders) -> Input | None:
        if operator.startswith("<<"):
            text = expand_text(word, self._last_lookup)
            return Input(text.value, text.sketch)
        if operator != "<" or len(targets) != 1:
            return Input(None)
        if targets[0] is records.PIPE and word.text.startswith("<"):
            return self._printed()
        if targets[0].value == "/dev/null":
            return None
        return Input.from_paths(self.found.paths(targets[0], folders))
