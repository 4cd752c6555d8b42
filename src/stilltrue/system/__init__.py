"""Holds all that differs between systems. It imports anywhere, and loads nothing until it is used.

The locks are hand-written for the hook's start-up time: importing filelock costs more than starting Python.
"""

import _thread
import errno
import io
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from typing import IO, TYPE_CHECKING, Any

from stilltrue.errors import InputError

if TYPE_CHECKING:
    from subprocess import Popen

IS_POSIX = os.name == "posix"
IS_LINUX = sys.platform == "linux"
AS_IT_IS = sum(getattr(os, flag, 0) for flag in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"))
"""Flags for `os.open`: follow no link, wait for no pipe, and change no line end."""
_POLL_SECONDS = 0.02


def require(what: str, instead: str = "") -> None:
    if not IS_POSIX:
        advice = f"; here, {instead}" if instead else ""
        raise InputError(f"{what} needs Linux, macOS or WSL{advice}")


def lock(file: int | IO[Any], *, shared: bool = False, wait: bool = True) -> None:
    """Lock a file for the life of the process. Without `wait`, raises BlockingIOError if it is taken."""
    if not IS_POSIX:
        raise OSError("this system has no locks that end with their process")
    import fcntl

    fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))


def unlock(file: int) -> None:
    import fcntl

    fcntl.flock(file, fcntl.LOCK_UN)


def end(pid: int, *, group: bool, forcibly: bool) -> None:
    """End a process, or the group that it leads. Without POSIX it is always by force, and only the one."""
    import signal

    number = signal.SIGKILL if forcibly and IS_POSIX else signal.SIGTERM
    with suppress(OSError):
        (os.killpg if group and IS_POSIX else os.kill)(pid, number)


def stop_signals(*, interrupt: bool) -> list[int]:
    """Return the signals that ask a process to end. Only the main thread can handle any."""
    import signal
    import threading

    if threading.current_thread() is not threading.main_thread():
        return []
    numbers: list[int] = [signal.SIGTERM, signal.SIGHUP] if IS_POSIX else [signal.SIGTERM]
    return [signal.SIGINT, *numbers] if interrupt else numbers


@contextmanager
def deadline(seconds: float, expire: Callable[[], None]) -> Iterator[None]:
    """Set a deadline by a signal, as a thread could not interrupt a runaway pattern."""
    signal = import_module("_signal")  # A hook does not pay for the enumerations that `signal` builds.

    with ExitStack() as undo:
        # Windows has no SIGALRM, and never sends SIGTERM itself.
        number = signal.SIGALRM if IS_POSIX else signal.SIGTERM
        with suppress(ValueError):  # Only the main thread can handle a signal.
            undo.callback(signal.signal, number, signal.signal(number, lambda *_: expire()))
            if sys.platform == "win32":
                from stilltrue.system import windows

                undo.enter_context(windows.timer(seconds, number))
            else:
                signal.setitimer(signal.ITIMER_REAL, seconds)
                undo.callback(signal.setitimer, signal.ITIMER_REAL, 0)
        yield


def program(name: str) -> str:
    """Return what starts a program on PATH. Given a bare name, Windows first tries the current folder."""
    if IS_POSIX:
        return name
    for folder in filter(os.path.isabs, (each.strip('"') for each in os.get_exec_path())):
        if os.path.isfile(path := os.path.join(folder, f"{name}.exe")):
            return path
    raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)


def communicate(process: "Popen[bytes]", stdin: bytes, seconds: float | None) -> tuple[bytes, bytes]:
    """Do what `Popen.communicate` does, in a wait that a `deadline` can end on Windows too."""
    if sys.platform == "win32":
        from stilltrue.system import windows

        return windows.communicate(process, stdin, seconds)
    return process.communicate(stdin, seconds)


@contextmanager
def watchdog(seconds: float, expire: Callable[[], object] | None) -> Iterator[None]:
    """Call a function from another thread unless a block ends in time. No signal ends a wait in SQLite."""
    running = _thread.allocate_lock()  # A hook does not pay for importing `threading`.
    with running:
        if expire:
            _thread.start_new_thread(lambda: running.acquire(timeout=seconds) or expire(), ())
        yield


def use_utf8() -> None:
    """Make the output on Windows UTF-8 with plain line feeds, in place of a code page with CRLF."""
    for stream in (sys.stdout, sys.stderr):
        if not IS_POSIX and isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors, newline="\n")


def when_closed(change: Callable[..., object], *paths: str, seconds: float = 2) -> None:
    """Rename or delete a file. Windows refuses while any process has it open, so there it waits a little."""
    until = time.monotonic() + seconds
    while True:
        try:
            change(*paths)
            return
        except OSError as error:
            if not is_in_use(error) or time.monotonic() > until:
                raise
        time.sleep(_POLL_SECONDS)


def is_in_use(error: Exception) -> bool:
    """Return whether this is how Windows refuses to rename or delete a file that is open."""
    return not IS_POSIX and isinstance(error, PermissionError)


def is_closed_pipe(error: Exception) -> bool:
    """Return whether a write failed because its reader has gone, which Windows calls an invalid argument."""
    is_vague = isinstance(error, OSError) and error.errno == errno.EINVAL and not error.filename
    return isinstance(error, BrokenPipeError) or (is_vague and not IS_POSIX)


def yield_processor() -> None:
    """Let the user's own programs go first."""
    with suppress(AttributeError, OSError):
        os.nice(10)


def changed_at(file: os.stat_result) -> int:
    """Return when a file last changed, in nanoseconds. On Windows, `st_ctime` is when it was created."""
    return file.st_ctime_ns if IS_POSIX else max(file.st_ctime_ns, file.st_mtime_ns)


def is_users_own(file: os.stat_result) -> bool:
    """Return whether the user owns a file. Without POSIX, no owner is known."""
    return not IS_POSIX or file.st_uid == os.getuid()


def account_home() -> str:
    """Return where the user's account has its home, whatever HOME says."""
    import pwd

    with suppress(KeyError):
        return pwd.getpwuid(os.getuid()).pw_dir
    return ""


def read_at(file: int, start: int, length: int) -> bytes:
    """Read part of a file. With POSIX, this does not disturb other processes that have the descriptor."""
    if IS_POSIX:
        return os.pread(file, length, start)
    os.lseek(file, start, os.SEEK_SET)
    return os.read(file, length)


def append_only(file: int) -> None:
    """With POSIX, make each write go whole to the end of a file, whichever process makes it."""
    if IS_POSIX:
        import fcntl

        fcntl.fcntl(file, fcntl.F_SETFL, fcntl.fcntl(file, fcntl.F_GETFL) | os.O_APPEND)
