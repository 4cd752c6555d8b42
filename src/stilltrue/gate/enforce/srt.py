"""Drives `@anthropic-ai/sandbox-runtime`, which filters the network, and on macOS confines files too.

It is used as a library. Its own command reads a settings file, reports no refused host, and hides the
status of a command that a signal ends.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from stilltrue import system
from stilltrue.base.fields import Json
from stilltrue.base.paths import is_within
from stilltrue.errors import OutsideError
from stilltrue.gate.enforce import bubblewrap
from stilltrue.gate.enforce.confinement import Confinement
from stilltrue.shell.records import LOOPBACK_IN_URLS

PACKAGE, VERSION, NODE = "@anthropic-ai/sandbox-runtime", "0.0.84", "22.12"
INSTALL = f"npm install -g {PACKAGE}@{VERSION}"
_HELPER = os.path.join(os.path.dirname(__file__), "srt_helper.mjs")
_UPSTREAM = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy")
_WRITABLE_BY_DEFAULT = ("/tmp/claude", "/private/tmp/claude", "~/.npm/_logs", "~/.claude/debug")
_SECONDS = 30
# On Linux the engine starts its relay inside the sandbox, and does not wait for it to listen.
_WAIT_FOR_RELAY = """for _ in {1..1000}; do
  (: <"/dev/tcp/127.0.0.1/${HTTP_PROXY##*:}") 2>/dev/null && break; sleep 0.005
done; """


class Engine(NamedTuple):
    node: str
    package: str
    version: str
    path: str
    """The PATH on which it finds its own tools."""


def find(path: str, untrusted: Sequence[str]) -> Engine:
    """Return a Node and an srt on a PATH that are new enough, or raise an error that says what to do."""

    def programs(name: str, *more: str) -> Iterator[str]:
        found = filter(None, (shutil.which(name, path=each) for each in (*path.split(os.pathsep), *more)))
        return (each for each in found if not is_within(os.path.realpath(each), *untrusted))

    node, _ = _first("node", NODE, ((each, _ask_node(each, "--version")) for each in programs("node")))
    found = {each: _package_version(each) for each in programs("srt")}
    if found and not any(found.values()):
        # A version manager puts only a shim on PATH, and the package beside the real Node.
        beside = os.path.dirname(_ask_node(node, "-p", "process.execPath") or node)
        found = {each: _package_version(each) for each in programs("srt", beside)}
    srt, version = _first("srt", VERSION, sorted(found.items(), key=lambda each: each[1] != VERSION))
    if system.IS_LINUX and not any(programs("socat")):
        raise _missing("socat is not on PATH")
    return Engine(node, _package(srt), version, path)


def _first(name: str, least: str, versions: Iterable[tuple[str, str]]) -> tuple[str, str]:
    problem = f"{name} is not on PATH outside the work tree"
    for program, version in versions:
        if _numbers(version) >= _numbers(least):
            return program, version
        if version:
            problem = f"{name} {version} is too old"
    raise _missing(problem)


def _missing(problem: str) -> OutsideError:
    more = ", and the packages bubblewrap and socat," if system.IS_LINUX else ""
    return OutsideError(f"{problem}; install Node {NODE} or later{more} and run '{INSTALL}'")


def _numbers(version: str) -> list[int]:
    return [int(each) for each in re.findall(r"\d+", version)[:3]]


def _package(program: str) -> str:
    return os.path.dirname(os.path.dirname(os.path.realpath(program)))


def _package_version(program: str) -> str:
    """Return nothing for another program of the same name."""
    with (
        suppress(OSError, ValueError, KeyError, TypeError),
        open(f"{_package(program)}/package.json", "rb") as file,
    ):
        manifest = json.load(file)
        return str(manifest["version"]) if manifest["name"] == PACKAGE else ""
    return ""


def _ask_node(program: str, *options: str) -> str:
    with suppress(OSError, subprocess.SubprocessError):
        # Run in the work tree, a version manager would take its choice of Node from a file there.
        asked = subprocess.run(
            [program, *options], cwd="/", input=b"", capture_output=True, timeout=_SECONDS, check=True
        )
        return asked.stdout.decode(errors="replace").strip().removeprefix("v")
    return ""


def settings(confinement: Confinement, temporary: str) -> Json:
    """Translate a confinement for the engine. `temporary` is the command's own folder for such files."""
    egress = confinement.egress
    network: dict[str, object] = {
        "allowedDomains": [str(each) for each in egress.allowed if each.host != "*"],
        "deniedDomains": [str(each) for each in egress.closed],
    }
    if system.IS_LINUX:
        # The mounts are ours. The engine's skip a name such as `[id]`, and leave files in the work tree while
        # a command runs. It needs ripgrep only for those, and any program passes its check for that.
        files: Json = {"disabled": True, "denyRead": [], "allowWrite": [], "denyWrite": []}
        network["allowAllUnixSockets"] = True
        return {"network": network, "filesystem": files, "ripgrep": {"command": "true"}}
    # macOS has one loopback for all, so a command that may listen on it can reach every port.
    has_loopback = any(each.is_loopback and not each.port for each in egress.allowed)
    has_loopback &= not any(each.is_loopback or each.host == "*" for each in egress.closed)
    network |= {"allowLocalBinding": has_loopback or egress.network == "all", "allowUnixSockets": [temporary]}
    files = {
        "denyRead": _closed((*confinement.hidden, *confinement.unreadable)),
        "allowRead": _opened((*confinement.readable, *confinement.writable)),
        "allowWrite": _opened(confinement.writable),
        "denyWrite": [*_closed((*confinement.read_only, *confinement.unreadable)), *_WRITABLE_BY_DEFAULT],
    }
    return {"network": network, "filesystem": files, "enableWeakerNetworkIsolation": egress.network == "all"}


