"""Sharing the journal through a remote. Merging is set union, so there is nothing to conflict."""

from stilltrue.sharing.api import Sharing
from stilltrue.sharing.model import Part, Remote, SetAside, Synced

__all__ = ["Part", "Remote", "SetAside", "Sharing", "Synced"]
