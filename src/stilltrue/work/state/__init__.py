"""Keeps named JSON values and counters."""
