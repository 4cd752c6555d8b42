"""Reads issues and pull requests, and keeps a pull request's managed section current."""

from collections.abc import Callable
from time import sleep
from typing import Self
from urllib.parse import quote

from stilltrue.base.fields import Json, list_of, optional, required
from stilltrue.errors import InputError, OutsideError
from stilltrue.git import Checkout
from stilltrue.github import bodies, checks, edits, sections
from stilltrue.github.api import Api
from stilltrue.github.links import Link
from stilltrue.github.model import Checks, Commit, Issue, Pull, RefusedError, reading
from stilltrue.github.sites import Sites

_MAX_LISTED_COMMITS = 250
_MAX_WRITES = 3


class GitHub:
    def __init__(self, checkout: Checkout) -> None:
        self._sites = Sites(checkout)
        self._apis: dict[str, Api] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        while self._apis:
            _, api = self._apis.popitem()
            api.close()

    def api(self, host: str) -> Api:
        """Return the API of a host, or raise InputError if this clone may not contact it."""
        if host not in self._apis:
            self._apis[host] = Api(self._sites.find(host), sleep)
        return self._apis[host]

    def issue(self, url: str) -> Issue:
        link = Link.of(url, "issue")
        data = self._fetch(link)
        if data.get("pull_request"):
            raise InputError(f"{link.url} is a pull request; give the URL of an issue")
        with reading(link.host):
            title, body = required(data, "title", str), optional(data, "body", str, "")
        criteria, digest = bodies.criteria(body), bodies.digest(title, body)
        return Issue(link.url, link.number, title=title, body=body, criteria=criteria, digest=digest)

    def pull(self, url: str) -> Pull:
        link = Link.of(url, "pull")
        data = self._fetch(link)
        with reading(link.host):
            body = optional(data, "body", str, "")
            head, base = required(data, "head", dict), required(data, "base", dict)
            pull = Pull(
                url=link.url,
                number=link.number,
                title=required(data, "title", str),
                body=body,
                state="merged" if data.get("merged") else required(data, "state", str),
                branch=required(head, "ref", str),
                commit=required(head, "sha", str),
                base_branch=required(base, "ref", str),
                base_commit=required(base, "sha", str),
            )
            if pull.state == "open":
                pull = pull._replace(merge_commit=optional(data, "merge_commit_sha", str, ""))
        return pull._replace(issue=bodies.closed_issue(body, link))

    def pull_for(self, branch: str) -> str:
        """Return the URL of the open pull request from a branch of `origin`, or an empty string."""
        if not branch or not (home := self._sites.home()):
            return ""
        api, owner = self.api(home.host), home.name.partition("/")[0]
        try:
            with reading(home.host):
                if url := _open_pull(api, home.name, owner, branch):
                    return url
                # A fork's pull requests are in its parent, and a moved repository's under its new owner.
                repository = api.get(f"repos/{home.name}")
                name = required(repository, "full_name", str)
                target = optional(optional(repository, "parent", dict, {}), "full_name", str, name)
                if target.lower() == home.name.lower():
                    return ""
                return _open_pull(api, quote(target), name.partition("/")[0], branch)
        except RefusedError as refusal:
            if refusal.status == 404:
                raise _not_found(f"{home.host}/{home.name}", api) from None
            raise

    def commits(self, pull: Pull) -> tuple[Commit, ...]:
        """Return a pull request's commits, oldest first."""
        link = Link.of(pull.url, "pull")
        api = self.api(link.host)
        entries = list(api.pages(f"{link.api_path}/pulls/{link.number}/commits"))
        if len(entries) >= _MAX_LISTED_COMMITS:
            span = quote(f"{pull.base_commit}...{pull.commit}", safe="")
            entries = list(api.pages(f"{link.api_path}/compare/{span}", key="commits"))
        with reading(link.host):
            # Some servers that imitate GitHub list the base too.
            return tuple(_commit(entry) for entry in entries if entry.get("sha") != pull.base_commit)

    def checks(self, pull: Pull) -> Checks:
        link = Link.of(pull.url, "pull")
        return checks.read(self.api(link.host), link.api_path, pull)

    def write_section(self, url: str, markdown: str, revised: Callable[[str], str] | None = None) -> bool:
        """Make this the pull request's managed section, and return False if it already was.

        GitHub has no conditional write. An edit saved after ours is noticed, and ours is made again on top
        of it. One saved between our read and our write is taken from the edit history, and merged in.
        `revised` is shown each description that is met, and gives the section to write in its light.
        """
        link = Link.of(url, "pull")
        # Bad Markdown is refused, and the parser loaded, before the read starts the race.
        sections.put("", markdown)
        first = wanted = ""
        lost: list[str] = []
        for writes in range(_MAX_WRITES + 1):
            data = self._fetch(link)
            with reading(link.host):
                body = optional(data, "body", str, "")
            try:
                if revised:
                    for each in (*lost, body):
                        markdown = revised(each)
                wanted = _merged(first, lost, body, markdown)
            except InputError:
                if lost and body == wanted:
                    # Their edit and our section do not fit together. Ours can be made again, so theirs wins.
                    self._write_body(link, lost[0])
                raise
            if wanted == body:
                return writes > 0
            if writes < _MAX_WRITES:
                self._write_body(link, wanted)
                lost = edits.overwritten(self.api(link.host), data, wanted) + lost
                if writes:
                    sleep(1)
                else:
                    first = body
        raise OutsideError(f"something else keeps rewriting {link.url}; try again when it has finished")

    def _write_body(self, link: Link, body: str) -> None:
        api = self.api(link.host)
        try:
            api.send("PATCH", f"{link.api_path}/pulls/{link.number}", {"body": body})
        except RefusedError as refusal:
            if refusal.status not in (403, 404):
                raise
            raise OutsideError(
                f"cannot edit {link.url} ({refusal.reason}); that takes a token with 'pull-requests: write', "
                f"which a workflow run from a fork never has; {api.access_advice}"
            ) from None

    def _fetch(self, link: Link) -> Json:
        api = self.api(link.host)
        try:
            return api.get(f"{link.api_path}/{link.kind}s/{link.number}")
        except RefusedError as refusal:
            if refusal.status in (404, 410):
                raise _not_found(link.url, api) from None
            raise


