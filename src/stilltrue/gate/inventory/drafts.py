"""Rules for the actions that have none. Only reading is allowed, and what cannot be undone is denied."""

import json
import re
from collections.abc import Collection, Iterator, Sequence

from stilltrue.gate.inventory import risk
from stilltrue.gate.inventory.model import Capability
from stilltrue.gate.model import ALLOW, ASK, DECISIONS, DENY, SUBJECTS

_DECISIONS = {risk.IRREVERSIBLE: DENY, risk.READS: ALLOW}
_TYPES = ("string", "number", "integer", "boolean")
# Names come from agents and servers, and one that is a glob would cover more than was seen.
_PLAIN = re.compile(r"[\w./~@:+-]+(?: [\w./@:+-]+)*", re.ASCII)


def draft(actions: Sequence[Capability], taken: Collection[str]) -> str:
    """`taken` are the keys that `policy` has. Each can be there only once, so more for it is a comment."""
    bare = [each for each in actions if not each.has_rule and _PLAIN.fullmatch(each.subject or each.action)]
    lines = []
    for action in SUBJECTS:
        if not (lists := list(_lists([each for each in bare if each.action == action]))):
            continue
        if action in taken:
            lines += [f"# Add to the lists that {action} already has:", *(f"#{line}" for line in lists)]
        else:
            lines += [f"{action}:", *lists]
    lines += (line for each in bare if each.action not in SUBJECTS for line in _tool(each))
    return "".join(f"  {line}\n" for line in lines)


def _lists(actions: Sequence[Capability]) -> Iterator[str]:
    # A rule for `git` alone would outweigh those for its subcommands.
    named = [each for each in actions if each.subject not in ("", *risk.WITH_SUBCOMMANDS)]
    for decision in DECISIONS:
        if entries := [_entry(each) for each in named if _decision(each) == decision]:
            yield f"  {decision}: {json.dumps(entries)}"


def _entry(each: Capability) -> object:
    text = f"{each.subject}**" if each.subject.endswith("/") else each.subject
    return {"value": text} if text.startswith("from_") else text


def _decision(each: Capability) -> str:
    # Secrets tend to be hidden, or outside the work tree.
    if each.action == "read" and re.search(r"^[/~]|(?:^|/)\.", each.subject):
        return ASK
    return _DECISIONS.get(each.radius, ASK)


def _tool(each: Capability) -> Iterator[str]:
    name, decision = json.dumps(each.action), _decision(each)
    typed = {key: kind for key, kind in each.arguments.items() if kind in _TYPES and key.isidentifier()}
    if decision == DENY or not typed:
        yield f"{name}: {decision} # {each.radius}"
        return
    yield from (f"{name}: # {each.radius}", f"  default: {decision}", "  args:")
    for key, kind in typed.items():
        yield f"    {json.dumps(key, ensure_ascii=False)}: {{type: {kind}, optional: true}}"
