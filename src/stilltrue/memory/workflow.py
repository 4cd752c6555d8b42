"""Reads which occasions a memory is about, when it is indexed, from its phrases and the commands in it.

The phrases are English, so in any other language a memory is known by its commands alone.
"""

import re
from collections.abc import Collection, Iterator
from functools import cache, lru_cache

from stilltrue.memory import occasions
from stilltrue.memory.occasions import CLEARLY, LIKELY, PERHAPS
from stilltrue.memory.record import Content
from stilltrue.memory.workflow_phrases import ADDITIONS, PHRASES, SOME_TESTS, TROUBLE

_MAX_CHARACTERS = 1500
_STEMS = {occasion: tuple(phrases.stems.split()) for occasion, phrases in PHRASES.items()}
_OF_GIT = "git|commit (?:messages?|subjects?)|pypi|npm|version|pull requests?|prs?"
_OF_RUNNING = rf"runs?|running|{TROUBLE}|needs?|requires?|rewrites?|reports?|before|after|pinned|--?[a-z]\S*"
_SCRIPT_FOLDERS = ("./", "scripts/", "script/", "bin/", "tools/")
_TOOLING = frozenset("scripts script tools bin ci hack noxfile setup tasks config build gulpfile".split())
_ENDS_NAME = r" (?:to|for|in|on|of|that|which|with|from|so|if|when|using|touching) | \("
_RIVALS = ("npm pnpm yarn bun", "pip uv poetry pipenv pdm")
_RULED_OUT = (
    r"(?<!\w)(?<!does )(?:never|not|don't|avoid|instead of|rather than) "
    r"(?P<verb>(?:use|using|run|running|call) )?(?:bare |plain |raw )?"
    r"(?P<commands>`?[\w-]+(?:(?:`?,? or |`?, |`?/| )`?[\w-]+){0,3})(?![\w-]|[:.]\w)"
)
_CHOSEN = r"(?:(?:^|[.;:] |always |only |we )use|(?:repo\w*|project) uses|package manager(?: is|:)) (\w+)"


def _is_product_code(path: str) -> bool:
    """Return whether a file is source, and not a script or a setting by which the work is done."""
    first = path.partition("/")[0].partition(".")[0]
    is_tooling = not first or first in _TOOLING or ".config." in path or path.endswith("conftest.py")
    return path.endswith(occasions.SOURCE) and not is_tooling


def occasions_of(content: Content, cited: Collection[str]) -> dict[str, int]:
    """Return the occasions that a memory is about, each with how surely, given the paths that it cites."""
    text = content.text[:_MAX_CHARACTERS].replace("\u2019", "'")
    plain = " ".join(text.lower().replace("`", "").split())
    worded = sorted(_by_phrases(plain))
    run = list(_by_commands(text, plain))
    found: dict[str, int] = {}
    named = [(each, CLEARLY) for each in (*_added(plain), *_avoided(text.lower(), plain))]
    for occasion, sureness in (*(row[1:] for row in worded), *run, *named):
        found[occasion] = max(sureness, found.get(occasion, 0))

    # A rule says first what it is about. The steps of a release are no rules for every commit.
    subject = next((occasion for _, occasion, sureness in worded if sureness == CLEARLY), "")
    if subject in ("release", "deploy"):
        found |= {each: PERHAPS for each in ("commit", "push", "changelog", "branch") if each in found}
    elif "changelog" in found or content.kind == "check":
        found |= {each: max(LIKELY, found.get(each, 0)) for each in ("commit", "push")}
        if subject == "changelog":
            found["commit"] = CLEARLY
    if found.get("new-test", 0) > max(PERHAPS, found.get("test", CLEARLY)):
        del found["test"]
    if content.kind == "check":
        return found
    if "test" in found and _search(SOME_TESTS, plain):
        found["some-tests"] = found.pop("test")

    # What cites the product's code describes the product, even where that is a tool for tests or for git.
    doubt = 0
    if cited and all(map(occasions.is_test, cited)):
        doubt = 1
    elif cited and all(map(_is_product_code, cited)):
        doubt = 1 if content.kind == "constraint" or (run and _search(TROUBLE, plain)) else 2
    return {occasion: sureness - doubt for occasion, sureness in found.items() if sureness > doubt}


def _by_phrases(plain: str) -> Iterator[tuple[int, str, int]]:
    """Yield where the text has a phrase of an occasion, that occasion, and how sure the phrase is."""
    hinted = {occasion for word in occasions.parts(plain) for occasion in _hinted_by(word)}
    for occasion in hinted:
        phrases = PHRASES[occasion]
        levels = {CLEARLY: phrases.clearly, LIKELY: phrases.likely, PERHAPS: phrases.perhaps}
        for sureness, patterns in levels.items():
            if match := _search(patterns, plain):
                if not _search(phrases.other_sense, plain) or _search(_OF_GIT, plain):
                    yield match.start(), occasion, sureness
                break


