"""Implements `Repository.gate`: deciding calls, what only a person may do, and reading the records."""

import json
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, overload

from stilltrue import acting
from stilltrue.base import clock, strictjson
from stilltrue.base.fields import Json
from stilltrue.errors import InputError, OutsideError, StilltrueError, warn
from stilltrue.gate import contract_tests, enabled, exactjson
from stilltrue.gate.decide import Decider
from stilltrue.gate.model import ALLOW, DECISIONS, DENY, Call, Caller, Verdict
from stilltrue.gate.state import callers, log, personal_rules, pins
from stilltrue.gate.state.personal_rules import Offer, PersonalRule
from stilltrue.gate.state.store import DamagedError, Store
from stilltrue.git import Checkout, WorkTree
from stilltrue.workspace import Workspace

# A script may run `gate check` for every action, and importing all of the gate would slow that by a third.
if TYPE_CHECKING:
    from stilltrue.gate.enforce.authorize import Authorizer
    from stilltrue.gate.idle_rules import IdleRule
    from stilltrue.gate.inventory import Inventory
    from stilltrue.gate.personal.proposals import ProposedRule

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Record = TypeVar("_Record", "Request", PersonalRule)
_ANSWERS = {"approve": "approved", "refuse": "refused"}
_NO_OFFER = Offer(why_not="no rule was worked out when it was asked about")
_OUTCOMES = {
    ("gate approve", "person"): "approved",
    ("gate approve", "host"): "approved",
    ("gate refuse", "person"): "refused",
    ("gate expire", "expiry"): "expired",
}


class Request(NamedTuple):
    id: str
    state: str
    """`waiting`, `approved`, `refused`, `used` or `expired`."""
    time: str
    expires: str
    caller: str
    action: str
    arguments: dict[str, Any]
    detail: str
    """What else it is bound to, such as the text that is to be written."""
    rule: str
    reason: str
    lasting: tuple[PersonalRule, ...] = ()
    """The rules that an approval for always or for the session would add, or that it has just added."""
    why_only_once: str = ""
    """Why there are no such rules."""
    session: str = ""
    """The host's session that asked, if that is known."""


class Decided(NamedTuple):
    time: str
    caller: str
    action: str
    arguments: dict[str, Any]
    decision: str
    enforced: bool
    """False if the contract was only observing, and the call went ahead."""
    rule: str
    reason: str
    request: str
    outcome: str = ""
    """`approved`, `refused` or `expired`, for an entry that says what became of a request.
    Its arguments are then the request's `id`, `action` and `arguments`."""


class GateStatus(NamedTuple):
    pinned: str
    """Where the pinned contract came from, or empty if there is none."""
    differences: tuple[str, ...]
    """What `accept` would change, as the lines of a diff."""
    task: str
    scope: tuple[str, ...]
    """The task and scope that the gate holds to."""
    waiting: int
    unaccepted: bool = False
    """A contract that is not the pinned one is in force too, and can only restrict."""
    upgrade: bool = False
    """This worktree's contract says nothing of the guards, so `gate upgrade` has changes to offer."""


