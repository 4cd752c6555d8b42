"""Keeps what the gate records in its own database, which is never synced."""
