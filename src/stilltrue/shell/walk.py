"""Follow a syntax tree as the shell would, taking every branch."""

import os

from stilltrue.shell.calls import Call, Outcome
from stilltrue.shell.parser import Parser
from stilltrue.shell.records import ANYTHING, Arg, Effects, Exhausted, Findings, Folders, either
from stilltrue.shell.words import MAX_DEPTH, Node, Word, arguments, filled_in, whole

MAX_LENGTH = 200_000


def effects(command: str, folder: str) -> Effects:
    """What `command` would run, touch and fetch if bash ran it in `folder`. Nothing is run.

    Beyond `MAX_LENGTH` characters, `MAX_DEPTH` levels or `MAX_WORK` (some 5,000 simple commands), the rest
    is reported as unknown.
    """
    walk = Walk()
    if len(command) > MAX_LENGTH:
        walk.found.not_understood(f"it is longer than {MAX_LENGTH:,} characters")
    if "\0" in command:
        walk.found.not_understood("it holds a NUL character")
    try:
        walk.script(command[:MAX_LENGTH].replace("\0", ""), (os.path.abspath(folder),))
        for trap in tuple(walk.traps):
            walk.script(trap, either((os.path.abspath(folder),), walk.visited))
    except (Exhausted, RecursionError):
        walk.found.not_understood("it is too large to read in full")
    except (OSError, ValueError) as error:
        walk.found.not_understood(f"a path in it cannot be looked up: {error}")
    return walk.found.effects()


class Walk:
    """Only the folder is followed exactly. Once a variable or name is in doubt, it stays so."""

    def __init__(self) -> None:
        self.found = Findings()
        self.depth = 0
        self.doubt = ""  # about everything that runs from here on
        self.assigned: set[str] = set()
        self.texts: set[str] = set()  # variables that may hold something other than a number
        self.functions: dict[str, Node] = {}
        self.aliases: dict[str, str] = {}
        self.traps: list[str] = []
        self.visited: Folders = ()
        self.covered = False  # inside a command that a runner's own rule answers for

    def script(self, text: str, folders: Folders) -> Outcome:
        self.found.spend(len(text))
        parser = Parser(text, self.depth)
        node = parser.script()
        self.found.unknown.update(parser.problems)
        return self.visit(node, folders)

    def nested(self, node: Node, folders: Folders) -> Outcome:
        """Visit what the parser's own limit on depth has not counted."""
        if self.depth >= MAX_DEPTH:
            self.found.not_understood(f"it is nested more than {MAX_DEPTH} deep")
            return folders, folders
        self.depth += 1
        outcome = self.script(node.text, folders) if node.kind == "script" else self.visit(node, folders)
        self.depth -= 1
        return outcome

    def visit(self, node: Node, folders: Folders) -> Outcome:
        self.found.spend(20)
        match node.kind:
            case "simple":
                return self._simple(node, folders)
            case "list":
                return self._list(node, folders)
            case "chain":
                return self._chain(node, folders)
            case "script":
                return self.nested(node, folders)
            case "not":
                return self.visit(node.children[0], folders)[::-1]
            case "time":
                Call(self, [Arg("time")], folders, "time").record(needs_rule=False)
                return self.visit(node.children[0], folders)
            case "redirected":
                self._redirect(node, folders)
                succeeded, failed = self.visit(node.children[0], folders)
                return succeeded, either(failed, folders if node.redirects else ())
            case "subshell":
                self.visit(node.children[0], folders)
            case "pipeline":
                # zsh, and bash with lastpipe, run the last stage in the shell itself.
                outcomes = [self.visit(stage, folders) for stage in node.children]
                folders = either(folders, *outcomes[-1])
            case "branches":
                folders = self._branches(node, folders)
            case "loop":
                folders = self._loop(node, folders)
            case "function":
                self.visit(node.children[0], folders)
                self.functions[node.text] = node.children[0]
            case "arithmetic" | "sets":
                from stilltrue.shell import variables

                self._branches(node, folders)
                args = [arg for word in node.words for arg in self._expand(word, folders)]
                if node.kind == "sets":
                    variables.assign(self, node.text, [arg.value for arg in args] or [None])
                else:
                    variables.evaluate(self, node.text)
        return folders, folders

    def _list(self, node: Node, folders: Folders) -> Outcome:
        outcome = folders, folders
        for child in node.children:
            folders = either(*outcome) or folders
            outcome = self.visit(child, folders)
        return outcome

    def _chain(self, node: Node, folders: Folders) -> Outcome:
        succeeded, failed = self.visit(node.children[0], folders)
        for link in node.children[1:]:
            if link.kind == "&&":
                succeeded, also_failed = self.visit(link.children[0], succeeded or folders)
                failed = either(failed, also_failed)
            else:
                also_succeeded, failed = self.visit(link.children[0], failed or folders)
                succeeded = either(succeeded, also_succeeded)
        return succeeded, failed

    def _branches(self, node: Node, folders: Folders) -> Folders:
        for child in node.children:
            folders = either(folders, *self.visit(child, folders))
        return folders

    def _loop(self, node: Node, folders: Folders) -> Folders:
        """Go round until a turn teaches nothing new. A folder that keeps changing is unknown."""
        start = folders
        while True:
            before = self._knowledge()
            after = self._branches(node, folders)
            moved = after != folders and None not in folders
            if moved and folders != start:
                after = either(after, (None,))
            if not moved and before == self._knowledge():
                return after
            folders = after

    def _knowledge(self) -> tuple[object, ...]:
        return self.doubt, len(self.texts), len(self.assigned), len(self.functions), len(self.aliases)

    def _expand(self, word: Word, folders: Folders) -> list[Arg]:
        for node in word.inner:
            self.visit(node, folders)
        known = {"HOME": os.environ.get("HOME"), "PWD": folders[0] if len(folders) == 1 else None}
        word = filled_in(word, {name: value for name, value in known.items() if name not in self.assigned})
        args = arguments(word, "HOME" not in self.assigned)
        gave_up = bool(args) and args[0] is ANYTHING  # on braces, perhaps after making many words
        self.found.spend(len(args) * (10 + len(word.text)) + (5000 if gave_up else 0))
        return args

    def _simple(self, node: Node, folders: Folders) -> Outcome:
        args = [arg for word in node.words for arg in self._expand(word, folders)]
        call = Call(self, args, folders, node.text)
        for word in node.assignments:
            from stilltrue.shell import variables

            self._expand(word, folders)
            doubt = variables.assign_word(self, word, lasts=not args)
            call.doubt = call.doubt or doubt
        call.stdin = self._redirect(node, folders)
        if not args:
            return folders, folders
        succeeded, failed = call.follow()
        return succeeded, either(failed, folders if node.redirects else ())

    def _redirect(self, node: Node, folders: Folders) -> Arg | None:
        """Note the files that are opened, and return standard input if the command spells it out."""
        stdin = None
        for descriptor, operator, word in node.redirects:
            targets = self._expand(word, folders)
            is_text = operator.startswith("<<")
            if descriptor.strip("0") == "" and (descriptor or operator.startswith("<")):
                stdin = whole(word) if is_text else None
            number = (word.literal or "").removesuffix("-")
            if is_text or (operator.endswith("&") and number.isascii() and number.isdigit()):
                continue
            for target in targets:
                if operator.startswith("<"):
                    self.found.file(target, folders, writes=False, redirect=True)
                if ">" in operator:
                    self.found.file(target, folders, writes=True, redirect=True)
        return stdin
