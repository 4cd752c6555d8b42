"""Finds the instruction files of every host, and reads what their front matter means."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from stilltrue.base import globs
from stilltrue.base.records import NamedTuple
from stilltrue.errors import InputError
from stilltrue.hosts import HOSTS
from stilltrue.hosts.host import Host, Project
from stilltrue.instructions.files import MAX_BYTES, Files, join, parent, resolve

# A hook that meets no instruction file reads no front matter, and does not pay for the import.
if TYPE_CHECKING:
    from stilltrue.instructions.frontmatter import Document

_RANKED_HOSTS = sorted(HOSTS.values(), key=lambda host: host.instruction_rank)
_OWNERS = {name: host for host in _RANKED_HOSTS for name in host.instruction_files}
_RULE_OWNERS = {f"{host.name}-rule": host for host in _RANKED_HOSTS if host.rules_folder}
_SKILL_HOMES = sorted({folder for host in HOSTS.values() for folder in host.skill_folders})
_HOST_FOLDERS = {*_SKILL_HOMES, *(host.rules_folder.split("/")[0] for host in _RULE_OWNERS.values())}
_HOST_FOLDERS.update(name.split("/")[0] for name in _OWNERS if "/" in name)
_EVERYTHING = ("**", "**/*", "*", "**/**", "**/*.*")
_SKILL_HEAD_BYTES = 8192
_MAX_HOPS = 4
_MAX_IMPORTS = 64


class Place(NamedTuple):
    path: str
    kind: str
    folder: str
    """The folder that it applies to."""
    home: str = ""
    """For a skill, the folder that holds `skills`, such as `.claude`."""
    host: type[Host] | None = None
    """The host whose format the file is in. Skills and imported files have none."""

    @property
    def name(self) -> str:
        return self.path.removeprefix(f"{self.folder}/")

    @property
    def is_rule(self) -> bool:
        return self.kind in _RULE_OWNERS

    @property
    def expands_imports(self) -> bool:
        return self.host is not None and self.host.expands_imports and not self.is_rule


class Source(NamedTuple):
    place: Place
    trigger: str
    """It is `folder`, `globs`, `description` (the agent asks for it) or `manual` (the user does)."""
    body: str
    body_line: int
    size: int
    globs: tuple[tuple[int, str], ...] = ()
    """Each glob comes with the number of its line."""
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
        """Return the glob that matches a path, unless a `!glob` excludes the path."""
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


def usual_names() -> dict[str, type[Host]]:
    """Return what `file_names` does for a project whose settings add no name."""
    return dict(_OWNERS)


def file_names(project: Project) -> dict[str, type[Host]]:
    """Map the name of each instruction file to its host. In one folder, an earlier name outranks a later."""
    names = usual_names()
    for host in HOSTS.values():
        for name in host.instruction_names(project):
            names.setdefault(name, host)
    return names


def places(files: Files, folder: str, names: Mapping[str, type[Host]]) -> Iterator[Place]:
    """Yield the instruction files that apply to one folder. `names` comes from `file_names`."""
    homes = (*(host.rules_folder for host in _RULE_OWNERS.values()), *names, *_SKILL_HOMES)
    if folder and not files.has_any(folder, {home.partition("/")[0] for home in homes}):
        return
    here = files.names(folder) - ({".github"} if folder else set())
    for kind, host in _RULE_OWNERS.items():
        if host.rules_folder.split("/")[0] in here:
            for path in files.below(join(folder, host.rules_folder), (host.rules_ending,)):
                yield Place(path, kind, folder, host=host)
    for name, host in names.items():
        home, _, base = name.rpartition("/")
        if (home or base) in here and base in files.names(join(folder, home) if home else folder):
            yield Place(join(folder, name), host.instruction_kind or host.name, folder, host=host)
    for home in _SKILL_HOMES:
        if home in here:
            skills = join(folder, f"{home}/skills")
            for name in sorted(files.names(skills)):
                yield Place(f"{skills}/{name}/SKILL.md", "skill", folder, home)


def folder_of(path: str, names: Mapping[str, type[Host]]) -> str | None:
    """Return the folder in which `places` would have to look to find this path, if there is one."""
    *folders, name = path.split("/")
    for n, part in enumerate((*folders, name)):
        if part in _HOST_FOLDERS:
            return "/".join(folders[:n])
    return parent(path) if name in names else None


def load(files: Files, place: Place, *, whole: bool = False) -> Source | None:
    """Read an instruction file, or return None if it is empty. Unless `whole`, a skill is cut to its head."""
    is_skill = place.kind == "skill"
    text, size = files.read(place.path, _SKILL_HEAD_BYTES if is_skill and not whole else MAX_BYTES)
    if not text.strip():
        return None
    from stilltrue.instructions import frontmatter

    document = frontmatter.parse(text)
    source = Source(place, "folder", document.body, document.body_line, size)
    if is_skill:
        manual = document.text("disable-model-invocation").lower() == "true"
        trigger = "manual" if manual else "description"
        name = document.text("name") or place.path.split("/")[-2]
        return source._replace(trigger=trigger, name=name, description=document.text("description"))
    return _rule(source, document) if place.is_rule else source


def _rule(source: Source, document: "Document") -> Source:
    host = _RULE_OWNERS[source.place.kind]
    patterns = tuple(document.items(host.rules_globs_key.lower()))
    source = source._replace(excluded=tuple(name.lower() for _, name in document.items("excludeagent")))
    if host.rules_always_key:
        if document.text(host.rules_always_key.lower()).lower() == "true":
            return source
        if not patterns:
            description = document.text("description")
            name = source.path.rpartition("/")[2].removesuffix(host.rules_ending)
            trigger = "description" if description else "manual"
            return source._replace(trigger=trigger, name=name, description=description)
    excepts = any(glob.startswith("!") for _, glob in patterns)
    if not patterns or (any(glob in _EVERYTHING for _, glob in patterns) and not excepts):
        return source
    return source._replace(trigger="globs", globs=patterns)


def imports(files: Files, source: Source) -> list[Source]:
    """Return the Markdown files that `@path` brings into an instruction file, directly or not."""
    found: dict[str, Source] = {}
    level = [source] if source.place.expands_imports else []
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
