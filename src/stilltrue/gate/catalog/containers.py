"""Lists the commands that delete the data of containers, or give a container the whole machine."""

import os
from collections.abc import Iterator

from stilltrue.base.paths import expanduser, join, normpath
from stilltrue.gate.catalog.patterns import possibly
from stilltrue.gate.catalog.records import Harm, Line, Table
from stilltrue.shell import Run, rules

_PRUNES = (
    "deletes what every project on this machine has left unused, which can include data",
    "remove this project's containers or images by name",
)
_VOLUMES = ("deletes volumes and the data in them", "stop or remove the containers, and keep their volumes")
_MACHINE = ("deletes a virtual machine or cluster with all that it holds", "stop it instead")
_PRIVILEGED = (
    "gives a container control of this machine",
    "run it unprivileged, with only the project mounted",
)
_UNNAMED = ("stops or removes what it does not name", "list them, and name those of this project")

_LISTS_ALL = "ps|images $ !-f|--filter, container|image ls $ !-f|--filter"

ENGINES = "docker podman nerdctl"
RULES: Table = {
    ENGINES: {
        "* prune, system reset": _PRUNES,
        """volume rm|remove, compose down|rm -v|--volumes, compose up -V|--renew-anon-volumes,
        rm -v|--volumes, container rm -v|--volumes""": _VOLUMES,
        "machine rm|reset": _MACHINE,
        "--privileged": _PRIVILEGED,
    },
    "docker-compose podman-compose sail": {"down|rm -v|--volumes, up -V|--renew-anon-volumes": _VOLUMES},
    "kind minikube k3d colima limactl multipass vagrant ddev lando orb": {
        "delete|destroy|purge|prune, cluster delete": _MACHINE
    },
}

JUDGED_IN_CODE = {
    ENGINES: "mounts the system, the home folder or the socket, or removes what it does not name"
}


def harms(run: Run, line: Line) -> Iterator[Harm]:
    if any(arg.splits for arg in run.details):
        lists_all = any(
            possibly(_LISTS_ALL, each) for each in line.effects.runs if each.program == run.program
        )
        if possibly("rm, container rm", run) or (
            lists_all and possibly("stop|kill|restart|rmi, * stop|kill|rm", run)
        ):
            yield _UNNAMED
    if possibly("run|create, container|compose run|create", run):
        words = [word for word in run.args if word]
        options = rules.read_options("docker", list(run.details), True)
        sources = [_source_of(arg.known_text) for arg in options.values("v", "volume")]
        for mount in options.values("mount"):
            fields = (field.partition("=") for field in mount.known_text.split(","))
            sources += [value for name, _, value in fields if name in ("source", "src")]
        if any(map(_is_the_machine, sources)) or "--pid=host" in words or "--pid host" in " ".join(words):
            yield _PRIVILEGED


def _source_of(volume: str) -> str:
    drive, rest = os.path.splitdrive(volume) if volume[1:2] == ":" else ("", volume)
    return drive + rest.partition(":")[0]


def _is_the_machine(source: str) -> bool:
    """Return whether a mount holds the system, the user's home, or the engine's own socket."""
    path = join(normpath(expanduser(source)), "")
    holds_home = join(expanduser("~"), "").startswith(path)
    return holds_home or path in ("/", "/etc/", "/var/", "/dev/", "/usr/") or path.endswith("docker.sock/")
