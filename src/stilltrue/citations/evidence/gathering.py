"""Gathers the evidence for a sentence: the cited statements that bear on it, and what they lead to.

Each piece is a `Ground`. The cited code comes first, then what is one step away from it, and last the places
that the sentence names. The limits in this package were chosen with `benchmarks/truth.py`.
"""

from stilltrue.citations import words
from stilltrue.citations.anchors import CodeAnchor, Ground
from stilltrue.citations.evidence import choosing, commands, places
from stilltrue.citations.evidence.references import Resolver
from stilltrue.citations.evidence.steps import Steps
from stilltrue.citations.files import Files


def gather(anchor: CodeAnchor, sentence: str, files: Files) -> tuple[Ground, ...]:
    """Return the evidence for a sentence in the code that an anchor cites, which must be where it says."""
    if files.tree.ignored(anchor.path):
        return ()  # None of the words of such a file are kept.
    claim, document = words.claim_of(sentence), files.require(anchor.path)
    resolver = Resolver(document, anchor.symbol or anchor.scope, files)
    grounds = []
    if cited := choosing.choose(anchor, document, claim, resolver):
        grounds.append(cited.ground)
        if not document.format.is_data:
            grounds += Steps(cited, claim, resolver, files).grounds()
    grounds += commands.grounds(anchor.path, anchor.symbol, files)
    return (*grounds, *places.grounds(anchor, claim, files))
