"""Settings, from organisation policies, the user's `config.yaml`, the repository's, and the environment."""

import os
from collections.abc import Callable, Iterator, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from stilltrue.base import fields, textfile, yamltext
from stilltrue.errors import InputError, warn

REPOSITORY_FILE = ".stilltrue/config.yaml"
SYSTEM_FOLDER = "/etc/stilltrue"
MEMORY_OFF = "STILLTRUE_NO_MEMORY"
MAX_BYTES = 2**20
MAX_DAYS = 36_500

_SETTINGS: dict[str, dict[str, type]] = {
    "memory": {"enabled": bool, "mode": str, "expire_days": int, "model": str},
    "share": {"remote": str, "branch": str, "auto": bool, "timeout_seconds": int},
    "context": {
        **dict.fromkeys(("start_tokens", "prompt_tokens", "file_tokens", "window_tokens", "output_kib"), int),
        "lessons": bool,
    },
}
_WORDS = {"on": True, "yes": True, "true": True, "off": False, "no": False, "false": False}
_SAFEST: dict[str, tuple[object, str]] = {
    "enabled": (False, "memory is off"),
    "mode": ("review", "it counts as review"),
    "model": ("off", "recall goes by words"),
    "remote": ("", "nothing is shared through git"),
    "branch": ("", "nothing is shared through git"),
    "auto": (False, "it counts as false"),
}
"""What stands in for a value that this version does not understand, and what to say of that."""


class Switch(NamedTuple):
    on: bool
    decided_by: str


class MemorySettings(NamedTuple):
    expire_days: int = 28
    model: str = ""
    """What the user asked for: `on`, an embedding model's name or folder, or `off`. Empty if nothing."""
    enabled: Switch = Switch(True, "the default")
    review: Switch = Switch(False, "the default")
    offered_model: str = ""
    """The model that the repository names, which is no request by the user."""


class ShareSettings(NamedTuple):
    remote: str = "origin"
    branch: str = "memory/stilltrue"
    auto: bool = False
    timeout_seconds: int = 120

    @property
    def ref(self) -> str:
        return self.branch if self.branch.startswith("refs/") else f"refs/heads/{self.branch}"


class ContextSettings(NamedTuple):
    start_tokens: int = 800
    prompt_tokens: int = 300
    file_tokens: int = 300
    window_tokens: int = 3000
    output_kib: int = 20
    lessons: bool = True


class Config(NamedTuple):
    user_folder: str
    data_folder: str
    """Where the user's preferences are stored."""
    memory: MemorySettings = MemorySettings()
    share: ShareSettings = ShareSettings()
    personal_days: int = 28
    """Preferences follow the user's own setting, so that no repository can shorten their life."""
    context: ContextSettings = ContextSettings()
    checks: Mapping[str, str] = MappingProxyType({})
    """Each check's shell command. Only the repository's file can name one."""


class Layer(NamedTuple):
    name: str
    memory: fields.Json
    share: fields.Json
    context: fields.Json
    checks: Mapping[str, str] = MappingProxyType({})


Parse = Callable[[str], object]


def load(root: str, parse: Parse = yamltext.load) -> Config:
    folder = _user_folder("XDG_CONFIG_HOME", ".config")
    user_file = os.path.join(folder, "config.yaml")
    user = _layer(user_file, user_file, parse)
    repository = _layer(os.path.join(root, REPOSITORY_FILE), REPOSITORY_FILE, parse)
    policies = [_policy(path, parse) for path in _policy_files(folder)]
    layers = (*policies, user, repository)
    for path in (user_file, *(os.path.join(root, f".stilltrue/{n}.yaml") for n in ("config", "contract"))):
        if os.path.exists(misnamed := f"{path.removesuffix('.yaml')}.yml"):
            warn(f"{misnamed} is not read; its name must end in .yaml")

    # Switches go by the most restrictive layer.
    # Otherwise the repository's wins, and for sharing a policy's.
    off = [Switch(False, layer.name) for layer in layers if layer.memory.get("enabled") is False]
    if os.environ.get(MEMORY_OFF):
        off.append(Switch(False, MEMORY_OFF))
    on = [Switch(True, layer.name) for layer in layers if layer.memory.get("enabled")]
    review = [Switch(True, layer.name) for layer in layers if layer.memory.get("mode") == "review"]
    memory, usual = {**user.memory, **repository.memory}, MemorySettings()
    chosen, offered = _model(os.environ.get("STILLTRUE_MODEL", "")), repository.memory.get("model", "")
    share = ShareSettings(**{k: v for layer in (user, repository, *policies) for k, v in layer.share.items()})
    return Config(
        folder,
        _user_folder("XDG_DATA_HOME", ".local/share"),
        MemorySettings(
            memory.get("expire_days", usual.expire_days),
            chosen or ("off" if offered == "off" else user.memory.get("model", "")),
            (*off, *on, usual.enabled)[0],
            (*review, usual.review)[0],
            "" if chosen else offered,
        ),
        share._replace(auto=share.auto and all(layer.share.get("auto", True) for layer in layers)),
        user.memory.get("expire_days", usual.expire_days),
        ContextSettings(**{**user.context, **repository.context}),
        repository.checks,
    )


