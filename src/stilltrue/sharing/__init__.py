"""Shares the journal through a remote. Merging is the union of two sets of events, so it never conflicts."""

from stilltrue.sharing.api import Sharing
from stilltrue.sharing.model import Part, Remote, SetAside, Synced

__all__ = ["Part", "Remote", "SetAside", "Sharing", "Synced"]
