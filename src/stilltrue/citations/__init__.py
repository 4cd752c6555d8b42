"""Records what some code was, and checks whether the tree still says the same. Start at `checker.py`."""

from stilltrue.citations.anchors import Anchor, Citation, CodeAnchor, anchor_from_json
from stilltrue.citations.checker import Checker, Citations
from stilltrue.citations.target import Target

__all__ = [
    "Anchor",
    "Checker",
    "Citation",
    "Citations",
    "CodeAnchor",
    "Target",
    "anchor_from_json",
]
