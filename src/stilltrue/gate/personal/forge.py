"""Gives a change through `gh api` or `glab api` its rule: the method and path, or the mutations' names."""

import re
from collections.abc import Sequence

from stilltrue.gate.catalog import requests
from stilltrue.gate.personal import NoSafeRuleError
from stilltrue.shell import Run
from stilltrue.shell.records import GAP, Arg

_BEFORE_AN_ID = "issues pulls merge_requests comments reviews notes discussions".split()
_STRING = r'(?s)""".*?"""|"(?:[^"\\]|\\.)*"'
# These fields make a review an approval, or close an issue.
_DECIDING_FIELD = r"(?:^|^-[fF]|field=)((?:event|state|state_event|base)=.*)"


def words_of(run: Run) -> list[str]:
    """Return the words after the program, for a run whose first argument is `api`. Raises NoSafeRuleError."""
    request = requests.of_api(run)
    if not requests.is_everyday(request):
        raise NoSafeRuleError("it changes something other than an issue, a pull request or their comments")
    if any(map(_hides_the_request, run.details)) or "://" in request.endpoint:
        raise NoSafeRuleError("what it sends, or where, cannot be told from the command")
    found = (re.search(_DECIDING_FIELD, arg.value or arg.sketch) for arg in run.details)
    fields = sorted({each[1] for each in found if each})
    is_query = request.endpoint.strip("/") == "graphql"
    words = ["graphql", *_mutations(request.query)] if is_query else [request.method, _path(request.endpoint)]
    if not words[-1] or any(GAP in word for word in (*words, *fields)):
        raise NoSafeRuleError("what it changes is known only when it runs")
    return ["api", *words, *fields]


def _hides_the_request(arg: Arg) -> bool:
    text = arg.known_text
    if arg.value is None and (not text or (arg.splits and "/" not in text)):
        return True
    return text.startswith(("--input", "--hostname")) or "override" in text.lower() or "=@" in text


def _path(endpoint: str) -> str:
    parts = endpoint.strip("/").split("/")
    if ".." in parts or set(endpoint) & set("?#"):
        raise NoSafeRuleError("its path is not a plain one")
    pairs = zip(["", *parts], parts, strict=False)
    return "/".join("ID" if before in _BEFORE_AN_ID and _is_id(part) else part for before, part in pairs)


def _is_id(part: str) -> bool:
    return part == GAP or bool(re.fullmatch(r"\d+|[0-9a-f]{40}", part))


def _mutations(query: str) -> Sequence[str]:
    """Return the names of a query's mutations, with what a review decides, or else one empty name."""
    bare = re.sub(_STRING, '""', query)
    names = sorted(set(re.findall(r"\b(\w++)[\s,]*+\([\s,]*+input\b", bare)))
    events = sorted({f"{key}={value}" for key, value in re.findall(r"\b(event|state)\s*:\s*(\w*)", bare)})
    if not names or GAP in bare or "#" in bare or re.search(r"\binput\s*:\s*\$", bare):
        return [""]
    return [*names, *events]
