"""`script:` and `make:` citations, which are symbols in a file that need not be named."""

from stilltrue.citations.files import Files
from stilltrue.citations.target import Target
from stilltrue.errors import InputError

# Each kind's usual files, and the keys under which they list their commands.
KINDS: dict[str, dict[str, tuple[str, ...]]] = {
    "make": dict.fromkeys(("GNUmakefile", "makefile", "Makefile", "justfile", "Justfile"), ("",)),
    "script": {
        "package.json": ("scripts.",),
        "composer.json": ("scripts.",),
        "deno.json": ("tasks.",),
        "deno.jsonc": ("tasks.",),
        "pyproject.toml": (
            "project.scripts.",
            "tool.poetry.scripts.",
            "tool.pdm.scripts.",
            "tool.poe.tasks.",
        ),
        "Pipfile": ("scripts.",),
        "Taskfile.yml": ("tasks.",),
    },
}


def as_symbol(target: Target, files: Files) -> Target:
    usual = KINDS[target.kind]
    if target.path:
        files.require(target.path)
    paths = [target.path] if target.path else [path for path in files.tree.paths() if path in usual]
    found = [
        Target("symbol", path, prefix + target.name)
        for path in paths
        for prefix in usual.get(path.rpartition("/")[2], ("",))
        if (document := files.document(path)) and document.lines_of(prefix + target.name)
    ]
    if len(found) == 1:
        return found[0]
    what = f"{'make target' if target.kind == 'make' else 'script'} '{target.name}'"
    problem = (
        f"several files have a {what}" if found else f"no {what} in {', '.join(paths) or 'the root folder'}"
    )
    raise InputError(f"{problem}; name its file with {target.kind}:PATH::NAME")
