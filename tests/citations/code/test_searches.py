"""What a search reads and parses, what is kept of it, and what it takes from git."""

from contextlib import closing

import pytest

from stilltrue.citations import Citations, languages, wordindex
from stilltrue.citations.anchors import hash_name
from stilltrue.citations.search import WordSearch
from stilltrue.citations.target import Target
from stilltrue.git import Checkout, WorkTree, renames
from stilltrue.memory.store import MemoryStore
from tests.citations.code.test_moves import CHARGE, PAY, REFUND, where


@pytest.fixture
def work(monkeypatch):
    """Records each text that is parsed, each that is indexed, and each question to the index."""
    done = {"parsed": [], "indexed": [], "asked": []}
    load, index, holding = languages.load, wordindex._checksums_in, wordindex.WordIndex.holding
    monkeypatch.setattr(languages, "load", lambda name: lambda t: done["parsed"].append(t) or load(name)(t))
    monkeypatch.setattr(wordindex, "_checksums_in", lambda data: done["indexed"].append(data) or index(data))
    monkeypatch.setattr(wordindex.WordIndex, "holding", lambda *a: done["asked"].append(a) or holding(*a))

    def since():
        found = {name: list(items) for name, items in done.items() if items}
        for items in done.values():
            items.clear()
        return found

    return since


def search(repo):
    return WordSearch(WorkTree(Checkout.find(str(repo.path))))


def test_a_failed_search_is_repeated_only_for_files_that_changed(repo, work):
    repo.write("pay.py", PAY)
    repo.write("other.py", "charge = 1\n")
    now = repo.cite("pay.py::charge")
    repo.remove("pay.py")
    assert now().status == "missing"
    work()
    assert now().status == "missing" and work() == {}
    repo.write("new.py", REFUND)
    assert now().status == "missing"
    done = work()
    assert done["indexed"] == [REFUND.encode()] and "parsed" not in done
    assert now().status == "missing" and work() == {}
    repo.write("new.py", CHARGE)
    assert where(now) == ("valid", "new.py")


def test_a_failed_search_for_evidence_is_kept_until_the_name_turns_up(repo, work):
    repo.write("app/limits.py", "MAX_RETRIES = 3\n")
    repo.write("app/pay.py", "from app import MAX_RETRIES\n\ndef charge():\n    return send(MAX_RETRIES)\n")
    now = repo.cite("app/pay.py::charge", "A charge is retried 3 times")
    repo.remove("app/limits.py")
    assert "is gone" in now().note
    work()
    assert now().status == "changed" and work() == {}
    repo.write("app/settings.py", "DEBUG = 0\nMAX_RETRIES = 3\n")
    assert now().status == "valid"


def test_a_folder_that_moved_unchanged_needs_no_parse_and_no_search(repo, work):
    repo.write("app/limits.py", "MAX_RETRIES = 3\n")
    repo.write("app/pay.py", "from .limits import MAX_RETRIES\n\ndef charge():\n    return f(MAX_RETRIES)\n")
    now = repo.cite("app/pay.py::charge", "A payment is retried 3 times")
    (repo.path / "app").rename(repo.path / "shop")
    work()
    assert where(now) == ("valid", "shop/pay.py") and work() == {}
    repo.write("shop/limits.py", "MAX_RETRIES = 4\n")
    assert now().status == "changed"


@pytest.mark.parametrize("how", ["committed", "staged", "unstaged"])
def test_a_file_that_was_edited_and_later_renamed_is_found_with_no_search(repo, work, how):
    repo.write("pay.py", PAY)
    now = repo.cite("pay.py::charge")
    repo.commit()
    repo.write("pay.py", PAY.replace("cancel", "void"))
    repo.commit()
    (repo.path / "pay.py").rename(repo.path / "cards.py")
    if how == "staged":
        repo.git("add", "-A")
    if how == "committed":
        repo.commit()
    work()
    assert where(now) == ("valid", "cards.py") and "asked" not in work()


def test_a_rename_that_is_older_than_the_citation_is_not_followed(repo):
    repo.write("pay.py", PAY)
    repo.commit()
    repo.git("mv", "pay.py", "cards.py")
    repo.commit()
    repo.write("pay.py", PAY)
    now = repo.cite("pay.py::charge")
    repo.remove("pay.py")
    assert now().status == "missing"


def test_a_similar_file_gives_the_diff_and_never_the_verdict(repo):
    repo.write("pay.py", PAY + "".join(f"LIMIT_{n} = {n}\n" for n in range(40)))
    now = repo.cite("pay.py::charge")
    repo.commit()
    repo.git("mv", "pay.py", "cards.py")
    repo.write("cards.py", (repo.path / "cards.py").read_text().replace(CHARGE, "def charge():\n    pass\n"))
    repo.commit()
    assert where(now) == ("changed", "cards.py") and "+    pass" in now().diff
    with closing(Citations(Checkout.find(str(repo.path)))) as citations, citations.checker() as checker:
        assert checker.former_paths("cards.py") == ["pay.py"]


