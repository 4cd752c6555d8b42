"""Holds what stilltrue knows of particular programs: the uses that are ordinary, and those that are not.

`common` has the trusted uses, and each guard's table is in the module of its name. All are keyed by program
and written in the notation of `patterns`, so a hook reads only the entry of the program at hand.
"""


def is_known(program: str) -> bool:
    """Return whether any table names this program, as trusted or as guarded."""
    from stilltrue.gate.catalog import common

    return bool(common.uses_of(program)) or common.names_it(common.JUDGED_IN_CODE, program)
