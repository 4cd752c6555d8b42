"""Keeps queues, checkpoints, caches, series and folder stores for unattended agents."""
