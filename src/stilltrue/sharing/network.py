"""The names of `git.network` that `setup.doctor` imports from here."""

from stilltrue.git.network import reason, run

__all__ = ["reason", "run"]
