"""Follows a syntax tree as the shell would, taking every branch, to find a command's effects."""

import os
import sys
from typing import TYPE_CHECKING

from stilltrue.shell import records
from stilltrue.shell.expansion import Lookup, expand, expand_assignment, expand_text
from stilltrue.shell.parser import MAX_DEPTH, Node, Parser, Word, assigned_name
from stilltrue.shell.records import (
    ANYTHING,
    GAP,
    UNKNOWN,
    Arg,
    Effects,
    Folders,
    Input,
    Run,
    path_doubt,
    union,
)
from stilltrue.shell.variables import ARGUMENTS, YES, Arguments, Mark, State, Variables

if TYPE_CHECKING:
    from stilltrue.shell.options import Options

MAX_LENGTH = 200_000

# The folders that the shell may be in if a command succeeds, and if it fails.
Outcome = tuple[Folders, Folders]

# Each family is a module of `programs` with a function `follow`. It is loaded when it is first needed.
_FAMILIES = {
    "builtins": "export declare typeset local readonly read readarray mapfile unset printf getopts wait let "
    "test [ alias hash enable set shopt fc compgen complete bind jobs shift",
    "shells": "sh bash zsh dash ksh ash eval trap source . su watch",
    "wrappers": "time timeout env nice nohup command builtin exec stdbuf sudo doas xargs busybox setsid "
    "ionice flock chroot strace taskset noglob caffeinate",
    "runners": "uv uvx npx bunx npm pnpm yarn poetry pipenv pdm hatch pipx bundle conda python pnpx bun "
    "rye pixi composer mise mamba micromamba rbenv pyenv nodenv asdf",
    "readers": "cat head tail wc less more nl tac od xxd hexdump strings base64 cut diff cmp file stat "
    "md5sum sha1sum sha256sum grep egrep fgrep rg jq sort uniq comm rev paste join column fold fmt expand "
    "unexpand zcat bzcat xzcat bat batcat md5 shasum sha512sum b2sum cksum ag ack sdiff base32",
    "writers": "tee cp mv rm rmdir unlink shred ln install touch mkdir truncate chmod chown chgrp dd",
    "editors": "sed awk gawk perl patch apply_patch sqlite3",
    "archives": "tar unzip zip gzip gunzip rsync scp",
    "find": "find",
    "git": "git",
    "web": "curl wget http https xh",
    "own": "stilltrue",
    "builders": "pytest tree go cc gcc g++ clang clang++ rustc ruff eslint cmake tox sponge yq gh",
}
_FAMILY_OF = {program: family for family, programs in _FAMILIES.items() for program in programs.split()}

_DECLARES = ("export", "declare", "typeset", "local", "readonly")
_OTHER_BUILTINS = ("cd", "pushd", "popd", "exit", "return", "break", "continue", "type", "umask", "ulimit")
_MOVES_TOOLS = ("TMPDIR", "HOME", "GOPATH", "GOMODCACHE")


def effects(command: str, folder: str, project: str = "") -> Effects:
    """Return what `command` would run, touch and fetch if bash ran it in `folder`. Nothing is run.

    Beyond `MAX_LENGTH` characters, `MAX_DEPTH` levels or `MAX_WORK` (some 5,000 simple commands), the rest
    is reported as unknown. `project` is a folder whose programs are trusted, so that `PATH` may lead there.
    """
    walk = Walk(project=project)
    walk.read(command, folder)
    return walk.found.without_repeats()


def family_of(program: str) -> str:
    """Return the name of the module of `programs` that knows this program, or an empty string."""
    is_python = program.rstrip("0123456789.") in ("python", "pypy")
    return _FAMILY_OF.get("python" if is_python else program, "")


def is_followed(program: str) -> bool:
    """Return whether every file that this program is told to write is reported."""
    return family_of(program) not in ("", "runners", "builders") and program != "perl"


def _nothing_known(expansion: str) -> Arg:
    return UNKNOWN


