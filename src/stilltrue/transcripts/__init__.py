"""Finds the user's past sessions in this repository, and reads each host's transcripts into one form.

To add a host, write a module that fits `finding.Reader`, and name it in `finding.READERS`.
"""
