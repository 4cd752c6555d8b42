"""Connects a managed session to IRC. Its state is here and on disk, never in the agent's context."""
