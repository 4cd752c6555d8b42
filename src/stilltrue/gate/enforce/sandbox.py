"""Runs an allowed shell command in the sandbox: bubblewrap on Linux, and srt for listed hosts and macOS."""

import os
import shlex
import shutil
import stat
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import NamedTuple

from stilltrue import system
from stilltrue.base.paths import is_within
from stilltrue.errors import InputError, OutsideError, warn
from stilltrue.gate.enforce import (
    bubblewrap,
    caches,
    certificates,
    confinement,
    credentials,
    git_index,
    processes,
    srt,
    toolchains,
)
from stilltrue.gate.enforce.authorize import Authorizer
from stilltrue.gate.enforce.egress import Egress
from stilltrue.gate.enforce.masking import Mask
from stilltrue.gate.model import Call
from stilltrue.git import Checkout

_KEPT_VARIABLES = "HOME USER LOGNAME LANG LANGUAGE LC_ALL LC_CTYPE TZ TERM NO_COLOR CI".split()
# A look for a newer version would be refused, and be reported as a host to add.
_QUIET = {"npm_config_update_notifier": "false", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
_PROBE_SECONDS = 20


class _Tools(NamedTuple):
    path: str
    """PATH without the folders that an agent writes."""
    untrusted: tuple[str, ...]
    bash: str
    bwrap: str


def run(authorizer: Authorizer, command: str | Sequence[str], folder: str) -> int:
    words = [command] if isinstance(command, str) else list(command)
    line = words[0] if len(words) == 1 else shlex.join(words)
    if not line.strip() or "\0" in line:
        raise InputError("give a command, as in 'stilltrue gate exec -- pytest -q'")
    decider, call = authorizer.decider, Call("shell", {"command": line}, folder)
    checkout, tools, contracts = decider.checkout, _tools(decider.checkout), authorizer.contracts(call)
    facts, wanted = decider.facts({}, decider.scope()), credentials.for_command(contracts, line, folder)
    refused: list[str] = []
    with ExitStack() as stack:
        asked = stack.enter_context(confinement.prepared(contracts, authorizer.caller(call), facts))
        scratch = stack.enter_context(_scratch())
        # A cache holds settings too, so one that other commands have written could redirect a secret.
        cache = (not wanted and caches.folder(checkout)) or scratch
        confined = asked._replace(writable=(*asked.writable, scratch, cache))
        environment = _environment(confined, credentials.variables(contracts))
        environment |= caches.variables(cache, checkout.root)
        if system.IS_LINUX:
            confined = confined._replace(replaced=git_index.stand_in(checkout, asked.unreadable, scratch))
        else:
            environment["HOME"] = _home(scratch, confined.readable)
        # Bash runs even a list of words, as it is the line that was judged.
        commands = [[tools.bash, "--norc", "-c", "--", each] for each in (":", line)]
        probe = partial(_probe, folder=folder, environment=environment)
        argv, lacks = stack.enter_context(_wrapping(tools, confined, commands, scratch, refused, probe))
        secrets = authorizer.secrets(authorizer.decide(call, wanted))
        environment |= {"PATH": tools.path, **secrets} if secrets else {}
        caches.detach(asked.writable)
        status = _execute(argv, folder, environment, mask := Mask(secrets.values()))
    notes = (*asked.notes, *asked.egress.notes_on(line), *lacks) if status else ()
    for message in (*map(asked.egress.why_refused, refused), *notes):
        warn(mask.data(message.encode(errors="replace")).decode(errors="replace"))
    return status


def describe(checkout: Checkout) -> tuple[bool, str]:
    """Return whether the whole sandbox is installed, and what there is or how to get it."""
    try:
        tools = _tools(checkout)
        if system.IS_LINUX:
            empty = confinement.Confinement((), (), (), (), (), Egress())
            _probe([tools.bwrap, *bubblewrap.options(empty), "--", tools.bash, "-c", ":"], "/", {})
    except OutsideError as error:
        return False, str(error)
    try:
        engine = srt.find(tools.path, tools.untrusted)
    except OutsideError as error:
        there = "bubblewrap, which cannot reach listed hosts" if system.IS_LINUX else "there is none"
        return False, f"{there}, as {error}"
    there = f"bubblewrap and srt {engine.version}" if system.IS_LINUX else f"srt {engine.version}"
    return True, there if engine.version == srt.VERSION else f"{there}; only {srt.VERSION} is tested"


def _tools(checkout: Checkout) -> _Tools:
    """A program that an agent has put in a work tree must not pass for an engine, or get a secret."""
    main, name = os.path.split(checkout.common_dir)
    untrusted = (checkout.root, main) if name == ".git" else (checkout.root,)
    path = os.pathsep.join(
        each
        for each in filter(os.path.isabs, os.get_exec_path())
        if not any(is_within(form, *untrusted) for form in (each, os.path.realpath(each)))
    )
    bwrap, bash = (shutil.which(name, path=path) or "" for name in ("bwrap", "bash"))
    if not system.IS_POSIX or not bash:
        raise OutsideError("there is no sandbox here; it needs Linux, macOS or WSL, and bash")
    if system.IS_LINUX and not bwrap:
        raise OutsideError("there is no sandbox here; install the package bubblewrap")
    return _Tools(path, untrusted, bash, bwrap)


def _environment(confined: confinement.Confinement, secret: set[str]) -> dict[str, str]:
    kept = {
        name: os.environ[name] for name in (*_KEPT_VARIABLES, *toolchains.VARIABLES) if name in os.environ
    }
    kept |= {name: path for name, path in certificates.variables().items() if confined.shows(path)}
    kept = {name: value for name, value in kept.items() if name not in secret}
    return kept | _QUIET | {"PATH": os.pathsep.join(os.get_exec_path())}


@contextmanager
def _wrapping(
    tools: _Tools,
    confined: confinement.Confinement,
    commands: list[list[str]],
    scratch: str,
    refused: list[str],
    probe: Callable[[list[str]], None],
) -> Iterator[tuple[list[str], list[str]]]:
    """Try the first command in the engine that is needed. Yield the second, and notes on what is lacking."""
    lacks = []
    if not system.IS_LINUX or confined.egress.network == "listed":
        with ExitStack() as stack:
            engine = None
            try:
                engine = srt.find(tools.path, (*tools.untrusted, *confined.writable))
                launcher, temporary = (tools.bwrap, "/tmp") if system.IS_LINUX else ("/usr/bin/env", scratch)
                wrapped = stack.enter_context(srt.wrapping(engine, confined, commands, temporary, refused))
                first, second = ([launcher, *each[1:]] for each in wrapped)
                probe(first)
            except OutsideError as error:
                problem = str(error)
                if engine and engine.version != srt.VERSION:
                    problem += f"; this is srt {engine.version}, and '{srt.INSTALL}' gets the one that works"
                # With no host to reach, srt would only add the names of those that it refuses.
                if not system.IS_LINUX or confined.egress.allowed:
                    need = "the contract's listed hosts need" if system.IS_LINUX else "the sandbox needs"
                    raise OutsideError(f"nothing ran, as {need} srt, and {problem}") from None
                lacks.append(
                    f"if the command needs a network, that takes sandbox.hosts and srt, and {problem}"
                )
            else:
                yield second, []
                return
    first, second = ([tools.bwrap, *bubblewrap.options(confined), "--", *each] for each in commands)
    probe(first)
    yield second, lacks


def _scratch() -> "tempfile.TemporaryDirectory[str]":
    """Return a folder for one run. It is in /tmp, which other sandboxes do not see."""
    return tempfile.TemporaryDirectory(
        prefix="stilltrue-", dir=os.path.realpath("/tmp"), ignore_cleanup_errors=True
    )


def _home(scratch: str, readable: Sequence[str]) -> str:
    """Make a home folder with links to the toolchains. macOS can refuse the real one, and cannot empty it."""
    home, own = os.path.join(scratch, "home"), os.path.expanduser("~")
    os.mkdir(home)
    for path in sorted(each for each in readable if is_within(each, own)):
        link = os.path.join(home, os.path.relpath(path, own))
        if os.path.realpath(link) == link:
            os.makedirs(os.path.dirname(link), exist_ok=True)
            with suppress(FileExistsError):
                os.symlink(path, link)
    return home


def _probe(argv: list[str], folder: str, environment: dict[str, str]) -> None:
    try:
        tried = subprocess.run(
            argv,
            cwd=folder,
            env=environment,
            input=b"",
            capture_output=True,
            timeout=_PROBE_SECONDS,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise OutsideError(f"the sandbox does not start: {type(error).__name__}") from None
    if tried.returncode:
        why = tried.stderr.decode(errors="replace").strip()[:300]
        raise OutsideError(f"the sandbox does not work here: {why}")


def _execute(argv: list[str], folder: str, environment: dict[str, str], mask: Mask) -> int:
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.flush()
    piped = subprocess.PIPE if mask.secrets else None
    with (
        _input() as stdin,
        subprocess.Popen(
            argv, cwd=folder, env=environment, stdin=stdin, stdout=piped, stderr=piped, start_new_session=True
        ) as process,
        # On macOS, only this ends what the command has left running.
        processes.on_termination(end := partial(system.end, process.pid, group=True, forcibly=True)),
    ):
        copiers = [
            threading.Thread(target=processes.copy_masked, args=(source, target, lambda: mask))
            for source, target in ((process.stdout, 1), (process.stderr, 2))
            if source
        ]
        try:
            for each in copiers:
                each.start()
            status = process.wait()
        finally:
            end()
            for each in copiers:
                each.join()
    return status if status >= 0 else 128 - status


@contextmanager
def _input() -> Iterator[int]:
    """Yield a safe standard input. Through /proc, an inherited file could be opened again for writing."""
    try:
        mode = os.fstat(0).st_mode
    except OSError:
        mode = stat.S_IFDIR
    if stat.S_ISREG(mode):
        with tempfile.TemporaryFile() as twin:
            twin.writelines(processes.chunks(0))
            twin.seek(0)
            twin.flush()
            yield twin.fileno()
    else:
        yield subprocess.DEVNULL if stat.S_ISDIR(mode) else 0
