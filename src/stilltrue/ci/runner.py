"""Reads what started a workflow run, and fetches what actions/checkout leaves out."""

import json
import os
from typing import NamedTuple

from stilltrue.base.fields import required
from stilltrue.ci.report import Report
from stilltrue.errors import InputError, OutsideError
from stilltrue.git import Checkout
from stilltrue.repository import Repository


class PullRequest(NamedTuple):
    url: str
    commit: str
    base: str

    @property
    def base_ref(self) -> str:
        return f"refs/remotes/origin/{self.base}"


def setup(repository: Repository) -> Report:
    repository.sharing.pull()
    return Report("ok", "The shared memory and tasks are here.")


def pull_request() -> PullRequest | None:
    try:
        with open(variable("GITHUB_EVENT_PATH"), encoding="utf-8") as file:
            event = json.load(file)
    except (OSError, ValueError):
        raise InputError("GITHUB_EVENT_PATH does not name a file of JSON; run this in a workflow") from None
    if not isinstance(event, dict) or not event.get("pull_request"):
        return None
    pull = required(event, "pull_request", dict)
    head, base = required(pull, "head", dict), required(pull, "base", dict)
    return PullRequest(
        required(pull, "html_url", str), required(head, "sha", str), required(base, "ref", str)
    )


def fetch_history(repository: Repository, pull: PullRequest) -> None:
    """Fetch the base branch and the history, since the default checkout is one merge commit."""
    git = Checkout.find(repository.root)
    is_shallow = git.text("rev-parse", "--is-shallow-repository") == "true"
    if is_shallow or not git.commit(pull.base_ref):
        options = ["--quiet", "--no-tags", "--no-recurse-submodules"]
        if is_shallow:
            options.append("--unshallow")
        try:
            git.run("fetch", *options, "origin", f"+refs/heads/{pull.base}:{pull.base_ref}")
        except OutsideError as error:
            raise OutsideError(f"cannot fetch the history ({error}); check out with fetch-depth: 0") from None
    # Under pull_request_target the checkout is the base branch, where nothing would ever be found.
    if not (head := git.commit(pull.commit)) or git.merge_base(head, git.commit()) != head:
        raise InputError(
            "the checkout does not hold the pull request's last commit; "
            "run on the pull_request event, and check out its merge commit or its head"
        )


def variable(name: str) -> str:
    if not (value := os.environ.get(name)):
        raise InputError(f"{name} is not set; run this in a GitHub Actions step")
    return value
