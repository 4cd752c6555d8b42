"""Whether hooks deliver the memories that a job needs, and little else.

    python benchmarks/delivery.py benchmarks/delivery/SET.jsonl [--clones FOLDER] [--misses]

A row has a project's memories, and cases that each say which of them are `needed` and which are `fine`.
Each case is a new session, sent through the real hooks. A needed memory may come with the brief. Precision,
silence and tokens are for what follows the brief.

- `prompts` have the user's words, perhaps an `earlier` prompt, and the reads that an agent would make.
- `actions` are single commands or new files, with no prompt.
- `sessions` are recordings of real agents, played at their commit. They need a clone of the repository in
  FOLDER, named OWNER+NAME.

No recorded command is run, and no edit is made.
"""

import argparse
import json
import re
import shutil
import uuid
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import corpus
import recordings
from filling import CHECKPOINTS, NEVER_RAN, git, rows
from releases import release

import stilltrue
from stilltrue.hooks import run as hooks


class Session:
    def __init__(self, root, recorded_in=None):
        self.root, self.id = root, str(uuid.uuid4())
        self.recorded_in = recorded_in or str(root)
        self.said = ""
        self.hook("session-start", source="startup")
        self.brief, self.said = self.said, ""

    def hook(self, event, **payload):
        text = json.dumps({"session_id": self.id, "cwd": self.recorded_in, **payload})
        answer = hooks.run("claude", event, text.replace(self.recorded_in, str(self.root)).encode())
        self.said += json.loads(answer or "{}").get("hookSpecificOutput", {}).get("additionalContext", "")

    def tool(self, name, arguments, output="", failed=False):
        call = {"tool_name": name, "tool_input": arguments}
        self.hook("pre-tool", **call)
        if failed:
            self.hook("post-tool", **call, hook_event_name="PostToolUseFailure", error=output)
        else:
            self.hook("post-tool", **call, tool_response={"stdout": output} if name == "Bash" else output)


class Result(NamedTuple):
    case: dict
    briefed: set[str]
    given: set[str]
    tokens: float
    brief_tokens: float

    @classmethod
    def of(cls, case, session, memories):
        briefed, given = (
            {each["id"] for each in memories if each["text"] in text}
            for text in (session.brief, session.said)
        )
        return cls(case, briefed, given, len(session.said) / 4, len(session.brief) / 4)

    @property
    def wanted(self):
        return {*self.case["needed"], *self.case["fine"]}

    @property
    def missed(self):
        return set(self.case["needed"]) - self.given - self.briefed


def store(root, memories):
    """Import the memories, and return those that were taken. At an old commit, some lack their code."""
    stored, source = [each for each in memories if is_there(root, each)], root.parent / "memories.jsonl"
    with stilltrue.open(root, agent="") as opened:
        while True:
            lines = (json.dumps({key: each[key] for key in each if key != "id"}) for each in stored)
            source.write_text("\n".join(lines))
            try:
                opened.memory.import_file(source)
                return stored
            except stilltrue.InputError as error:
                del stored[int(re.search(r", line (\d+):", str(error))[1]) - 1]


def is_there(root, memory):
    """Tell cheaply whether the cited files have the cited names, to spare most failed imports."""
    places = ((root / cite.partition(":")[0], cite.partition("::")[2]) for cite in memory["citations"])
    return all(file.is_file() and name.rpartition(".")[2] in file.read_text() for file, name in places)


def play_prompt(root, case):
    session = Session(root)
    for text in filter(None, (case.get("earlier"), case["text"])):
        session.hook("user-prompt", prompt=text)
    for path, first, last in case["reads"]:
        session.tool("Read", {"file_path": str(root / path), "offset": first, "limit": last - first + 1})
    return session


def play_action(root, case):
    session = Session(root)
    if "run" in case:
        session.tool("Bash", {"command": case["run"]})
    else:
        session.tool("Write", {"file_path": str(root / case["create"]), "content": "\n"})
    return session


def play_recording(root, text):
    folder, steps = recordings.read(text)
    session = Session(root, folder)
    for step in steps:
        if step.kind == "prompt":
            session.hook("user-prompt", prompt=step.text)
        elif step.kind == "tool" and not step.refused and not any(each in step.text for each in NEVER_RAN):
            session.tool(step.tool, step.arguments, step.text, step.failed)
    return session


def unpack(spec, root):
    shutil.copytree(release(spec), root, dirs_exist_ok=True)
    git("-C", root, "config", "user.name", "Test")
    git("-C", root, "add", "-A")
    git("-C", root, "-c", "user.email=test@example.com", "commit", "-m", spec)


def results_of_release(project):
    with corpus.scratch() as root:
        unpack(project["release"], root)
        memories = store(root, project["memories"])
        for kind, play in (("prompts", play_prompt), ("actions", play_action)):
            for case in project.get(kind, ()):
                yield kind, Result.of(case, play(root, case), memories)


def results_of_sessions(project, clones):
    source = Path(clones, project["repo"].replace("/", "+")).resolve()
    for case in project["sessions"]:
        with corpus.scratch() as root:
            shutil.rmtree(root)
            git("clone", "--shared", "--no-checkout", source, root)
            git("-C", root, "checkout", "-B", "work", case["commit"])
            memories = store(root, project["memories"])
            stored = {each["id"] for each in memories}
            session = play_recording(
                root, git("-C", source, "show", f"{CHECKPOINTS}:{case['path']}").decode()
            )
            needed = [id for id in case["needed"] if id in stored]
            yield "sessions", Result.of(case | {"needed": needed}, session, memories)


def share(flags):
    return f"{sum(flags)}/{len(flags)} ({sum(flags) / len(flags):.0%})" if flags else "-"


def summary(results):
    relevant = [id in each.wanted for each in results for id in each.given]
    needed = [id not in each.missed for each in results for id in each.case["needed"]]
    silent = [not each.given for each in results if not each.wanted]
    return (
        f"precision {share(relevant)}, needed {share(needed)}, silent {share(silent)}, "
        f"{fmean(each.tokens for each in results):.0f} tokens and "
        f"{fmean(each.brief_tokens for each in results):.0f} a brief"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", nargs="+")
    parser.add_argument("--clones", help="without it, recorded sessions are left out")
    parser.add_argument("--misses", action="store_true", help="print each case's noise and misses")
    arguments = parser.parse_args()
    projects = [project for path in arguments.sets for project in rows(path)]
    for project in projects:
        if "release" in project:
            release(project["release"])  # A scratch home has none of the user's settings for pip and npm.
    found = defaultdict(list)
    for project in projects:
        if "release" in project:
            results = results_of_release(project)
        else:
            results = results_of_sessions(project, arguments.clones) if arguments.clones else ()
        for kind, result in results:
            found[kind].append(result)
            if arguments.misses and ((noise := result.given - result.wanted) or result.missed):
                name = next(iter(result.case.values()))
                print(f"{name!r:.100}: noise {sorted(noise)}, missed {sorted(result.missed)}")
    for kind, results in found.items():
        print(f"{len(results)} {kind}: {summary(results)}")


if __name__ == "__main__":
    main()
