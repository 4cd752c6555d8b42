"""Promoted facts are Markdown files in the work tree, which people review like code."""

FOLDER = ".stilltrue/facts"
STATE = "0" * 16
"""The id of the record that says which files the store of facts was built from."""
