"""Gives a path, a URL or a tool its rule."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from stilltrue.base.paths import (
    ON_WINDOWS,
    expanduser,
    folded,
    is_within,
    isabs,
    join,
    normpath,
    realpath,
    relpath,
    temporary_root,
)
from stilltrue.gate.model import Call, name_words
from stilltrue.gate.personal import NoSafeRuleError, words
from stilltrue.gate.state.log import is_secret
from stilltrue.git.checkout import has_dot_git

if TYPE_CHECKING:
    from stilltrue.shell import Run

_THIS_MACHINE = r"(localhost|127\.0\.0\.1|\[?::1\]?)(:\d+)?|/.*"
_PRIVATE_FOLDERS = ("/etc", "/dev", "/proc", "/sys", "/run", "/private/etc", "~/Library", "~/AppData")
_SYSTEM_FOLDERS = """/usr /bin /sbin /lib /lib32 /lib64 /boot /opt /srv /var /snap /nix /System /Library
    /Applications /private/var C:/Windows C:/ProgramData""".split()
_SYSTEM_FOLDERS += ["C:/Program Files", "C:/Program Files (x86)"]
_TEMPORARY_FOLDERS = ("/tmp", "/var/tmp", "/var/folders", "/private/var/tmp", "/private/var/folders")
_CODE_ARGUMENTS = frozenset("command commands cmd script code function expression".split())


def shown(real: str, root: str) -> str:
    """Write a path from the work tree's root, so that its rule holds in each worktree, or else from home."""
    for top, start in ((root, ""), (_home(), "~/")):
        if _is_in(real, top) and top != "/":
            relative = relpath(real, realpath(top))
            return f"./{relative}" if not start and relative.startswith("~") else start + relative
    return real


def path_rules(action: str, path: str, root: str) -> list[str]:
    """Return the rules that cover a read or a write, with the one to offer first. Raises NoSafeRuleError."""
    real = realpath(path)
    for form in (real, normpath(path)):
        if why := _why_never(action, form, root):
            raise NoSafeRuleError(f"{shown(real, root)} is {why}")
    file, folder = shown(real, root), os.path.dirname(real)
    if file.endswith("*"):
        raise NoSafeRuleError(f"{file} would be taken for a wildcard")
    if os.path.isdir(real):
        if _is_broad(real, root):
            raise NoSafeRuleError(f"a rule for {real} would cover too much")
        return [f"{file}/"]
    if _is_broad(folder, root) or is_hidden(file):
        return [file]
    # The name of a new file seldom comes again, and nor does that of a file that is only read.
    files = f"{shown(folder, root)}/*"
    return [file, files] if action == "write" and os.path.lexists(real) else [files, file]


def host(url: str) -> str:
    """Return a URL's host, with any port. Raises NoSafeRuleError."""
    try:
        parts = urlsplit(url if "://" in url else f"//{url}")
        name, port = (parts.hostname or "").removesuffix("."), parts.port
    except ValueError:
        name, port = "", None
    if not name or "*" in name:
        raise NoSafeRuleError("its URL has no plain host")
    if name.startswith(("169.254.", "fd00:ec2:", "metadata.")):
        raise NoSafeRuleError(f"{name} hands out a machine's credentials")
    name = f"[{name}]" if ":" in name else name
    return f"{name}:{port}" if port else name


def servers(run: "Run") -> list[str]:
    """Return the other machines that a database's client is told of, or the variables that stand for them."""
    found = [value or f"${name}" for name, value in run.variables if name.endswith(("HOST", "PGSERVICE"))]
    for before, arg in zip((None, *run.args), run.details, strict=False):
        if arg.value is None:
            found += re.findall(r"(?i)\$\{?(\w*(?:url|uri|dsn|host|conn)\w*)", arg.typed)
        elif before in ("-h", "--host"):
            found.append(arg.value)
        else:
            named = r"^(?:--\w+=)?[\w+]+://(?:[^/]*@)?([^/?]+)|(?:^-h|^--host=|^host=|\w=\S+ host=)(\S+)"
            found += map("".join, re.findall(named, arg.value))
    return sorted({each for each in found if not re.fullmatch(_THIS_MACHINE, each)})


def tool_signs(call: Call) -> list[str]:
    """Return the signs of harm in a tool's arguments, which its rule must name. Raises NoSafeRuleError."""
    if any(_CODE_ARGUMENTS.intersection(name_words(str(name))[-1:]) for name in call.arguments):
        raise NoSafeRuleError(f"a rule for {call.action} would allow any code that it is given")
    return words.signs_of_harm(_texts(call.arguments))


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):
        for name, each in value.items():
            if each is True:
                yield f"--{name}"
            elif name not in words.PROSE and not is_secret(str(name)):
                yield from _texts(each)
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _texts(each)


def _why_never(action: str, path: str, root: str) -> str:
    is_in_project = _is_in(path, root) and not _is_in(_home(), root)
    on_path = [each for each in os.environ.get("PATH", "").split(os.pathsep) if isabs(each)]
    folders = {path, os.path.dirname(path)}
    if action == "write" and folders.intersection(map(realpath, on_path)):
        return "in a folder of programs"
    if is_in_project:
        return ""
    if is_hidden(path):
        return "a hidden file outside the project, where settings and secrets are kept"
    is_private = any(_is_in(path, expanduser(each)) for each in _PRIVATE_FOLDERS)
    if is_private and not (ON_WINDOWS and temporary_root(path)):
        return "in a system folder"
    if action == "write" and {"bin", "sbin"}.intersection(map(os.path.basename, folders)):
        return "in a folder of programs"
    is_own = any(_is_in(path, each) for each in (*_TEMPORARY_FOLDERS, _home()) if each != "/")
    if action == "write" and not is_own and any(_is_in(path, each) for each in _SYSTEM_FOLDERS):
        return "in a system folder"
    return ""


def _is_broad(folder: str, root: str) -> bool:
    """Return whether a folder holds things of all kinds, as home, `~/Documents` and a project's root do."""
    home = _home()
    if _is_in(root, folder) or _is_in(home, folder) or has_dot_git(folder):
        return True
    return not _is_in(folder, root) and (
        os.path.dirname(folder) in (home, join(folder, "/"))
        or folder in (*_TEMPORARY_FOLDERS, *map(realpath, _TEMPORARY_FOLDERS))
    )


def is_hidden(path: str) -> bool:
    return any(part.startswith(".") and part != "." for part in path.split("/"))


def _is_in(path: str, folder: str) -> bool:
    """Return whether a path is within a folder. Case is ignored, as some file systems ignore it."""
    return isabs(folder) and is_within(folded(path), folded(realpath(folder)))


def _home() -> str:
    return realpath(expanduser("~"))
