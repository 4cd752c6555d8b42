"""Ruby: Gemfile and Gemfile.lock."""

import re
from collections.abc import Iterator

from stilltrue.citations.manifests.formats import clauses


def gemfile(text: str, name: str) -> Iterator[str]:
    """A Gemfile is a program; only the literal arguments of `gem` are read."""
    code = re.sub(r"(?m)(?:^|[ \t])#.*", "", text).replace("'", '"')
    for call in re.finditer(rf'\bgem[ \t(]\s*"{re.escape(name)}"((?:\s*+,[\s\[]*+"[^"\n]*")*)', code):
        yield clauses(call[1].replace('"', "").replace("[", ""))


def lock(text: str, name: str) -> Iterator[str]:
    if re.search(r"(?m)^[^A-Z\s]", text):
        raise ValueError("not the heading of a section")
    # Locked gems are indented by four spaces. What follows a hyphen is the platform.
    yield from re.findall(rf"(?m)^    {re.escape(name)} \(([^)\s-]+)", text)
