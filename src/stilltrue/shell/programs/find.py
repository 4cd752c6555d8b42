"""Follows find, which can run commands and delete what it finds."""

from stilltrue.shell.find_expression import RUNS, Search, Term
from stilltrue.shell.invocation import Invocation
from stilltrue.shell.programs.wrappers import name_as_argument, replace_marker
from stilltrue.shell.records import DELETES, Arg

_WRITES = ("-fprint", "-fprint0", "-fprintf", "-fls")


def follow(call: Invocation) -> None:
    search = Search(call.args)
    for term in search.terms:
        if term.name in RUNS:
            _exec(call, term, search)
        elif term.name == "-delete":
            listings = search.reached(term)
            targets = [Arg(None, listings=listings)] if listings else search.roots
            call.writes(*targets, tree=not listings, loss=DELETES)
        elif term.name in _WRITES:
            call.writes(*term.words)
    if search.is_unclear:
        call.distrust("an unknown argument may make find run a command or delete files")


def _exec(call: Invocation, action: Term, search: Search) -> None:
    """Record the command of an -exec action. A found path begins with a root, so it is no option."""
    listings, folders = search.reached(action), call.folders
    start = min("" if root.pattern else root.known_text[:1] for root in search.roots)
    if action.name.endswith("dir"):
        start, folders = "./", (None,)
        roots = [(each, path) for each in listings for path in call.found.paths(each.root, call.folders)]
        listings = tuple(each._replace(root=Arg(path)) for each, path in roots)
    call.stdin = None
    name = Arg(None, start, listings=listings)
    call.runs(replace_marker(name_as_argument(call, action.words, "{}", name), "{}", name), folders)
