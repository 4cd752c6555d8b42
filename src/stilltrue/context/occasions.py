"""Ranks the memories that are about an occasion, such as a commit, and reads which ones a prompt asks for."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from stilltrue.memory import occasions, tables, terms
from stilltrue.memory.candidates import Candidate, Candidates
from stilltrue.memory.occasions import LIKELY

OTHER_TESTS = 2
"""This is the doubt about a trap of some tests at a run of some tests, which are probably others."""
_MAX_FOR_RARE = 3
_MAX_ASKED = 400
"""The rest of a prompt was probably pasted, and would share a word with any memory."""
_VERIFYING = frozenset(("test", "lint", "types"))
_INCLUDES = {
    "test": ("some-tests",),
    "new-source": ("code", "new-file"),
    "new-test": ("code", "new-file"),
    "new-doc": ("new-file",),
}
_WITH_MESSAGE = ("commit", "push")
"""The words of these are prose, which shares a word with anything."""
_USUAL = frozenset(
    "test spec run src lib app doc script add install save dev all fix check new file latest build".split()
)


def ranked(
    candidates: Candidates, wanted: Sequence[str], words: str = "", *, checks_first: bool = False
) -> list[Candidate]:
    """Return the memories that are about these occasions, best first. They have yet to be verified.

    The `words` of the prompt break ties. With `checks_first`, testing and linting bring each memory of the
    kind `check` before the rest.
    """
    found = [each for _, each in scored(candidates, dict.fromkeys(wanted, 0), words[:_MAX_ASKED])]
    if checks_first and not _VERIFYING.isdisjoint(wanted):
        checks = [each for each, _, _ in candidates.keyed(["kind:check"], "is a check")]
        order = {each.id: at for at, each in enumerate(found)}
        checks.sort(key=lambda each: order.get(each.id, len(order)))
        found = checks + [each for each in found if all(each.id != check.id for check in checks)]
    return found


def scored(
    candidates: Candidates, wanted: Mapping[str, int], words: str, runs: Collection[Sequence[str]] = ()
) -> list[tuple[float, Candidate]]:
    """Return the memories that are likely to be about one of the occasions, best first, with their scores.

    Each occasion has a doubt, which is taken from how surely a memory is about it. There is none if the
    memory shares a rare word with the `words`, such as a package's name. The `runs` only break ties.
    """
    doubts = {each: doubt for name, doubt in wanted.items() for each in _INCLUDES.get(name, ())} | {**wanted}
    found = candidates.keyed([tables.occasion_key(each) for each in doubts], "")
    words_of = {candidate.id: occasions.parts(text) for candidate, _, text in found}
    shared = _shared(words, runs, words_of) if found else {}
    languages = _languages(occasions.parts(words))
    phrases = [f" {' '.join(occasions.parts(' '.join(run)))} " for run in runs]
    best: dict[str, tuple[float, Candidate]] = {}
    for candidate, key, _ in found:
        _, occasion, sureness = key.split(":")
        its, count, doubt = words_of[candidate.id], shared[candidate.id], doubts[occasion]
        is_named = count > 0 and occasion not in _WITH_MESSAGE
        score: float = int(sureness) + ((doubt < OTHER_TESTS) if is_named else -doubt)
        if score < LIKELY or (languages and (named := _languages(its)) and languages.isdisjoint(named)):
            continue
        has_run = any(each in f" {' '.join(its)} " for each in phrases)
        score += is_named + count / (count + 4) + has_run / 4 - doubt / 8
        if score > best.get(candidate.id, (0,))[0]:
            best[candidate.id] = score, candidate._replace(why=f"is about {occasions.DOING[occasion]}")
    return sorted(best.values(), key=lambda row: -row[0])


def _shared(words: str, runs: Collection[Sequence[str]], words_of: Mapping[str, list[str]]) -> dict[str, int]:
    """Count the words that each memory shares with a call, apart from those that say nothing about it."""
    programs = {_stem(word) for run in runs for word in occasions.parts(" ".join(run))}
    telling = {_stem(word) for word in occasions.parts(words) if _is_telling(word)} - programs - _USUAL
    shared = {id: telling and telling.intersection(map(_stem, its)) for id, its in words_of.items()}
    rare = {word for word in telling if sum(word in each for each in shared.values()) <= _MAX_FOR_RARE}
    return {id: len(each & rare) for id, each in shared.items()}


def _languages(words: Sequence[str]) -> set[str]:
    return {occasions.LANGUAGES[word] for word in words if word in occasions.LANGUAGES}


def _is_telling(word: str) -> bool:
    is_ending = f".{word}" in occasions.SOURCE or word in ("md", "rst", "txt", "json", "toml")
    return len(word) > 1 and not (word.isdigit() or is_ending or word in terms.STOP_WORDS or word == "python")


def _stem(word: str) -> str:
    return word.removesuffix("s")[:7] if len(word) > 3 else word


# What a prompt asks for.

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
    ("add create write", "test tests", "new-test"),
    ("add create write", "docs documentation guide", "new-doc"),
    ("add create", "module", "new-source"),
)
"""Each row has verbs, the nouns that may follow within a few words, and the occasion that they ask for."""


def of_prompt(text: str) -> list[str]:
    """Return the occasions that a prompt asks for. Only a request counts, and not a word in passing."""
    clauses = list(_clauses(text))
    found = [each for verb, *rest in clauses for each in _asked(verb, rest)]
    if len(text) <= _MAX_ASKED:
        # To say that "npm run lint fails" is to ask for it to be run.
        for words in clauses:
            starts = [at for at, word in enumerate(words) if word in _RUNNERS]
            for at in starts:
                found += occasions.of_command(words[at : at + (3 if "run" in words[at : at + 2] else 2)])[:1]
    return list(dict.fromkeys(found))


def _asked(verb: str, rest: list[str]) -> list[str]:
    near = [_VERSION if _is_version(word) else word for word in rest[:5]]
    # In "add a flag to the tests", the tests are not what is added.
    near = near[: next((at for at, word in enumerate(near) if word in ("to", "in", "of", "that")), 5)]
    if verb in _RUN.split() and (found := occasions.of_command(occasions.unwrapped([verb, *rest]))):
        return found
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
