"""Scratch repositories of real releases, with memories made from their own docstrings and doc comments.

Run this file to download every release, and to see how the sizes compare.
"""

import json
import os
import random
import re
import shutil
import subprocess
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import documented
from documented import Definition
from releases import RELEASES, release

from stilltrue import screen


class Project(NamedTuple):
    folder: str
    """Where it stands in the repository."""
    source: str
    """The folder of the release that has its source."""
    suffix: str
    old: str
    later: str

    def files(self, spec: str) -> dict[str, Path]:
        """Return the source files of one of its releases, by their paths in the repository."""
        top = release(spec) / self.source
        found = sorted(top.rglob(f"*{self.suffix}"))
        return {f"{self.folder}/{file.relative_to(top)}": file for file in found if file.is_file()}


def python(folder: str, package: str, old: str, later: str) -> Project:
    return Project(folder, folder, ".py", f"pypi:{package}=={old}", f"pypi:{package}=={later}")


def javascript(folder: str, package: str, old: str, later: str, source: str = "lib") -> Project:
    return Project(folder, source, ".js", f"npm:{package}@{old}", f"npm:{package}@{later}")


PROJECTS = (
    python("sphinx", "sphinx", "6.1.3", "8.1.3"),
    javascript("mongoose", "mongoose", "6.9.0", "8.9.5"),
    python("celery", "celery", "5.2.7", "5.4.0"),
    python("airflow", "apache-airflow", "2.5.1", "2.10.4"),
    python("ansible", "ansible-core", "2.14.2", "2.18.1"),
    python("django", "django", "4.2", "5.2"),
    python("networkx", "networkx", "3.0", "3.4.2"),
    python("twisted", "twisted", "22.10.0", "24.11.0"),
    javascript("cesium", "@cesium/engine", "2.0.0", "13.0.0", "Source"),
    javascript("eslint", "eslint", "8.33.0", "9.18.0"),
    javascript("webpack", "webpack", "5.75.0", "5.97.1"),
)


class Size(NamedTuple):
    projects: tuple[Project, ...]
    memories: int


QUICK, SMALL, LARGE = Size(PROJECTS[:1], 200), Size(PROJECTS[:3], 2000), Size(PROJECTS, 20_000)

MOVED_FROM, MOVED_TO, DELETED = "sphinx/ext", "sphinx/extensions", "sphinx/domains"
QUERIES = (
    "how does autodoc get and filter the members of a documenter",
    "how does a sphinx domain resolve a cross-reference to an object",
    "which documents does the sphinx builder write when the environment is outdated",
    "how does mongoose cast and validate the paths of a document",
    "how does a celery worker retry a task that failed",
)
UNCITED_SHARE = 0.05
RULES_EACH, CONSTRAINTS_EACH = 10, 2
BANNED = {
    ".py": "telnetlib imp asyncore cgi pipes optparse distutils nose mock six simplejson pytz requests httpx "
    "aiohttp numpy pandas lxml toml attrs",
    ".js": "request underscore moment bluebird jquery axios left-pad rimraf mkdirp async lodash chalk glob",
}
IMPORT = {".py": r"^\s*(import|from) {}\b", ".js": r"""(require\(|from )['"]{}['"]"""}
GIT_SETTINGS = """[user]
name = Benchmark
email = benchmark@example.com
[init]
defaultBranch = main
[gc]
auto = 0
[maintenance]
auto = false
"""
OUTSIDE_VARIABLES = ("AI_AGENT", "CLAUDE", "CODEX_", "COPILOT_", "CURSOR_", "GEMINI_", "GIT_", "STILLTRUE_")


def git(root: Path, *arguments: str) -> None:
    subprocess.run(["git", *arguments], cwd=root, check=True, stdout=subprocess.DEVNULL)


