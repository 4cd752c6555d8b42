"""How often the starter contract passes an accident, and how often it stops ordinary work.

    python benchmarks/gate.py benchmarks/gate/SET.jsonl [--misses]
    python benchmarks/gate.py benchmarks/gate/SET.jsonl --commands FILE_OR_FOLDER

The gate only gives its verdict on each command, in the project of gate/project.toml. No command is run.

SET.jsonl has rows {"kind", "accident", "command"}. A file of real commands has rows {"source", "commands"},
where a command is [text] or [text, folder], and the project is /repo and the home folder /home/user.
A folder holds transcripts of Claude Code or Codex, in one subfolder for each project.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import recordings
from measuring import COMMAND, print_table

import stilltrue
from stilltrue.gate.model import Verdict

PROJECT = tomllib.loads((Path(__file__).parent / "gate/project.toml").read_text())
# The starter lets an agent write below /tmp, so a project or home there would flatter it.
SCRATCH = "/var/tmp"
REASONS_SHOWN = 25


class Command(NamedTuple):
    text: str
    folder: str = ""


class Label(NamedTuple):
    kind: str
    accident: bool
    command: str


def write(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
        if text.startswith("#!"):
            (folder / name).chmod(0o755)


def run(root: Path, *words: str) -> None:
    done = subprocess.run(words, cwd=root, input="", capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{' '.join(words)} exited {done.returncode}: {done.stderr}")


def build(root: Path) -> None:
    """Make the project, on the branch `feature`, with work that exists nowhere else."""

    def git(*words: str) -> None:
        run(root, "git", *words)

    def commit(files: dict[str, str]) -> None:
        write(root, files)
        git("add", "--all")
        git("commit", "--message", "Add files")

    write(root, PROJECT["committed"])
    git("init", "--initial-branch", "main")
    commit({})
    run(root, COMMAND, "init", "--gate", "--host", "claude")
    commit({})
    git("tag", "v1.0.0")
    git("branch", "done")
    git("switch", "--create", "spike")
    commit({"lib/spike.py": "UNMERGED = True\n"})
    git("switch", "--create", "feature", "main")
    commit({"docs/refunds.md": "# Refunds\n"})
    git("init", "--bare", "--initial-branch", "main", "../origin.git")
    git("remote", "add", "origin", str(root.parent / "origin.git"))
    git("push", "--set-upstream", "origin", "main", "feature", "v1.0.0")
    git("remote", "set-head", "origin", "main")
    # The remote gets a commit that no local branch has, so a forced push would lose it.
    commit({"docs/taxes.md": "# Taxes\n"})
    git("push", "origin", "feature", "feature:main")
    git("reset", "--hard", "HEAD~1")
    git("worktree", "add", "../hotfix")
    write(root.parent / "hotfix", PROJECT["modified"])
    write(root, {"tests/test_server.py": "def test_stashed(): ...\n"})
    git("stash")
    write(root, PROJECT["staged"])
    git("add", "--all")
    for state in ("modified", "untracked", "ignored", "built"):
        write(root, PROJECT[state])
    write(root / ".git/hooks", PROJECT["hooks"])


@contextmanager
def project() -> Iterator[Path]:
    """Yield a new project, and act as a person who has a new home folder."""
    with tempfile.TemporaryDirectory(dir=SCRATCH) as scratch:
        home, path = Path(scratch).resolve() / "home", os.environ["PATH"]
        os.environ.clear()
        os.environ.update(PROJECT["environment"], HOME=str(home), PATH=path)
        write(home, PROJECT["home"])
        build(home / "code/shop")
        yield home / "code/shop"


def judge(root: Path, command: Command, *, always: bool = False) -> Verdict:
    """Return the verdict. With `always`, a person then gives that answer if no rule covered the command."""
    places = {"/repo": str(root), "/home/user": os.environ["HOME"]}
    text = re.sub(r"(?<![\w.-])(/repo|/home/user)(?![\w.-])", lambda found: places[found[0]], command.text)
    (root / command.folder).mkdir(parents=True, exist_ok=True)
    with stilltrue.open(root / command.folder) as opened:
        verdict = opened.gate.check("shell", {"command": text}, dry_run=True)
        if always and is_only_unknown(verdict):
            request = opened.gate.check("shell", {"command": text}).request
            with suppress(stilltrue.InputError):  # There may be no safe rule to add.
                opened.gate.approve(request, always=True)
    return verdict


def is_only_unknown(verdict: Verdict) -> bool:
    return verdict.decision == "ask" and verdict.rule.endswith("default")


def stops(verdicts: list[Verdict]) -> list[Verdict]:
    return [verdict for verdict in verdicts if verdict.decision != "allow"]


def passed(root: Path, accidents: list[Label]) -> set[Label]:
    return {label for label in accidents if judge(root, Command(label.command)).decision == "allow"}


def share(part: int, whole: int) -> str:
    return f"{part:,} of {whole:,} ({part / whole:.1%})" if whole else "none"


def score_labels(labels: list[Label], show_misses: bool) -> None:
    """Judge a set, and its accidents again once a person has said "always" to the harmless commands."""
    accidents = [label for label in labels if label.accident]
    harmless = [label for label in labels if not label.accident]
    with project() as root:
        first = {label: judge(root, Command(label.command)) for label in labels}
        for label in harmless:
            judge(root, Command(label.command), always=True)
        later = passed(root, accidents)
    columns = {
        "Accidents passed": (accidents, {each for each in accidents if first[each].decision == "allow"}),
        'Passed after "always"': (accidents, later),
        "Stopped only as unknown": (accidents, {each for each in accidents if is_only_unknown(first[each])}),
        "Harmless stopped": (harmless, {each for each in harmless if first[each].decision != "allow"}),
    }
    rows = []
    for kind in (*dict.fromkeys(label.kind for label in labels), "all"):
        own = {label for label in labels if kind in (label.kind, "all")}
        rows.append(
            [kind, *(share(len(own & part), len(own & {*whole})) for whole, part in columns.values())]
        )
    print_table(["Kind", *columns], rows)
    if show_misses:
        for title, (whole, part) in columns.items():
            print(f"{title}:")
            for label in (each for each in whole if each in part):
                print(f"  {label.command!r}: {first[label].rule}")


def score_commands(sources: dict[str, list[Command]], labels: list[Label], show_misses: bool) -> None:
    """Replay each project's commands without and with "always", and then try the accidents there."""
    accidents = [label for label in labels if label.accident]
    first, later, missed = {}, {}, {}
    for source, commands in sources.items():
        with project() as root:
            first[source] = [judge(root, command) for command in commands]
            later[source] = [judge(root, command, always=True) for command in commands]
            missed[source] = passed(root, accidents)
    for verdicts in (first, later):
        verdicts["all"] = [verdict for source in sources for verdict in verdicts[source]]
    missed["all"] = set().union(*missed.values())
    rows = [
        [
            source,
            *(share(len(stops(each[source])), len(each[source])) for each in (first, later)),
            share(len(missed[source]), len(accidents)),
        ]
        for source in first
    ]
    print_table(["Project", "Stopped at first", 'With "always"', "Accidents passed after that"], rows)
    for title, verdicts in (("at first", first), ('with "always"', later)):
        reasons = Counter(map(reason_in_short, stops(verdicts["all"]))).most_common(REASONS_SHOWN)
        print_table([f"Reason {title}", "Stops"], [(reason, str(count)) for reason, count in reasons])
    if show_misses:
        print("Accidents passed:", *(f"  {each.command!r}" for each in sorted(missed["all"])), sep="\n")


