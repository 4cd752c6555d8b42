"""Gathering the actions that were seen or offered, and telling which this worktree's contract covers."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from urllib.parse import urlsplit

from stilltrue import shell
from stilltrue.errors import InputError
from stilltrue.gate import examples, pinning, values
from stilltrue.gate.contract.model import Contract
from stilltrue.gate.decide import Decider
from stilltrue.gate.inventory import drafts, risk
from stilltrue.gate.inventory.model import Capability, Inventory
from stilltrue.gate.model import SUBJECTS, Call
from stilltrue.gate.rules import Judge
from stilltrue.gate.state.store import Store


def take(decider: Decider) -> Inventory:
    contract, root = examples.written(decider.checkout)[0] or Contract(), decider.checkout.root
    # A rule for one role or agent shows that the action has been thought about.
    shared = contract._replace(rules=tuple(each._replace(role="", agent="") for each in contract.rules))
    judge = decider.judge(shared, "", pinning.current(decider.checkout, decider.store))
    found = {(each.action, ""): each for each in _offered(decider.store, judge)}
    for call, times in _logged(decider.store, root):
        for each in _seen(call, judge):
            known = found.get((each.action, each.subject), each)
            found[each.action, each.subject] = known._replace(
                seen=known.seen + times, has_rule=known.has_rule and each.has_rule
            )
    detailed = {action for action, subject in found if subject}
    actions = sorted(
        (each for each in found.values() if each.subject or each.action not in detailed),
        key=lambda each: (risk.RADII.index(each.radius), each.action, each.subject),
    )
    taken = {each.action for each in contract.rules if not each.role and not each.agent}
    return Inventory(tuple(actions), drafts.draft(actions, taken))


def _offered(store: Store, judge: Judge) -> Iterator[Capability]:
    for action, its_radius in risk.OF_BUILT_INS.items():
        yield Capability(action, "", its_radius, 0, bool(judge.rules_for(action)), {})
    for (note,) in store.rows("SELECT value FROM notes WHERE key GLOB 'offered:*'"):
        for tool in json.loads(note):
            types = {
                key: kind if isinstance(kind, str) else "" for key, kind in _part(tool, "arguments").items()
            }
            yield _tool(tool["name"], _part(tool, "annotations"), judge)._replace(arguments=types)


def _part(tool: dict[str, object], key: str) -> dict[str, object]:
    found = tool.get(key)
    return found if isinstance(found, dict) else {}


def _tool(name: str, annotations: dict[str, object], judge: Judge) -> Capability:
    has_rule = bool(judge.rules_for(name, name.split(".", 1)[-1]))
    return Capability(name, "", risk.of_tool(name, annotations), 0, has_rule, {})


def _logged(store: Store, root: str) -> Iterator[tuple[Call, int]]:
    query = """SELECT action, arguments, count(*) FROM log
        WHERE rule NOT IN ('person', 'expiry') AND (action, rule) != ('unknown', 'error') GROUP BY 1, 2"""
    for action, text, times in store.rows(query):
        arguments = json.loads(text)
        yield Call(action, arguments, root), times
        also = arguments.get("also") if action in SUBJECTS else None
        for more in also if isinstance(also, list) else ():
            for name, its_own in more.items() if isinstance(more, dict) else ():
                yield Call(name, its_own if isinstance(its_own, dict) else {}, root), times


def _seen(call: Call, judge: Judge) -> Iterator[Capability]:
    if call.action not in SUBJECTS:
        yield _tool(call.action, {}, judge)
        return
    value = call.arguments.get(SUBJECTS[call.action])
    if not isinstance(value, str):
        return
    if call.action == "shell":
        yield from _commands(call, value, judge)
        return
    # What is no path or URL was denied as such, and no rule could cover it.
    with suppress(InputError, ValueError):
        (matches,) = values.matchers(SUBJECTS[call.action], value, call.folder, call.folder)
        subject = _host(value) if call.action == "fetch" else _folder(value, call.folder)
        has_rule = _is_covered(call, matches, judge)
        yield Capability(call.action, subject, risk.OF_BUILT_INS[call.action], 0, has_rule, {})


def _commands(call: Call, command: str, judge: Judge) -> Iterator[Capability]:
    effects = shell.effects(command, call.folder)
    for run in {(run.program, run.args): run for run in effects.runs}.values():
        # Our own subcommands are judged by what they run and write.
        if run.needs_rule and run.program != "stilltrue":
            yield Capability(
                "shell", *risk.command(run), 0, _is_covered(call, partial(_names, run), judge), {}
            )
    for file in effects.files:
        if file.redirect and file.writes:
            yield from _seen(Call("write", {"path": file.path}, call.folder), judge)
    for url in effects.urls:
        yield from _seen(Call("fetch", {"url": url}, call.folder), judge)


def _names(run: shell.Run, entry: str, restricts: bool) -> bool:
    """A rule that an odd argument kept from applying is not missing. One for a program's own path is."""
    return shell.allows(entry, run) if run.path and not restricts else shell.match(entry, run) == "yes"


def _is_covered(call: Call, matches: values.Matches, judge: Judge) -> bool:
    try:
        return any(judge.subject(call, "", matches, needs_rule=False))
    except InputError:
        # A registry that cannot be read here belongs to a rule all the same.
        return True


def _host(url: str) -> str:
    return urlsplit(url if "://" in url else f"//{url}").hostname or ""


def _folder(path: str, root: str) -> str:
    """A file at the top stands for itself, as a rule for its folder would cover everything."""
    full = os.path.normpath(os.path.join(root, os.path.expanduser(path)))
    folder = full if os.path.isdir(full) else os.path.dirname(full)
    tops = {root: "", os.path.expanduser("~"): "~/", os.sep: "/"}
    top = next((each for each in tops if os.path.join(folder, "").startswith(os.path.join(each, ""))), os.sep)
    name = os.path.relpath(full, top) if folder == top else f"{os.path.relpath(folder, top)}/"
    return tops[top] + name.replace(os.sep, "/")
