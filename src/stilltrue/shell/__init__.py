"""Reads shell commands: what one would do, and whether a rule covers it. Nothing here runs a command.

`parser` builds a syntax tree, and `walk` follows it with the help of `expansion` and `programs`. The gate
takes every possible effect from that, and hooks take the likely course of the command from `outline`.

A hook imports this for every shell call. So no regular expression is compiled on the common path, and what is
known about a program is loaded only when that program is met.
"""

from stilltrue.shell.programs import family_of, is_followed, program_name
from stilltrue.shell.records import Effects, File, Run
from stilltrue.shell.rules import allows, check_rule, match
from stilltrue.shell.selection import Selection
from stilltrue.shell.walk import effects

__all__ = [
    "Effects",
    "File",
    "Run",
    "Selection",
    "allows",
    "check_rule",
    "effects",
    "family_of",
    "is_followed",
    "match",
    "program_name",
]
