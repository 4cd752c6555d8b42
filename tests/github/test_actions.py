import pytest

from stilltrue.errors import InputError, OutsideError
from stilltrue.github import actions


@pytest.fixture
def file(tmp_path, monkeypatch):
    path = tmp_path / "runner-file"
    for name in ("GITHUB_OUTPUT", "GITHUB_ENV", "GITHUB_STEP_SUMMARY"):
        monkeypatch.setenv(name, str(path))
    return path


@pytest.mark.parametrize("write", [actions.set_output, actions.set_env])
def test_a_value_of_many_lines_cannot_set_another_name(file, write):
    write("one", "é=1")
    write("two", "EOF\nthree=3")
    first, opening, *lines, closing = file.read_text("utf-8").splitlines()
    assert (first, opening, lines) == ("one=é=1", f"two<<{closing}", ["EOF", "three=3"])


@pytest.mark.parametrize(
    ("write", "name", "size"),
    [
        (actions.set_output, "a\nb", 1),
        (actions.set_output, "big", 600_000),
        (actions.set_env, "a=b", 1),
        (actions.set_env, "node_options", 1),
        (actions.set_env, "BIG", 140_000),
    ],
)
def test_what_the_runner_would_reject_is_not_written(file, write, name, size):
    with pytest.raises(InputError):
        write(name, "x" * size)
    assert not file.exists()


def test_a_long_summary_is_cut_once_and_stays_valid(file):
    for markdown in ("# Drift", "é" * 600_000, "more"):
        actions.summary(markdown)
    assert file.stat().st_size <= actions.MAX_SUMMARY_BYTES
    text = file.read_text("utf-8")
    assert text.startswith("# Drift\n\né") and text.count("Cut short") == 1


def test_a_missing_runner_file_is_named(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="GITHUB_OUTPUT is not set"):
        actions.set_output("a", "b")
    monkeypatch.setenv("GITHUB_OUTPUT", str(tmp_path))
    with pytest.raises(OutsideError, match="cannot write to GITHUB_OUTPUT"):
        actions.set_output("a", "b")


def test_an_annotation_is_one_escaped_line():
    assert actions.annotation("notice", "a") == "::notice::a"
    assert (
        actions.annotation("error", "5%\r\n::b", path="a,b.py", line=1, end_line=2, title="c: d")
        == "::error file=a%2Cb.py,line=1,endLine=2,title=c%3A d::5%25%0D%0A::b"
    )
