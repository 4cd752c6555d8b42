"""Reads settings from policies, the user's `config.yaml`, the repository's, and the environment."""

import os
from collections.abc import Callable, Iterator, Mapping
from types import MappingProxyType
from typing import Any

from stilltrue.base import fields, textfile, yamltext
from stilltrue.base.records import NamedTuple
from stilltrue.errors import InputError, warn
from stilltrue.git import Checkout, WorkTree
from stilltrue.git.checkout import has_dot_git

REPOSITORY_FILE = ".stilltrue/config.yaml"
SYSTEM_FOLDER = "/etc/stilltrue"
MEMORY_OFF = "STILLTRUE_NO_MEMORY"
MAX_BYTES = 2**20
MAX_DAYS = 36_500
_EXPIRE_DAYS = 28

_SETTINGS: dict[str, dict[str, type]] = {
    "memory": {"enabled": bool, "mode": str, "expire_days": int, "model": str},
    "share": {"remote": str, "branch": str, "auto": bool, "timeout_seconds": int},
    "context": {
        "start_tokens": int,
        "prompt_tokens": int,
        "file_tokens": int,
        "recheck_tokens": int,
        "window_tokens": int,
        "output_kib": int,
        "lessons": bool,
    },
}
_SWITCH_WORDS = {"on": True, "yes": True, "true": True, "off": False, "no": False, "false": False}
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
    expire_days: int = _EXPIRE_DAYS
    model: str = ""
    """What the user asked for, if anything: `on`, `off`, or an embedding model's name or folder."""
    enabled: Switch = Switch(True, "the default")
    review: Switch = Switch(False, "the default")
    offered_model: str = ""
    """The model that the repository names, which does not count as the user asking for it."""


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
    recheck_tokens: int = 900
    window_tokens: int = 3000
    output_kib: int = 20
    lessons: bool = True


class Config(NamedTuple):
    user_folder: str
    data_folder: str
    """Where the user's preferences are stored."""
    memory: MemorySettings = MemorySettings()
    share: ShareSettings = ShareSettings()
    personal_days: int = _EXPIRE_DAYS
    """How long preferences last. Only the user's file sets it, so that no repository can shorten that."""
    context: ContextSettings = ContextSettings()
    checks: Mapping[str, str] = MappingProxyType({})
    """Each check's shell command. Only the repository's file can name one."""
    sharing_refused_by: str = ""
    """The file that sets `share.auto` to false, if one does. Nobody is then asked to turn sharing on."""
    user_shares: bool = False
    """Whether the user's own config, or a policy, turns `share.auto` on for every repository."""


class Layer(NamedTuple):
    name: str
    memory: fields.Json
    share: fields.Json
    context: fields.Json
    checks: Mapping[str, str] = MappingProxyType({})


Parse = Callable[[str], object]


def load(root: str, parse: Parse = yamltext.load) -> Config:
    """Return the settings of the checkout at `root`. Each switch follows the most restrictive file."""
    folder = user_folder_in("XDG_CONFIG_HOME", ".config")
    user_file = os.path.join(folder, "config.yaml")
    user = _layer(user_file, user_file, parse)
    repository = _repository_layer(root, parse)
    policies = [_policy(path, parse) for path in _policy_files(folder)]
    for path in (
        user_file,
        os.path.join(root, REPOSITORY_FILE),
        os.path.join(root, ".stilltrue/contract.yaml"),
    ):
        misnamed = f"{path.removesuffix('.yaml')}.yml"
        if os.path.exists(misnamed):
            warn(f"{misnamed} is not read; its name must end in .yaml")
    return Config(
        user_folder=folder,
        data_folder=user_folder_in("XDG_DATA_HOME", ".local/share"),
        memory=_memory_settings(policies, user, repository),
        share=_share_settings(policies, user, repository),
        personal_days=user.memory.get("expire_days", _EXPIRE_DAYS),
        context=ContextSettings(**{**user.context, **repository.context}),
        checks=repository.checks,
        user_shares=any(layer.share.get("auto") for layer in (*policies, user)),
        sharing_refused_by=next(
            (layer.name for layer in (*policies, user, repository) if layer.share.get("auto") is False), ""
        ),
    )


def parse_cache(state_folder: str) -> yamltext.Cache:
    """Return the cache of parsed settings. It lets a hook do without the YAML parser."""
    return yamltext.Cache(os.path.join(state_folder, "parsed.json"))


def _memory_settings(policies: list[Layer], user: Layer, repository: Layer) -> MemorySettings:
    layers = (*policies, user, repository)
    off = [Switch(False, layer.name) for layer in layers if layer.memory.get("enabled") is False]
    if os.environ.get(MEMORY_OFF):
        off.append(Switch(False, MEMORY_OFF))
    on = [Switch(True, layer.name) for layer in layers if layer.memory.get("enabled")]
    review = [Switch(True, layer.name) for layer in layers if layer.memory.get("mode") == "review"]
    from_environment = _model(os.environ.get("STILLTRUE_MODEL", ""))
    offered = repository.memory.get("model", "")
    from_files = "off" if offered == "off" else user.memory.get("model", "")
    defaults = MemorySettings()
    return MemorySettings(
        expire_days={**user.memory, **repository.memory}.get("expire_days", _EXPIRE_DAYS),
        model=from_environment or from_files,
        enabled=(off + on)[0] if off or on else defaults.enabled,
        review=review[0] if review else defaults.review,
        offered_model="" if from_environment else offered,
    )


