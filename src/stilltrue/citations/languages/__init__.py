"""Lists the languages. Each has one file here, which says what counts in it and what its symbols are.

To add a language:

1. Write its reader: a callable from a file's text to `Views`, which has token streams by name (`View` in
   `anchors.py`). It must give `code`, and raises `Unparsable` for text that it cannot read.
   - With a tree-sitter grammar, fill in a `parsing.syntax.Language`, which documents its fields, and pin
     the grammar in `pyproject.toml`. `java.py` is a short example. To see a grammar's types of node,
     print `tree_sitter.Parser(tree_sitter.Language(grammar.language())).parse(data).root_node`.
   - For keys and values, call `parsing.data.read`, as `json.py` does.
   - Otherwise build a `parsing.stream.Stream` yourself, as `make.py` does.
2. Add its `Format` to `_FORMATS` below. If its names have a separator that `_with_dots` in `documents.py`
   does not know, give `spellings` too.
3. In `tests/citations/languages`, add a file to `samples`, its rows to `SYMBOLS` and `DIGESTS` in
   `test_samples.py`, and its pairs to `test_what_counts.py`. The failing test prints the first digest.
4. Raise `RULES` in `cache.py`, and name the language in `docs/citations.md`.

Stored fingerprints are digests of a reader's tokens, so those must not change once it is released.
"""

import re
from functools import cache, lru_cache
from importlib import import_module
from typing import Any

from stilltrue.base.records import NamedTuple


class Format(NamedTuple):
    """Says how one kind of file is recognised and read. It is known without importing the reader."""

    endings: str
    """Its extensions, and the whole names of files that have none, in lower case with spaces between."""
    reader: str = ""
    """The `module:name` of its reader in this package."""
    family: str = ""
    """Code is followed between the files of one family, as from `.js` to `.ts`."""
    interpreters: str = ""
    """The programs that mark a script as this language when its `#!` line names them."""
    is_data: bool = False
    """It holds keys and values, and its reader gives a `keys` view."""
    is_text: bool = False
    """It has no statements, so a line that starts with `import` or `use` is like any other."""
    indented: bool = False
    """Indentation is syntax, so the tokens around a parse error cannot be trusted."""
    redefines: bool = False
    """A second definition of a name replaces the first, where other languages would overload it."""
    spellings: str = ""
    """The `module:name` of a function that lists the symbol names that a user's spelling could mean."""
    shown: str = ""
    """The `module:name` of a function that blanks, line for line, what must not be shown or stored."""


_FORMATS = (
    Format("py pyi pyw", "python:PYTHON", "python", interpreters="python", indented=True, redefines=True),
    Format("js jsx mjs cjs", "javascript:JAVASCRIPT", "javascript", interpreters="node", redefines=True),
    Format("ts mts cts", "javascript:TYPESCRIPT", "javascript"),
    Format("tsx", "javascript:TSX", "javascript"),
    Format("ipynb", "notebook:read", "notebook", indented=True, redefines=True, shown="notebook:sources"),
    Format("go", "go:GO", "go"),
    Format("rs", "rust:RUST", "rust"),
    Format("java", "java:JAVA", "java"),
    Format("c", "c:C", "c"),
    Format("h cc cpp cxx c++ hh hpp hxx ipp", "c:CPP", "c"),
    Format("cs", "csharp:CSHARP", "csharp"),
    Format("rb rake gemspec gemfile rakefile", "ruby:RUBY", "ruby", interpreters="ruby"),
    Format("php", "php:PHP", "php"),
    Format("sh bash", "shell:SHELL", "shell", interpreters="sh bash", redefines=True),
    Format("json jsonc", "json:read", "data", is_data=True),
    Format("yaml yml", "yaml:read", "data", is_data=True),
    Format("toml pipfile", "toml:read", "data", is_data=True),
    Format("md markdown mdx mdc", "markdown:read", "markdown", is_text=True, spellings="markdown:spellings"),
    Format("csv tsv diff patch", "verbatim:read", is_text=True),
    Format("mk mak make makefile gnumakefile justfile", "make:read", "make"),
)
_PLAIN_TEXT = Format("", is_text=True)
_BY_ENDING = {ending: each for each in _FORMATS for ending in each.endings.split()}
_BY_INTERPRETER = {program: each for each in _FORMATS for program in each.interpreters.split()}


def format_of(path: str, text: str = "") -> Format:
    """Return a file's format, by the end of its name or else by its `#!` line."""
    stem, _, ending = path.rpartition("/")[2].lower().rpartition(".")
    if ending in _BY_ENDING:
        return _BY_ENDING[ending]
    if stem == "makefile" and ending != "pl":  # Projects include files such as `Makefile.common`.
        return _BY_ENDING[stem]
    if text.startswith("#!"):
        for word in re.findall(r"[a-z]+", text.partition("\n")[0]):
            if word in _BY_INTERPRETER:
                return _BY_INTERPRETER[word]
    return _PLAIN_TEXT


@lru_cache(maxsize=1000)
def glob_like(path: str) -> str:
    """Return a glob for the files in the family of a path. It may match a few others too."""
    ending = path.rpartition("/")[2].rpartition(".")[2]
    family = format_of(path).family
    is_usual = "." in path.rpartition("/")[2] and ending in (ending.lower(), ending.upper())
    return _glob_of(family) if family not in ("", "make") and (is_usual or ending.endswith("file")) else "**"


@cache
def _glob_of(family: str) -> str:
    endings = [ending for each in _FORMATS if each.family == family for ending in each.endings.split()]
    spelled = ("file" if each.endswith("file") else f".{each},.{each.upper()}" for each in endings)
    return f"**/*{{{','.join(dict.fromkeys(spelled))}}}"


def load(name: str) -> Any:
    """Import the `module:name` that a format gives, so that only the languages that are met are loaded."""
    module, _, attribute = name.partition(":")
    return getattr(import_module(f"{__name__}.{module}"), attribute)
