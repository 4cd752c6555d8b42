"""Follows a syntax tree as the shell would, taking every branch, to find a command's effects."""

import os
import re
import sys
from typing import TYPE_CHECKING

from stilltrue.shell import records
from stilltrue.shell.expansion import expand, expand_text
from stilltrue.shell.parser import MAX_DEPTH, Node, Parser, Word, assigned_name, is_name
from stilltrue.shell.records import ANYTHING, GAP, Arg, Effects, Folders, Input, Run, path_doubt, union

if TYPE_CHECKING:
    from stilltrue.shell.options import Options

MAX_LENGTH = 200_000

# The folders that the shell may be in if a command succeeds, and if it fails.
Outcome = tuple[Folders, Folders]

# Each family is a module of `programs` with a function `follow`. It is loaded when it is first needed.
_FAMILIES = {
    "builtins": "export declare typeset local readonly read readarray mapfile unset printf getopts wait let "
    "test [ alias hash enable set shopt fc compgen complete bind jobs",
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

# Variables that change what a program does.
_RISKY_VARIABLES = """
    PATH HOME IFS SHELL SHELLOPTS BASHOPTS CDPATH GLOBIGNORE EXECIGNORE PS0 PS1 PS2 PS4 PROMPT_COMMAND
    ZDOTDIR FPATH path POSIXLY_CORRECT EDITOR VISUAL BROWSER LESS LESSOPEN LESSCLOSE GCONV_PATH CC CXX
    MAKEFLAGS MAKEFILES PYTHONPATH PYTHONHOME PYTHONSTARTUP PYTHONUSERBASE PYTHONBREAKPOINT PYTHONWARNINGS
    PYTHONPYCACHEPREFIX PYTEST_ADDOPTS PYTEST_PLUGINS NODE_OPTIONS NODE_PATH PERL5OPT PERL5LIB PERLLIB PERL5DB
    RUBYOPT RUBYLIB JAVA_TOOL_OPTIONS _JAVA_OPTIONS JDK_JAVA_OPTIONS CLASSPATH GOFLAGS RUSTC RUSTFLAGS
    TAR_OPTIONS RIPGREP_CONFIG_PATH CURL_HOME WGETRC RSYNC_RSH KUBECONFIG DOCKER_HOST DOCKER_CONFIG
""".split()
_RISKY_PREFIXES = ("LD_", "DYLD_", "BASH_", "GIT_", "XDG_", "NPM_CONFIG_", "npm_config_", "STILLTRUE_")
_RISKY_SUFFIXES = ("PAGER", "_EDITOR", "ASKPASS", "_WRAPPER", "_RUNNER", "_PROXY", "_proxy")
_HARMLESS_PREFIXES = ("GIT_AUTHOR_", "GIT_COMMITTER_", "GIT_TERMINAL_PROMPT", "GIT_OPTIONAL_LOCKS")
# The shell fills these with text that the command chooses.
_ALWAYS_TEXT = ("_", "REPLY", "OPTARG", "MAPFILE", "PWD", "OLDPWD", "DIRSTACK", "FUNCNAME")
# Assigning to these evaluates the value as arithmetic.
_INTEGERS = ("RANDOM", "SRANDOM", "OPTIND", "HISTCMD", "SECONDS")
_LENGTH_EXPANSION = r"\$\{#\w++(\[[@*]\])?\}"


def effects(command: str, folder: str) -> Effects:
    """Return what `command` would run, touch and fetch if bash ran it in `folder`. Nothing is run.

    Beyond `MAX_LENGTH` characters, `MAX_DEPTH` levels or `MAX_WORK` (some 5,000 simple commands), the rest
    is reported as unknown.
    """
    walk = Walk()
    walk.read(command, folder)
    return walk.found.without_repeats()


def family_of(program: str) -> str:
    """Return the name of the module of `programs` that knows this program, or an empty string."""
    is_python = program.rstrip("0123456789.") in ("python", "pypy")
    return _FAMILY_OF.get("python" if is_python else program, "")


def is_followed(program: str) -> bool:
    """Return whether every file that this program is told to write is reported."""
    return family_of(program) not in ("", "runners", "builders") and program != "perl"


def variable_doubt(name: str, value: str | None) -> str:
    """Return why setting this variable puts a run in doubt, or an empty string."""
    if name.endswith(("PAGER", "EDITOR")) and value in ("", "cat", "true", ":"):
        return ""
    if name == "PYTHONPATH" and value is not None and not re.search(r"(^|:)[/~]|\.\.", value):
        return ""
    listed = name in _RISKY_VARIABLES or name.startswith(_RISKY_PREFIXES) or name.endswith(_RISKY_SUFFIXES)
    if listed and not name.startswith(_HARMLESS_PREFIXES):
        return f"setting {name} can change what a program runs"
    return ""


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
        self.variables = dict(walk.exported)  # those that the command line has set for it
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
        return records.Producer(self.program, self.args, self.folders, self.stdin, self.found)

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


class Walk:
    """This is the state of the shell while a command line is followed.

    Only the folder is followed exactly. Once a variable or a name is in doubt, it stays so.
    """

    def __init__(self, limit: int | None = None) -> None:
        self._limit = limit  # on the characters that the parser reads
        self.found = records.Findings()
        self.depth = 0
        self.doubt = ""  # about everything that runs from here on
        self.assigned: set[str] = set()
        self.text_variables: set[str] = set()  # variables that may hold something other than a number
        self.functions: dict[str, Node] = {}
        self.aliases: dict[str, str] = {}
        self.traps: list[str] = []
        self.visited: Folders = ()  # every folder that a `cd` has led to
        self.runner: Run | None = None  # the one whose own rule answers for the commands that are visited
        self.stdin: Input | None = None  # what the commands that are being visited are fed
        self.exported: dict[str, str | None] = {}
        self._last_call: Invocation | None = None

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
        for trap in tuple(self.traps):
            self._script(trap, union(start, self.visited))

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
        self.found.spend(20)
        match node.kind:
            case "simple":
                return self._simple(node, folders)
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
                succeeded, failed = self.visit(node.children[0], folders)
                self.stdin = outside
                return succeeded, union(failed, folders if node.redirects else ())
            case "subshell":
                self.visit(node.children[0], folders)
            case "pipeline":
                folders = self._pipeline(node, folders)
            case "branches":
                folders = self._branches(node, folders)
            case "loop":
                folders = self._loop(node, folders)
            case "function":
                self.visit(node.children[0], folders)
                self.functions[node.text] = node.children[0]
            case "arithmetic" | "sets":
                self._branches(node, folders)
                args = [arg for word in node.words for arg in self._expand(word, folders)]
                if node.kind == "sets":
                    self.assign(node.text, [arg.value for arg in args] or [None])
                else:
                    self.evaluate_arithmetic(node.text)
        return folders, folders

    def _list(self, node: Node, folders: Folders) -> Outcome:
        outcome = folders, folders
        for child in node.children:
            folders = union(*outcome) or folders
            outcome = self.visit(child, folders)
        return outcome

    def _chain(self, node: Node, folders: Folders) -> Outcome:
        succeeded, failed = self.visit(node.children[0], folders)
        for link in node.children[1:]:
            if link.kind == "&&":
                succeeded, also_failed = self.visit(link.children[0], succeeded or folders)
                failed = union(failed, also_failed)
            else:
                also_succeeded, failed = self.visit(link.children[0], failed or folders)
                succeeded = union(succeeded, also_succeeded)
        return succeeded, failed

    def _pipeline(self, node: Node, folders: Folders) -> Folders:
        outside = self.stdin
        for stage in node.children[:-1]:
            self.visit(stage, folders)
            self.stdin = self._printed_by(stage)
        # zsh, and bash with lastpipe, run the last stage in the shell itself.
        outcome = self.visit(node.children[-1], folders)
        self.stdin = outside
        return union(folders, *outcome)

    def _printed_by(self, node: Node) -> Input:
        """Return what the node that was just visited prints."""
        from stilltrue.shell import streams

        moves_output = any(
            ">" in operator and descriptor != "2" for descriptor, operator, _ in node.redirects
        )
        producer = self._last_call and self._last_call.producer()
        if node.kind != "simple" or moves_output or not producer:
            return Input(None)
        return streams.printed_by(producer)

    def _branches(self, node: Node, folders: Folders) -> Folders:
        for child in node.children:
            folders = union(folders, *self.visit(child, folders))
        return folders

    def _loop(self, node: Node, folders: Folders) -> Folders:
        """Visit a loop until a turn changes nothing. A folder that keeps changing is unknown."""
        start = folders
        while True:
            before = self._state()
            after = self._branches(node, folders)
            moved = after != folders and None not in folders
            if moved and folders != start:
                after = union(after, (None,))
            if not moved and before == self._state():
                return after
            folders = after

    def _state(self) -> tuple[object, ...]:
        return self.doubt, *map(len, (self.text_variables, self.assigned, self.functions, self.aliases))

    def _expand(self, word: Word, folders: Folders) -> list[Arg]:
        for node in word.inner:
            self.visit(node, folders)
        known = {"HOME": os.environ.get("HOME"), "PWD": folders[0] if len(folders) == 1 else None}
        variables = {name: value for name, value in known.items() if name not in self.assigned}
        args = expand(word, variables, home_is_known="HOME" not in self.assigned)
        self.found.spend(len(args) * (10 + len(word.text)))
        if args and args[0] is ANYTHING:  # brace expansion gave up, perhaps after making many words
            self.found.spend(5000)
        return args

    def _simple(self, node: Node, folders: Folders) -> Outcome:
        fed = self.stdin
        if fed and any(word.inner for word in (*node.words, *node.assignments)):
            self.stdin = fed.shared()
        args = [arg for word in node.words for arg in self._expand(word, folders)]
        call = Invocation(self, args, folders, node.text)
        for word in node.assignments:
            self._expand(word, folders)
            value = expand_text(word).value
            call.variables[assigned_name(word)] = value and value.partition("=")[2]
            call.distrust(self._assign_word(word, lasts=not args))
        call.stdin = self._redirect(node, folders)
        self.stdin = call.stdin and call.stdin.shared()
        succeeded, failed = self.invoke(call) if args else (folders, folders)
        self.stdin, self._last_call = fed, call
        return succeeded, union(failed, folders if node.redirects else ())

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
            text = expand_text(word)
            return Input(text.value, text.sketch)
        if operator != "<" or len(targets) != 1:
            return Input(None)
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
            if isinstance(inner, Node):
                exported, stdin = self.exported, self.stdin
                is_the_script = call.stdin and inner.text == (call.stdin.value or call.stdin.sketch)
                self.stdin = call.stdin.shared() if call.stdin and not is_the_script else None
                self.exported = dict(call.variables)
                outcome = self.visit_nested(inner, call.folders)
                self.exported, self.stdin = (exported | self.exported if same_shell else exported), stdin
            else:
                self.depth += 1
                inner.inherited_doubt = self.doubt
                outcome = self.invoke(inner)
                self.depth -= 1
            self.runner = runner
            if same_shell:
                call.outcome = outcome
            else:
                self.doubt = doubt

    def _follow_redefinition(self, call: Invocation) -> Folders:
        """Follow a function or alias of this name, and return where it may leave the shell."""
        reached: Folders = ()
        if call.name in self.functions:
            call.distrust(f"{call.name} is redefined as a function")
            # Set aside while it is followed, so that a function that calls itself is read once.
            body = self.functions.pop(call.name)
            reached = union(call.folders, *self.visit_nested(body, call.folders))
            self.functions.setdefault(call.name, body)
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
        if name.startswith(("-", "+")):
            target = Arg(None)
        reached = call.folders_after(target)
        if ".." in name.split("/") and not target.pattern:
            # Unless told otherwise, cd takes `..` from the text and not from where a link leads.
            logical = tuple(each and os.path.normpath(os.path.join(each, name)) for each in call.folders)
            reached = union(logical, reached)
        searches = os.environ.get("CDPATH") or "CDPATH" in self.assigned
        if searches and not name.startswith(("/", "./", "../")):
            reached = union(reached, (None,))
        self.visited = union(self.visited, reached)
        call.outcome = reached, call.folders

    # Variables

    def distrust(self, why: str) -> None:
        """Put every later command in doubt, so that no rule allows it."""
        self.doubt = self.doubt or why

    def assign(self, name: str, values: list[str | None], lasts: bool = True) -> str:
        """Record that a variable takes one of these values, and return the doubt that this raises."""
        if not is_name(name):
            self.found.not_understood("a variable's name is an expansion or has a subscript")
            return ""
        self.assigned.add(name)
        if not all(value is not None and (value.isdigit() or not value) for value in values):
            self.text_variables.add(name)
            if name in _INTEGERS:
                self.evaluate_arithmetic(name)
        doubt = max(variable_doubt(name, value) for value in values)
        if lasts:
            self.distrust(doubt)
        return doubt

    def _assign_word(self, word: Word, lasts: bool) -> str:
        name = assigned_name(word)
        target, _, typed = word.text.partition("=")
        if "[" in target:
            self.evaluate_arithmetic(target[len(name) :])
        value = word.literal and word.literal.partition("=")[2]
        if typed.startswith("$((") and typed.endswith("))") and len(word.parts) == 2:
            value = "0" if word.inner and word.inner[0].kind == "arithmetic" else None
        if name == "IFS" and not lasts:  # as in `IFS= read`, where it reaches no other command
            return ""
        return self.assign(name, [None if target.endswith("+") else value], lasts)

    def evaluate_arithmetic(self, expression: str) -> None:
        """Record what an arithmetic expression sets, and whether it can run commands.

        Bash evaluates a variable's text in turn, and runs any substitution in a subscript there.
        """
        expression = re.sub(_LENGTH_EXPANSION, "0", expression)
        names = re.findall(r"[A-Za-z_]\w*", expression)
        if "\\" in expression or self.expands_text(expression) or self._any_holds_text(names):
            self.found.not_understood("arithmetic on text that is not known to be a number can run commands")
        if re.search(r"(?<![=!<>])=(?!=)|<<=|>>=|\+\+|--", expression):
            for name in set(names):
                self.assign(name, ["0"])

    def expands_text(self, source: str) -> bool:
        """Return whether an expansion in this source may yield text of the command's own choosing."""
        source = re.sub(_LENGTH_EXPANSION, "0", source.replace("\\\n", ""))
        if re.search(r"`|\$\((?!\()|\$\{?[0-9@*']|\$\{\w++[^}]", source):
            return True
        return self._any_holds_text(re.findall(r"\$\{?(\w+)", source))

    def _any_holds_text(self, names: list[str]) -> bool:
        return any(
            name in self.text_variables or name in _ALWAYS_TEXT or name.startswith("BASH_") for name in names
        )
