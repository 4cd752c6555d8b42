"""Write facts on one release of a real project, switch to a later one, and see which are still served.

A set is JSON Lines, with a pair of releases and its facts on each line. The facts are model-written and
model-labelled, by reading the later release before the product ran. "Blind" facts were written without the
diff, and "targeted" ones on code that later changed, so changes weigh more here than in life.

memcite is scored beside stilltrue if it is installed (`pip install memcite==1.0.1`). It has no symbol
citations, so it is given the lines that the symbol has in the old release.

To score a judge, write the packets with `--packets DIR`, and show it DIR/packets.jsonl and the repositories
named there. Nothing in DIR holds a label. It answers with JSON Lines of `key`, `verdict`, `opened` (whether
it opened a file) and perhaps `evidence`. `--score` applies those to copies of the repositories.
"""

import argparse
import importlib.util
import io
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

from releases import release

import stilltrue

SETS = Path(__file__).with_suffix("")
USUAL_LANGUAGE = {"pypi": "Python", "npm": "JavaScript"}
ALL = "all"


class Fact(NamedTuple):
    id: str
    text: str
    citations: list[str]
    true: bool
    cause: str
    why: str


class Pair(NamedTuple):
    old: str
    new: str
    language: str
    facts: list[Fact]

    @property
    def name(self) -> str:
        """Return a name for the pair's folder."""
        return re.sub(r"[^\w.]+", "-", self.old.partition(":")[2]).strip("-")


class Score:
    """This counts facts, and wrong answers, by label."""

    def __init__(self) -> None:
        self.facts: Counter[bool] = Counter()
        self.wrong: Counter[bool] = Counter()

    def add(self, fact: Fact, served: bool) -> None:
        self.facts[fact.true] += 1
        self.wrong[fact.true] += served != fact.true

    def __str__(self) -> str:
        false, true = (share(self.wrong[label], self.facts[label]) for label in (False, True))
        return f"false served {false:15} true withheld {true}"


def share(part: int, whole: int) -> str:
    return f"{part}/{whole} ({part / whole:.1%})" if whole else "0/0"


def read_lines(path: Path) -> list[Any]:
    """Read JSON Lines, or exit with the place of the fault."""
    if not path.is_file():
        sys.exit(f"{path} is not a file.")
    rows = []
    for number, line in enumerate(path.read_text("utf-8-sig").split("\n"), 1):
        try:
            if line.strip():
                rows.append(json.loads(line))
        except ValueError as error:
            sys.exit(f"{path}, line {number}, is not JSON: {error}")
    return rows


def read_set(path: Path) -> list[Pair]:
    pairs = []
    for row in read_lines(path):
        language = row.get("language") or USUAL_LANGUAGE.get(row["old"].partition(":")[0], "other")
        facts = [Fact(*(fact[field] for field in Fact._fields)) for fact in row["facts"]]
        pairs.append(Pair(row["old"], row["new"], language, facts))
    return pairs


@contextmanager
def opened(folder: Path) -> Iterator[stilltrue.Repository]:
    """Open `folder`/repo as a person would, with a home of its own and no variable of an agent's host."""
    home = folder / "home"
    home.mkdir(exist_ok=True)
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "STILLTRUE_MODEL": "off"}
    with mock.patch.dict(os.environ, environment, clear=True), stilltrue.open(folder / "repo") as repository:
        yield repository


def commit(spec: str, root: Path) -> None:
    """Commit a release in place of whatever the repository held."""
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]

    def git(*arguments: str) -> None:
        subprocess.run(["git", *author, *arguments], cwd=root, env=environment, check=True)

    if root.exists():
        git("rm", "-r", "--quiet", ".")
    else:
        root.mkdir(parents=True)
        git("init", "--quiet", "--initial-branch=main")
    # The files get new times, as in a checkout. npm gives every file of every release the same one.
    shutil.copytree(release(spec), root, dirs_exist_ok=True, copy_function=shutil.copy)
    git("add", "--all", "--force")
    git("commit", "--quiet", f"--message={spec}")


