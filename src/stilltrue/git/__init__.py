"""A git checkout, and its files as they are now or at a commit."""

from stilltrue.git.checkout import Checkout
from stilltrue.git.trees import MAX_FILE_BYTES, CommitTree, File, Tree, WorkTree

__all__ = ["MAX_FILE_BYTES", "Checkout", "CommitTree", "File", "Tree", "WorkTree"]
