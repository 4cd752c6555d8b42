"""Tells which language each clause of a text is in, and drops that language's function words."""

import unicodedata
from collections.abc import Iterator, Mapping
from functools import cache

from stilltrue.memory import terms
from stilltrue.memory.foreign import lists

_LETTERS = {
    "cs": "ěřůčšžý", "da": "æøå", "de": "äöüß", "es": "ñáéíóú", "fi": "äö", "fr": "éèêàçùôîâ", "hr": "čćđšž",
    "hu": "őűáéö", "it": "àèìòù", "no": "æøå", "pl": "ąćęłńśźż", "pt": "ãõçáéêíóú", "ro": "ăâîșțşţ",
    "sk": "ľĺŕôčšž", "sv": "åäö", "tr": "ğışçöü", "vi": "ăđơưạảấầậắặếềểệịọỏốồổộớờởợụủứừửữự",
}  # fmt: skip
_SCRIPTS = (
    ("\u0370", "\u03ff", "el", ""),
    ("\u0400", "\u04ff", "ru", ""),
    ("\u0400", "\u04ff", "uk", ""),
    ("\u0400", "\u04ff", "bg", "ъ"),
    ("\u0530", "\u058f", "hy", ""),
    ("\u0590", "\u05ff", "he", ""),
    ("\u0600", "\u06ff", "ar", ""),
    ("\u0600", "\u06ff", "fa", "پچژگکی"),
    ("\u0600", "\u06ff", "ur", "ےٹں"),
    ("\u0900", "\u097f", "hi", ""),
    ("\u0980", "\u09ff", "bn", ""),
    ("\u0a80", "\u0aff", "gu", ""),
)
"""Each row has a script's first and last letter, a language, and any letters that it needs too."""
_ALSO_FOREIGN = """
    a all also am an are as at be but by do for had has he her i in is me most my no of on or over own so to
    was we will
""".split()
_REQUESTS = "add check create fix make remove run show update use write".split()
_ENGLISH = terms.STOP_WORDS.difference(_ALSO_FOREIGN).union(_REQUESTS)
"""These words show that a clause is English."""
_PUNCTUATION = ".,;:!?¿¡…()\"'«»„“”‘*"
_CODE_MARKS = frozenset("_./\\=([{<>$@#`:0123456789")


def telling_terms(text: str, signs: Mapping[str, str], hints: Mapping[str, str]) -> list[str]:
    """Return a text's terms without its function words, given the words that show each language."""
    text = unicodedata.normalize("NFKC", text).replace("\u2019", "'")
    letters = set(text.lower())
    by_script = [
        language
        for first, last, language, own in _SCRIPTS
        if (not letters.isdisjoint(own) if own else any(first <= letter <= last for letter in letters))
    ]
    has_kana = any("\u3040" <= letter <= "\u30ff" for letter in letters)
    clauses = [(clause, is_pasted, *_prose_and_code(clause)) for clause, is_pasted in _clauses(text)]
    everywhere = _scores([word for _, _, prose, _ in clauses for word in prose], signs, hints)
    possible = {language: signs[language] for language, score in everywhere.items() if score > 1}
    shown = [_languages(prose, everywhere, possible, hints) for _, _, prose, _ in clauses]
    main = max(filter(None, shown), key=lambda languages: everywhere[languages[0]], default=[])
    found = []
    for (clause, is_pasted, prose, code), evident in zip(clauses, shown, strict=True):
        is_neutral = not is_pasted and not code and _ENGLISH.isdisjoint(prose)
        languages = evident or (main if is_neutral else [])
        if not languages and clause.isascii():
            found += terms.of_text(clause)
            continue
        own = _word_set(" ".join(f"{signs[language]} {hints[language]}" for language in languages))
        names = set(terms.of_text(" ".join(code)))
        for run in terms.runs(clause):
            if terms.is_unspaced(run[0]):
                from stilltrue.memory.foreign import unspaced

                found += unspaced.content_terms(run, has_kana)
                continue
            for term in terms.of_text(run):
                is_latin = term[0] < "\u0370" or "\u1e00" <= term[0] <= "\u1eff"
                if term in names or not _is_listed(term, languages if is_latin else by_script, own):
                    found.append(term)
    return found


def _clauses(text: str) -> Iterator[tuple[str, bool]]:
    """Yield the sentences and quotations of a text, each with whether it looks pasted rather than said."""
    is_fenced = False
    for line in text.split("\n"):
        if line.lstrip().startswith("```") and line.count("```") == 1:
            is_fenced = not is_fenced
        if is_fenced:
            yield f"`{line}`", True
            continue
        for mark in ".:!?":
            line = line.replace(f"{mark} ", f"{mark}\n")  # noqa: PLW2901
        for n, piece in enumerate(line.split('"')):
            for clause in piece.split("\n"):
                yield clause, n % 2 == 1 or line.startswith((" ", "\t", ">", "$"))


def _prose_and_code(clause: str) -> tuple[list[str], list[str]]:
    """Split a clause into its ordinary words, in lower case, and the names of code."""
    pieces = clause.split("`")
    prose, code = [], pieces[1::2]
    is_shouted = clause.isupper()
    for token in " ".join(pieces[::2]).split():
        if token.isalpha() and token.islower():
            prose.append(token)
            continue
        word = token.strip(_PUNCTUATION)
        is_quoted = token.startswith("'") and token.rstrip(".,;:!?)").endswith("'")
        is_cased = word[1:] != word[1:].lower() and not is_shouted and "'" not in word
        is_marked = "()" in token or word.startswith("-") or not _CODE_MARKS.isdisjoint(word)
        if word.isascii() and (is_quoted or is_cased or is_marked):
            code.append(word)
        else:
            prose += word.lower().removesuffix("'ve").replace("'", " ").replace("-", " ").split()
    return prose, code


def _scores(words: list[str], signs: Mapping[str, str], hints: Mapping[str, str]) -> dict[str, int]:
    """Weigh the evidence for each language: a sign counts twice, and a hint or its own letters once."""
    joined = " ".join(words)
    letters, plain = set(joined), set(lists.unaccented(joined).split())
    return {
        language: 2 * len(plain & _word_set(signs[language]))
        + len(plain & _word_set(hints[language]))
        + (not letters.isdisjoint(_LETTERS.get(language, "")))
        for language in signs
    }


def _languages(
    words: list[str], everywhere: Mapping[str, int], signs: Mapping[str, str], hints: Mapping[str, str]
) -> list[str]:
    """Return a clause's likeliest languages, or none if it may be English. The whole text breaks ties."""
    scores = _scores(words, signs, hints) if words else {}
    best = max(((score, everywhere[language]) for language, score in scores.items()), default=(0, 0))
    if best[0] < 2 + 2 * sum(word in _ENGLISH for word in words):
        return []
    return [language for language, score in scores.items() if (score, everywhere[language]) == best]


def _is_listed(term: str, languages: list[str], own: frozenset[str]) -> bool:
    # Arabic joins its word for "and" to the next word.
    plain = lists.unaccented(term).removeprefix("و") or term
    for language in languages:
        # Vietnamese has too many words that differ only in their accents.
        if language == "vi" and not term.isascii():
            if term in lists.function_words(language):
                return True
        elif plain in own or plain in lists.unaccented_function_words(language):
            return True
    return False


@cache
def _word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())
