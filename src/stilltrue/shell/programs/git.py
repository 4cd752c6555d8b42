"""Follows git: the options that make it run other programs, and the files that it is told to change."""

import os

from stilltrue.base.paths import upwards
from stilltrue.shell.invocation import Invocation
from stilltrue.shell.option_tables import GIT, GIT_COMMANDS
from stilltrue.shell.options import Options
from stilltrue.shell.records import REPLACES, Arg, Folders, Loss, union

_PLAIN_SETTINGS = ("user.name", "user.email", "color.", "advice.", "core.quotepath", "init.defaultbranch")
_RUNNING_OPTIONS = {
    "push": ("receive-pack",),
    **dict.fromkeys(("fetch", "pull", "ls-remote"), ("upload-pack",)),
    "clone": ("u", "c", "template"),
    "archive": ("exec",),
    "rebase": ("x",),
    "grep": ("O",),
    "difftool": ("x", "t"),
}
_APPLY = "p= C= directory= include= exclude= whitespace= check stat numstat summary apply"


def follow(call: Invocation) -> None:
    head = Options(GIT, call.args, stop_at_operand=True)
    if head.has("config-env", "exec-path", "git-dir") or head.unlisted or head.may_hide_options:
        call.distrust("git's own options may make it run another program")
    for setting in head.values("c"):
        _check_setting(call, setting)
    if not head.operands:
        return
    command = head.operands[0].value or ""
    options = Options(GIT_COMMANDS.get(command, ""), head.operands[1:])
    _follow_other_programs(call, command, options)
    folders = call.folders_after(*head.values("C"), *head.values("work-tree"))
    changed = _changed_paths(command, options)
    if command == "checkout" and options.dashes is None and changed:
        # The first name is a branch unless there is such a path.
        paths = call.found.paths(_pathspec(changed[0]), folders)
        if not any(path is None or os.path.lexists(path) for path in paths):
            changed = changed[1:]
    call.writes(*map(_pathspec, changed), tree=True, folders=folders, loss=Loss("git"))
    if command == "apply":
        _apply(call, Options(_APPLY, head.operands[1:]), folders)
    output_options = ("output", "o") if command in ("archive", "format-patch") else ("output",)
    outputs, is_folder = options.values(*output_options), command == "format-patch"
    call.writes(*outputs, tree=is_folder, folders=folders, loss=None if is_folder else REPLACES)
    call.writes(*_new_folders(command, options), folders=folders)
    if command == "config" and _changes_settings(options):
        call.writes(*options.values("f"), folders=folders)
    elif command == "config":
        call.reads(*options.values("f"), folders=folders)
    elif command in ("blame", "annotate"):
        call.reads(*Options("contents=", head.operands[1:]).values("contents"), folders=folders)
    elif command == "diff" and options.has("no-index"):
        call.reads(*options.operands, folders=folders)
    elif command in ("commit", "tag"):
        call.reads(*options.values("F"), folders=folders)


def _apply(call: Invocation, options: Options, folders: Folders) -> None:
    if options.has("check", "stat", "numstat", "summary") and not options.has("apply"):
        return
    from stilltrue.shell import patches

    given = [
        Arg(path)
        for arg in options.operands
        for path in (["-"] if arg.value == "-" else call.found.paths(arg, folders))
    ]
    names = patches.changed(call, given, (Arg("1"), *options.values("p"))[-1])
    for prefix in options.values("directory")[-1:]:
        names = [Arg(prefix.value and name.value and f"{prefix.value}/{name.value}") for name in names]
    # The names in git's own patches count from the top of the work tree, and others from the folder.
    tops = (
        next((top for top in upwards(each) if os.path.lexists(f"{top}/.git")), each)
        for each in filter(None, folders)
    )
    call.writes(*names, folders=union(folders, tuple(tops)))


def _new_folders(command: str, options: Options) -> list[Arg]:
    """Return the folders that a repository or a work tree is made in."""
    adds_worktree = command == "worktree" and options.operands[:1] == [Arg("add")]
    if command == "clone" and len(options.operands) == 1:
        source = options.operands[0].value
        return [Arg(source and os.path.basename(source.rstrip("/")).removesuffix(".git"))]
    named = options.operands[:1] if command == "init" else options.operands[1:2]
    return named + options.values("separate-git-dir") if adds_worktree or command in ("clone", "init") else []


def _check_setting(call: Invocation, setting: Arg) -> None:
    name, _, value = setting.known_text.partition("=")
    name = name.lower()
    is_plain_program = name in ("core.pager", "core.editor") and value in ("cat", "true") and setting.value
    if not (name.startswith(_PLAIN_SETTINGS) or name == "commit.gpgsign" or is_plain_program):
        call.distrust(f"git -c {name} may make git run another program")
    if name.startswith("alias."):
        call.found.not_understood("git is given an alias, which hides the subcommand")
        call.runs_script(Arg(value[1:] if value.startswith("!") else f"git {value}"))
    elif name in ("core.pager", "core.editor", "core.sshcommand", "core.fsmonitor") and not is_plain_program:
        call.runs_script(Arg(value), covered=True)


def _follow_other_programs(call: Invocation, command: str, options: Options) -> None:
    running = _RUNNING_OPTIONS.get(command, ())
    words = [arg.value or "" for arg in options.operands]
    if options.has(*running) or any(word.startswith("ext::") for word in words):
        call.distrust(f"an argument makes git {command} run another program")
        for script in options.values(*running):
            call.runs_script(script, covered=True)
    elif running and options.may_hide_options:
        call.distrust(f"an unknown argument may make git {command} run another program")
    if command == "filter-branch":
        call.distrust("git filter-branch runs its filters as commands")
    elif command == "config" and _changes_settings(options) and not words[0].startswith(_PLAIN_SETTINGS):
        call.distrust("a setting can make git run another program later")
    elif (command, *words[:1]) == ("bisect", "run"):
        call.runs(call.args[call.args.index(options.operands[0]) + 1 :])
    elif (command, *words[:1]) == ("submodule", "foreach"):
        rest = call.args[call.args.index(options.operands[0]) + 1 :]
        call.runs_script(*Options("", rest, stop_at_operand=True).operands)


def _changes_settings(options: Options) -> bool:
    reads = options.has("l", "get", "get-all", "get-regexp") or options.operands[:1] == [Arg("get")]
    operands_needed = 1 if options.has("unset", "unset-all") else 2
    return len(options.operands) >= operands_needed and not reads


def _changed_paths(command: str, options: Options) -> list[Arg]:
    """Return the paths in the work tree that a subcommand is told to change."""
    if options.has("pathspec-from-file"):
        return [Arg(None)]
    if command == "restore" and options.has("S") and not options.has("W"):
        return []
    if command in ("rm", "mv", "restore", "clean") and not options.has("n", "cached"):
        return [Arg(".")] if command == "clean" and not options.operands else options.operands
    if command == "checkout" and not options.has("b", "B", "orphan"):
        return options.operands[options.dashes or 0 :]
    if command == "stash" and options.dashes is not None:
        return options.operands[options.dashes :]
    return []


def _pathspec(arg: Arg) -> Arg:
    """Return the path that a pathspec can change. git matches a glob at any depth below its fixed folder."""
    text = arg.value or ""
    if text.startswith(":"):
        return Arg(None)
    for index, char in enumerate(text):
        if char in "*?[":
            return Arg(text[:index].rpartition("/")[0] or ".")
    return arg
