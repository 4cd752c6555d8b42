"""Go: go.mod."""

from collections.abc import Iterator


def module(text: str, name: str) -> Iterator[str]:
    """The required version, or whatever replaces it."""
    required, replaced = [], {}
    for verb, *words in _directives(text):
        if verb == "require":
            path, version = words
            if path == name:
                required.append(version)
        elif verb == "replace":
            arrow = words.index("=>")
            old, new = words[:arrow], words[arrow + 1 :]
            if old[0] == name:
                replaced["".join(old[1:])] = " ".join(new[1:] if new[0] == name else new)
    for version in required or replaced:
        yield replaced.get(version, replaced.get("", version))


def _directives(text: str) -> Iterator[list[str]]:
    """The words of each directive, with a block's verb put before each of its lines."""
    block: list[str] = []
    for line in text.splitlines():
        words = line.partition("//")[0].replace("(", " ( ").replace(")", " ) ").replace('"', "").split()
        if words == [")"]:
            block = []
        elif words[1:] == ["("]:
            block = words[:1]
        elif words and words[1:] != ["(", ")"]:
            yield block + words
    if block:
        raise ValueError("a block is not closed")
