"""Gives the files of the Claude Code plugin and the Gemini CLI extension, which hold what `init` writes.

`python -m stilltrue.setup.plugins`, from the root of the source, writes them.
"""

import json
import os
from contextlib import suppress
from importlib.metadata import metadata
from pathlib import Path

from stilltrue.base.fields import Json
from stilltrue.hooks import doubles
from stilltrue.hosts.claude import Claude
from stilltrue.hosts.gemini import Gemini
from stilltrue.hosts.host import Host
from stilltrue.setup import hostfiles, skill
from stilltrue.setup.commands import SERVER
from stilltrue.setup.scopes import Target

_NAME = "stilltrue"
_PLUGIN = "plugins/claude"


def files() -> dict[str, str]:
    """Return each text by its path. Gemini installs from a repository's root, so its files lie there."""
    package = metadata(_NAME)
    about = {"name": _NAME, "description": package["Summary"]}
    manifest = {**about, "version": package["Version"], "mcpServers": {_NAME: SERVER}}
    marketplace = {**about, "owner": {"name": _NAME}, "plugins": [{**about, "source": f"./{_PLUGIN}"}]}
    return {
        ".claude-plugin/marketplace.json": _text(marketplace),
        f"{_PLUGIN}/.claude-plugin/plugin.json": _text({**manifest, "author": {"name": _NAME}}),
        f"{_PLUGIN}/hooks/hooks.json": _hooks(Claude),
        f"{_PLUGIN}/skills/{_NAME}/SKILL.md": skill.body(),
        "gemini-extension.json": _text(manifest),
        "hooks/hooks.json": _hooks(Gemini),
        f"skills/{_NAME}/SKILL.md": skill.body(),
    }


def is_installed(host: type[Host], root: str) -> bool:
    """Return whether a host has our plugin or extension, for the user or in the project at `root`."""
    if host is Gemini:
        return os.path.isdir(os.path.join(host.home(), "extensions", _NAME))
    if host is not Claude:
        return False
    enabled: Json = {}
    project = (os.path.join(root, path) for path in (host.hooks_file, ".claude/settings.local.json"))
    for path in (host.user_files()[0], *project):
        with suppress(OSError, ValueError, TypeError, LookupError):
            enabled |= json.loads(Path(path).read_bytes())["enabledPlugins"]
    return any(is_on and name.startswith(f"{_NAME}@") for name, is_on in enabled.items())


def _hooks(host: type[Host]) -> str:
    return hostfiles.added(Target(host, "hooks.json", (), SERVER, doubles.PLUGIN), "hooks.json", None)


def _text(document: object) -> str:
    return json.dumps(document, indent=2) + "\n"


if __name__ == "__main__":
    for name, text in files().items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text.encode())
