"""Hearing and speaking, on a real ngircd."""

import re

import pytest

from stilltrue.daemon.irc import senders
from stilltrue.errors import InputError, OutsideError

from .chatting import TOKEN, join_fixture, texts, until  # noqa: F401
from .ircserver import IrcServer

pytestmark = pytest.mark.irc


@pytest.fixture
def server():
    with IrcServer() as server:
        yield server


@pytest.fixture
def alice(server):
    return server.peer("alice", "#ops")


@pytest.fixture
def agent(server, alice, join):
    return join(server.url)


def test_120_unread_messages_outlast_the_process_and_come_oldest_first(server, alice, agent, join):
    said = [f"message {number}" for number in range(120)]
    alice.say("#ops", *said)
    agent.reaches(unread=120)
    first = agent.read()
    assert first.endswith("70 still unread (#ops 70); call irc_read again.")
    agent.stop()
    again = join(server.url)
    assert texts(first) + texts(again.read()) + texts(again.read()) == said
    assert again.read() == "No messages.\nNothing is left unread."
    assert texts(again.read(after=118)) == said[118:]


def test_mentions_and_direct_messages_become_prompts_that_say_where_to_reply(alice, agent):
    alice.say("#ops", "robots are fine", "Bot: run the tests")
    alice.say("bot", "and the linter")
    agent.reaches(unread=3)
    mention, direct = agent.prompts.values()
    assert mention.splitlines()[1:] == ['"Bot: run the tests"', 'Reply with irc_send, to the target "#ops".']
    assert direct.splitlines()[1:] == ['"and the linter"', 'Reply with irc_send, to the target "alice".']
    assert agent.send("alice", "done") == "Sent to alice."
    assert alice.hear() == ("bot", "alice", "done")


def test_a_sender_who_answers_every_answer_is_cut_off_and_told_once(server, alice, join, monkeypatch):
    monkeypatch.setattr(senders, "MAX_PROMPTS", 3)
    agent = join(server.url, allow=("alice", "bob"))
    alice.say("#ops", *["bot: and you?"] * 6)
    agent.reaches(unread=6)
    assert len(agent.prompts) == 3 and "3 times in a row" in alice.hear()[2]
    server.peer("bob").say("bot", "hello")
    until(lambda: len(agent.prompts) == 4)
    agent.send("#ops", "nothing came between")
    assert alice.hear()[2] == "nothing came between"


def test_nobody_may_prompt_by_default(server, alice, join):
    agent = join(server.url, allow=())
    alice.say("#ops", "bot: hello"), alice.say("bot", "hello")
    agent.reaches(unread=2)
    assert not agent.prompts and agent.noted("--irc-allow")
    assert "(allowed)" not in agent.read()


def test_a_hostmask_tells_a_person_from_another_with_their_nick(server, alice, join):
    agent = join(server.url, allow=["alice!~alice@127.0.0.*"])
    alice.say("bot", "one")
    alice.send("NICK away"), alice.expect(" NICK ")
    server.peer("alice", user="other").say("bot", "two")
    agent.reaches(unread=2)
    assert ['"one"' in prompt for prompt in agent.prompts.values()] == [True]
    with pytest.raises(InputError, match="cannot write"):
        agent.send("alice", "for the real one")


def test_notices_prompt_nothing_and_only_actions_are_kept_of_ctcp(alice, agent):
    alice.send("NOTICE #ops :bot: automatic")
    alice.say("bot", "\x01VERSION\x01")
    alice.say("#ops", "\x01ACTION \x02waves\x02 \x0304,01twice\x01")
    agent.reaches(unread=2)
    assert texts(agent.read()) == ["bot: automatic", "/me waves twice"]
    assert not agent.prompts


def test_a_mention_that_could_not_be_queued_is_offered_again_under_one_key(server, alice, agent, join):
    agent.queue_is_broken = True
    alice.say("#ops", "bot: deploy")
    agent.noted("the disk is full")
    agent.stop()
    again = join(server.url)
    assert set(until(lambda: again.prompts)) == set(agent.offered)
    again.stop()
    assert not join(server.url).offered


