"""Reads which occasions a prompt asks for, such as a commit or a new option."""

from collections.abc import Iterator
from itertools import takewhile

from stilltrue.memory import occasions

MAX_ASKED = 400
"""The rest of a prompt was probably pasted, and would share a word with any memory."""
VERIFY = "verify"
"""This stands for whichever checks the project has."""
_MAX_OCCASIONS = 12
_MAX_CHARACTERS = 20_000
_POLITE = frozenset(
    """
    please pls can could would will you we i how do does should to let's lets now ok okay also just first next
    finally go ahead want need i'd like help me what's what is the way best command time so then and one
    """.split()
)
_VERBS = {
    "commit": "commit",
    "amend": "commit",
    "push": "push",
    "release": "release",
    "publish": "release",
    "deploy": "deploy",
    "redeploy": "deploy",
    "lint": "lint",
    "reformat": "lint",
    "typecheck": "types",
    "type-check": "types",
    "regenerate": "generate",
    "rebuild": "build",
}
_OBJECTS = frozenset(
    """
    this that it these those them the a all both my our what everything changes to with now please up directly
    """.split()
)
"""After one of those verbs, these show that it is one: "push this", but not "push notifications"."""
_RUNNERS = ("npm", "pnpm", "yarn", "bun", "mise", "cargo", "gradle", "mvn")
_OTHER_OBJECTS = frozenset("transaction lock connection event message offset value item".split())
_RUN = "run rerun re-run execute"
_ADD = "add create write make generate"
_VERSION = "1.0"
_REQUESTS = (
    (_RUN, "tests test suite specs", "test"),
    ("fix", "tests suite specs failing flaky", "test"),
    (f"{_RUN} fix", "lint linter linters linting formatter", "lint"),
    (f"{_RUN} fix", "typecheck typechecker type-check checker mypy", "types"),
    ("force", "push", "push"),
    ("format", "code everything files repo", "lint"),
    ("build rebuild", "docs documentation", "docs"),
    (f"{_RUN} fix", "build", "build"),
    ("build", "project wheel wheels sdist package image binary it", "build"),
    (f"{_ADD} {_RUN} apply squash", "migration migrations", "migration"),
    ("migrate", "database db schema", "migration"),
    (
        "add update upgrade bump remove drop pin install bring",
        "dependency dependencies dep deps",
        "dependency",
    ),
    ("cut prepare prep make tag ship create draft put", "release", "release"),
    ("cut prepare prep tag ship put get release publish", f"{_VERSION} version", "release"),
    ("bump", "version", "release"),
    ("open create make raise submit send prepare draft put", "pr pull mr review", "push"),
    ("create make start cut", "branch", "branch"),
    ("make create write", "commit", "commit"),
    ("add update write", "changelog", "changelog"),
    ("add create write needs", "test tests", "new-test"),
    ("add create write", "docs documentation guide", "new-doc"),
    ("add create", "module", "new-source"),
)
"""Each row has verbs, the nouns that may follow within a few words, and the occasion that they ask for."""
_INTRODUCE = frozenset("add create introduce implement expose support provide write new".split())
_ENDS_NAME = frozenset(
    """
    to for that which in on of with so called named like from as when where if by at into under using is
    """.split()
)
_THE_WORK = frozenset("this it that everything all my our the change changes fix work works locally".split())


def of_prompt(text: str) -> list[str]:
    """Return the occasions that a prompt asks for. Only a request counts, and not a word in passing."""
    clauses = list(_clauses(text))
    found = [each for verb, *rest in clauses for each in _asked(verb, rest) or _added(verb, rest)]
    if len(text) <= MAX_ASKED:
        # To say that "npm run lint fails" is to ask for it to be run.
        for words in clauses:
            starts = [at for at, word in enumerate(words) if word in _RUNNERS]
            for at in starts:
                found += occasions.of_command(words[at : at + (3 if "run" in words[at : at + 2] else 2)])[:1]
    return list(dict.fromkeys(found))[:_MAX_OCCASIONS]


