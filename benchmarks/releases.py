"""Fetch a published release and unpack it as text to cite. Nothing in a release is built or run."""

import io
import os
import re
import subprocess
import tarfile
import tempfile
import zipfile
from pathlib import Path
from urllib.parse import urljoin
from urllib.request import urlopen

RELEASES = Path(tempfile.gettempdir(), "stilltrue-acceptance", "releases")


def release(spec: str) -> Path:
    """Return the folder of `pypi:NAME==VERSION` (a wheel), `sdist:NAME==VERSION` or `npm:NAME@VERSION`."""
    kind, _, package = spec.partition(":")
    if kind not in UNPACKERS:
        raise ValueError(f"'{spec}' is not a release. Start it with one of: {', '.join(UNPACKERS)}.")
    folder = RELEASES / package
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=RELEASES) as work:
            UNPACKERS[kind](package, Path(work)).rename(folder)
    return folder


def unpack_wheel(package: str, work: Path) -> Path:
    options = ["--quiet", "--disable-pip-version-check", "--no-deps", "--only-binary=:all:"]
    subprocess.run(["pip", "download", *options, f"--dest={work}", package], check=True)
    with zipfile.ZipFile(next(work.glob("*.whl"))) as wheel:
        wheel.extractall(work / "tree")
    return work / "tree"


def unpack_sdist(package: str, work: Path) -> Path:
    """Take the archive straight from the index, because `pip download` would run its build backend."""
    name, version = package.split("==")
    page = f"{pip_index().rstrip('/')}/{name}/"
    with urlopen(page, timeout=180) as listing:
        link = re.search(rf'href="([^"#]*-{re.escape(version)}\.tar\.gz)[#"]', listing.read().decode())
    if not link:
        raise ValueError(f"The package index has no source archive of {package}.")
    with urlopen(urljoin(page, link[1]), timeout=180) as archive:
        return untar(archive.read(), work)


def unpack_npm(package: str, work: Path) -> Path:
    pack = ["npm", "pack", "--ignore-scripts", "--loglevel=error", package]
    subprocess.run(pack, cwd=work, check=True, stdout=subprocess.DEVNULL)
    return untar(next(work.glob("*.tgz")).read_bytes(), work)


def pip_index() -> str:
    """Return the index that pip uses. Only its help tells that whether or not an index is configured."""
    wide = {**os.environ, "COLUMNS": "1000"}
    done = subprocess.run(["pip", "download", "--help"], env=wide, check=True, capture_output=True, text=True)
    found = re.search(r"--index-url .*?\(default (\S+)\)", done.stdout)
    if not found:
        raise ValueError("`pip download --help` names no package index. Upgrade pip and try again.")
    return found[1]


def untar(data: bytes, work: Path) -> Path:
    """Unpack an archive and return its one top folder."""
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        archive.extractall(work / "tree", filter="data")
    return next((work / "tree").iterdir())


UNPACKERS = {"pypi": unpack_wheel, "sdist": unpack_sdist, "npm": unpack_npm}
