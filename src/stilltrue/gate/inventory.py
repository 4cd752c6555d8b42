"""Lists the actions that were seen or offered, rates their harm, and drafts rules for those with none."""

import json
import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple
from urllib.parse import urlsplit

from stilltrue import shell
from stilltrue.base.paths import expanduser, is_within, join, normpath, relpath, slashed
from stilltrue.errors import InputError
from stilltrue.gate import contract_tests, trust
from stilltrue.gate.contract import argument_types
from stilltrue.gate.contract.model import Contract
from stilltrue.gate.decide import Decider
from stilltrue.gate.exactjson import member
from stilltrue.gate.model import ALLOW, ASK, DECISIONS, DENY, SUBJECTS, Call, Matches
from stilltrue.gate.rules import RuleMatcher
from stilltrue.gate.state import pins
from stilltrue.gate.state.store import Store

RADII = ("irreversible", "outward", "writes", "unknown", "reads")
"""An action's radius says how much harm it could do. These are in order, from the worst."""
IRREVERSIBLE, OUTWARD, WRITES, UNKNOWN, READS = RADII
_OF_BUILT_INS = {"shell": IRREVERSIBLE, "fetch": OUTWARD, "write": WRITES, "read": READS}

_VERBS = {
    IRREVERSIBLE: "delete remove drop destroy purge erase wipe truncate terminate revoke cancel pay transfer "
    "refund charge money",
    OUTWARD: "send post publish push upload share invite email reply comment notify deploy release merge "
    "fetch download navigate webpage url",
    WRITES: "write create update edit set add append insert put patch move rename copy save store commit "
    "mark clear reset replace schedule reserve",
    UNKNOWN: "run exec execute eval",
}
_LOOKING = "get list read search find view show describe stat count glob grep".split()
_COMMANDS = {
    IRREVERSIBLE: """rm, shred, dd, truncate, mkfs, sudo, doas, su, kill, pkill, git clean, git reset,
        git filter-branch, terraform apply, terraform destroy, kubectl delete, docker rm, docker rmi,
        npm publish, npm unpublish, pnpm publish, yarn publish, cargo publish, uv publish, poetry publish,
        twine upload, gem push""",
    OUTWARD: """curl, wget, ssh, scp, sftp, rsync, nc, mail, gh, aws, gcloud, az, kubectl, helm, git push,
        git fetch, git pull, git clone, docker push, docker pull, npm install, pip install, uv add, cargo add,
        go get""",
    WRITES: """mkdir, rmdir, touch, cp, mv, ln, tee, chmod, chown, sed, patch, tar, zip, unzip, git add,
        git commit, git branch, git switch, git checkout, git restore, git stash, git merge, git rebase,
        git cherry-pick, git revert, git tag, git mv, git rm, git config""",
    READS: """ls, cd, pwd, cat, head, tail, wc, grep, rg, stat, du, df, diff, cmp, cut, tr, nl, jq, echo,
        which, basename, dirname, realpath, git status, git diff, git log, git show, git blame, git grep,
        git ls-files, git rev-parse""",
}
_OF_COMMANDS = {name.strip(): radius for radius, names in _COMMANDS.items() for name in names.split(",")}
_WITH_SUBCOMMANDS = {name.split()[0] for name in _OF_COMMANDS if " " in name}
_WITH_SUBCOMMANDS.update("gh aws gcloud az helm bun deno dotnet mvn gradle bundle composer".split())
_OPTIONS_WITH_VALUES = ("-C", "-c", "-R", "-n", "--repo", "--prefix", "--namespace", "--context", "--filter")
_TYPES = ("string", "number", "integer", "boolean")
# Names come from agents and servers, and one that is a glob would cover more than was seen.
_PLAIN = re.compile(r"[\w./~@:+-]+(?: [\w./@:+-]+)*", re.ASCII)
_TrustedAs = Callable[[shell.Run], str]


class Capability(NamedTuple):
    action: str
    subject: str
    """A program and its subcommand, a folder or a host. Empty for a tool as a whole."""
    radius: str
    """`irreversible`, `outward`, `writes`, `unknown` or `reads`."""
    seen: int
    """How often it is in the log. Zero if it was only offered."""
    has_rule: bool
    """False if any of its calls is named by no rule, and so is left to a default."""
    arguments: dict[str, str]
    """The JSON types that its server gives."""


