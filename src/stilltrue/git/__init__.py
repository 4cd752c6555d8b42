"""Finds a git checkout, and reads its files from the work tree or at a commit.

Every hook loads this package, so it must not import `branch` or `network`.
"""

from stilltrue.git.checkout import Checkout
from stilltrue.git.trees import MAX_FILE_BYTES, CommitTree, File, Tree, WorkTree

__all__ = ["MAX_FILE_BYTES", "Checkout", "CommitTree", "File", "Tree", "WorkTree"]
