"""Finds the statements of instruction files whose code has changed since they were written.

`statements.py` splits a file and dates each part. `cites.py` works out what a statement rested on then, and
`doubts.py` and `contents.py` what has become of that. `packets.py` joins these steps: start there.
`verdicts.py` remembers the answers, and `edits.py` turns those that have a new wording into a diff.
"""