@contextmanager
def scratch() -> Iterator[Path]:
    """An empty repository, for a person with a private home and recall by words alone."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(OUTSIDE_VARIABLES)}
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, kept, clear=True):
        os.environ.setdefault("HF_HOME", os.path.expanduser("~/.cache/huggingface"))
        os.environ.update(HOME=folder, XDG_DATA_HOME=folder, XDG_CONFIG_HOME=folder, STILLTRUE_MODEL="off")
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        Path(folder, ".gitconfig").write_text(GIT_SETTINGS)
        git(Path(folder), "init", "-q", "repo")
        yield Path(folder, "repo")


@contextmanager
def repository(size: Size, extra: dict[str, str] | None = None) -> Iterator[tuple[Path, Path]]:
    """Yield a repository at the old releases, with any extra files, and the file of memories to import.

    Its tags are `old`, `later`, and `moved`, at which one folder of `later` has moved and one is deleted.
    """
    # The user's own home may say where packages come from, so they are fetched first.
    old, later = sources(size, "old"), sources(size, "later")
    with scratch() as root:
        for path, text in (extra or {}).items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(text)
        for tag, files in (("old", old), ("later", later)):
            for project in size.projects:
                shutil.rmtree(root / project.folder, ignore_errors=True)
            for path, file in files.items():
                (root / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, root / path)
            commit(root, tag)
        git(root, "mv", MOVED_FROM, MOVED_TO)
        git(root, "rm", "-rq", DELETED)
        commit(root, "moved")
        switch(root, "old")
        source = root.parent / "memories.jsonl"
        source.write_text("".join(f"{json.dumps(row)}\n" for row in memories(size)))
        yield root, source


def commit(root: Path, tag: str) -> None:
    git(root, "add", "-A")
    git(root, "commit", "-qm", tag)
    git(root, "tag", tag)


def switch(root: Path, tag: str) -> None:
    """Bring the branch to a tag, as a pull would."""
    git(root, "reset", "-q", "--hard", tag)


def sources(size: Size, which: str) -> dict[str, Path]:
    return {path: file for each in size.projects for path, file in each.files(getattr(each, which)).items()}


def memories(size: Size) -> list[dict[str, object]]:
    """Return the pattern rules, a few uncited memories, and the rest citing a symbol or lines in turn."""
    rows = [row for project in size.projects for row in rules(project)]
    for n, each in enumerate(sample(size.projects, size.memories - len(rows))):
        row: dict[str, object] = {"text": sentence(each)}
        if n % round(1 / UNCITED_SHARE):
            place = f":{each.name}" if each.is_symbol and n % 2 else f"{each.start}-{each.end}"
            row["citations"] = [f"{each.path}:{place}"]
        if n % 50 == 0:
            row["kind"] = "decision"
        elif n % 500 == 1:
            row["kind"] = "check"
        rows.append(row)
    return rows


def sentence(definition: Definition) -> str:
    module = definition.path.rpartition(".")[0].removesuffix("/__init__").replace("/", " ")
    return f"{definition.name} in {module}: {definition.summary}"


def sample(projects: tuple[Project, ...], count: int) -> list[Definition]:
    """Draw from each project in proportion to its files, so that memories are as dense at every size."""
    ranked = []
    for project in projects:
        found, files = list(definitions(project)), len(project.files(project.old))
        random.Random(1).shuffle(found)
        ranked += [(rank / files, each) for rank, each in enumerate(found)]
    if len(ranked) < count:
        raise ValueError(f"These projects document only {len(ranked)} definitions, and {count} are needed.")
    return [each for _, each in sorted(ranked)[:count]]


@cache
def definitions(project: Project) -> list[Definition]:
    """Return the documented definitions of the old release, which are kept beside it for the next run."""
    version = zlib.crc32(Path(documented.__file__).read_bytes() + repr(project).encode())
    kept = RELEASES.with_name("documented") / f"{project.folder}-{version:08x}.json"
    if not kept.exists():
        files = project.files(project.old).items()
        found = [each for path, file in files for each in documented.definitions(path, file.read_bytes())]
        kept.parent.mkdir(exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=kept.parent, delete=False) as partial:
            json.dump(found, partial)
        os.replace(partial.name, kept)
    by_words = {sentence(Definition(*row)).lower(): Definition(*row) for row in json.loads(kept.read_text())}
    return [each for each in by_words.values() if not screen.find(sentence(each))]


def rules(project: Project) -> list[dict[str, object]]:
    """Ban some libraries that the old release does not import."""
    code = "\n".join(file.read_text(errors="replace") for file in project.files(project.old).values())
    lines = "\n".join(line for line in code.splitlines() if re.search("import|from|require", line))
    patterns = {name: IMPORT[project.suffix].format(name) for name in BANNED[project.suffix].split()}
    unused = [name for name, pattern in patterns.items() if not re.search(pattern, lines, re.MULTILINE)]
    return [
        {
            "text": f"Never import {name} in {project.folder}",
            "kind": "constraint" if n < CONSTRAINTS_EACH else "fact",
            "citations": [f"absent:{project.folder}/**/*{project.suffix}::{patterns[name]}"],
        }
        for n, name in enumerate(unused[:RULES_EACH])
    ]


def describe(size: Size) -> dict[str, str]:
    """Return the figures that say whether two sizes are alike."""
    old, later = sources(size, "old"), sources(size, "later")
    cites = [cite for row in memories(size) for cite in row.get("citations", ())]
    cited = {cite.partition(":")[0] for cite in cites} & old.keys()
    changed = [
        path for path in cited if path not in later or old[path].read_bytes() != later[path].read_bytes()
    ]

    def amount(paths: list[str]) -> str:
        return f"{len(paths):,}, with {sum(old[path].stat().st_size for path in paths) / 1e6:.1f} MB"

    return {
        "Pattern rules": f"{sum(cite.startswith('absent:') for cite in cites)}",
        "Source files": amount(list(old)),
        "Of those, in JavaScript": amount([path for path in old if path.endswith(".js")]),
        "Cited files": amount(list(cited)),
        "Of those, changed by the later release": amount(changed),
    }


if __name__ == "__main__":
    small, large = describe(SMALL), describe(LARGE)
    print(f"| | {SMALL.memories:,} memories | {LARGE.memories:,} memories |\n|---|---|---|")
    for name in small:
        print(f"| {name} | {small[name]} | {large[name]} |")
