"""Reads the patches that OpenAI's models write, which several hosts accept as a tool's input."""

_HEADERS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")


def patched_files(text: str) -> list[str]:
    """Return the path of each file that a patch adds, changes, deletes or moves to."""
    return [
        line.partition(": ")[2].strip() for line in text.split("\n") if line.lstrip().startswith(_HEADERS)
    ]