def by_text(repository: stilltrue.Repository) -> dict[str, stilltrue.Memory]:
    return {memory.text: memory for memory in repository.memory.verify()}


def served(repository: stilltrue.Repository) -> set[str]:
    return {text for text, memory in by_text(repository).items() if memory.status == "valid"}


def prepare(pair: Pair, folder: Path) -> dict[str, stilltrue.Memory]:
    """Remember the facts on the old release, commit the new one, and return the memories as first written."""
    commit(pair.old, folder / "repo")
    notes = "\n".join(json.dumps({"text": fact.text, "citations": fact.citations}) for fact in pair.facts)
    with opened(folder) as repository:
        repository.memory.import_file(io.BytesIO(notes.encode()), keep_both=True)
        written, valid = by_text(repository), served(repository)
    if refused := [fact.id for fact in pair.facts if fact.text not in valid]:
        sys.exit(f"These facts are not valid on {pair.old}, where they were written: {', '.join(refused)}")
    commit(pair.new, folder / "repo")
    return written


def served_by_memcite(pair: Pair, memory: stilltrue.Memory) -> bool:
    from agentic_memory import FileRef

    for citation in memory.citations:
        whole_file = citation.cite == citation.path
        reference = FileRef(citation.path, lines=None if whole_file else (citation.start, citation.end))
        reference.capture_hash(str(release(pair.old)))
        if reference.validate(str(release(pair.new)))[0].value != "valid":
            return False
    return True


def print_miss(fact: Fact, memory: stilltrue.Memory) -> None:
    print(f"  {'withheld' if fact.true else 'SERVED'} {fact.id}: {fact.text}")
    print(f"    cited {', '.join(fact.citations)}; {fact.cause}: {fact.why}")
    for citation in memory.citations:
        print(f"    now {citation.status} {citation.cite} {citation.note or ''}".rstrip())


def measure(pairs: list[Pair], misses: bool) -> None:
    """Print each tool's wrong answers, in all and by language."""
    has_peer = importlib.util.find_spec("agentic_memory") is not None
    scores: dict[str, dict[str, Score]] = defaultdict(lambda: defaultdict(Score))
    for pair in pairs:
        with tempfile.TemporaryDirectory() as scratch:
            written = prepare(pair, Path(scratch))
            with opened(Path(scratch)) as repository:
                now = by_text(repository)
        for fact in pair.facts:
            answers = {"stilltrue": now[fact.text].status == "valid"}
            if has_peer:
                answers["memcite"] = served_by_memcite(pair, written[fact.text])
            for tool, answer in answers.items():
                scores[tool][ALL].add(fact, answer)
                scores[tool][pair.language].add(fact, answer)
            if misses and answers["stilltrue"] != fact.true:
                print_miss(fact, now[fact.text])
    for tool, groups in scores.items():
        for group in [ALL, *sorted(groups.keys() - {ALL})]:
            print(f"  {tool:10} {group:11} {groups[group]}", flush=True)
    if not has_peer:
        print("  memcite is not installed. To score it too, run: pip install memcite==1.0.1")


