"""Finds the toolchains that are installed in folders which the sandbox hides."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from stilltrue.base.paths import is_within

_HOMES = ("JAVA_HOME", "GOROOT", "VIRTUAL_ENV")
_STORES = ("RUSTUP_HOME", "UV_PYTHON_INSTALL_DIR")
VARIABLES = (*_HOMES, *_STORES, "RUSTUP_TOOLCHAIN", "PYENV_ROOT", "PYENV_VERSION", "VOLTA_HOME")
"""The variables that say where a toolchain is, or which one to use."""
_PROGRAMS = ("bin", "sbin", "shims")
# Not the whole parent: `~/.cargo` and `~/.local/share` hold logins too.
_BESIDE = """bin boot lib lib64 libexec include pkg pyvenv.cfg versions version installs plugins pyenv.d
    rbenv.d""".split()
_MARKS_A_KIT = ("pkg/tool", "lib/jvm.cfg", "bin/m2.conf")
"""A folder with one of these is Go, a JDK or Maven, and is needed whole."""
_INSTALLED = """.rustup .local/share/uv/python .local/share/mise/installs .local/share/fnm/node-versions
    .tool-versions .volta/tools .sdkman/candidates .jdks
    .bun/install/global .local/share/pnpm Library/pnpm""".split()
"""Where version managers keep what they have installed. No link on PATH need lead there."""


def needed(hidden: Sequence[str], root: str) -> list[str]:
    """Return the outermost hidden paths that programs on PATH need, such as pyenv's or nvm's."""
    found: list[str] = []
    entries = [*os.get_exec_path(), *(os.path.join(root, name, "bin") for name in (".venv", "venv"))]
    entries += (os.path.join(os.environ[name], "bin") for name in _HOMES if name in os.environ)
    parts = {part for folder in _reached(entries, hidden, root) for part in _parts(folder, hidden, root)}
    parts.update(os.path.expanduser(f"~/{each}") for each in _INSTALLED)
    parts.update(filter(os.path.isabs, (os.environ.get(name, "") for name in _STORES)))
    for path in sorted(parts):
        exposes = any(is_within(each, os.path.realpath(path)) for each in hidden)
        if os.path.exists(path) and is_within(path, *hidden) and not exposes and not is_within(path, *found):
            found.append(path)
    return found


def _reached(entries: Iterable[str], hidden: Sequence[str], root: str) -> set[str]:
    """Return the folders and where their links lead, as from a virtual environment to its interpreter."""
    seen: set[str] = set()
    waiting = [os.path.normpath(each) for each in entries if os.path.isabs(each)]
    while waiting:
        folder = waiting.pop()
        real = os.path.realpath(folder)
        # An agent can make links in the work tree, so the name is what keeps one from opening `~/.ssh`.
        if folder in seen or os.path.basename(real) not in _PROGRAMS or not is_within(real, root, *hidden):
            continue
        seen.add(folder)
        waiting.append(real)
        with suppress(OSError), os.scandir(folder) as files:
            targets = (os.path.join(real, os.readlink(each)) for each in files if each.is_symlink())
            waiting += (os.path.dirname(os.path.normpath(each)) for each in targets)
    return seen


def _parts(folder: str, hidden: Sequence[str], root: str) -> Iterator[str]:
    parent = os.path.dirname(folder)
    if is_within(folder, root) or is_within(os.path.realpath(parent), root):
        return
    yield folder
    if parent not in hidden:
        yield from (os.path.join(parent, name) for name in _BESIDE)
    if any(os.path.exists(os.path.join(parent, name)) for name in _MARKS_A_KIT):
        yield parent
