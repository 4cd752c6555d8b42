"""Finds the dependencies that the project has dropped, and the versions that it has left behind."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from stilltrue.instructions.files import within
from stilltrue.instructions.lint import claims, requirements, shell
from stilltrue.instructions.lint.corpus import is_test
from stilltrue.instructions.lint.history import History
from stilltrue.instructions.lint.pages import Finding, Line
from stilltrue.instructions.lint.present import Present
from stilltrue.instructions.lint.requirements import Requirement

_NAME = r"@?[A-Za-z][\w@/.-]*\w"
_VERSIONED = re.compile(
    rf"(?<![\w/.-])((?:[A-Z]\w+ )?{_NAME})[*`]*(?: version| edition)?[*`]*(?::[*]* | \| | \(| |@)[*`]*"
    r"(>=? ?|≥ ?|[v^~]|)(\d+(?:\.\d+)*)(?:\.x)?(\+| or (?:later|higher|newer|above))?(?![\w%]|[.,]\d)"
)
_LOCKS = {
    "npm": ("package-lock.json",),
    "yarn": ("yarn.lock",),
    "pnpm": ("pnpm-lock.yaml",),
    "bun": ("bun.lock", "bun.lockb"),
    "poetry": ("poetry.lock",),
    "pipenv": ("Pipfile.lock",),
    "pdm": ("pdm.lock",),
    "uv": ("uv.lock",),
}
_SERVERS = frozenset("elasticsearch mariadb mongodb mysql neo4j postgres postgresql redis sqlite".split())
_SET_UP = re.compile(r"(?:\.(?:ya?ml|sh|toml|json|nix|mk|txt)|file)$")
_MAX_MANIFESTS = 40


def changed(lines: Sequence[Line], present: Present, history: History) -> Iterator[Finding]:
    declared = _Declared(present, history)
    for line in lines:
        yield from _versions(line, declared)
        yield from _dropped(line, declared, present, history)
    yield from _managers(lines, present, history)


class _Declared:
    def __init__(self, present: Present, history: History) -> None:
        self._present, self._history = present, history

    @cached_property
    def now(self) -> dict[str, list[Requirement]]:
        return _by_name(each for manifest in self._manifests.items() for each in requirements.read(*manifest))

    def still_lists(self, name: str) -> bool:
        """Return whether a manifest has an old package in a form that is not read, such as `// indirect`."""
        packages = "|".join({re.escape(each.name) for each in self.once[name]})
        listed = re.compile(rf"(?i)(?<![\w-])(?:{packages})(?![\w-])")
        return any(map(listed.search, self._manifests.values()))

    @cached_property
    def _manifests(self) -> dict[str, str]:
        paths = filter(requirements.is_manifest, sorted(self._present.files, key=lambda p: (len(p), p)))
        return {path: self._present.code.text(path) for path in paths}

    @cached_property
    def once(self) -> dict[str, list[Requirement]]:
        known = sorted(self._present.files | self._history.gone.files, key=lambda path: (len(path), path))
        paths = [path for path in known if requirements.is_manifest(path) and not is_test(path)]
        texts = ((path, text) for path in paths[:_MAX_MANIFESTS] for text in self._history.versions(path))
        return _by_name(each for path, text in texts for each in requirements.read(path, text))


def _by_name(found: Iterator[Requirement]) -> dict[str, list[Requirement]]:
    named: dict[str, list[Requirement]] = {}
    for each in dict.fromkeys(found):
        for name in requirements.spellings(each.name):
            named.setdefault(name, []).append(each)
    return named


def _versions(line: Line, declared: _Declared) -> Iterator[Finding]:
    # An entry of a manifest, as it is quoted, reads as "name@version" at the same offsets.
    text = line.text.replace('": "', "```@")
    if "python" in text.lower():
        text = re.sub(r"(?<=with |from )(?=3\.\d+ ?(?:[-,/]|to|through))", "Python ", text)
    for found in _VERSIONED.finditer(text):
        written, sign, version, more = found.groups()
        names = (requirements.key(each) for each in (written, written.rpartition(" ")[2]))
        name = next((each for each in names if each in declared.now), "")
        now = [each for each in declared.now.get(name, ()) if each.version and not is_test(each.path)]
        now = [each for each in now if within(each.path, line.page.folder)] or now
        is_least = bool(more) or sign.startswith((">", "≥"))
        if not now or any(_agrees(version, each, is_least=is_least) for each in now):
            continue
        was_so = any(_starts(each.version, version) for each in declared.once.get(name, ()))
        is_too_old = name in requirements.LANGUAGES and all(_order(version) < _order(e.version) for e in now)
        is_too_old = (
            is_too_old
            and ("." in version or name == "node")
            and claims.is_about_here(line.sighting(*found.span(3)))
        )
        sighting = line.sighting(*found.span(3))
        # A server's version is not that of the library that talks to it.
        is_near = (
            not is_least
            and name not in _SERVERS
            and 0 < abs(_order(version)[0] - _order(now[0].version)[0]) <= 2
        )
        is_near = is_near and _order(version)[0] > 1 and written[0].isupper() and not line.page.is_skill
        is_too_old = is_too_old or (
            is_near and name not in requirements.LANGUAGES and claims.is_about_here(sighting)
        )
        if (
            (was_so or is_too_old)
            and claims.outdated(sighting, held_then=True)
            and not claims.is_example(sighting)
        ):
            yield line.finding(
                f"{now[0].name} is at {now[0].version} in {now[0].path}, not {version}", "dependency"
            )


def _agrees(version: str, declared: Requirement, *, is_least: bool) -> bool:
    if _starts(declared.version, version) or _starts(version, declared.version):
        return True
    # A language's lowest version is a promise, while "React 18+" is still so with React 19.
    if is_least and declared.name not in requirements.LANGUAGES:
        return _order(declared.version) > _order(version)
    return declared.is_least and _order(version) > _order(declared.version)


def _starts(version: str, start: str) -> bool:
    return f"{version}.".startswith(f"{start}.")


def _order(version: str) -> list[int]:
    return [int(part[:9]) for part in version.split(".")]


def _dropped(line: Line, declared: _Declared, present: Present, history: History) -> Iterator[Finding]:
    spans = [range(at, at + len(code)) for at, code in line.code()]
    for found in re.finditer(rf"(?<![\w/.@-])(?=([A-Z]\w+ [A-Z]\w+)?){_NAME}", line.text):
        for written in filter(None, (found[1], found[0])):
            name = requirements.key(written)
            if name in declared.now or name not in declared.once or name in requirements.LANGUAGES:
                continue
            was = declared.once[name][0]
            is_marked = written != written.lower() or any(found.start() in span for span in spans)
            is_name = is_marked or "-" in written
            if is_name and not declared.still_lists(name) and not _is_used(written, was.name, present):
                commit = history.written_at(line.page.path, line.number)
                held_then = any(
                    each.name in history.code_at(commit, each.path) for each in declared.once[name]
                )
                sighting = line.sighting(*found.span())
                is_meant = held_then or (claims.asserted(sighting) and not present.code.mentions(was.name))
                if is_meant and claims.outdated(sighting, held_then=held_then):
                    yield line.finding(
                        f"{was.name} is no longer a dependency (it was in {was.path})", "dependency"
                    )


def _is_used(written: str, package: str, present: Present) -> bool:
    """Return whether the word may mean something else, or a tool that is now installed in another way."""
    hits = [hit for hit in present.code.find(written, any_case=True) if not hit.path.endswith("ignore")]
    is_set_up = any(
        _SET_UP.search(hit.path) and f"{written.lower()}-" not in hit.text.lower() for hit in hits
    )
    imports = re.compile(rf"""(?:from|import|require\(|use) ?["']?{re.escape(package)}\b(?!-)""")
    is_imported = any(imports.search(hit.text) for hit in present.code.find(package))
    is_common = len({hit.path for hit in hits if not is_test(hit.path)}) >= 2
    return written.lower() in present.names or is_set_up or is_imported or is_common


def _managers(lines: Sequence[Line], present: Present, history: History) -> Iterator[Finding]:
    """Yield the uses of a package manager whose lock file has given way to another's."""
    for command in shell.commands(lines):
        line, (program, *arguments) = command.line, command.words
        if program not in _LOCKS or not arguments or {"-g", "--global", "publish", "view"} & {*arguments}:
            continue
        then = history.listing(history.written_at(line.page.path, line.number))
        lost = [path for name in _LOCKS[program] for path in then.ending_in(name)]
        if not lost or any(map(present.ending_in, _LOCKS[program])) or present.ignored(lost):
            continue
        folder = lost[0][: lost[0].rfind("/") + 1]
        new = [
            other
            for other, names in _LOCKS.items()
            for name in names
            if folder + name in present and folder + name not in then
        ]
        if new and claims.outdated(command.sighting, held_then=True):
            yield line.finding(
                f"the project has moved from {program} to {new[0]} ({lost[0]} is gone)", "dependency"
            )
