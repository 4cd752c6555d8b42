"""Keeps tasks, and finds how they have drifted. This imports nothing, for the sake of hooks."""
