"""Decides which hosts may be contacted, where each has its API, and which token is its own.

A URL can come from state that anyone wrote, so only the environment and the clone's remotes decide these.
"""

import os
import re
from functools import cached_property
from subprocess import DEVNULL, SubprocessError, check_output
from typing import NamedTuple

from stilltrue.errors import InputError
from stilltrue.git import Checkout
from stilltrue.github.links import NAME, PUBLIC, Home, host_of, is_cloud

_CLOUD_TOKENS = ("GH_TOKEN", "GITHUB_TOKEN")
_SERVER_TOKENS = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
_GH_SECONDS = 10


class Site(NamedTuple):
    host: str
    api: str
    variables: tuple[str, ...]
    """The environment variables whose token belongs to this host, in order."""

    @property
    def how_to_sign_in(self) -> str:
        login = f"run 'gh auth login --hostname {self.host}'"
        return f"set {self.variables[0]} or {login}" if self.variables else login

    def token(self) -> tuple[str, str]:
        """Return the token and where it came from. Both are empty when there is none."""
        for name in self.variables:
            if value := os.environ.get(name, "").strip():
                if not _is_token(value):
                    raise InputError(f"{name} holds characters that no token has; set it to the token alone")
                return value, name
        value = _ask_gh(self.host)
        return (value, "gh") if _is_token(value) else ("", "")


class Sites:
    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._server_url = _address("GITHUB_SERVER_URL")
        self._server = host_of(self._server_url)
        self._gh_host = host_of(os.environ.get("GH_HOST", "").strip())

    def find(self, host: str) -> Site:
        is_known = host in (PUBLIC, self._server, self._gh_host)
        if not is_known and all(home.host != host for _, home in self._remotes):
            raise InputError(
                f"{host} is not github.com or the host of one of this clone's remotes, "
                f"so it was not contacted; if you trust it, set GH_HOST={host}"
            )
        return Site(host, self._api(host), self._variables(host))

    def home(self) -> Home | None:
        """Return the repository that this clone came from, if that is known."""
        if self._origin:
            return self._origin
        name = os.environ.get("GITHUB_REPOSITORY", "")
        if not re.fullmatch(f"{NAME}/{NAME}", name):
            return None
        return Home(self._server or self._gh_host or PUBLIC, name)

    def _api(self, host: str) -> str:
        if host == (self._server or PUBLIC) and (given := _address("GITHUB_API_URL")):
            return given
        if is_cloud(host):
            return f"https://api.{host}"
        return f"{self._server_url}/api/v3" if host == self._server else f"https://{host}/api/v3"

    def _variables(self, host: str) -> tuple[str, ...]:
        # gh offers a variable to every host of its kind. Here each kind has one owner.
        origin = self._origin.host if self._origin else ""
        hosts = [each for each in (self._gh_host, self._server, origin) if each]
        server_owner = next((each for each in hosts if not is_cloud(each)), "")
        # In a workflow, GITHUB_TOKEN is that of the server that runs it, whatever its kind.
        cloud_owner = self._server or next(filter(is_cloud, hosts), PUBLIC)
        server_tokens = _SERVER_TOKENS if host == server_owner else ()
        cloud_tokens = _CLOUD_TOKENS if host == cloud_owner else ()
        return server_tokens + cloud_tokens

    @property
    def _origin(self) -> Home | None:
        return next((home for name, home in self._remotes if name == "origin"), None)

    @cached_property
    def _remotes(self) -> list[tuple[str, Home]]:
        """Return each remote as git rewrites it, then as it is written: either form may be the hosted one."""
        urls = re.findall(r"^(\S+)\t(\S+)", self._checkout.text("remote", "-v"), re.MULTILINE)
        for key, url in self._checkout.config().items():
            if found := re.fullmatch(r"remote\.(.+)\.url", key):
                urls.append((found[1], url))
        return [(name, home) for name, url in urls if (home := Home.of_remote(url))]


def _address(variable: str) -> str:
    value = os.environ.get(variable, "").strip().rstrip("/")
    if value and not (re.fullmatch(r"https?://[^@?#\s]+", value) and host_of(value)):
        raise InputError(f"{variable} must be an http or https URL with no credentials; correct or unset it")
    return value


def _is_token(value: str) -> bool:
    return bool(re.fullmatch(r"[!-~]+", value))


def _ask_gh(host: str) -> str:
    # gh would hand back these variables, for hosts that they do not belong to.
    env = {name: value for name, value in os.environ.items() if name not in _CLOUD_TOKENS + _SERVER_TOKENS}
    command = ["gh", "auth", "token", "--hostname", host]
    try:
        output = check_output(command, env=env, stdin=DEVNULL, stderr=DEVNULL, timeout=_GH_SECONDS)
    except (OSError, SubprocessError):
        return ""
    return output.decode(errors="replace").strip()
