"""Gives `git push` its rule, which is for feature branches and one of the clone's remotes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile

from stilltrue.base.paths import isabs
from stilltrue.errors import InputError
from stilltrue.gate.personal import NoSafeRuleError
from stilltrue.gate.trust.project_scripts import is_tool
from stilltrue.git import Checkout, refs
from stilltrue.shell import Run, interpreters
from stilltrue.shell.options import Options, with_dashes
from stilltrue.shell.records import Arg

NOTE = "feature branches"
_OPTIONS = "u|set-upstream q|quiet v|verbose n|dry-run progress porcelain atomic force-if-includes"
# A guard objects to these. Where the contract lifts that, they still get a rule of their own.
_NAMED_OPTIONS = ("force-with-lease", "no-verify")
_SHARED_BRANCH = r"""(?ix) main | master | trunk | dev | develop | development | next | gh-pages | v?\d+\..*
    | (prod|production|stage|staging|live|stable|releases?|deploy) ([-/_].*)?"""
_CHANGE_NO_TARGET = """status diff log show blame grep ls-files ls-remote rev-parse rev-list merge-base
    add rm mv commit restore reset merge cherry-pick revert fetch pull push stash clean apply am""".split()
_MAY_SWITCH = ("checkout", "switch", "branch", "rebase", "worktree", "co")
_CURRENT_BRANCH = ("$(git branch --show-current)", "$(git rev-parse --abbrev-ref HEAD)")
_OFF = ("", "false", "no", "off", "0", "check")


def words_of(args: Sequence[Arg], run: Run, line: Sequence[Run], root: str) -> list[str] | None:
    """Return a push's words after `git`, or None if it is no push. Raises NoSafeRuleError.

    `args` are git's own, since the run may be a wrapper's. `line` has every run of the command line.
    """
    head = Options("C= c= git-dir= work-tree= namespace= no-pager", args, stop_at_operand=True)
    if head.operands[:1] != [Arg("push")]:
        return None
    options = Options(f"{_OPTIONS} force-with-lease? no-verify", head.operands[1:])
    if other := [*(name for name, _ in head.given if name not in ("C", "no-pager")), *options.unlisted]:
        raise _no_rule(f"it has the option {with_dashes(other[0])}")
    # With `-C`, the shell would ask another worktree for its branch than the one that pushes.
    operands = options.operands if head.has("C") else list(map(_as_head, options.operands))
    if any(arg.value is None or arg.pattern for arg in (*head.values("C"), *operands)):
        raise _no_rule("its target is known only when it runs")
    checkout = _checkout(run.folder, head.values("C"), root)
    config, current = checkout.config(), refs.branch(checkout)
    named, *refspecs = [arg.known_text for arg in operands] or [""]
    uses_head = not refspecs or any(each.partition(":")[0] in ("HEAD", "@") for each in refspecs)
    if changer := next(_may_change_target(run, line, uses_head), None):
        raise _no_rule(f"`{changer}` in the same command may change what it pushes")
    keys = (f"branch.{current}.pushremote", "remote.pushdefault", f"branch.{current}.remote")
    remote = named or next(filter(None, map(config.get, keys)), "origin")
    _require_plain_remote(remote, config)
    theirs = checkout.text("symbolic-ref", "-q", "--short", f"refs/remotes/{remote}/HEAD", ok=(0, 1, 128))
    defaults = (theirs.removeprefix(f"{remote}/").lower(), refs.default_branch(checkout).lower())
    tags = refs.names_in(checkout, "refs/tags")
    for refspec in refspecs or ["HEAD"]:
        for name in _targets(refspec, current, config):
            if name.lower() in defaults:
                raise _no_rule(f"it pushes to the default branch, {name}")
            if name in tags or refspec.partition(":")[0] in tags or re.match(r"tag$|(refs|tags)/", name):
                raise _no_rule("it pushes a tag or another ref that is no branch")
            if re.fullmatch(_SHARED_BRANCH, name):
                raise _no_rule(f"{name} is named like a shared branch or a release")
    return ["push", *(f"--{name}" for name in _NAMED_OPTIONS if options.has(name)), remote]


def _as_head(arg: Arg) -> Arg:
    """Return `HEAD` for a substitution that prints the current branch."""
    return Arg("HEAD") if arg.value is None and arg.typed.strip('"') in _CURRENT_BRANCH else arg


def _checkout(folder: str | None, changes: Sequence[Arg], root: str) -> Checkout:
    for each in changes:
        folder = each.value if isabs(each.known_text) else folder and f"{folder}/{each.value}"
    try:
        if folder and (found := Checkout.find(folder)).common_dir == Checkout.find(root).common_dir:
            return found
    except InputError:
        pass
    raise _no_rule("it may run in another repository")


def _require_plain_remote(remote: str, config: Mapping[str, str]) -> None:
    if f"remote.{remote}.url" not in config:
        raise _no_rule(f"{remote} is not one of this clone's remotes")
    adding = (f"remote.{remote}.push", f"remote.{remote}.mirror", "push.followtags", "push.recursesubmodules")
    for key in adding:
        if config.get(key, "").lower() not in _OFF:
            raise _no_rule(f"git's setting {key} may make it push more")
    if config.get("push.default") == "matching":
        raise _no_rule("git's setting push.default may make it push more")


def _targets(refspec: str, current: str, config: Mapping[str, str]) -> list[str]:
    """Return the names on the remote that a refspec may update."""
    source, colon, target = refspec.partition(":")
    source = current if source in ("HEAD", "@") and not colon else source
    if not source or (colon and not target) or set(refspec) & set("*+") or source.startswith("refs/tags/"):
        raise _no_rule("it does not name one branch to update")
    name = _branch(target or source)
    follows_upstream = not colon and config.get("push.default") in ("upstream", "tracking")
    return [name, _branch(config.get(f"branch.{name}.merge", name))] if follows_upstream else [name]


def _branch(ref: str) -> str:
    return re.sub(r"^(refs/)?heads/", "", ref)


def _may_change_target(push: Run, line: Sequence[Run], uses_head: bool) -> Iterator[str]:
    """Yield the other programs that may switch branches, make tags or change remotes.

    Git's own commands count wherever they stand, since a loop may come round to the push again.
    """
    earlier = list(takewhile(lambda each: push.text not in each.text, line))
    for run in line:
        words = [run.program, *(arg or "" for arg in run.args)]
        if "git" in words:
            head = Options("C= c= no-pager", run.details[words.index("git") :], stop_at_operand=True)
            command, *rest = [arg.known_text for arg in head.operands] or [""]
            switches = command in _MAY_SWITCH or (command, *rest[:1]) == ("stash", "branch")
            only_lists = command in ("branch", "remote") and set(rest) <= {"--show-current", "-v", "-vv"}
            if not only_lists and (uses_head if switches else command not in _CHANGE_NO_TARGET):
                yield f"git {command}"
        elif run in earlier and (run.needs_rule or run.runner):
            is_unknown = not is_tool(run.program) or interpreters.language_of(run.program)
            switches = not {*_MAY_SWITCH, "merge", "develop"}.isdisjoint(words)
            if "version" in words or (uses_head and (is_unknown or switches)):
                yield run.program


def _no_rule(why: str) -> NoSafeRuleError:
    return NoSafeRuleError(f"{why}; only the contract can allow that for good, under policy.shell.allow")