class Invocation:
    """This is one simple command. Its program's module in `programs` records here what it does."""

    def __init__(self, walk: "Walk", words: list[Arg], folders: Folders, text: str) -> None:
        self.walk = walk
        self.found = walk.found
        self.words = words
        self.args = words[1:]
        self.name = (words[0].value or "") if words else ""  # the program, with any folder before it
        self.program = self.name.rpartition("/")[2]
        self.folders = folders
        self.text = text
        self.stdin = walk.stdin
        self.variables = walk.exported()  # those that the command line has set for it
        self.environment: State = {}  # those that a shell certainly has, if this starts one
        self.doubt = ""
        self.inherited_doubt = walk.doubt
        self.needs_rule = self.program not in (":", "true", "false")
        self.outcome: Outcome = folders, folders
        self.run: Run | None = None  # what was last recorded for it
        # The commands that it runs, each with `covered` and `same_shell`.
        self.inner: list[tuple[Invocation | Node, bool, bool]] = []

    def record(self) -> None:
        """Add a Run for each folder that this may run in."""
        doubt = self.doubt or self.inherited_doubt or path_doubt(self.name)
        needs_rule = self.needs_rule or bool(doubt)
        for folder in self.folders:
            self.found.spend(40 + len(self.args))
            run = Run(
                program=self.program,
                args=tuple(arg.value for arg in self.args),
                folder=folder,
                text=self.text,
                needs_rule=needs_rule and not self.walk.runner,
                doubt=doubt,
                path=self.name if "/" in self.name else "",
                details=tuple(self.args),
                stdin=self.stdin,
                stdin_file=self.stdin.file if self.stdin else "",
                variables=tuple(self.variables.items()),
                runner=self.walk.runner if needs_rule else None,
            )
            self.found.runs.append(run)
            self.run = run

    def producer(self) -> records.Producer | None:
        """Return this command, once it has been followed, as the source of its output."""
        if self.doubt or self.inherited_doubt or path_doubt(self.name):
            return None
        if self.program == "xargs" and self.inner and isinstance(inner := self.inner[0][0], Invocation):
            return inner.producer() if inner.program in ("grep", "rg", "ls") else None
        sets_variables = any(name in self.walk.assigned for name in _MOVES_TOOLS)
        return records.Producer(self.program, self.args, self.folders, self.stdin, self.found, sets_variables)

    def distrust(self, why: str) -> None:
        """Put this command in doubt, so that no rule allows it. The first reason is kept."""
        self.doubt = self.doubt or why

    def distrust_options(self, options: "Options", *names: str) -> None:
        """Put this command in doubt if it may have one of these options, which run another program."""
        effect = f"makes {self.program} run another program"
        if options.has(*names):
            self.distrust(f"an option {effect}")
        elif options.may_hide_options:
            self.distrust(f"an unknown argument may be an option that {effect}")

    def reads(self, *args: Arg, tree: bool = False, folders: Folders = ()) -> None:
        for arg in args:
            if arg.value != "-":
                self.found.add_file(arg, folders or self.folders, writes=False, tree=tree)

    def writes(
        self, *args: Arg, tree: bool = False, folders: Folders = (), loss: records.Loss | None = None
    ) -> None:
        loss = loss and loss._replace(command=self.text)
        for arg in args:
            self.found.add_file(arg, folders or self.folders, writes=True, tree=tree, loss=loss)

    def folders_after(self, *targets: Arg) -> Folders:
        """Return the folders reached by going to each target in turn."""
        folders = self.folders
        for target in targets:
            folders = union(tuple(self.found.paths(target, folders)))
        return folders

    def runs(
        self, words: list[Arg], folders: Folders = (), covered: bool = False, same_shell: bool = False
    ) -> None:
        """Record that it runs another command, which is `covered` if this one's rule answers for it."""
        if words:
            inner = Invocation(self.walk, words, folders or self.folders, self.text)
            inner.stdin, inner.variables = self.stdin, dict(self.variables)
            self.inner.append((inner, covered, same_shell))

    def runs_script(self, *words: Arg, covered: bool = False, same_shell: bool = False) -> None:
        """Record that it runs these words, joined by blanks, as shell commands."""
        if any(word.value is None or word.pattern for word in words):
            self.found.not_understood(f"what {self.program} is given to run is known only when it runs")
        text = " ".join(word.sketch if word.value is None else word.value for word in words)
        self.inner.append((Node("script", text=text), covered, same_shell))


