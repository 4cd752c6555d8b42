"""Chooses the code that a sentence rests on, and checks it. Start at `gathering.py`."""
