"""Lists, in order, the commands that a command line most likely runs. It is a guess, unfit for the gate."""

from stilltrue.shell.invocation import Invocation, Outcome
from stilltrue.shell.parser import MANY_WORDS, PROCESS_SUBSTITUTION, Node, Word
from stilltrue.shell.programs import family_of, program_name
from stilltrue.shell.records import Arg, File, Folders, Input
from stilltrue.shell.variables import State
from stilltrue.shell.walk import Walk


class Step:
    """This is a command without its wrappers, and the files that it opens.

    A command's redirects are a step before it, with no words. A loop ends with the step `done`, whose further
    words are those that the loop goes through.
    """

    def __init__(self, words: list[Arg], folder: str | None, files: list[File]) -> None:
        self.words = words
        self.folder = folder
        self.files = files
        self.program = program_name(words[0].value or "") if words else ""
        self.stdin = ""  # the text of its here-document
        self.inputs: list[str] = []  # the files that its redirects read
        self.outputs: list[str] = []  # the files that its redirects write
        self.is_redirected = False  # its output goes to a file, or to nowhere
        self.is_piped = False  # its output goes to a later step


class Outline(Walk):
    """This walk takes each `cd` to succeed and each loop to run once, and lists the `steps` on its way."""

    def __init__(self, limit: int) -> None:
        super().__init__(limit)
        self.steps: list[Step] = []
        self._piped: list[Node] = []

    def visit(self, node: Node, folders: Folders) -> Outcome:
        if node.kind == "pipeline":
            self._piped += node.children[:-1]
        first_step = len(self.steps)
        # The folder that success leads to comes first.
        outcome = super().visit(node, folders[:1])
        if any(node is stage for stage in self._piped):
            for step in self.steps[first_step:]:
                step.is_piped = True
        return outcome

    def invoke(self, call: Invocation) -> Outcome:
        first_step, first_file = len(self.steps), len(self.found.files)
        outcome = super().invoke(call)
        family = family_of(call.program)
        if family == "wrappers" or (family == "runners" and call.inner):
            if len(call.inner) > 1:  # the others are less likely readings of the same words
                del self.steps[first_step + 1 :]
            elif call.program == "command" and not call.inner:  # `command -v make` is about make
                self.steps.append(Step(call.args[1:], call.folders[0], []))
            return outcome
        # What `sh -c` runs is listed. What `find`, `git` or `eval` runs is part of their own step.
        if not (family == "shells" and call.program.endswith("sh") and call.stdin is None):
            del self.steps[first_step:]
        step = Step(call.words, call.folders[0], self.found.files[first_file:])
        step.stdin = (call.stdin and call.stdin.value) or ""
        if self.steps and not self.steps[-1].words:
            redirects = self.steps[-1]
            step.inputs = [file.path for file in redirects.files if file.path and not file.writes]
            step.outputs = [file.path for file in redirects.files if file.path and file.writes]
            step.is_redirected = redirects.is_redirected
        self.steps.append(step)
        return outcome

    def _ways(self, text: str) -> list[State]:
        return [self.values.state]

    def _define(self, node: Node, folders: Folders) -> None:
        self.visit(node.children[0], folders)
        self.functions[node.text] = node.children[0]

    def _expand(self, word: Word, folders: Folders, assigns: bool = False) -> list[Arg]:
        first_step = len(self.steps)
        args = super()._expand(word, folders, assigns)
        # A substitution in quotes or a here-document only makes text, such as a commit message.
        if PROCESS_SUBSTITUTION not in word.parts and all(kind != MANY_WORDS for kind, _ in word.parts):
            del self.steps[first_step:]
        return args

    def _redirect(self, node: Node, folders: Folders) -> Input | None:
        first_file = len(self.found.files)
        stdin = super()._redirect(node, folders)
        step = Step([], folders[0], self.found.files[first_file:])
        step.is_redirected = any(
            descriptor in ("", "1") and ">" in operator and not operator.endswith("&")
            for descriptor, operator, _ in node.redirects
        )
        self.steps.append(step)
        return stdin

    def _loop(self, node: Node, folders: Folders) -> Folders:
        reached = self._branches(node, folders)
        # A word with a substitution is left out, as expanding it again would list its commands twice.
        words = [word for word in node.children[0].words if not word.inner and word.text != '"$@"']
        args = [arg for word in words for arg in self._expand(word, folders)]
        self.steps.append(Step([Arg("done"), *args], folders[0], []))
        return reached

    def _fire_traps(self, start: Folders) -> None:
        """Do nothing, since each trap was followed where it was set."""
