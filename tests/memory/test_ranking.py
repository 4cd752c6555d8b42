"""A large store is searched without weighing every memory, and gives the answers that weighing all would."""

import random

import pytest

from stilltrue.git.checkout import Checkout
from stilltrue.git.trees import WorkTree
from stilltrue.journal import Event, Journal, database
from stilltrue.memory import matching, pastes, ranking, tombstones
from stilltrue.memory.prompts import Prompt
from stilltrue.memory.record import REMEMBER, Content
from stilltrue.memory.store import MemoryStore
from stilltrue.memory.tables import MemoryTables

WORDS = [f"w{first}{second}x" for first in "bcdfghjk" for second in "bcdfghjk"]
COMMON = " ".join(WORDS[:6])


def store_of(texts):
    journal = Journal(database.IN_MEMORY, [MemoryTables()])
    bodies = (Content(text).event_body([]) for text in texts)
    journal.append(Event.new(REMEMBER, f"{n:024x}", [], 1.8e9, "A", body) for n, body in enumerate(bodies))
    return MemoryStore("repository", journal, 28, 1)


def some_words(chance, count):
    return chance.choices(WORDS, [1 / (at + 2) for at in range(len(WORDS))], k=count)


@pytest.fixture(scope="module")
def store():
    chance = random.Random(0)
    found = store_of([COMMON, *(" ".join(some_words(chance, chance.randint(6, 10))) for _ in range(500))])
    yield found
    found.journal.close()


@pytest.fixture
def prompt(tmp_path):
    tree = WorkTree(Checkout(str(tmp_path), str(tmp_path / ".git"), str(tmp_path / ".git")))
    return lambda text: Prompt(text, tree, lambda _: ())


@pytest.mark.parametrize("is_boosted", [False, True])
def test_the_best_matches_are_those_that_scoring_every_memory_gives(store, monkeypatch, is_boosted):
    monkeypatch.setattr(ranking, "_FIRST_ROUND", 10)
    chance, boosted = random.Random(1), store.all_ids()[::7] if is_boosted else []
    for _ in range(30):
        terms = [*some_words(chance, chance.randint(1, 6)), "absent"]
        query = "SELECT printf('%024x', rowid - 1), -bm25(memory_search) FROM memory_search(?)"
        every = store.rows(query, " OR ".join(terms))
        scores = {id: score * (ranking.PATH_BOOST if id in boosted else 1) for id, score in every}
        assert dict(store.search(terms, -1, boosted)) == pytest.approx(scores)
        best = store.search(terms, 5, boosted)
        assert [score for _, score in best] == pytest.approx(sorted(scores.values(), reverse=True)[:5])


def test_memories_with_only_a_common_word_are_not_scored(store, monkeypatch):
    asked, scored = [], ranking._scored
    monkeypatch.setattr(ranking, "_FIRST_ROUND", 10)
    monkeypatch.setattr(ranking, "_scored", lambda *given: asked.append(given[1]) or scored(*given))
    assert len(store.search([WORDS[0], WORDS[-1]], 5)) == 5
    assert asked and all(each.lstrip("(").startswith(f'"{WORDS[-1]}"') for each in asked)


def test_a_later_page_reaches_the_memories_that_were_too_old_for_the_first(store, monkeypatch):
    monkeypatch.setattr(ranking, "_FIRST_ROUND", 10)
    monkeypatch.setattr(ranking, "_MAX_SCORED", 10)
    assert len(store.search(WORDS[:1], 1000)) == store.counts(WORDS[:1])[WORDS[0]] > 100


def test_the_count_follows_what_is_stored_and_forgotten():
    store = store_of(["one thing", "another thing"])
    id = store.all_ids()[0]
    for kind, size in ((tombstones.RENEW, 2), (tombstones.FORGET, 1), (tombstones.FORGET, 1)):
        store.journal.append([Event.new(kind, id, store.journal.events(id), 1.8e9, "A", {})])
        assert store.size() == len(store.all_ids()) == size
    store.journal.close()


def test_a_prompt_brings_the_memories_that_weighing_all_would(store, prompt, monkeypatch):
    chance = random.Random(2)
    for _ in range(20):
        asked = prompt(" ".join(dict.fromkeys(some_words(chance, 12))))
        found = []
        for most in (1000, 10):
            monkeypatch.setattr(matching, "MAX_WEIGHED", most)
            found.append([each.weight for each in matching.matches([store], asked)[:3]])
        assert found[0] == pytest.approx(found[1])


@pytest.mark.parametrize("layout", ["{request}\n\n{log}", "{log}\n\n{request}"])
def test_a_request_of_common_words_is_found_beside_a_paste(store, prompt, monkeypatch, layout):
    monkeypatch.setattr(matching, "MAX_WEIGHED", 30)
    log = "\n".join(f"12:00 INFO job j{n} gave {WORDS[-1 - n % 30]}" for n in range(300))
    first = matching.matches([store], prompt(layout.format(request=COMMON, log=log)))[0]
    assert set(first.words) == set(COMMON.split()) and first.weight > first.chance + 0.45


@pytest.mark.parametrize("request_", ["Mend the refund webhook", "退款为什么被拒绝\uff1f"])
def test_a_long_paste_keeps_its_ends_and_what_is_unlike_the_rest(request_):
    log = [f"12:00:{n % 60:02} INFO job {n} done" for n in range(3000)]
    text = "\n".join(["first", *log[:1000], request_, *log[1000:2000], "KeyError: 'x'", *log[2000:], "last"])
    short = pastes.abridged(text)
    assert len(short) < pastes.MAX_BYTES
    assert {"first", request_, "KeyError: 'x'", "last"} <= set(short.split("\n"))


def test_a_text_with_no_breaks_is_shortened_too_and_a_short_one_is_kept():
    short = pastes.abridged("始" + "中" * 190_000 + "終")
    assert short.strip()[0] + short[-1] == "始終" and len(short.encode()) <= pastes.MAX_BYTES + 10
    assert pastes.abridged("a line. And more\r\n" * 200) == "a line. And more\r\n" * 200
