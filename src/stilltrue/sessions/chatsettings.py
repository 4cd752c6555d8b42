"""Reads where a session chats, and who may prompt it there. Passwords stay in the environment."""

import importlib.util
import ipaddress
import os
import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import urlsplit

from stilltrue.errors import InputError
from stilltrue.sessions import runtimes

PASSWORD = "STILLTRUE_IRC_PASSWORD"
SASL_USER = "STILLTRUE_IRC_SASL_USER"
SASL_PASSWORD = "STILLTRUE_IRC_SASL_PASSWORD"
ACCOUNT = "account:"
NICK_CHARACTERS = r"A-Za-z0-9_\-\[\]\\`^{|}"
MAX_NICK = 30
MAX_CHANNELS = 50

_PORTS = {"irc": 6667, "ircs": 6697}
_NICK = rf"(?![0-9-])[{NICK_CHARACTERS}]{{1,{MAX_NICK}}}"
_SENDER = rf"{_NICK}|[{NICK_CHARACTERS}*?]+![^\s!@,]+@[^\s!@,]+|{ACCOUNT}[^\s*?,]+"


class ChatSettings(NamedTuple):
    host: str
    port: int
    tls: bool
    nick: str
    channels: tuple[str, ...] = ()
    allow: tuple[str, ...] = ()

    @property
    def url(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'ircs' if self.tls else 'irc'}://{host}:{self.port}"


class Login(NamedTuple):
    password: str
    sasl_user: str
    sasl_password: str


def parse(url: str, nick: str, channels: Sequence[str] = (), allow: Sequence[str] = ()) -> ChatSettings:
    host, port, tls = _address(url)
    if not re.fullmatch(_NICK, nick):
        raise InputError(
            f"{nick!r} is not an IRC nick; give --irc-nick up to {MAX_NICK} letters, digits, _ or -, "
            "beginning with a letter"
        )
    unique = {fold(name): name for name in map(_channel, channels)}
    if len(unique) > MAX_CHANNELS:
        raise InputError(f"a session joins at most {MAX_CHANNELS} channels; name fewer")
    senders = tuple(dict.fromkeys(map(_sender, allow)))
    settings = ChatSettings(host, port, tls, nick, tuple(unique.values()), senders)
    _login(settings)
    require_extra()
    return settings


def take_login(settings: ChatSettings) -> Login:
    login = _login(settings)
    forget_passwords()
    return login


def forget_passwords() -> None:
    """Unset the passwords, or the agent's runtime and every command that it runs would inherit them."""
    for name in (PASSWORD, SASL_PASSWORD):
        os.environ.pop(name, None)


def require_extra() -> None:
    if importlib.util.find_spec("irctokens") is None:
        raise InputError(f"chat needs irctokens; {runtimes.extra('irc')}")


def fold(name: str) -> str:
    """Lower only ASCII letters, because a wider rule would join two names that some server tells apart."""
    return name.encode(errors="replace").lower().decode()


def _login(settings: ChatSettings) -> Login:
    given = {name: os.environ.get(name, "") for name in (PASSWORD, SASL_USER, SASL_PASSWORD)}
    for name, value in given.items():
        if not value.isprintable() or len(value.encode()) > 400:
            raise InputError(f"{name} must be one line of printable text, of at most 400 bytes")
    if given[SASL_USER] and not given[SASL_PASSWORD]:
        raise InputError(f"{SASL_USER} is set without a password; set {SASL_PASSWORD} too")
    if any(given.values()) and not settings.tls and not _is_local(settings.host):
        raise InputError(f"a password would go to {settings.host} unencrypted; use ircs:// instead of irc://")
    return Login(given[PASSWORD], given[SASL_USER] or settings.nick, given[SASL_PASSWORD])


def _address(url: str) -> tuple[str, int, bool]:
    # The URL is never repeated, as it may hold a password.
    if "@" in url:
        raise InputError(f"the IRC URL must hold no user or password; set {PASSWORD} or {SASL_PASSWORD}")
    malformed = InputError("the IRC URL must be ircs://HOST[:PORT], or irc://HOST[:PORT] without TLS")
    try:
        parts = urlsplit(url)
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port
    except ValueError:
        raise malformed from None
    if parts.scheme not in _PORTS or not re.fullmatch(r"[\w.:-]+", host) or port == 0:
        raise malformed
    if parts.path.strip("/") or parts.query or parts.fragment:
        raise InputError("the IRC URL must end after the host or port; name channels with --irc-channel")
    return host, port or _PORTS[parts.scheme], parts.scheme == "ircs"


def _channel(name: str) -> str:
    # An unquoted # begins a comment in a shell, so it can be left out.
    full = name if name.startswith(("#", "&")) else f"#{name}"
    if not full.isprintable() or not re.fullmatch(r".[^\s,:]+", full) or len(full.encode()) > 64:
        raise InputError(f"{name!r} is not an IRC channel; use up to 64 bytes, with no space, comma or colon")
    return full


def _sender(pattern: str) -> str:
    if not pattern.isprintable() or not re.fullmatch(_SENDER, pattern):
        raise InputError(
            f"{pattern!r} names no sender; give --irc-allow {ACCOUNT}NAME, "
            "a hostmask such as 'alice!*@host.example', or a nick"
        )
    return pattern


def _is_local(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
