"""Numbers as spreadsheets show them."""

import re
from collections.abc import Sequence

from stilltrue.errors import InputError
from stilltrue.work.series.model import MAX_VALUE
from stilltrue.work.series.readings import Cell, settle

DECIMALS = ("point", "comma")
_UNIT = r"%|[A-Z]{0,2}[$¢-¥\u20a0-\u20bf]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|BRL|kr\.?|zł|Kč"
_DRESSED = re.compile(
    rf"([-+(]?) ?({_UNIT})? ?([-+(]?) ?([\d.,](?:[\d.,' ]*\d)?)([eE][-+]?\d+)? ?([-)]?) ?({_UNIT})?(\)?)",
    re.ASCII,
)
_ACCOUNTING_ZERO = re.compile(rf"(?:{_UNIT})\s*-|-\s*(?:{_UNIT})")
_PLAIN = re.compile(r"-?\d{1,99}", re.ASCII)
_LOOKALIKES = str.maketrans("\u00a0\u202f\u2009\u2019\u2212\u2013", "   '--")
_SIGNS = {"": "", "+": "", "-": "-", "()": "-"}
_BODIES = {
    # Groups of three, or as in India of two and then three.
    way: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}(?P<mark>[{group}' ])(?:(?:\d{{3}}(?P=mark))*|(?:\d\d(?P=mark))+)\d{{3}})"
        rf"(?:[{decimal}](?P<fraction>\d+))?"
    )
    for way, decimal, group in (("point", ".", ","), ("comma", ",", "."))
}


def meanings(text: str) -> dict[str, float]:
    if _PLAIN.fullmatch(text):
        return {"": float(text) + 0.0}
    if "%" not in text and _ACCOUNTING_ZERO.fullmatch(text):
        return {"": 0.0}
    parts = _parts(text)
    sign = _SIGNS.get(parts[1] + parts[3] + parts[6] + parts[8]) if parts else None
    if not parts or sign is None:
        return {}
    found = {}
    for way, pattern in _BODIES.items():
        if body := pattern.fullmatch(parts[4]):
            whole = body[1].replace(body["mark"], "") if body["mark"] else body[1]
            value = float(f"{sign}0{whole}.{body['fraction'] or 0}{parts[5] or ''}") + 0.0
            if abs(value) <= MAX_VALUE and not (body["mark"] and parts[5]):
                found[way] = value
    return found


def column(cells: Sequence[Cell], decimal: str) -> list[float]:
    values = settle(cells, meanings, spelled, what="a number", flag="--decimal", chosen=decimal)
    units: dict[str, Cell] = {}
    for cell in cells:
        units.setdefault(_unit(cell.text), cell)
    # Beside 12%, a bare 0.12 could be the same or a hundredth of it. Beside $12, a bare 12 is plain.
    mixed = sorted(cell for unit, cell in units.items() if unit or "%" in units)
    if len(mixed) > 1:
        raise InputError(f"{mixed[1]} is not in the unit of {mixed[0]}; write the column in one unit")
    return values


def one(value: float | str) -> float:
    """A number that was typed, or that a program printed, in which a lone point is a decimal point."""
    try:
        number = float(value)
    except (ValueError, TypeError, OverflowError):
        return column([Cell(0, str(value).strip())], "")[0]
    if isinstance(value, bool) or not abs(number) <= MAX_VALUE:
        raise InputError(f"a value must be a number between -{MAX_VALUE} and {MAX_VALUE}")
    return number + 0.0


def spelled(value: float) -> str:
    """Exact, and with a fourth decimal where three could be read as thousands."""
    text = repr(value).removesuffix(".0")
    return f"{text}0" if text[-4:-3] == "." and re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text) else text


def _parts(text: str) -> re.Match[str] | None:
    plain = text if text.isascii() else text.translate(_LOOKALIKES)
    return _DRESSED.fullmatch(" ".join(plain.split())) if len(text) < 120 else None


def _unit(text: str) -> str:
    parts = _parts(text) if text.strip("0123456789.,-") else None
    return (parts[2] or "") + (parts[7] or "") if parts else ""
