"""Cite code in one release of a real project, switch to a later release, and score the verdicts.

The labels come from CPython's `ast`, which the product does not use. Two statements are the same if their
dumps are, docstrings aside. A citation is

- true if the same statement stands in the same qualified symbol, in its file or in one that did not have it;
- stale if it changed or is gone, also when an old twin remains or a short one turns up in unrelated code;
- left out if the labels cannot tell: duplicates in an edited symbol, a move to another symbol, or a
  copy of something that was rewritten under its old name.

A true citation counts as served only at its new place. The wheels are read as text and never run.
"""

import argparse
import ast
import io
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import warnings
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import stilltrue

PAIRS = (
    "click:7.0:8.0.0",  # reformatted with Black
    "jinja2:2.10:3.0.0",  # reformatted, and Python 2 dropped
    "werkzeug:0.14.1:1.0.1",  # modules split into packages
    "httpx:0.9.5:0.13.3",  # every module renamed
    "httpcore:0.13.7:0.14.7",  # classes renamed, in a package of sync and async twins
    "pydantic:1.10.2:2.0",  # moved to a subpackage, with a rewrite under the old file names
    "urllib3:1.25.11:2.0.7",  # annotated throughout
)
MAX_WITHHELD = 0.01
SHORT = 6
"""A statement with fewer names, constants and quoted words than this can be written twice by chance."""
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class Statement(NamedTuple):
    path: str
    scope: str
    dump: str
    start: int
    end: int
    defines: str
    short: bool
    citable: bool
    """It has its lines to itself."""

    @property
    def place(self) -> tuple[str, str]:
        return self.path, self.scope

    @property
    def is_function(self) -> bool:
        return self.dump.startswith(("FunctionDef", "AsyncFunctionDef"))

    @property
    def cite(self) -> str:
        return f"{self.path}:{self.start}-{self.end}"


class Case(NamedTuple):
    cited: Statement
    kind: str
    now: Statement | None = None
    """Where it stands in the later release, if it is still true."""


class Release:
    def __init__(self, name: str, version: str, wheels: Path) -> None:
        with zipfile.ZipFile(download(name, version, wheels)) as wheel:
            self.files = {path: wheel.read(path) for path in wheel.namelist() if path.endswith(".py")}
        self.statements = [each for path in sorted(self.files) for each in read(path, self.files[path])]
        self.by_dump: dict[str, list[Statement]] = defaultdict(list)
        self.by_place: dict[tuple[str, str], list[str]] = defaultdict(list)
        self.names = {(each.path, each.defines) for each in self.statements if each.defines}
        self.functions = {(each.path, each.defines) for each in self.statements if each.is_function}
        for each in self.statements:
            self.by_dump[each.dump].append(each)
            self.by_place[each.place].append(each.dump)

    def text(self, statement: Statement) -> list[bytes]:
        return self.files[statement.path].splitlines()[statement.start - 1 : statement.end]

    def unpack(self, folder: Path) -> None:
        for path, data in self.files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(data)


def download(name: str, version: str, wheels: Path) -> Path:
    folder = wheels / f"{name}-{version}"
    if not any(folder.glob("*.whl")):
        options = ["--quiet", "--disable-pip-version-check", "--no-deps", "--only-binary=:all:"]
        subprocess.run(["pip", "download", *options, f"--dest={folder}", f"{name}=={version}"], check=True)
    return next(folder.glob("*.whl"))


def read(path: str, source: bytes) -> Iterator[Statement]:
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source)
    except SyntaxError:
        return
    for node in ast.walk(module):
        if isinstance(node, (ast.Module, *DEFINITIONS)) and ast.get_docstring(node) is not None:
            del node.body[0]
        elif isinstance(node, ast.Constant):
            node.kind = None  # the `u` of u"text"
    lines = source.splitlines()

    def walk(parent: ast.AST, scope: str) -> Iterator[Statement]:
        for node in ast.iter_child_nodes(parent):
            name = f"{scope}.{node.name}".lstrip(".") if isinstance(node, DEFINITIONS) else ""
            if isinstance(node, ast.stmt):
                start = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
                first, rest = lines[node.lineno - 1], lines[node.end_lineno - 1][node.end_col_offset :]
                alone = not first[: node.col_offset].strip() and rest.strip()[:1] in (b"", b"#")
                prose = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
                citable = alone and not prose and not first.lstrip().startswith(b"elif")
                yield Statement(
                    path, scope, ast.dump(node), start, node.end_lineno, name, short(node), citable
                )
            if not isinstance(node, ast.expr):
                yield from walk(node, name or scope)

    yield from walk(module, "")


