"""Matches hosts, URLs and email addresses. Anything that two parsers could read differently is refused."""

import re
from typing import NamedTuple

from stilltrue.errors import InputError
from stilltrue.gate.model import Matches

_LONGEST_TEXT, _MAX_LINKS = 100_000, 1000
_PORTS = {"http": "80", "https": "443"}
_URL = r"(?is)(?:(https?)://)?(\[[0-9a-f:.]+\]|[^/?#:@\\\s\[\]]+)(?::([0-9]{1,5}))?([/?#][^\\\s]*)?"
_SCHEME = r"(?<![a-z0-9+.-])[a-z][a-z0-9+.-]{0,30}://"
_LINK = rf"""(?ix) (?: {_SCHEME} | (?<![\w:/])//(?=[\w-]+\.\w)
    | (?<![\w@./-]) (?: www\.\w | (?:[\w-]+\.)+[a-z]{{2,}}(?=(?::\d+)?/|[?\#]\w)
        | \d+\.\d+\.\d+\.\d+(?=(?::\d+)?/|[?\#]\w) ) ) [^\s<>"']*"""
# Where one link may begin hard upon another, as in `[a](x)[b](y)`.
_SEAM = rf"(?i)(?={_SCHEME})|(?<=[(,])(?=//|www\.)|(?=[)\]][(\[][^\s@]{{0,2000}}+(?:\s|$))"


class _Place(NamedTuple):
    scheme: str
    host: str
    port: str
    path: str


def matchers(kind: str, value: str) -> list[Matches]:
    if kind == "links":
        if len(value) > _LONGEST_TEXT:
            raise InputError(f"is over {_LONGEST_TEXT:,} characters, too long to search for links")
        if len(found := re.findall(_LINK, re.sub(_SEAM, " ", value))) > _MAX_LINKS:
            raise InputError(f"has over {_MAX_LINKS:,} links")
        links = (link.removeprefix("//").rstrip(".,;:!?()]") for link in found)
        return [matcher for link in links for matcher in matchers("url", link)]
    if kind == "email":
        if not (address := re.fullmatch(r"([A-Za-z0-9._+'=-]+)@([^@\s]+)", value)):
            raise InputError("must be one plain email address")
        name, host = address[1].lower(), _host(address[2])
        return [lambda entry, _: _is_addressed(entry, name, host)]
    place = _place(value)
    if kind == "host" and (place.scheme or place.path):
        raise InputError("must be a host's name")
    if not place.scheme and kind == "url":
        place = place._replace(scheme="http")
    return [lambda entry, restricts: _leads_to(_place(entry, is_entry=True), place, restricts)]


def check_entry(kind: str, entry: str) -> None:
    try:
        if kind == "email":
            _host(entry.rpartition("@")[2], is_entry=True)
        else:
            _place(entry, is_entry=True)
    except InputError as error:
        raise InputError(f"it {error}") from None


def endpoint(entry: str, *, restricts: bool) -> tuple[str, str, bool]:
    """Return an entry's host, its port if it is for only one, and whether it is for only some paths."""
    place = _place(entry, is_entry=True)
    port = place.port or ("" if restricts else _PORTS.get(place.scheme, ""))
    return place.host, port, bool(place.path.strip("/"))


def _place(text: str, *, is_entry: bool = False) -> _Place:
    found = re.fullmatch(_URL, text) if text.isprintable() else None
    if not found:
        raise InputError("must be a plain http or https URL or a host, with no user name, space or backslash")
    scheme, host, port, rest = found.groups("")
    path = re.split("[?#]", rest)[0]
    if is_entry:
        path = path.rstrip("*")
    return _Place(scheme.lower(), _host(host, is_entry=is_entry), port and str(int(port)), path)


def _host(text: str, *, is_entry: bool = False) -> str:
    host = text.lower().removesuffix(".")
    if is_entry and host == "*":
        return host
    if host.startswith("["):
        return _ipv6(host)
    wild = "*." if is_entry and host.startswith("*.") else ""
    name = host.removeprefix(wild)
    # Encoders disagree on a few letters, and another script can imitate a name.
    if not re.fullmatch(r"[a-z0-9_-]+(?:\.[a-z0-9_-]+)*", name):
        raise InputError("must have a host of ASCII letters, digits and dots; write another in punycode")
    parts = name.split(".")
    is_plain = len(parts) == 4 and all(re.fullmatch("0|[1-9][0-9]{0,2}", part) for part in parts)
    if re.fullmatch(r"\d+|0x[0-9a-f]*", parts[-1]) and not is_plain:
        raise InputError("must write an address as four plain numbers")
    return wild + name


def _ipv6(host: str) -> str:
    """Return one spelling for each address, so that another cannot get past a rule."""
    from ipaddress import IPv6Address

    try:
        address = IPv6Address(host[1:].removesuffix("]"))
    except ValueError:
        raise InputError("must have a valid IPv6 address in its brackets") from None
    return str(address.ipv4_mapped or f"[{address}]")


def is_host(entry: str, host: str) -> bool:
    return entry in (host, "*") or (entry.startswith("*.") and host.endswith(entry[1:]))


def _leads_to(entry: _Place, place: _Place, restricts: bool) -> bool:
    if not is_host(entry.host, place.host):
        return False
    port = entry.port or ("" if restricts else _PORTS.get(entry.scheme, ""))
    if port and port != (place.port or _PORTS.get(place.scheme)):
        return False
    if not restricts and entry.scheme not in ("", place.scheme):
        return False
    prefix = entry.path.rstrip("/")
    if not prefix:
        return True
    # A server may or may not resolve these, so the path could lead anywhere on the host.
    if re.search(r"(?i)/\.\.?(?:[/;]|$)|//|%(?:2e|2f|5c|25)", place.path):
        return restricts
    path = re.sub(r"%([0-7][0-9a-fA-F])", lambda found: chr(int(found[1], 16)), place.path)
    if restricts:
        path, prefix = path.lower(), prefix.lower()
    return f"{path}/".startswith(f"{prefix}/")


def _is_addressed(entry: str, name: str, host: str) -> bool:
    wanted, _, domain = entry.lower().rpartition("@")
    return wanted in ("", "*", name) and is_host(_host(domain, is_entry=True), host)
