"""Parses the addresses of issues, pull requests and repositories."""

import re
from typing import Literal, NamedTuple
from urllib.parse import SplitResult, urlsplit

from stilltrue.errors import InputError

PUBLIC = "github.com"
# Dots alone are no name: in a request's path they would climb out of the repository.
NAME = r"(?!\.+(?![\w.-]))[A-Za-z0-9_.-]+"
_PATH = rf"/({NAME})/({NAME})/(issues|pull)/0*([1-9][0-9]{{0,11}})(?:\.diff|\.patch|/.*)?"
_NOUNS = {"issue": "an issue", "pull": "a pull request"}
_EXAMPLE = "write it as https://github.com/OWNER/REPOSITORY/issues/1 or .../pull/1"


class Link(NamedTuple):
    url: str
    host: str
    """The host in lower case, with the port if it is not the usual one."""
    owner: str
    repository: str
    kind: Literal["issue", "pull"]
    number: int

    @classmethod
    def parse(cls, url: str) -> "Link":
        # No message repeats the text, which may hold a token.
        text = url.strip().removeprefix("<").removesuffix(">")
        parts = _split(text)
        if parts and "@" in parts.netloc:
            raise InputError("the URL holds credentials; remove them, and put the token in GH_TOKEN")
        host = host_of(text)
        found = parts and parts.scheme in ("http", "https") and re.fullmatch(_PATH, parts.path)
        if not (parts and host and found):
            raise InputError(f"that is not the URL of an issue or a pull request; {_EXAMPLE}")
        owner, repository, folder, number = found.groups()
        scheme = "https" if is_cloud(host) else parts.scheme
        return cls(
            url=f"{scheme}://{host}/{owner}/{repository}/{folder}/{number}",
            host=host,
            owner=owner,
            repository=repository,
            kind="pull" if folder == "pull" else "issue",
            number=int(number),
        )

    @classmethod
    def of(cls, url: str, kind: Literal["issue", "pull"]) -> "Link":
        link = cls.parse(url)
        if link.kind != kind:
            raise InputError(f"{link.url} is {_NOUNS[link.kind]}; give the URL of {_NOUNS[kind]}")
        return link

    @property
    def origin(self) -> str:
        return f"{self.url.partition(':')[0]}://{self.host}"

    @property
    def api_path(self) -> str:
        return f"repos/{self.owner}/{self.repository}"


class Home(NamedTuple):
    """Says where a repository is hosted."""

    host: str
    name: str
    """The repository, as `OWNER/REPOSITORY`."""

    @classmethod
    def of_remote(cls, url: str) -> "Home | None":
        if "://" not in url:
            short = re.fullmatch(r"([^/:]{2,}):/?(.+)", url)
            url = f"ssh://{short[1]}/{short[2]}" if short else "file://"
        parts, host = _split(url), host_of(url)
        found = parts and re.fullmatch(rf"/({NAME}/{NAME})", parts.path.rstrip("/").removesuffix(".git"))
        return cls(host, found[1]) if host and found else None


def is_cloud(host: str) -> bool:
    """Return whether GitHub runs the host, which is otherwise an Enterprise Server."""
    return host == PUBLIC or host.endswith(".ghe.com")


def host_of(url: str) -> str:
    """Return the web host that a URL or a bare host name means, or an empty string."""
    parts = _split(url)
    name = parts.hostname if parts else None
    if not parts or not name or not re.fullmatch(r"[a-z0-9_.-]+|[0-9a-f:]+", name):
        return ""
    if name in (f"www.{PUBLIC}", f"ssh.{PUBLIC}"):
        name = PUBLIC
    if ":" in name:
        name = f"[{name}]"
    usual = {"http": 80, "https": 443}.get(parts.scheme, parts.port)
    return name if parts.port in (None, usual) else f"{name}:{parts.port}"


def _split(url: str) -> SplitResult | None:
    try:
        parts = urlsplit(url if re.match(r"[A-Za-z+]+://", url) else f"https://{url}")
        return None if parts.port == 0 else parts
    except ValueError:
        return None
