"""Implements `Repository.gate`."""

import builtins
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, overload

from stilltrue.base import strictjson
from stilltrue.errors import InputError, StilltrueError
from stilltrue.gate import contract_tests, exactjson, review
from stilltrue.gate.decide import Decider
from stilltrue.gate.model import DENY, Call, Caller, Verdict
from stilltrue.gate.review import Decided, GateStatus, Request
from stilltrue.gate.state import callers
from stilltrue.workspace import Workspace

if TYPE_CHECKING:
    from stilltrue.gate.enforce.authorize import Authorizer
    from stilltrue.gate.inventory import Inventory

_Function = TypeVar("_Function", bound=Callable[..., Any])


class Gate:
    def __init__(self, decider: Decider, workspace: Workspace, *, is_named_in_code: bool) -> None:
        self._decider = decider
        self._workspace = workspace
        self._is_named_in_code = is_named_in_code

    def check(
        self, action: str, arguments: Mapping[str, Any] | str | None = None, *, dry_run: bool = False
    ) -> Verdict:
        """Decide a call, whose arguments are a mapping or JSON. An allowed one counts towards its limits."""
        decider, call = self._decider, Call(action, {}, self._workspace.folder)
        try:
            call = call._replace(arguments={} if arguments is None else _mapping(arguments))
        except strictjson.RefusedError as error:
            return decider.refuse(call, Caller(), Verdict(DENY, "arguments", str(error)), dry_run=dry_run)
        try:
            caller = self._caller()
        except StilltrueError as error:
            return decider.refuse(call, Caller(), Verdict(DENY, "caller", str(error)), dry_run=dry_run)
        return decider.decide(call, caller, dry_run=dry_run, needs="own").verdict

    @overload
    def guard(self, action: str = "", /) -> Callable[[_Function], _Function]: ...
    @overload
    def guard(self, function: _Function, /) -> _Function: ...
    def guard(self, target: Any = "", /) -> Any:
        """Decorate a function, so that each call is decided first. The action defaults to its name.

        A call that does not run raises DeniedError or ApprovalNeededError.
        """
        from stilltrue.gate.enforce.decorator import guarded

        def decorate(function: Any) -> Any:
            action = target if isinstance(target, str) else ""
            return guarded(function, action, self._authorizer(), self._workspace.folder)

        return decorate if isinstance(target, str) else decorate(target)

    def exec(self, command: str | Sequence[str]) -> int:
        """Decide a command as `shell`, run it in the sandbox on this process's streams, and give its status.

        Raises DeniedError or ApprovalNeededError, and OutsideError where there is no sandbox.
        """
        from stilltrue.gate.enforce import sandbox

        return sandbox.run(self._authorizer(), command, self._workspace.folder)

    def proxy(self, command: str | Sequence[str], *, name: str = "") -> int:
        """Start a stdio MCP server, and stand in for it on this process's streams until either side ends."""
        from stilltrue.gate.enforce import proxy

        return proxy.serve(self._authorizer(), command, name, self._workspace.folder)

    def register(self, name: str, function: Callable[[Mapping[str, Any]], object]) -> None:
        """Supply a function that the contract names. It is given the call's arguments."""
        self._decider.functions[name] = function

    def requests(self, *, waiting: bool = True) -> list[Request]:
        return review.requests(self._decider.store, waiting=waiting)

    def approve(self, id: str) -> Request:
        return review.answer(self._decider, id, "approve", self._person())

    def refuse(self, id: str) -> Request:
        return review.answer(self._decider, id, "refuse", self._person())

    def status(self) -> GateStatus:
        return review.status(self._decider)

    def accept(self, *, scope_only: bool = False) -> GateStatus:
        """Pin this worktree's contract, and accept its task's scope. Returns how things stood before."""
        return review.accept(self._decider, self._person(), scope_only=scope_only)

    def token(self, agent: str) -> str:
        """Return a secret by which another process proves, in STILLTRUE_GATE_TOKEN, that it is this agent."""
        return review.issue_token(self._decider, agent, self._person())

    def log(
        self,
        *,
        decision: str = "",
        action: str = "",
        caller: str = "",
        since: str = "",
        last: int | None = None,
    ) -> builtins.list[Decided]:
        """Return the decisions that pass every filter given, oldest first. `action` may be a glob."""
        return review.log(self._decider.store, decision, action, caller, since, last)

    def test(self) -> builtins.list[contract_tests.Tried]:
        """Try the examples in this worktree's contract against it alone. Nothing is pinned or logged."""
        return contract_tests.run(self._decider)

    def inventory(self) -> "Inventory":
        """Return the actions seen or offered, and rules for those that the contract here does not cover."""
        from stilltrue.gate import inventory

        return inventory.take(self._decider)

    def _authorizer(self) -> "Authorizer":
        from stilltrue.gate.enforce.authorize import Authorizer

        return Authorizer(self._decider, self._caller)

    def _caller(self) -> Caller:
        name = self._workspace.agent
        return (
            Caller(name, True)
            if self._is_named_in_code and name
            else callers.identify(self._decider.store, name)
        )

    def _person(self) -> str:
        if callers.is_agent(self._workspace.agent):
            raise InputError("only a person can do that, and this process is an agent's")
        return self._workspace.author


def _mapping(arguments: object) -> Mapping[str, Any]:
    try:
        given = exactjson.loads(arguments) if isinstance(arguments, str) else arguments
    except strictjson.RefusedError:
        raise
    except ValueError as error:
        raise InputError(f"the arguments are not JSON: {error}") from None
    if not isinstance(given, Mapping):
        raise InputError('the arguments must be an object, such as {"amount": 900}')
    return given
