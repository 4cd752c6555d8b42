"""Finds the decisions whose pattern was added, whose cited code has changed, or whose ADR is superseded."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING

from stilltrue.base import budget, textfile
from stilltrue.citations import anchor_from_json
from stilltrue.git import lines
from stilltrue.git.filecache import FileCache
from stilltrue.tasks import adrs, submodules
from stilltrue.tasks.changes import TaskChanges
from stilltrue.tasks.model import Signal
from stilltrue.tasks.record import Entry, live
from stilltrue.tasks.signals.inputs import ANCHOR, DriftInputs, take_back

if TYPE_CHECKING:
    import regex

_MAX_HITS = 10
_COST_OF_A_BYTE = 1 / 20_000


def signals(inputs: DriftInputs) -> Iterator[Signal]:
    for number, decision in live(inputs.record.state.decisions):
        if decision.forbid:
            yield from _forbidden(inputs, decision, *_words(number, decision))
        yield from basis(inputs, number, decision)


def basis(inputs: DriftInputs, number: int, decision: Entry) -> Iterator[Signal]:
    """Yield a signal if what the decision rested on has changed."""
    what, drop = _words(number, decision)
    if decision.adr and (why := adrs.ended(inputs.work.tree, decision.adr)):
        message = f"{decision.adr} no longer stands, and was the record of {what}"
        yield Signal("decision", message, (why,), f"follow what replaced it, and {drop}", decision.adr)
    fix = f"read the change. If the decision still holds, run {ANCHOR}; if not, ask whether to {drop}"
    workspace, anchors = inputs.tasks.workspace, list(map(anchor_from_json, decision.citations))
    with workspace.citations.checker() as checker:
        found = list(map(checker.check, anchors))
        if any(each.status != "valid" for each in found):
            from stilltrue.memory.read_rules import screened  # A hook whose decisions hold does without it.

            pairs = zip(anchors, found, strict=True)
            found = [screened(workspace.read_check, checker, *pair) for pair in pairs]
    for each in found:
        if each.status == "unavailable":
            message = f"{each.cite} cannot be checked"
            yield Signal("unchecked", message, (each.note,), "check it out", each.path)
        elif each.status != "valid":
            evidence = tuple(filter(None, (each.note, *each.diff.split("\n"))))
            message = f"{each.cite} has changed under {what}"
            yield Signal("decision", message, evidence, fix, each.path, each.start or 0)


def _words(number: int, decision: Entry) -> tuple[str, str]:
    drop = f"drop the decision with 'stilltrue task drop decision {number} --reason TEXT'"
    return f'decision {number}, "{decision.text}"', drop


def _forbidden(inputs: DriftInputs, decision: Entry, what: str, drop: str) -> Iterator[Signal]:
    import regex

    from stilltrue import screen
    from stilltrue.citations import regexes

    work = inputs.work
    try:
        pattern = regexes.compiled(decision.forbid)
        present = (path for path, change in work.changed.items() if change != "deleted")
        known = FileCache(work.checkout, "forbidden", decision.forbid)
        results = known.values(present, partial(_search, work, pattern))
        hits = list(_added(work, pattern, [path for path in work.changed if results.get(path)]))
        hits += _added_in_submodules(inputs, pattern)
    except (regex.error, TimeoutError):
        yield Signal("unknown", f"the pattern of {what}, is invalid or too slow", (decision.forbid,), drop)
        return
    for path in list(dict.fromkeys(path for path, _, _ in hits))[:_MAX_HITS]:
        found = [number for at, number, _ in hits if at == path][:_MAX_HITS]
        file = work.tree.read(path)
        text = (textfile.source(file.data) or "") if file else ""
        evidence = tuple(f"{path}:{at}: {screen.masked_line(text, at).strip()[:200]}" for at in found)
        fix = f"{take_back('added that')}. Or {drop}"
        yield Signal("decision", f"{path} contradicts {what}", evidence, fix, path, found[0])
    for path, change in work.changed.items():
        if change != "deleted" and path not in results and work.tree.unavailable(path):
            message = f"{path} is too large to search for {what}"
            yield Signal("unchecked", message, (), "search it yourself", path)


def _search(work: TaskChanges, pattern: "regex.Pattern[str]", paths: list[str]) -> Iterator[tuple[str, str]]:
    """Yield whether each file matches, and nothing for a file of text that cannot be read."""
    for path in paths:
        if file := work.tree.read(path):
            budget.spend(len(file.data) * _COST_OF_A_BYTE)
            yield path, "yes" if matches(pattern, file.data) else ""
        elif b"\0" in work.tree.head(path):
            yield path, ""


def _added(
    work: TaskChanges, pattern: "regex.Pattern[str]", paths: list[str]
) -> Iterator[tuple[str, int, str]]:
    """Yield the matching lines that the task added. One that it moved, indented or merged in is not new."""
    hits = {file.path: matches(pattern, file.data) for file in work.tree.read_all(paths)}
    if not any(hits.values()):
        return
    before = _versions_before(work)
    taken = work.versions_taken([path for path, found in hits.items() if found])
    counts = work.foreign.lines(content for each in (*before.values(), *taken.values()) for content in each)
    spare = Counter[str]()
    for path, versions in before.items():
        old = _most(counts, versions)
        picked = _most(counts, taken.get(path, ())) - old
        if path not in work.changed and (file := work.tree.read(path)):
            old -= lines.counted(lines.of(file.data))
        hits[path] = [hit for hit in hits.get(path, ()) if not (_take(old, hit[1]) or _take(picked, hit[1]))]
        spare += old
    yield from ((path, *hit) for path, found in hits.items() for hit in found if not _take(spare, hit[1]))


def _added_in_submodules(
    inputs: DriftInputs, pattern: "regex.Pattern[str]"
) -> Iterator[tuple[str, int, str]]:
    tree = inputs.work.tree
    for folder in inputs.work.changed:
        old = inputs.work.differing[folder][0]
        inside = submodules.changed_files(tree, inputs.record, folder, old, with_pulled=False) or {}
        hits = [(file.path, *hit) for file in tree.read_all(inside) for hit in matches(pattern, file.data)]
        if not hits:
            continue
        spare = Counter[str]()
        for each in inside.values():
            for _, data in each.checkout.objects(each.before.split()[1:]):
                spare += lines.counted(lines.of(data))
        yield from (hit for hit in hits if not _take(spare, hit[2]))


def _versions_before(work: TaskChanges) -> dict[str, list[str]]:
    """Return what files held before the task changed them, with earlier edits whose lines may have moved."""
    sides = [work.changes.since(commit) for commit in (work.history.start, *work.history.merged)]
    found = {}
    for path in (*work.changed, *(path for path in work.foreign.by_path if path not in work.differing)):
        old, _ = work.differing.get(path, ("", ""))
        earlier = sides[:1] if path in work.landed else sides
        found[path] = [side[path][0] for side in earlier if path in side]
        found[path] += (edit.new for edit in work.foreign.edits(path, old))
    return found


def _most(counts: Mapping[str, Counter[str]], versions: Iterable[str]) -> Counter[str]:
    """Return how often each line is in the one of these versions that has it most."""
    found = Counter[str]()
    for version in versions:
        found |= counts.get(version, Counter())
    return found


def matches(pattern: "regex.Pattern[str]", data: bytes) -> list[tuple[int, str]]:
    from stilltrue.citations.regexes import SECONDS_PER_FILE, search

    text = textfile.source(data) or ""
    if not search(pattern, text):
        return []
    rows = enumerate(text.split("\n"), 1)
    return [(number, line.strip()) for number, line in rows if pattern.search(line, timeout=SECONDS_PER_FILE)]


def _take(counts: Counter[str], line: str) -> bool:
    checksum = lines.checksum(line)
    if found := counts[checksum] > 0:
        counts[checksum] -= 1
    return found
