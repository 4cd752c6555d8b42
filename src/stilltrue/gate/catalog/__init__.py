"""Holds what stilltrue knows of particular programs: the uses that are ordinary, and those that are not.

`common` has the trusted uses, and `untrusted` says why others are not. Each guard's table is `RULES` in the
module of its name, beside a function `harms` for the programs in its `JUDGED_IN_CODE`, whose harm no pattern
can describe. All are keyed by program, and written in the notation of `patterns`.
"""


def is_known(program: str) -> bool:
    """Return whether any table names this program, as trusted, untrusted or guarded."""
    from stilltrue.gate.catalog import common

    if common.uses_of(program):
        return True
    from stilltrue.gate.catalog import tables, untrusted

    return tables.has(program) or untrusted.has(program)
