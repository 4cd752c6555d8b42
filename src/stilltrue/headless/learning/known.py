"""Collects what instruction files and memories already say, so that it is not proposed again."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from stilltrue.context.pack import tokens
from stilltrue.git import WorkTree
from stilltrue.headless.learning.withholding import Withholder, shortened
from stilltrue.hosts import HOSTS
from stilltrue.instructions.lint.pages import pages
from stilltrue.instructions.mentions import passages
from stilltrue.memory import learned, listing, repeats
from stilltrue.memory.tiers import Tiers

_WIDTH = 400
_FEWEST_WORDS = 2


class Known(NamedTuple):
    text: str
    where: str
    path: str = ""
    """The instruction file that says it, if one does."""
    may_send: bool = True


def collect(tiers: Tiers, host: str, withholder: Withholder) -> list[Known]:
    """Return all that is known. `tiers` are the person's, so they have what is hidden from the host too."""
    state = learned.load(tiers.workspace.checkout)
    # Another host's proposal may come from sessions or files that this host was never given.
    found = [Known(p.text, f"the waiting proposal {p.id}", may_send=p.host == host) for p in state.waiting]
    found += (Known(p.text, "a proposal that was rejected", may_send=p.host == host) for p in state.rejected)
    for memory in listing.check_all(tiers, tiers.stores(notes=False), listing.Filter()):
        paths = [citation.path for citation in memory.citations if citation.path]
        may_send = memory.served and host not in memory.hidden_from and all(map(withholder.may_read, paths))
        found.append(Known(memory.text, f"memory {memory.id[:8]}", may_send=may_send))
    return [*found, *_instructions(tiers, withholder)]


def listed(known: Sequence[Known], material: str, budget: int, withholder: Withholder) -> str:
    """Return as much of what is known as fits in a budget, choosing what is nearest to the material."""
    sendable = [each for each in known if each.may_send]
    nearest = sorted(range(len(sendable)), key=lambda at: -repeats.nearness(sendable[at].text, material))
    rows: dict[int, str] = {}
    for at in nearest:
        row = f"- {shortened(withholder.cleaned(sendable[at].text), _WIDTH)}"
        budget -= tokens(row)
        if budget < 0:
            break
        rows[at] = row
    lines = list(dict.fromkeys(rows[at] for at in sorted(rows)))
    if cut := list(
        dict.fromkeys(each.path for at, each in enumerate(sendable) if each.path and at not in rows)
    ):
        lines.append(f"There is more in {shortened(withholder.cleaned(', '.join(cut)), _WIDTH)}.")
    return "\n".join(lines) or "Nothing yet."


def _instructions(tiers: Tiers, withholder: Withholder) -> Iterator[Known]:
    checkout = tiers.workspace.checkout
    shared = set(WorkTree(checkout).paths())
    # Git may ignore a file such as CLAUDE.local.md. It counts, and is not sent.
    private = (name for host in HOSTS.values() for name in host.instruction_files)
    for page in pages(checkout, {*shared, *private}):
        may_send = page.path in shared and withholder.may_read(page.path)
        # A secret may span passages, and each alone would not be known as one.
        masked = withholder.cleaned(page.source.body) if may_send else page.source.body
        for passage in passages(masked, page.source.body_line):
            if passage.kind != "heading" and len(passage.text.split()) >= _FEWEST_WORDS:
                yield Known(passage.text, f"{page.path}:{passage.line}", page.path, may_send)
