"""A scratch repository of cited memories, whose texts are from the standard library's docstrings."""

import ast
import json
import os
import random
import re
import subprocess
import sysconfig
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

PER_FILE = 20
QUERIES = (
    "how is the socket timeout handled",
    "which encoding is used to read the file",
    "why does the parser raise an error on an empty string",
    "return the list of header values",
    "thread lock release order",
)


@contextmanager
def scratch() -> Iterator[Path]:
    """An empty repository, with a private home and recall by words alone."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ.setdefault("HF_HOME", os.path.expanduser("~/.cache/huggingface"))
        os.environ.update(HOME=folder, XDG_DATA_HOME=folder, XDG_CONFIG_HOME=folder, STILLTRUE_MODEL="off")
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        root = Path(folder, "repo")
        subprocess.run(["git", "init", "-q", root], check=True)
        yield root


def write(root: Path, count: int) -> list[tuple[str, str, int, int]]:
    """Write and stage one function for each memory. Returns each memory's text, path and lines."""
    pool, rows = sentences(), []
    (root / "src").mkdir()
    for file in range(count // PER_FILE):
        path, code = f"src/part{file}.py", ""
        for n in range(PER_FILE):
            code += f"def task_{file}_{n}(value):\n    return value * {n} + {file}\n\n\n"
            rows.append((f"{pool[len(rows) % len(pool)]} (case {len(rows)})", path, 4 * n + 1, 4 * n + 2))
        (root / path).write_text(code)
    subprocess.run(["git", "add", "-A"], cwd=root, check=True)
    return rows


def import_file(root: Path, rows: list[tuple[str, str, int, int]]) -> Path:
    source = root.parent / "memories.jsonl"
    lines = (json.dumps({"text": text, "citations": [f"{path}:{a}-{b}"]}) for text, path, a, b in rows)
    source.write_text("\n".join(lines))
    return source


@cache
def sentences() -> list[str]:
    library, found = Path(sysconfig.get_path("stdlib")), set()
    for path in (*library.glob("*.py"), *library.glob("*/*.py")):
        if path.parent.name not in ("test", "site-packages"):
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(path.read_bytes())
            for node in ast.walk(tree):
                if isinstance(node, ast.FunctionDef | ast.ClassDef):
                    text = " ".join((ast.get_docstring(node) or "").split())
                    found.update(re.findall(r"(?:^|(?<=\. ))([A-Z][A-Za-z ,'-]{30,160})\.", text))
    pool = sorted(sentence for sentence in found if not re.search("(?i)pass|secret|token", sentence))
    random.Random(1).shuffle(pool)
    return pool
