"""Every hook on real releases, on the usual day and on the worst ones. Exits 0 if the targets hold."""

import argparse
import json
import re
import statistics
import sys
import time
import uuid
from pathlib import Path
from typing import NamedTuple

import corpus
import hook_calls
import measuring
from hook_calls import PROMPT, READ, START, STOP, Call, Edit
from measuring import COMMAND, Cost, duration, times

from stilltrue.gate.contract import starter

MOST_USUAL, MOST_FIRST, MOST_AGAIN = 3.0, 15.0, 3.5
BIG_FILE = "sphinx/ext/autodoc/__init__.py"
OTHER_FILES = ("sphinx/ext/autodoc/importer.py", "sphinx/application.py", "sphinx/builders/__init__.py")
UNCITED_FILE = "tools/arguments.py"
OUT_OF_SCOPE = "sphinx/errors.py"
SETTLING_SECONDS = 2.1
"""After this long no file is too new for a cache to trust."""
CONTRACT = ".stilltrue/contract.yaml"
SETTINGS = {
    ".stilltrue/config.yaml": "memory:\n  expire_days: 60\nchecks:\n  unit: 'true'\n",
    CONTRACT: "default: allow\npolicy:\n  shell:\n    deny: [rm -rf]\n    default: allow\n",
}


class Day(NamedTuple):
    """The hooks have seen the tag `seen`. Then come the tag `now`, any edit, and any untracked files."""

    title: str
    seen: str = "old"
    now: str = "old"
    file: str = BIG_FILE
    edits: bool = False
    task: bool = False
    untracked: str = ""
    """Whether untracked files come `before` the task starts or `after`."""
    starter: bool = False
    """Whether the starter contract holds, and the everyday commands are timed too."""


DAYS = {
    "usual": Day("The usual day"),
    "starter": Day("The usual day, under the starter contract", starter=True),
    "later": Day("The later release", now="later"),
    "moved": Day("A folder moved and one deleted", seen="later", now="moved"),
    "cited": Day("An edit of a big cited file", edits=True),
    "uncited": Day("An edit of an uncited file", file=UNCITED_FILE, edits=True),
    "task": Day("A task, and an edit out of its scope", edits=True, task=True),
    "untracked": Day("The same, begun among untracked files", edits=True, task=True, untracked="before"),
    "generated": Day("The same, as those files appear", edits=True, task=True, untracked="after"),
}


class Timing(NamedTuple):
    ratio: float
    wall: float
    memories: int
    """How many memories the answer had or named."""

    def __str__(self) -> str:
        return f"{times(self.ratio)}, {duration(self.wall)}"


class Result(NamedTuple):
    day: str
    hook: str
    first: Timing
    again: Timing
    background: Cost
    """The total for all of the calls."""
    said: str
    """The last answer."""


