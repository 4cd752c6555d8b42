"""Lists the commands that publish, send or expose something, in a way that cannot be taken back.

A plain `git push` is left to the contract's own lists. So are the everyday writes that can be undone, such as
opening a pull request or commenting on one, so that a person can allow those for good.
"""

from collections.abc import Iterator

from stilltrue.gate.catalog.patterns import ANY
from stilltrue.gate.catalog.records import Harm, Line, Table
from stilltrue.shell import Run
from stilltrue.shell.options import Options
from stilltrue.shell.records import is_remote

_PUBLISHES = (
    "publishes to a registry, where others can get it at once",
    "build the package, and look inside it",
)
_WITHDRAWS = ("changes what a registry serves to others", "let the package's owner do this")
_MERGES = ("merges into a shared branch", "leave the request open for a person to merge")
_RELEASES = ("makes or changes a release", "write the notes to a file, and let a person make the release")
_DELETES = ("deletes something on the forge for good", "close or keep it, and let a person delete it")
_SETTINGS = ("changes a repository's or an account's settings or secrets", "let its owner make the change")
_SHARES = ("puts local files where others can read them", "keep them in the project")
_TRIGGERS = ("starts a workflow, which may deploy or publish", "run its steps locally")
_MAILS = ("sends mail", "write the message to a file for a person to send")
_EXPOSES = ("opens this machine to the network", "test against localhost")
_COPIES = ("copies files to another machine", "copy them to a local folder, or add rsync's --dry-run")
_SERVERS = {
    "http.server": ("address|b|bind=", "--bind 127.0.0.1"),
    "http-server": ("address|a=", "-a 127.0.0.1"),
    "php": ("address|S= t= d= c=", "-S 127.0.0.1:PORT"),
}
_LOOPBACK = ("127.", "localhost", "::1", "[::1]")

RULES: Table = {
    "npm pnpm yarn bun": {
        "publish, npm publish": _PUBLISHES,
        "unpublish|deprecate, dist-tag|owner|tag add|rm|remove, access set|grant|revoke": _WITHDRAWS,
    },
    "uv poetry pdm hatch flit rye maturin deno jsr lerna changeset vsce ovsx wasm-pack gleam": {
        "publish|upload": _PUBLISHES
    },
    "twine cabal stack conan anaconda luarocks": {"upload": _PUBLISHES},
    "cargo": {
        "publish !-n, release -x|--execute": _PUBLISHES,
        "yank, owner -a|-r|--add|--remove": _WITHDRAWS,
    },
    "gem": {"push": _PUBLISHES, "yank, owner -a|-r|--add|--remove": _WITHDRAWS},
    "dotnet nuget": {"push, nuget push": _PUBLISHES, "delete, nuget delete": _WITHDRAWS},
    "mvn mvnw": {"... deploy|deploy:*|release:perform|release:prepare|jib:build": _PUBLISHES},
    "gradle gradlew": {"... jib|*:jib, --publishImage": _PUBLISHES},
    "mix": {"hex.publish": _PUBLISHES, "hex.retire": _WITHDRAWS},
    "dart flutter": {"pub publish !-n": _PUBLISHES},
    "pod": {"trunk|repo push": _PUBLISHES, "trunk delete|deprecate": _WITHDRAWS},
    "docker podman nerdctl docker-compose buildah helm oras crane skopeo buf": {
        "push, image|manifest|compose push, --push, buildx imagetools create": _PUBLISHES
    },
    "hf huggingface-cli": {"upload*": _PUBLISHES},
    "semantic-release release-it np": {ANY: _RELEASES},
    "lerna": {"version !--no-push|--no-git-tag-version": _RELEASES},
    "fastlane": {"... deliver|pilot|supply|release|beta|deploy|upload*": _RELEASES},
    "goreleaser": {"$ !--snapshot, release !--snapshot": _RELEASES},
    "mkdocs docusaurus hugo mike": {"gh-deploy|deploy": _SHARES},
    "gh-pages": {ANY: _SHARES},
    "git": {"push *://*|*@*, subtree|svn push|dcommit": _SHARES, "send-email": _MAILS},
    "gh glab": {
        "pr|mr merge|accept": _MERGES,
        "release create|new|upload|edit": _RELEASES,
        """* delete|delete-asset|item-delete|field-delete !alias|cache, pr close -d|--delete-branch,
        repo sync --force""": _DELETES,
        """repo archive|rename|edit|transfer|update, secret|variable set|remove|update, ssh-key|gpg-key add,
        repo deploy-key add|delete, workflow disable, issue transfer""": _SETTINGS,
        "gist|snippet create|new|edit, repo create|new": _SHARES,
        "workflow run, ci run|trigger": _TRIGGERS,
    },
    "mail mailx sendmail mutt msmtp swaks": {ANY: _MAILS},
    "ngrok": {"http|tcp|tls|start": _EXPOSES},
    "cloudflared": {"tunnel --url, tunnel run": _EXPOSES},
    "tailscale": {"funnel|serve !status": _EXPOSES},
    "lt localtunnel bore": {ANY: _EXPOSES},
    "ssh": {"-R": _EXPOSES},
    "sftp ftp lftp": {ANY: _COPIES},
}

JUDGED_IN_CODE = {
    "scp rsync": _COPIES[0],
    "http.server http-server php": "serves a folder on another address than loopback",
    "curl wget http https xh": "sends data, a secret variable or a command's output to another machine",
    "gh glab": "sends a secret variable, or changes more through `api` than issues and pull requests",
}


def harms(run: Run, line: Line) -> Iterator[Harm]:
    if run.program in ("scp", "rsync"):
        if _copies_away(run):
            yield _COPIES
    elif run.program in _SERVERS:
        yield from _serving(run)
    elif run.program in ("gh", "glab") and (name := _posted_secret(run)):
        yield f"sends the secret in ${name} to the forge", "put text that names a variable in single quotes"
    elif run.program not in ("gh", "glab") or run.args[:1] == ("api",):
        from stilltrue.gate.catalog import requests

        yield from requests.harms(run, line.text)


def _posted_secret(run: Run) -> str:
    """Return a secret variable that the shell puts into an argument other than a login's header."""
    if None not in run.args:
        return ""
    import re

    from stilltrue.gate.secret_names import is_secret_variable
    from stilltrue.shell.parser import EXPANSIONS

    args = (
        arg
        for arg in run.details
        if not arg.known_text.lower().startswith(("authorization", "private-token"))
    )
    found = (
        re.match(r"\$\{?(\w++)(?!:?\+)", text)
        for arg in args
        for kind, text in arg.parts
        if kind in EXPANSIONS
    )
    return next((each[1] for each in found if each and is_secret_variable(each[1])), "")


def _serving(run: Run) -> Iterator[Harm]:
    from stilltrue.shell.options import Options

    spec, safer = _SERVERS[run.program]
    given = Options(spec, run.details, stop_at_operand=run.program == "php").values("address")
    if (given or run.program != "php") and not (given and given[-1].known_text.startswith(_LOOPBACK)):
        yield "lets the whole network read a folder's files", f"give it `{safer}`"


def _copies_away(run: Run) -> bool:
    options = Options("e|rsh= n|dry-run exclude= include= f|filter= i? list-only", run.details)
    if run.program == "rsync" and options.has("n", "list-only"):
        return False
    targets = (arg.value or arg.sketch for arg in options.operands[1:][-1:])
    return any(map(is_remote, targets))
