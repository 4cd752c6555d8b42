"""Getting on a real ngircd, and staying there."""

import json
import os

import pytest

from stilltrue.errors import InputError

from .chatting import join_fixture, texts  # noqa: F401
from .ircserver import IrcServer

pytestmark = pytest.mark.irc


@pytest.fixture
def server():
    with IrcServer() as server:
        yield server


def test_it_is_in_its_channels_once_started(server, join):
    assert json.loads(json.dumps(join(server.url, ["#ops", "Dev"]).status())) == {
        "server": server.url,
        "connected": True,
        "nick": "bot",
        "channels": ["#ops", "#Dev"],
        "unread": 0,
        "unsent": 0,
        "error": "",
    }


def test_tls_needs_a_trusted_certificate(join, monkeypatch):
    with IrcServer(tls=True) as server:
        alice = server.peer("alice", "#ops")
        agent = join(server.url)
        assert "not trusted" in agent.status()["error"] and agent.noted("SSL_CERT_FILE")
        agent.stop()
        monkeypatch.setenv("SSL_CERT_FILE", str(server.certificate))
        join(server.url).send("#ops", "encrypted")
        assert alice.hear() == ("bot", "#ops", "encrypted")


def test_tls_needs_a_certificate_for_this_host(join, monkeypatch):
    with IrcServer(tls=True, certified="DNS:other.test") as server:
        monkeypatch.setenv("SSL_CERT_FILE", str(server.certificate))
        assert "mismatch" in join(server.url).status()["error"]


def test_the_password_comes_from_the_environment_and_goes_nowhere_else(join, monkeypatch):
    with IrcServer(password="plum tree") as server:
        monkeypatch.setenv("STILLTRUE_IRC_PASSWORD", "wrong")
        agent = join(server.url)
        assert agent.noted("check STILLTRUE_IRC_PASSWORD") and not agent.status()["connected"]
        agent.stop()
        monkeypatch.setenv("STILLTRUE_IRC_PASSWORD", "plum tree")
        agent = join(server.url)
        assert "STILLTRUE_IRC_PASSWORD" not in os.environ
        server.peer("alice", "#ops").say("#ops", "it is plum tree")
        agent.reaches(unread=1)
        assert texts(agent.read()) == ["it is [redacted]"]
        with pytest.raises(InputError, match="IRC password"):
            agent.send("#ops", "it is plum tree")


def test_it_does_not_stay_without_the_sasl_login_that_was_asked_for(server, join, monkeypatch):
    monkeypatch.setenv("STILLTRUE_IRC_SASL_PASSWORD", "plum tree")
    status = join(server.url).status()
    assert "offers no SASL" in status["error"] and not status["connected"]


def test_it_rejoins_after_a_server_restart_and_keeps_what_was_unread(server, join):
    agent = join(server.url)
    server.peer("alice", "#ops").say("#ops", "before")
    agent.reaches(unread=1)
    server.stop()
    agent.noted("Connection refused")
    server.start()
    alice = server.peer("alice", "#ops")
    alice.wait_for("bot", "#ops")
    alice.say("#ops", "after")
    agent.reaches(unread=2, error="")
    assert texts(agent.read()) == ["before", "after"]


def test_what_is_sent_while_disconnected_waits_on_disk(server, join):
    server.stop()
    agent = join(server.url, ["#ops", "#old"])
    assert agent.send("#ops", "one\ntwo").startswith("Queued")
    agent.send("#old", "three")
    agent.stop()
    server.start()
    alice = server.peer("alice", "#ops")
    again = join(server.url)
    assert [alice.hear()[2] for _ in range(2)] == ["one", "two"]
    again.reaches(unsent=0)
    assert texts(again.read()) == ['Not delivered (the session may no longer write there): "three"']


def test_it_takes_another_nick_until_its_own_is_free(server, join):
    first, _, alice = server.peer("bot"), server.peer("bot_"), server.peer("alice", "#ops")
    agent = join(server.url)
    nick = agent.status()["nick"]
    alice.say("#ops", "bot: for the other one", f"{nick}: for you")
    agent.reaches(unread=2)
    assert ["for you" in prompt for prompt in agent.prompts.values()] == [True]
    first.close()
    agent.reaches(nick="bot")


def test_a_channel_that_keeps_it_out_holds_up_no_other_and_is_tried_again(server, join):
    alice = server.peer("alice", "#ops", "#dev")
    agent = join(server.url, ["#ops", "#dev"])
    alice.send("MODE #ops +i", "KICK #ops bot :not now")
    agent.noted("kicked by alice: not now"), agent.noted("(+i)")
    assert agent.send("#ops", "later").startswith("Queued")
    agent.send("#dev", "now")
    alice.send("MODE #ops -i")
    assert [alice.hear()[1:] for _ in range(2)] == [("#dev", "now"), ("#ops", "later")]
    agent.reaches(channels=["#ops", "#dev"], error="")
