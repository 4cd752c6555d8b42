"""A `Backend` for each SDK. An SDK takes seconds to import, so only the chosen one is loaded."""

from importlib import import_module

from stilltrue.daemon.backend import Backend, Setup
from stilltrue.errors import InputError
from stilltrue.sessions import runtimes


def make(kind: str, setup: Setup) -> Backend:
    runtime = runtimes.require(kind)
    try:
        module = import_module(f"{__name__}.{kind}")
    except ImportError as error:
        advice = runtimes.extra(kind)
        raise InputError(f"the {kind} backend cannot load its SDK ({error}); {advice}") from None
    backend: Backend = getattr(module, kind.title())(setup, runtime)
    return backend
