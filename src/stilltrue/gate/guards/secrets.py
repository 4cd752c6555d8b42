"""Objects to printing the environment, a secret variable or a credential.

This file has the quick tests, and the check of what an unknown program is given. `gate/reads` applies the
same guard, `secrets`, to files that often hold secrets, and to `git add`.
"""

import os
from collections.abc import Iterator

from stilltrue.base.paths import join, normpath
from stilltrue.gate.guards.model import Command, Objection
from stilltrue.gate.rules import shorten
from stilltrue.shell import Run, is_followed

_MAY_PRINT = frozenset(
    """env printenv set export declare typeset ps aws az gcloud glab
    docker docker-compose podman kubectl oc helm ssh security secret-tool vault op bw pass gopass sops doppler
    infisical terraform tofu pulumi heroku fly flyctl netlify railway direnv dotenvx mise systemctl launchctl
    tmux ansible-vault gpg rails""".split()
)
_MAY_PRINT_WITH = {
    **dict.fromkeys(("jq", "yq", "awk", "gawk"), "env"),
    **dict.fromkeys(("npm", "pnpm", "yarn"), "get env"),
    **dict.fromkeys(("mvn", "mvnw"), "help:"),
    "git": "credential",
    "gh": "auth",
}
"""These programs are common, and print no secret without one of these words."""
_NEVER_SHOW = """ls echo cd pushd du tree realpath readlink basename dirname which type open code ssh-add
    ssh-keygen shasum cksum lsof getfacl xattr trash direnv dotenv dotenvx env-cmd stilltrue""".split()
_LOADING_WORDS = ("env", "key", "cert", "cred", "identity", "config", "secret", "state", "ignore", "exclude")
_LOADING_LETTERS = {"ssh": "-i", "sftp": "-i", "foreman": "-e", "honcho": "-e", "overmind": "-e"}


def objections(command: Command) -> Iterator[Objection]:
    runs = command.effects.runs
    programs: dict[str, list[str]] = {}
    for run in runs:
        programs.setdefault(run.text, []).append(run.program)
    for run in runs:
        if run.args and not is_followed(run.program) and run.program not in _NEVER_SHOW:
            yield from _given_denied_file(run, programs[run.text], command)
        elif run.program == "git" and _shows_remotes(run):
            yield from _token_in_remote(run, command)
    expands = "$" in command.text and any(word in command.text for word in ("echo", "print", "<<"))
    if expands or any(map(_may_print, runs)):
        from stilltrue.gate.guards import secret_output

        yield from secret_output.objections(command)


def _may_print(run: Run) -> bool:
    if run.program in ("sh", "bash", "zsh"):  # With `-x`, it prints what it loads.
        return any(word and word[0] == "-" and "x" in word for word in run.args)
    if words := _MAY_PRINT_WITH.get(run.program):
        return any(word in run.text.lower() for word in words.split())
    return run.program in _MAY_PRINT


def _shows_remotes(run: Run) -> bool:
    words = {word or "" for word in run.args}
    if "ls-remote" in words:
        return "--get-url" in words
    if "remote" in words:
        return not words.isdisjoint(("-v", "--verbose", "get-url", "show"))
    asks_for_one = (run.args[-1] or "").endswith("url") if "config" in words else False
    return asks_for_one or ("config" in words and not words.isdisjoint(("-l", "--list", "list")))


def _token_in_remote(run: Run, command: Command) -> Iterator[Objection]:
    from stilltrue.gate.reads import denied_files

    # An address may come from any file of settings, or be rewritten by `url.BASE.insteadOf`.
    asked = ["remote", "-v"]
    if "config" in run.args:
        asked = ["config", "--get-regexp", "." if {"-l", "--list", "list"} & set(run.args) else "url$"]
    addresses = [
        word
        for word in command.facts.checkout.text(*asked, ok=(0, 1)).split()
        if "@" in word.partition("://")[2]
    ]
    if addresses and denied_files.holds_secret("\n".join(addresses)):
        reason = f"{shorten(run.text)} would print the token in a remote's address"
        yield Objection("secrets", reason, "list the remotes' names with `git remote`")


def _given_denied_file(run: Run, programs: list[str], command: Command) -> Iterator[Objection]:
    """Object to a denied file among a program's arguments, unless an option says that it is loaded."""
    # A runner's arguments are judged as those of the command that it runs.
    words = [word or "" for word in run.args]
    words = words[: min((words.index(each) for each in programs if each in run.args), default=len(words))]
    for before, word in zip(["", *words], words, strict=False):
        option, _, value = word.partition("=") if word.startswith("-") else (before, "", word)
        is_long = option.startswith("-") and any(each in option.lower() for each in _LOADING_WORDS)
        if not value or is_long or option == _LOADING_LETTERS.get(run.program) or "dotenv" in words:
            continue
        path = join(run.folder or command.folder, value.removeprefix("@"))
        is_file = os.path.isfile(path) or (value[0] in "./" and not os.path.exists(path) and " " not in value)
        judged = (file.path for file in command.effects.files if file.reader)
        if is_file and normpath(path) not in judged and command.is_unreadable(path):
            reason = (
                f"{shorten(run.text)} gives {run.program} {shorten(value)}, which the contract keeps unread"
            )
            yield Objection(
                "secrets", reason, "let the program load it through an option such as `--env-file`"
            )
