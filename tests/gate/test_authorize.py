import base64
import multiprocessing
from urllib.parse import quote, quote_plus

import pytest

from stilltrue.gate.contract import load
from stilltrue.gate.decide import Decider
from stilltrue.gate.enforce import authorize, credentials
from stilltrue.gate.enforce.masking import Mask
from stilltrue.gate.model import Call, Caller
from stilltrue.git import Checkout

CALL, CALLER = Call("pay", {"amount": 5}, "/"), Caller("payer", True)
SECRET = "plum/tart+9 =ripe?"


@pytest.fixture
def decider(repo):
    decider = Decider(Checkout.find(str(repo.path)), None)
    yield decider
    decider.close()


def test_a_grant_is_good_once_and_only_its_digest_is_kept(decider, repo):
    grant = authorize.issue_grant(decider, CALL, CALLER)
    assert grant not in str(decider.store.rows("SELECT * FROM grants"))
    assert authorize.redeem_grant(decider, grant, CALL, CALLER) is None
    assert "has been used" in authorize.redeem_grant(decider, grant, CALL, CALLER).reason
    assert [each.rule for each in repo.gate.log()] == ["grant"]


def test_a_grant_is_refused_and_spent_for_any_other_call(decider, repo):
    for call, caller in (
        (CALL, Caller("other", True)),
        (CALL, Caller("payer")),
        (CALL._replace(action="refund"), CALLER),
        (CALL._replace(arguments={"amount": 6}), CALLER),
    ):
        grant = authorize.issue_grant(decider, CALL, CALLER)
        assert "another" in authorize.redeem_grant(decider, grant, call, caller).reason
        assert authorize.redeem_grant(decider, grant, CALL, CALLER)
    assert len(repo.gate.log(decision="deny")) == 8


def test_a_grant_expires(decider, monkeypatch):
    monkeypatch.setattr(authorize, "GRANT_SECONDS", -1)
    assert (
        "expired"
        in authorize.redeem_grant(decider, authorize.issue_grant(decider, CALL, CALLER), CALL, CALLER).reason
    )


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.posix
def test_of_racing_processes_one_redeems_a_grant(decider):
    grant, forking = authorize.issue_grant(decider, CALL, CALLER), multiprocessing.get_context("fork")
    decider.close()
    start = forking.Barrier(8)

    def race():
        start.wait()
        raise SystemExit(7 if authorize.redeem_grant(decider, grant, CALL, CALLER) else 0)

    racers = [forking.Process(target=race) for _ in range(8)]
    for step in ("start", "join"):
        for each in racers:
            getattr(each, step)()
    assert sorted(each.exitcode for each in racers) == [0] + [7] * 7


def test_a_secret_is_masked_in_each_spelling_wherever_a_stream_is_cut():
    mask, raw = Mask([SECRET]), SECRET.encode()
    for form in (raw, base64.b64encode(raw), quote(SECRET).encode(), quote_plus(SECRET).encode()):
        data = b"plum " + form + b" plum"
        for cut in range(len(data)):
            first, held = mask.split(data[:cut])
            second, held = mask.split(held + data[cut:])
            assert first + second + mask.data(held) == b"plum [redacted] plum"


def test_a_secret_is_masked_inside_longer_base64():
    for user in ("a:", "ab:", "abc:"):
        assert "[redacted]" in Mask([SECRET]).text(base64.b64encode(f"{user}{SECRET}!".encode()).decode())


def test_output_that_cannot_begin_a_secret_is_not_held_back():
    assert Mask([SECRET]).split(b"ready\n") == (b"ready\n", b"")


def test_a_command_has_a_credential_only_if_its_rules_cover_the_whole_line():
    contract = load.load("credentials: {hub: {env: HUB, as: GH_TOKEN, commands: [gh pr, jq]}}", str)
    covered = ["gh pr list", "gh pr list | jq '.[] as $x | $x'"]
    others = [
        *("gh auth token", "gh pr list; env", "gh pr list $(id)", "./gh pr list", "", "$X pr list"),
        *("gh pr create -b $GH_TOKEN", "gh pr create -F - <<< $GH_TOKEN", "GH_HOST=example.com gh pr list"),
    ]
    assert [line for line in covered + others if credentials.for_command([contract], line, "/")] == covered
