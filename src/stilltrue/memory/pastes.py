"""Shortens a prompt that is too long to match whole, to the lines that are likeliest to be the request."""

from collections import Counter
from collections.abc import Iterator

MAX_BYTES = 20_000
_BYTES_FOR_A_SENTENCE = 16
"""Each line and sentence is read by itself, which takes as long as this many more bytes would."""
_END_BYTES = 2000
_MAX_LINE = 500
_MAX_LINES = 10_000
_WORD_BYTES = bytes(byte for byte in range(256) if byte > 127 or chr(byte).isalnum())
_LINES_OF_A_KIND = 5
"""Lines of a log have the same spaces and punctuation. Past this many of a kind, they come last."""


def abridged(text: str) -> str:
    """Return the two ends of a text, and between them its questions, its prose and its unusual lines."""
    if _size(text) <= MAX_BYTES:
        return text
    lines = list(_lines(text))
    del lines[_MAX_LINES // 2 : -_MAX_LINES // 2]
    sizes = list(map(_size, lines))
    total, before = sum(sizes), 0
    seen: Counter[bytes] = Counter()
    order = []
    for at, line in enumerate(lines):
        distance = min(before, total - before - sizes[at])
        before += sizes[at]
        shape = line.encode(errors="replace").translate(None, _WORD_BYTES)
        seen[shape] += 1
        if distance < _END_BYTES:
            rank = 0
        elif line.rstrip().endswith(("?", "\uff1f")):
            rank = 1
        elif _is_prose(line, shape):
            rank = 2 if seen[shape] <= _LINES_OF_A_KIND else 3
        else:
            rank = 4 if seen[shape] <= _LINES_OF_A_KIND else 5
        order.append((rank, distance, at))
    kept, room = set(), MAX_BYTES
    for _, _, at in sorted(order):
        if (room := room - sizes[at]) < 0:
            break
        kept.add(at)
    return "".join(lines[at] if at - 1 in kept else f"\n\n{lines[at]}" for at in sorted(kept))


def _size(text: str) -> int:
    sentences = text.count("\n") + text.count(". ")
    return len(text.encode(errors="replace")) + _BYTES_FOR_A_SENTENCE * sentences


def _lines(text: str) -> Iterator[str]:
    """Yield each line with its end. A long one is cut into sentences, or failing that between words."""
    for line in text.splitlines(keepends=True):
        if len(line) <= _MAX_LINE:
            yield line
            continue
        for sentence in line.replace(". ", ".\n").replace("? ", "?\n").splitlines(keepends=True):
            start = 0
            while len(sentence) - start > _MAX_LINE:
                end = sentence.rfind(" ", start, start + _MAX_LINE) + 1 or start + _MAX_LINE
                yield sentence[start:end]
                start = end
            yield sentence[start:]


def _is_prose(line: str, shape: bytes) -> bool:
    """Return whether a line starts with a letter, and has more spaces than punctuation."""
    return line[0].isalpha() and shape.count(b" ") >= len(b"".join(shape.split()))
