"""Runs the demo: it remembers two facts about Python's own `textwrap`, refactors it, and recalls them."""

import ast
import inspect
import tempfile
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from stilltrue import config
from stilltrue.git import Checkout
from stilltrue.memory.model import Recalled
from stilltrue.repository import Repository

FACTS = {
    "Indenting leaves blank lines without a prefix by default": "textwrap.py::indent",
    "wrap() makes lines of at most 70 columns by default": "textwrap.py::wrap",
}
QUERY = "what happens to lines by default"


class Step(NamedTuple):
    story: str
    found: Recalled = Recalled((), ())


def steps() -> Iterator[Step]:
    with tempfile.TemporaryDirectory(prefix="stilltrue-demo-") as folder:
        root = Path(folder)
        Checkout(folder, "", "").run("init", "--quiet", "--template=")
        source, function = inspect.getsource(textwrap), inspect.getsource(textwrap.indent)
        (root / "textwrap.py").write_text(source, "utf-8")
        # Settings of its own keep the demo away from the user's preferences, and from downloading a model.
        settings = config.Config(str(root / ".git"), str(root / ".git"), config.MemorySettings(model="off"))
        with Repository(folder, "", settings) as repository:
            stored = tuple(repository.memory.remember(text, cite=cite).memory for text, cite in FACTS.items())
            yield Step(
                "In a scratch repository, remember two facts about Python's textwrap.py.",
                Recalled(stored, ()),
            )

            (root / "layout").mkdir()
            (root / "layout/prefixes.py").write_text(ast.unparse(ast.parse(function)) + "\n", "utf-8")
            changed = source.replace(function, "")
            changed = changed.replace("def wrap(text, width=70", "def wrap(text, width=88")
            (root / "textwrap.py").write_text(changed, "utf-8")
            yield Step(
                "Refactor, without committing: move and reformat indent(), and change the width in wrap()."
            )

            found = repository.memory.recall(QUERY)
            yield Step(
                f'Recall "{QUERY}". One fact is followed to its new place, and one is withheld.', found
            )
