"""Keeps queues of items to work through."""
