"""Holds what every layer needs. Nothing here knows what a memory, a task or a contract is."""
