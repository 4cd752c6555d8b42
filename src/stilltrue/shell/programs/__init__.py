"""Describes what particular programs do with their arguments.

Each module has a function `follow`, which records on an Invocation what its program reads, writes and runs.
`walk` has the table of which module knows which program.
"""
