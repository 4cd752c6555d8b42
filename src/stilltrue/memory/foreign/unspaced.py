"""Finds the content in a run of Chinese, Japanese, Korean or Thai, whose terms are pairs of characters."""

import unicodedata

from stilltrue.memory import terms
from stilltrue.memory.foreign import lists

_LONGEST_WORD = 9
_CHINESE_PARTICLES = (
    "的了吗呢吧啊呀嘛把被和与或是在也都很就我你您他她它们这那哪个些请不没要给从到让再还又而但将得着好对会"
)
"""Most single characters in the Chinese list also form content words. These seldom do."""
_SIMPLIFIED = str.maketrans(
    "這個們嗎與請沒給從讓還將為麼後時謝繼續應該須幫對會於過來說裡經現題問項",
    "这个们吗与请没给从让还将为么后时谢继续应该须帮对会于过来说里经现题问项",
)
_JOINING_KANA = "きぎちびみりえけげめれい"
"""One of these between two kanji joins a compound, as in 書き込み. Other hiragana are grammar."""
_KOREAN_VERBS = "하해합했할한함되돼됩됐될된"
"""A noun becomes a verb with one of these forms of 하다 and 되다, and all that follows is grammar."""
_KOREAN_AUXILIARIES = tuple(
    "합니 했 됩 됐 돼 해야 해줘 해주 해서 하지 하는 하고 하면 하세 되는 되지 않 없 있".split()
)
_KOREAN_ENDINGS = """
    습니다 습니까 입니다 입니까 주세요 주십시오 십시오 세요 어요 아요 에요 예요 나요 까요 네요 는데 지만 도록
    려면 으면 어야 아야 어서 아서 에서 에게 으로 부터 까지 처럼 보다 마다 이나 이랑 라고 을 를 은 는 에 줘 들
""".split()
_KOREAN_SHORT_ENDINGS = "이가의로와과도만고게지면서야다나요"
"""These also close nouns of two syllables, such as 추가 and 경로, so only a longer word loses them."""


def content_terms(run: str, has_kana: bool) -> list[str]:
    """Return the terms of a run that lie wholly in content. Kana elsewhere in a text make kanji Japanese."""
    if any("\uac00" <= letter <= "\ud7af" for letter in run):
        stem = len(_korean_stem(run))
        is_content = [at < stem for at in range(len(run))]
    elif run[0] <= "\u0eff":
        is_content = _outside_words(run, "th")
    elif any(map(_is_kana, run)) or (has_kana and set(run).isdisjoint("这们吗请个")):
        unlisted = _outside_words(run, "ja")
        is_content = [_joins(run, at) if _is_hiragana(run[at]) else unlisted[at] for at in range(len(run))]
    else:
        is_content = _outside_words(run.translate(_SIMPLIFIED), "zh")
    found = (term for at, term in enumerate(terms.of_text(run)) if all(is_content[at : at + 2]))
    # A Thai pair that starts with a vowel sign or a tone mark is in too many words to tell anything.
    return [term for term in found if unicodedata.category(term[0]) != "Mn"]


def _is_kana(letter: str) -> bool:
    return "\u3040" <= letter <= "\u30ff"


def _is_hiragana(letter: str) -> bool:
    return "\u3040" <= letter <= "\u309f"


def _joins(run: str, at: int) -> bool:
    is_inside = 0 < at < len(run) - 1 and not _is_kana(run[at - 1]) and not _is_kana(run[at + 1])
    return is_inside and run[at] in _JOINING_KANA


def _outside_words(run: str, language: str) -> list[bool]:
    """Mark the characters that are in no function word, reading the longest known word at each place."""
    listed, kept = lists.function_words(language), lists.kept(language)
    marks: list[bool] = []
    while (at := len(marks)) < len(run):
        for end in range(min(len(run), at + _LONGEST_WORD), at + 1, -1):
            if run[at:end] in kept or run[at:end] in listed:
                marks += [run[at:end] in kept] * (end - at)
                break
        else:
            marks.append(
                run[at] not in _CHINESE_PARTICLES if language == "zh" else not _is_alone(run, at, listed)
            )
    return marks


def _is_alone(run: str, at: int, listed: frozenset[str]) -> bool:
    """Return whether a character is a function word with no other kanji beside it to form a compound."""
    return run[at] in listed and all(map(_is_kana, run[max(at - 1, 0) : at] + run[at + 1 : at + 2]))


def _korean_stem(word: str) -> str:
    """Return a Korean word without its particles and endings, or nothing if it is a function word."""
    listed = lists.function_words("ko")
    if word in listed or word.startswith(_KOREAN_AUXILIARIES):
        return ""
    stem = next((word[:at] for at in range(2, len(word)) if word[at] in _KOREAN_VERBS), word)
    if stem == word:
        if len(word) > 2 and word[-1] in _KOREAN_SHORT_ENDINGS and not word.endswith(tuple(_KOREAN_ENDINGS)):
            stem = word[:-1]
        while ending := next((ending for ending in _KOREAN_ENDINGS if stem.endswith(ending)), ""):
            stem = stem.removesuffix(ending)
    return "" if stem in listed else stem