def short(node: ast.stmt) -> bool:
    leaves = (ast.Name, ast.Attribute, ast.Constant, ast.alias, ast.arg, ast.keyword)
    found = (each for each in ast.walk(node) if isinstance(each, leaves))
    return (
        sum(len(str(each.value).split()) if isinstance(each, ast.Constant) else 1 for each in found) < SHORT
    )


def label(cited: Statement, old: Release, new: Release) -> Case:
    before, after = old.by_dump[cited.dump], new.by_dump[cited.dump]
    copies = [each for each in before if each.place == cited.place]
    if here := [each for each in after if each.place == cited.place]:
        if len(copies) == len(here) == 1 or old.by_place[cited.place] == new.by_place[cited.place]:
            now = here[copies.index(cited)]
            return Case(cited, "unchanged" if old.text(cited) == new.text(now) else "reformatted", now)
        return Case(cited, "ambiguous")

    taken = {each.place for each in before}
    arrivals = [each for each in after if each.place not in taken]
    if not arrivals:
        return Case(cited, "twin remains" if after else "changed or gone")
    if cited.short and not cited.defines:
        arrivals = [each for each in arrivals if not unrelated(cited, each, old, new)]
        if not arrivals:
            return Case(cited, "coincidence")
    # The old file still has something of this name, so the arrival may as well be a copy.
    if (cited.path, cited.defines) in new.names or cited.place in new.functions:
        return Case(cited, "ambiguous")
    heirs = [each for each in arrivals if each.scope == cited.scope]
    # A twin that also left its place has an equal claim.
    rivals = [
        each for each in before if each.scope == cited.scope and each.dump not in new.by_place[each.place]
    ]
    if len(heirs) != 1 or len(rivals) != 1:
        return Case(cited, "ambiguous")
    # Any module may come to need `import os`, so a short top-level statement moves only with its module.
    if cited.short and not cited.defines and not cited.scope and company(cited, heirs[0], old, new) < 0.5:
        return Case(cited, "ambiguous")
    return Case(cited, "moved", heirs[0])


def company(cited: Statement, arrival: Statement, old: Release, new: Release) -> float:
    """The share of the other statements of the cited symbol that left it for the same place."""
    others = set(old.by_place[cited.place]) - {cited.dump}
    left = others.difference(new.by_place[cited.place], old.by_place[arrival.place])
    return len(left.intersection(new.by_place[arrival.place])) / len(others) if others else 1


def unrelated(cited: Statement, arrival: Statement, old: Release, new: Release) -> bool:
    """Whether the two symbols (at top level, files) differ in name, in statements and in vocabulary."""
    one, other = (
        re.sub(r".*\.|_", "", each.scope or Path(each.path).stem).lower() for each in (cited, arrival)
    )
    if one in other or other in one or company(cited, arrival, old, new):
        return False
    own = names([cited.dump])
    here, there = names(old.by_place[cited.place]) - own, names(new.by_place[arrival.place]) - own
    return len(here & there) <= min(len(here), len(there)) / 2


def names(dumps: list[str]) -> set[str]:
    return set(re.findall(r"'(\w+)'", "".join(dumps)))


def sample(cases: list[Case], each_kind: int, seed: int) -> list[Case]:
    """Up to the same number of every kind, so the rare and hard kinds weigh more than in life."""
    kinds: dict[str, list[Case]] = defaultdict(list)
    for case in cases:
        kinds[case.kind].append(case)
    kinds.pop("ambiguous", None)
    chance = random.Random(seed)
    return [case for kind in kinds.values() for case in chance.sample(kind, min(each_kind, len(kind)))]


