"""Says why a use of a known program is not trusted, although no guard objects to it.

Such a use gets the contract's default, so a rule or an "always" can allow it. The tables are consulted only
for a run that is not trusted, so a pattern need not leave out the trusted uses.
"""

from stilltrue.gate.catalog.patterns import ANY, names_it, possibly
from stilltrue.shell import Run

Reasons = dict[str, dict[str, str]]
"""For the programs that a key names, the reason that each set of patterns stands for."""

_FORGE = "may change something on the forge"
_CLOUD = "uses a cloud account"
_CLUSTER = "reaches into a cluster"
_DATABASE = "may change a database, or reach one on another machine"
_CONNECTS = "connects to another machine"
_INSTALLS = "changes what is installed outside the project"
_CONFIGURES = "changes settings that other projects use"

OUTWARD: Reasons = {
    "git": {"push, lfs push": "sends commits to the remote"},
    "gh glab": {
        """api, * create|new|edit|update|comment|note|review|approve|close|reopen|ready|rerun|retry|cancel,
        * lock|unlock|pin|fork|sync|develop|item-*|update-branch|delete""": _FORGE
    },
    "ssh mosh autossh": {"* !-G": "runs a command on another machine"},
    "scp": {"*": _CONNECTS},
    "nc ncat netcat socat telnet": {"* !-z": _CONNECTS},
    "aws gcloud az gsutil bq doctl hcloud": {"* !configure|config|help": _CLOUD},
    "fly flyctl heroku railway stripe": {"* !help|listen": _CLOUD},
    "kubectl oc": {"exec|cp|attach|debug|rsh": _CLUSTER},
    "psql pgcli usql mysql mariadb mycli mongosh mongo redis-cli valkey-cli": {ANY: _DATABASE},
    "pg_restore mongorestore mongoimport sqlcmd cqlsh clickhouse-client snowsql": {ANY: _DATABASE},
}
"""The uses that may leave the machine. They are asked about in a task's body and behind a wrapper too."""

LOCAL: Reasons = {
    "git": {
        "remote set-url|remove|rm|rename": "changes where the project pushes to and fetches from",
        "config --global|--system": _CONFIGURES,
    },
    "npm pnpm yarn bun deno": {"-g|--global, global, link": _INSTALLS, "config set|delete": _CONFIGURES},
    "pip pip3": {"install|uninstall": f"{_INSTALLS}, unless it is run from a virtual environment"},
    "uv": {"tool|python install|uninstall|upgrade, pip --system": _INSTALLS},
    "go cargo gem pipx brew apt apt-get dnf rustup conda mamba pyenv rbenv asdf mise": {
        "install|uninstall|upgrade|update": _INSTALLS
    },
    "npx pnpx bunx uvx": {"*": "downloads and runs a package that the project does not declare"},
    "docker podman nerdctl docker-compose": {"run|exec, compose run|exec": "runs any command in a container"},
    "kubectl oc gcloud aws az": {"config|configure set*|use*|delete*|unset": _CONFIGURES},
    "pkill killall": {ANY: "ends processes by their name"},
    "open xdg-open osascript": {ANY: "starts or controls another application"},
}
"""The uses that stay on the machine, but not in the project."""


def why(run: Run) -> str:
    """Return what keeps a run from being trusted, as a clause that follows "which", or an empty string."""
    return _reason(OUTWARD, run) or _reason(LOCAL, run)


def is_outward(run: Run) -> bool:
    return bool(_reason(OUTWARD, run))


def has(program: str) -> bool:
    return any(names_it(programs, program) for programs in (*OUTWARD, *LOCAL))


def _reason(table: Reasons, run: Run) -> str:
    rules = (
        each for programs, rules in table.items() if names_it(programs, run.program) for each in rules.items()
    )
    return next((reason for uses, reason in rules if possibly(uses, run)), "")
