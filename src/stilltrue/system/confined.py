"""Answers requests in another process, whose memory and processor time are limited.

Native code that runs away cannot be stopped from inside its process. `multiprocessing` is not used, since
importing it costs more than a whole hook.

The process ends when its input closes. If its caller is killed in the middle of a request, it ends with that
request, at the latest when the time for it is up.
"""

import gc
import marshal
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import IO, TYPE_CHECKING, Any, NoReturn

from stilltrue.errors import OutsideError
from stilltrue.system import IS_LINUX, IS_POSIX

if TYPE_CHECKING:
    from subprocess import Popen

_signal = import_module("_signal")  # A hook does not pay for the enumerations that `signal` builds.
_HEADER_BYTES = 8
_WATCH_SECONDS = 0.05
_MAX_BYTES_TO_FORK = 64 * 2**20
"""As its parent works on, a fork ends up with a copy of all the memory that they shared."""
_OUT_OF_MEMORY, _FAILED = 70, 71
_START = (
    "import sys; sys.path[:] = sys.argv[3:]; "
    f"from {__name__} import serve; serve(sys.argv[1], int(sys.argv[2]), 0, 1)"
)


class OutOfTime(Exception):
    """A request took more processor time than it was given."""


class OutOfMemory(Exception):
    """A request took too much memory, or crashed, which is what native code does when it gets none."""


