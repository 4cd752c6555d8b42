"""Reads what `gh api` and `glab api` ask of their service."""

import re

from stilltrue.base.records import NamedTuple
from stilltrue.shell import Run
from stilltrue.shell.options import Options

_API = """X|method= f|raw-field= F|field= H|header= input= q|jq= t|template= p|preview= cache= hostname=
    output= i|include paginate slurp silent verbose"""


class ApiRequest(NamedTuple):
    method: str
    endpoint: str
    query: str
    """The text of a GraphQL request, as far as it is known."""
    only_reads: bool


def of_api(run: Run) -> ApiRequest:
    """Read a run whose first argument is `api`."""
    options = Options(_API, run.details[1:])
    fields = options.values("f", "F")
    implied = "POST" if fields or options.has("input") else "GET"
    method = next((arg.known_text.upper() for arg in reversed(options.values("X"))), implied)
    endpoint = next((arg.value or arg.sketch for arg in options.operands), "")
    queries = [arg for arg in fields if arg.known_text.startswith("query=")]
    query = " ".join((arg.value or arg.sketch or arg.start).removeprefix("query=") for arg in queries)
    # An id in the path, as in `repos/a/b/pulls/$n`, is too common to ask about for being unquoted.
    words = [arg for arg in run.details if not (arg in options.operands and "/" in arg.start)]
    is_plain = (
        not any(arg.splits for arg in words)
        and not any(arg.value is None and not arg.start for arg in (*options.operands, *fields))
        and not (options.unlisted or options.has("input", "hostname") or "://" in endpoint)
        and not any(arg.known_text.partition("=")[2].startswith("@") for arg in options.values("F"))
        and not any("override" in arg.known_text.lower() for arg in options.values("H"))
    )
    if endpoint.strip("/") == "graphql":
        reads = query.lstrip().startswith(("{", "query")) and not re.search(r"\bmutation\b", query)
    else:
        reads = method in ("GET", "HEAD")
    return ApiRequest(method, endpoint, query, is_plain and reads)
