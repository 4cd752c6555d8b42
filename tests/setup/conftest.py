"""No host of the machine that runs the tests may be detected."""

import os
import shutil

import pytest


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """A PATH with only what git and the shells need. Returns a function that adds a script to it."""
    folder = tmp_path / "bin"
    folder.mkdir()
    if os.name == "posix":
        for name in ("git", "cat", "dirname", "git-upload-pack", "git-receive-pack"):
            if found := shutil.which(name):
                (folder / name).symlink_to(found)
        monkeypatch.setenv("PATH", str(folder))
    else:  # git.exe finds its parts from its own folder.
        monkeypatch.setenv("PATH", f"{folder};{os.path.dirname(shutil.which('git'))}")
    monkeypatch.delenv("CLAUDE_CONFIG_DIR", raising=False)

    def add(name, script=""):
        if os.name != "posix":
            if script:
                pytest.skip("its program is a script for a POSIX shell")
            (folder / f"{name}.cmd").write_text("@exit /b 0\n")
            return
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)

    return add


@pytest.fixture
def tree(repo):
    """Returns a function that gives every file's bytes, and every folder, outside `.git`."""

    def read(root=repo.path):
        paths = {path.relative_to(root).as_posix(): path for path in root.rglob("*")}
        inside = {name: path for name, path in paths.items() if name.split("/")[0] != ".git"}
        return {name: path.read_bytes() if path.is_file() else None for name, path in inside.items()}

    return read


@pytest.fixture
def init(cli, programs):
    def run(*hosts, flags=()):
        return cli("init", *(part for host in hosts for part in ("--host", host)), *flags)

    return run
