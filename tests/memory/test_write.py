import pytest

from stilltrue import InputError, NearDuplicateError, StilltrueWarning

CODE = "def charge(card):\n    return call(card, timeout=30)\n"
TOKEN = "ghp_" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xY1zA2"


@pytest.fixture(autouse=True)
def pay(repo):
    repo.write("pay.py", CODE)
    repo.commit()


def test_a_memory_keeps_its_fields_and_origin(repo):
    written = repo.as_agent("Claude").remember(
        " Charges time out ",
        cite="pay.py::charge",
        kind="Decision",
        subject="timeouts",
        reason="The bank is slow",
        scope=["./src/pay/", "src/pay"],
        hidden_from="Codex, gemini",
        task="pay-1",
    )
    found = repo.memory.get(written.memory.id[:6])
    assert found == written.memory
    assert (found.text, found.kind, found.subject) == ("Charges time out", "decision", "timeouts")
    assert (found.reason, found.scope, found.task) == ("The bank is slow", ("src/pay",), "pay-1")
    assert (found.author, found.agent, found.hidden_from) == ("Test", "claude", ("codex", "gemini"))
    assert found.commit == repo.git("rev-parse", "HEAD").strip()
    assert (found.status, found.citations[0].start, found.citations[0].end) == ("valid", 1, 2)
    assert repo.git("status", "--porcelain") == ""


def test_an_author_is_a_name_and_never_an_address(repo):
    repo.git("config", "user.name", "sam@example.com")
    assert repo.memory.remember("A fact").memory.author == "sam"


def test_the_same_text_and_citations_give_the_existing_memory(repo):
    first = repo.remember("Charges time out", "pay.py::charge")
    again = repo.memory.remember("Charges  time out", cite="pay.py:1-2")
    assert (again.memory.id, again.duplicate) == (first, True)
    assert len(repo.memory.history(first)) == 1


def test_a_duplicate_is_known_after_its_code_moved(repo):
    first = repo.remember("Charges time out", "pay.py::charge")
    repo.git("mv", "pay.py", "cards.py")
    assert repo.remember("Charges time out", "cards.py::charge") == first


def test_saying_a_stale_memory_again_does_not_confirm_it(repo):
    first = repo.remember("Charges time out", "pay.py::charge")
    repo.write("pay.py", CODE.replace("30", "45"))
    again = repo.memory.remember("Charges time out", cite="pay.py::charge").memory
    assert (again.id, again.status) == (first, "changed")


def test_the_same_text_on_other_code_is_another_memory(repo):
    repo.write("refund.py", "def refund():\n    pass\n")
    assert repo.remember("Needs a lock", "pay.py::charge") != repo.remember("Needs a lock", "refund.py")


def test_a_duplicate_says_which_fields_it_did_not_take(repo):
    repo.remember("Charges time out")
    with pytest.warns(StilltrueWarning, match="hidden_from"):
        repo.remember("Charges time out", hidden_from="codex")


@pytest.mark.parametrize(
    ("text", "fields", "why"),
    [
        ("Card charges are timing out after 30 seconds", {}, "near-duplicate"),
        ("The bank answers at once", {"subject": "timeouts"}, "same subject"),
    ],
)
def test_likely_repeats_and_contradictions_are_reported_and_kept(repo, text, fields, why):
    first = repo.remember("Card charges time out after 30 seconds", "pay.py::charge", subject="Timeouts")
    written = repo.memory.remember(text, **fields)
    assert [(each.other, each.why) for each in written.similar] == [(first, why)]
    assert len(repo.memory.list()) == 2


def test_citing_the_same_code_is_no_sign_of_a_contradiction(repo):
    repo.remember("Charges time out", "pay.py::charge")
    assert repo.memory.remember("A card is needed", cite="pay.py::charge").similar == ()


def test_unrelated_memories_are_not_reported(repo):
    repo.remember("Payment retries stop at three", "pay.py:1")
    assert repo.memory.remember("Payment retries wait five seconds", cite="pay.py:2").similar == ()


