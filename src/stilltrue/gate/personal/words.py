"""Sorts the words of a command that the gate does not know into subcommands, operands and signs of harm."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from stilltrue.gate import risky_names
from stilltrue.gate.model import name_words

_GRAVE = frozenset(
    """delete del remove rm rmi purge prune drop truncate erase wipe destroy reset clean clear flush discard
    vacuum kill terminate revoke uninstall overwrite force rollback revert restore deploy publish push upload
    send post submit release merge apply migrate pay refund transfer prod production""".split()
)
_VERBS = _GRAVE | frozenset(
    """add api approve archive assign attach blame build call cancel capture cat check checkout click clone
    close comment commit compile connect convert copy count cp create describe diff disable doctor down
    download dump edit enable eval exec execute explain export fetch fill find fix fmt foreach format generate
    get grep help import info init inspect install lint list load lock log login logout logs ls move mv new
    note open patch ping plan print ps pull put query read ready rebase rename render reopen reply restart
    resume run save scan search serve set shell show ssh start stats status stop switch sync test type unlock
    unset up update upgrade use validate verify version view wait watch write x""".split()
)
_GRAVE_OPTIONS = "-y --yes --hard --no-verify --auto-approve -auto-approve --admin --approve".split()
PROSE = frozenset("title body message description content text comment prompt".split())
"""Arguments and options of these names are written for people, and do not say what a call does."""
_PROSE_OPTIONS = frozenset(("-t", "-b", "-m", *(f"--{name}" for name in PROSE)))
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9]*(?:[-:_][A-Za-z0-9]+)*")
_MAX_NAME_CHARACTERS = 40
_STATEMENT_START = re.compile(r"(?:^|[;&|])\s*([a-z]+|[A-Z]+)\s")
_SQL_THAT_DESTROYS = re.compile(r"(?i)\b(drop|truncate)\s+(?:table|database|schema)\b|\b(delete)\s+from\b")


def is_name(word: str) -> bool:
    """Return whether a word has the form of a subcommand, unlike a path, a number or a text."""
    return len(word) <= _MAX_NAME_CHARACTERS and bool(_NAME.fullmatch(word))


def is_verb(word: str) -> bool:
    """Return whether a subcommand says what is done, as `show` and `list-windows` do. Operands follow it."""
    return is_name(word) and not is_id(word) and word.lower().partition("-")[0] in _VERBS


def is_id(word: str) -> bool:
    """Return whether a name seems to be that of one thing, as `bug-42` and `fix-the-slow-start` do."""
    return any(map(str.isdigit, word)) or word.count("-") > 2


def signs_of_harm(arguments: Iterable[str]) -> list[str]:
    """Return the words and options which tell of something irreversible or outward, in one order."""
    words = list(arguments)
    telling = (word for before, word in pairwise(["", *words]) if not _is_prose(word, before))
    signs = {sign for word in telling for sign in _signs(word)}
    if signs and "--all" in words:
        signs.add("--all")
    return sorted(signs, key=lambda sign: (sign.startswith("-"), sign))


def _is_prose(word: str, before: str) -> bool:
    return " " in word and not _PROSE_OPTIONS.isdisjoint((before, word.partition("=")[0]))


def _signs(word: str) -> Iterator[str]:
    if word.startswith("-"):
        option, _, value = word.partition("=")
        if option in _GRAVE_OPTIONS or (_is_grave(option.lstrip("-")) and not option.startswith("--no-")):
            yield option
        elif re.fullmatch(r"-[a-zA-Z]{1,3}", option) and "f" in option:
            yield "-f"
        word = value
    if _is_grave(word):
        yield word
    else:
        yield from (first.lower() for first in _STATEMENT_START.findall(word) if first.lower() in _GRAVE)
        yield from ("".join(verbs).lower() for verbs in _SQL_THAT_DESTROYS.findall(word))


def _is_grave(word: str) -> bool:
    if not is_name(word) or word.count("-") > 2:
        return False
    return bool(_GRAVE.intersection(name_words(word)) or risky_names.risk(word))
