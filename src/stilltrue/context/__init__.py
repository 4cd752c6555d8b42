"""Decides what belongs in an agent's context window. This imports nothing, as a hook needs only a part."""
