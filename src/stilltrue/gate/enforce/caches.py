"""Gives the sandbox build caches of its own, and keeps it out of those that the user's other builds use."""

import hashlib
import os
import shutil
import stat
from collections.abc import Iterable
from contextlib import suppress

from stilltrue import system
from stilltrue.errors import OutsideError
from stilltrue.gate.enforce import installed
from stilltrue.git import Checkout

_FOLDERS = {
    "XDG_CACHE_HOME": "xdg",
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
    "POETRY_CACHE_DIR": "poetry",
    "npm_config_cache": "npm",
    "pnpm_config_store_dir": "pnpm",
    "COREPACK_HOME": "corepack",
    "YARN_CACHE_FOLDER": "yarn",
    "YARN_GLOBAL_FOLDER": "yarn-global",
    "BUN_INSTALL_CACHE_DIR": "bun",
    "DENO_DIR": "deno",
    "GOCACHE": "go-build",
    "GOPATH": "go",
    "CARGO_HOME": "cargo",
    "GRADLE_USER_HOME": "gradle",
    "MAVEN_USER_HOME": "maven",
    "NUGET_PACKAGES": "nuget",
    "COMPOSER_CACHE_DIR": "composer",
    "BUNDLE_USER_CACHE": "bundler",
    "CCACHE_DIR": "ccache",
}


def folder(checkout: Checkout) -> str:
    """Return the folder of this clone's caches, or nothing if it cannot be made. Its worktrees share it."""
    base = os.environ.get("XDG_CACHE_HOME", "")
    base = base if os.path.isabs(base) else os.path.expanduser("~/.cache")
    name = hashlib.sha256(os.fsencode(checkout.common_dir)).hexdigest()[:16]
    path = os.path.join(os.path.realpath(base), "stilltrue", "sandbox", name)
    with suppress(OSError):
        os.makedirs(path, mode=0o700, exist_ok=True)
        if path == os.path.realpath(path):
            return path
    return ""


def variables(cache: str, root: str) -> dict[str, str]:
    """Return the variables that send each tool to its own part of a cache folder."""
    found = {name: os.path.join(cache, part) for name, part in _FOLDERS.items()}
    # Without the second option, Maven 3.9 ignores the engine's proxy.
    found["MAVEN_OPTS"] = (
        f"-Dmaven.repo.local={cache}/maven/repository -Daether.connector.http.useSystemProperties=true"
    )
    if system.IS_LINUX:
        found["UV_LINK_MODE"] = "copy"  # No link leads from one mount to another, and uv would warn.
    names = os.listdir(root)
    if "pnpm-lock.yaml" in names or ("package-lock.json" not in names and shutil.which("pnpm")):
        # Before version 11, pnpm reads this name, and npm warns about it.
        found["npm_config_store_dir"] = found["pnpm_config_store_dir"]
    if os.path.isdir(os.path.join(root, ".yarn", "cache")):
        del found["YARN_CACHE_FOLDER"]  # The project keeps its own.
    return found


def detach(trees: Iterable[str]) -> None:
    """Replace each hard link among installed packages with a copy.

    uv, pnpm and bun install by linking to the user's cache, so a write to such a file would change the cache.
    """
    for tree in filter(os.path.isdir, trees):
        for path, folders, files, descriptor in os.fwalk(tree):
            folders[:] = [each for each in folders if each != ".git"]
            if not set(installed.FOLDERS).isdisjoint(path.split("/")):
                for name in files:
                    try:
                        _copy_if_linked(name, descriptor)
                    except FileNotFoundError:
                        continue
                    except OSError as error:
                        why = f"{path}/{name} is a hard link, and cannot be replaced with a copy"
                        raise OutsideError(f"nothing ran, as {why}: {error.strerror}") from None


def _copy_if_linked(name: str, folder: int) -> None:
    found = os.lstat(name, dir_fd=folder)
    if found.st_nlink < 2 or not stat.S_ISREG(found.st_mode):
        return

    def opener(path: str, flags: int) -> int:
        return os.open(path, flags | system.AS_IT_IS, 0o600, dir_fd=folder)

    twin = f".stilltrue-{os.urandom(8).hex()}"
    try:
        with open(name, "rb", opener=opener) as source, open(twin, "xb", opener=opener) as copy:
            shutil.copyfileobj(source, copy)
            copy.flush()
            os.chmod(copy.fileno(), found.st_mode & 0o777)
            os.utime(copy.fileno(), ns=(found.st_atime_ns, found.st_mtime_ns))
        os.replace(twin, name, src_dir_fd=folder, dst_dir_fd=folder)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(twin, dir_fd=folder)
