"""Keeps folders of free-form files from one run to the next: on a branch, in a CI cache, or in a comment."""
