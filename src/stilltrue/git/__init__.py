"""A git checkout, and its files as they are now or at a commit."""

from stilltrue.git.checkout import Checkout
from stilltrue.git.trees import MOST_FILE_BYTES, CommitTree, File, Tree, WorkTree

__all__ = ["MOST_FILE_BYTES", "Checkout", "CommitTree", "File", "Tree", "WorkTree"]
