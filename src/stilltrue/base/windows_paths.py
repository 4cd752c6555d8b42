r"""Gives each path on Windows one spelling, with a capital drive and slashes: `C:/work/a.txt`.

Windows also opens that file for `c:\work\a.txt.`, `\\?\C:\work\a.txt` and `C:\work\a.txt::$DATA`, and Git
Bash opens it for `/c/work/a.txt`. The functions that are named as in `os.path` take all of these.
"""

import ntpath
import os

_DEVICES = ("//?/", "//./", "/??/")
_THIS_MACHINE = ("localhost", "127.0.0.1")


def slashed(path: str) -> str:
    return path.replace("\\", "/")


def isabs(path: str) -> bool:
    return slashed(path).startswith("/") or (slashed(path[1:3]) == ":/" and path[0].isalpha())


def join(first: str, *others: str) -> str:
    path = _with_drive(first)
    for name in map(_with_drive, others):
        # `HEAD:a` and `x:a` are more often a program's own notation than a path on another drive.
        is_elsewhere = name[1:2] == ":" and not isabs(name) and name[:2] != path[:2]
        path = ntpath.join(path, f"./{name}" if is_elsewhere else name)
    return slashed(path)


def normpath(path: str) -> str:
    if not isabs(path):  # It may be no path at all, as `db:drop` is not.
        return slashed(ntpath.normpath(path))
    drive, rest = ntpath.splitdrive(_with_drive(path))
    names = (name if name in (".", "..") else _plain(name) for name in rest.split("/"))
    return slashed(ntpath.normpath(drive + "/".join(names)))


def realpath(path: str) -> str:
    return _with_drive(ntpath.realpath(normpath(path)))


def relpath(path: str, start: str) -> str:
    """A path on another drive has no relative form, so it is returned whole."""
    try:
        return slashed(ntpath.relpath(path, start))
    except ValueError:
        return slashed(path)


def expanduser(path: str) -> str:
    return slashed(ntpath.expanduser(path)) if path.startswith("~") else path


def _plain(name: str) -> str:
    """Drop a stream's name, and the dots and blanks that Windows ignores at the end of a file's."""
    return name.partition(":")[0].rstrip(". ") or name


def _with_drive(path: str) -> str:
    may_be_git_bash, path = path.startswith("/"), slashed(path)
    if path.startswith(_DEVICES) and path[4:8].upper() == "UNC/":
        path = f"//{path[8:]}"
    elif path.startswith(_DEVICES) and path[5:6] == ":":
        path = path[4:]
    if path.startswith("//"):
        machine, _, share = path[2:].partition("/")
        if machine.lower() in _THIS_MACHINE and share[1:3] in ("$", "$/"):
            path = f"{share[0]}:/{share[3:]}"
    elif may_be_git_bash:
        top, slash, rest = path.removeprefix("/cygdrive")[1:].partition("/")
        # What follows `file://` has a slash before its drive too.
        if top[:1].isalpha() and top[1:] in ("", ":"):
            path = f"{top[0]}:/{rest}"
        elif top == "tmp" and (temporary := os.environ.get("TEMP")):
            path = slashed(temporary) + slash + rest
    return path[0].upper() + path[1:] if path[1:2] == ":" else path
