"""Implements the GitHub Action: its steps, and how they report to the runner."""
