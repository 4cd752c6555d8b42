"""Runs an allowed shell command in bubblewrap."""

import os
import shlex
import shutil
import stat
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from stilltrue import system
from stilltrue.errors import InputError, OutsideError
from stilltrue.gate.enforce import credentials, mounts, processes
from stilltrue.gate.enforce.authorize import Authorizer
from stilltrue.gate.enforce.masking import Mask
from stilltrue.gate.model import Call

_KEPT_VARIABLES = """HOME USER LOGNAME LANG LANGUAGE LC_ALL LC_CTYPE TZ TERM NO_COLOR CI VIRTUAL_ENV
    PYENV_ROOT PYENV_VERSION JAVA_HOME""".split()
# A new session has no controlling terminal, so nothing can be typed into the user's.
_ISOLATION = ("--unshare-all", "--new-session", "--die-with-parent", "--cap-drop", "ALL")
_PROBE_SECONDS = 20


def run(authorizer: Authorizer, command: str | Sequence[str], folder: str) -> int:
    words = [command] if isinstance(command, str) else list(command)
    line = words[0] if len(words) == 1 else shlex.join(words)
    if not line.strip() or "\0" in line:
        raise InputError("give a command, as in 'stilltrue gate exec -- pytest -q'")
    checkout, call = authorizer.decider.checkout, Call("shell", {"command": line}, folder)
    # A program that an agent has put in the work tree must not pass for bwrap, or for one that gets a secret.
    trusted = os.pathsep.join(
        each
        for each in filter(os.path.isabs, os.get_exec_path())
        if not any(mounts.is_within(form, checkout.root) for form in (each, os.path.realpath(each)))
    )
    bwrap, bash = (shutil.which(name, path=trusted) for name in ("bwrap", "bash"))
    if not system.IS_LINUX or not bwrap or not bash:
        raise OutsideError("there is no sandbox here, so nothing ran; it needs Linux, bubblewrap and bash")
    contracts = authorizer.contracts(call)
    with mounts.placeholder_folders(checkout, mounts.SEALED):
        governed = mounts.governing(checkout.root, contracts)
        network = ["--share-net"] if contracts and all(each.network for each in contracts) else []
        options = mounts.options(checkout, contracts, governed)
        # Bash runs even a list of words, as it is the line that was judged.
        shell = [bwrap, *_ISOLATION, *network, *options, "--chdir", folder, "--", bash, "--norc", "-c", "--"]
        kept = (set(_KEPT_VARIABLES) & os.environ.keys()) - credentials.variables(contracts)
        environment = {name: os.environ[name] for name in kept}
        environment["PATH"] = os.pathsep.join(os.get_exec_path())
        _probe([*shell, ":"], environment)
        wanted = credentials.for_command(contracts, line, folder)
        secrets = authorizer.secrets(authorizer.decide(call, wanted))
        environment |= {"PATH": trusted, **secrets} if secrets else {}
        with mounts.undoing_changes(checkout.root, governed):
            return _execute([*shell, line], environment, Mask(secrets.values()))


def _probe(argv: list[str], environment: dict[str, str]) -> None:
    try:
        tried = subprocess.run(
            argv, env=environment, input=b"", capture_output=True, timeout=_PROBE_SECONDS, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise OutsideError(f"the sandbox does not start, so nothing ran: {type(error).__name__}") from None
    if tried.returncode:
        why = tried.stderr.decode(errors="replace").strip()[:300]
        raise OutsideError(f"the sandbox does not work here, so nothing ran: {why}")


def _execute(argv: list[str], environment: dict[str, str], mask: Mask) -> int:
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.flush()
    piped = subprocess.PIPE if mask.secrets else None
    with (
        _input() as stdin,
        subprocess.Popen(argv, env=environment, stdin=stdin, stdout=piped, stderr=piped) as process,
        processes.on_termination(process.kill),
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
            process.kill()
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
