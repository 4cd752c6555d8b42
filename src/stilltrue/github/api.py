"""Sends requests to one host's API, and deals with paging, redirects, rate limits and errors."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import httpx2

from stilltrue.base import clock
from stilltrue.base.fields import Json
from stilltrue.errors import OutsideError
from stilltrue.github.model import RefusedError, UnreadableError
from stilltrue.github.sites import Site

_MAX_WAIT_SECONDS = 15
_TIMEOUT = httpx2.Timeout(15, connect=5)
_TRIES = 3
_MAX_REDIRECTS = 5
_MAX_PAGES = 100
# GitHub asks for a minute's pause when a limit comes with no time.
_UNSTATED_WAIT = 60


class Api:
    def __init__(self, site: Site, sleep: Callable[[float], None]) -> None:
        self.site = site
        self._sleep = sleep
        self._base = httpx2.URL(f"{site.api}/")
        self._token, self._token_source = site.token()
        headers = {"Accept": "application/vnd.github+json", "User-Agent": "stilltrue"}
        if self._token:
            headers["Authorization"] = f"Bearer {self._token}"
        try:
            self._client = httpx2.Client(headers=headers, timeout=_TIMEOUT)
        except (OSError, ValueError, ImportError, httpx2.InvalidURL):
            advice = "check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE"
            raise OutsideError(f"cannot set up a connection to {site.host}; {advice}") from None

    def close(self) -> None:
        self._client.close()

    @property
    def access_advice(self) -> str:
        """Return the advice to give about something that may exist but cannot be reached."""
        if self._token:
            return f"check that the token from {self._token_source} has access to it"
        return self.site.how_to_sign_in

    def get(self, path: str) -> Json:
        return self.send("GET", path)

    def send(self, method: str, path: str, body: Json | None = None) -> Json:
        response = self._request(method, self._url(path), body)
        data = {} if response.status_code == 204 else self._json(response)
        if not isinstance(data, dict):
            raise self._unexpected_answer()
        return data

    def query(self, text: str, variables: Json) -> Json:
        """Run a GraphQL query, and return its data."""
        # Enterprise Server has it beside its REST API, and not below.
        url = httpx2.URL(f"{self.site.api.removesuffix('/v3')}/graphql")
        answer = self._json(self._request("POST", url, {"query": text, "variables": variables}))
        data = answer.get("data") if isinstance(answer, dict) else None
        if not isinstance(data, dict):
            raise self._unexpected_answer()
        return data

    def pages(self, path: str, query: Mapping[str, str] | None = None, *, key: str = "") -> Iterator[Json]:
        """Yield every entry of a paged list. `key` names the list where each page wraps it in a mapping."""
        url = self._url(path).copy_merge_params({"per_page": "100", **(query or {})})
        for _ in range(_MAX_PAGES):
            response = self._request("GET", url, None)
            data = self._json(response)
            entries = data.get(key) if key and isinstance(data, dict) else data
            if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
                raise self._unexpected_answer()
            yield from entries
            if not (following := response.links.get("next")):
                return
            url = self._next_url(response, following["url"])
        raise UnreadableError(f"{self.site.host} gave more than {_MAX_PAGES} pages of {path}; read it there")

    def _url(self, path: str) -> httpx2.URL:
        return httpx2.URL(f"{self._base}{path}")

    def _request(self, method: str, url: httpx2.URL, body: Json | None) -> httpx2.Response:
        tries = 0
        while True:
            tries += 1
            response = self._follow(method, url, body)
            if response.is_success:
                return response
            if (wait := _limit_wait(response)) is not None:
                if wait > _MAX_WAIT_SECONDS or tries == _TRIES:
                    raise self._rate_limit_error(wait)
                self._sleep(wait)
            # A write that met a server error may have happened, so only a read is repeated.
            elif response.is_server_error and method == "GET" and tries == 1:
                self._sleep(1)
            else:
                raise self._failure(response)

    def _follow(self, method: str, url: httpx2.URL, body: Json | None) -> httpx2.Response:
        content = None if body is None else json.dumps(body).encode()
        headers = {} if body is None else {"Content-Type": "application/json"}
        for _ in range(_MAX_REDIRECTS):
            try:
                response = self._client.request(method, url, content=content, headers=headers)
            except (httpx2.HTTPError, httpx2.InvalidURL) as error:
                reason = "it took too long" if isinstance(error, httpx2.TimeoutException) else str(error)
                problem = f"cannot reach {self.site.api}: {self._one_line(reason)}"
                raise OutsideError(f"{problem}; check the network and any proxy, then try again") from None
            if not response.has_redirect_location:
                return response
            url = self._next_url(response, response.headers["location"])
        raise UnreadableError(f"{self.site.host} redirects without end; check the URL and GITHUB_API_URL")

    def _next_url(self, response: httpx2.Response, target: str) -> httpx2.URL:
        """Resolve a redirect or a next page, and refuse another origin, which must not see the token."""
        try:
            url = response.url.join(target)
        except (httpx2.InvalidURL, ValueError):
            raise self._unexpected_answer() from None
        if (url.scheme, url.netloc, url.userinfo) != (self._base.scheme, self._base.netloc, b""):
            problem = f"{self.site.api} pointed to another origin, which was not contacted"
            raise UnreadableError(f"{problem}; check GITHUB_API_URL and any proxy")
        return url

    def _json(self, response: httpx2.Response) -> Any:
        try:
            return response.json()
        except (ValueError, RecursionError):
            raise self._unexpected_answer() from None

    def _unexpected_answer(self) -> UnreadableError:
        return UnreadableError(f"{self.site.api} did not answer as GitHub does; check the URL and any proxy")

    def _rate_limit_error(self, wait: float) -> OutsideError:
        more = "" if self._token else f", or for a higher limit {self.site.how_to_sign_in}"
        advice = f"try again when it resets at {clock.iso(clock.real() + wait)}{more}"
        return OutsideError(f"the rate limit of {self.site.host} is reached; {advice}")

    def _failure(self, response: httpx2.Response) -> OutsideError:
        host, status = self.site.host, response.status_code
        if status == 401:
            problem = f"rejected the token from {self._token_source}" if self._token else "needs a token"
            return OutsideError(f"{host} {problem}; to give it a valid one, {self.site.how_to_sign_in}")
        if response.is_server_error:
            return UnreadableError(f"{host} failed with status {status}; try again later")
        reason = self._one_line(_reason(response))
        fix = self.access_advice if status in (403, 404) else "correct that and try again"
        return RefusedError(f"{host} refused the request ({status}: {reason}); {fix}", status, reason)

    def _one_line(self, text: str) -> str:
        """Make text from outside fit for one line of a message, with the token masked."""
        text = text.replace(self._token, "***") if self._token else text
        return "".join(each if each.isprintable() else " " for each in text[:300])


def _reason(response: httpx2.Response) -> str:
    try:
        data = response.json()
        details = [each.get("message") if isinstance(each, dict) else each for each in data.get("errors", ())]
        return ": ".join(str(part) for part in (data["message"], *details) if part)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return response.reason_phrase


def _limit_wait(response: httpx2.Response) -> float | None:
    """Return the seconds until a rate limit lifts, or None if the response is not about one."""
    if response.status_code not in (403, 429):
        return None
    if (after := _number(response, "retry-after")) is not None:
        return after
    spent = _number(response, "x-ratelimit-remaining") == 0
    if spent and (reset := _number(response, "x-ratelimit-reset")) is not None:
        return max(reset - clock.real(), 0) + 1
    if spent or response.status_code == 429 or "rate limit" in _reason(response).lower():
        return _UNSTATED_WAIT
    return None


def _number(response: httpx2.Response, header: str) -> int | None:
    value = response.headers.get(header, "")
    return int(value) if value.isdecimal() and len(value) <= 10 else None
