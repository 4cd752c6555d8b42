"""Defines one simple command, and the state of the shell that it sees and may change."""

from typing import TYPE_CHECKING

from stilltrue.base.paths import slashed
from stilltrue.shell import records
from stilltrue.shell.parser import Node
from stilltrue.shell.programs import family_of, program_name
from stilltrue.shell.records import (
    Arg,
    Folders,
    Input,
    Run,
    path_doubt,
    union,
)
from stilltrue.shell.variables import Mark, State, Variables

if TYPE_CHECKING:
    from stilltrue.shell.options import Options

# The folders that the shell may be in if a command succeeds, and if it fails.
Outcome = tuple[Folders, Folders]

_MOVES_TOOLS = ("TMPDIR", "HOME", "GOPATH", "GOMODCACHE")


def _loads_no_libraries(name: str) -> bool:
    """Return whether a program is a builtin or a system tool, which ignores `PYTHONPATH` and its kin."""
    is_plain = family_of(name) in ("builtins", "wrappers", "readers", "writers", "archives", "find")
    return is_plain or name in "cd pushd popd exit echo ls pwd sleep true false sed awk".split()


class Shell(Variables):
    """This is the state of the shell while a command line is followed."""

    def __init__(self, project: str) -> None:
        super().__init__(project)
        self.depth = 0
        self.functions: dict[str, Node] = {}
        self.aliases: dict[str, str] = {}
        self.traps: list[tuple[str, Mark]] = []
        self.calling: list[str] = []  # the functions that are being followed
        self.visited: Folders = ()  # every folder that a `cd` has led to
        self.runner: Run | None = None  # the one whose own rule answers for the commands that are visited
        self.stdin: Input | None = None  # what the commands that are being visited are fed

    def visit_nested(self, node: Node, folders: Folders) -> Outcome:
        """Follow a script or a function's body. `Walk` knows how."""
        raise NotImplementedError


class Invocation:
    """This is one simple command. Its program's module in `programs` records here what it does."""

    def __init__(self, walk: Shell, words: list[Arg], folders: Folders, text: str) -> None:
        self.walk = walk
        self.found = walk.found
        self.words = words
        self.args = words[1:]
        self.name = slashed(words[0].value or "") if words else ""  # the program, with any folder before it
        self.program = program_name(self.name)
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
        doubt = records.gravest_doubt(self.doubt, self.inherited_doubt)
        if not doubt or (records.libraries_in(doubt) and _loads_no_libraries(self.name)):
            doubt = path_doubt(self.name)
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
                typed=self.name.rpartition("/")[2].lower(),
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
        self.doubt = records.gravest_doubt(self.doubt, why)

    def distrust_options(self, options: "Options", *names: str) -> None:
        """Put this command in doubt if it may have one of these options, which run another program."""
        effect = f"makes {self.program} run another program"
        if options.has(*names):
            self.distrust(f"an option {effect}")
        elif options.may_hide_options:
            self.distrust(f"an unknown argument may be an option that {effect}, unless `--` precedes it")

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