class Gate:
    def __init__(self, decider: Decider, workspace: Workspace, *, is_named_in_code: bool) -> None:
        self._decider = decider
        self._store = decider.store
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
        found, offers = [], personal_rules.offers(self._store)
        columns = [name for name in Request._fields if name not in Request._field_defaults]
        for row in self._store.rows(f"SELECT {', '.join(columns)} FROM requests ORDER BY time"):
            stored = dict(zip(columns, row, strict=True))
            if stored["state"] in ("waiting", "approved") and stored["expires"] <= time.time():
                stored["state"] = "expired"
            stored |= {key: clock.iso(stored[key]) for key in ("time", "expires")}
            stored["arguments"] = _loaded(stored["arguments"])
            rules, why_not, session = offers.get(stored["id"], _NO_OFFER)
            found.append(Request(**stored, lasting=rules, why_only_once=why_not, session=session))
        return [each for each in found if not waiting or each.state == "waiting"]

    def approve(self, id: str, *, always: bool = False, session: bool = False) -> Request:
        """Let a call pass once or, with `always` or `session`, add the rules in its `lasting` as well.

        Where there is no safe rule to add, this raises InputError and approves nothing.
        """
        person, request = self._person(), self._request(id)
        if not always and not session:
            return self._answer(request, "approve", person)
        _require_lasting(request, always, session)
        with self._store.writing():
            # One that was answered in the host, or has expired, can still be made lasting.
            with suppress(InputError):
                request = self._answer(request, "approve", person)
            added = personal_rules.add(
                self._store, request.lasting, request.id, request.session if session else ""
            )
            self._note_rules(person, "rule", added)
        return request._replace(lasting=tuple(added))

    def refuse(self, id: str) -> Request:
        """Deny a call until its request expires. This takes back an unused approval, with its rules."""
        person, request = self._person(), self._request(id)
        with self._store.writing():
            request = self._answer(request, "refuse", person)
            self._revoke(person, [each for each in self.rules() if each.request == request.id])
        return request

    def rules(self) -> list[PersonalRule]:
        """Return the rules that approvals for always or for a session have added, oldest first."""
        self._person()
        return personal_rules.listed(self._store)

    def revoke(self, *ids: str) -> list[PersonalRule]:
        """Remove personal rules, and return them. If one of the ids is wrong, none is removed."""
        person, rules = self._person(), self.rules()
        found = list(dict.fromkeys(_by_id(rules, id, "rule") for id in ids))
        self._revoke(person, found)
        return found

    def proposals(self) -> "list[ProposedRule]":
        """Return what the contract could say so that people need not keep approving. An agent gets none."""
        if self._is_agent() or not self._store.exists():
            return []
        from stilltrue.gate.personal import proposals

        return proposals.gather(self._decider)

    def status(self) -> GateStatus:
        decider, checkout = self._decider, self._decider.checkout
        if not _has_anything_to_accept(checkout):
            return GateStatus("", (), "", (), 0)
        pin, ours = pins.refresh(checkout, self._store), pins.read_version(WorkTree(checkout))
        origin = pin["origin"] if pins.has_contract(pin) else ""
        try:
            has_others = len(decider.in_force().contracts) > (1 if origin else 0)
        except InputError:
            has_others = not pin["error"]
        lines = []
        # With no contract in force, the config needs accepting only where it keeps hooks from sharing.
        if origin or has_others or not pins.may_share(checkout):
            lines = _differences(_texts(pin), _texts(ours))
        if held := self._store.note(pins.held_key(checkout)):
            lines += _differences(held["files"], ours["files"], " (as it was before)")
        task, scope = decider.scope().hold(enforced=True)
        waiting, upgrade = len(self.requests()), contract_tests.can_be_upgraded(ours)
        return GateStatus(origin, tuple(lines), task, tuple(scope), waiting, has_others, upgrade)

    def accept(self, *, scope_only: bool = False) -> GateStatus:
        """Pin this worktree's contract, and accept its task's scope. Returns how things stood before."""
        person, checkout, store = self._person(), self._decider.checkout, self._store
        if not _has_anything_to_accept(checkout):
            raise InputError("there is no contract to accept; 'stilltrue init --gate' writes one")
        try:
            if store.rows("PRAGMA quick_check") not in ([], [("ok",)]):
                raise DamagedError
        except DamagedError:
            warn(f"the damaged database is now {store.set_aside()}; totals and requests start afresh")
        before = self.status()
        with store.writing():
            if not scope_only:
                pins.accept(checkout, store, pins.read_version(WorkTree(checkout)))
            self._decider.scope().accept()
            details = {} if scope_only else {"differences": "\n".join(before.differences)}
            _note(store, person, "accept", details)
        return before

    def token(self, agent: str) -> str:
        """Return a secret by which another process proves, in STILLTRUE_GATE_TOKEN, that it is this agent."""
        person, agent = self._person(), agent.strip().lower()
        contracts = self._decider.in_force().contracts
        if agent not in {party.agent for each in contracts for party in each.parties if party.agent}:
            raise InputError(f"'{agent[:64]}' is not under 'agents' in the contract")
        _note(self._store, person, "token", {"agent": agent})
        return callers.issue(self._store, agent)

    def log(
        self,
        *,
        decision: str = "",
        action: str = "",
        caller: str = "",
        since: str = "",
        last: int | None = None,
    ) -> list[Decided]:
        """Return the decisions that pass every filter given, oldest first. `action` may be a glob."""
        if decision not in ("", *DECISIONS):
            raise InputError(f"the decision must be one of {', '.join(DECISIONS)}")
        if last is not None and last < 0:
            raise InputError("the number of decisions to show cannot be negative")
        try:
            first = clock.parse(since) if since else 0
        except ValueError:
            raise InputError("write a time as 2030-01-31, or as 2030-01-31T09:00:00Z") from None
        with suppress(OutsideError):
            log.add_expiries(self._store, time.time())
        # Older stores have a refusal as `allow`, and the log is never changed.
        query = """SELECT time, caller, action, arguments,
            CASE WHEN (action, rule) = ('gate refuse', 'person') THEN 'deny' ELSE decision END AS decided,
            enforced, rule, reason, request
            FROM log WHERE ?1 IN ('', decided) AND action GLOB ?2 AND ?3 IN ('', caller) AND time >= ?4
            ORDER BY n DESC LIMIT ?5"""
        limit = -1 if last is None else last
        rows = self._store.rows(query, decision, action or "*", caller.lower(), first, limit)
        return [_decided(self._store, row) for row in reversed(rows)]

    def test(self) -> list[contract_tests.Tried]:
        """Try the examples in this worktree's contract against it alone. Nothing is pinned or logged."""
        return contract_tests.Trial(self._decider).tests()

    def idle_rules(self) -> "list[IdleRule]":
        """Return the rules in this worktree's contract that can never apply. One that is broken has none."""
        from stilltrue.gate import idle_rules

        with suppress(InputError):
            return idle_rules.find(contract_tests.Trial(self._decider))
        return []

    def inventory(self) -> "Inventory":
        """Return the actions seen or offered, and rules for those that the contract here does not cover."""
        from stilltrue.gate import inventory

        return inventory.take(self._decider)

    def _authorizer(self) -> "Authorizer":
        from stilltrue.gate.enforce.authorize import Authorizer

        return Authorizer(self._decider, self._caller)

    def _request(self, id: str) -> Request:
        return _by_id(self.requests(waiting=False), id, "request")

    def _revoke(self, person: str, rules: Sequence[PersonalRule]) -> None:
        if rules:
            with self._store.writing():
                personal_rules.remove(self._store, rules)
                self._note_rules(person, "revoke", rules)

    def _note_rules(self, person: str, action: str, rules: Sequence[PersonalRule]) -> None:
        for each in rules:
            about = {"id": each.id, "allows": each.text, "agent": each.agent, "session": each.session}
            _note(self._store, person, action, {name: value for name, value in about.items() if value})

    def _answer(self, request: Request, action: str, person: str) -> Request:
        with self._store.writing() as db:
            change = "UPDATE requests SET state = ? WHERE id = ? AND state != 'used' AND expires > ?"
            if not db.execute(change, (_ANSWERS[action], request.id, time.time())).rowcount:
                raise InputError(f"{request.id} is {request.state}; the agent must ask again")
            verdict = Verdict(ALLOW if action == "approve" else DENY, "person", f"by {person}", request.id)
            log.add_answer(self._store, f"gate {action}", verdict)
        return request._replace(state=_ANSWERS[action])

    def _caller(self) -> Caller:
        name = self._workspace.agent
        return Caller(name, True) if self._is_named_in_code and name else callers.identify(self._store, name)

    def _is_agent(self) -> bool:
        """Code in an agent's shell is the agent's, even if it opens the repository as nobody."""
        return callers.is_agent(self._workspace.agent or acting.agent())

    def _person(self) -> str:
        if self._is_agent():
            raise InputError("only a person can do that, and this process is an agent's")
        return self._workspace.author


