"""Memory for AI coding agents that is served only while the code still backs it."""
