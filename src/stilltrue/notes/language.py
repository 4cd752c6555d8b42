"""Tells whether a text is in a language other than English, in which our signs of a personal note fail."""

import re

_CODE = re.compile(r"(?s)```.*?```|`[^`\n]*`|[!-~]*[/_=][!-~]*")
_WORD = re.compile(r"[^\W\d_]+")
_ENGLISH = frozenset(
    """
    after always and are at be before but by does from has have if into it its must never not of on only
    should that the their there they this to use uses when which with
    """.split()
)
# These are the commonest words that are written without accents, and each language's for a user and a liking.
_OTHER = frozenset(
    """
    aber antworten auf benutzer bevorzugt das der die ein eine hat ich immer ist kein keine mag mit nicht nie
    nur nutzer nutzerin oder sie sind und von zu
    al con cuando de el en es la las le los nunca para pero por prefiere que quiere se siempre sin su tiene
    un una usuaria usuario
    au avec dans des du elle est et il jamais les ne pas pour sont sur toujours une utilisateur utilisatrice
    veut
    ao da dos ela ele em gosta na prefere quer sem sempre tem uma
    che della di gli mai nel preferisce sono utente vuole
    altijd een gebruiker geen heeft het niet voor wil zijn
    alltid att det er ikke inte och og som jest lub oraz woli zawsze bir ve
    adalah dan dengan pengguna tidak untuk yang
    """.split()
)


def is_foreign(text: str) -> bool:
    """Return whether more of the words outside code are plainly foreign than are plainly English."""
    words = _WORD.findall(_CODE.sub(" ", text))
    # A capitalised word with an accent may be a name.
    foreign = sum(word.lower() in _OTHER or not (word.isascii() or word.istitle()) for word in words)
    return foreign > sum(word.lower() in _ENGLISH for word in words)
