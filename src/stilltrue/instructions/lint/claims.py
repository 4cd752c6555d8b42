"""Tells whether a sentence claims that what it names exists. Many only give an example or a warning."""

import re
from functools import lru_cache

from stilltrue.instructions.mentions import Passage, Sighting, without_code


def _any_of(words: str) -> re.Pattern[str]:
    """Match any of some words, which spaces divide. A `~` stands for a space within one."""
    return re.compile(rf"\b(?:{'|'.join(words.split())})(?!\w)".replace("~", r"\s+"), re.IGNORECASE)


_GONE = _any_of(
    r"removed deleted dropped retired renamed moved replace[ds]? superseded formerly former previously "
    r"no~longer used~to was were old legacy obsolete gone absent missing (?:does|do)(?:~not|n.t)~exist "
    r"there~(?:is|are)~no (?:has|have)~been completed"
)
_DENIED = _any_of(
    r"removed deleted dropped retired renamed replaced superseded formerly former previously no~longer "
    r"used~to was were gone (?:does|do)(?:~not|n.t)~exist there~(?:is|are)~no (?:has|have)~been"
)
_RECORD = re.compile(
    r"(?i)\b(?:change ?log|(?:version|release|change) history|recent (?:changes|updates)|what.s new|removed"
    r"|breaking changes|release notes|20\d\d-\d\d-\d\d)\b|^history$"
)
_NAMING = _any_of(r"naming named prefix(?:ed)? suffix(?:ed)? bad wrong incorrect")
_MAKE = _any_of(
    r"creat(?:e|es|ing) generat(?:e|es|ing) add adding new writes? saves? outputs? produces? emits? "
    r"cop(?:y|ies) scaffolds? should could might may when whenever once consider put place store record "
    r"document log"
)
_NOT_YET = _any_of(
    r"created generated written saved copied planned future todo yet will would optional optionally if "
    r"unless propose[ds]? suggest(?:ed)? recommended when~(?:present|available|needed|it~exists) "
    r"to~(?:be|generate|create)"
)
_EXAMPLE = _any_of(
    r"e\.?g\.? i\.e\. ex\. examples? for~instance such~as like samples? say naming named conventions? "
    r"[a-z]+[-_]?case descriptive templates? patterns? bad good wrong incorrect correct prefix suffix"
)
_AVOID = _any_of(r"not no never don.t avoid instead~of rather~than without prefer")
_ELSEWHERE = _any_of(
    r"upstream external gitignored ignored untracked local-only runtime (?:other|separate|sibling)~repo\w* "
    r"branch your user.s consumer"
)
_PLANS = _any_of(
    r"examples? templates? naming roadmap todo planned future plan history changelog recent~changes "
    r"anti-?patterns? adding creating"
)
_PLACEHOLDER = re.compile(
    r"(?:^|[^a-zA-Z])(?i:foo|bar|baz|xxx+|yyyy?|nnn+|xyz|my|your|some|example|sample|new|name|specific|path/to)(?![a-z])"
    r"|(?:Foo|Bar|Name|Here|Xxx|XXX|Example)(?![a-z])|\.\.\.|(?:^|[/_])(?:file|filename|[a-zA-Z])\.|/[A-Z]/"
)
_WRITE = _any_of(r"creates? generates? writes? saves? outputs? record log flag append remove delete")
_FOR_EXAMPLE = re.compile(
    r"\b(?:e\.g\b|examples?\b|such as\b|for instance|z\. ?b\.|beispiel|ejemplo|exempl[eo]|например)|例|예시",
    re.IGNORECASE,
)
_CASE = re.compile(r"(?i)(?:pascal|camel|snake|kebab)[-_ ]?case")
_POINTER = re.compile(
    r"(?i)\b(?:see|read|run|refer to|(?:lives?|defined|located|implemented|is|are) (?:in|at))[\s:*]*$"
)
_RUNNER = re.compile(r"[\s$]*(?:(?:uv run |npx )?(?:python3?|node|bash|sh|tsx|ruby|php|pwsh|pytest) +)?")
_SENTENCE_END = re.compile(r"(?<!\b\w\.\w)(?<!etc)[.!?。]\s")


def outdated(sighting: Sighting, *, held_then: bool) -> bool:
    """Return whether the text misleads, given that the thing once existed and is now gone.

    `held_then` says that it was still there when the line was written. A line that was written later may well
    know that it is gone, so it gets the benefit of more doubts.
    """
    passage, sentence = sighting.passage, _sentence(sighting)
    before = _sentence(sighting, whole=False)
    if is_record(passage) or _DENIED.search(sentence) or _NAMING.search(before[-60:]):
        return False
    if _CASE.search(passage.text, max(0, sighting.start - 100), sighting.end + 40):
        return False
    if _AVOID.search(" ".join(before.split()[-3:])):
        return False
    lead = without_code(passage.lead[-200:])
    return held_then or not (_GONE.search(f"{lead} {sentence}") or _AVOID.search(before) or "❌" in sentence)


