"""A prompt brings the memories that share more with it than chance would give."""

import json
from hashlib import sha1

import pytest

WEBHOOKS = "Refund webhooks are signed with a rotating secret"
OTHERS = ("Invoices are rounded to whole cents", "The search index is rebuilt nightly")


@pytest.fixture
def ask(session):
    """Returns what the last of some prompts brings, in a new session that has had its brief."""

    def ask(*prompts):
        claude = session()
        claude.start()
        return [claude.prompt(each) for each in prompts][-1]

    return ask


def fill(repo, texts):
    file = repo.path.parent / "memories.jsonl"
    file.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    repo.memory.import_file(file)


def word(n):
    """Returns a word that no other number has."""
    return sha1(str(n).encode()).hexdigest()[:9].translate(str.maketrans("0123456789", "ghjklmnpqr"))


def test_a_rare_word_outweighs_a_common_one(repo, ask):
    fill(repo, [WEBHOOKS, *(f"The service {word(n)} handles {word(-n - 1)}" for n in range(59))])
    said = ask("Which service handles the refund webhooks?")
    assert WEBHOOKS in said and "The service" not in said
    assert ask("Draw a logo for the service") == ""


def test_many_memories_on_a_topic_do_not_silence_it(repo, ask):
    fill(repo, [WEBHOOKS, *(f"Refund webhooks from {word(n)} carry {word(-n - 1)}" for n in range(59))])
    assert ask("Fix the refund webhooks").count("Refund webhooks") == 2
    assert WEBHOOKS in ask("How are refund webhooks signed?")
    assert ask("Draw a refund icon") == ""


def test_a_path_matches_only_the_memories_of_that_file(repo, ask):
    texts = {"index.js": "Exports stay sorted", "web/index.js": "Mounting waits for fonts"}
    for path, text in texts.items():
        repo.write(path, f"start('{path}')\n")
        repo.remember(text, path)
    fill(repo, OTHERS)
    for path, text in texts.items():
        for written in (path, f"@{path}", repo.path / path):
            said = ask(f"Look at {written}")
            assert text in said and said.count("\n- ") == 1, written
    assert ask("Error in node_modules/x/index.js") == ""


def test_a_traceback_brings_the_memory_of_its_innermost_frame_alone(repo, ask, fact):
    frames = ""
    for name in ("router", "session", "ledger"):
        repo.write(f"src/{name}.py", f"def {name}():\n    pass\n")
        repo.remember(f"The {name} is built lazily", f"src/{name}.py::{name}")
        frames += f'  File "{repo.path}/src/{name}.py", line 2, in {name}\n    {name}.built(lazily)\n'
    frames += f'  File "{repo.path}/src/pay.py", line 2, in charge\n    return call(card)\n'
    said = ask(f"Traceback (most recent call last):\n{frames}OSError: connection reset by peer")
    assert "thirty seconds" in said and "lazily" not in said


@pytest.mark.parametrize("between", ["\n", "\r\n", ". "])
def test_a_request_in_the_middle_of_a_long_paste_is_found(repo, ask, between):
    fill(repo, [WEBHOOKS, *OTHERS])
    log = [f"12:00:{n % 60:02} INFO worker finished job {word(n)} in {n} ms" for n in range(2000)]
    request = "Why is the signed refund webhook rejected?"
    assert len(between.join(log)) > 100_000
    said = ask(between.join(["refund queued", *log[:1000], request, *log[1000:]]))
    assert WEBHOOKS in said and said.count("\n- ") == 1


def test_a_follow_up_keeps_the_topic_and_a_new_request_does_not(repo, ask):
    webhooks, invoices = (
        "Tests of refund webhooks need a frozen clock",
        "Tests of invoice totals need a locale",
    )
    fill(repo, [webhooks, invoices, WEBHOOKS, "Refund webhooks are retried when signed wrongly"])
    first = "Why are signed refund webhooks retried with a rotating secret?"
    assert webhooks not in ask(first)
    said = ask(first, "yes", "now add tests")
    assert webhooks in said and invoices not in said
    said = ask(first, "Now add tests for the invoice totals in each locale")
    assert invoices in said and webhooks not in said


def test_asking_how_to_run_the_tests_finds_a_check(repo, ask):
    repo.remember("`uv run pytest -q` must pass", kind="check")
    for n in range(3):
        repo.remember(f"`make lint-{word(n)}` must pass", kind="check")
    assert "uv run pytest" in ask("How do I run the tests?")


def test_function_words_and_assent_bring_nothing(repo, ask):
    fill(
        repo,
        ["返金の前に台帳を確認してください", "Bitte die Rechnung nicht runden", "Yes, continue on errors"],
    )
    for text in ("続けてください", "Bitte mach weiter, aber nicht so", "yes, continue"):
        assert ask(text) == "", text
    assert "台帳" in ask("返金の台帳を直してください")


def test_search_syntax_and_control_characters_are_only_text(repo, ask):
    repo.remember(WEBHOOKS)
    for odd in ('"a" OR "', "NEAR(a b)* ^c:", "\0\x07\x1b[", "_ __ ́ ́", '\n  File "a/\ud83d\0.py", line 1\n'):
        assert WEBHOOKS in ask(f"How are refund webhooks signed {odd} with a secret?"), ascii(odd)


def test_no_word_of_a_prompt_is_stored_with_the_topic(repo, ask):
    repo.configure("context:\n  lessons: false\n")
    fill(repo, [WEBHOOKS, *OTHERS])
    assert WEBHOOKS in ask("Are invoices lost in zanzibar?", "Are refund webhooks signed in quixote/x.py?")
    stored = b"".join(each.read_bytes() for each in repo.state.glob("hooks.db*")).lower()
    assert b"topic" in stored
    for each in (b"invoices", b"zanzibar", b"refund", b"webhooks", b"quixote"):
        assert each not in stored
