"""Finds the commit that last changed each line of a file."""

import re

from stilltrue.git.checkout import Checkout

_RUN_OF_LINES = re.compile(rb"^([0-9a-f]{40,64}) \d+ (\d+) (\d+)$", re.MULTILINE)


def commits_by_line(checkout: Checkout, path: str) -> dict[int, str]:
    """Return each committed line's commit, by the line's number. A change of white space does not count."""
    options = ("--incremental", "-w", "--no-textconv", "--ignore-revs-file=")
    output = checkout.run("blame", *options, "--", path, ok=(0, 128))
    return {
        number: commit.decode()
        for commit, first, count in _RUN_OF_LINES.findall(output)
        if commit.strip(b"0")
        for number in range(int(first), int(first) + int(count))
    }
