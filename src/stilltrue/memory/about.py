"""Looks up what is known about some files, lines, symbols or a diff."""

import codecs
import re
from collections.abc import Iterator, Sequence

from stilltrue.base import clock, globs
from stilltrue.citations import Checker, Citation, Target
from stilltrue.citations.anchors import places
from stilltrue.citations.other_anchors import PatternAnchor
from stilltrue.errors import InputError
from stilltrue.memory import lifetime, recall
from stilltrue.memory.model import Memory, Recalled
from stilltrue.memory.record import Record
from stilltrue.memory.relations import Relations
from stilltrue.memory.status import to_memory
from stilltrue.memory.store import MemoryStore
from stilltrue.memory.tiers import Tiers

_HEADER = re.compile(r'^(?:--- |\+\+\+ |rename from |rename to )("[^\n]+"|[^\t\n]+)', re.M)


def about(
    tiers: Tiers, names: Sequence[str], since: str | None, patch: str | None, budget: int | None, session: str
) -> Recalled:
    """Return the memories that cite the targets, and after them those whose scope covers the targets."""
    checkout, now = tiers.workspace.checkout, clock.now()
    if not names and since is None and patch is None:
        raise InputError("name a file, a symbol or a diff to look up")
    if budget is not None and budget < 1:
        raise InputError("the budget must be at least 1")
    changed = [] if since is None else checkout.changed_since(checkout.fork_point(since))
    citing: list[recall.Found] = []
    covering: list[recall.Found] = []
    with tiers.workspace.citations.checker() as checker:
        targets = [target for name in names for target in _targets(name, tiers, checker)]
        targets += [Target("file", path) for path in {*changed, *_paths_in(patch or "")}]
        paths = {checkout.in_play(target.path) for target in targets if target.path or target.kind == "file"}
        for store in tiers.stores(notes=bool(session)):
            for record in store.records(_ids_to_check(store, targets, paths, checker)):
                if tiers.is_listed(record, session):
                    memory = to_memory(store, record, checker, now)
                    if _cites(targets, record, memory):
                        citing.append((store, record, memory))
                    elif _covers(paths, record, memory):
                        covering.append((store, record, memory))
        found = citing + covering
        relations = Relations(tiers, checker, session)
        served: dict[str, recall.Found] = {}
        for each in found:
            if each[2].served and (best := relations.one_wording(each, served)):
                served[best[2].id] = best
    lifetime.renew_session_notes(tiers, session, now)
    withheld = [each for _, record, each in found if not each.served and recall.is_reportable(record, each)]
    unmerged = sum(memory.status == "unmerged" for _, _, memory in found)
    return recall.serve(tiers, list(served.values()), withheld, budget, now)._replace(unmerged=unmerged)


def _ids_to_check(
    store: MemoryStore, targets: Sequence[Target], paths: set[str], checker: Checker
) -> list[str]:
    if not targets:
        return []
    if any(not target.path for target in targets):
        return store.all_ids()
    # Code can only have moved here from a file that has changed since it was cited.
    changed = {path for path, blob in store.cited_files() if blob and blob != checker.tree.blob(path)}
    return list(dict.fromkeys([*store.citing(paths | changed), *store.covering(paths)]))


def _targets(name: str, tiers: Tiers, checker: Checker) -> Iterator[Target]:
    """Yield each thing that a name could mean. A bare word that is no file may be a symbol."""
    target = Target.parse(name, tiers.workspace.checkout, tiers.workspace.folder)
    if target.lines and not 1 <= target.lines[0] <= target.lines[1]:
        raise InputError(f"{name} is not a range of lines; write PATH:START-END, counting from 1")
    if target.kind == "symbol":
        # Lines catch what is cited inside the symbol, and the whole that it is part of.
        for lines in checker.lines_of(target.path, target.name):
            yield Target("lines", target.path, lines=lines)
    if target.kind == "file" and target.path and "/" not in name and not checker.tree.exists(target.path):
        yield Target("symbol", "", name)
    yield target if target.kind in ("file", "lines") else target._replace(kind="symbol")


def _cites(targets: Sequence[Target], record: Record, found: Memory) -> bool:
    cited = list(found.citations)
    if found.stale:
        # A memory whose code has changed or gone is still about the place where that code was.
        former = (place for v in record.versions for anchor in v.anchors for place in places(anchor))
        cited += [Citation("", "missing", path, symbol=name) for path, name in former]
    return any(_touches(target, citation) for target in targets for citation in cited)


def _touches(target: Target, citation: Citation) -> bool:
    if target.path and citation.path != target.path and not citation.path.startswith(f"{target.path}/"):
        return False
    if target.kind == "symbol":
        return f".{target.name.replace('::', '.')}." in f".{citation.symbol}."
    if target.lines and citation.start and citation.end:
        return citation.start <= target.lines[1] and target.lines[0] <= citation.end
    return not target.lines


def _covers(paths: set[str], record: Record, found: Memory) -> bool:
    patterns = [anchor.glob for anchor in record.versions[0].anchors if isinstance(anchor, PatternAnchor)]
    return globs.any_overlap([*found.scope, *patterns], paths)


def _paths_in(patch: str) -> Iterator[str]:
    """Yield the paths that a unified diff names, with and without git's `a/` or `b/`."""
    headers = _HEADER.findall(patch.replace("\r\n", "\n"))
    if patch.strip() and not headers and not patch.startswith("diff "):
        raise InputError("that is not a unified diff; pipe in the output of 'git diff'")
    for header in headers:
        path = header
        if header.startswith('"'):
            # Git quotes an unusual path, and escapes each of its bytes.
            unescaped = codecs.decode(header[1:-1], "unicode_escape", "replace")
            path = unescaped.encode("latin-1", "replace").decode(errors="replace")
        if path != "/dev/null":
            yield from {path, re.sub(r"^[abciw]/", "", path)}
