"""Writes, checks and removes the workflow that installs stilltrue for Copilot's cloud agent."""

import json
import re
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from importlib import metadata
from importlib.resources import files
from typing import Literal, cast
from urllib.parse import urlsplit

from stilltrue import config
from stilltrue.base import yamltext
from stilltrue.errors import StilltrueError, warn
from stilltrue.git import Checkout, refs
from stilltrue.hosts.copilot_cloud import SETUP_WORKFLOW, CopilotCloud
from stilltrue.hosts.host import Host
from stilltrue.setup.edits import Edits
from stilltrue.setup.scopes import Project

_PLACEHOLDER = "OWNER/stilltrue@main"
_NAME_THE_ACTION = (
    f"in {SETUP_WORKFLOW}, replace {_PLACEHOLDER} with the GitHub repository and commit of your copy of "
    "stilltrue; until then the cloud agent cannot start"
)
_NOT_SHARING = (
    "sharing is off, so what the cloud agent learns is lost with its machine; run 'stilltrue init --share'"
)
_EXTEND_BY_HAND = (
    f"{SETUP_WORKFLOW} does not install stilltrue; give its job the permission 'contents: read' and a step "
    "that uses actions/checkout, make its steps the end of the file, and run init again"
)


def add(edits: Edits, hosts: Sequence[type[Host]]) -> None:
    """Write the workflow, or add our steps to the end of the project's own."""
    if CopilotCloud not in hosts:
        return
    found = edits.read(SETUP_WORKFLOW)
    if found is None or not _installs(found):
        text = _template() if found is None else _extended(found)
        if not text:
            warn(_EXTEND_BY_HAND)
            return
        edits.write(SETUP_WORKFLOW, text.replace(_PLACEHOLDER, _action()))
    if _PLACEHOLDER in (edits.read(SETUP_WORKFLOW) or ""):
        warn(_NAME_THE_ACTION)


def remove(edits: Edits, hosts: Sequence[type[Host]]) -> None:
    """Delete the workflow or take out our steps, whichever Action they name, unless someone changed them."""
    is_named = CopilotCloud in hosts and isinstance(edits.scope, Project)
    if not is_named or not edits.mentions(SETUP_WORKFLOW, "stilltrue"):
        return
    found = edits.read(SETUP_WORKFLOW) or ""
    if re.fullmatch(_pattern(_template()), found):
        edits.write(SETUP_WORKFLOW, None)
    elif (rest := re.sub(_pattern(_steps()), "", found)) != found:
        edits.write(SETUP_WORKFLOW, rest)
    else:
        warn(f"{SETUP_WORKFLOW} stays, because it is not as init wrote it; take out its steps for stilltrue")


def examine(checkout: Checkout) -> tuple[Literal["ok", "problem", "notice"], str]:
    """Say how the set-up stands. The hooks fire on another machine, so their log cannot tell."""
    found = Edits(Project(checkout)).read(SETUP_WORKFLOW) or ""
    if not _installs(found):
        return "problem", f"{SETUP_WORKFLOW} does not install it; run 'stilltrue init --host copilot-cloud'"
    if _PLACEHOLDER in found:
        return "problem", _NAME_THE_ACTION
    share = config.load(checkout.root).share
    if not share.auto:
        return "notice", _NOT_SHARING
    if share.remote != "origin":
        return (
            "notice",
            f"a job has no remote '{share.remote}', so it shares nothing; use origin or PostgreSQL",
        )
    return "ok", f"{SETUP_WORKFLOW} installs it, once that is on the default branch"


def _installs(workflow: str) -> bool:
    return bool(re.search(r"(?m)^[^#\n]*(stilltrue|\bcommand: setup\b)", workflow))


def _template() -> str:
    return files("stilltrue.setup").joinpath("copilot-setup-steps.yml").read_text(encoding="utf-8")


def _steps() -> str:
    """Return the template's steps after the checkout, without their indentation."""
    text = _template()
    return textwrap.dedent(text[text.index("      - name:") :])


def _pattern(text: str) -> str:
    """Return a pattern for these lines with any indentation, line ends and name of the Action."""
    rows = (rf" *{re.escape(row.strip())}\r?\n" for row in text.splitlines())
    return "".join(rows).replace(re.escape(_PLACEHOLDER), r"\S+")


def _extended(workflow: str) -> str:
    """Return the workflow with our steps at its end, or nothing if that is not the end of the job's steps."""
    checkout = re.search(r"(?m)^( *)[- ] uses: ['\"]?actions/checkout@", workflow)
    if not checkout:
        return ""
    steps = textwrap.indent(_steps(), checkout[1])
    added = steps if workflow.endswith("\n") else f"\n{steps}"
    text = workflow + (added.replace("\n", "\r\n") if "\r\n" in workflow else added)
    with suppress(ValueError):
        match expected := yamltext.load(workflow):
            case {"jobs": {"copilot-setup-steps": {"steps": list(own)}}}:
                own += cast("list[object]", yamltext.load(steps))
                return text if yamltext.load(text) == expected else ""
    return ""


def _action() -> str:
    """Name the Action by the GitHub repository and the commit that this copy was installed from."""
    url, commit = "", ""
    with suppress(metadata.PackageNotFoundError, StilltrueError, OSError):
        url, commit = _source(
            json.loads(metadata.distribution("stilltrue").read_text("direct_url.json") or "{}")
        )
    found = re.search(r"[/@]github\.com[:/]([\w.-]+/[\w.-]+?)(\.git)?/?$", url)
    return f"{found[1]}@{commit}" if found and commit else _PLACEHOLDER


def _source(installed: dict[str, str | dict[str, str]]) -> tuple[str, str]:
    """Return the URL and the commit in an installer's record. Of a clone, take a commit that was pushed."""
    from urllib.request import url2pathname

    url, vcs = str(installed.get("url", "")), installed.get("vcs_info")
    if isinstance(vcs, dict):
        return url, vcs.get("commit_id", "")
    if "dir_info" not in installed:
        return "", ""
    clone = Checkout.find(url2pathname(urlsplit(url).path))
    pushed = refs.default_commit(clone)
    if not pushed or not clone.text("ls-tree", pushed, "action.yml"):
        return "", ""
    return clone.config().get(f"remote.{refs.remote(clone)}.url", ""), clone.merge_base(pushed, "HEAD")
