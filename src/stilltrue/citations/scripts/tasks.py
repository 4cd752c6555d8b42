"""Reads the scripts of package.json, composer.json, deno.json, Taskfile.yml, Pipfile and pyproject.toml."""

import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property

from stilltrue.citations.files import Files
from stilltrue.citations.parsing.stream import Stream
from stilltrue.citations.scripts.commands import Call, Uses, inside
from stilltrue.git.trees import folders_of

# The files that list scripts, and the keys under which they do.
PREFIXES: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("package.json", "composer.json", "Pipfile"), ("scripts.",)),
    **dict.fromkeys(("deno.json", "deno.jsonc", "Taskfile.yml", "Taskfile.yaml"), ("tasks.",)),
    "pyproject.toml": ("project.scripts.", "tool.poetry.scripts.", "tool.pdm.scripts.", "tool.poe.tasks."),
}
_FILES_OF = {
    "npm": ("package.json",),
    "composer": ("composer.json",),
    "deno": ("deno.json", "deno.jsonc", "package.json"),
    "task": ("Taskfile.yml", "Taskfile.yaml"),
    "pipenv": ("Pipfile",),
    **dict.fromkeys(("pdm", "poe"), ("pyproject.toml",)),
}
# Under these keys, a value starts with the name of another script in the same file.
_NAMING_KEYS = frozenset(("deps", "dependencies", "task", "composite", "sequence", "parallel", "ref"))
_PROSE_KEYS = frozenset(("desc", "description", "summary", "help"))


def is_task(path: str, symbol: str) -> bool:
    return symbol.startswith(PREFIXES.get(posixpath.basename(path), ()))


class Scripts:
    def __init__(self, files: Files) -> None:
        self._files = files

    def uses(self, path: str, symbol: str) -> Uses:
        """Return what one script, or one variable of a script, names directly."""
        file = posixpath.basename(path)
        prefix = next((each for each in PREFIXES.get(file, ()) if symbol.startswith(each)), "")
        name = symbol.removeprefix(prefix)
        names: list[str] = []
        commands: list[str] = []
        if file == "package.json" and prefix:
            names += [f"scripts.pre{name}", f"scripts.post{name}"]
        if prefix == "tool.pdm.scripts.":
            names += [f"{prefix}pre_{name}", f"{prefix}post_{name}", f"{prefix}_"]
        for key, value in self.values(path, symbol):
            keys = key.removeprefix(symbol).split(".")
            if _PROSE_KEYS.intersection(keys):
                continue
            commands.append(value.removeprefix("@"))
            is_listed = prefix == "tool.poe.tasks." and keys[-1].isdigit()
            if _NAMING_KEYS.intersection(keys) or is_listed or value.startswith("@"):
                names.append(prefix + value.removeprefix("@").partition(" ")[0])
            names += [f"config.{each}" for each in re.findall(r"npm_package_config_(\w+)", value)]
            for variable in re.findall(r"(?:[{\s(]\.|\$\{?)(\w+)", value) if "Taskfile" in file else ():
                names += [f"vars.{variable}", f"env.{variable}"]
        stream = self._stream(path)
        return Uses([(path, each) for each in names if stream.named(each)], commands)

    def called(self, call: Call) -> Iterator[tuple[str, str]]:
        """Yield the scripts that a call runs."""
        for path in self._members(call) if call.members else self._nearest(call):
            stream = self._stream(path)
            for prefix in PREFIXES[posixpath.basename(path)]:
                listed = [each.name for each in stream.symbols if stream.scope_of(each.span) == prefix[:-1]]
                for name in call.names:
                    yield from ((path, each) for each in listed if _is_named(each.removeprefix(prefix), name))

    def _nearest(self, call: Call) -> list[str]:
        for folder in [*folders_of(f"{call.folder}/."), ""]:
            paths = [posixpath.join(folder, name) for name in _FILES_OF[call.runner]]
            if found := [path for path in paths if self._files.tree.blob(path)]:
                return found
        return []

    def _members(self, call: Call) -> list[str]:
        """Return the manifests of the packages that a call chooses."""
        above = [*folders_of(f"{call.folder}/."), ""]
        root = next((folder for folder in above if self._is_workspace(folder)), call.folder)
        own = posixpath.join(root, "package.json")
        members = [path for path in self.packages if path != own and path.startswith(own[:-12])]
        found = [own] if "/" in call.members else []
        for selector in call.members:
            # A choice by dependencies, by changes or by exclusion could take in any package.
            if re.search(r"\.\.\.|^!|\[", selector):
                return found + members
            for path in members:
                folder, pattern = posixpath.dirname(path), selector.strip("{}")
                names = [value for _, value in self.values(path, "name")]
                names += [name.rpartition("/")[2] for name in names]
                wanted = inside(call.folder, pattern)
                is_in_folder = fnmatchcase(folder, wanted) or folder.startswith(f"{wanted}/")
                if is_in_folder or any(fnmatchcase(name, pattern) for name in names):
                    found.append(path)
        return found

    def _is_workspace(self, folder: str) -> bool:
        has_list = self._stream(posixpath.join(folder, "package.json")).named("workspaces")
        return bool(has_list or self._files.tree.blob(posixpath.join(folder, "pnpm-workspace.yaml")))

    @cached_property
    def packages(self) -> list[str]:
        paths = (path for path in self._files.tree.paths() if posixpath.basename(path) == "package.json")
        return sorted(path for path in paths if "node_modules" not in path.split("/"))

    def values(self, path: str, symbol: str) -> Iterator[tuple[str, str]]:
        """Yield each string under a key, with its own full key."""
        stream = self._stream(path)
        for each in stream.symbols:
            if each.name == symbol or each.name.startswith(f"{symbol}."):
                tokens = stream.content(each.span)
                if len(tokens) == 2 and tokens[1].startswith('"'):
                    yield each.name, tokens[1][1:]

    def _stream(self, path: str) -> Stream:
        document = self._files.document(path)
        return (document and document.view("keys")) or Stream()


def _is_named(script: str, pattern: str) -> bool:
    """Match as npm-run-all does, where `*` stays between colons and `**` crosses them."""
    if "**" not in pattern and script.count(":") != pattern.count(":"):
        return False
    return script == pattern or fnmatchcase(script, pattern)
