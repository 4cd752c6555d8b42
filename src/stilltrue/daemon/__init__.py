"""Holds the process that runs one managed session."""