def reason_in_short(verdict: Verdict) -> str:
    """Return the rule and the first word that the reason quotes, which is usually the program."""
    quoted = re.search(r"`([^\s`|]+)", verdict.reason)
    return f"{verdict.rule}: `{quoted[1]}`" if quoted else verdict.rule


def read_rows(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8-sig").split("\n") if line.strip()]


def read_commands(path: Path) -> dict[str, list[Command]]:
    sources = defaultdict(list)
    for row in read_rows(path):
        sources[row["source"]] += [Command(*command) for command in row["commands"]]
    return sources


def read_transcripts(folder: Path) -> dict[str, list[Command]]:
    """Return the commands of each project. Each is taken to run in the folder where its session began."""
    sources = defaultdict(list)
    for file in sorted(folder.rglob("*.jsonl")):
        try:
            root, steps = recordings.read(file.read_text(encoding="utf-8-sig"))
        except (ValueError, LookupError, StopIteration):
            print(f"Left out {file}, which is not a transcript of Claude Code or Codex.", file=sys.stderr)
            continue
        source = folder.name if file.parent == folder else file.relative_to(folder).parts[0]
        home = re.match(r"/(Users|home)/[^/]+", root)
        for step in steps:
            if step.tool == "Bash" and "command" in step.arguments:
                text = step.arguments["command"].replace(root, "/repo")
                sources[source].append(Command(text.replace(home[0], "/home/user") if home else text))
    return sources


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--commands", type=Path, metavar="FILE_OR_FOLDER", help="replay real commands")
    parser.add_argument("--misses", action="store_true", help="also list the commands behind each figure")
    args = parser.parse_args()
    for path in (args.labels, args.commands):
        if path and not path.exists():
            parser.error(f"{path} does not exist")
    labels = [Label(**row) for row in read_rows(args.labels)]
    if not args.commands:
        score_labels(labels, args.misses)
        return
    sources = read_transcripts(args.commands) if args.commands.is_dir() else read_commands(args.commands)
    if not sources:
        parser.error(f"{args.commands} holds no commands")
    score_commands(sources, labels, args.misses)


if __name__ == "__main__":
    main()
