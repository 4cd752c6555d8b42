"""Reads Copilot CLI's variables for a user's own model provider, since its SDK ignores them."""

from collections.abc import Mapping
from typing import Any

from stilltrue.errors import InputError

_PREFIX = "COPILOT_PROVIDER_"
_TEXTS = ("base_url", "api_key", "api_key_command", "bearer_token", "model_id", "wire_model")
_COUNTS = ("max_prompt_tokens", "max_output_tokens")
_CHOICES = {
    "type": ("openai", "azure", "anthropic"),
    "wire_api": ("completions", "responses"),
    "transport": ("http", "websockets"),
}


def of(environment: Mapping[str, str]) -> dict[str, Any]:
    """Return the provider's settings, which are empty if the model is GitHub's."""
    given = {
        name.removeprefix(_PREFIX).lower(): value.strip()
        for name, value in environment.items()
        if name.startswith(_PREFIX) and value.strip()
    }
    if "base_url" not in given:
        return {}
    provider: dict[str, Any] = {"type": "openai"} | {key: given[key] for key in _TEXTS if key in given}
    for key in given.keys() & _CHOICES:
        provider[key] = given[key].lower()
        if provider[key] not in _CHOICES[key]:
            raise InputError(f"{_PREFIX}{key.upper()} must be one of {', '.join(_CHOICES[key])}")
    for key in given.keys() & _COUNTS:
        if not given[key].isdecimal() or not int(given[key]):
            raise InputError(f"{_PREFIX}{key.upper()} must be a whole number above 0")
        provider[key] = int(given[key])
    if "azure_api_version" in given:
        provider["azure"] = {"api_version": given["azure_api_version"]}
    if "headers" in given:
        provider["headers"] = _headers(given["headers"])
    return provider


def _headers(text: str) -> dict[str, str]:
    pairs = [line.partition(":") for line in text.replace("\\n", "\n").splitlines() if line.strip()]
    if not all(name.strip() and colon for name, colon, _ in pairs):
        raise InputError(f"each line of {_PREFIX}HEADERS must be 'Name: Value'")
    return {name.strip(): value.strip() for name, _, value in pairs}