@lru_cache(maxsize=50_000)
def _hinted_by(word: str) -> tuple[str, ...]:
    """Return the occasions that have a stem with which a word starts."""
    return tuple([occasion for occasion, stems in _STEMS.items() if word.startswith(stems)])


def _added(plain: str) -> Iterator[str]:
    """Yield the occasion of adding each thing that a rule is for, as in "a new option or event needs"."""
    if not any(word in plain for word in ("new ", "add", "public ")):
        return
    for phrase in ADDITIONS:
        for match in _compiled(phrase).finditer(plain):
            things = re.split(_ENDS_NAME, match["things"])[0]
            for thing in re.split(",? (?:or|and) |, |/", things):
                if occasion := occasions.of_adding(thing.rpartition(" ")[2]):
                    yield occasion


def _avoided(text: str, plain: str) -> Iterator[str]:
    """Yield the occasion of each command that a rule forbids, or whose rival it chooses."""
    for match in re.finditer(_RULED_OUT, " ".join(text.replace("*", "").split())):
        for command in re.split(",? or |, |/", match["commands"]):
            program, *rest = command.replace("`", " ").split() or [""]
            is_quoted = command.startswith("`")
            is_word = program in occasions.ALSO_WORDS and not (is_quoted or match["verb"])
            if is_word or not (occasions.is_known(program) or program == "npx"):
                break
            is_open = is_quoted and command.count("`") == 1
            has_subcommand = is_open or program in ("git", "gh") or occasions.of_command([program, *rest[:1]])
            takes_one = program not in occasions.TOOLS
            yield occasions.of_avoiding([program, *rest] if has_subcommand and takes_one else [program])
    for chosen in re.findall(_CHOSEN, plain.replace("*", "")):
        for rivals in map(str.split, _RIVALS):
            if chosen in rivals:
                yield from (occasions.of_avoiding([each]) for each in rivals if each != chosen)


def _search(phrases: str, plain: str) -> re.Match[str] | None:
    return _compiled(phrases).search(plain) if phrases else None


@cache
def _compiled(phrases: str) -> re.Pattern[str]:
    pattern = "|".join(line.strip() for line in phrases.strip().split("\n"))
    pattern = pattern.replace("^", r"(?:^|(?<=[.;:] ))").replace("~", r"(?:[^\s,;]*[^\s,;.] ){0,3}")
    pattern = pattern.replace("…", r"(?:[^.;]|\.\S){0,120}?\b")
    return re.compile(rf"(?<!\w)(?:{pattern})(?!\w)")


def _by_commands(text: str, plain: str) -> Iterator[tuple[str, int]]:
    """Yield the occasions of the commands in a text. A program's bare name says less than a whole command."""
    for at, piece in enumerate(text.split("`")):
        is_quoted = at % 2 == 1
        words = [word.strip("'\"(),;:!?").removesuffix(".") for word in piece.split()]
        for start in range(len(words)):
            command = words[start:] if is_quoted and not start else _command_at(words, start)
            for occasion in occasions.of_command(command) if command else ():
                if (is_quoted and len(words) > 1) or _search(_OF_RUNNING, plain):
                    yield occasion, CLEARLY
                else:
                    yield (
                        occasion,
                        PERHAPS if occasion == "test" and command[0] in occasions.TOOLS else LIKELY,
                    )


def _command_at(words: list[str], start: int) -> list[str]:
    """Return the command that starts at a word of a sentence, if one does."""
    word, before = words[start], words[start - 1].lower() if start else ""
    if word.startswith(_SCRIPT_FOLDERS) or word.endswith(".sh"):
        return [word]
    if word in occasions.ALSO_WORDS:
        # "Run make lint" and "go test" are commands, and "make tests pass" is none.
        is_command = before in ("run", "with") or words[start + 1 : start + 2] in (["test"], ["build"])
        return words[start : start + 2] if is_command else []
    if word.lower() in occasions.TOOLS and word.lower() not in occasions.ALSO_WORDS:
        return [
            word.lower(),
            *(words[start + 1 : start + 3] if words[start + 1 : start + 2] == ["-e"] else ()),
        ]
    if word in occasions.RUNNERS or word in ("git", "gh"):
        is_longer = word == "gh" or words[start + 1 : start + 2] in (["run"], ["mod"])
        return words[start : start + (3 if is_longer else 2)]
    return []
