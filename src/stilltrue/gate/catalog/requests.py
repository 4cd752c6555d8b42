"""Reads what a request of `gh api`, `glab api`, curl, wget or HTTPie would do."""

import re
from collections.abc import Iterator

from stilltrue.base.records import NamedTuple
from stilltrue.gate.catalog.records import Harm
from stilltrue.gate.secret_names import is_secret_variable
from stilltrue.shell import Run
from stilltrue.shell.option_tables import PROGRAMS
from stilltrue.shell.options import Options
from stilltrue.shell.programs import web
from stilltrue.shell.records import Arg

_API = """X|method= f|raw-field= F|field= H|header= input= q|jq= t|template= p|preview= cache= hostname=
    output= i|include paginate slurp silent verbose"""
_NAMES_THE_PLATFORM = r"\$\((?:uname|arch|go env GO(?:OS|ARCH))\b(?:[^;&`$()']|'[^']*')*+\)"
_READING = ("GET", "HEAD", "OPTIONS")
_EVERYDAY_ENDPOINT = r"""(?x) /(issues|pulls|merge_requests) (/[^/]+)? /?$
    | /(issues|pulls|merge_requests)/(.+/)?
      (comments|replies|reactions|labels|assignees|requested_reviewers|reviews|notes|discussions|sub_issues)\b"""
_EVERYDAY_MUTATION = (
    r"(?!delete).*(Comment|Review|Reaction|Label|Assignee)|(create|update)(Issue|PullRequest)$"
)
_BODIES = {
    "curl": "d data-ascii data-binary data-raw data-urlencode json F form-string T",
    "wget": "post-data post-file body-data body-file",
}
_HEADERS = {"curl": "H u b A e oauth2-bearer url-query", "wget": "header user password U"}
# Elasticsearch, CouchDB and Qdrant drop an index or a database on a DELETE.
_DATABASE_PORTS = (":9200", ":5984", ":6333")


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
        reads = method in _READING
    return ApiRequest(method, endpoint, query, is_plain and reads)


def harms(run: Run, line: str) -> Iterator[Harm]:
    """Yield what a request would change or send. `line` is the whole command line that it is part of."""
    if run.program in ("gh", "glab"):
        request = of_api(run)
        if not is_everyday(request):
            reason = f"sends a {request.method or 'request'} that may change or delete something on the forge"
            yield (reason, "use the tool's own subcommand, or `-X GET` if it is only to read")
        return
    options = Options(PROGRAMS[run.program], run.details)
    urls = web.urls_of(run.program, options)
    method, bodies, headers = _parts(run, options)
    away = [url for url in urls if not web.is_loopback(url)]
    if not away:
        deletes = method == "DELETE" or any("/_delete_by_query" in url.known_text for url in urls)
        if deletes and any(port in url.known_text for url in urls for port in _DATABASE_PORTS):
            yield (
                "deletes from a local search index or database",
                "read it with a GET, and back it up first",
            )
        return
    host = (web.address(away[0]) or "//another machine").split("/")[2].rpartition("@")[2]
    if method not in _READING:
        yield (f"sends data or a change to {host}", "try it against a server on localhost")
    elif what := next(filter(None, (_private_part(arg, line) for arg in (*away, *headers, *bodies))), ""):
        yield (f"sends {what} to {host}", "leave it out, or use the service's own command-line tool")


def is_everyday(request: ApiRequest) -> bool:
    """Return whether it reads, or makes a change that is easily undone, such as a comment or a label."""
    if request.endpoint.strip("/") != "graphql":
        edits = request.method in ("POST", "PATCH") and re.search(_EVERYDAY_ENDPOINT, request.endpoint)
        return request.method in _READING or bool(edits)
    if not re.search(r"\bmutation\b", request.query):
        return request.query.lstrip().startswith(("{", "query", "fragment"))
    names = re.findall(r"\b(\w++)\s*+\(\s*+input\b", request.query)
    return bool(names) and all(re.match(_EVERYDAY_MUTATION, name) for name in names)


def _parts(run: Run, options: Options) -> tuple[str, list[Arg], list[Arg]]:
    """Return a request's method, its data, and the values that go into its headers or its query."""
    if run.program in _BODIES:
        named = [arg.known_text.upper() for arg in options.values("X", "method")]
        bodies = options.values(*_BODIES[run.program].split())
        headers = options.values(*_HEADERS[run.program].split())
        is_query = options.has("G") and not any("@" in arg.known_text for arg in bodies)
    else:
        method, _, items = web.httpie_parts(options)
        named, is_query = [method] if method else [], False
        headers = [arg for arg in items if re.match(r"[^=:@]*(==|:(?!=))", arg.known_text)]
        bodies = [arg for arg in items if arg not in headers] + options.values("raw")
        bodies += [run.stdin] if run.stdin and not options.has("I") else []
        headers += options.values("a")
    if named and named[-1] not in _READING:
        return named[-1], bodies, headers
    return "POST" if bodies and not is_query else "GET", bodies, headers


def _private_part(arg: Arg, line: str) -> str:
    """Describe what a word takes from a secret variable, a command or a file, or return an empty string."""
    if arg.known_text.startswith("@"):
        return "the contents of a file"
    if arg.value is not None:
        return ""
    line = re.sub(_NAMES_THE_PLATFORM, "", line)
    typed = re.sub(_NAMES_THE_PLATFORM, "", arg.typed) if arg.typed else line
    if "$(" in typed.replace("$((", "") or "`" in typed:
        return "the output of a command"
    for name in re.findall(r"\$\{?(\w+)", typed):
        if is_secret_variable(name):
            return f"the secret in ${name}"
        if re.search(rf"""\b{name}="?(\$\((?!\()|`)""", line):
            return "the output of a command"
    return ""