class Walk(Variables):
    """This is the state of the shell while a command line is followed.

    The folder and the values of variables are followed through each branch. A doubt, once raised, stays.
    """

    def __init__(self, limit: int | None = None, project: str = "") -> None:
        super().__init__(project)
        self._limit = limit  # on the characters that the parser reads
        self.depth = 0
        self.functions: dict[str, Node] = {}
        self.aliases: dict[str, str] = {}
        self.traps: list[tuple[str, Mark]] = []
        self.calling: list[str] = []  # the functions that are being followed
        self._last_lookup: Lookup = _nothing_known  # that of the word that was last expanded
        self._uncalled: list[Node] = []  # the bodies of functions that have not been visited
        self.visited: Folders = ()  # every folder that a `cd` has led to
        self.runner: Run | None = None  # the one whose own rule answers for the commands that are visited
        self.stdin: Input | None = None  # what the commands that are being visited are fed
        self._printer: Invocation | None = None  # the one command that prints for the node just visited

    def read(self, command: str, folder: str) -> Folders:
        """Gather a command line's effects in `found`, and return the folders that it may end in."""
        if len(command) > MAX_LENGTH:
            self.found.not_understood(f"it is longer than {MAX_LENGTH:,} characters")
        if "\0" in command:
            self.found.not_understood("it holds a NUL character")
        try:
            start = (os.path.abspath(folder),)
            outcome = self._script(command[:MAX_LENGTH].replace("\0", ""), start)
            self._fire_traps(start)
            return union(*outcome)
        except (records.TooMuchWork, RecursionError):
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
        for link in node.children[1:]:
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
        self.values.widen(mark)
        return succeeded, failed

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
        for index, child in enumerate(node.children):
            before = dict(self.values.state)
            folders = union(folders, *self.visit(child, folders))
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
        values: list[Arg] = []
        args, mark = list[Arg](), self.values.mark()
        for way in self._ways(" ".join(word.text for word in header.words)):
            self.values.state = dict(way)
            args += (arg for word in header.words for arg in self._expand(word, folders))
        self.values.widen(mark)
        for arg in args:
            if arg.pattern:
                for folder in folders:
                    names = self.found.glob(arg.pattern, folder) if folder else [None]
                    values += map(Arg, names or [arg.value])
            elif arg.example:
                values.append(Arg.of_parts(arg.parts))
            else:
                values.append(Arg(None, listings=arg.listings) if arg.splits else arg)
        self.assign(header.text, values or [UNKNOWN])

    def _define(self, node: Node, folders: Folders) -> None:
        """Note a function. One that hides a command, or has had another body, is in doubt when called."""
        name, body = node.text, node.children[0]
        self.found.spend(1000)
        paths = (os.path.join(folder, name) for folder in os.get_exec_path())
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
        arguments = self.values.only(ARGUMENTS)
        if word.text == '"$@"' and isinstance(arguments, Arguments):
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
        (arg,) = self._expand(word, call.folders, assigns=True)
        value = arg.assigned() if target == name else UNKNOWN
        if "[" in target:
            self.evaluate_arithmetic(target[len(name) :])
        if name == "IFS" and call.words and call.name not in ("eval", *self.functions):
            return  # as in `IFS= read`, where it reaches no other command
        call.distrust(self.assign(name, [value], lasts=not call.words, folders=call.folders))
        call.variables[name] = value.value
        call.environment |= {name: (value,), f"export {name}": (YES,)}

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

    # Simple commands, and the commands that they run

    def invoke(self, call: Invocation) -> Outcome:
        """Record a simple command and all that it does."""
        if call.words[0].value is None or call.words[0].pattern:
            self._invoke_unknown(call)
            anywhere = union(call.folders, (None,))
            return anywhere, anywhere
        if call.name in self.functions and self.values.only(f"{call.name}()") == YES and not call.doubt:
            reached = self._call_function(call)
            return reached, reached
        redefined = self._follow_redefinition(call)
        self._check_globbed_options(call)
        first_file = len(self.found.files)
        self._follow_program(call)
        call.record()
        self.found.name_reader(first_file, len(call.folders))
        self._follow_inner(call)
        if "/" in call.name:
            return call.folders, call.folders
        if redefined:
            reached = union(call.folders, redefined, *call.outcome)
            return reached, reached
        return call.outcome

    def _invoke_unknown(self, call: Invocation) -> None:
        """Follow a command with an unknown program, so that deny rules reach `$SUDO rm` and `$BIN/rm`."""
        self.found.not_understood(f"the program in `{call.text[:80]}` is known only when it runs")
        call.distrust("its program is known only when it runs")
        first = call.words[0]
        _, slash, name = (first.value or first.sketch).rpartition("/")
        if slash and name and GAP not in name and not set(name) & set("*?["):
            call.runs([Arg(name), *call.args])
        elif first.splits:
            call.runs(call.args)
        self._follow_inner(call)

    def _follow_program(self, call: Invocation) -> None:
        family = family_of(call.program)
        if call.program == "exit":
            if len(call.args) < 2 and all((arg.value or "").isdigit() for arg in call.args):
                call.outcome = (), ()
        elif call.program in ("cd", "pushd", "popd"):
            self._change_folder(call)
        elif family and (call.args or family != "readers"):  # a bare filter opens no file
            module = f"{__package__}.programs.{family}"
            __import__(module)  # importlib would be one more import for a hook
            sys.modules[module].follow(call)

    def _follow_inner(self, call: Invocation) -> None:
        for inner, covered, same_shell in call.inner:
            if self.depth >= MAX_DEPTH:
                self.found.not_understood(f"it is nested more than {MAX_DEPTH} deep")
                return
            runner, doubt = self.runner, self.doubt
            self.runner, self.doubt = call.run if covered else runner, doubt or call.doubt
            state = dict(self.values.state)
            if isinstance(inner, Node):
                passed, stdin = self.passed, self.stdin
                is_the_script = call.stdin and inner.text == (call.stdin.value or call.stdin.sketch)
                self.stdin = call.stdin.shared() if call.stdin and not is_the_script else None
                self.passed = call.variables
                if not same_shell:
                    self.values.state = dict(call.environment)
                outcome = self.visit_nested(inner, call.folders)
                self.passed, self.stdin = passed, stdin
            else:
                self.depth += 1
                inner.inherited_doubt = self.doubt
                outcome = self.invoke(inner)
                self.depth -= 1
            self.runner = runner
            if same_shell:
                call.outcome = outcome
            else:
                self.doubt, self.values.state = doubt, state

    def _call_function(self, call: Invocation) -> Folders:
        """Follow a function's body with the call's arguments, and return where it may leave the shell."""
        # Set aside while it is followed, so that a function that calls itself is read once.
        body, passed, mark = self.functions.pop(call.name), self.passed, self.values.mark()
        if body in self._uncalled:
            self._uncalled.remove(body)
        self.calling.append(call.name)
        self.passed, self.values.state[ARGUMENTS] = call.variables, (Arguments(call.args),)
        reached = union(call.folders, *self.visit_nested(body, call.folders))
        self.calling.pop()
        self.functions.setdefault(call.name, body)
        # It may return at any point, and then its local variables are gone.
        self.values.widen(mark)
        for name in self.values.set_since(mark):
            self.values.set(name, self.values.choices(name))
        self.passed, self.values.state[ARGUMENTS] = passed, mark[0].get(ARGUMENTS, (UNKNOWN,))
        return reached

    def _follow_redefinition(self, call: Invocation) -> Folders:
        """Follow a function or alias of this name, and return where it may leave the shell."""
        reached: Folders = ()
        if call.name in self.functions:
            call.distrust(f"{call.name} is redefined as a function")
            reached = self._call_function(call)
        elif call.name in self.calling and "/" not in call.name:
            self.found.not_understood(f"the function {call.name} calls itself")
        if call.name in self.aliases:
            import shlex

            call.distrust(f"{call.name} is redefined as an alias")
            text = self.aliases.pop(call.name)
            rest = (GAP if arg.value is None else shlex.quote(arg.value) for arg in call.args)
            script = Node("script", text=" ".join([text, *rest]))
            reached = union(call.folders, reached, *self.visit_nested(script, call.folders))
            self.aliases.setdefault(call.name, text)
        return reached

    def _check_globbed_options(self, call: Invocation) -> None:
        """Put a command in doubt if one of its globs matches a file with a name such as `-rf`."""
        for arg in call.args:
            if arg.value == "--":
                return
            if arg.pattern.startswith(("*", "?", "[")):
                for folder in filter(None, call.folders):
                    names = self.found.glob(arg.pattern.partition("/")[0], folder)
                    if any(name and name.startswith("-") for name in names):
                        call.distrust(f"{arg.value} matches a file whose name would be read as an option")

    def _change_folder(self, call: Invocation) -> None:
        """Follow `cd`, `pushd` or `popd`, which decide the folder that the next command runs in."""
        operands = [arg for arg in call.args if arg.value not in ("-L", "-P", "-e", "--")]
        if not operands and call.program == "cd" and "HOME" not in self.assigned:
            operands = [Arg(os.path.expanduser("~"))]
        target = operands[0] if len(operands) == 1 and call.program != "popd" else Arg(None)
        name = target.value or ""
        if name.startswith(("-", "+")) or (target.example and target.example.pattern):
            target = Arg(None)
        reached = call.folders_after(target)
        way_back = "cd -" if call.program == "cd" else "popd"
        if (name == "-" and call.program == "cd" and "OLDPWD" not in self.assigned) or (
            call.program == "popd" and not call.args
        ):
            reached = union(tuple(each.value for each in self.values.choices(way_back)))
        if ".." in name.split("/") and not target.pattern:
            # Unless told otherwise, cd takes `..` from the text and not from where a link leads.
            logical = tuple(each and os.path.normpath(os.path.join(each, name)) for each in call.folders)
            reached = union(logical, reached)
        searches = os.environ.get("CDPATH") or "CDPATH" in self.assigned
        if searches and not target.known_text.startswith(("/", "./", "../")):
            reached = union(reached, (None,))
        self.visited = union(self.visited, reached)
        call.outcome = reached, call.folders
        # A change to a folder that is there, or that the line makes, is taken to leave a way back.
        written = [file.path for file in self.found.files if file.writes and not file.loss]
        is_there = all(
            each and (os.path.isdir(each) or each in written or target.example) for each in reached
        )
        for way in dict.fromkeys(("cd -", way_back)):
            is_known = is_there and (way, call.program) != ("popd", "popd")
            self.values.set(way, map(Arg, call.folders) if is_known else [UNKNOWN])