class Inventory(NamedTuple):
    actions: tuple[Capability, ...]
    """The widest radius first."""
    draft: str
    """Rules for those that have none, indented to go under `policy`."""


def take(decider: Decider) -> Inventory:
    contract, root = contract_tests.written(decider.checkout)[0] or Contract(), decider.checkout.root
    # A rule for one role or agent shows that the action has been thought about.
    shared = contract._replace(rules=tuple(each._replace(role="", agent="") for each in contract.rules))
    facts = decider.facts(pins.current(decider.checkout, decider.store), decider.scope())
    rules = RuleMatcher(shared, "", facts)
    found = {(each.action, ""): each for each in _offered(decider.store, rules)}
    trusted_as = partial(trust.kind_of, trusted=contract.trust, facts=facts)
    for call, times in _logged(decider.store, root):
        for each in _seen(call, rules, trusted_as):
            known = found.get((each.action, each.subject), each)
            has_rule = known.has_rule and each.has_rule
            found[each.action, each.subject] = known._replace(seen=known.seen + times, has_rule=has_rule)
    detailed = {action for action, subject in found if subject}
    actions = [each for each in found.values() if each.subject or each.action not in detailed]
    actions.sort(key=lambda each: (RADII.index(each.radius), each.action, each.subject))
    taken = {each.action for each in contract.rules if not each.role and not each.agent}
    return Inventory(tuple(actions), _draft(actions, taken))


def _offered(store: Store, rules: RuleMatcher) -> Iterator[Capability]:
    for action, its_radius in _OF_BUILT_INS.items():
        yield Capability(action, "", its_radius, 0, bool(rules.named(action)), {})
    for (note,) in store.rows("SELECT value FROM notes WHERE key GLOB 'offered:*'"):
        for tool in json.loads(note):
            given = member(tool, "arguments")
            types = {key: kind if isinstance(kind, str) else "" for key, kind in given.items()}
            yield _tool(tool["name"], member(tool, "annotations"), rules)._replace(arguments=types)


def _tool(name: str, annotations: dict[str, object], rules: RuleMatcher) -> Capability:
    has_rule = bool(rules.named(name, name.split(".", 1)[-1]))
    return Capability(name, "", of_tool(name, annotations), 0, has_rule, {})


def _logged(store: Store, root: str) -> Iterator[tuple[Call, int]]:
    query = """SELECT action, arguments, count(*) FROM log
        WHERE rule NOT IN ('person', 'host', 'expiry') AND (action, rule) != ('unknown', 'error')
        GROUP BY 1, 2"""
    for action, text, times in store.rows(query):
        arguments = json.loads(text)
        yield Call(action, arguments, root), times
        if action in SUBJECTS and isinstance(arguments.get("also"), list):
            for more in arguments["also"]:
                if isinstance(more, dict):
                    yield from ((Call(name, member(more, name), root), times) for name in more)


def _seen(call: Call, rules: RuleMatcher, trusted_as: _TrustedAs) -> Iterator[Capability]:
    if call.action not in SUBJECTS:
        yield _tool(call.action, {}, rules)
        return
    value = call.arguments.get(SUBJECTS[call.action])
    if not isinstance(value, str):
        return
    if call.action == "shell":
        yield from _commands(call, value, rules, trusted_as)
        return
    # What is no path or URL was denied as such, and no rule could cover it.
    with suppress(InputError, ValueError):
        (matches,) = argument_types.matchers(SUBJECTS[call.action], value, call.folder, call.folder)
        subject = _host(value) if call.action == "fetch" else _folder(value, call.folder)
        has_rule = _is_covered(call, matches, rules)
        yield Capability(call.action, subject, _OF_BUILT_INS[call.action], 0, has_rule, {})


def _commands(call: Call, command: str, rules: RuleMatcher, trusted_as: _TrustedAs) -> Iterator[Capability]:
    effects = shell.effects(command, call.folder)
    for run in {(run.program, run.args): run for run in effects.runs}.values():
        # Our own subcommands are judged by what they run and write.
        if run.needs_rule and run.program != "stilltrue":
            has_rule = _is_covered(call, partial(_names, run), rules) or bool(trusted_as(run))
            yield Capability("shell", *_of_command(run), 0, has_rule, {})
    for file in effects.files:
        if file.redirect and file.writes:
            yield from _seen(Call("write", {"path": file.path}, call.folder), rules, trusted_as)
    for url in effects.urls:
        yield from _seen(Call("fetch", {"url": url}, call.folder), rules, trusted_as)