def _merged(first: str, lost: list[str], body: str, markdown: str) -> str:
    """Return the description with this section, and with what each lost edit changed in the `first` one."""
    merged = sections.put(body, markdown)
    for each in lost:
        old, edited = sections.put(first, markdown), sections.put(each, markdown)
        if merged == old:
            merged = edited
            continue
        # A browser saves other line ends than a program does.
        old, edited, current = (text.replace("\r\n", "\n") for text in (old, edited, merged))
        text, _ = edits.reapply(old, edited, current)
        if text != current:
            merged = sections.put(text, markdown)
    return merged


def _commit(entry: Json) -> Commit:
    id, message = required(entry, "sha", str), optional(required(entry, "commit", dict), "message", str, "")
    return Commit(id, message, tuple(required(each, "sha", str) for each in list_of(entry, "parents", dict)))


def _not_found(what: str, api: Api) -> InputError:
    advice = f"check the URL. A private one needs a token: {api.access_advice}"
    return InputError(f"{what} was not found; {advice}")


def _open_pull(api: Api, repository: str, owner: str, branch: str) -> str:
    for entry in api.pages(f"repos/{repository}/pulls", {"state": "open", "head": f"{owner}:{branch}"}):
        # A filter that GitHub cannot resolve is ignored, and then every pull request is listed.
        head = required(entry, "head", dict)
        user = optional(optional(head, "user", dict, {}), "login", str, "")
        if head.get("ref") == branch and user.lower() == owner.lower():
            return Link.parse(required(entry, "html_url", str)).url
    return ""