def test_a_shallow_clone_falls_back_to_the_search(repo, make_repo):
    repo.write("pay.py", PAY)
    with closing(Citations(Checkout.find(str(repo.path)))) as citations, citations.checker() as checker:
        anchor = checker.make(Target("symbol", "pay.py", "charge"))
    repo.write("pay.py", PAY.replace("cancel", "void"))
    repo.commit()
    repo.git("mv", "pay.py", "cards.py")
    repo.commit()
    clone = make_repo("clone", init=False)
    repo.git("clone", "-q", "--depth=1", repo.path.as_uri(), str(clone.path))
    with closing(Citations(Checkout.find(str(clone.path)))) as citations, citations.checker() as checker:
        assert checker.check(anchor)[:2] == ("cards.py::charge", "valid")


def test_an_old_anchor_whose_code_is_not_at_hand_is_not_looked_for_again(repo, work, monkeypatch):
    repo.write("pay.py", PAY)
    with closing(Citations(Checkout.find(str(repo.path)))) as citations:
        with citations.checker() as checker:
            anchor = checker.make(Target("symbol", "pay.py", "charge"))

        def read():
            with citations.checker() as checker:
                return checker.with_evidence(anchor, "A charge has 3 retries", "0" * 40), checker.state(
                    anchor
                )

        repo.remove("pay.py")
        first = read()
        work()
        with monkeypatch.context() as patch:
            patch.setattr(Checkout, "commit", None)
            assert read() == first and first[0] == anchor and work() == {}
        repo.write("pay.py", PAY)
        assert read()[0].evidence


def test_git_is_not_believed_about_files_that_are_alike(repo):
    for name, text in (("a.py", PAY), ("b.py", PAY), ("c.py", REFUND)):
        repo.write(name, text)
    repo.commit()
    for name in "abc":
        repo.git("mv", f"{name}.py", f"{name} new.py")
    repo.commit()
    checkout = Checkout.find(str(repo.path))
    (found,) = renames.committed(checkout, renames.ancestry(checkout, "HEAD", 5))
    assert renames.joined({}, found) == {"c.py": ("c new.py", True)}


def test_renames_are_chained_until_a_deletion():
    earlier = {"a": ("b", True), "c": ("d", True), "e": ("f", True)}
    later = {"b": ("x", False), "d": ("", False), "e": ("", False)}
    assert renames.joined(earlier, later) == {"a": ("x", False), "b": ("x", False)}


def test_the_index_holds_no_text_and_outlives_damage(repo, work):
    repo.write("a.py", "password = 'hunter2hunter2'\nnaïve = 1\n")
    repo.write("b.py", "password?\n".encode("utf-16"))
    queries = [["password"], ["naïve", hash_name("password")], ["password?"], ["pass"], []]
    expected = [{"a.py", "b.py"}, {"a.py"}, {"b.py"}, set(), {"a.py", "b.py"}]
    assert search(repo).holding("x.py", queries) == expected
    assert not any(b"hunter2" in file.read_bytes() for file in repo.state.glob("wordindex.db*"))
    work()
    assert search(repo).holding("x.py", queries) == expected and "indexed" not in work()
    (repo.state / "wordindex.db").write_bytes(b"damaged" * 1000)
    assert search(repo).holding("x.py", queries) == expected


def test_only_files_that_could_hold_a_twin_are_parsed_for_one(repo, work):
    twin = CHARGE.replace("card, amount, r", "\n        card,  # the payer's\n        (amount), r")
    shuffled = CHARGE.replace("submit(card, amount", "submit(amount, card")
    for name, text in (("pay.py", PAY), ("twin.py", twin), ("shuffled.py", shuffled)):
        repo.write(name, text)
    now = repo.cite("pay.py::charge")
    parsed = work()["parsed"]
    assert twin in parsed and shuffled not in parsed
    repo.remove("pay.py")
    assert now().status != "valid"


def test_recall_passes_over_what_it_found_stale_until_that_could_hold(repo, monkeypatch):
    code = {n: f"def charge_{n}(card):\n    return gateway.submit(card, amount_{n})\n" for n in range(4)}
    for n in code:
        repo.write(f"pay{n}.py", code[n])
    ids = [repo.remember(f"Payment rule {name}", f"pay{n}.py") for n, name in enumerate("wxyz")]
    for n in code:
        repo.remove(f"pay{n}.py")
    first = repo.memory.recall("payment", k=1)
    passed_over = [n for n in code if ids[n] != first.withheld[0].id]
    loaded, get = [], MemoryStore.get
    monkeypatch.setattr(MemoryStore, "get", lambda store, id: loaded.append(id) or get(store, id))
    assert repo.memory.recall("payment", k=1) == first and loaded == [first.withheld[0].id]

    repo.write("back.py", code[passed_over[0]])
    assert [each.id for each in repo.memory.recall("payment", k=1).memories] == [ids[passed_over[0]]]
    repo.remove("back.py")
    repo.write("notes.txt", "Payments are final.\n")
    assert repo.served("payment", k=1) == []
    repo.memory.confirm(ids[passed_over[1]], cite=["notes.txt"])
    assert [each.id for each in repo.memory.recall("payment", k=1).memories] == [ids[passed_over[1]]]
