"""Score `lint` against instruction files whose stale statements were labelled beforehand.

    python benchmarks/lint.py benchmarks/lint/SET.jsonl CLONES

The labels have one row {"repo", "commit", "path"} for each file, and one row {"repo", "path", "line",
"lines", "kind", "was_true", "why"} for each stale statement. CLONES holds a clone of each repository, named
OWNER+NAME. A clone that is not cleanly at its commit is left alone, and a temporary one is made from it.

A statement is found if a finding of staleness is on any of its lines. A finding that matches no label may
still be real, so those are printed for a judge.

To score `lint --with`, write its questions with --questions DIR, have a model that can read the repository
put its answer to each NAME.txt in NAME.answer, and add those with --answers DIR.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

from stilltrue.citations import Citations
from stilltrue.git import Checkout, WorkTree
from stilltrue.headless import linting
from stilltrue.headless.linting import Linted
from stilltrue.instructions.lint import Finding, findings

NOT_STALENESS = ("duplicate", "setting", "size")


def git(folder: Path, *args: str) -> str:
    done = subprocess.run(["git", "-C", folder, *args], capture_output=True, text=True, check=True)
    return done.stdout.strip()


def with_host(checkout: Checkout, path: str, found: list[Finding], name: str, args) -> list[Finding]:
    """Write the questions about a file, or add the findings of their answers."""
    done, tree = Linted("model", tuple(found)), WorkTree(checkout)
    for number, part in enumerate(linting.parts(checkout, [path])):
        if args.questions:
            (args.questions / f"{name}.{number}.txt").write_text(part.question())
        if args.answers:
            claims = linting.claims_in((args.answers / f"{name}.{number}.answer").read_text()) or []
            done = linting.add(done, part, [linting.finding(tree, part, each, str) for each in claims])
    if done.unbacked:
        print(f"{name}: {done.unbacked} claims were dropped")
    return list(done.findings)


def lint(clone: Path, commit: str, path: str, args) -> tuple[list[Finding], list[str]]:
    """Return the findings of staleness in one file at a commit, and the file's lines."""
    name = clone.name
    with tempfile.TemporaryDirectory() as scratch:
        if git(clone, "rev-parse", "HEAD") != commit or git(clone, "status", "--porcelain", "--", path):
            git(clone, "clone", "--quiet", "--shared", "--no-checkout", ".", scratch)
            clone = Path(scratch)
            git(clone, "checkout", "--quiet", "--detach", commit)
        checkout = Checkout.find(str(clone))
        with closing(Citations(checkout)) as citations:
            found = findings(checkout, citations, [path])
        found = with_host(checkout, path, found, name, args)
        lines = (clone / path).read_text(errors="replace").split("\n")
    return [each for each in found if each.kind not in NOT_STALENESS], lines


def share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / whole:.0%})" if whole else "none"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("labels", type=Path)
    parser.add_argument("clones", type=Path)
    parser.add_argument("--misses", action="store_true", help="also print the statements that were missed")
    parser.add_argument("--questions", type=Path, metavar="DIR")
    parser.add_argument("--answers", type=Path, metavar="DIR")
    args = parser.parse_args()
    rows = [json.loads(row) for row in args.labels.read_text().splitlines() if row.strip()]
    stated, caught, unmatched, missed, reported = Counter(), Counter(), [], [], 0
    for file in (row for row in rows if "line" not in row):
        repo, path = file["repo"], file["path"]
        clone = args.clones / repo.replace("/", "+")
        if not clone.is_dir():
            sys.exit(f"{clone} is missing; clone {repo} there")
        found, lines = lint(clone, file["commit"], path, args)
        labels = [row for row in rows if "line" in row and (row["repo"], row["path"]) == (repo, path)]
        flagged, labelled, hits = {each.line for each in found}, set(), 0
        for label in labels:
            own = {label["line"], *label.get("lines", ())}
            labelled |= own
            groups = ("all", f"kind {label['kind']}", "once true" if label.get("was_true") else "never true")
            stated.update(groups)
            if own & flagged:
                caught.update(groups)
                hits += 1
            else:
                missed.append(
                    f"{repo} {path}:{label['line']}: {label['why']}\n    {lines[label['line'] - 1]}"
                )
        reported += len(found)
        for each in (each for each in found if each.line not in labelled):
            unmatched.append(f"{repo} {path}:{each.line}: {each.message}\n    {lines[each.line - 1]}")
        print(f"{repo} {path}: {hits} of {len(labels)} statements, {len(found)} findings")
    print("\nStale statements found")
    for group in sorted(stated):
        print(f"  {group}: {share(caught[group], stated[group])}")
    print(f"\nFindings on a labelled line: {share(reported - len(unmatched), reported)}")
    print("\nFindings that match no label", *unmatched, sep="\n")
    if args.misses:
        print("\nStatements that were missed", *missed, sep="\n")


if __name__ == "__main__":
    main()