def _share_settings(policies: list[Layer], user: Layer, repository: Layer) -> ShareSettings:
    """Let the repository override the user, and a policy both. Any of them can turn `auto` off."""
    layers = (user, repository, *policies)
    share: dict[str, Any] = {}
    for layer in layers:
        share.update(layer.share)
    if any(layer.share.get("auto") is False for layer in layers):
        share["auto"] = False
    return ShareSettings(**share)


def user_folder_in(variable: str, default: str) -> str:
    """Return our folder in the one that an XDG variable names, or else in `default` under the home."""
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
    """Read a policy. Memory is off unless the policy enables it, so one that cannot be read keeps it off."""
    try:
        layer = _read(path, path, parse)
    except InputError as error:
        return Layer(f"a policy that cannot be used ({error})", {"enabled": False}, {"auto": False}, {})
    silent = "" if "enabled" in layer.memory else ", which does not enable it"
    return Layer(f"the policy {path}{silent}", {"enabled": False, **layer.memory}, layer.share, {})


def _repository_layer(root: str, parse: Parse) -> Layer:
    """Read the repository's file, which applies even if a sparse checkout leaves it out."""
    path = os.path.join(root, REPOSITORY_FILE)
    is_absent = not os.path.exists(path) and has_dot_git(root)
    if is_absent and (file := WorkTree(Checkout.find(root)).read(REPOSITORY_FILE)):
        return parsed(textfile.strict(file.data, MAX_BYTES, REPOSITORY_FILE), REPOSITORY_FILE, parse)
    return _layer(path, REPOSITORY_FILE, parse)


def _layer(path: str, name: str, parse: Parse) -> Layer:
    return _read(path, name, parse) if os.path.exists(path) else Layer(name, {}, {}, {})


def _read(path: str, name: str, parse: Parse) -> Layer:
    return parsed(textfile.read(path, MAX_BYTES, name), name, parse)


def parsed(text: str, name: str, parse: Parse = yamltext.load) -> Layer:
    """Check the text of one settings file, which errors and warnings call `name`."""
    try:
        document = parse(text) or {}
        if not isinstance(document, dict):
            raise InputError("expected settings such as 'memory: {expire_days: 28}'")
        for key in document:
            if key not in (*_SETTINGS, "checks"):
                _warn_unknown(name, "", str(key))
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
        text = str(command).lower() if isinstance(command, bool) else command
        if not isinstance(text, str) or not text.strip():
            raise InputError(f"'checks.{name}' must be a shell command, such as \"pytest -q\"")
        if "\xa0" in text:
            raise InputError(f"'checks.{name}' has a no-break space; replace it with an ordinary one")
        checks[str(name)] = text
    if checks and file != REPOSITORY_FILE:
        warn(f"{file}: ignoring 'checks', which only {REPOSITORY_FILE} can name")
    return checks


def _section(document: fields.Json, section: str, file: str) -> fields.Json:
    known = _SETTINGS[section]
    checked: dict[str, Any] = {}
    for key, given in fields.optional(document, section, dict, {}).items():
        if key not in known:
            _warn_unknown(file, section, str(key))
            continue
        if given is None:
            continue
        value = _normalised(key, known[key], given)
        expected = _expected_instead(key, known[key], value)
        if not expected:
            checked[key] = value
            continue
        # This setting decides what is deleted, so no value can stand in for it.
        if key == "expire_days":
            raise InputError(f"'{key}' must be {expected}")
        outcome = "it is ignored"
        if key in _SAFEST:
            checked[key], outcome = _SAFEST[key]
        warn(f"{file}: '{section}.{key}' must be {expected} in this version, so {outcome}")
    return checked


def _expected_instead(key: str, kind: type, value: Any) -> str:
    """Say what the value should be, or return an empty string if this version understands it."""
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
        return _SWITCH_WORDS.get(value.lower(), value)
    return value.lower() if key == "mode" and isinstance(value, str) else value


def _model(value: Any) -> Any:
    """Return `on` or `off` for any way to write a switch, and otherwise the value, which names a model."""
    switch = {**_SWITCH_WORDS, "1": True, "0": False, "none": False}.get(str(value).lower())
    if switch is None:
        return value
    return "on" if switch else "off"


def _warn_unknown(file: str, section: str, key: str) -> None:
    """Warn of an unknown setting. It is no error, because a teammate's newer release may have added it."""
    from difflib import get_close_matches

    names = {name: f"{each}.{name}" for each, known in _SETTINGS.items() for name in known}
    if not section:
        names |= {name: name for name in (*_SETTINGS, "checks")}
    close = get_close_matches(key.lower().rpartition(".")[2][:100], names, n=1, cutoff=0.7)
    advice = f"; did you mean '{names[close[0]]}'?" if close else ""
    name = f"{section}.{key}" if section else key
    warn(f"{file}: ignoring '{name[:100]}', which this version does not know{advice}")
