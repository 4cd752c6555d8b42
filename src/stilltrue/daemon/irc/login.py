"""From an open socket to the server's welcome: passwords, capabilities and a free nick."""

import base64
import random

from stilltrue.daemon.irc.wire import Line, Wire
from stilltrue.errors import OutsideError
from stilltrue.sessions.chatsettings import PASSWORD, SASL_PASSWORD, SASL_USER, Login

_NICK_TAKEN = ("433", "436", "437")
_SASL_FAILED = ("902", "904", "905", "906")
_MAX_NICKS = 8
_SASL_CHUNK = 400
_NO_SASL = f"the server offers no SASL; unset {SASL_PASSWORD}, or set {PASSWORD} instead"


async def log_in(wire: Wire, nick: str, login: Login) -> str:
    """Returns the nick that the server gave."""
    wire.write("CAP", "LS", "302")
    if login.password:
        wire.write("PASS", login.password)
    wire.write("NICK", nick)
    wire.write("USER", "stilltrue", "0", "*", "stilltrue agent")
    offered: set[str] = set()
    tried, authenticated = 1, False
    while (line := await _read(wire)).command != "001":
        if line.command == "CAP":
            _negotiate(wire, line, offered, sasl=bool(login.sasl_password))
        elif line.command == "AUTHENTICATE" and login.sasl_password:
            _authenticate(wire, login)
        elif line.command == "903":
            authenticated = True
            wire.write("CAP", "END")
        elif line.command in _NICK_TAKEN and tried < _MAX_NICKS:
            # Nine characters is the length that every server takes.
            wire.write("NICK", f"{nick[:8]}_" if tried == 1 else f"{nick[:6]}{random.randrange(1000)}")
            tried += 1
        elif line.command in (*_NICK_TAKEN, "432"):
            raise OutsideError(f"the nick {nick} was refused: {line.reason}; choose another with --irc-nick")
        elif line.command in _SASL_FAILED:
            raise OutsideError(f"SASL failed: {line.reason}; check {SASL_USER} and {SASL_PASSWORD}")
        elif line.command == "464":
            raise OutsideError(f"the password was refused; check {PASSWORD}")
    if login.sasl_password and not authenticated:
        raise OutsideError(_NO_SASL)
    return line.param(0) or nick


async def _read(wire: Wire) -> Line:
    try:
        return await wire.read()
    except OutsideError as error:
        if "password" in str(error).lower():
            raise OutsideError(f"{error}; check {PASSWORD}") from None
        raise


def _negotiate(wire: Wire, line: Line, offered: set[str], *, sasl: bool) -> None:
    wanted = {"account-tag", "sasl"} if sasl else {"account-tag"}
    named = wanted & {word.partition("=")[0] for word in line.param(-1).split()}
    if line.param(1) == "LS":
        offered |= named
        if line.param(2) == "*":
            return
        if offered:
            wire.write("CAP", "REQ", " ".join(sorted(offered)))
            return
    if not sasl:
        wire.write("CAP", "END")
    elif line.param(1) == "ACK" and "sasl" in named:
        wire.write("AUTHENTICATE", "PLAIN")
    else:
        raise OutsideError(_NO_SASL)


def _authenticate(wire: Wire, login: Login) -> None:
    payload = base64.b64encode(f"\0{login.sasl_user}\0{login.sasl_password}".encode()).decode()
    # A full chunk means that more follows, so one at the very end needs an empty one after it.
    for start in range(0, len(payload) + 1, _SASL_CHUNK):
        wire.write("AUTHENTICATE", payload[start : start + _SASL_CHUNK] or "+")