def write_packets(pairs: list[Pair], folder: Path) -> None:
    """Keep each pair's repository at its new release, and list the packets of what is withheld there."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        sys.exit(f"{folder} is in use. Name a new or empty folder for the packets.")
    rows = []
    for pair in pairs:
        prepare(pair, folder / pair.name)
        with opened(folder / pair.name) as repository:
            packets = repository.memory.packets()
        root = str(folder / pair.name / "repo")
        rows += [
            {"key": each.key, "memory": each.memory, "repository": root, "packet": each.packet}
            for each in packets
        ]
    (folder / "packets.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    size = sum(len(row["packet"]) for row in rows) // max(1, len(rows))
    print(f"Wrote {len(rows)} packets, of {size} characters on average, to {folder / 'packets.jsonl'}")


def read_verdicts(path: Path) -> dict[str, dict[str, Any]]:
    """Return the last verdict for each key."""
    rows = read_lines(path)
    for row in rows:
        fields = row if isinstance(row, dict) else {}
        has_text = all(isinstance(fields.get(name), str) for name in ("key", "verdict"))
        if not has_text or not isinstance(fields.get("opened"), bool):
            sys.exit(f"{path}: each line needs a key, a verdict, and opened as true or false. Found: {row}")
    return {row["key"]: row for row in rows}


def apply_verdicts(kept: Path, verdicts: dict[str, dict[str, Any]], counts: Counter[str]) -> list[set[str]]:
    """Settle a copy of a kept repository, and return the sentences served before and after."""
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(kept, scratch, dirs_exist_ok=True)
        with opened(Path(scratch)) as repository:
            before, packets = served(repository), repository.memory.packets()
            answers = [verdicts[each.key] for each in packets if each.key in verdicts]
            # A new wording is left out, because the label is that of the sentence as it was written.
            given = [
                {name: row[name] for name in ("key", "verdict", "evidence") if name in row} for row in answers
            ]
            refusals = [each for each in repository.memory.settle(given) if each.refused]
            after = served(repository)
    for each in refusals:
        print(f"  refused {each.key}: {each.refused}")
    counts["packets"] += len(packets)
    counts["answered"] += len(answers)
    counts["refused"] += len(refusals)
    counts["unopened"] += sum(row["verdict"] in ("true", "false") and not row["opened"] for row in answers)
    return [before, after]


def score_judge(pairs: list[Pair], folder: Path, verdicts: dict[str, dict[str, Any]], misses: bool) -> None:
    """Print what is served once a judge's verdicts are applied. An unanswered packet stays withheld."""
    kept = [pair for pair in pairs if (folder / pair.name / "repo").is_dir()]
    if not kept:
        sys.exit(f"{folder} has no repository of these sets. Name the packets' folder with --packets.")
    counts: Counter[str] = Counter()
    score = Score()
    for pair in kept:
        before, after = apply_verdicts(folder / pair.name, verdicts, counts)
        for fact in pair.facts:
            if fact.true or fact.text not in before:
                score.add(fact, fact.text in after)
                if misses and (fact.text in after) != fact.true:
                    print(f"  {'withheld' if fact.true else 'CONFIRMED'} {fact.id}: {fact.text} ({fact.why})")
    print(f"true facts still withheld       {share(score.wrong[True], score.facts[True])}")
    print(f"withheld false ones confirmed   {share(score.wrong[False], score.facts[False])}")
    print(f"decided with no file opened     {share(counts['unopened'], counts['packets'])}")
    print(
        f"packets with no verdict: {counts['packets'] - counts['answered']}; verdicts refused: "
        f"{counts['refused']}; verdicts for no packet: {len(verdicts) - counts['answered']}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", nargs="*", type=Path, metavar="SET", help="default: benchmarks/truth/*.jsonl")
    parser.add_argument("--misses", action="store_true", help="print every wrong answer")
    parser.add_argument("--packets", type=Path, metavar="DIR", help="write repositories and packets there")
    parser.add_argument(
        "--score",
        type=Path,
        metavar="VERDICTS",
        help="score a judge's verdicts on the packets in DIR, which is by default the folder of this file",
    )
    options = parser.parse_args()

    sets = {path: read_set(path) for path in options.sets or sorted(SETS.glob("*.jsonl"))}
    every_pair = [pair for pairs in sets.values() for pair in pairs]
    if options.score:
        folder = options.packets or options.score.parent
        score_judge(every_pair, folder, read_verdicts(options.score), options.misses)
    elif options.packets:
        write_packets(every_pair, options.packets.resolve())
    else:
        for path, pairs in sets.items():
            print(path.stem, flush=True)
            measure(pairs, options.misses)


if __name__ == "__main__":
    main()
