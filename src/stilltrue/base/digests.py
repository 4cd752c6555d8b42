"""Gives hooks SHA-1 and SHA-256. `hashlib` loads OpenSSL, which costs more than all that a hook hashes."""

import sys
from importlib import import_module
from typing import Any

_LARGE = 2**18
"""Past this many bytes at once, or twice as many in all, OpenSSL is so much faster that loading it pays."""
_bytes_hashed = 0


def sha1(data: bytes) -> str:
    return _hex("sha1", "_sha1", data)


def sha256(data: bytes) -> str:
    return _hex("sha256", "_sha2" if sys.version_info >= (3, 12) else "_sha256", data)


def _hex(name: str, lean: str, data: bytes) -> str:
    global _bytes_hashed  # noqa: PLW0603
    _bytes_hashed += len(data)
    wanted = lean if len(data) < _LARGE and _bytes_hashed < 2 * _LARGE else "hashlib"
    module: Any = sys.modules.get("hashlib") or sys.modules.get(wanted)
    try:
        module = module or import_module(wanted)
    except ImportError:
        module = import_module("hashlib")
    return str(getattr(module, name)(data, usedforsecurity=False).hexdigest())


def of_parts(*parts: object) -> str:
    """Return an id that every clone derives from the same values. Stored records are named by it."""
    return sha256(ascii(parts).encode())[:24]
