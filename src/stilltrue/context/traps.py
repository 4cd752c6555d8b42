"""Tells which occasions a tool call is, or leads up to, and adds the few memories that are most about them.

What a hook says before a tool runs reaches the model only with the tool's result. That is soon enough where
the step is cheap to repeat, such as a test run or a new file. The rules for a step that is hard to take back
also come at the one that usually goes before it.
"""

import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from stilltrue.base import globs
from stilltrue.context import brief
from stilltrue.context.occasions import MAX_VERIFIED, OTHER_TESTS, is_for_all, scored
from stilltrue.context.pack import Item, Pack
from stilltrue.context.reply import ReplyBuilder
from stilltrue.errors import InputError
from stilltrue.memory import occasions
from stilltrue.memory.candidates import Candidate
from stilltrue.memory.model import Memory

if TYPE_CHECKING:
    from stilltrue.context.commands import Command

MAX_SENT = 3
_MAX_IN_ALL = 6
"""However often a command is repeated, only so many of its best memories are sent."""
_MAX_PLAIN_MENTIONS = 3
"""A name that more memories have is the project's subject, and counts only where it is quoted as code."""
_LEADS_TO = {
    "git commit": "push",
    **dict.fromkeys(("git describe", "git tag", "gh release", "npm pack", "cargo package"), "release"),
    **dict.fromkeys(("build", "uv build", "poetry build", "hatch build"), "release"),
    **dict.fromkeys(("npm outdated", "pnpm outdated", "pip index"), "dependency"),
    "docker login": "deploy",
}
_PICKS_TESTS = frozenset("-k -m -g -t -run --grep --filter --testNamePattern unit integration e2e".split())
_MAX_CREATING, _MAX_STEPS = 20, 10
_MIGRATIONS = ("/migrations/", "/db/migrate/", "/db/migration/", "/alembic/versions/")
_CHANGELOGS = ("changelog.", "changes.", "history.", "news.")
_MANIFESTS = """
package.json pyproject.toml setup.py setup.cfg pipfile cargo.toml go.mod gemfile composer.json pom.xml
build.gradle build.gradle.kts mix.exs pubspec.yaml
""".split()


def of_files(
    reply: ReplyBuilder, command: "Command | None", paths: Sequence[str], written: Collection[str]
) -> dict[str, str]:
    """Return the occasion that each of a call's files is. An ordinary one has none."""
    state = reply.state
    if reply.hook.event == "pre-tool" and not (command and "rm" in command.programs):
        created = [path for path in written if not reply.candidates.tree.exists(path)]
        if not reply.hook.accepts_context:
            # After the call, which is when this host can be told, the files will no longer look new.
            state.creating = [*state.creating, *created][-_MAX_CREATING:]
    else:
        created = [path for path in written if path in state.creating]
        state.creating = [path for path in state.creating if path not in created]
    found = {path: _of_file(path, is_written=path in written, is_new=path in created) for path in paths}
    return {path: occasion for path, occasion in found.items() if occasion}


def _of_file(path: str, *, is_written: bool, is_new: bool) -> str:
    name = path.rpartition("/")[2].lower()
    # A tool for migrations has such a folder too, but its files are not numbered.
    below = "".join(f"/{path}".partition(folder)[2] for folder in _MIGRATIONS)
    if below and (is_new or name.endswith(".sql") or any(map(str.isdigit, below))):
        return "migration" if is_written else "before migration"
    if not is_written:
        if name.startswith(("deploy", "release", "publish")) and name.endswith((".sh", ".yml")):
            return "before deploy" if name.startswith("deploy") else "before release"
        return ""
    if name in _MANIFESTS:
        return "before dependency"  # Many edits of a manifest are about something else.
    if "requirements" in path and name.endswith((".txt", ".in")):
        return "dependency"
    if name.startswith(_CHANGELOGS) and name.endswith((".md", ".rst", ".txt")):
        return "changelog"
    return _of_new_file(path) if is_new else ""


def add(reply: ReplyBuilder, pack: Pack, command: "Command | None", files: Mapping[str, str]) -> None:
    """Add the memories that are about a call. `files` has those of its files that are occasions."""
    steps = _steps(command) if command else []
    runs = [run for run in command.runs if run[0] != "stilltrue"] if command else []
    wanted = _with_doubts(reply, _occasions(steps, files, has_written=bool(reply.state.written)))
    named = _paths_named(reply, command, steps) if command else []
    if "test" in wanted and _runs_some_tests(steps, named):
        wanted["some-tests"] = OTHER_TESTS
    words = [word for each in steps if occasions.of_command(each) for word in each]
    avoided = dict.fromkeys(_may_be_avoided(reply.hook.call.command, steps) if command else (), 0)
    found = scored(reply.candidates, wanted | avoided, " ".join((*words, *files)), runs)
    # A memory that names a known command has been indexed by it.
    known = {word.rpartition("/")[2] for word in words}
    found += _mentioning(reply, [run for run in runs if not known.issuperset(run)])
    found.sort(key=lambda row: -row[0])
    _add_best(reply, pack, [each for _, each in found], [*files, *named], list(wanted))


def _occasions(steps: Sequence[list[str]], files: Mapping[str, str], *, has_written: bool) -> list[str]:
    """Return the occasions that a call is. One that it only leads up to starts with "before"."""
    found = list(files.values())
    for words in steps:
        found += occasions.of_command(words)
        name = " ".join((words[0], *occasions.operands(words)[:1]))
        if name in _LEADS_TO:
            found.append(f"before {_LEADS_TO[name]}")
        elif name == "git add":
            found.append("commit")
        elif name in ("git status", "git diff") and has_written:
            found.append("before commit")
    return list(dict.fromkeys(found))


