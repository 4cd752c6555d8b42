"""Holds the checks that `evaluate.py` puts a call through. Each yields its findings, and records nothing."""
