"""One file for each language: what does not count in it, and what its symbols are."""
