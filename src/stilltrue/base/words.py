"""Puts counts into English words for messages."""


def plural(count: int, noun: str, nouns: str = "") -> str:
    """Return "1 word" or "2 words". Give `nouns` where the plural is not the noun and an "s"."""
    return f"{count} {noun if count == 1 else nouns or noun + 's'}"
