"""Shows sessions as plain text."""

from collections.abc import Iterator

from stilltrue.base.textfile import escape_controls
from stilltrue.sessions.model import Session, SessionEvent

_MEMORY = {True: "on", False: "off", None: "left to the runtime and the settings"}


def row(session: Session) -> str:
    details = (session.backend, session.queued and f"{session.queued} queued", session.reason)
    shown = "; ".join(str(each) for each in details if each)
    return escape_controls(f"{session.name} is {session.state} ({shown})")


def status(session: Session) -> str:
    facts = (escape_controls(f"  {name:9}{value}") for name, value in _facts(session))
    return "\n".join((row(session), *facts))


def event(found: SessionEvent) -> str:
    return f"{found.time} {found.kind:11} " + text(found.text).replace("\n", "\n    ")


def text(said: str) -> str:
    return "\n".join(map(escape_controls, said.splitlines()))


def _facts(session: Session) -> Iterator[tuple[str, object]]:
    if session.pid:
        yield "process", session.pid
    yield "model", f"{session.model or 'the default'}, in the {session.mode} mode"
    yield "memory", _MEMORY[session.memory]
    yield "gate", "on" if session.gate else "off, unless the repository has a contract"
    yield "turns", session.turns
    if session.tokens:
        limit = f" of {session.token_limit:,}" if session.token_limit else ""
        yield "context", f"{session.tokens:,}{limit} tokens"
    if session.chat:
        yield "chat", "; ".join(f"{name}: {value}" for name, value in session.chat.items() if value != "")
    yield "works in", session.working_folder
    yield "kept in", session.folder
