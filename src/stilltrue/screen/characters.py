"""Reads accented, full-width and invisible characters as the plain ones that they stand for."""


def replaced(text: str, changes: dict[str, str]) -> str:
    """Replace characters. For the few that usually change, this is much quicker than `str.translate`."""
    if len(changes) > 50:
        return text.translate(str.maketrans(changes))
    for char, new in changes.items():
        text = text.replace(char, new)
    return text


def plain(char: str) -> str:
    """Return the plain character that this one stands for, nothing if it is invisible, or else itself."""
    import unicodedata

    category = unicodedata.category(char)
    if category in ("Cf", "Mn", "Me") or char in "\u115f\u1160\u3164\uff9e\uff9f\uffa0":
        return ""
    if char in "\u2010\u2011\u2012\u2212":
        return "-"
    if category in ("Pi", "Pf") or char in "\u201e\u300c\u300d\u300e\u300f":
        return "'" if char in "\u2018\u2019" else '"'
    parts = unicodedata.normalize("NFKD", char)
    return parts[0] if all(map(unicodedata.combining, parts[1:])) else char


def folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    return "".join(char if char.isascii() else plain(char) for char in text).lower()
