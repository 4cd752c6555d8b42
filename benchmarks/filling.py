"""How much of what real sessions taught ends up in memory, with a model in the agent's place.

    python benchmarks/filling.py prepare RUN benchmarks/filling/SET.jsonl CLONES
    python benchmarks/filling.py next RUN SESSION           # the model calls these two
    python benchmarks/filling.py call RUN SESSION TOOL JSON
    python benchmarks/filling.py stored RUN                 # for the judge
    python benchmarks/filling.py score RUN JUDGED.jsonl

Each session gets a clone at its commit, with an empty memory. `next` sends the recorded steps through the
real hooks, and prints them with what the hooks said. It pauses at the end of each turn, before the stop hook,
and again if that holds the agent up. So the model never sees a later prompt. `call` calls an MCP tool.
No recorded command is run. CLONES has a clone of each repository, named OWNER+NAME.

JUDGED.jsonl has a row for each session: {"session", "captured": [true or false for each labelled lesson],
"worth": [true or false for each stored memory]}.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import recordings

import stilltrue
from stilltrue.hooks import run as hooks

CHECKPOINTS = "origin/entire/checkpoints/v1"
PAGE_CHARACTERS = 24_000
NEVER_RAN = ("Sibling tool call errored", "doesn't want to take this action")


def rows(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def git(*words):
    return subprocess.run(["git", *map(str, words)], check=True, capture_output=True).stdout


def prepare(run, sessions, clones):
    for row in rows(sessions):
        source, folder = Path(clones, row["repo"].replace("/", "+")), Path(run, row["session"])
        git("clone", "--shared", "--no-checkout", source, folder / "repo")
        git("-C", folder / "repo", "checkout", "-B", "work", row["commit"])
        (folder / "recording").write_bytes(git("-C", source, "show", f"{CHECKPOINTS}:{row['path']}"))
        (folder / "place").write_text(json.dumps({"step": 0, "held": [], "is_paused": False}))


class Replay:
    def __init__(self, run, session):
        self.folder = Path(run, session).resolve()
        self.root = self.folder / "repo"
        os.environ.clear()
        os.environ.update(HOME=str(self.folder), PATH=os.defpath)
        os.chdir(self.root)
        self.recorded_in, self.steps = recordings.read((self.folder / "recording").read_text())
        self.place = json.loads((self.folder / "place").read_text())

    def hook(self, event, **payload):
        text = json.dumps({"session_id": "replay", "cwd": self.recorded_in, **payload})
        answer = hooks.run("claude", event, text.replace(self.recorded_in, str(self.root)).encode())
        answer = json.loads(answer or "{}")
        said = answer.get("reason") or answer.get("hookSpecificOutput", {}).get("additionalContext")
        return f"\nHOOK: {said}" if said else ""

    def tool(self, name, arguments, output, failed):
        call = {"tool_name": name, "tool_input": arguments}
        if failed:
            return self.hook("post-tool", **call, hook_event_name="PostToolUseFailure", error=output)
        return self.hook("post-tool", **call, tool_response={"stdout": output} if name == "Bash" else output)

    def play(self, step):
        if step.kind == "prompt":
            return self.hook("user-prompt", prompt=step.text)
        if step.kind == "compact":
            return self.hook("session-start", source="compact")
        if step.kind == "tool" and not step.refused and not any(each in step.text for each in NEVER_RAN):
            return self.tool(step.tool, step.arguments, step.text, step.failed)
        return ""

    def advance(self):
        """Yield what happens up to the next pause."""
        place, shown = self.place, 0
        if place["step"] == 0:
            yield f"The repository is in {self.root}." + self.hook("session-start", source="startup")
        while place["step"] < len(self.steps):
            step = self.steps[place["step"]]
            if step.kind == "stop" and not place["is_paused"]:
                place["is_paused"] = True
                yield "\n(You are about to end this turn.)"
                return
            place.update(step=place["step"] + 1, is_paused=False)
            if step.kind == "stop" and (request := self.hook("stop")):
                place["held"].append(place["step"])
                yield f"{request}(Your stop was held up.)"
                return
            text = recordings.shown(step, self.recorded_in) + self.play(step)
            yield text
            if (shown := shown + len(text)) > PAGE_CHARACTERS:
                yield "\n(The turn goes on.)"
                return
        yield "\n(The session is over.)"


def next_(run, session):
    replay = Replay(run, session)
    print("\n".join(filter(None, replay.advance())))
    (replay.folder / "place").write_text(json.dumps(replay.place))


def call(run, session, name, arguments):
    from stilltrue.mcp import calls, memory

    replay, arguments = Replay(run, session), json.loads(arguments)
    answer = calls.answer({tool.name: tool for tool in memory.TOOLS}, name, arguments, "claude")
    print(answer.text + replay.tool(f"mcp__stilltrue__{name}", arguments, answer.text, answer.failed))


def memories(folder):
    os.environ["HOME"] = str(folder)
    os.environ.pop("XDG_DATA_HOME", None)
    with stilltrue.open(folder / "repo", agent="") as opened:
        return sorted(" ".join(filter(None, (each.text, each.reason))) for each in opened.memory.list())


def stored(run):
    for folder in sorted(Path(run).resolve().iterdir()):
        print(json.dumps({"session": folder.name, "memories": memories(folder)}))


def score(run, judged):
    judged = rows(judged)
    places = [json.loads(Path(run, row["session"], "place").read_text()) for row in judged]
    captured, worth = ([each for row in judged for each in row[key]] for key in ("captured", "worth"))
    held = [len(place["held"]) for place in places]
    print(
        f"{len(judged)} sessions: {sum(captured)}/{len(captured)} lessons captured, "
        f"{sum(worth)}/{len(worth)} memories worth keeping; "
        f"the stop was held up in {sum(map(bool, held))}, at most {max(held)} times"
    )


if __name__ == "__main__":
    commands = {"prepare": prepare, "next": next_, "call": call, "stored": stored, "score": score}
    if len(sys.argv) < 3 or sys.argv[1] not in commands:
        sys.exit(__doc__)
    commands[sys.argv[1]](*sys.argv[2:])