def _by_id(records: Sequence[_Record], id: str, noun: str) -> _Record:
    found = [each for each in records if len(id) >= 4 and each.id.startswith(id.lower())]
    if len(found) != 1:
        which = f"several {noun}s have" if found else f"no {noun} has"
        raise InputError(f"{which} the id {id[:16]}; see 'stilltrue gate {noun}s'")
    return found[0]


def _require_lasting(request: Request, always: bool, session: bool) -> None:
    if always and session:
        raise InputError("an approval lasts either always or for the session; choose one")
    once = f"Nothing was approved; 'stilltrue gate approve {request.id}' lets it pass once"
    if request.state in ("used", "expired"):
        once = "Nothing was approved; the next such call can be approved once"
    if not request.lasting:
        raise InputError(f"there is no safe rule to add: {request.why_only_once}. {once}")
    if session and not request.session:
        raise InputError(f"the session that asked is not known. {once}, and --always from now on")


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


def accept_starter(checkout: Checkout, store: Store, person: str) -> None:
    """Accept the contract that `init` has just written. It takes the place of no pinned contract."""
    with store.writing():
        if not pins.has_contract(pins.pinned(checkout, store)):
            written = pins.read_version(WorkTree(checkout)) | pins.own_settings(checkout)
            pins.accept(checkout, store, written)
            _note(store, person, "accept", {"contract": "the starter"})


