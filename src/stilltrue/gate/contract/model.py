"""Defines a checked contract, in which every short form is spelled out and every number is exact text."""

from stilltrue.base.records import NamedTuple
from stilltrue.gate.enabled import CONTRACT

FILE = CONTRACT
GUARDS = (
    *("lost-work", "databases", "cloud", "containers", "secrets", "publishing", "history", "system"),
    *("skipped-checks", "inline-code", "runners"),
)
"""The names of the guards, from the gravest."""
TRUSTED = ("common-tools", "project-scripts", "inline-code")
"""The kinds of program that a contract can trust."""


class ListEntry(NamedTuple):
    value: str = ""
    registry: str = ""
    """It stands for all of this registry's entries."""
    owner: str = ""
    review: str = ""
    """The last day on which it allows anything."""


class Lists(NamedTuple):
    allow: tuple[ListEntry, ...] = ()
    ask: tuple[ListEntry, ...] = ()
    deny: tuple[ListEntry, ...] = ()
    default: str = ""


class Argument(NamedTuple):
    name: str
    rule: str
    """Where it is in the file, as a verdict names it."""
    type: str = "string"
    optional: bool = False
    many: bool = False
    min: str = ""
    max: str = ""
    ask_above: str = ""
    pattern: str = ""
    equals: str = ""
    at_most: str = ""
    lists: Lists = Lists()


class Limit(NamedTuple):
    rule: str
    max: str
    seconds: int
    of: str = ""
    """The argument that is added up. With none, calls are counted."""
    over: str = "deny"


class Rules(NamedTuple):
    """These are the rules of one `policy` for an action, or for those that a glob matches."""

    action: str
    rule: str
    role: str = ""
    agent: str = ""
    always: str = ""
    lists: Lists = Lists()
    arguments: tuple[Argument, ...] = ()
    other_arguments: str = "allow"
    limits: tuple[Limit, ...] = ()


class Party(NamedTuple):
    """This is a role, or an agent and its role."""

    agent: str = ""
    role: str = ""
    default: str = ""


class Source(NamedTuple):
    """Says where a registry, a record or a credential comes from. Only one of its origins is set."""

    name: str
    entries: tuple[ListEntry, ...] = ()
    function: str = ""
    command: str = ""
    env: str = ""
    file: str = ""


class Credential(NamedTuple):
    source: Source
    given_as: str
    """The name of the argument, or for a command the variable, that carries it."""
    actions: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    """Shell rules. Every program in a command line must match one."""


class Guards(NamedTuple):
    ask: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    excepted: tuple[str, ...] = ()
    """Shell rules for the commands that no guard judges."""

    def decision(self, guard: str) -> str:
        """Return `deny` or `ask`, or an empty string for a guard that is not named."""
        if guard in self.deny:
            return "deny"
        return "ask" if guard in self.ask else ""


class Sandbox(NamedTuple):
    network: str = "none"
    """`none`, `listed` or `all`."""
    hosts: tuple[ListEntry, ...] = ()
    """What a `listed` network reaches besides the hosts that `fetch` allows."""


class Contract(NamedTuple):
    agent_id: str = ""
    role: str = ""
    default: str = "deny"
    observes: bool = False
    scope: str = "ask"
    """`off`, `warn`, `ask` or `deny`, for a write that the current task does not cover."""
    trust: tuple[str, ...] = ()
    guards: Guards = Guards()
    rules: tuple[Rules, ...] = ()
    parties: tuple[Party, ...] = ()
    registries: tuple[Source, ...] = ()
    records: tuple[Source, ...] = ()
    credentials: tuple[Credential, ...] = ()
    sandbox: Sandbox = Sandbox()
    approval_seconds: int = 3600
    notify_command: str = ""
    notify_webhook: str = ""
    """A URL, or `$NAME` for the variable that holds one."""

    @property
    def enforces_scope(self) -> bool:
        return self.scope in ("ask", "deny")
