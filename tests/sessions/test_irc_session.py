"""Whole sessions with a scripted agent, on a real ngircd."""

import pytest

from stilltrue.daemon.irc import senders

from .ircserver import IrcServer
from .managing import NAME, Managed, managed, until  # noqa: F401

pytestmark = [pytest.mark.irc, pytest.mark.usefixtures("managed")]


@pytest.fixture
def server():
    with IrcServer() as server:
        yield server


@pytest.fixture
def ann(server):
    return server.peer("ann", "#ops")


@pytest.fixture
def session(repo, server, ann):
    (session := Managed(repo)).begin(irc=server.url, irc_channels="#ops", irc_allow="ann")
    ann.wait_for(NAME, "#ops")
    return session


def test_a_pause_is_announced(session, ann):
    session.send("loop error")
    nick, channel, said = ann.hear()
    assert (nick, channel, session.status().state) == (NAME, "#ops", "paused")
    assert said.startswith("I am paused: whispers did not help") and "session resume night" in said


def test_a_resume_replaces_the_chat_settings_and_otherwise_keeps_them(session, server, ann):
    session.resume(irc=server.url, irc_channels="#ops", irc_allow="ann")
    assert len(session.asked("open")) == 1

    session.resume(irc=server.url, irc_nick="day", irc_channels="#ops")
    session.stop(), session.resume()
    ann.wait_for("day", "#ops")
    ann.say("day", "deploy")
    until(lambda: session.status().chat["unread"])
    assert not session.events("queued")


def test_a_resume_lets_a_sender_prompt_again(session, ann, monkeypatch):
    monkeypatch.setattr(senders, "MAX_PROMPTS", 1)
    ann.say(NAME, "one", "two")
    assert "may be a loop" in ann.hear()[2]
    session.resume()
    ann.say(NAME, "three")
    until(lambda: len(session.asked("turn")) == 2)
    assert '"three"' in session.asked("turn")[1]
