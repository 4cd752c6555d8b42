"""What `why` says of the memories that nearly went."""

import shlex

import pytest

import stilltrue
from stilltrue.context import respond


@pytest.fixture
def ranking(monkeypatch):
    """The memories that each prompt passes over, with the reasons."""
    passed = {}
    on_prompt = respond.on_prompt

    def passing_over(reply, *more):
        for id, reason in passed.items():
            reply.pass_over(id, reason)
        on_prompt(reply, *more)

    monkeypatch.setattr(respond, "on_prompt", passing_over)
    return passed


def constraints(repo):
    words = ["ledger", "gateway", "invoice", "webhook", "payout", "voucher", "tariff", "dispute"]
    return [
        repo.remember(f"Guard each {word}: {f'{word} ' * 20}".strip(), kind="constraint") for word in words
    ]


def test_a_near_miss_is_shown_apart_and_once_with_its_last_reason(repo, claude, cli, fact, ranking):
    for reason in ("is about something else", "shares only 'thirty charge' with the prompt"):
        ranking[fact] = reason
        claude.prompt("hello there")
    report = cli("why", "--json").json
    assert fact not in [each["name"] for each in report["given"]]
    assert [(each["id"], each["event"], each["reason"]) for each in report["near_misses"]] == [
        (fact, "user-prompt", "shares only 'thirty charges' with the prompt")
    ]
    assert "Card charges time out" in cli("why").out.partition("Nearly sent:")[2]


def test_the_log_holds_no_word_of_a_near_miss(repo, claude, cli, fact, ranking):
    ranking[fact] = "shares only 'thirty' with the prompt"
    claude.prompt("hello there")
    assert b"thirty" not in b"".join(path.read_bytes() for path in repo.state.glob("hooks.db*"))
    repo.memory.revise(fact, "Card charges time out after a minute")
    assert repo.context.near_misses()[0].reason == "shares only '…' with the prompt"
    repo.memory.forget(fact)
    assert cli("why", "--json").json["near_misses"] == []


def test_the_log_holds_no_command_that_a_memory_names(repo, claude):
    trap = repo.remember("Run `./bin/frobnicate` in a terminal")
    claude.shell("./bin/frobnicate")
    assert [each.reason for each in repo.context.why() if each.name] == ["mentions `frobnicate`"]
    repo.memory.forget(trap)
    assert b"frobnicate" not in b"".join(path.read_bytes() for path in repo.state.glob("hooks.db*"))


@pytest.mark.parametrize("path", ["the 'old' one.txt", "rock 'n roll.txt", "x mentions `y` '#abc'.txt"])
def test_quotes_in_a_path_are_kept(repo, claude, path):
    repo.write(path, "Opening hours\n")
    repo.remember("The shop opens at nine", path)
    claude.shell(f"cat {shlex.quote(path)}")
    assert [each.reason for each in repo.context.why() if each.name] == [f"cites {path}"]


def test_a_prompt_that_falls_short_is_explained_but_not_by_a_stale_memorys_words(repo, claude, fact):
    claude.prompt("rename the thirty widgets")
    with stilltrue.open(repo.path, agent="claude") as agent:
        assert [each.reason for each in agent.context.near_misses()] == [
            "shares only 'thirty' with the prompt"
        ]
        repo.write("src/pay.py", "def charge(card):\n    return None\n")
        assert agent.context.near_misses() == []


def test_only_a_later_sending_in_the_same_window_ends_a_near_miss(repo, claude, fact, ranking):
    ranking[fact] = "is about something else"
    claude.prompt("hello there")
    claude.start("session-start-compact")
    claude.prompt("hello again")
    claude.shell("cat src/pay.py")
    claude.prompt("hello once more")
    assert [each.window for each in repo.context.near_misses()] == [1]


def test_an_agent_is_not_shown_a_near_miss_that_is_hidden_from_it(repo, claude, ranking):
    ranking[repo.remember("The vault is in the cellar", hidden_from=["codex"])] = "is about something else"
    claude.prompt("hello there")
    assert len(repo.context.near_misses()) == 1
    with stilltrue.open(repo.path, agent="codex") as opened:
        assert opened.context.near_misses() == []


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("start_tokens", "there was no room in this answer"),
        ("window_tokens", "the window's budget was used up"),
    ],
)
def test_the_first_five_that_did_not_fit_say_which_limit_held_them(repo, claude, setting, cause):
    ids = constraints(repo)
    repo.configure(f"context:\n  {setting}: 150\n")
    claude.start()
    sent = [each.name for each in repo.context.why() if each.kind == "constraint"]
    missed = repo.context.near_misses()
    assert [each.id for each in missed] == [id for id in ids if id not in sent][:5]
    assert [each.reason for each in missed] == [f"is a constraint, but {cause}"] * 5


def test_a_repeat_names_the_memory_that_went_in_its_place(repo, team, other, claude):
    ids = {each.remember("Never call the ledger twice", kind="constraint") for each in (repo, other)}
    team.sync(other, repo)
    claude.start()
    (missed,) = repo.context.near_misses()
    (sent,) = ids - {missed.id}
    assert missed.reason == f"says the same as {sent[:8]}"


def test_an_agent_is_not_shown_what_now_waits_for_review(repo, team, other, claude):
    other.remember("The vault is in the cellar", kind="decision")
    team.sync(other, repo)
    assert "cellar" in claude.start()
    repo.configure("memory:\n  mode: review\n")
    with stilltrue.open(repo.path, agent="claude") as agent:
        assert [each.text for each in agent.context.why() if each.name] == [""]
