import io
import sys

import pytest

from stilltrue import config


@pytest.fixture
def clone(repo, team, cli, monkeypatch):
    repo.remember("Charges time out"), team.sync(repo)

    def make(*options):
        made = team.clone("fresh", *options)
        monkeypatch.chdir(made.path)
        return made

    return make


@pytest.fixture
def is_told(cli):
    return lambda: "unread" in [each["kind"] for each in cli("status", "--json").json["attention"]]


def test_a_fresh_clone_is_told_until_it_has_synced(clone, cli, init, is_told):
    fresh = clone()
    assert "stilltrue sync --pull" in init("claude").err
    assert (is_told(), fresh.texts()) == (True, set())
    assert {each["name"]: each["status"] for each in cli("doctor", "--json").json["checks"]}[
        "remote"
    ] == "notice"
    cli("sync", "--pull")
    assert (is_told(), init("claude").err) == (False, "")


def test_a_shallow_clone_asks_the_remote_and_status_goes_by_the_answer(clone, team, init, is_told):
    clone("--depth=1")
    assert not is_told()
    assert init("claude", flags=["--json"]).json["sharing"]["status"] == "proposed"
    team.origin.path.rename(team.origin.path.with_name("away"))
    assert (is_told(), init("claude").status) == (True, 0)


@pytest.mark.parametrize("answers", ["y\n\n", "\ny\n"])
def test_a_terminal_is_asked_each_question_once_and_nothing_is_sent(
    clone, team, init, is_told, monkeypatch, answers
):
    fresh, before = clone(), team.tip()
    fresh.remember("Mine alone"), fresh.write("pom.xml", "")
    monkeypatch.setattr(sys, "stdin", io.StringIO(answers))
    for stream in (sys.stdin, sys.stderr):
        monkeypatch.setattr(stream, "isatty", lambda: True)
    assert init("claude").err.count("[y/N]") == 2
    settings, shares = config.load(str(fresh.path)), answers[0] == "y"
    assert (settings.share.auto, "Charges time out" in fresh.texts()) == (shares, shares)
    assert (bool(settings.checks), team.tip(), is_told()) == (not shares, before, False)


def test_a_setting_that_refuses_sharing_ends_the_reminder_and_the_flag(clone, init, is_told):
    fresh = clone()
    assert init("claude", flags=["--share", "--dry-run"]).status == 0
    assert fresh.git("status", "--porcelain") == ""
    fresh.configure("share: {auto: false}")
    assert (is_told(), init("claude", flags=["--share"]).status) == (False, 2)


def test_ctrl_d_at_the_offer_does_not_end_the_reminder(clone, init, is_told, monkeypatch):
    clone()
    monkeypatch.setattr(sys, "stdin", io.StringIO(""))
    for stream in (sys.stdin, sys.stderr):
        monkeypatch.setattr(stream, "isatty", lambda: True)
    assert "[y/N]" in init("claude").err
    assert is_told()
