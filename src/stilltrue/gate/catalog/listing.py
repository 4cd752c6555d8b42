"""Lists the catalog's tables for a person to read."""

from collections.abc import Iterator

from stilltrue.base.records import NamedTuple
from stilltrue.errors import InputError
from stilltrue.gate.catalog import common, tables, untrusted
from stilltrue.gate.catalog.patterns import ANY, names_it

_TRUST = "common-tools"


class Entry(NamedTuple):
    """This is one row of a table."""

    table: str
    """`common-tools`, or the name of a guard."""
    programs: str
    uses: str
    """The patterns for what follows the program. They are empty where code decides."""
    reason: str
    safer: str = ""


def entries(name: str = "") -> list[Entry]:
    """Return every entry, or those of one table or program. Raises InputError if the name has none."""
    found = [
        each._replace(programs=" ".join(each.programs.split()), uses=" ".join(each.uses.split()))
        for each in _entries()
        if name in ("", each.table) or names_it(each.programs, name)
    ]
    if not found:
        names = ", ".join((_TRUST, *tables.GUARDS))
        raise InputError(f"the catalog has nothing on '{name}'; give a program's name, or one of {names}")
    return found


def _entries() -> Iterator[Entry]:
    yield from (Entry(_TRUST, programs, ANY, "is trusted") for programs in common.EVERY_USE.values())
    yield from (Entry(_TRUST, programs, uses, "is trusted") for programs, uses in common.SOME_USES.items())
    yield Entry(_TRUST, common.JUDGED_IN_CODE, "", "is trusted for its ordinary uses")
    for programs, reasons in (*untrusted.OUTWARD.items(), *untrusted.LOCAL.items()):
        for uses, why in reasons.items():
            yield Entry(_TRUST, programs, uses, f"needs a rule if it is not trusted above, as it {why}")
    for guard, module in tables.GUARDS.items():
        for programs, rules in module.RULES.items():
            yield from (Entry(guard, programs, uses, *harm) for uses, harm in rules.items())
        for programs, reason in module.JUDGED_IN_CODE.items():
            yield Entry(guard, programs, "", reason)
