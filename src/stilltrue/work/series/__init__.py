"""Keeps numbers over time."""
