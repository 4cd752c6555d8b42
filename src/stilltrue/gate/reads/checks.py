"""Checks what a call reads, and loads the code that looks at the disk only for a call that needs it."""

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from stilltrue.base.paths import expanduser, is_within, join, normpath
from stilltrue.base.records import NamedTuple
from stilltrue.gate import reasons
from stilltrue.gate.checks.context import Findings
from stilltrue.gate.contract.model import Contract
from stilltrue.gate.model import DENY, READ_BY, SEARCH, Call, Facts, Verdict
from stilltrue.gate.reads import denied_files, doubtful
from stilltrue.gate.rules import RuleMatcher

if TYPE_CHECKING:
    from stilltrue.shell import File, Run


class ReadChecks(NamedTuple):
    contract: Contract
    facts: Facts
    rules: RuleMatcher
    check_lists: Callable[[str, bool], Findings]
    """Checks an absolute path against the lists for `read`. The flag takes in the paths below it."""
    started: float
    """When the evaluation began, by the monotonic clock."""
    line: str
    """The shell command, if the call is one."""

    def file(self, path: str, file: "File") -> Findings:
        """Check a path that a command reads, and the denied files that it reaches without naming them."""
        run = file.reader
        guard = self._guard(run)
        if guard and run and run.program in ("source", ".") and doubtful.is_settings(path):
            return  # This loads variables, and the guard stops what would print them.
        is_folder = file.whole_tree and os.path.isdir(path)
        is_by_glob = not is_folder and run is not None and _searches_by_glob(run, path)
        if self.rules.named("read"):
            # Elsewhere, as in the home folder, it is enough that the contract denies a path below.
            looks = is_folder and (file.selection or is_within(path, self.facts.checkout.root))
            findings = list(self.check_lists(path, file.whole_tree and not looks))
            yield from (each for each in findings if not _is_listed(each))
            listed = [each for each in findings if isinstance(each, Verdict) and _is_listed(each)]
            if listed and not is_by_glob:
                if guard and run and not is_folder:
                    yield from self._named(path, run, listed)
                else:
                    yield from listed
                return
        if file.selection and file.selection.text:
            return  # The search that picks the files is stopped if a denied one is among them.
        if is_folder or is_by_glob or (guard and doubtful.includes(path)):
            yield from self._reach(path, file)

    def through_copies(self, files: Sequence["File"]) -> Findings:
        """Check what a command reads from the copies and links that it has just made."""
        from stilltrue.gate.reads import copies

        for file, is_below in copies.origins(files):
            for each in (self._reach if is_below else self.file)(file.path or "", file):
                if isinstance(each, Verdict) and (reasons.is_listed(each) or each.rule == denied_files.GUARD):
                    yield each

    def hosts_tool(self, call: Call, path: str) -> Findings:
        """Check what a host's search reaches below a folder, and a file that its content may make secret."""
        path = normpath(join(call.folder, expanduser(path)))
        if call.detail.startswith(READ_BY):
            from stilltrue import shell

            for file in shell.effects(call.detail.removeprefix(READ_BY), call.folder).files:
                if file.path == path and not file.writes and not (file.selection and file.selection.text):
                    yield from self._reach(path, file)
        searches = call.detail.startswith(SEARCH) and os.path.isdir(path)
        if searches or (self._guard(None) and doubtful.includes(path) and os.path.isfile(path)):
            from stilltrue.gate.reads import files

            yield from self._reach(path, files.read_by_host(call, path))

    def git(self, runs: Sequence["Run"]) -> Findings:
        """Check what each run of git would print or stage."""
        for at, run in enumerate(runs):
            if run.program == "git" and (denied := self._denied(run)):
                from stilltrue.gate.reads import git_output

                # A run that the line repeats is listed once, and may have no pipe the second time.
                following = runs[at + 1] if runs[at + 1 :] and self.line.count(run.text) == 1 else None
                for found in git_output.verdicts(run, runs[:at], denied, following):
                    if isinstance(found, Verdict):
                        yield found
                    else:
                        yield from self.file(found.path or "", found)

    def _named(self, path: str, run: "Run", listed: list[Verdict]) -> Findings:
        from stilltrue.gate.reads import named

        if denied := self._denied(run):
            yield from filter(None, (named.verdict(path, run, each, self.line, denied) for each in listed))

    def _reach(self, path: str, file: "File") -> Findings:
        if denied := self._denied(file.reader):
            from stilltrue.gate.reads import files

            yield from files.verdicts(path, file, denied)

    def _denied(self, run: "Run | None") -> denied_files.Denied | None:
        """Return what the contract keeps a run from reading, if there is anything."""
        rules, root, guard = self.rules, self.facts.checkout.root, self._guard(run)
        entries = [entry for each in rules.named("read") for entry in (*each.lists.deny, *each.lists.ask)]
        if not entries and not guard:
            return None
        globs = tuple(each.value for each in rules.expand(entries, Call("read", {"path": root}, root)))
        return denied_files.Denied(
            globs, self._listed, guard, self.facts, self.started + denied_files.SECONDS
        )

    def _listed(self, path: str) -> Verdict | None:
        found = (each for each in self.check_lists(path, False) if isinstance(each, Verdict))
        return max(filter(_is_listed, found), key=lambda each: each.decision == DENY, default=None)

    def _guard(self, run: "Run | None") -> str:
        """Return the decision of the guard `secrets` for a run, or an empty string if it has no say."""
        named = self.contract.guards
        if run and named.excepted:
            from stilltrue.gate.checks import exceptions

            if exceptions.lifts_outright(named.excepted, run):
                return ""
        return named.decision("secrets")


def _is_listed(finding: object) -> bool:
    return isinstance(finding, Verdict) and reasons.is_listed(finding)


def _searches_by_glob(run: "Run", path: str) -> bool:
    if run.program not in ("grep", "egrep", "fgrep", "rg") or not any(arg.pattern for arg in run.details):
        return False
    return not any(arg and os.path.basename(arg) == os.path.basename(path) for arg in run.args)