class Agent:
    """Calls hooks in one repository, as Claude Code does."""

    def __init__(self, root: Path, rounds: int, untracked: int) -> None:
        self.root, self.rounds, self.untracked = root, rounds, untracked
        exported = measuring.run(root, COMMAND, "export").output.splitlines()
        self.ids = {json.loads(line)["id"][:8] for line in exported}

    def send(self, call: Call, session: str) -> measuring.Run:
        payload = json.dumps(call.payload | {"session_id": session, "cwd": str(self.root)})
        done = measuring.run(self.root, COMMAND, "hook", "claude", call.event, stdin=payload)
        if done.errors:
            sys.exit(f"The {call.event} hook said: {done.errors}")
        return done

    def calls(self, edit: Edit, tag: str, day: Day) -> dict[str, Call]:
        calls = hook_calls.calls(self.root, edit, [path_at(tag, path) for path in OTHER_FILES])
        return calls | hook_calls.everyday_calls(self.root, edit) if day.starter else calls

    def lead_up(self, calls: dict[str, Call], hook: str, session: str) -> list[measuring.Run]:
        """Send what comes before a hook in a session. A stop looks only at files that were touched."""
        earlier = {START: (), STOP: (START, READ)}.get(hook, (START,))
        return [self.send(calls[name], session) for name in earlier]

    def measure(self, name: str) -> list[Result]:
        """Have each hook be the first to meet the day's change, and then call it in new sessions."""
        day, results = DAYS[name], []
        sessions = self.begin(day)
        measuring.save_state(self.root, "morning")
        if day.now != day.seen:
            corpus.switch(self.root, day.now)
        if day.untracked == "after":
            self.write_untracked()
        edit = Edit.of(self.root / path_at(day.now, day.file))
        if day.task:
            with (self.root / OUT_OF_SCOPE).open("a") as file:
                file.write("RETRIES = 3\n")
        for hook, session in sessions.items():
            measuring.restore_state(self.root, "morning")
            if day.edits:
                edit.path.write_text(edit.after)
            result = self.time(name, self.calls(edit, day.now, day), hook, session)
            print(f"{name}, {hook.lower()}: {detail(result)}", file=sys.stderr)
            results.append(result)
            self.require_no_errors()
        return results

    def begin(self, day: Day) -> dict[str, str]:
        """Bring the caches up to date with what came before the change. Return a session for each hook."""
        corpus.switch(self.root, day.seen)
        corpus.git(self.root, "clean", "-fdq")
        measuring.restore_state(self.root, "imported")
        if day.starter:
            (self.root / CONTRACT).write_text(starter.text())
            corpus.git(self.root, "commit", "-qam", "Use the starter contract")
        if day.untracked == "before":
            self.write_untracked()
        time.sleep(SETTLING_SECONDS)
        corpus.git(self.root, "status")
        if day.task:
            plan = ("--goal", "Filter the members that autodoc shows", "--step", "Change the filter")
            limits = ("--scope", "sphinx/ext/**", "--watch", "sphinx/config.py", "--require", "unit")
            measuring.run(self.root, COMMAND, "task", "start", "members", *plan, *limits)
        calls = self.calls(Edit.of(self.root / day.file), day.seen, day)
        for call in calls.values():
            self.send(call, uuid.uuid4().hex)
        sessions = {hook: uuid.uuid4().hex for hook in calls}
        for hook, session in sessions.items():
            self.lead_up(calls, hook, session)
        return sessions

    def time(self, day: str, calls: dict[str, Call], hook: str, session: str) -> Result:
        runs, untimed, units = [self.send(calls[hook], session)], [], [measuring.yardstick(self.root, 1)]
        for _ in range(self.rounds * (3 if day == "usual" else 1)):
            # Nothing is sent twice into one session, so a repeat in the same one would time no work.
            session = uuid.uuid4().hex
            untimed += self.lead_up(calls, hook, session)
            runs.append(self.send(calls[hook], session))
            units.append(measuring.yardstick(self.root, 1))
        unit = statistics.median(units)
        first, *later = (Timing(run.cost.cpu / unit, run.cost.wall, self.count(run.output)) for run in runs)
        again = Timing(*map(statistics.median_high, zip(*later, strict=True)))
        background = Cost(*map(sum, zip(*(run.background for run in runs + untimed), strict=True)))
        return Result(day, hook, first, again, background, runs[-1].output)

    def require_no_errors(self) -> None:
        """A hook that fails only logs its error, and would pass for a fast one."""
        for host in json.loads(measuring.run(self.root, COMMAND, "stats", "--json").output)["hosts"]:
            if host["errors"]:
                sys.exit(f"A hook failed: {host['last_error']}")

    def count(self, answer: str) -> int:
        return len(self.ids.intersection(re.findall(r"\b[0-9a-f]{8}\b", answer.replace("\\n", " "))))

    def write_untracked(self) -> None:
        for n in range(self.untracked):
            path = self.root / f"build/html/{n // 100}/page{n}.html"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"<p>Page {n}</p>\n" * 50)


def path_at(tag: str, path: str) -> str:
    return path.replace(f"{corpus.MOVED_FROM}/", f"{corpus.MOVED_TO}/") if tag == "moved" else path