def _user_folder(variable: str, default: str) -> str:
    base = os.environ.get(variable, "")
    return os.path.join(base if os.path.isabs(base) else os.path.expanduser(f"~/{default}"), "stilltrue")


def _policy_files(user_folder: str) -> Iterator[str]:
    named = filter(None, os.environ.get("STILLTRUE_POLICY", "").split(os.pathsep))
    usual = (os.path.join(folder, "policy.d") for folder in (SYSTEM_FOLDER, user_folder))
    for path in (*filter(os.path.lexists, usual), *named):
        try:
            names = sorted(os.listdir(path))
        except OSError:
            yield path
        else:
            yield from (
                os.path.join(path, name) for name in names if name.lower().endswith((".yaml", ".yml"))
            )


def _policy(path: str, parse: Parse) -> Layer:
    """Under a policy memory is off until that policy enables it, so one that cannot be read keeps it off."""
    try:
        _, memory, share, *_ = _read(path, path, parse)
    except InputError as error:
        return Layer(f"a policy that cannot be used ({error})", {"enabled": False}, {"auto": False}, {})
    silent = "" if "enabled" in memory else ", which does not enable it"
    return Layer(f"the policy {path}{silent}", {"enabled": False, **memory}, share, {})


def _layer(path: str, name: str, parse: Parse) -> Layer:
    return _read(path, name, parse) if os.path.exists(path) else Layer(name, {}, {}, {})


def _read(path: str, name: str, parse: Parse) -> Layer:
    return parsed(textfile.read(path, MAX_BYTES, name), name, parse)


def parsed(text: str, name: str, parse: Parse = yamltext.load) -> Layer:
    try:
        document = parse(text) or {}
        if not isinstance(document, dict):
            raise InputError("expected settings such as 'memory: {expire_days: 28}'")
        for key in document:
            if key not in (*_SETTINGS, "checks"):
                _ignore(name, "", str(key))
        memory, share, context = (_section(document, section, name) for section in _SETTINGS)
        return Layer(name, memory, share, context, _checks(document, name))
    except (InputError, ValueError) as error:
        raise InputError(f"{name}: {error}") from None


def _checks(document: fields.Json, file: str) -> dict[str, str]:
    checks = {}
    for name, command in fields.optional(document, "checks", dict, {}).items():
        if isinstance(command, dict | list):
            warn(f"{file}: ignoring 'checks.{name}', as this version needs a shell command there")
            continue
        # YAML reads the commands `true` and `false` as switches.
        checks[str(name)] = text = str(command).lower() if isinstance(command, bool) else command
        if not isinstance(text, str) or not text.strip():
            raise InputError(f"'checks.{name}' must be a shell command, such as \"pytest -q\"")
        if "\xa0" in text:
            raise InputError(f"'checks.{name}' has a no-break space; replace it with an ordinary one")
    if checks and file != REPOSITORY_FILE:
        warn(f"{file}: ignoring 'checks', which only {REPOSITORY_FILE} can name")
    return checks


def _section(document: fields.Json, section: str, file: str) -> fields.Json:
    known = _SETTINGS[section]
    checked: dict[str, Any] = {}
    for key, given in fields.optional(document, section, dict, {}).items():
        if key not in known:
            _ignore(file, section, str(key))
            continue
        if given is None:
            continue
        value = _normalised(key, known[key], given)
        if not (expected := _expected_instead(key, known[key], value)):
            checked[key] = value
            continue
        # It decides what is deleted, so no value can stand in for it.
        if key == "expire_days":
            raise InputError(f"'{key}' must be {expected}")
        outcome = "it is ignored"
        if key in _SAFEST:
            checked[key], outcome = _SAFEST[key]
        warn(f"{file}: '{section}.{key}' must be {expected} in this version, so {outcome}")
    return checked


def _expected_instead(key: str, kind: type, value: Any) -> str:
    """Empty for a value that this version understands."""
    if key == "mode":
        return "" if value in ("open", "review") else "open or review"
    if type(value) is not kind:
        return fields.NAMES[kind]
    if type(value) is int and not 1 <= value <= MAX_DAYS:
        return f"between 1 and {MAX_DAYS}"
    return ""


def _normalised(key: str, kind: type, value: Any) -> Any:
    if key == "model":
        return _model(value)
    if kind is bool and isinstance(value, str):
        return _WORDS.get(value.lower(), value)
    return value.lower() if key == "mode" and isinstance(value, str) else value


def _model(value: Any) -> Any:
    switch = {**_WORDS, "1": True, "0": False, "none": False}.get(str(value).lower())
    if switch is None:
        return value
    return "on" if switch else "off"


def _ignore(file: str, section: str, key: str) -> None:
    """A teammate's newer release may have added a setting, so an unknown one is no reason to stop."""
    from difflib import get_close_matches

    names = {name: f"{each}.{name}" for each, known in _SETTINGS.items() for name in known}
    if not section:
        names |= {name: name for name in (*_SETTINGS, "checks")}
    close = get_close_matches(key.lower().rpartition(".")[2][:100], names, n=1, cutoff=0.7)
    advice = f"; did you mean '{names[close[0]]}'?" if close else ""
    name = f"{section}.{key}" if section else key
    warn(f"{file}: ignoring '{name[:100]}', which this version does not know{advice}")
