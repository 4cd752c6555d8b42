"""Runs a host on one prompt at a time, and returns its last message with what that cost."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO

from stilltrue import acting, config, hosts, screen, system
from stilltrue.base import digests
from stilltrue.context.pack import tokens
from stilltrue.errors import InputError, OutsideError
from stilltrue.git import Checkout
from stilltrue.headless import copy
from stilltrue.hosts.headless import Answer, Job, Launch

WHERE = (
    f"The repository's files are in the folder `{copy.FILES}`, which you can read and search. "
    f"Paths in this message and in your answer start inside it, so write `a.py` for `{copy.FILES}/a.py`."
)
_GRACE_SECONDS = 3
_MAX_ERROR_CHARACTERS = 400
_LOGIN_SIGNS = ("401", "api key", "_key", "auth", "credential", "log in", "logged in", "login")
# It is told the host's process group, and an empty line when that has ended. Its input ends when this
# process does, even by kill -9.
_GUARD = """while read -r line; do group=$line; done
[ -z "$group" ] || { kill -s TERM -- "-$group" && sleep 1; kill -s KILL -- "-$group"; }
rm -rf -- "$1"
"""


def is_likely_to_fit(least: int, allowed: int, *, spent: int, asked: int) -> bool:
    """Return whether a question that costs at least this much, or the average so far, is within the limit.

    A question that the host's cap cuts off is paid for and lost, so one that is unlikely to fit waits.
    """
    return max(least, spent // max(1, asked)) <= allowed


def whole_prompt(prompt: str) -> str:
    """Return all that a host is sent when it is asked something."""
    return f"{WHERE}\n\n{prompt}"


class Runner:
    """Call `ask` inside the block that `ready` opens."""

    def __init__(self, checkout: Checkout, host: str, *, model: str = "", seconds: int) -> None:
        if host not in hosts.with_headless_runs():
            raise InputError(f"the host must be one of {', '.join(hosts.with_headless_runs())}")
        if not model.isprintable():
            raise InputError("a model's name must be one line of text")
        system.require("running a host", "list the packets, and pass the verdicts to --apply")
        self.host = host
        self._checkout, self._adapter, self._model, self._seconds = checkout, hosts.get(host), model, seconds
        # Hosts read files such as .env from the folders above, so a shared temporary folder will not do.
        # The path is always the same, as hosts keep a record of each folder that they have worked in.
        cache = os.path.realpath(config.user_folder_in("XDG_CACHE_HOME", ".cache"))
        self._folder = os.path.join(cache, "headless", digests.of_parts(checkout.root))

    def program(self) -> str:
        """Return the path of the host's program, or refuse a host that is not installed."""
        program = shutil.which(self._adapter.programs[0])
        if not program:
            raise InputError(f"{self._adapter.programs[0]} is not on PATH; install it, or name another host")
        return os.path.abspath(program)

    @contextmanager
    def ready(self, unreadable: Collection[str], *, masked: bool = False) -> Iterator[None]:
        """Make a copy without some paths. Neither it nor the host's processes outlive the block."""
        self._program = self.program()
        with ExitStack() as undo:
            lock = undo.enter_context(self._lock())
            self._guard = subprocess.Popen(
                ["/bin/sh", "-c", _GUARD, "sh", self._folder],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[lock.fileno()],
                start_new_session=True,
            )
            undo.enter_context(self._guard)
            shutil.rmtree(self._folder, ignore_errors=True)
            copy.make(self._checkout, self._folder, without=unreadable, masked=masked)
            yield

    def ask(self, prompt: str, max_tokens: int) -> Answer:
        """Return the host's answer. One that failed has an `error` for the user, and may have a cost."""
        job = Job(self._program, self._folder, whole_prompt(prompt), self._model, max_tokens)
        saved_before = self._adapter.saved_runs(job)
        try:
            status, out, err = self._run(self._adapter.launch(job))
        finally:
            for saved in self._adapter.saved_runs(job) - saved_before:
                shutil.rmtree(saved, ignore_errors=True)
        answer = self._adapter.read_answer(job, out, err)
        if answer.capped:
            return Answer(tokens=answer.tokens or max_tokens, capped=True)
        estimate = tokens(job.prompt + answer.text)
        if status is None:
            error = f"{self.host} did not answer within {self._seconds} s; raise --timeout"
            return Answer(tokens=answer.tokens or estimate, error=error)
        if status or answer.error:
            cause = answer.error or (err.strip() or out.strip())[-_MAX_ERROR_CHARACTERS:]
            return Answer(tokens=answer.tokens, error=self._failure(cause or f"it exited with {status}"))
        return answer._replace(tokens=answer.tokens or estimate)

    def from_root(self, path: str) -> str:
        """Return a path that the model gave as one from the root, even if it named the copy's folder."""
        if os.path.lexists(os.path.join(self._checkout.root, path.partition(":")[0])) and path[:1] != "/":
            return path
        inside = path.removeprefix(f"{self._folder}/").removeprefix("./")
        return inside.removeprefix(f"{copy.FILES}/")

    def without_folder(self, text: str) -> str:
        """Return the model's text with any absolute path in the copy made one from the root."""
        return text.replace(f"{self._folder}/{copy.FILES}/", "")

    def _failure(self, cause: str) -> str:
        name, said = self.host, " ".join(screen.mask(cause).split())[:_MAX_ERROR_CHARACTERS].rstrip(".")
        if any(sign in said.lower() for sign in _LOGIN_SIGNS):
            return f"{name} failed: {said}; to log in, {self._adapter.login}"
        return f"{name} failed: {said}; check that it is up to date and works by itself"

    def _lock(self) -> IO[bytes]:
        """Take the work tree's lock, so that two runs never pay for the same question."""
        try:
            os.makedirs(os.path.dirname(self._folder), mode=0o700, exist_ok=True)
            file = open(f"{self._folder}.lock", "wb")  # noqa: SIM115
        except OSError as error:
            raise OutsideError(
                f"cannot write {error.filename}: {error.strerror}; set XDG_CACHE_HOME"
            ) from None
        # The guard of a run that was just killed holds the lock until it has cleared up.
        deadline = time.monotonic() + _GRACE_SECONDS
        while time.monotonic() < deadline:
            with suppress(BlockingIOError):
                system.lock(file, wait=False)
                return file
            time.sleep(0.05)
        file.close()
        raise InputError("another run is asking a host about this work tree; wait for it to end")

    def _run(self, launch: Launch) -> tuple[int | None, str, str]:
        """Return the host's exit status, which is None if it ran out of time, and its two outputs."""
        for name, text in launch.files.items():
            path = os.path.join(self._folder, name)
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "w", encoding="utf-8") as file:
                file.write(text)
        # These are files, since a pipe would stay open for as long as anything that the host left behind.
        with ExitStack() as opened:
            stdin, out, err = (opened.enter_context(tempfile.TemporaryFile()) for _ in range(3))
            stdin.write(launch.stdin.encode(errors="backslashreplace"))
            stdin.seek(0)
            try:
                process = subprocess.Popen(
                    [self._program, *launch.arguments],
                    cwd=self._folder,
                    env=self._environment() | dict(launch.variables),
                    stdin=stdin,
                    stdout=out,
                    stderr=err,
                    start_new_session=True,
                )
            except OSError as error:
                return 126, "", f"cannot start {self._program}: {error.strerror}"
            return self._wait(process), _text_of(out), _text_of(err)

    def _wait(self, process: "subprocess.Popen[bytes]") -> int | None:
        try:
            self._tell_guard(str(process.pid))
            return process.wait(self._seconds)
        except subprocess.TimeoutExpired:
            return None
        finally:
            # A host that is asked first can end what it started in other process groups.
            system.end(process.pid, group=True, forcibly=False)
            with suppress(subprocess.TimeoutExpired):
                process.wait(_GRACE_SECONDS)
            system.end(process.pid, group=True, forcibly=True)
            process.wait()
            self._tell_guard("")

    def _tell_guard(self, group: str) -> None:
        assert self._guard.stdin
        with suppress(BrokenPipeError):
            self._guard.stdin.write(f"{group}\n".encode())

    def _environment(self) -> dict[str, str]:
        """Return ours, without what would tie the host to this repository or to a session that started us."""
        inherited = {*acting.HOST_VARIABLES, *self._adapter.session_variables, self._adapter.project_variable}
        kept = {
            n: value for n, value in os.environ.items() if n not in inherited and not n.startswith("GIT_")
        }
        return kept | {"PWD": self._folder, acting.NAMED: self.host}


def _text_of(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode(errors="replace")
