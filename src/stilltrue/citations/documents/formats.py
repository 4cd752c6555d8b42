"""Which reader a file gets. Adding a language is one entry here and one file in `languages/`."""

import re
from collections.abc import Callable
from typing import NamedTuple


class Format(NamedTuple):
    family: str = ""
    """Code can move between files of one family, as from `.js` to `.ts`."""
    reader: str = ""
    """`module:name` of a callable from text to streams, imported when it is first needed."""
    is_data: bool = False
    indented: bool = False
    """Indentation is syntax, so tokens around a parse error say too little."""
    redefines: bool = False
    """A second definition of a name replaces the first, where other languages would overload it."""
    spellings: Callable[[str], list[str]] = lambda name: []


def dotted(name: str) -> str:
    """`A::b`, `A#b()`, `A->b`, `A::$b`, `(*A).b`, `A.prototype.b`, `A["b"]` and `A."b"` as `A.b`."""
    name = re.sub(r"""\[(\d+|"[^"]*"|'[^']*')\]""", r".\1", name.removesuffix("()"))
    name = re.sub(r"::|#|->|\\|\.prototype\.", ".", name)
    return re.sub(r"""[$"'(*)]""", "", name).lstrip(".")


def slug(heading: str) -> str:
    """A heading as the fragment of a link to it."""
    return "-".join(re.sub(r"[^\w\s-]", "", heading.lower()).split())


def _heading_spellings(name: str) -> list[str]:
    paths = (re.split(marks, name) for marks in ("::| > ", r"::| > |\.|/"))
    return [slug(name), *(".".join(map(slug, path)) for path in paths)]


_PYTHON = Format("python", "languages.python:PYTHON", indented=True, redefines=True)
_SHELL = Format("shell", "languages.shell:SHELL", redefines=True)
_RUBY = Format("ruby", "languages.ruby:RUBY")
_JAVASCRIPT = Format("javascript", "languages.javascript:JAVASCRIPT", redefines=True)
_TOML = Format("data", "languages.toml:read", is_data=True)
_MAKE = Format("make", "languages.make:read")

_BY_ENDING = {
    ending: format
    for endings, format in {
        "py pyi pyw": _PYTHON,
        "js jsx mjs cjs": _JAVASCRIPT,
        "ts mts cts": Format("javascript", "languages.javascript:TYPESCRIPT"),
        "tsx": Format("javascript", "languages.javascript:TSX"),
        "go": Format("go", "languages.go:GO"),
        "rs": Format("rust", "languages.rust:RUST"),
        "java": Format("java", "languages.java:JAVA"),
        "c": Format("c", "languages.c:C"),
        "h cc cpp cxx c++ hh hpp hxx ipp": Format("c", "languages.c:CPP"),
        "cs": Format("csharp", "languages.csharp:CSHARP"),
        "rb rake gemspec gemfile rakefile": _RUBY,
        "php": Format("php", "languages.php:PHP"),
        "sh bash": _SHELL,
        "json jsonc": Format("data", "languages.json:read", is_data=True),
        "yaml yml": Format("data", "languages.yaml:read", is_data=True),
        "toml pipfile": _TOML,
        "md markdown mdx mdc": Format("markdown", "languages.markdown:read", spellings=_heading_spellings),
        "csv tsv diff patch": Format(reader="documents.text:verbatim"),
        "mk makefile gnumakefile justfile": _MAKE,
    }.items()
    for ending in endings.split()
}
_BY_INTERPRETER = {"python": _PYTHON, "sh": _SHELL, "bash": _SHELL, "ruby": _RUBY, "node": _JAVASCRIPT}
_PLAIN = Format()


def of(path: str, text: str = "") -> Format:
    found = _BY_ENDING.get(ending(path), _PLAIN)
    if found is _PLAIN and text.startswith("#!"):
        words = re.findall(r"[a-z]+", text.partition("\n")[0])
        return next((_BY_INTERPRETER[word] for word in words if word in _BY_INTERPRETER), _PLAIN)
    return found


def ending(path: str) -> str:
    """The extension, or the whole name of a file that has none."""
    return path.rpartition("/")[2].rpartition(".")[2].lower()
