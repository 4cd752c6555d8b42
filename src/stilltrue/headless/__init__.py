"""Puts questions to the user's own agent host, which runs headless and can only read."""
