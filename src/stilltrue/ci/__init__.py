"""Implements the steps of the GitHub Action. Each takes a repository and returns a report."""
