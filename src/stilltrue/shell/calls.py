"""One simple command, and the table of who understands which program."""

import os
import sys
from typing import TYPE_CHECKING

from stilltrue.shell.records import GAP, Arg, Folders, Run, either, path_doubt
from stilltrue.shell.words import MAX_DEPTH, Node

if TYPE_CHECKING:
    from stilltrue.shell.walk import Walk

# Where the shell is if a command succeeds, and if it fails.
Outcome = tuple[Folders, Folders]

# Each is a module of `programs` with a function `follow(call)`, loaded when one of its programs is met.
_FAMILIES = {
    "builtins": "export declare typeset local readonly read readarray mapfile unset printf getopts wait let "
    "test [ alias hash enable set shopt fc compgen complete bind jobs",
    "shells": "sh bash zsh dash ksh ash eval trap source . su watch",
    "wrappers": "time timeout env nice nohup command builtin exec stdbuf sudo doas xargs busybox setsid "
    "ionice flock chroot strace taskset noglob caffeinate",
    "runners": "uv uvx npx bunx npm pnpm yarn poetry pipenv pdm hatch pipx bundle conda python",
    "readers": "cat head tail wc less more nl tac od xxd hexdump strings base64 cut diff cmp file stat "
    "md5sum sha1sum sha256sum grep egrep fgrep rg jq sort uniq",
    "writers": "tee cp mv rm rmdir unlink shred ln install touch mkdir truncate chmod chown chgrp dd",
    "editors": "sed awk gawk perl patch apply_patch sqlite3",
    "archives": "tar unzip zip gzip gunzip rsync scp",
    "find": "find",
    "git": "git",
    "web": "curl wget",
    "ours": "stilltrue",
    "builders": "pytest tree go cc gcc g++ clang clang++ rustc ruff eslint cmake tox sponge",
}
_FAMILY_OF = {program: family for family, programs in _FAMILIES.items() for program in programs.split()}


def is_followed(program: str) -> bool:
    """Whether every file that this program is told to write is reported."""
    return _FAMILY_OF.get(program) not in (None, "runners", "builders") and program != "perl"


