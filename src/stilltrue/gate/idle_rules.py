"""Finds the rules of a contract that can never apply. It reports only what is certain."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import product
from typing import NamedTuple

from stilltrue import shell
from stilltrue.base import globs
from stilltrue.base.paths import join
from stilltrue.errors import InputError
from stilltrue.gate import protected
from stilltrue.gate.catalog import tables
from stilltrue.gate.checks.exceptions import ANY_FURTHER
from stilltrue.gate.contract import argument_types, path_entries, yaml_node
from stilltrue.gate.contract.model import FILE, Lists, Rules
from stilltrue.gate.contract_tests import Trial
from stilltrue.gate.evaluate import evaluate
from stilltrue.gate.model import ALLOW, DECISIONS, DENY, SUBJECTS, Call
from stilltrue.gate.project_tasks import ProjectTasks
from stilltrue.shell.task_calls import task_call

Place = tuple[str | int, ...]

_ANY = "zq9x" * 16
"""This stands for whatever a wildcard takes. No rule matches it, except by a wildcard of its own."""
_KEYWORDS = "if then elif else fi for select while until do done case esac in function time coproc".split()
# What the others say depends on the work tree, or on the files and code that a command is given.
_STEADY_GUARDS = ("databases", "cloud", "containers", "publishing", "system", "skipped-checks", "runners")
# Other runners take tasks from places that are not read.
_FULLY_READ = ("npm", "make", "just", "composer", "deno")


class IdleRule(NamedTuple):
    line: int
    where: str
    """Its place in the contract, such as `policy.shell.allow[2]`."""
    rule: str
    why: str

    @property
    def message(self) -> str:
        return f"{FILE}, line {self.line}: '{self.rule}' can never apply, as {self.why}"


def find(trial: Trial) -> list[IdleRule]:
    finder = _Finder(trial)
    found = [*finder.shadowed(), *finder.unmatched(), *finder.unused()]
    lines = yaml_node.key_lines(trial.text) if found else {}
    idle: dict[Place, IdleRule] = {}
    for place, rule, why in found:
        keys = yaml_node.lowered(place)
        line = next((lines[keys[:end]] for end in range(len(keys), 0, -1) if keys[:end] in lines), 1)
        idle.setdefault(place, IdleRule(line, yaml_node.YamlNode(None, place).where, rule, why))
    return sorted(idle.values())


def shadowed(trial: Trial) -> list[Place]:
    """Return the places of the rules that a stricter one wholly covers."""
    return [place for place, _, _ in _Finder(trial).shadowed()]


def covers(kind: str, stricter: str, entry: str, root: str) -> bool:
    """Return whether an ask or deny entry certainly matches all that another entry of that type does."""
    if stricter == entry:
        return True
    if kind == "command":
        examples = [shell.effects(each, root).runs for each in _examples(entry)]
        return all(any(shell.match(stricter, run) == "yes" for run in runs) for runs in examples or [()])
    examples_of = {"path": _paths, "url": _urls, "host": _examples}.get(kind)
    if not examples_of and kind != "string":
        return False
    try:
        values = examples_of(entry) if examples_of else [entry]
        matchers = [each for value in values for each in argument_types.matchers(kind, value, root, root)]
    except InputError:
        return False
    return bool(matchers) and all(matches(stricter, True) for matches in matchers)


class _Finder:
    """Each of its searches yields a rule's place, its text, and why it is idle."""

    def __init__(self, trial: Trial) -> None:
        self._trial, self._contract = trial, trial.contract
        self._root = trial.facts.checkout.root

    def shadowed(self) -> Iterator[tuple[Place, str, str]]:
        for rules in self._contract.rules:
            wider = [each for each in self._contract.rules if self._always_applies(each, rules)]
            if rules.always and (why := _fixed(wider, rules.always)):
                yield _place(rules), f"{rules.action}: {rules.always}", why
            others = [(each.rule, each.lists) for each in wider]
            for place, entry, decision in _entries(_place(rules), rules.lists):
                kind = SUBJECTS[rules.action]
                if why := _fixed(wider, decision) or self._stricter(others, kind, entry, decision):
                    yield place, entry, why
            for argument in rules.arguments:
                same = (each for other in wider for each in other.arguments if each.name == argument.name)
                others = [(each.rule, each.lists) for each in same if each.type == argument.type]
                for place, entry, decision in _entries(
                    (*_place(rules), "args", argument.name), argument.lists
                ):
                    if why := self._stricter(others, argument.type, entry, decision):
                        yield place, entry, why

    def unmatched(self) -> Iterator[tuple[Place, str, str]]:
        for rules in self._contract.rules:
            for place, entry, decision in _entries(_place(rules), rules.lists):
                why = ""
                if rules.action == "shell":
                    why = self._no_such_command(entry)
                    if decision == ALLOW:
                        why = why or self._only_wraps(entry) or self._always_stopped(entry)
                elif rules.action == "write" and decision != DENY and self._is_protected(entry):
                    why = "only a person may change that path, whatever the contract says"
                if why:
                    yield place, entry, why

    def unused(self) -> Iterator[tuple[Place, str, str]]:
        guards, parties = self._contract.guards, self._contract.parties
        for at, name in enumerate(guards.ask):
            if name in guards.deny:
                yield ("guards", "ask", at), name, "that guard is under deny too"
        for at, entry in enumerate(guards.excepted):
            if why := self._lifts_nothing(entry) if guards.ask or guards.deny else "no guard is named":
                yield ("guards", "except", at), entry, why
        held = {self._contract.role, *(each.role for each in parties if each.agent)}
        for role in (each.role for each in parties if not each.agent and each.role not in held):
            yield (
                ("roles", role),
                role,
                "no agent has this role; give it to one under 'agents'",
            )

    def _always_applies(self, other: Rules, rules: Rules) -> bool:
        """Return whether `other` applies to every call that `rules` does."""
        own = (each.role for each in self._contract.parties if rules.agent and each.agent == rules.agent)
        role = next((each or self._contract.role for each in own), rules.role)
        is_named = other.action == rules.action or (
            "*" in other.action and fnmatchcase(rules.action, other.action)
        )
        return is_named and other.agent in ("", rules.agent) and other.role in ("", role)

    def _stricter(self, others: Sequence[tuple[str, Lists]], kind: str, entry: str, decision: str) -> str:
        registries = {source.name: source.entries for source in self._contract.registries}
        for (where, lists), stricter in product(others, DECISIONS[: DECISIONS.index(decision) : -1]):
            for listed in getattr(lists, stricter):
                for each in registries.get(listed.registry, [listed]):
                    if _may_meet(kind, each.value, entry) and covers(kind, each.value, entry, self._root):
                        return f"'{each.value}' under {where}.{stricter} is stricter, and covers all of it"
        return ""

    def _no_such_command(self, entry: str) -> str:
        first, runs = entry.split()[0], shell.effects(entry, self._root).runs
        if first in _KEYWORDS and all(run.program != first for run in runs):
            return f"`{first}` is a keyword of the shell, and only the commands within it are judged"
        call = task_call(runs[0]) if runs and _examples(entry) == [entry] else None
        if not call or call.runner not in _FULLY_READ or len(call.names) != 1 or not (name := call.names[0]):
            return ""
        if (
            call.file
            or call.members
            or call.folder != "."
            or (call.may_be_program and "run" not in entry.split())
        ):
            return ""
        defined = [each.name for each in self._tasks.listed() if each.runner == call.runner]
        longer = [each for each in defined if each.startswith(name) and not each[len(name) :][:1].isalnum()]
        near = longer or get_close_matches(name, defined, 1, 0.85)
        if not near or self._tasks.may_define(call.runner, name):
            return ""
        advice = f"; '{entry}*' would cover that" if longer and entry.endswith(name) else ""
        return f"the project has no task `{name}`, but has `{near[0]}`{advice}"

    def _only_wraps(self, entry: str) -> str:
        """A wrapper such as `timeout` needs no rule, and one that names it does not cover what it runs."""
        runs = shell.effects(entry, self._root).runs
        if not runs or runs[0].needs_rule or len(entry.split()) == 1:
            return ""
        first, *inner = runs
        needy = [run for run in inner if run.needs_rule and not shell.allows(entry, run)]
        if not needy or needy[0].program not in entry:
            return ""
        return f"`{first.program}` needs no rule, and covers nothing that it runs; allow `{needy[0].program}`"

    def _lifts_nothing(self, entry: str) -> str:
        """Say why an exception does nothing. One that may matter in another state of the files is left be."""
        if (why := self._no_such_command(entry.removesuffix(ANY_FURTHER))) or entry.endswith(ANY_FURTHER):
            return why
        program, *rest = entry.split()
        goes_by_words = tables.has(program) and (program != "git" or rest[:1] in (["push"], ["commit"]))
        if "*" in entry or (rest and not goes_by_words):
            return ""
        plain = self._contract._replace(guards=self._contract.guards._replace(excepted=()))
        found = evaluate(Call("shell", {"command": entry}, self._root), plain, self._trial.facts).verdicts
        if any(each.rule.startswith("guards.") for each in found) or "/" in program:
            return ""
        return "no guard objects to just these words; add those that one does, or ` ...` for any at all"

    def _always_stopped(self, entry: str) -> str:
        contract, examples = self._contract, _examples(entry)
        if not (contract.guards.ask or contract.guards.deny or entry.startswith("stilltrue ")):
            return ""
        excepted = (each.removesuffix(ANY_FURTHER) for each in contract.guards.excepted)
        if any(covers("command", entry, each, self._root) for each in excepted):
            return ""
        steady = {protected.RULE, *(f"guards.{name}" for name in _STEADY_GUARDS)}
        if entry.startswith("git push"):
            steady.add("guards.history")
        for example, more in product(examples, ("", f" {_ANY}", f" {_ANY} {_ANY}")):
            verdicts = self._trial.evaluate(Call("shell", {"command": example + more}, self._root)).verdicts
            steady &= {each.rule for each in verdicts if each.decision != ALLOW}
            if not steady:
                return ""
        if not examples or protected.RULE in steady:
            return "only a person may run that, whatever the contract says" if examples else ""
        guard = min(steady).removeprefix("guards.")
        return f"the guard {guard} stops that; to let it pass, list it under guards.except too"

    def _is_protected(self, entry: str) -> bool:
        paths = protected.Protected(self._trial.facts.checkout, self._trial.facts.pin["files"])
        examples = [join(self._root, each) for each in _paths(entry)]
        return bool(examples) and all(paths.covers(each, as_folder=False) for each in examples)

    @cached_property
    def _tasks(self) -> ProjectTasks:
        return ProjectTasks(self._trial.facts.checkout)


