"""Reads dates and numbers as spreadsheets show them, with dateutil and Babel.

A column's own cells settle how it is written. One that stays ambiguous is refused, and never guessed at.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache, partial
from typing import NamedTuple, TypeVar

from babel.numbers import parse_decimal
from dateutil import parser

from stilltrue import screen
from stilltrue.errors import InputError
from stilltrue.work.series.model import DAY, MAX_VALUE, SECOND, TIMES, iso, micros

T = TypeVar("T")


class Cell(NamedTuple):
    line: int
    """The line is zero if the cell is not from a file."""
    text: str

    def __str__(self) -> str:
        return f"line {self.line}: {quoted(self.text)}" if self.line else quoted(self.text)


def quoted(text: str) -> str:
    return repr(screen.mask(text)[:40])


def settle(
    cells: Sequence[Cell],
    read: Callable[[str], Mapping[str, T]],
    show: Callable[[T], str],
    *,
    what: str,
    flag: str,
    chosen: str,
) -> list[T]:
    """Read a column one way. `read` maps each value of the flag that fits a text, or "", to its meaning."""
    known = {text: read(text) for text in {cell.text for cell in cells}}
    meanings = [known[cell.text] for cell in cells]
    ways: list[str] = [chosen] if chosen else []
    witness = None
    for cell, meaning in zip(cells, meanings, strict=True):
        if not meaning:
            raise InputError(f"{cell} is not {what}")
        if "" in meaning:
            continue
        fitting = [way for way in ways or meaning if way in meaning]
        if not fitting:
            against = f", unlike line {witness}" if witness else ""
            raise InputError(
                f"{cell} does not fit {flag} {' or '.join(ways)}{against}; write the column in one way"
            )
        if fitting != ways:
            ways, witness = fitting, cell.line
    for cell, meaning in zip(cells, meanings, strict=True):
        if len(ways) > 1 and "" not in meaning and len({meaning[way] for way in ways}) > 1:
            options = " or ".join(show(meaning[way]) for way in ways)
            flags = " or ".join(f"{flag} {way}" for way in ways)
            advice = f"give {flags}" if cell.line else "write one of those"
            raise InputError(f"{cell} is ambiguous: it could be {options}; {advice}")
    return [meaning[""] if "" in meaning else meaning[ways[0]] for meaning in meanings]


ORDERS = ("day-first", "month-first", "year-first", "serial-1904")
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d.*)?|(?:19|20)\d{6}(?:T\d.*)?")
_FIELD = r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?"
# dateutil finds a date in almost anything, and picks an order without saying. So the fields are cut out here.
_WRITTEN = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
    rf"{_FIELD}([-/., ]{{1,2}}){_FIELD}(?:[-/., ]{{1,2}}(\d{{1,4}})\.?)?"
    r"(?:(?:,? (?:at )?|t)(\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]\.?m\.?)?)"
    r" ?(?:z|utc|gmt)?([-+]\d\d(?::?\d\d)?)?)?",
    re.ASCII,
)
_MONTH_AND_NUMBER = re.compile(r"([a-z]{3,9})[-/. ]\d\d?|\d\d?[-/. ]([a-z]{3,9})", re.ASCII)
_SERIAL = re.compile(r"[2-7]\d{4}(?:[.,]\d+)?", re.ASCII)
_UNIX = re.compile(r"[1-3]\d{9}(?:\.\d+)?|[1-3]\d{12}", re.ASCII)
_SHAPE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}(?:[ T].*)?")
_SERIAL_OF_1970, _DAYS_TO_1904 = 25_569, 1462


class _Calendar(parser.parserinfo):
    """Knows each month by its first three or four letters, and by its whole name."""

    MONTHS = [(names[0], names[-1][:4], names[-1]) for names in parser.parserinfo.MONTHS]  # noqa: RUF012


_CALENDAR = _Calendar()


def is_written_date(text: str) -> bool:
    """Return whether it looks like a date, valid or not, and not like a number."""
    if _SHAPE.fullmatch(text) or _is_partial(text):
        return True
    return not is_numeric_date(text) and bool(date_meanings(text))


def _is_partial(text: str) -> bool:
    found = _MONTH_AND_NUMBER.fullmatch(text.lower()) if len(text) < 13 else None
    return bool(found and _CALENDAR.month("".join(found.groups(""))))


def is_numeric_date(text: str) -> bool:
    """Return whether it is a number that could stand for a date."""
    return bool(_SERIAL.fullmatch(text) or _UNIX.fullmatch(text) or (text.isdigit() and _ISO.fullmatch(text)))


def date_meanings(text: str, chosen: str = "") -> dict[str, int]:
    found: dict[str, int] = {}
    with suppress(ValueError, OverflowError):
        found = _date_meanings(text, chosen) if len(text) < 80 else {}
    return {way: at for way, at in found.items() if at in TIMES}


def date_column(cells: Sequence[Cell], order: str) -> list[int]:
    if cell := next((cell for cell in cells if _is_partial(cell.text)), None):
        raise InputError(f"{cell} is ambiguous: its number could be a day or a year; write the whole date")
    what = "a date from 1900 on, such as 2030-01-31"
    return settle(cells, partial(date_meanings, chosen=order), iso, what=what, flag="--dates", chosen=order)


def one_date(at: date | str) -> int:
    return date_column([Cell(0, at.isoformat() if isinstance(at, date) else str(at).strip())], "")[0]


def date_span(at: date | str) -> range:
    """Return the times that a date or time names: a whole UTC date, a whole second, or one microsecond."""
    start = one_date(at)
    has_time = isinstance(at, datetime) or ":" in str(at)
    if start % DAY == 0 and not has_time:
        return range(start, start + DAY)
    return range(start, start + (1 if start % SECOND else SECOND))


def _date_meanings(text: str, chosen: str) -> dict[str, int]:
    if _ISO.fullmatch(text):
        with suppress(ValueError):
            return {"": micros(datetime.fromisoformat(text))}
    if _SERIAL.fullmatch(text):
        days = float(text.replace(",", ".")) - _SERIAL_OF_1970
        if chosen == "serial-1904":
            days += _DAYS_TO_1904
        return {"": round(days * DAY / SECOND) * SECOND}
    if _UNIX.fullmatch(text):
        return {"": int(text) * 1000 if text.isdigit() and len(text) == 13 else round(float(text) * SECOND)}
    shape = _WRITTEN.fullmatch(" ".join(text.lower().split()))
    if not shape:
        return {}
    first, mark, second, third, time, zone = shape.groups("")
    found = {}
    for way, order in _orders(first, mark, second, third, chosen).items():
        given = dict(zip(order, (first, second, third), strict=False))
        year, month, day = given["y"], given["m"], given.get("d", "1")
        if len(year) in (2, 4):
            with suppress(ValueError):
                midnight = datetime(_whole_year(year), _CALENDAR.month(month) or int(month), int(day))
                found[way] = micros(midnight) + _time_of_day(time + zone)
    return found


def _whole_year(digits: str) -> int:
    """Read a year of two digits as POSIX does. dateutil's own rule changes with today's date."""
    year = int(digits)
    if len(digits) == 4:
        return year
    return year + (2000 if year < 69 else 1900)


# dateutil and Babel are slow, and a column repeats its times and the shapes of its numbers.
@lru_cache(4096)
def _time_of_day(text: str) -> int:
    with suppress(ValueError):
        return micros(datetime.fromisoformat(f"1970-01-01T{text}"))
    return micros(parser.parse(f"1970-01-01 {text}"))


@lru_cache(256)
def _is_number_shape(shape: str, locale: str) -> bool:
    with suppress(ValueError, ArithmeticError):
        parse_decimal(shape, locale, strict=True)
        return shape.endswith("1")
    return False


def _orders(first: str, mark: str, second: str, third: str, chosen: str) -> dict[str, str]:
    """Return each order of year, month and day that the fields allow, under its value of `--dates`."""
    starts_with_year = len(first) == 4 and first.isdigit()
    if not third:
        if starts_with_year and mark in "-/" and len(second) > 1:
            return {"": "ym"}
        return {"": "my"} if len(second) == 4 and (first.isalpha() or mark in "-/") else {}
    if starts_with_year:
        return {"": "ymd"}
    if first.isalpha():
        return {"": "mdy"}
    if second.isalpha():
        return {"": "ymd" if chosen == "year-first" else "dmy"}
    if mark == " ":
        return {}
    ways = {"day-first": "dmy", "month-first": "mdy"}
    if len(third) <= 2 and (mark == "-" or chosen == "year-first"):
        ways["year-first"] = "ymd"
    return ways


DECIMALS = ("point", "comma")
_UNIT = r"%|[A-Z]{0,2}[$¢-¥\u20a0-\u20bf]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|BRL|kr\.?|zł|Kč"
_NUMBER_WITH_UNIT = re.compile(
    rf"([-+(]?) ?({_UNIT})? ?([-+(]?) ?([\d.,](?:[\d.,' ]*\d)?)([eE][-+]?\d+)? ?([-)]?) ?({_UNIT})?(\)?)",
    re.ASCII,
)
_ACCOUNTING_ZERO = re.compile(rf"(?:{_UNIT})\s*-|-\s*(?:{_UNIT})")
_PLAIN = re.compile(r"-?\d{1,99}", re.ASCII)
_LOOKALIKES = str.maketrans("\u00a0\u202f\u2009\u2019\u2212\u2013", "   '--")
_SIGNS = {"": "", "+": "", "-": "-", "()": "-"}
# Each way has its decimal mark, its usual mark between groups, and the locales that write so.
_WAYS = {"point": (".", ",", ("en_US", "en_IN")), "comma": (",", ".", ("de_DE",))}


def number_meanings(text: str) -> dict[str, float]:
    if _PLAIN.fullmatch(text):
        return {"": float(text) + 0.0}
    if "%" not in text and _ACCOUNTING_ZERO.fullmatch(text):
        return {"": 0.0}
    parts = _number_parts(text)
    sign = _SIGNS.get(parts[1] + parts[3] + parts[6] + parts[8]) if parts else None
    if not parts or sign is None:
        return {}
    found = {}
    for way, (point, group, locales) in _WAYS.items():
        groups = set(parts[4]) - set(f"0123456789{point}")
        if len(groups) > 1 or (groups and (parts[5] or parts[4].startswith("0"))):
            continue
        digits = re.sub("[' ]", group, parts[4])
        if any(_is_number_shape(re.sub(r"\d", "1", digits), locale) for locale in locales):
            value = float(sign + digits.replace(group, "").replace(point, ".") + (parts[5] or "")) + 0.0
            if abs(value) <= MAX_VALUE:
                found[way] = value
    return found


def number_column(cells: Sequence[Cell], decimal: str) -> list[float]:
    values = settle(cells, number_meanings, spelled, what="a number", flag="--decimal", chosen=decimal)
    units: dict[str, Cell] = {}
    for cell in cells:
        units.setdefault(_unit(cell.text), cell)
    # Beside 12%, a bare 0.12 could be the same or a hundredth of it. Beside $12, a bare 12 is plain.
    mixed = sorted(cell for unit, cell in units.items() if unit or "%" in units)
    if len(mixed) > 1:
        raise InputError(f"{mixed[1]} is not in the unit of {mixed[0]}; write the column in one unit")
    return values


def one_number(value: float | str) -> float:
    """Return a number that was typed, or that a program printed, in which a lone point is a decimal point."""
    try:
        number = float(value)
    except (ValueError, TypeError, OverflowError):
        return number_column([Cell(0, str(value).strip())], "")[0]
    if isinstance(value, bool) or not abs(number) <= MAX_VALUE:
        raise InputError(f"a value must be a number between -{MAX_VALUE} and {MAX_VALUE}")
    return number + 0.0


def spelled(value: float) -> str:
    """Write a number exactly, and with a fourth decimal where three could be read as thousands."""
    text = repr(value).removesuffix(".0")
    return f"{text}0" if text[-4:-3] == "." and re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text) else text


def _number_parts(text: str) -> re.Match[str] | None:
    plain = text if text.isascii() else text.translate(_LOOKALIKES)
    return _NUMBER_WITH_UNIT.fullmatch(" ".join(plain.split())) if len(text) < 120 else None


def _unit(text: str) -> str:
    parts = _number_parts(text) if text.strip("0123456789.,-") else None
    return (parts[2] or "") + (parts[7] or "") if parts else ""
