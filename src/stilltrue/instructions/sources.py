"""The kinds of instruction file, where each is kept, and what its front matter means."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from stilltrue.base import globs
from stilltrue.errors import InputError
from stilltrue.instructions import frontmatter
from stilltrue.instructions.files import MAX_BYTES, Files, join, parent, resolve

# Within one folder, an earlier file outranks a later one.
_NAMED = {
    ".github/copilot-instructions.md": "copilot",
    "AGENTS.override.md": "agents",
    "AGENTS.md": "agents",
    "CLAUDE.local.md": "claude",
    "CLAUDE.md": "claude",
    ".claude/CLAUDE.md": "claude",
    "GEMINI.md": "gemini",
    ".cursorrules": "cursor",
}
# kind: (folder, ending, the key that holds its globs)
_RULES = {
    "copilot-rule": (".github/instructions", ".instructions.md", "applyto"),
    "claude-rule": (".claude/rules", ".md", "paths"),
    "cursor-rule": (".cursor/rules", ".mdc", "globs"),
}
_SKILL_HOMES = (".agents", ".claude", ".codex", ".cursor", ".gemini", ".github")
_EVERYTHING = ("**", "**/*", "*", "**/**", "**/*.*")
_SKILL_HEAD_BYTES = 8192
_MAX_HOPS = 4
_MAX_IMPORTS = 64


class Place(NamedTuple):
    path: str
    kind: str
    folder: str
    """The folder that it speaks for."""
    home: str = ""
    """For a skill, the folder that holds `skills`, such as `.claude`."""


class Source(NamedTuple):
    place: Place
    trigger: str
    """`folder`, `globs`, `description` (the agent asks for it) or `manual` (the user does)."""
    body: str
    line: int
    """Where the body starts."""
    size: int
    globs: tuple[tuple[int, str], ...] = ()
    """Each with its line."""
    name: str = ""
    description: str = ""
    excluded: tuple[str, ...] = ()

    @property
    def path(self) -> str:
        return self.place.path

    @property
    def always(self) -> bool:
        return not self.place.folder and self.trigger in ("folder", "description")

    def matching(self, path: str) -> str:
        """The glob that takes in a path, if no `!glob` takes it out again."""
        # The globs of a nested rule are written both from its folder and from the root.
        spellings = {path, path.removeprefix(f"{self.place.folder}/")}
        found = ""
        for _, glob in self.globs:
            if glob.startswith("!"):
                if not path.endswith("/") and any(fits(glob[1:], each) for each in spellings):
                    return ""
            elif not found and any(fits(glob, each) for each in spellings):
                found = glob
        return found


def fits(glob: str, path: str) -> bool:
    # Matching compiles a pattern, which the glob's ending usually shows to be needless.
    ending = glob.rpartition(".")[2]
    if ending.isalnum() and ending not in path and not path.endswith("/"):
        return False
    try:
        return globs.matches(globs.clean(glob.lstrip("/")), path)
    except InputError:
        return False


def places(files: Files, folder: str, gemini_names: Sequence[str]) -> Iterator[Place]:
    """The instruction files that speak for one folder."""
    here = files.names(folder) - ({".github"} if folder else set())
    for kind, (home, ending, _) in _RULES.items():
        if parent(home) in here:
            yield from (Place(path, kind, folder) for path in files.below(join(folder, home), (ending,)))
    for name, kind in (_NAMED | {name: "gemini" for name in gemini_names if name not in _NAMED}).items():
        home, _, base = name.rpartition("/")
        if (home in here and base in files.names(join(folder, home))) if home else base in here:
            yield Place(join(folder, name), kind, folder)
    for home in _SKILL_HOMES:
        if home in here:
            skills = join(folder, f"{home}/skills")
            for name in sorted(files.names(skills)):
                yield Place(f"{skills}/{name}/SKILL.md", "skill", folder, home)


def folder_of(path: str, gemini_names: Sequence[str]) -> str | None:
    """The folder in which `places` would have to look to find this path, if there is one."""
    *folders, name = path.split("/")
    for n, part in enumerate((*folders, name)):
        if part in _SKILL_HOMES:
            return "/".join(folders[:n])
    return parent(path) if name in _NAMED or name in gemini_names else None


def load(files: Files, place: Place, *, whole: bool = False) -> Source | None:
    """Only the head of a skill is read, unless `whole`."""
    is_skill = place.kind == "skill"
    text, size = files.read(place.path, _SKILL_HEAD_BYTES if is_skill and not whole else MAX_BYTES)
    if not text.strip():
        return None
    document = frontmatter.parse(text)
    source = Source(place, "folder", document.body, document.line, size)
    if is_skill:
        manual = document.text("disable-model-invocation").lower() == "true"
        return source._replace(
            trigger="manual" if manual else "description",
            name=document.text("name") or place.path.split("/")[-2],
            description=document.text("description"),
        )
    return _rule(source, document) if place.kind in _RULES else source


def _rule(source: Source, document: frontmatter.Document) -> Source:
    kind = source.place.kind
    _, ending, key = _RULES[kind]
    patterns = tuple(document.items(key))
    source = source._replace(excluded=tuple(name.lower() for _, name in document.items("excludeagent")))
    if kind == "cursor-rule":
        if document.text("alwaysapply").lower() == "true":
            return source
        if not patterns:
            description = document.text("description")
            name = source.path.rpartition("/")[2].removesuffix(ending)
            trigger = "description" if description else "manual"
            return source._replace(trigger=trigger, name=name, description=description)
    excepts = any(glob.startswith("!") for _, glob in patterns)
    if not patterns or (any(glob in _EVERYTHING for _, glob in patterns) and not excepts):
        return source
    return source._replace(trigger="globs", globs=patterns)


def imports(files: Files, source: Source) -> list[Source]:
    """The Markdown files that `@path` brings into a CLAUDE.md or GEMINI.md, directly or not."""
    found: dict[str, Source] = {}
    level = [source] if source.place.kind in ("claude", "gemini") else []
    for _ in range(_MAX_HOPS):
        targets = [resolve(parent(each.path), name) for each in level for name in _imported(each)]
        level = []
        for path in list(dict.fromkeys(targets))[: _MAX_IMPORTS - len(found)]:
            if not path or path in found or path == source.path:
                continue
            if loaded := load(files, Place(path, "import", source.place.folder)):
                found[path] = loaded
                level.append(loaded)
    return list(found.values())


def only_imports(source: Source) -> bool:
    lines = (line.strip() for line in source.body.split("\n"))
    return all(line.startswith("@") and " " not in line for line in lines if line and line[0] != "#")


def _imported(source: Source) -> Iterator[str]:
    if "@" not in source.body:
        return
    fenced = False
    for line in source.body.split("\n"):
        if line.lstrip().startswith(("```", "~~~")):
            fenced = not fenced
        elif "@" in line and not fenced:
            for word in " ".join(line.split("`")[::2]).split():
                name = word.lstrip("(*").rstrip(".,;:)*")
                # Other files stay out: one host's `@.env` must not be handed to another.
                if name[:1] == "@" and name[1:2] not in "/~" and name.endswith((".md", ".mdc", ".markdown")):
                    yield name[1:]