def extra_files() -> dict[str, str]:
    """Return settings and instruction files, as a repository in use has, and a file that nothing cites."""
    found = corpus.sample(corpus.PROJECTS[:1], 45)
    # A few lines name code, so that lint has something to find after the later release.
    lines = [f"- {corpus.sentence(each) if n < 5 else each.summary}.\n" for n, each in enumerate(found)]
    folders = ("builders", "domains", "ext", "util", "writers")
    rules = {
        f".cursor/rules/{folder}.mdc": f"---\nglobs: sphinx/{folder}/**\n---\n{lines.pop()}"
        for folder in folders
    }
    return SETTINGS | rules | {"AGENTS.md": "".join(lines), UNCITED_FILE: Path(argparse.__file__).read_text()}


def background(cost: Cost) -> str:
    return f"{duration(cost.cpu)}, {duration(cost.wall)}" if cost.cpu else "none"


def detail(result: Result) -> str:
    first, again = result.first, result.again
    sent = f"{first.memories} and then {again.memories} memories, {len(result.said)} characters"
    return f"{first}; then {again}; {sent}; background {background(result.background)}"


def print_tables(results: list[Result]) -> None:
    def slowest(some: list[Result]) -> list[str]:
        timings = ([each.first for each in some], [each.again for each in some])
        return [str(max(each)) if each else "" for each in timings]

    rows = []
    for hook in dict.fromkeys(each.hook for each in results):
        usual = "".join(str(each.again) for each in results if each.hook == hook and each.day == "usual")
        worst = slowest([each for each in results if each.hook == hook and each.day != "usual"])
        rows.append([hook, usual, *worst])
    measuring.print_table(["CPU and wall time", "Usual day", "Worst day, first", "Worst day, again"], rows)

    rows = []
    for day in dict.fromkeys(each.day for each in results):
        some = [each for each in results if each.day == day]
        first, again = sum(each.first.memories for each in some), sum(each.again.memories for each in some)
        most = max(each.background for each in some)
        rows.append([DAYS[day].title, *slowest(some), f"{first}, then {again}", background(most)])
    measuring.print_table(["Day", "Slowest first", "Slowest again", "Memories", "Most in background"], rows)


def misses(result: Result) -> list[str]:
    day, found = DAYS[result.day], []
    most = MOST_USUAL if result.day == "usual" or day.starter else MOST_AGAIN
    if result.first.ratio > MOST_FIRST:
        found.append(f"{times(result.first.ratio)} at first, and the limit is {times(MOST_FIRST)}")
    if result.again.ratio > most:
        found.append(f"{times(result.again.ratio)} again, and the limit is {times(most)}")
    # A hook must not be fast by saying nothing.
    is_due = result.hook in (START, PROMPT) or (result.hook == READ and day.file == BIG_FILE)
    if is_due and not result.again.memories:
        found.append("no memory was delivered")
    if day.task and result.hook == STOP and "scope" not in result.said:
        found.append("the edit out of scope was not reported")
    return [f"{result.day}, {result.hook.lower()}: {each}" for each in found]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    sizes = parser.add_mutually_exclusive_group()
    sizes.add_argument("--quick", action="store_true", help="use 200 memories and 500 untracked files")
    sizes.add_argument("--large", action="store_true", help="use 20,000 memories, and not 2,000")
    parser.add_argument("--day", action="append", choices=DAYS, help="measure only this day; can be repeated")
    options = parser.parse_args()
    size = corpus.QUICK if options.quick else corpus.LARGE if options.large else corpus.SMALL
    measuring.prepare()
    with corpus.repository(size, extra_files()) as (root, source):
        measuring.run(root, COMMAND, "import", source)
        measuring.save_state(root, "imported")
        agent = Agent(root, 1, 500) if options.quick else Agent(root, 5, 20_000)
        results = [result for day in options.day or DAYS for result in agent.measure(day)]
    print_tables(results)
    measuring.finish([miss for result in results for miss in misses(result)])


if __name__ == "__main__":
    main()