def _place(rules: Rules) -> Place:
    if rules.agent:
        return ("agents", rules.agent, "policy", rules.action)
    if rules.role:
        return ("roles", rules.role, "policy", rules.action)
    return ("policy", rules.action)


def _entries(place: Place, lists: Lists) -> Iterator[tuple[Place, str, str]]:
    for decision in DECISIONS:
        for at, entry in enumerate(getattr(lists, decision)):
            if entry.value:
                yield (*place, decision, at), entry.value, decision


def _fixed(wider: Sequence[Rules], decision: str) -> str:
    stricter = DECISIONS[DECISIONS.index(decision) + 1 :]
    return next((f"{each.rule} is set to {each.always}" for each in wider if each.always in stricter), "")


def _may_meet(kind: str, stricter: str, entry: str) -> bool:
    """Rule out most pairs of shell rules before they are parsed."""
    program = shell.program_name(stricter.split()[0]).lower()
    return kind != "command" or not program.isalnum() or program in entry.lower()


def _examples(entry: str) -> list[str]:
    """Return what an entry's wildcards may stand for, at their shortest and longest, if that can be told."""
    if "[" in entry or "?" in entry:
        return []
    shortest = entry.replace(" * ", " _ ").replace("*", "")
    return list(dict.fromkeys((entry.replace("*", _ANY), shortest)))


def _paths(entry: str) -> list[str]:
    if "[" in entry or "?" in entry:
        return []
    glob = path_entries.expanded(entry)
    start, glob = ("/", f"./{glob}") if glob.startswith("/") else ("", glob)
    texts = ["/".join(steps) for steps in globs.choices(globs.clean(glob))]
    depths = (".", _ANY, "/".join([_ANY] * 8))
    return [start + text.replace("**", deep).replace("*", _ANY[:32]) for text in texts for deep in depths]


def _urls(entry: str) -> list[str]:
    scheme, _, rest = entry.rpartition("://")
    host, slash, path = rest.partition("/")
    host = host.replace("*", _ANY[:32])
    has_port = ":" in host.rpartition("]")[2]
    ports = [""] if has_port or scheme else ["", ":1"]
    return [f"{scheme or 'https'}://{host}{port}{slash}{path.rstrip('*')}" for port in ports]
