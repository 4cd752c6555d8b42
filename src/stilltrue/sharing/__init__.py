"""Shares the journal through a remote. Merging is the union of two sets of events, so it never conflicts."""
