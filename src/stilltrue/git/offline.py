"""Runs git for questions about history, which must be cheap and must never reach the network."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from subprocess import Popen

from stilltrue.git.checkout import Checkout


class Offline(Checkout):
    """Asks git each question once, and keeps a partial clone from fetching the objects that it lacks."""

    @cached_property
    def _answers(self) -> dict[object, bytes]:
        return {}

    def run(self, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> bytes:
        if (args, stdin) not in self._answers:
            self._answers[args, stdin] = super().run(*args, stdin=stdin, ok=ok)
        return self._answers[args, stdin]

    def start(
        self, args: Sequence[str], variables: Mapping[str, str], *, detached: bool = False
    ) -> Popen[bytes]:
        offline = {**variables, "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
        return super().start(args, offline, detached=detached)