def is_about_here(sighting: Sighting) -> bool:
    """Return whether it is said of this project as it is, and is no example, plan or warning."""
    words = f"{without_code(sighting.passage.lead[-200:])} {_sentence(sighting)}"
    is_hedged = any(each.search(words) for each in (_DENIED, _NOT_YET, _ELSEWHERE))
    return not (
        is_hedged or illustrative(sighting) or any(map(_PLANS.search, sighting.passage.headings[-2:]))
    )


def is_to_be_made(sighting: Sighting) -> bool:
    return bool(_MAKE.search(_sentence(sighting, whole=False))) or is_placeholder(sighting.mention.path)


def is_example(sighting: Sighting) -> bool:
    return bool(_FOR_EXAMPLE.search(_sentence(sighting, whole=False)))


def is_record(passage: Passage) -> bool:
    """Return whether a passage tells of the past, as a changelog does."""
    return any(map(_RECORD.search, passage.headings[1:] or passage.headings))


def is_placeholder(name: str) -> bool:
    return bool(_PLACEHOLDER.search(name))


def illustrative(sighting: Sighting) -> bool:
    """Return whether it is an example or a warning, which holds whether or not the thing exists."""
    passage, before = sighting.passage, _sentence(sighting, whole=False)
    about_naming = _CASE.search(passage.text, max(0, sighting.start - 100), sighting.end + 40)
    introduction = " ".join((passage.lead[-80:], *passage.headings[-1:]))
    return bool(
        about_naming
        or _FOR_EXAMPLE.search(f"{introduction} {before}")
        or _AVOID.search(before[-30:])
        or (not sighting.mention.path.count("/") and _EXAMPLE.search(before[-60:]))
    )


def transient(sighting: Sighting) -> bool:
    """Return whether the reader is to make it or remove it, so that it comes and goes."""
    return bool(_WRITE.search(" ".join(_sentence(sighting, whole=False).split()[-3:])))


def asserted(sighting: Sighting) -> bool:
    """Return whether the wording alone shows that the thing is meant to exist here and now."""
    passage, (_, path, symbol) = sighting.passage, sighting.mention
    if _PLACEHOLDER.search(path) or _PLACEHOLDER.search(symbol) or transient(sighting):
        return False
    if passage.text.startswith("[ ]"):
        return False
    sentence, before = _sentence(sighting), _sentence(sighting, whole=False)
    if sighting.form in ("link", "import"):
        return not (_GONE.search(sentence) or _EXAMPLE.search(before[-20:]))
    if illustrative(sighting):
        return False
    lead = without_code(passage.lead[-2000:])[-200:]
    return not (
        any(words.search(f"{lead}\n{before}") for words in (_MAKE, _AVOID))
        or any(words.search(f"{lead}\n{sentence}") for words in (_GONE, _NOT_YET, _EXAMPLE, _ELSEWHERE))
        or any(map(_PLANS.search, passage.headings[1:] or passage.headings))
    )


def pointed_at(sighting: Sighting) -> bool:
    """Return whether the reader is sent to it, or told to run it."""
    return bool(_POINTER.search(_sentence(sighting, whole=False)[-60:]))


def is_run(sighting: Sighting) -> bool:
    """Return whether it is the script of a command."""
    path, earlier = sighting.mention.path, sighting.passage.text[: sighting.start]
    before = earlier.rpartition("\n")[2].rpartition("`")[2]
    is_script = path.endswith((".sh", ".py", ".js", ".mjs", ".ts", ".ps1"))
    started = before.strip(" $") or path.startswith("./")
    return bool(is_script and started and _RUNNER.fullmatch(before)) and not re.search(r"\bcd ", earlier)


def readable(text: str) -> bool:
    """Return whether a text seems to be in English, the only language whose hedges are known here."""
    foreign = len(re.findall(r"[^\W\x00-\x7f]", text))
    return foreign <= max(20, len(text) // 200)


# One passage may have thousands of mentions.
_blanked = lru_cache(maxsize=4)(without_code)


def _sentence(sighting: Sighting, *, whole: bool = True) -> str:
    """Return the words around a mention, or only those before it."""
    text, first = sighting.passage.text, max(0, sighting.start - 2000)
    if sighting.passage.fenced:
        first = max(first, text.rfind("\n", 0, sighting.start) + 1)
        return without_code(text[first : sighting.end + 200 if whole else sighting.start].partition("\n")[0])
    first = 0 if len(text) < 4000 else max(first - 2000, text.rfind("\n", 0, first) + 1)
    words = _blanked(text)[first : sighting.end + 2000]
    before = _SENTENCE_END.split(words[: sighting.start - first])[-1]
    after = _SENTENCE_END.split(words[sighting.end - first - 1 :])[0] if whole else ""
    return f"{before} {after}".replace("\0", "")
