"""Connects a repository's agents to its memory, undoes that, and checks that it works."""