def test_an_agent_must_choose_about_a_near_duplicate(repo):
    first = repo.remember("Card charges time out after 30 seconds")
    agent = repo.as_agent("claude")
    with pytest.raises(NearDuplicateError, match=f"revise {first[:8]}.*--keep-both"):
        agent.remember("Card charges are timing out after 30 seconds")
    assert len(repo.memory.list()) == 1
    agent.remember("Card charges are timing out after 30 seconds", keep_both=True)
    assert len(repo.memory.list()) == 2


def test_near_duplicates_are_listed_once_and_not_to_an_agent_that_one_is_hidden_from(repo):
    first = repo.remember("Card charges time out after thirty seconds", hidden_from="claude")
    second = repo.remember("Card charges time out after thirty seconds exactly")
    repo.memory.promote(repo.remember("Refunds are logged"))
    assert [(pair.id, pair.other) for pair in repo.memory.near_duplicates()] == [(second, first)]
    assert repo.as_agent("claude").near_duplicates() == []


def test_a_hidden_memory_does_not_exist_for_that_agent(repo):
    id = repo.remember("Card charges time out after 30 seconds", "pay.py::charge", hidden_from="codex")
    codex = repo.as_agent("codex")
    assert codex.recall("charges") == codex.about("pay.py") == ((), (), 0, 0)
    assert codex.list() == list(codex.export()) == codex.forget(author="Test") == []
    with pytest.raises(InputError, match="no memory"):
        codex.get(id)
    assert codex.remember("Card charges time out after 45 seconds", cite="pay.py::charge").similar == ()
    assert repo.as_agent("claude").get(id).served


@pytest.mark.parametrize(
    "field", ["text", "subject", "reason", "scope", "hidden_from", "task", "session", "cite"]
)
def test_a_secret_is_refused_in_every_field_and_not_echoed(repo, field):
    with pytest.raises(InputError, match="GitHub token") as refusal:
        repo.memory.remember(**{"text": "A fact", field: f"use {TOKEN}"})
    assert TOKEN not in str(refusal.value)
    assert not repo.state.exists()


def test_a_secret_is_refused_in_a_revision_and_as_an_agents_name(repo):
    id = repo.remember("A fact")
    with pytest.raises(InputError, match="GitHub token"):
        repo.memory.revise(id, reason=TOKEN)
    with pytest.raises(InputError, match="email"):
        repo.as_agent("sam@acme.io").remember("Another")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"text": " \n"}, "empty"),
        ({"text": "word " * 1000}, "limit is 4000"),
        ({"text": "a\0b"}, "not valid text"),
        ({"text": "a\udcffb"}, "not valid text"),
        ({"kind": "rumour"}, "must be one of"),
        ({"kind": "preference", "cite": "pay.py"}, "cannot cite"),
        ({"session": "one", "pin": True}, "cannot be pinned"),
        ({"scope": "../up/**"}, "not a glob inside"),
        ({"cite": ["pay.py"] * 21}, "limit is 20"),
        ({"cite": ""}, "a citation must have"),
        ({"cite": "nope.py:1-2"}, "nope.py does not exist"),
        ({"cite": "pay.py:2-9"}, "which has 2"),
        ({"cite": "pay.py:2-1"}, "are not in pay.py"),
        ({"cite": "pay.py:0"}, "are not in pay.py"),
        ({"cite": "pay.py::"}, "has no symbol"),
        ({"cite": "pay.py::chrage"}, "did you mean 'charge'"),
        ({"cite": "two.py::run"}, r"ambiguous.*A\.run.*B\.run"),
        ({"cite": "../home/.gitconfig"}, "outside the repository"),
        pytest.param({"cite": "out/.gitconfig"}, "outside the repository", marks=pytest.mark.symlinks),
        ({"cite": ".git/config"}, "git's own folder"),
        ({"cite": "."}, "not a file"),
        ({"cite": "big.txt"}, "over 4 MiB"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(repo, home, fields, message):
    repo.write("two.py", "class A:\n    def run(self): ...\nclass B:\n    def run(self): ...\n")
    repo.write("big.txt", b"x" * (4 * 2**20 + 1))
    (repo.path / "out").symlink_to(home)
    with pytest.raises(InputError, match=message) as refusal:
        repo.memory.remember(**{"text": "A fact", **fields})
    assert "\n" not in str(refusal.value)
    assert not repo.state.exists()