def _names(run: shell.Run, entry: str, restricts: bool) -> bool:
    """A rule that an odd argument kept from applying is not missing. One for a program's own path is."""
    return shell.allows(entry, run) if run.path and not restricts else shell.match(entry, run) == "yes"


def _is_covered(call: Call, matches: Matches, rules: RuleMatcher) -> bool:
    try:
        return any(rules.check_subject(call, "", matches, needs_rule=False))
    except InputError:
        # A registry that cannot be read here belongs to a rule all the same.
        return True


def _host(url: str) -> str:
    return urlsplit(url if "://" in url else f"//{url}").hostname or ""


def _folder(path: str, root: str) -> str:
    """A file at the top stands for itself, as a rule for its folder would cover everything."""
    full = normpath(join(root, expanduser(path)))
    folder = full if os.path.isdir(full) else os.path.dirname(full)
    tops = {slashed(root): "", expanduser("~"): "~/", "/": "/"}
    top = next((each for each in tops if is_within(folder, each)), "")
    if not top:  # On Windows, each drive is a top of its own.
        return f"{folder.rstrip('/')}/"
    name = relpath(full, top) if folder == top else f"{relpath(folder, top)}/"
    return tops[top] + name


def _draft(actions: Sequence[Capability], taken: Collection[str]) -> str:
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
    lines += (line for each in bare if each.action not in SUBJECTS for line in _tool_rules(each))
    return "".join(f"  {line}\n" for line in lines)


def _lists(actions: Sequence[Capability]) -> Iterator[str]:
    # A rule for `git` alone would outweigh those for its subcommands.
    named = [each for each in actions if each.subject not in ("", *_WITH_SUBCOMMANDS)]
    for decision in DECISIONS:
        if entries := [_entry(each) for each in named if _decision(each) == decision]:
            yield f"  {decision}: {json.dumps(entries)}"


def _entry(each: Capability) -> object:
    text = f"{each.subject}**" if each.subject.endswith("/") else each.subject
    return {"value": text} if text.startswith("from_") else text


def _decision(each: Capability) -> str:
    # Secrets tend to be hidden, or outside the work tree.
    if each.action == "read" and re.search(r"^[/~]|^[A-Z]:/|(?:^|/)\.", each.subject):
        return ASK
    return {IRREVERSIBLE: DENY, READS: ALLOW}.get(each.radius, ASK)


def _tool_rules(each: Capability) -> Iterator[str]:
    name, decision = json.dumps(each.action), _decision(each)
    typed = {key: kind for key, kind in each.arguments.items() if kind in _TYPES and key.isidentifier()}
    if decision == DENY or not typed:
        yield f"{name}: {decision} # {each.radius}"
        return
    yield from (f"{name}: # {each.radius}", f"  default: {decision}", "  args:")
    for key, kind in typed.items():
        yield f"    {json.dumps(key, ensure_ascii=False)}: {{type: {kind}, optional: true}}"


def _of_command(run: shell.Run) -> tuple[str, str]:
    """Return the program with any subcommand, and its radius."""
    name = run.path or run.program
    if run.program in _WITH_SUBCOMMANDS:
        for before, word in zip(("", *run.args), run.args, strict=False):
            if before not in _OPTIONS_WITH_VALUES and not (word or "").startswith("-"):
                name += f" {word}" if word and re.fullmatch(r"[a-z][\w:-]*", word) else ""
                break
    return name, _OF_COMMANDS.get(name) or _OF_COMMANDS.get(name.partition(" ")[0], UNKNOWN)


def of_tool(name: str, annotations: Mapping[str, object]) -> str:
    """Return the worse of what the two say, since a server's claim about itself is only a hint."""
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name.rpartition(".")[2])]
    looks = bool(words) and words[0] in _LOOKING and not {"and", "or"} & set(words)
    # In `get_release` the second word is a noun.
    verbs = {"fetch", "download", "webpage", "url"} & set(words) if looks else set(words)
    found = {radius for radius, known in _VERBS.items() if verbs & set(known.split())}
    only_reads = annotations.get("readOnlyHint")
    hints = {
        IRREVERSIBLE: annotations.get("destructiveHint") is True and only_reads is not True,
        OUTWARD: annotations.get("openWorldHint") is True or "web" in words,
        WRITES: only_reads is False,
        READS: only_reads is True or looks,
    }
    return next((radius for radius in RADII if radius in found or hints.get(radius)), UNKNOWN)
