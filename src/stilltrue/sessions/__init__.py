"""Starts, reaches and records managed sessions, from outside their process."""
