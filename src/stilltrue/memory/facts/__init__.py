"""Promoted facts: Markdown files in the work tree, which people review like code."""

FOLDER = ".stilltrue/facts"