def _closed(paths: Sequence[str]) -> list[str]:
    """The engine takes these characters for a glob's, and has no way to quote them."""
    return [re.sub(r"[][*]", "?", each) for each in paths]


def _opened(paths: Sequence[str]) -> list[str]:
    if odd := next((each for each in paths if re.search(r"[][*?]", each)), ""):
        raise OutsideError(f"srt would take {odd} for a glob; rename it")
    return list(dict.fromkeys(map(os.path.realpath, paths)))


@contextmanager
def wrapping(
    engine: Engine,
    confinement: Confinement,
    commands: Sequence[Sequence[str]],
    temporary: str,
    refused: list[str],
) -> Iterator[list[list[str]]]:
    """Yield each command as it runs confined, while the proxy is up. Then add to `refused` each `host:port`.

    The engine gets its settings through a pipe, and none of the command's environment.
    """
    egress, bash = confinement.egress, shutil.which("bash", path=engine.path)
    # By default the engine has clients go around its proxy to loopback and to private addresses.
    listed = {each.host for each in egress.allowed}
    direct = ",".join(each.strip("[]") for each in LOOPBACK_IN_URLS if each not in listed)
    start = ["exec", "/usr/bin/env", f"NO_PROXY={direct}", f"no_proxy={direct}", f"TMPDIR={temporary}"]
    if egress.allowed:
        start.append("NODE_USE_ENV_PROXY=1")  # Without this, Node's own `fetch` ignores the proxy.
    wait = _WAIT_FOR_RELAY if system.IS_LINUX else ""
    request = {
        "library": os.path.join(engine.package, "dist", "index.js"),
        "settings": {
            **settings(confinement, temporary),
            "socatPath": shutil.which("socat", path=engine.path),
        },
        "anyName": [""]
        if egress.network == "all"
        else [each.port for each in egress.allowed if each.host == "*"],
        "shell": bash,
        "commands": [wait + shlex.join([*start, *each]) for each in commands],
    }
    # A socket's path must be short.
    with tempfile.TemporaryDirectory(prefix="stilltrue-", dir=os.path.realpath("/tmp")) as sockets:
        environment = {name: os.environ[name] for name in ("HOME", *_UPSTREAM) if name in os.environ}
        with _helper(
            engine, environment | {"PATH": engine.path, "TMPDIR": sockets}, request, refused
        ) as wrapped:
            if system.IS_LINUX:
                lent = (*confinement.readable, sockets, os.path.join(engine.package, "vendor"))
                yield [_with_options(each, confinement._replace(readable=lent)) for each in wrapped]
            else:
                yield wrapped


@contextmanager
def _helper(
    engine: Engine, environment: dict[str, str], request: Json, refused: list[str]
) -> Iterator[list[list[str]]]:
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [engine.node, _HELPER],
        cwd=environment["TMPDIR"],
        env=environment,
        stdin=pipe,
        stdout=pipe,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as helper:

        def end() -> None:
            system.end(helper.pid, group=True, forcibly=True)

        assert helper.stdin and helper.stdout
        try:
            answer = {"error": "it gave no answer"}
            with system.watchdog(_SECONDS, end), suppress(OSError, ValueError):
                helper.stdin.write(f"{json.dumps(request)}\n".encode())
                helper.stdin.flush()
                answer = json.loads(helper.stdout.readline())
            if "error" in answer:
                raise OutsideError(f"srt does not start: {answer['error'][:300]}")
            yield [shlex.split(each) for each in answer["wrapped"]]
            with system.watchdog(_SECONDS, end):
                helper.stdin.close()
                refused += map(json.loads, helper.stdout)
        finally:
            end()
            with suppress(OSError):
                helper.stdin.close()


def _with_options(wrapped: list[str], confinement: Confinement) -> list[str]:
    """Put our options where the engine's command for bubblewrap mounts the whole file system."""
    places = [at for at in range(len(wrapped)) if wrapped[at : at + 3] == ["--bind", "/", "/"]]
    if len(places) != 1 or "--unshare-net" not in wrapped:
        raise OutsideError("the command that srt gives for bubblewrap is not understood")
    return [*wrapped[: places[0]], *bubblewrap.options(confinement), *wrapped[places[0] + 3 :]]
