"""IRC for a managed session. Its state is here and on disk, never in the agent's context."""
