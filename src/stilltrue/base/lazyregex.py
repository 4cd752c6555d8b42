"""Compiles a regular expression when it is first used.

Compiling one takes about as long as importing a module, and a hook uses few of those that it imports.
"""

import re
from typing import Any, AnyStr, cast


class _Lazy:
    def __init__(self, pattern: str | bytes, flags: int) -> None:
        self.pattern = pattern
        self._flags = flags

    def __getattr__(self, name: str) -> Any:
        """Look up a method of the compiled pattern, and keep it, so that later calls cost nothing extra."""
        found = getattr(re.compile(self.pattern, self._flags), name)
        setattr(self, name, found)
        return found


def lazy(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Return what has the methods of a compiled pattern. The functions of `re` do not take it."""
    return cast("re.Pattern[AnyStr]", _Lazy(pattern, flags))
