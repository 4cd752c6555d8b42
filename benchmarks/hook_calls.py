"""What Claude Code sends its hooks while an agent works on one file."""

import difflib
from pathlib import Path
from typing import NamedTuple

import corpus

LONG_OUTPUT = "".join(f"tests/test_build.py::test_case_{n} PASSED\n" for n in range(750))
START, PROMPT, READ, STOP = "Session start", "A prompt", "After a read", "Stop"


class Call(NamedTuple):
    event: str
    payload: dict[str, object]


class Edit(NamedTuple):
    """A statement that is added to a file, before the last `return` of its first half."""

    path: Path
    before: str
    after: str
    line: int
    old_string: str
    new_string: str

    @classmethod
    def of(cls, path: Path) -> "Edit":
        before = path.read_text()
        lines = before.splitlines(keepends=True)
        at = max(n for n, line in enumerate(lines[: len(lines) // 2]) if line.lstrip().startswith("return "))
        old = lines[at]
        lines[at] = f"{old.partition('return')[0]}print('returning')\n{old}"
        return cls(path, before, "".join(lines), at + 1, old, lines[at])

    def hunk(self) -> dict[str, object]:
        rows = list(difflib.unified_diff(self.before.splitlines(), self.after.splitlines(), lineterm=""))[3:]
        start = max(1, self.line - 3)
        return {"oldStart": start, "oldLines": 6, "newStart": start, "newLines": 7, "lines": rows}


def calls(root: Path, edit: Edit, others: list[str]) -> dict[str, Call]:
    """Return one call of each kind on the edit's file. One command also names the other files."""
    file, name = str(edit.path), edit.path.relative_to(root)
    text = edit.path.read_text()
    count = text.count("\n")
    shown = {"filePath": file, "content": text, "startLine": 1, "numLines": count, "totalLines": count}
    read = {"tool_name": "Read", "tool_input": {"file_path": file}}
    change = {"file_path": file, "old_string": edit.old_string, "new_string": edit.new_string}
    write = {"tool_name": "Edit", "tool_input": change}
    written = {"filePath": file, "originalFile": edit.before, "structuredPatch": [edit.hunk()]}
    tests = shell("cd tests && pytest -q | tail")
    error = (
        f'Exit code 1\nTraceback (most recent call last):\n  File "{file}", line {edit.line}, in generate\n'
        "AttributeError: the object has no attribute '__module__'"
    )
    return {
        START: Call("session-start", {"source": "startup"}),
        PROMPT: Call("user-prompt", {"prompt": corpus.QUERIES[0]}),
        "Before a read": Call("pre-tool", read),
        READ: Call("post-tool", read | {"tool_response": {"type": "text", "file": shown}}),
        "Before an edit": Call("pre-tool", write),
        "After an edit": Call("post-tool", write | {"tool_response": written}),
        "Before a command": Call("pre-tool", tests),
        "After a command": Call("post-tool", tests | {"tool_response": {"stdout": "750 passed in 9.1s"}}),
        "Before a command on four files": Call("pre-tool", shell(f"cat {name} {' '.join(others)}")),
        "After an error": Call(
            "post-tool", shell("make html") | {"hook_event_name": "PostToolUseFailure", "error": error}
        ),
        "After 30 KB of output": Call(
            "post-tool", shell("pytest -v") | {"tool_response": {"stdout": LONG_OUTPUT}}
        ),
        STOP: Call("stop", {"stop_hook_active": False, "last_assistant_message": "It is done."}),
    }


def everyday_calls(root: Path, edit: Edit) -> dict[str, Call]:
    """Return the calls that agents make most, which are timed under the starter contract."""
    name = edit.path.relative_to(root)
    commands = (
        *("ls", f"cat {name}", f"sed -n 1,40p {name}", "rg -n autodoc sphinx", "git status", "git diff"),
        *("git add -A", "git commit -m 'Filter members'", "pytest -q", "npm test", "python setup.py"),
    )
    search = {"tool_name": "Grep", "tool_input": {"pattern": "autodoc", "path": str(root)}}
    before = {f"Before `{command}`": Call("pre-tool", shell(command)) for command in commands}
    return {"Before a search": Call("pre-tool", search), **before}


def shell(command: str) -> dict[str, object]:
    return {"tool_name": "Bash", "tool_input": {"command": command}}