class Call:
    """A command's words, and what the modules of `programs` may say about them."""

    def __init__(self, walk: "Walk", words: list[Arg], folders: Folders, text: str) -> None:
        self.walk = walk
        self.found = walk.found
        self.words = words
        self.args = words[1:]
        self.typed = (words[0].value or "") if words else ""
        self.program = self.typed.rpartition("/")[2]
        self.folders = folders
        self.text = text
        self.stdin: Arg | None = None
        self.doubt = ""
        self.needs_rule = self.program not in (":", "true", "false")
        self.outcome: Outcome = folders, folders
        self._inherited = walk.doubt
        self._inner: list[tuple[Call | Node, Folders, bool, bool]] = []

    def follow(self) -> Outcome:
        """Record this command and all that it does."""
        if self.words[0].value is None or self.words[0].pattern:
            self._follow_unknown()
            return (either(self.folders, (None,)),) * 2
        redefined = self._follow_redefinition()
        self._notice_globbed_options()
        self._follow_program()
        self.record(self.needs_rule)
        for inner in self._inner:
            self._follow_inner(*inner)
        if "/" in self.typed:
            return self.folders, self.folders
        return (either(self.folders, redefined, *self.outcome),) * 2 if redefined else self.outcome

    def _follow_program(self) -> None:
        is_python = self.program.rstrip("0123456789.") in ("python", "pypy")
        family = _FAMILY_OF.get("python" if is_python else self.program)
        if self.program in ("cd", "pushd", "popd", "exit"):
            _change_folder(self)
        elif family and (self.args or family != "readers"):  # a bare filter opens no file
            module = f"{__package__}.programs.{family}"
            __import__(module)
            sys.modules[module].follow(self)

    def _follow_unknown(self) -> None:
        """Find what can be found, so that a deny rule reaches `$SUDO rm` and `$BIN/rm`."""
        self.found.not_understood(f"the program in `{self.text[:80]}` is known only when it runs")
        self.distrust("its program is known only when it runs")
        first = self.words[0]
        _, slash, name = (first.value or first.sketch).rpartition("/")
        if slash and name and GAP not in name and not set(name) & set("*?["):
            self.runs([Arg(name), *self.args])
        elif first.splits:
            self.runs(self.args)
        for inner in self._inner:
            self._follow_inner(*inner)

    def record(self, needs_rule: bool) -> None:
        doubt = self.doubt or self._inherited or path_doubt(self.typed)
        needs_rule = (needs_rule or bool(doubt)) and not self.walk.covered
        values, path = tuple(arg.value for arg in self.args), self.typed if "/" in self.typed else ""
        for folder in self.folders:
            self.found.spend(40 + len(values))
            run = Run(self.program, values, folder, self.text, needs_rule, doubt, path, tuple(self.args))
            self.found.runs[run] = None

    def distrust(self, why: str) -> None:
        self.doubt = self.doubt or why

    def reads(self, *args: Arg, tree: bool = False) -> None:
        for arg in args:
            if arg.value != "-":
                self.found.file(arg, self.folders, writes=False, tree=tree)

    def writes(self, *args: Arg, tree: bool = False) -> None:
        for arg in args:
            self.found.file(arg, self.folders, writes=True, tree=tree)

    def inside(self, *targets: Arg) -> Folders:
        """The folders reached by going to each target in turn."""
        folders = self.folders
        for target in targets:
            folders = either(tuple(self.found.paths(target, folders)))
        return folders

    def runs(
        self, words: list[Arg], folders: Folders = (), covered: bool = False, same_shell: bool = False
    ) -> None:
        """Say that it runs another command, which is `covered` if this one's rule answers for it."""
        if words:
            inner = Call(self.walk, words, folders or self.folders, self.text)
            inner.stdin = self.stdin
            self._inner.append((inner, inner.folders, covered, same_shell))

    def runs_script(self, *words: Arg, covered: bool = False, same_shell: bool = False) -> None:
        """Say that it runs these words, joined by blanks, as shell commands."""
        if any(word.value is None or word.pattern for word in words):
            self.found.not_understood(f"what {self.program} is given to run is known only when it runs")
        text = " ".join(word.sketch if word.value is None else word.value for word in words)
        self._inner.append((Node("script", text=text), self.folders, covered, same_shell))

    def _follow_inner(self, inner: "Call | Node", folders: Folders, covered: bool, same_shell: bool) -> None:
        walk = self.walk
        if walk.depth >= MAX_DEPTH:
            self.found.not_understood(f"it is nested more than {MAX_DEPTH} deep")
            return
        was_covered, doubt = walk.covered, walk.doubt
        walk.covered, walk.doubt = was_covered or covered, doubt or self.doubt
        if isinstance(inner, Node):
            outcome = walk.nested(inner, folders)
        else:
            walk.depth += 1
            inner._inherited = walk.doubt
            outcome = inner.follow()
            walk.depth -= 1
        walk.covered = was_covered
        if same_shell:
            self.outcome = outcome
        else:
            walk.doubt = doubt

    def _follow_redefinition(self) -> Folders:
        """Follow a function or alias of this name, and return where it may leave the shell."""
        reached: Folders = ()
        if self.typed in self.walk.functions:
            self.distrust(f"{self.typed} is redefined as a function")
            # Set aside while it is followed, so that a function that calls itself is read once.
            body = self.walk.functions.pop(self.typed)
            reached = either(self.folders, *self.walk.nested(body, self.folders))
            self.walk.functions.setdefault(self.typed, body)
        if self.typed in self.walk.aliases:
            import shlex

            self.distrust(f"{self.typed} is redefined as an alias")
            text = self.walk.aliases.pop(self.typed)
            rest = (GAP if arg.value is None else shlex.quote(arg.value) for arg in self.args)
            script = Node("script", text=" ".join([text, *rest]))
            reached = either(self.folders, reached, *self.walk.nested(script, self.folders))
            self.walk.aliases.setdefault(self.typed, text)
        return reached

    def _notice_globbed_options(self) -> None:
        for arg in self.args:
            if arg.value == "--":
                return
            if arg.pattern.startswith(("*", "?", "[")):
                from stilltrue.shell.globbing import matches

                for folder in filter(None, self.folders):
                    names = matches(arg.pattern.partition("/")[0], folder, self.found)
                    if any(name and name.startswith("-") for name in names):
                        self.distrust(f"{arg.value} matches a file whose name would be read as an option")


def _change_folder(call: Call) -> None:
    """Follow the builtins that decide which folder the next command runs in."""
    if call.program == "exit":
        if len(call.args) < 2 and all((arg.value or "").isdigit() for arg in call.args):
            call.outcome = (), ()
        return
    operands = [arg for arg in call.args if arg.value not in ("-L", "-P", "-e", "--")]
    if not operands and call.program == "cd" and "HOME" not in call.walk.assigned:
        operands = [Arg(os.path.expanduser("~"))]
    target = operands[0] if len(operands) == 1 and call.program != "popd" else Arg(None)
    name = target.value or ""
    searches = os.environ.get("CDPATH") or "CDPATH" in call.walk.assigned
    if name.startswith(("-", "+")):
        target = Arg(None)
    reached = call.inside(target)
    if ".." in name.split("/") and not target.pattern:
        # Unless told otherwise, cd takes `..` from the text and not from where a link leads.
        logical = tuple(folder and os.path.normpath(os.path.join(folder, name)) for folder in call.folders)
        reached = either(logical, reached)
    if searches and not name.startswith(("/", "./", "../")):
        reached = either(reached, (None,))
    call.walk.visited = either(call.walk.visited, reached)
    call.outcome = reached, call.folders