def verdicts(cases: list[Case], old: Release, new: Release) -> list[stilltrue.Citation]:
    """The old release is never committed, so nothing can be looked up in git."""
    notes = (
        json.dumps({"text": f"Case {n}", "citations": [case.cited.cite]}) for n, case in enumerate(cases)
    )
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "repo")
        os.environ["XDG_DATA_HOME"] = str(Path(scratch, "data"))
        subprocess.run(["git", "init", "--quiet", str(root)], check=True)
        old.unpack(root)
        with stilltrue.open(root) as repository:
            repository.memory.import_file(io.BytesIO("\n".join(notes).encode()), keep_both=True)
            for entry in root.iterdir():
                if entry.name != ".git":
                    shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
            new.unpack(root)
            found = {memory.text: memory.citations[0] for memory in repository.memory.verify()}
    return [found[f"Case {n}"] for n in range(len(cases))]


def served_by_memcite(cases: list[Case], old: Release, new: Release) -> list[bool]:
    from agentic_memory import FileRef

    references = [FileRef(case.cited.path, lines=(case.cited.start, case.cited.end)) for case in cases]
    with tempfile.TemporaryDirectory() as before, tempfile.TemporaryDirectory() as after:
        old.unpack(Path(before))
        new.unpack(Path(after))
        for each in references:
            each.capture_hash(before)
        return [each.validate(after)[0].value == "valid" for each in references]


def is_right(case: Case, verdict: stilltrue.Citation) -> bool:
    if not case.now or verdict.status != "valid":
        return not case.now and verdict.status != "valid"
    return verdict.path == case.now.path and verdict.start <= case.now.end and case.now.start <= verdict.end


class Score:
    def __init__(self) -> None:
        self.cases: Counter[bool] = Counter()
        self.misses: Counter[bool] = Counter()

    def add(self, case: Case, right: bool) -> None:
        self.cases[bool(case.now)] += 1
        self.misses[bool(case.now)] += not right

    @property
    def withheld(self) -> float:
        return self.misses[True] / (self.cases[True] or 1)

    def __str__(self) -> str:
        stale = f"stale served {self.misses[False]}/{self.cases[False]}"
        true = f"true withheld {self.misses[True]}/{self.cases[True]} ({self.withheld:.1%})"
        return ", ".join(text for text, label in ((stale, False), (true, True)) if self.cases[label])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pairs", nargs="*", default=PAIRS, metavar="NAME:OLD:NEW")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--each-kind", type=int, default=150, help="citations of each kind from each pair")
    parser.add_argument("--wheels", type=Path, default=Path(tempfile.gettempdir(), "stilltrue-wheels"))
    parser.add_argument("--misses", action="store_true", help="print every wrong verdict")
    parser.add_argument("--peer", action="store_true", help="score memcite too; pip install memcite==1.0.1")
    options = parser.parse_args()

    total, file_hash, peer, by_kind = Score(), Score(), Score(), defaultdict(Score)
    labelled: Counter[str] = Counter()
    for pair in options.pairs:
        name, *versions = pair.split(":")
        old, new = (Release(name, version, options.wheels) for version in versions)
        cases = [label(each, old, new) for each in old.statements if each.citable]
        labelled.update(case.kind for case in cases)
        cases, score = sample(cases, options.each_kind, options.seed), Score()
        for case, verdict in zip(cases, verdicts(cases, old, new), strict=True):
            right, path = is_right(case, verdict), case.cited.path
            for each in (score, total, by_kind[case.kind]):
                each.add(case, right)
            file_hash.add(case, (old.files[path] == new.files.get(path)) == bool(case.now))
            if options.misses and not right:
                code = old.text(case.cited)[0].decode().strip()
                print(f"  {case.kind}: {case.cited.cite} ({case.cited.scope}) {code}")
                print(
                    f"    is at {case.now and case.now.cite}; {verdict.status} {verdict.cite}, {verdict.note}"
                )
        for case, served in (
            zip(cases, served_by_memcite(cases, old, new), strict=True) if options.peer else ()
        ):
            peer.add(case, served == bool(case.now))
        print(f"{pair:24} {score}", flush=True)

    print()
    for kind, score in sorted(by_kind.items()):
        print(f"{kind:24} {score}")
    print(f"{'left out as ambiguous':24} {labelled['ambiguous']} of {labelled.total()} statements")
    print(f"\n{'hash of the file':24} {file_hash}\n{'stilltrue':24} {total}")
    if options.peer:
        print(f"{'memcite':24} {peer}")
    return int(total.misses[False] > 0 or total.withheld > MAX_WITHHELD)


if __name__ == "__main__":
    sys.exit(main())
