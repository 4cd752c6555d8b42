"""Reads which occasions a memory is about, from its wording, when it is indexed.

A word alone says little: "commit" may be a transaction's, and most facts have "test" somewhere. So each
occasion has phrases that only a rule about the work would use. They are English. In any other language a
memory is known by the commands that it quotes.
"""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from stilltrue.memory import occasions
from stilltrue.memory.occasions import CLEARLY, LIKELY, PERHAPS
from stilltrue.memory.record import Content

_MAX_CHARACTERS = 1500


class _Signs(NamedTuple):
    stems: str
    """A text must have a word that starts with one of these, or the patterns are not even compiled."""
    clear: str
    likely: str = ""
    other_sense: str = ""
    """With this in the text, what was only likely is not."""


# In the patterns, `~` stands for up to three words, and `…` for any part of one clause.
_BEFORE = r"(?:before|after|when|whenever|prior to) (?:you |we |each |every |any |an? |the )*"
_RULE = r"(?:must|should|needs?|requires?|never|always|only|not|have to|has to|go(?:es)?|gets?|belongs?)"
_NEW = r"(?:new|(?:add|adding|create|creating) (?:an?|another)|every|each|all)"
_TESTS = r"(?:tests?|specs?|suite|test_\w+|\w+_test|\w+\.(?:test|spec))"
_TROUBLE = (
    r"(?:flak[ey]\w*|hangs?|fails?|failing|failures?|times? out|slow|skipped|skips?|crash\w*|intermittent\w*|"
    r"segfaults?|errors? out)"
)
_PULL = r"(?:prs?|pull requests?|merge requests?)"
_DEPENDENCY = r"(?:dependenc(?:y|ies)|deps?)"
_SIGNS = {
    "test": _Signs(
        "test spec suite flak coverage snapshot",
        rf"(?:re-?)?run(?:ning)? ~{_TESTS}|{_TESTS} (?:are |is |must be )?(?:only )?(?:run|runs)|test runs?"
        rf"|{_TESTS} ~{_TROUBLE}|flak[ey]\w* ~{_TESTS}|{_TESTS}…flak[ey]\w*",
        rf"(?:tests|suite) (?:\w+ )?(?:needs?|requires?|takes?|expects?|assumes?|depends?|binds?|hits?)"
        rf"|(?:tests|suite)…{_TROUBLE}|coverage…(?:\d+ ?%|fails?|gate|threshold)|flaky|{_TROUBLE}…(?:tests|suite)",
    ),
    "lint": _Signs(
        "lint format reformat",
        rf"run(?:ning)? ~(?:lint\w*|formatter)|(?:lint\w*|formatter) ~(?:{_TROUBLE}|rewrites?|complains?)"
        r"|(?:code|files|sources?) (?:is|are) (?:auto-?)?formatted|formatting is|(?:not|never) reformat",
        r"lint(?:s|ers?|ing)?|reformat\w*|format (?:the )?code",
    ),
    "types": _Signs("type typing", r"type[ -]?check\w*", r"type: ?ignore"),
    "build": _Signs(
        "build built rebuil compil recompil",
        rf"{_BEFORE}(?:building|build|compiling)|(?<!docs )(?<!doc )builds? (?:\w+ )?(?:{_TROUBLE}|needs?|"
        r"requires?|breaks?)|(?:build|building|built) ~(?:wheels?|sdists?|binar(?:y|ies)|images?|extensions?)",
        r"rebuild\w*|recompile|(?<!docs )(?:the|a|clean|production|release) build|build (?:with|from|step|output)",
    ),
    "docs": _Signs(
        "doc sphinx",
        r"(?:docs?|documentation|sphinx) (?:\w+ )?(?:builds?|built)|build(?:s|ing)? ~(?:docs|documentation)",
    ),
    "generate": _Signs(
        "generat regenerat codegen autogenerat",
        r"regenerat\w+|codegen|code generat\w+|(?:is|are) (?:auto-?)?generated…(?:edit\w*|hand)",
        r"(?:auto-?)?generated (?:code|files?|from|by)",
    ),
    "install": _Signs(
        "install venv virtualenv clone checkout",
        rf"editable install|{_BEFORE}installing|fresh (?:clone|checkout|venv|virtualenv)",
        r"install ~(?:dependencies|deps|extras?|project|requirements)",
    ),
    "dependency": _Signs(
        "dep lock requirements pin bump upgrad third",
        rf"(?:add\w*|new|bump\w*|upgrad\w+|updat\w+|pin\w*|chang\w+|remov\w+|no|zero) ~{_DEPENDENCY}"
        rf"|{_DEPENDENCY} (?:bumps?|updates?|upgrades?|changes?|(?:are|is) (?:pinned|managed|declared|locked|added))"
        r"|lock ?files?|\w+[.-]lock",
        rf"(?:runtime|optional|dev|hard|required|third-party) {_DEPENDENCY}|{_DEPENDENCY} ~{_RULE}"
        r"|pinned (?:to|at|below|in|exactly)|(?:not|never) (?:bump|upgrade)|requirements\S*\.(?:txt|in)|upper bounds?",
        r"inject\w*|fixtures?",
    ),
    "migration": _Signs(
        "migrat schema",
        rf"(?:{_NEW}|run|running|writ\w+|generat\w+|edit\w*|squash\w*|appl\w+|needs?) ~migrations?(?! guide)"
        rf"|migrations? (?:files? )?(?:{_RULE}|are|is|run|live)|{_BEFORE}migrating",
        r"migrations?(?! guide)|schema changes?",
    ),
    "branch": _Signs(
        "branch",
        r"branch names?|name ~branch(?:es)?|branch(?:es)? (?:are|is) (?:named|prefixed|cut|created)"
        r"|branch (?:off|from)|(?:create|start|cut) (?:an? |the )?(?:new |feature )?branch",
        r"(?:feature|topic|fix|new) branch(?:es)?",
    ),
    "commit": _Signs(
        "commit sign",
        r"commit (?:messages?|subjects?|titles?|bod(?:y|ies)|summar\w+|headers?)|conventional[ -]commits?"
        rf"|{_BEFORE}committing|before (?:you |each |every |any |a )*commit|signed-off-by|sign(?:ed)?[ -]off…commits?"
        r"|(?:never|not|always|n't) (?:be |get )?commit(?:ted)?|(?:same|separate|own|single|one) commit"
        rf"|^commits (?:{_RULE}|are|use|follow)|(?:every|each) commit {_RULE}|(?:keep|sign|squash) ~commits",
        r"^commit|(?:and|then|,) commit (?:the|it|them|both)|(?:is|are|be) committed|pre-commit hooks?",
        r"transactions?|rollback|rolls? back|database|db|sql\w*|offsets?|kafka|flush\w*|orm",
    ),
    "push": _Signs(
        "pr pull push merge",
        rf"{_BEFORE}(?:pushing|push)|(?:never|not|n't) (?:force[ -])?push|force[ -]push\w*"
        rf"|(?:open\w*|creat\w+|submit\w*|send\w*|every|each|keep) ~{_PULL}|^{_PULL}"
        rf"|{_PULL} (?:titles?|descriptions?|bod(?:y|ies)|templates?|targets?|are|is|against|{_RULE})",
        rf"{_PULL}(?! ?#?\d| number)|push(?:es|ed|ing)? (?:directly |straight )?to (?:main|master|origin)|squash-merged?",
        r"stack|queue|context|notifications?",
    ),
    "release": _Signs(
        "releas publish tag version pypi",
        rf"{_BEFORE}(?:releasing|publishing|tagging|release(?! \w+ lock))|^(?:to|for a|on|at) release|^releasing"
        r"|(?:cut\w*|mak\w+|prepar\w+|do|doing|tag\w*|publish\w*) (?:an? |the )(?:new )?release"
        r"|^(?:a )?releases?(?::| (?:are|is|go|happen|need|must))|release (?:process|steps|checklist|workflow|tags?|time)"
        r"|bump\w* ~_*version_*|version bumps?|(?:publish|upload)\w* ~to (?:pypi|npm|crates)|push\w* ~tag",
        r"(?:git|version|signed|annotated) tags?|tags (?:are|have)|version (?:number |string )?(?:lives|is kept|is in)"
        r"|release (?:branch|commit|notes)|(?:never|not) publish",
        r"locks?|mutex|semaphore|pool",
    ),
    "changelog": _Signs(
        "change news history",
        r"change ?log|(?:changes|history|news)\.(?:md|rst|txt)|news ?fragments?|changesets?",
    ),
    "deploy": _Signs(
        "deploy redeploy rollout",
        rf"{_BEFORE}deploy(?:ing|ment)?|^(?:to )?deploy\w*|(?:never|not|n't|always|only) deploy"
        rf"|deploy(?:s|ments?)? (?:{_RULE}|are|is|{_TROUBLE})",
        r"(?:re)?deploy(?:s|ing)?|deployed (?:by|with|from|through)",
    ),
    "new-source": _Signs(
        "new every each all add creat header",
        rf"{_NEW} (?:[\w.]+ )?(?:modules?|source files?|\.?(?:py|python|go|ts|js|rust|typescript) files?)…"
        rf"(?:{_RULE}|starts?|begins?|carr\w+|ha(?:s|ve)|list\w*|regist\w+|export\w*|add)"
        r"|new (?:[\w.]+ )?(?:modules?|source files?)",
        r"new (?:public |sub)?(?:code|packages?|components?)|(?:modules|source files) (?:start|begin|are named|must)",
    ),
    "new-test": _Signs(
        "test spec",
        r"new (?:[\w-]+ )?(?:tests?|specs?)|(?:writ\w+|add|adding|put|name) (?:an? |the )?(?:\w+ )?tests?"
        r"|test (?:files?|modules?|names?|functions?|classes) (?:are|is|go|live|must|should|mirror|need|end|start)"
        r"|tests (?:for \S+ )?(?:go|live|belong|mirror|are (?:named|written|plain))",
        r"tests? (?:must|should|never|may not|uses?|do not|don't)|(?:^|use…|never…|not…)in (?:\w+ )?tests",
    ),
    "new-doc": _Signs(
        "doc page toctree nav guide",
        r"new (?:\w+ )?(?:docs?|documentation|pages?|guides?)|toctree|(?:doc|docs|documentation) pages?"
        r"|(?:docs|documentation) (?:are|is) (?:written|in|plain|wrapped)",
        r"(?:docs|documentation) (?:uses?|lives?|go(?:es)?|must|should|follow)|^in (?:the )?docs",
    ),
    "new-file": _Signs(
        "new every header creat",
        r"new files?|(?:licen[cs]e|copyright|spdx) (?:header|notice|banner)s?|every file (?:must|needs|starts)",
    ),
}
_RUNS_IT = (
    rf"\b(?:run|runs|running|{_TROUBLE}|needs?|requires?|rewrites?|breaks?|before|after|ci)\b| --?[a-z]"
)
_PROGRAMS_THAT_ARE_WORDS = frozenset(
    "make just task go next mix bundle black pest goose karma ninja swift fly invoke flask docker".split()
)
_SOURCE = tuple(
    ".py .pyi .js .jsx .mjs .ts .tsx .go .rs .java .kt .c .h .cc .cpp .cs .rb .php .swift".split()
)
_TOOLING = frozenset(
    "scripts script tools bin ci hack migrations conftest noxfile setup tasks config conf build".split()
)