def _has_anything_to_accept(checkout: Checkout) -> bool:
    return enabled.has_gate(checkout) or not pins.may_share(checkout)


def _texts(version: Json) -> Json:
    settings = {f"config: {key}": json.dumps(version[key], indent=1) for key in ("checks", "share")}
    return {**version["files"], **settings}


def _differences(old: Json, new: Json, label: str = "") -> list[str]:
    from difflib import unified_diff

    lines: list[str] = []
    for name in sorted({*old, *new}):
        before, after = ((each.get(name) or "").splitlines() for each in (old, new))
        lines += unified_diff(before, after, name + label, name, lineterm="")
    return lines


def _decided(store: Store, row: Any) -> Decided:
    stored = dict(zip(Decided._fields, row, strict=False))
    stored |= {"time": clock.iso(stored["time"]), "enforced": bool(stored["enforced"])}
    stored["arguments"] = _loaded(stored["arguments"])
    outcome = _OUTCOMES.get((stored["action"], stored["rule"]), "")
    # An answer in an older store has only the request's id, so its call comes from the entry that asked.
    if outcome and "action" not in stored["arguments"]:
        query = "SELECT action, arguments FROM log WHERE request = ? AND decision = 'ask' ORDER BY n LIMIT 1"
        for action, asked in store.rows(query, stored["request"]):
            stored["arguments"] |= {"action": action, "arguments": _loaded(asked)}
    return Decided(**stored, outcome=outcome)


def _loaded(arguments: str) -> dict[str, Any]:
    """A decimal that a float would not keep exactly is given as text."""

    def number(text: str) -> float | str:
        return float(text) if Decimal(repr(float(text))) == Decimal(text) else text

    return dict(json.loads(arguments, parse_float=number))


def _note(store: Store, person: str, action: str, arguments: dict[str, str]) -> None:
    call = Call(f"gate {action}", arguments, "")
    log.add(store, "", call, Verdict(ALLOW, "person", f"by {person}"), enforced=True)
