"""All that one contract holds against one call: its rules, the task's scope, and what is protected."""

import os
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from stilltrue.base.fields import Json
from stilltrue.gate import values
from stilltrue.gate.contract.model import Contract
from stilltrue.gate.model import ALLOW, ASK, DENY, SUBJECTS, Call, Verdict
from stilltrue.gate.protected import Protected
from stilltrue.gate.rules import Judge
from stilltrue.gate.state.scope import Scope
from stilltrue.git import Checkout

if TYPE_CHECKING:
    from stilltrue.tasks.store import TaskStore

_MAX_DEPTH = 4


class Hearing:
    def __init__(
        self,
        checkout: Checkout,
        contract: Contract,
        judge: Judge,
        pin: Json,
        scope: Scope,
        tasks: "Callable[[], TaskStore]",
    ) -> None:
        self.checkout = checkout
        self.judge = judge
        self.pin = pin
        self.scope = scope
        self.tasks = tasks
        self._on_scope = contract.scope
        self.enforces_scope = contract.scope in (ASK, DENY)
        self.protected = Protected(
            checkout, [*pin["files"], *(each.file for each in contract.registries if each.file)]
        )
        self.changes_scope = False
        self.is_one_command = True

    def verdicts(self, call: Call, depth: int = 0) -> Iterator[Verdict]:
        subject = call.arguments.get(SUBJECTS.get(call.action, ""))
        if depth > _MAX_DEPTH:
            yield Verdict(DENY, "arguments", "the command runs itself, through a check")
        elif call.action == "shell" and isinstance(subject, str):
            from stilltrue.gate import commands

            yield from commands.verdicts(self, call, subject, depth)
        elif call.action == "shell":
            yield Verdict(DENY, "arguments", "'command' must be text")
        elif call.action == "write" and isinstance(subject, str) and values.is_path(subject):
            yield from self.file(
                os.path.join(call.folder, os.path.expanduser(subject)), writes=True, is_own_action=True
            )
        else:
            yield from (
                self.protected.mentioned(call.action, call.arguments, call.folder)
                if call.action not in SUBJECTS
                else ()
            )
            yield from self.judge.action(call)
        # An MCP tool that is named as one of the hosts' own must pass that one's lists too.
        for name in call.aliases:
            if SUBJECTS.get(name) in call.arguments and self.judge.rules_for(name):
                yield from self.verdicts(Call(name, call.arguments, call.folder), depth)
        for other in call.more:
            yield from self.verdicts(other, depth)

    def file(
        self, path: str, *, writes: bool, is_own_action: bool, whole_tree: bool = False
    ) -> Iterator[Verdict]:
        """A program's operand is no action of its own, so only a contract with rules for files judges it."""
        root, action = self.checkout.root, "write" if writes else "read"
        if writes:
            yield from self.protected.write(path, whole_tree=whole_tree)
        if is_own_action or self.judge.rules_for(action):
            shown = os.path.normpath(path).removeprefix(os.path.join(root, ""))
            matches = values.path_matcher(path, root, whole_tree=whole_tree)
            yield from self.judge.subject(Call(action, {"path": path}, root), shown, matches)
        for problem in self.scope.problems(path) if writes and self._on_scope != "off" else ():
            yield (
                Verdict(self._on_scope, "scope", problem)
                if self.enforces_scope
                else Verdict(ALLOW, "scope", problem, warning=problem)
            )