def test_a_secret_that_is_heard_reaches_neither_the_disk_nor_the_agent(alice, agent):
    alice.say("#ops", f"bot: use {TOKEN[:9]}\x02{TOKEN[9:]}")
    agent.reaches(unread=1)
    assert texts(agent.read()) == ["bot: use [redacted]"]
    assert TOKEN[9:] not in str(agent.prompts)
    for file in agent.folder.iterdir():
        assert TOKEN[9:].encode() not in file.read_bytes()
        assert not file.stat().st_mode & 0o077


@pytest.mark.parametrize("text", ["x" * 1500, "é漢😀" * 300, " ".join(["wörd"] * 500)], ids=len)
def test_a_long_line_arrives_whole(alice, agent, text):
    assert agent.send("#ops", f"{text}\nend") == "Sent to #ops."
    pieces = list(iter(lambda: alice.hear()[2], "end"))
    assert (" " if " " in text else "").join(pieces) == text


def test_text_never_becomes_a_command(alice, agent):
    agent.send("#OPS", "one\r\nPART #ops\rQUIT\n\n\x01VERSION\x00\x01\n:two")
    assert [alice.hear()[2] for _ in range(5)] == ["one", "PART #ops", "QUIT", "VERSION", ":two"]


def test_what_may_not_be_sent_is_refused_whole(server, alice, agent):
    server.peer("stranger").say("bot", "write back")
    agent.reaches(unread=1)
    for target in ("#other", "stranger", "NickServ", "#ops,#other", "#ops :x\r\nQUIT", "", "\ud800"):
        with pytest.raises(InputError, match="must be one of: #ops"):
            agent.send(target, "hello")
    for text, reason in [(f"fine\n{TOKEN}", "GitHub token"), (" \n", "1 to 20"), ("a\n" * 21, "1 to 20")]:
        with pytest.raises(InputError, match=reason):
            agent.send("#ops", text)
    agent.send("#ops", "first")
    assert alice.hear()[2] == "first"


def test_the_agent_is_told_when_the_server_refuses(alice, agent):
    alice.send("MODE #ops +m"), alice.expect(" MODE ")
    with pytest.raises(OutsideError, match=r"refused 1 of 1 lines to #ops: .Cannot send"):
        agent.send("#ops", "hello")
    alice.say("bot", "bye"), alice.send("NICK away"), alice.expect(" NICK ")
    agent.reaches(unread=1)
    with pytest.raises(OutsideError, match="No such nick"):
        agent.send("alice", "hello")


def test_a_refusal_that_nobody_waited_for_is_left_to_be_read(alice, agent):
    alice.send("MODE #ops +m"), alice.expect(" MODE ")
    agent.run(agent.chat.announce("paused"))
    agent.reaches(unread=1, unsent=0)
    assert re.fullmatch(r'Not delivered \(Cannot send.*\): "paused"', *texts(agent.read()))


def test_an_announcement_reaches_every_channel_masked_even_just_before_a_stop(server, join):
    alice = server.peer("alice", "#ops", "#dev")
    agent = join(server.url, ["#ops", "#dev"])
    agent.run(agent.chat.announce(f"paused at {TOKEN}"))
    agent.stop()
    assert [alice.hear()[1:] for _ in range(2)] == [
        (each, "paused at [redacted]") for each in ("#ops", "#dev")
    ]
    alice.expect(" QUIT ")


def test_a_key_that_is_pasted_over_several_lines_is_masked(alice, agent):
    body = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"
    lines = [
        f"-----BEGIN PRIVATE {'KEY'}-----",
        body,
        "q1w=",
        "-----END PRIVATE KEY-----",
        "misunderstandings",
    ]
    alice.say("#ops", *lines)
    agent.reaches(unread=5)
    assert texts(agent.read())[1:] == ["[redacted]", "[redacted]", *lines[3:]]


def test_a_direct_message_waits_until_the_nick_is_known_to_be_the_allowed_senders(server, alice, join):
    first = join(server.url, allow=("alice!*@127.0.0.1",))
    alice.say("bot", "hello")
    first.reaches(unread=1)
    first.stop()
    again = join(server.url, allow=("alice!*@127.0.0.1",))
    assert again.send("alice", "for your eyes").startswith("Queued")
    again.send("#ops", "for all")
    assert alice.hear()[2] == "for all"
    alice.say("bot", "still me")
    assert alice.hear()[2] == "for your eyes"
