"""Works out which hosts a sandboxed command may connect to."""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from typing import NamedTuple

from stilltrue.gate.contract import destinations
from stilltrue.gate.contract.model import FILE, Contract
from stilltrue.gate.enforce import access_lists
from stilltrue.gate.model import Caller, Facts
from stilltrue.shell.records import LOOPBACK_IN_URLS


class Endpoint(NamedTuple):
    host: str
    """A name or an address, `*.name` for its subdomains, or `*` for any name."""
    port: str = ""
    """Empty for any port."""

    def __str__(self) -> str:
        return f"{self.host}:{self.port}" if self.port else self.host

    def covers(self, other: "Endpoint") -> bool:
        return destinations.is_host(self.host, other.host) and self.port in ("", other.port)

    @property
    def is_loopback(self) -> bool:
        is_address = self.host.startswith("127.") and self.host.replace(".", "").isdecimal()
        return (
            is_address or f".{self.host}".endswith(".localhost") or self.host in ("[::1]", "[::]", "0.0.0.0")
        )


class Egress(NamedTuple):
    network: str = "none"
    """`none`, `listed` or `all`. The rest is for `listed`."""
    allowed: tuple[Endpoint, ...] = ()
    closed: tuple[Endpoint, ...] = ()
    """These outrank the allowed ones."""

    def why_refused(self, target: str) -> str:
        """Return what to tell the user about a refused connection to `host:port`."""
        host, _, port = target.rpartition(":")
        wanted = Endpoint(f"[{host}]" if ":" in host and "[" not in host else host.lower(), port)
        start = f"the sandbox refused a connection to {wanted}"
        if self.network == "none":
            return f"{start}; it has no network until {FILE} has 'sandbox: {{network: listed}}'"
        if closed := next((each for each in self.closed if each.covers(wanted)), None):
            return f"{start}, as a deny or ask entry under fetch closes all of {closed} there"
        if self.network == "all" or any(each.covers(wanted) for each in self.allowed if each.host != "*"):
            return f"{start}, as the name leads to a local or reserved address; list that under sandbox.hosts"
        entry = wanted.host if port in ("80", "443") and not wanted.is_loopback else wanted
        return f"{start}; to allow it, {_how_to_list(str(entry))}"

    def notes_on(self, line: str) -> list[str]:
        """Return what may explain why a command line failed. No proxy sees a connection to loopback."""
        listed = {each.host for each in self.allowed}
        names = [each for each in LOOPBACK_IN_URLS if each in line and each not in listed]
        if not names or self.network != "listed":
            return []
        how = _how_to_list(f"{names[0]}:PORT")
        return [f"{names[0]} is the sandbox's own; to let a command reach a server on this machine, {how}"]


def _how_to_list(entry: str) -> str:
    return f"a person adds \"{entry}\" to sandbox.hosts in {FILE} and runs 'stilltrue gate accept'"


def work_out(contracts: Sequence[Contract], caller: Caller, facts: Facts) -> Egress:
    """Return the network that every one of the contracts grants."""
    networks = {each.sandbox.network for each in contracts}
    if not networks or "none" in networks:
        return Egress()
    if networks == {"all"}:
        return Egress("all")
    allowed, closed = [], set()
    for contract in (each for each in contracts if each.sandbox.network == "listed"):
        own = _opened(access_lists.values(contract.sandbox.hosts, contract, facts.today))
        for access in access_lists.of("fetch", contract, caller, facts):
            fetched = _opened(() if access.is_shut else access.allowed)
            # Leave to fetch from loopback is no leave for a build to reach every service on this machine.
            allowed.append(own | {each for each in fetched if each.port or not each.is_loopback})
            entries = ("*",) if access.unlisted else access.closed
            closed |= {Endpoint(*destinations.endpoint(each, restricts=True)[:2]) for each in entries}
    common = reduce(lambda ones, others: set(_common(ones, others)), allowed)
    return Egress("listed", tuple(sorted(common)), tuple(sorted(closed)))


def _opened(entries: Iterable[str]) -> set[Endpoint]:
    """The engine does not see the paths of an encrypted connection, so an entry with one opens nothing."""
    found = (destinations.endpoint(each, restricts=False) for each in entries)
    return {Endpoint(host, port) for host, port, has_path in found if not has_path}


def _common(ones: set[Endpoint], others: set[Endpoint]) -> Iterator[Endpoint]:
    for one in ones:
        for other in others:
            for wide, narrow in ((one, other), (other, one)):
                both = Endpoint(narrow.host, narrow.port or wide.port)
                if wide.covers(both) and not (wide.host == "*" and both.is_loopback):
                    yield both
