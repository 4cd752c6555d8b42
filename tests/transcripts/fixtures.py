"""Writes small transcripts where the hosts would."""

import json
import os

import pytest


class Past:
    def __init__(self, home, folder):
        self.home, self.folder = home, folder
        self._calls = 0

    def write(self, name, *records):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as file:
            file.writelines(f"{json.dumps(record)}\n" for record in records)
        return path

    def claude(self, *steps, name="one", folder=None, day=None):
        """Adds to a session. A string is a prompt, and any other step is a list of records."""
        records = [each for step in steps for each in (self.user(step) if isinstance(step, str) else step)]
        common = {"cwd": str(folder or self.folder), "sessionId": name}
        path = self.write(f".claude/projects/project/{name}.jsonl", *(common | each for each in records))
        if day:
            os.utime(path, (1_700_000_000 + day * 86_400,) * 2)
        return path

    def user(self, content, **more):
        return [{"type": "user", "message": {"content": content}, **more}]

    def agent(self, text):
        return [{"type": "assistant", "message": {"content": [{"type": "text", "text": text}]}}]

    def call(self, tool, arguments, output="", failed=False, **more):
        self._calls += 1
        use = {"type": "tool_use", "id": f"t{self._calls}", "name": tool, "input": arguments}
        result = {"type": "tool_result", "tool_use_id": use["id"], "content": output, "is_error": failed}
        return [{"type": "assistant", "message": {"content": [use]}}, *self.user([result], **more)]

    def shell(self, command, output="", failed=False):
        return self.call("Bash", {"command": command}, output, failed)


@pytest.fixture
def past(home, repo):
    return Past(home, repo.path)