class Confined:
    """This is a process that calls one function. Arguments and results are what `marshal` can carry."""

    def __init__(self, function: str, memory: int) -> None:
        """Start it for a `module:name`. It may take `memory` bytes more than it starts with."""
        self._memory = memory
        self._process: Popen[bytes] | None = None
        self._status: int | None = None
        try:
            # A fork is far cheaper than a fresh interpreter, and is safe only while there is one thread.
            if IS_LINUX and _count_threads() == 1 and _own_bytes()[1] < _MAX_BYTES_TO_FORK:
                self._fork(function)
            else:
                self._spawn(function)
        except OSError as error:
            raise OutsideError(f"cannot start a process to parse in: {error}; try again") from None

    def call(self, seconds: float, *arguments: object) -> Any:
        """Return the function's result. After any exception, the process has ended."""
        try:
            with suppress(OSError, EOFError):
                _send(self._requests, (seconds, arguments))
                if IS_POSIX and not IS_LINUX:
                    self._watch_memory()
                return _receive(self._answers)
            status = self._wait()
        except BaseException:
            self.close()
            raise
        self.close()
        raise _failure(status)

    def close(self) -> None:
        """End the process, and wait until it has gone."""
        if self._status is None:
            with suppress(OSError):
                os.kill(self.pid, _signal.SIGKILL if IS_POSIX else _signal.SIGTERM)
            self._wait()
        self.disown()

    def disown(self) -> None:
        """Close the pipes to it. This is all that a fork of its caller should do."""
        self._requests.close()
        self._answers.close()

    def _fork(self, function: str) -> None:
        (their_requests, requests), (answers, their_answers) = os.pipe(), os.pipe()
        self._requests: IO[bytes] = open(requests, "wb", buffering=0)  # noqa: SIM115
        self._answers: IO[bytes] = open(answers, "rb", buffering=0)  # noqa: SIM115
        try:
            self.pid = os.fork()
            if not self.pid:
                try:
                    _let_go_of_parent(keep=(their_requests, their_answers))
                    serve(function, self._memory, their_requests, their_answers)
                finally:
                    os._exit(_FAILED)
        finally:
            os.close(their_requests)
            os.close(their_answers)

    def _spawn(self, function: str) -> None:
        from subprocess import DEVNULL, PIPE, Popen

        # The caller may have found this package by a path of its own, but the folder it is in never counts.
        paths = filter(os.path.isabs, sys.path)
        command = [sys.executable, "-P", "-c", _START, function, str(self._memory), *paths]
        self._process = process = Popen(command, bufsize=0, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
        assert process.stdin and process.stdout
        self.pid, self._requests, self._answers = process.pid, process.stdin, process.stdout

    def _wait(self) -> int:
        try:
            if self._process:
                self._status = self._process.wait()
            else:
                self._status = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        except ChildProcessError:  # A program that ignores SIGCHLD never learns how a process ended.
            self._status = _FAILED
        return self._status

    def _watch_memory(self) -> None:
        """Wait for the answer while measuring the process, since macOS does not enforce limits on memory."""
        import selectors
        import subprocess

        with selectors.DefaultSelector() as selector:
            selector.register(self._answers, selectors.EVENT_READ)
            while not selector.select(_WATCH_SECONDS):
                with suppress(OSError, ValueError):
                    command = ["ps", "-o", "rss=", "-p", str(self.pid)]
                    if (
                        int(subprocess.run(command, capture_output=True, check=False).stdout) << 10
                        > self._memory
                    ):
                        raise OutOfMemory


def _failure(status: int) -> Exception:
    """Tell what a request did to its process from what says nothing about it, such as a kill from outside."""
    if IS_POSIX:
        is_late = status == -_signal.SIGPROF
        has_crashed = -status in (_signal.SIGSEGV, _signal.SIGBUS, _signal.SIGABRT, _signal.SIGILL)
    else:
        is_late, has_crashed = status == 1, status == 3 or status >= 0xC0000000
    if is_late:
        return OutOfTime()
    if has_crashed or status == _OUT_OF_MEMORY:
        return OutOfMemory()
    return OutsideError(f"the process that parses files ended with status {status}; try again")


def _count_threads() -> int:
    with suppress(OSError):
        return len(os.listdir("/proc/self/task"))
    return 0


def _own_bytes() -> list[int]:
    """Return the size of this process on Linux: its address space, and what of that is in memory."""
    with suppress(OSError), open("/proc/self/statm", "rb") as file:
        return [int(pages) * os.sysconf("SC_PAGESIZE") for pages in file.read().split()[:2]]
    return [0, 0]


def _let_go_of_parent(keep: tuple[int, int]) -> None:
    """Make a fork hold none of its parent's files or locks, and run none of its handlers or finalisers."""
    gc.freeze()
    _signal.set_wakeup_fd(-1)
    for number in _signal.valid_signals():
        if callable(_signal.getsignal(number)):
            _signal.signal(number, _signal.SIG_DFL)
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        if descriptor not in (*keep, nowhere):
            with suppress(OSError):
                os.dup2(nowhere, descriptor)  # Its number stays taken, as an object may still write to it.


def serve(function: str, memory: int, requests: int, answers: int) -> NoReturn:
    """Answer requests until there are no more."""
    status = _FAILED
    try:
        module, _, name = function.partition(":")
        call: Callable[..., object] = getattr(import_module(module), name)
        gc.set_threshold(1_000_000)
        _limit_memory(memory)
        with (
            open(requests, "rb", buffering=0) as source,
            open(answers, "wb", buffering=0, closefd=False) as sink,
        ):
            while True:
                seconds, arguments = _receive(source)
                _limit_time(seconds)
                result = call(*arguments)
                _limit_time(0)
                _send(sink, result)
                del arguments, result
    except MemoryError:
        status = _OUT_OF_MEMORY
    finally:
        os._exit(status)


def _limit_memory(more: int) -> None:
    if sys.platform == "win32":
        import ctypes
        import struct

        # These are the limits of a job, of which only the flag and the bytes for each process are set.
        limits, kernel = struct.pack("16xI92xQ24x", 0x100, more), ctypes.windll.kernel32
        job = ctypes.c_void_p(kernel.CreateJobObjectW(None, None))
        kernel.SetInformationJobObject(job, 9, limits, len(limits))
        kernel.AssignProcessToJobObject(job, ctypes.c_void_p(-1))
        return
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if IS_LINUX:
        now = _own_bytes()[0]
        soft, hard = resource.getrlimit(resource.RLIMIT_AS)
        if soft == resource.RLIM_INFINITY or soft > now + more:
            resource.setrlimit(resource.RLIMIT_AS, (now + more, hard))


def _limit_time(seconds: float) -> None:
    """End this process after so long, or with 0, never. Neither way needs the interpreter to be running."""
    if IS_POSIX:
        _signal.signal(_signal.SIGPROF, _signal.SIG_DFL)
        _signal.setitimer(_signal.ITIMER_PROF, seconds)
        return
    import faulthandler

    faulthandler.cancel_dump_traceback_later()
    if seconds:
        faulthandler.dump_traceback_later(seconds, exit=True)


def _send(pipe: IO[bytes], value: Any) -> None:
    data = marshal.dumps(value)
    left = memoryview(len(data).to_bytes(_HEADER_BYTES) + data)
    while left:
        left = left[pipe.write(left) :]


def _receive(pipe: IO[bytes]) -> Any:
    return marshal.loads(_read(pipe, int.from_bytes(_read(pipe, _HEADER_BYTES))))


def _read(pipe: IO[bytes], count: int) -> bytearray:
    data = bytearray()
    while len(data) < count:
        if not (more := pipe.read(min(count - len(data), 2**16))):
            raise EOFError
        data += more
    return data