def _asked(verb: str, rest: list[str]) -> list[str]:
    near = [_VERSION if _is_version(word) else word for word in rest[:5]]
    # In "add a flag to the tests", the tests are not what is added.
    near = near[: next((at for at, word in enumerate(near) if word in ("to", "in", "of", "that")), 5)]
    if verb in _RUN.split() and (found := occasions.of_command(occasions.unwrapped([verb, *rest]))):
        return found
    if verb == "cover" and not {"test", "tests"}.isdisjoint(rest):
        return ["new-test"]
    ends_in_changelog = rest[-1:] == ["changelog"] and not {"in", "into", "to"}.isdisjoint(rest[-3:])
    if verb in ("add", "put", "note", "mention") and ends_in_changelog:
        return ["changelog"]
    if _asks_to_verify(verb, rest):
        return ["test" if verb == "test" else VERIFY]
    for verbs, nouns, occasion in _REQUESTS:
        if verb in verbs.split() and not set(nouns.split()).isdisjoint(near):
            return [occasion]
    if verb in ("bump", "upgrade", "unpin") and rest:
        is_of_project = rest[0] == "to" or _is_version(rest[0])
        return ["release"] if is_of_project else [] if rest[0] == "the" else ["dependency"]
    if verb in ("update", "pin", "allow", "require") and any(map(_is_version, rest[1:4])):
        return ["dependency"]
    is_verb = not rest or (rest[0] in _OBJECTS and _OTHER_OBJECTS.isdisjoint(near))
    return [_VERBS[verb]] if verb in _VERBS and is_verb else []


def _asks_to_verify(verb: str, rest: list[str]) -> bool:
    """Tell "verify this" and "make sure it passes" from "verify the signature" and "make sure to pass it"."""
    if verb in ("ensure", "check", "verify", "confirm") or (verb, *rest[:1]) == ("make", "sure"):
        outcome = list(takewhile(lambda word: word not in _ENDS_NAME or word in ("that", "is"), rest))
        if outcome[-1:] in (["pass"], ["passes"], ["passing"], ["green"]):
            return True
    if verb in _RUN.split():
        return "checks" in rest[:3]
    what = list(takewhile(lambda word: word not in ("before", "after"), rest))
    return verb in ("verify", "validate", "test") and bool(what) and _THE_WORK.issuperset(what)


def _added(verb: str, rest: list[str]) -> list[str]:
    """Return the occasion of adding what a clause asks for, as in "add a timeout option to the client"."""
    if verb not in _INTRODUCE:
        return []
    name = list(takewhile(lambda word: word not in _ENDS_NAME, rest[:7]))
    nouns = [word for word in name if word.isalpha() and word not in ("a", "an", "the", "new")]
    # The noun comes last, unless a name follows it as in "add the option timeout".
    found = [occasions.of_adding(word) for word in nouns[-1:]]
    if len(nouns) == 2 and occasions.of_adding(nouns[0]) in occasions.PUBLIC:
        found.append(occasions.of_adding(nouns[0]))
    if any(word.startswith("--") for word in name):
        found.append(occasions.of_adding("option"))
    return [each for each in found if each]


def _is_version(word: str) -> bool:
    return "." in word and word.removeprefix("v")[:1].isdigit()


def _clauses(text: str) -> Iterator[list[str]]:
    """Yield the words of each clause from its verb on. Fenced, indented and quoted lines were pasted."""
    lines = "\n".join(text[:_MAX_CHARACTERS].lower().replace("\u2019", "'").split("```")[::2]).split("\n")
    prose = "\n".join(line for line in lines if not line.startswith(("  ", "\t", ">", "$")))
    for mark in (". ", ", ", "; ", "? ", "! ", " and ", " then ", " & ", " + "):
        prose = prose.replace(mark, "\n")
    for clause in prose.split("\n"):
        words = [word for each in clause.split()[:20] if (word := each.strip("`\"'()?!,*").removesuffix("."))]
        while words and (words[0] in _POLITE or words[0] == "-"):
            del words[0]
        if words:
            yield words
