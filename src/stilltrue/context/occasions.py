"""Ranks the memories that are about an occasion, such as a commit, and reads which ones a prompt asks for."""

from collections.abc import Collection, Iterator, Sequence

from stilltrue.memory import occasions, tables
from stilltrue.memory.candidates import Candidate, Candidates
from stilltrue.memory.occasions import LIKELY

_VERIFYING = frozenset(("test", "lint", "types"))


def ranked(
    candidates: Candidates, wanted: Sequence[str], words: str = "", *, checks_first: bool = False
) -> list[Candidate]:
    """Return the memories that are about these occasions, best first. They have yet to be verified.

    The `words` of the prompt, the command or the path break ties. With `checks_first`, which is for prompts,
    testing and linting bring each memory of the kind `check` before the rest.
    """
    found = [each for _, each in scored(candidates, wanted, words)]
    if checks_first and not _VERIFYING.isdisjoint(wanted):
        checks = [each for each, _, _ in candidates.keyed(["kind:check"], "is a check")]
        order = {each.id: at for at, each in enumerate(found)}
        checks.sort(key=lambda each: order.get(each.id, len(order)))
        found = checks + [each for each in found if all(each.id != check.id for check in checks)]
    return found


def scored(candidates: Candidates, wanted: Collection[str], words: str) -> list[tuple[float, Candidate]]:
    """Return each memory that is at least likely to be about one of the occasions, with its score."""
    own = set(occasions.parts(words))
    best: dict[str, tuple[float, Candidate]] = {}
    for candidate, key, text in candidates.keyed([tables.occasion_key(each) for each in wanted], ""):
        _, occasion, sureness = key.split(":")
        shared = len(own.intersection(occasions.parts(text)))
        score = int(sureness) + shared / (shared + 2)
        if score >= LIKELY and score > best.get(candidate.id, (0,))[0]:
            best[candidate.id] = score, candidate._replace(why=f"is about {occasions.DOING[occasion]}")
    return sorted(best.values(), key=lambda row: -row[0])


# What a prompt asks for.

_MAX_CHARACTERS = 8000
_POLITE = frozenset(
    """
    please pls can could would will you we i how do does should to let's lets now ok okay also just first next
    finally go ahead want need i'd like help me what's what is the way best command time so great thanks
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
_RUN = "run rerun re-run execute"
_ADD = "add create write make generate"
_REQUESTS = (
    (f"{_RUN} fix", "tests test suite specs", "test"),
    (f"{_RUN} fix", "lint linter linters linting formatter formatting", "lint"),
    (f"{_RUN} fix", "typecheck typechecker type-check typing", "types"),
    ("format", "code everything files repo", "lint"),
    ("build rebuild", "docs documentation", "docs"),
    (f"{_RUN} fix", "build", "build"),
    ("build", "project wheel wheels sdist package image binary it", "build"),
    (f"{_ADD} {_RUN} apply squash", "migration migrations", "migration"),
    ("migrate", "database db schema", "migration"),
    ("cut prepare prep make do tag ship create draft", "release version", "release"),
    ("bump", "version", "release"),
    ("open create make raise submit send prepare draft", "pr pull mr", "push"),
    ("create make start cut", "branch", "branch"),
    ("make create write", "commit", "commit"),
    ("add update remove drop pin install", "dependency dependencies dep deps lockfile", "dependency"),
    ("add update write", "changelog", "changelog"),
    ("add create write", "test tests", "new-test"),
    ("add create write", "docs documentation page guide", "new-doc"),
    ("add create", "module", "new-source"),
)
"""Each row has verbs, the nouns that may follow within a few words, and the occasion that they ask for."""


def of_prompt(text: str) -> list[str]:
    """Return the occasions that a prompt asks for. Only a request counts, and not a word in passing."""
    found: list[str] = []
    for verb, *rest in _requests(text):
        near = rest[:5]
        asked = [
            each for verbs, nouns, each in _REQUESTS if verb in verbs.split() and {*near} & {*nouns.split()}
        ]
        if verb in _RUN.split():
            asked += occasions.of_command(rest)
        if not asked and verb in ("bump", "upgrade", "unpin"):
            asked = ["dependency"]
        found += asked[:1] or ([_VERBS[verb]] if verb in _VERBS else [])
    return list(dict.fromkeys(found))


def _requests(text: str) -> Iterator[list[str]]:
    """Yield the words of each clause from its verb on. Fenced, indented and quoted lines were pasted."""
    prose = "\n".join(text[:_MAX_CHARACTERS].lower().split("```")[::2])
    for line in prose.split("\n"):
        if line.startswith(("  ", "\t", ">", "$")):
            continue
        for mark in (". ", ", ", "; ", "? ", "! ", " and ", " then ", " & "):
            line = line.replace(mark, "\n")  # noqa: PLW2901
        for clause in line.split("\n"):
            words = [word for each in clause.split() if (word := each.strip("`\"'()?!,-*").removesuffix("."))]
            while words and words[0] in _POLITE | {"then", "and"}:
                del words[0]
            if words:
                yield words
