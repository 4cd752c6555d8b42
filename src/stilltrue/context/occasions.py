"""Ranks the memories that are about an occasion, such as a commit or what a prompt asks for."""

from collections.abc import Collection, Mapping, Sequence

from stilltrue.base import globs
from stilltrue.context.reply import ReplyBuilder
from stilltrue.memory import occasions, tables, terms
from stilltrue.memory.candidates import Candidate, Candidates
from stilltrue.memory.model import Memory
from stilltrue.memory.occasions import LIKELY

OTHER_TESTS = 2
"""This is the doubt about a trap of some tests at a run of some tests, which are probably others."""
_MAX_FOR_RARE = 3
MAX_VERIFIED = 16
_ELSEWHERE, _UNKNOWN, _HERE = range(3)
_VERIFYING = frozenset(("test", "lint", "types"))
_INCLUDES = {
    "test": ("some-tests",),
    "new-source": ("code", "new-file"),
    "new-test": ("code", "new-file"),
    "new-doc": ("new-file",),
    **dict.fromkeys(occasions.PUBLIC, (occasions.of_adding("api"), occasions.of_adding("feature"))),
}
_WITH_MESSAGE = ("commit", "push")
"""The words of these are prose, which shares a word with anything."""
_USUAL = frozenset(
    """
    test spec run src lib app pkg cmd internal doc script add install save dev all fix check new file latest
    build
    """.split()
)
_OWN_FOLDERS = {
    "test": "test tests spec specs e2e",
    "new-test": "test tests spec specs e2e",
    "docs": "doc docs",
    "new-doc": "doc docs",
    "dependency": "requirements",
    "migration": "migrations migrate versions",
    "commit": "changelog changes",
    "release": "github changelog changes",
    "deploy": "deploy infra k8s helm terraform github",
}
"""A command for the whole repository is within a scope that has one of these words."""


def for_prompt(reply: ReplyBuilder, text: str) -> tuple[list[Candidate], list[Candidate]]:
    """Return the checks that a prompt asks for, and the rules for what it asks, each with the best first."""
    from stilltrue.context import requests  # The hooks of a tool do without its tables.

    asked = requests.of_prompt(text)
    if not asked:
        return [], []
    words, candidates = text[: requests.MAX_ASKED], reply.candidates
    wanted = ["test" if each == requests.VERIFY else each for each in asked]
    jobs = _VERIFYING if requests.VERIFY in asked else _VERIFYING.intersection(asked)
    rules = [each for _, each in scored(candidates, dict.fromkeys(wanted, 0), words)]
    checks = _checks(candidates, jobs, words) if jobs else []

    named = [word.strip("`'\"(),:?!").rstrip(".") for word in words.split() if "/" in word]
    paths = [path for path in named if candidates.tree.exists(path)] or [*reply.state.written]
    fits = {
        each.id: _fit(memory, words, paths or reply.window.paths, wanted, is_sure=bool(paths))
        for each in (*checks[:MAX_VERIFIED], *rules[:MAX_VERIFIED])
        if (memory := candidates.verify(each))
    }
    for each in (*checks, *rules):
        if fits.get(each.id) == _ELSEWHERE:
            reply.pass_over(each.id, f"{each.why}, but its scope is elsewhere")
    checks, rules = ([each for each in found if fits.get(each.id)] for found in (checks, rules))
    checks = [each for each in checks if fits[each.id] == _HERE] or checks
    rules = [each for each in rules if all(each.id != check.id for check in checks)]
    return checks, sorted(rules, key=lambda each: -fits[each.id])


def _checks(candidates: Candidates, jobs: Collection[str], words: str) -> list[Candidate]:
    """Return the checks that are for one of these jobs, and then those that name no job."""
    every = {each.id: each for each, _, _ in candidates.keyed(["kind:check"], "is a check")}
    if not every:
        return []
    wanted = dict.fromkeys(sorted(jobs), 0)
    for_jobs = [every[each.id] for _, each in scored(candidates, wanted, words) if each.id in every]
    others = [tables.occasion_key(each) for each in occasions.DOING if each not in _WITH_MESSAGE]
    with_job = {each.id for each, _, _ in candidates.keyed(others, "")}
    return for_jobs + [each for id, each in every.items() if id not in with_job]


def _fit(memory: Memory, words: str, paths: Collection[str], wanted: Sequence[str], *, is_sure: bool) -> int:
    """Return how well a memory's scope fits the work that a prompt asks for. The paths may be a guess."""
    if not memory.scope or globs.any_overlap(memory.scope, paths) or is_for_all(memory.scope, wanted):
        return _HERE
    folders = set(occasions.parts(" ".join(memory.scope))) - _USUAL
    if any(_is_telling(word) for word in folders.intersection(occasions.parts(words))):
        return _HERE
    # A rule for an addition is often scoped to the files that must change with it, such as the docs.
    is_addition = any(each.startswith(occasions.ADDING) for each in wanted)
    return _ELSEWHERE if is_sure and not is_addition else _UNKNOWN


def is_for_all(scope: Collection[str], wanted: Sequence[str]) -> bool:
    """Return whether a scope has the files of an occasion itself, such as `tests/**` for a test run."""
    own = {word for each in wanted for word in _OWN_FOLDERS.get(each, "").split()}
    return any(
        "/" not in glob.removeprefix("**/") or not own.isdisjoint(occasions.parts(glob)) for glob in scope
    )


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
        # That a command is the wrong one matters more than how to run it.
        score += 2 * occasion.startswith(occasions.AVOIDED)
        score += is_named + count / (count + 4) + has_run / 4 - doubt / 8
        if score > best.get(candidate.id, (0,))[0]:
            best[candidate.id] = score, candidate._replace(why=f"is about {occasions.described(occasion)}")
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
