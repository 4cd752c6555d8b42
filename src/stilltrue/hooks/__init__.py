"""Answers a host's hook: the gate decides first, and then memory adds what it has."""
