"""Follows one simple command to what it calls: a program, a function, an alias or `cd`."""

import os
import sys

from stilltrue.base.paths import expanduser, isabs, join, normpath, slashed
from stilltrue.shell.invocation import Invocation, Outcome, Shell
from stilltrue.shell.parser import MAX_DEPTH, Node
from stilltrue.shell.programs import family_of
from stilltrue.shell.records import (
    GAP,
    UNKNOWN,
    Arg,
    Folders,
    gravest_doubt,
    union,
)
from stilltrue.shell.variables import ARGUMENTS, YES, Arguments


class Calls(Shell):
    """This is the part of a walk that follows a command once its words are expanded."""

    def __init__(self, project: str) -> None:
        super().__init__(project)
        self._uncalled: list[Node] = []  # the bodies of functions that have not been visited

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
        why = f"the program in `{call.text[:80]}` is known only when it runs"
        self.found.not_understood(why)
        call.distrust(why)
        first = call.words[0]
        _, slash, name = slashed(first.value or first.sketch).rpartition("/")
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
            self.runner, self.doubt = call.run if covered else runner, gravest_doubt(doubt, call.doubt)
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
            operands = [Arg(expanduser("~"))]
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
            logical = tuple(each and normpath(join(each, name)) for each in call.folders)
            reached = union(logical, reached)
        searches = os.environ.get("CDPATH") or "CDPATH" in self.assigned
        if searches and not (isabs(target.known_text) or target.known_text.startswith(("./", "../"))):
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
