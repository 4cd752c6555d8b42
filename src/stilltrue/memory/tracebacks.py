"""Takes the frames of pasted tracebacks out of a text, and leaves their errors."""

import re

Frame = tuple[str, str]
"""The path of a frame's file, and the name of its function if the frame has one."""

_MAX_LINE = 600
_AT = r"(?:^|  |\t|\| )at "
_SYMBOL = r"(?P<symbol>[^\s()]+)"
_PLACE = r"(?P<path>.+?\.\w+)(?:\?\S*?)?:\d+(?::\d+)?"
_FORMS = (
    ("python", 'File "', r'File "(?P<path>[^"]+)", line \d+(?:, in (?P<symbol>\S+))?$'),
    ("python", ".py:", rf"^\s*(?P<path>\S+\.py):\d+: in {_SYMBOL}$"),
    ("pytest", ".py:", r"^(?P<path>\S+\.py):\d+:(?P<error> [A-Z]\w+)?$"),
    ("java", "at ", rf"{_AT}{_SYMBOL}\((?P<path>\w+\.[a-z]+):\d+\)(?: ~?\[.*\])?$"),
    ("dotnet", "at ", rf"{_AT}(?P<symbol>[^\s(]+\.[^\s(]+)\(.*\)(?: in (?P<path>.+):line \d+| ~?\[.*\])?$"),
    ("node", "at ", rf"{_AT}(?:async |new )?{_SYMBOL}(?: \[as \w+\])? \({_PLACE}\)(?: {{)?$"),
    ("node", "at ", rf"{_AT}(?:async )?(?P<path>\S+\.\w+)(?:\?\S*?)?:\d+(?::\d+)?$"),
    ("node", "at ", rf"{_AT}.*(?:\((?:<anonymous>|native|index \d+)\)|\bnode:\S+:\d+\)?)(?: {{)?$"),
    ("browser", "@", r"^\s*(?P<symbol>[^\s@]+)(?: @ |@)(?P<path>\S+\.[jt]sx?)(?:\?\S*?)?:\d+(?::\d+)?$"),
    ("ruby", ":in ", r"^\s*(?:from |# )?(?P<path>\S+):\d+:in [`'](?P<symbol>[^']+)'(?P<error>: .*)?$"),
    ("go", ".go:", r"^\s+(?P<path>\S*/\S+\.go):\d+(?: \+0x\w+.*)?$"),
    ("rust", "::", r"^\s*\d+: +(?:0x\w+ - )?(?P<symbol>[^\s:]+::\S+|<.+>::\S+)$"),
)
"""Each form of a frame has a mark that its lines have, so that prose pays for compiling no pattern."""
_HEADINGS = ("Traceback (most recent call last):", "stack backtrace:")


def split(text: str) -> tuple[str, list[Frame]]:
    """Return a text without its frames and their source, and the frames with the innermost first."""
    kept: list[str] = []
    frames: list[Frame] = []
    source_depth, rust_symbol, after_frame = None, "", 0
    for line in text.splitlines():
        depth = len(line) - len(line.lstrip())
        form, parts = _parse(line.rstrip())
        if not form:
            # Python shows the source under each frame.
            if source_depth is None or depth <= source_depth:
                source_depth = None
                kept.append("" if line.strip() in _HEADINGS else line)
            continue
        path, symbol = parts.get("path") or "", parts.get("symbol") or rust_symbol
        rust_symbol = symbol if form == "rust" else ""
        source_depth = depth if form == "python" else None
        if form == "pytest":
            symbol = _pop_source(kept, after_frame)
        elif form == "go" and kept and (kept[-1].endswith(")") or kept[-1].startswith("created by ")):
            symbol = kept.pop().rpartition("(")[0]
        elif form == "java":
            package = symbol.rpartition("/")[2].split(".")[:-2]
            path = "/".join([*package, path])
        if path:
            frame = path, re.split("[.#: ]", symbol)[-1]
            frames.insert(0 if form in ("python", "pytest") else len(frames), frame)
        if error := parts.get("error"):
            kept.append(error)
        after_frame = len(kept)
    return "\n".join(kept), frames


def _parse(line: str) -> tuple[str, dict[str, str | None]]:
    """Return the form of the frame on a line and its parts, or nothing if the line is no frame."""
    if len(line) <= _MAX_LINE and (":" in line or "line " in line or line.endswith(")")):
        for form, mark, pattern in _FORMS:
            if mark in line and (found := re.search(pattern, line)):
                return form, found.groupdict()
    return "", {}


def _pop_source(lines: list[str], earliest: int) -> str:
    """Remove the function that pytest lists above a frame, but not its error, and return its name."""
    start = len(lines)
    while start > earliest and lines[start - 1][:4].strip() in ("", ">", "E"):
        start -= 1
    source = lines[start:]
    if not any(line.startswith(">   ") for line in source):
        return ""
    lines[start:] = [line[1:] for line in source if line.startswith("E ")]
    found = re.search(r"\bdef (\w+)", "\n".join(source))
    return found[1] if found else ""
