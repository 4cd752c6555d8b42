"""Has the user's host read past sessions and commits, and propose memories.

`planning` makes the questions, from `condensing` and `commits`, and sends nothing. `asking` puts them to the
host, and `proposals` checks what comes back, and keeps or rejects it.
"""
