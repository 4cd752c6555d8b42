"""A session of each host, played from the payloads that the real one sent."""

import json
import uuid
from pathlib import Path

import pytest

from stilltrue.context.lessons import STANDING
from stilltrue.hooks import run

PAYLOADS = Path(__file__).parent / "payloads"
PAY = "def charge(card):\n    return call(card, timeout=30)\n\n\ndef refund(card):\n    return undo(card)\n"


class Session:
    def __init__(self, repo, host="claude"):
        self.repo, self.host, self.id = repo, host, str(uuid.uuid4())

    def payload(self, sample, folder=None, **changes):
        text = (PAYLOADS / (folder or self.host) / f"{sample}.json").read_text("utf-8")
        body = json.loads(text.replace('"/repo', json.dumps(str(self.repo.path))[:-1]))
        ids = dict.fromkeys(body.keys() & {"session_id", "sessionId", "parentAgentId"}, self.id)
        return body | ids | changes

    def send(self, event, body, to=None):
        return json.loads(run.run(to or self.host, event, json.dumps(body).encode()) or "{}")

    def fire(self, event, sample=None, **changes):
        return self.send(event, self.payload(sample or event, **changes))

    def said(self, event, sample=None, **changes):
        answer = self.fire(event, sample, **changes)
        inner = answer if self.host == "copilot" else answer.get("hookSpecificOutput", {})
        return inner.get("additionalContext", "")

    def start(self, sample="session-start"):
        """The brief without the standing instruction. An empty prompt follows, as Gemini is briefed then."""
        return (self.said("session-start", sample) + self.prompt("")).removesuffix(STANDING)

    def work(self, calls=25):
        for _ in range(calls):
            self.said(
                "post-tool", "post-tool-edit", tool_input={"file_path": str(self.repo.path / "src/pay.py")}
            )

    def prompt(self, text, **changes):
        return self.said("user-prompt", prompt=text, **changes)

    def stop(self, **changes):
        return self.fire("stop", **changes).get("reason", "")

    def shell(self, command, output="", status=0, **changes):
        """What is said before and after the command."""
        arguments = {"toolArgs" if self.host == "copilot" else "tool_input": {"command": command}} | changes
        sample, result = self.result(output, status)
        return self.said("pre-tool", **arguments) + self.said("post-tool", sample, **arguments, **result)

    def result(self, output, status=0):
        if self.host == "claude" and status:
            return "post-tool-failure", {"error": f"Exit code {status}\n{output}"}
        if self.host == "claude":
            return "post-tool", {"tool_response": {"stdout": output, "stderr": "", "interrupted": False}}
        if self.host == "copilot":
            text = f"{output}\n<shellId: 0 completed with exit code {status}>"
            return "post-tool", {"toolResult": {"resultType": "success", "textResultForLlm": text}}
        if self.host == "gemini":
            ending = f"Exit Code: {status}\n" * bool(status) + "Process Group PGID: 7"
            text = f"<untrusted_context>\nOutput: {output}\n{ending}\n</untrusted_context>"
            return "post-tool", {"tool_response": {"llmContent": text}}
        item = {"type": "CommandExecution", "id": "call_1", "exit_code": status}
        transcript = self.repo.path.parent / "rollout.jsonl"
        transcript.write_text(json.dumps({"type": "event_msg", "payload": {"item": item}}) + "\n")
        return "post-tool", {"tool_response": output, "transcript_path": str(transcript)}

    def edit(self, path, content):
        self.repo.write(path, content)
        patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n*** End Patch\n"
        if self.host == "copilot":
            return self.said("post-tool", "post-tool-patch", toolArgs=patch)
        if self.host == "codex":
            return self.said("post-tool", "post-tool-patch", tool_input={"command": patch})
        return self.said("post-tool", "post-tool-edit", tool_input={"file_path": str(self.repo.path / path)})


@pytest.fixture(autouse=True)
def shop(repo, monkeypatch):
    monkeypatch.chdir(repo.path)
    repo.write("src/pay.py", PAY)
    repo.commit()


@pytest.fixture
def session(repo):
    return lambda host="claude": Session(repo, host)


@pytest.fixture
def started(session):
    """Makes a session that has had its brief, so that all it is told next is for the prompt or the call."""

    def start(host="claude"):
        agent = session(host)
        agent.start()
        return agent

    return start


@pytest.fixture
def claude(session):
    return session()


@pytest.fixture(params=["claude", "copilot", "codex", "gemini"])
def agent(request, session):
    return session(request.param)


@pytest.fixture
def rule(repo):
    repo.remember("Never call the ledger twice", kind="constraint")
    return "Never call the ledger twice"


@pytest.fixture
def fact(repo):
    return repo.remember("Card charges time out after thirty seconds", "src/pay.py::charge")
