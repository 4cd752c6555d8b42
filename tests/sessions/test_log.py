"""What a session's process prints."""

import pytest

from stilltrue.daemon import log

from .chatting import TOKEN


@pytest.fixture
def kept(tmp_path):
    def kept(printed):
        (tmp_path / "printed").write_text(printed)
        with (tmp_path / "printed").open() as source:
            log.copy_masked(source.fileno(), str(tmp_path / "kept"))
        return (tmp_path / "kept").read_text()

    return kept


def test_the_newest_lines_are_kept(kept, monkeypatch):
    monkeypatch.setattr(log, "MAX_BYTES", 200_000)
    lines = [f"line {number}" for number in range(60_000)]
    text = kept("\n".join(lines))
    assert 100_000 < len(text) <= 200_000
    assert text.splitlines() == lines[-text.count("\n") :]


def test_a_secret_that_two_reads_share_is_masked(kept):
    assert kept(f"{'.' * (2**16 - 10)} {TOKEN}\n").endswith(". [redacted]\n")


def test_an_endless_line_is_left_out(kept):
    assert kept(f"one\n{'.' * 2**18}{TOKEN}\ntwo") == "one\n(a very long line is left out)\ntwo\n"


def test_a_key_that_is_printed_a_line_at_a_time_is_masked(kept, monkeypatch):
    monkeypatch.setattr(log, "_MAX_LINE_BYTES", 70)
    body = "\n".join(["MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"] * 3)
    text = kept(
        f"-----BEGIN PRIVATE {'KEY'}-----\n{body}\nq1w=\n-----END PRIVATE KEY-----\nabcdefghijklmnopq\n"
    )
    assert ("MIIE" in text, "q1w" in text, text.endswith("\nabcdefghijklmnopq\n")) == (False, False, True)
