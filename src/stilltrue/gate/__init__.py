"""Holds the action gate. This imports nothing, as a hook with no contract needs almost none of it."""
