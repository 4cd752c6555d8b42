"""Finds secrets and personal data in text. Shared stores refuse what it finds, and local logs mask it."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from stilltrue.errors import InputError
from stilltrue.screen import characters, labelled, personal, secrets
from stilltrue.screen.values import compiled

_RULES = (*secrets.RULES, *personal.RULES, secrets.LAST_RESORT)
_HINTS = tuple((hint, index) for index, rule in enumerate(_RULES) for hint in rule.hints)
_PERSONAL_KINDS = frozenset(rule.kind for rule in personal.RULES)
_REACH = 600
"""How far a match can run past the line of its hint. Only a private key can be longer."""
_NEAR = 16_000
"""The longest private key has fewer characters than this."""
_LETTERS_AS_ZEROS = bytes.maketrans(b"abcdefghijklmnopqrstuvwxyz", b"0" * 26)
_ZEROS = bytes.maketrans(b"123456789", b"000000000")


def find(text: str) -> str | None:
    """Return the kind of the first secret or personal datum in the text, such as "a GitHub token"."""
    found = _findings(text)
    if not found:
        return None
    first_end = min(found)[1]
    # Of the rules that overlap there, the earliest in the table has the most exact name.
    return next(kind for start, _, kind in found if start < first_end)


def refuse(field: str, text: str) -> None:
    """Raise InputError if the text may not be stored. The message never repeats the value."""
    if kind := find(text):
        raise InputError(
            f"{field} seems to contain {kind}; remove it, or say where it is kept instead, and try again"
        )


def mask(text: str, *, personal: bool = True) -> str:
    """Return the text with each value replaced by `[redacted]`, once for every line that the value is on."""
    parts, done = [], 0
    findings = (found for found in _findings(text) if personal or found[2] not in _PERSONAL_KINDS)
    for start, end, _ in sorted(findings, key=lambda found: (found[0], -found[1])):
        if start >= done:
            parts.append(text[done:start])
        if end > done:
            hidden = text[max(start, done) : end]
            parts.append(re.sub(r"[^\n\r\v\f\x1c-\x1e\x85\u2028\u2029]+", "[redacted]", hidden))
            done = end
    return "".join(parts) + text[done:]


def masked_line(text: str, number: int) -> str:
    """Return one line of a text, masked. Those near it are screened too, as part of a key looks safe."""
    lines = text.split("\n")
    line = "".join(lines[number - 1 : number])
    before, after = "\n".join(["", *lines[: number - 1]])[-_NEAR:], "\n".join(lines[number:])[:_NEAR]
    return mask(f"{before}\n{line}\n{after}").split("\n")[before.count("\n") + 1]


def _findings(text: str) -> list[tuple[int, int, str]]:
    if text.isascii():
        return _scan(text)
    plain = {char: characters.plain(char) for char in set(text) if not char.isascii()}
    changed = {char: new for char, new in plain.items() if new != char}
    found = _scan(characters.replaced(text, changed))
    if invisible := "".join(char for char, new in changed.items() if not new):
        gaps = [each.start() - count for count, each in enumerate(re.finditer(f"[{invisible}]", text))]
        found = [
            (start + bisect_right(gaps, start), end + bisect_right(gaps, end - 1), kind)
            for start, end, kind in found
        ]
        # An invisible character may divide a value from the word before it, so that is read as a space too.
        if re.search(rf"[!-~\uff01-\uff5e][{invisible}]++\S", text):
            found += _scan(characters.replaced(text, {char: new or " " for char, new in changed.items()}))
    return found


def _scan(text: str) -> list[tuple[int, int, str]]:
    shape = text.encode("ascii", "replace").lower().translate(_ZEROS).decode()
    hints: dict[int, list[str]] = {}
    vocabulary = characters.vocabulary(shape)
    for hint, index in _HINTS:
        if (vocabulary is None or characters.key_of(hint) in vocabulary) and hint in shape:
            hints.setdefault(index, []).append(hint)
    found, is_secret = [], bytearray(len(text))
    for index, present in hints.items():
        kind, _, source, check = _RULES[index]
        if kind == "a private key":
            stretches = [(0, len(text))]
        elif _RULES[index] is secrets.LAST_RESORT:
            stretches = _with_long_words(shape)
        else:
            stretches = _near(shape, present)
        if not stretches:
            continue
        pattern = compiled(source, re.ASCII)
        group = pattern.groupindex.get("value", 0)
        for start, end in stretches:
            for match in pattern.finditer(text, start, end):
                first, last = match.span(group)
                # Several rules match most secrets, and the checks are what takes the time.
                if 0 in is_secret[first:last] and check(match):
                    found.append((first, last, kind))
                    if kind not in _PERSONAL_KINDS:
                        is_secret[first:last] = b"\1" * (last - first)
    found += labelled.find(text, is_secret, vocabulary if text.isascii() else None)
    if found and any(hint in shape for hint in personal.KEY_HINTS):
        published = [each.span() for each in compiled(personal.KEYS, re.ASCII).finditer(text)]
        found = [each for each in found if not _is_within(each[0], each[1], published)]
    return found


def _near(shape: str, hints: list[str]) -> list[tuple[int, int]]:
    """Return the stretches of whole lines that can hold a match, in order and apart."""
    stretches: list[tuple[int, int]] = []
    for start, end in sorted(each for hint in hints for each in _lines_with(shape, hint)):
        if stretches and start <= stretches[-1][1]:
            stretches[-1] = stretches[-1][0], max(end, stretches[-1][1])
        else:
            stretches.append((start, end))
    return stretches


def _with_long_words(shape: str) -> list[tuple[int, int]]:
    """Return the lines that have 16 letters and digits in a row, as every random-looking token does."""
    runs, lines = shape.encode().translate(_LETTERS_AS_ZEROS), []
    at = runs.find(b"0" * 16)
    while at >= 0:
        lines.append((shape.rfind("\n", 0, at) + 1, _line_end(shape, at)))
        at = runs.find(b"0" * 16, lines[-1][1])
    return lines


def _lines_with(shape: str, hint: str) -> Iterator[tuple[int, int]]:
    at = shape.find(hint)
    while 0 <= at < len(shape):
        covered = _line_end(shape, at + _REACH)
        yield shape.rfind("\n", 0, at) + 1, _line_end(shape, covered + _REACH)
        at = shape.find(hint, covered)


def _line_end(text: str, at: int) -> int:
    return text.find("\n", at) + 1 or len(text)


def _is_within(start: int, end: int, spans: list[tuple[int, int]]) -> bool:
    after = bisect_right(spans, start, key=lambda span: span[0])
    return after > 0 and end <= spans[after - 1][1]