def is_product_code(path: str) -> bool:
    """Return whether a file is source, and not a script or a setting by which the work is done."""
    folders, _, name = path.rpartition("/")
    is_tooling = folders.partition("/")[0] in _TOOLING or ".config." in name or name == "conftest.py"
    return (
        path.endswith(_SOURCE)
        and not is_tooling
        and (bool(folders) or name.partition(".")[0] not in _TOOLING)
    )


def occasions_of(content: Content, cited: Collection[str]) -> dict[str, int]:
    """Return the occasions that a memory is about, each with how surely, given the paths that it cites."""
    text = content.text[:_MAX_CHARACTERS].replace("\u2019", "'")
    found: dict[str, int] = {}
    for occasion, sureness in (*_by_phrases(text.lower()), *_by_commands(text)):
        found[occasion] = max(sureness, found.get(occasion, 0))
    if content.kind == "check":
        return found | {each: CLEARLY for each in ("test", "lint", "types") if each in found}
    if "changelog" in found:
        found.setdefault("commit", LIKELY)
    # What cites the product's code describes the product, even where that is a tool for tests or for git.
    doubt = 0
    if cited and all(map(is_product_code, cited)):
        doubt = 1 if all("test" in path or "spec" in path for path in cited) else 2
    return {occasion: sureness - doubt for occasion, sureness in found.items() if sureness > doubt}