def _may_be_avoided(text: str, steps: Sequence[list[str]]) -> list[str]:
    """Return the occasions under which a rule would forbid a command. Its steps lack a wrapper like `npx`."""
    typed = [line.split()[:2] for line in text.split("&&")[:_MAX_STEPS]]
    commands = [
        [words[0], *occasions.operands(words)[:1]] for words in (*steps[:_MAX_STEPS], *typed) if words
    ]
    return [occasions.of_avoiding(words[:length]) for words in commands for length in (1, 2)]


def _with_doubts(reply: ReplyBuilder, found: Sequence[str]) -> dict[str, int]:
    """Return each occasion with its doubt, and note that the window has met it.

    The first time, what is likely to be about it will do. Later calls get only what clearly is, and so does
    a step that leads up to it, which counts only once.
    """
    met = {key.partition(":")[2] for key in reply.window.sent if key.startswith("occasion:")}
    ahead = {each.removeprefix("before "): each for each in found if each.startswith("before ")}
    doubts = {name: 1 for name, each in ahead.items() if met.isdisjoint((name, each))}
    for each in found:
        reply.note(Item("occasion", each))
    return doubts | {each: int(each in met) for each in found if each in occasions.DOING}


def _steps(command: "Command") -> list[list[str]]:
    """Return the words of each command that does more than look, and of any git command."""
    programs = {"git", *occasions.INTERPRETERS, *(run[0] for run in command.runs)} - {"stilltrue"}
    steps = (
        [arg.typed if arg.value is None else arg.value for arg in step.words] for step, _ in command.steps
    )
    return [occasions.unwrapped(words) for words in steps if words[0].rpartition("/")[2] in programs]


def _of_new_file(path: str) -> str:
    if path.endswith((".md", ".mdx", ".rst", ".adoc")):
        return "new-doc"
    if path.endswith(occasions.SOURCE):
        return "new-test" if occasions.is_test(path) else "new-source"
    return "" if path.endswith((".log", ".out", ".txt", ".tmp", ".bak", ".diff", ".patch")) else "new-file"


def _paths_named(reply: ReplyBuilder, command: "Command", steps: Sequence[list[str]]) -> list[str]:
    """Return the files and folders that a command names or runs in, other than the root."""
    names = [word.partition("::")[0].removesuffix("...") for words in steps for word in words[1:40]]
    checkout, found = reply.workspace.checkout, []
    for name in (*filter(None, names), "."):
        path = os.path.join(command.folder, name)
        with suppress(InputError, ValueError):
            if command.folder and os.path.exists(path):
                relative = checkout.relative(path, checkout.root).rstrip("/")
                if relative not in ("", "."):
                    found.append(f"{relative}/" if os.path.isdir(path) else relative)
    return found


def _runs_some_tests(steps: Sequence[list[str]], named: Sequence[str]) -> bool:
    words = [word for each in steps if "test" in occasions.of_command(each) for word in each[1:]]
    picks = not _PICKS_TESTS.isdisjoint((*words, *occasions.parts(" ".join(words))))
    return picks or any(occasions.is_test(path) and "/" in path.rstrip("/") for path in named)


def _mentioning(reply: ReplyBuilder, runs: Sequence[Sequence[str]]) -> list[tuple[float, Candidate]]:
    """Score the memories that name a command which is no known occasion."""
    found: list[tuple[float, Candidate]] = []
    for run in dict.fromkeys(runs):
        mentions = reply.candidates.mentioning(run)
        for candidate, text in mentions:
            is_code = any(form.format(run[0]) in text for form in ("`{}", "/{}", "{} -"))
            if is_code or len(run) > 1 or len(mentions) <= _MAX_PLAIN_MENTIONS:
                found.append((occasions.LIKELY + (1 if is_code else 0.5), candidate))
    return found


def _add_best(
    reply: ReplyBuilder, pack: Pack, ranked: Sequence[Candidate], named: Sequence[str], wanted: Sequence[str]
) -> None:
    """Add the first few that hold and are in scope. Those in the window already count towards the most."""
    held = added = 0
    unique: dict[str, Candidate] = {}
    for candidate in ranked:
        unique.setdefault(candidate.id, candidate)
    for id, candidate in list(unique.items())[:MAX_VERIFIED]:
        if pack.has_any_version(Item("memory", id)):
            held += 1
        elif added >= MAX_SENT or held + added >= _MAX_IN_ALL:
            reply.pass_over(id, f"{candidate.why}, but others were closer to the call")
            return
        elif memory := reply.candidates.verify(candidate):
            if not _is_in_scope(reply, memory, named, wanted):
                reply.pass_over(id, f"{candidate.why}, but its scope is elsewhere")
            elif not _describes_program(memory, candidate):
                before = len(pack.items)
                brief.add_once(pack, reply.candidates, memory, candidate.why)
                if len(pack.items) > before and not memory.stale:
                    added += 1


def _describes_program(memory: Memory, candidate: Candidate) -> bool:
    """Return whether a memory has a command's name only because the code that it cites is that program's."""
    cites_source = any(each.path.endswith(occasions.SOURCE) for each in memory.citations)
    name = candidate.why.partition("`")[2].rstrip("`")
    return bool(name) and cites_source and "." not in name and f"`{name}" not in memory.text


def _is_in_scope(reply: ReplyBuilder, memory: Memory, named: Sequence[str], wanted: Sequence[str]) -> bool:
    """Return whether a memory's scope covers what the call names, or what its command works on."""
    if not memory.scope or globs.any_overlap(memory.scope, named):
        return True
    if reply.hook.call.action != "shell" or any(each.startswith("new-") for each in wanted):
        return False
    if globs.any_overlap(memory.scope, [*reply.state.written] or reply.window.paths):
        return True
    return not named and is_for_all(memory.scope, wanted)
