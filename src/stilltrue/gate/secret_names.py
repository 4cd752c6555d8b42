"""Tells from the name of a variable whether it may hold a secret."""

from itertools import pairwise

from stilltrue.gate.model import name_words

_SECRET_ENDINGS = (
    *("secret", "secrets", "token", "password", "passwd", "passphrase", "credential", "credentials"),
    *("apikey", "privatekey", "secretkey"),
)
_SECRET_WORDS = frozenset("auth bearer cookie creds dsn jwt pat".split())
_SECRET_WITH_OTHERS = frozenset("key pass pw pwd salt webhook".split())
_PUBLIC = frozenset("public pub publishable".split())
_PLAIN_KEYS = frozenset("cache sort partition issue pr project".split())
_ABOUT_A_SECRET = frozenset(
    """file path dir home id name names user username count length len size limit max min type mode method
    sock enabled required set ttl expiry timeout prefix helper store provider url uri endpoint rate""".split()
)
_CONNECTED = frozenset(
    """database db postgres postgresql pg mysql mariadb mongo mongodb redis amqp rabbitmq broker jdbc smtp
    direct sqlalchemy datasource connection conn cloudinary webhook""".split()
)
_PLAIN_ENDINGS = frozenset("port host hostname env environment debug level mode model region".split())


def is_plain_variable(name: str) -> bool:
    """Return whether a variable's name says that it holds no secret, wherever it comes from."""
    return not _PLAIN_ENDINGS.isdisjoint(name_words(name)[-1:]) and not is_secret_variable(name)


def is_secret_variable(name: str) -> bool:
    """Return whether a variable's name says that it holds a secret, or an address with a password in it."""
    words = name_words(name)
    if not words:
        return False
    if words[-1] in ("url", "uri", "string", "str") and not _CONNECTED.isdisjoint(words):
        return True
    if " ".join(words).removeprefix("next ") == "page token":  # Others, as in FB_PAGE_TOKEN, are logins.
        return False
    if words[-1] in _ABOUT_A_SECRET or words[0] in ("has", "is", "use", "max", "num"):
        return False
    if any(word in _SECRET_WORDS or word.endswith(_SECRET_ENDINGS) for word in words):
        return True
    is_qualified = len(words) > 1 or name == "KEY"
    keyed = (before for before, word in pairwise(words) if word == "key")
    is_plain = not _PUBLIC.isdisjoint(words) or not _PLAIN_KEYS.isdisjoint(keyed)
    return is_qualified and not _SECRET_WITH_OTHERS.isdisjoint(words) and not is_plain
