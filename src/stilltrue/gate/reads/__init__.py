"""Keeps denied files unread where a command reaches them without naming them, as a search or git does.

`files` judges a folder that is searched, packed or copied, and `git_output` judges what git would print. They
look at the disk, within a limit of time, and keep what they learn in caches that may be deleted at any time.
"""
