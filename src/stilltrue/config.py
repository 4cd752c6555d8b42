"""Settings: the user's `config.yaml`, overridden by the repository's, overridden by the environment."""

import os
from typing import Any, NamedTuple

from stilltrue import fields, textfile, yamltext
from stilltrue.errors import InputError, warn

REPOSITORY_FILE = ".stilltrue/config.yaml"
MOST_BYTES = 2**20
MOST_DAYS = 36_500


class MemorySettings(NamedTuple):
    expire_days: int = 28
    model: str = ""
    """An embedding model's name or folder, or `off`. Empty means the default, if the extra is installed."""


class Config(NamedTuple):
    data_folder: str
    """Where the user's preferences are stored."""
    memory: MemorySettings = MemorySettings()
    personal: MemorySettings = MemorySettings()
    """The user's own settings. Preferences follow these, so no repository can shorten their life."""


def load(root: str) -> Config:
    user_file = os.path.join(_user_folder("XDG_CONFIG_HOME", ".config"), "config.yaml")
    personal = _layer(MemorySettings(), user_file, user_file)
    memory = _layer(personal, os.path.join(root, REPOSITORY_FILE), REPOSITORY_FILE)
    memory = memory._replace(model=os.environ.get("STILLTRUE_MODEL") or memory.model)
    return Config(_user_folder("XDG_DATA_HOME", ".local/share"), memory, personal)


def _user_folder(variable: str, default: str) -> str:
    base = os.environ.get(variable, "")
    return os.path.join(base if os.path.isabs(base) else os.path.expanduser(f"~/{default}"), "stilltrue")


def _layer(below: MemorySettings, path: str, name: str) -> MemorySettings:
    if not os.path.exists(path):
        return below
    document = _parse(textfile.read(path, MOST_BYTES, name), name)
    for key in document.keys() - {"memory"}:
        # A teammate's newer release may have added it, so this is no reason to stop.
        warn(f"{name}: ignoring '{key}', which this version does not know")
    try:
        return _memory(below, fields.optional(document, "memory", dict, {}))
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _memory(below: MemorySettings, section: fields.Json) -> MemorySettings:
    for key in section.keys() - set(MemorySettings._fields):
        raise InputError(f"'memory.{key}' is not a setting; use {' or '.join(MemorySettings._fields)}")
    days = fields.optional(section, "expire_days", int, below.expire_days)
    if not 1 <= days <= MOST_DAYS:
        raise InputError(f"'expire_days' must be between 1 and {MOST_DAYS}")
    model = "off" if section.get("model") is False else fields.optional(section, "model", str, below.model)
    return MemorySettings(days, model)


def _parse(text: str, name: str) -> dict[str, Any]:
    try:
        document = yamltext.load(text)
    except ValueError as error:
        raise InputError(f"{name}: {error}") from None
    if document and not isinstance(document, dict):
        raise InputError(f"{name}: expected settings such as 'memory: {{expire_days: 28}}'")
    return document if isinstance(document, dict) else {}
