"""What ngircd cannot be made to do: SASL, account tags, silence and nonsense. The test plays the server."""

import base64
import socket
from contextlib import ExitStack

import pytest

from .chatting import join_fixture, texts  # noqa: F401
from .ircserver import PATIENCE

pytestmark = pytest.mark.irc


class Script(ExitStack):
    def __init__(self):
        super().__init__()
        self._listener = self.enter_context(socket.create_server(("127.0.0.1", 0)))
        self._listener.settimeout(PATIENCE)
        self.url = f"irc://127.0.0.1:{self._listener.getsockname()[1]}"

    def accept(self):
        self.client = self.enter_context(self._listener.accept()[0])
        self.client.settimeout(PATIENCE)
        self._lines = self.enter_context(self.client.makefile("rb"))
        self.expect("USER ")

    def welcome(self):
        self.accept()
        self.send(":irc.test 001 bot :Welcome")
        self.expect("JOIN #ops")
        self.send(":bot!u@h JOIN #ops")

    def send(self, *lines):
        self.client.sendall("".join(f"{line}\r\n" for line in lines).encode("latin-1"))

    def expect(self, start):
        return next(line for line in map(bytes.decode, self._lines) if line.startswith(start)).strip()


@pytest.fixture
def script(join):
    with Script() as script:
        yield script


@pytest.mark.parametrize("password", ["plum tree", "p" * 295, "p" * 400], ids=len)
def test_sasl_logs_in_and_accounts_decide_who_may_prompt(script, join, monkeypatch, password):
    monkeypatch.setenv("STILLTRUE_IRC_SASL_PASSWORD", password)
    agent = join(script.url, allow=["account:alice"], patience=0)
    script.accept()
    script.send("CAP * LS * :account-tag batch", "CAP * LS :sasl=PLAIN,EXTERNAL")
    assert script.expect("CAP ") == "CAP REQ :account-tag sasl"
    script.send("CAP * ACK :account-tag sasl")
    assert script.expect("AUTH") == "AUTHENTICATE PLAIN"
    script.send("AUTHENTICATE +")
    chunks = []
    while not chunks or len(chunks[-1]) == 400:
        chunks.append(script.expect("AUTH").split()[1])
    payload = "".join(chunk for chunk in chunks if chunk != "+")
    assert base64.b64decode(payload).decode() == f"\0bot\0{password}"
    script.send("903 bot :Logged in")
    script.expect("CAP END")
    script.send("001 bot :Welcome", ":alice!u@h PRIVMSG bot :one", "@account=Alice :any!u@h PRIVMSG bot :two")
    agent.reaches(unread=2)
    assert ['"two"' in prompt for prompt in agent.prompts.values()] == [True]


@pytest.mark.parametrize(
    ("answer", "advice"),
    [
        ("904 bot :Wrong", "check STILLTRUE_IRC_SASL_USER"),
        ("001 bot :Welcome", "offers no SASL"),
        ("CAP * NAK :sasl", "offers no SASL"),
        ("432 * bot :Reserved", "--irc-nick"),
        ("464 * :No", "check STILLTRUE_IRC_PASSWORD"),
        ("x" * 20_000, "speaks IRC"),
    ],
    ids=lambda value: value[:20],
)
def test_a_failed_login_says_what_to_do(script, join, monkeypatch, answer, advice):
    monkeypatch.setenv("STILLTRUE_IRC_SASL_PASSWORD", "plum tree")
    agent = join(script.url, patience=0)
    script.accept()
    script.send(answer)
    assert agent.noted(advice)


def test_a_silent_server_is_left(script, join):
    agent = join(script.url, patience=0, silence=0.05)
    script.accept()
    script.expect("PING ")
    agent.noted("stopped answering")
    script.accept()


def test_nonsense_is_passed_over_and_pings_are_answered(script, join):
    agent = join(script.url, patience=0)
    script.welcome()
    script.send("", " ", ":only", "@\xff x", "@a", "PRIVMSG", "KICK", "JOIN", ":bot!u@h NICK", "404", "PONG")
    script.send(":irc.test NOTICE bot :hello", ":a!u@h PRIVMSG @#ops :caf\xe9", "PING :are you there")
    assert script.expect("PONG") == "PONG :are you there"
    assert texts(agent.read()) == ["café"]


def test_only_what_the_server_did_not_confirm_is_sent_again(script, join):
    agent = join(script.url, patience=0, rejoin=PATIENCE, farewell=0)
    script.welcome()
    assert agent.send("#ops", f"{'a' * 300} {'b' * 300}").startswith("Queued")
    assert script.expect("PRIVMSG").endswith("a" * 300)
    script.send(script.expect("PING").replace("PING", "PONG irc.test"))
    unconfirmed = script.expect("PRIVMSG")
    script.client.shutdown(socket.SHUT_RDWR)
    script.welcome()
    assert script.expect("PRIVMSG") == unconfirmed == f"PRIVMSG #ops {'b' * 300}"
