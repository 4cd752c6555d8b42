"""What a shell command would do, and whether a rule covers it.

A hook imports this on every tool call. So the parser is our own, no regular expression is compiled on the
common path, and whatever an ordinary command does not need is imported where it is used.
"""

from stilltrue.shell.calls import is_followed
from stilltrue.shell.records import Effects, File, Run
from stilltrue.shell.rules import allows, check_rule, match
from stilltrue.shell.walk import effects

__all__ = ["Effects", "File", "Run", "allows", "check_rule", "effects", "is_followed", "match"]
