"""Puts a PowerShell command into bash, so that one set of rules and guards judges both.

`syntax` rewrites the statements, `words` holds their words, and `cmdlets` gives each cmdlet's POSIX twin.
The result is only read, and never run.
"""

from stilltrue.shell.powershell.syntax import Translation, from_cmd, translate

__all__ = ["Translation", "from_cmd", "translate"]