def _by_phrases(text: str) -> Iterator[tuple[str, int]]:
    words = f" {' '.join(occasions.parts(text))}"
    plain = text.replace("`", "")
    for occasion, signs in _SIGNS.items():
        if not any(f" {stem}" in words for stem in signs.stems.split()):
            continue
        if (
            _has(signs.other_sense, plain)
            and occasion == "commit"
            and not _has("git|messages?|subjects?", plain)
        ):
            continue
        if _has(signs.clear, plain):
            yield occasion, CLEARLY
        elif _has(signs.likely, plain) and not _has(signs.other_sense, plain):
            yield occasion, LIKELY


def _has(phrases: str, text: str) -> bool:
    """Return whether the text has one of the phrases. In them, `^` is the start of any sentence."""
    pattern = phrases.replace("^", r"(?:^|(?<=[.;:] ))").replace("~", r"(?:[^\s,;]*[^\s,;.] ){0,3}")
    pattern = pattern.replace("…", r"\b(?:[^.;]|\.\S){0,120}?\b")
    return bool(phrases and re.search(rf"(?<!\w)(?:{pattern})(?!\w)", text))


def _by_commands(text: str) -> Iterator[tuple[str, int]]:
    """Yield the occasions of the commands in a text. A program's bare name says less than a whole command."""
    for at, piece in enumerate(text.split("`")):
        is_quoted = at % 2 == 1
        words = [word.strip("'\"(),;:!?").removesuffix(".") for word in piece.split()]
        for start, word in enumerate(words):
            name = word.rpartition("/")[2]
            is_program = name in occasions.TOOLS or name in occasions.RUNNERS or name in ("git", "gh")
            is_script = word.startswith(("./", "scripts/", "script/", "bin/", "tools/")) or word.endswith(
                ".sh"
            )
            if not (is_program or is_script or (is_quoted and start == 0 and len(words) > 1)):
                continue
            command = words[start : start + (8 if is_quoted else 3)]
            if name in _PROGRAMS_THAT_ARE_WORDS and not is_quoted:
                if words[start - 1 : start] not in (["run"], ["Run"], ["with"]) and command[1:2] not in (
                    ["test"],
                    ["build"],
                    ["generate"],
                    ["lint"],
                ):
                    continue
                command = command[:2]
            is_whole = is_quoted and len(words) > 1
            for occasion in occasions.of_command(command):
                if is_whole or re.search(_RUNS_IT, text.lower()):
                    yield occasion, CLEARLY
                else:
                    yield occasion, PERHAPS if occasion == "test" and name in occasions.TOOLS else LIKELY
