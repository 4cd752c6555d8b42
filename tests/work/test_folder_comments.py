import shutil

import pytest

import stilltrue
from stilltrue import OutsideError, PartialSaveError, StilltrueWarning
from stilltrue.github.comments import parse, render

pytestmark = pytest.mark.slow

FENCE = "`" * 6


def theirs(id, text):
    marker = "<!-- gh-aw-agentic-workflow: Review, run: https://example.com/1 -->"
    return f"### Comment Memory\n\n{FENCE}gh-aw-comment-memory:{id}\n{text}\n{FENCE}\n\n{marker}"


class Memory:
    def __init__(self, repo, url):
        self.repo, self.url = repo, url

    def restore(self, dir="a", id="review"):
        with stilltrue.open(self.repo.path) as opened:
            opened.folders.restore(id, dir=dir, issue=self.url)
        file = self.repo.path / dir / f"{id}.md"
        return file.read_bytes().decode() if file.exists() else None

    def save(self, text, dir="a", id="review"):
        self.repo.write(f"{dir}/{id}.md", text)
        with stilltrue.open(self.repo.path) as opened:
            return opened.folders.save(id, dir=dir, issue=self.url)[0]


@pytest.fixture
def memory(repo, fake_github):
    return Memory(repo, fake_github.issue())


@pytest.mark.parametrize(
    "text", ["", " a", "Vec<String> @x\n", "a\r\nb\0", "\n\n", theirs("other", "x"), "`" * 9, "--> é\u2028"]
)
def test_any_text_comes_back_as_it_was(text):
    body = render("id", text)
    assert parse(body, "id") == parse(body.replace("\n", "\r\n"), "id") == text
    assert body.count("gh-aw-comment-memory") == 1 and body.count(FENCE) == 2


def test_their_forms_are_read_and_an_edit_by_hand_wins():
    block = f"`{FENCE}gh-aw-comment-memory:id\n{FENCE}\n`{FENCE}"
    folded = f"<details>\n<summary>Peek</summary>\n\n{block}\n</details>"
    assert parse(folded, "id") == f"{FENCE}\n"
    assert parse('<gh-aw-comment-memory id="id"> old </gh-aw-comment-memory>', "id") == "old\n"
    assert parse(render("id", " one").replace("\none\n", "\ntwo\n"), "id") == "two\n"
    assert parse(f"Someone wrote:\n{theirs('id', 'x')}", "id") is None
    assert render("id", "x\n").startswith(theirs("id", "x").partition("Review")[0])


@pytest.mark.parametrize("name", ["fake_github", pytest.param("emulated_github", marks=pytest.mark.emulate)])
def test_each_id_has_one_comment_and_overlapping_writes_merge(repo, request, name):
    memory = Memory(repo, request.getfixturevalue(name).issue())
    memory.save("longer", id="review-2")
    assert memory.restore() is None
    memory.save("one\n")
    assert memory.restore("b") == "one\n"
    memory.save("one\na\n")
    assert memory.save("one\nb\n", "b").merged == ("review.md",)
    assert (memory.restore("c"), memory.restore("c", "review-2")) == ("one\na\nb\n", "longer")


def test_only_writers_and_ourselves_are_trusted(memory, fake_github, monkeypatch):
    fake_github.permissions = {"writer": "write", "reader": "read"}
    for login in ("writer", "reader", "stranger", "github-actions[bot]"):
        fake_github.comment(memory.url, theirs("review", login), login)
    with pytest.warns(StilltrueWarning, match="is ignored"):
        assert memory.restore() == "writer\n"
        memory.save("new\n")
        texts = [parse(each["body"], "review") for each in fake_github.comments]
        assert texts[:3] == ["new\n", "reader\n", "stranger\n"]
        monkeypatch.setenv("GITHUB_ACTIONS", "true")
        fake_github.answer("GET /user", 403, "Resource not accessible by integration")
        assert memory.restore() == "github-actions[bot]\n"


def test_a_clash_keeps_both_sides(memory):
    memory.save("one\n"), memory.restore("b"), memory.save("a\n")
    assert memory.save("b\n", "b").conflicts
    assert memory.restore("c") == "<<<<<<< this run\nb\n=======\na\n>>>>>>> another run\n"


def test_two_first_saves_end_in_one_comment(memory, fake_github):
    fake_github.before(
        "POST .*/comments", lambda: fake_github.comment(memory.url, theirs("review", "rival"), "acme")
    )
    assert memory.save("ours\n").merged
    assert [parse(each["body"], "review") for each in fake_github.comments] == ["rival\nours\n"]


def test_a_write_just_after_ours_is_noticed(memory, fake_github):
    memory.save("one\n")

    def overwrite():
        fake_github.rewrite(fake_github.comments[0], body=theirs("review", "one\nrival"))

    fake_github.before("PATCH .*", lambda: fake_github.before("GET .*/comments", overwrite, times=1), times=1)
    assert memory.save("one\nours\n").merged
    assert memory.restore("b") == "one\nrival\nours\n"


def racing(fake, *texts):
    """Rivals write between our next read and write."""

    def write():
        for text in texts:
            fake.rewrite(fake.comments[0], body=theirs("review", text))

    fake.before("PATCH .*", write, times=1)


def test_writes_that_ours_overwrote_are_recovered_and_stay(memory, fake_github):
    memory.save("gone\none\n"), memory.save("one\n")
    racing(fake_github, "one\nb", "one\nb\nc")
    assert memory.save("one\nours\n").merged
    memory.save("one\nours\n")
    assert sorted(memory.restore("b").split()) == ["b", "c", "one", "ours"]


def test_two_raises_of_a_count_are_a_conflict(memory, fake_github):
    memory.save("runs: 1\n")
    racing(fake_github, "runs: 2")
    assert "count" in memory.save("runs: 2\n").conflicts[0].reason


def test_an_overwritten_write_that_leaves_no_room_is_put_back(memory, fake_github):
    memory.save("one\n")
    racing(fake_github, "one\n" + "b" * 9000)
    with pytest.raises(PartialSaveError, match="16 KiB"):
        memory.save("one\n" + "a" * 9000)
    assert memory.restore("b") == "one\n" + "b" * 9000 + "\n"


def test_a_comment_made_just_after_ours_does_not_hide_it(memory, fake_github):
    def rival():
        fake_github.comment(memory.url, theirs("review", "rival"), "acme")

    fake_github.before("POST .*", lambda: fake_github.before("GET .*/comments", rival, times=1), times=1)
    memory.save("ours\n")
    assert memory.restore("b") == "rival\nours\n"


def test_a_folder_made_anew_adds_to_the_memory_and_does_not_replace_it(memory, repo):
    memory.save("one\n")
    for text in ("two\n", ""):
        shutil.rmtree(repo.path / "a")
        memory.save(text)
    assert memory.restore() == "one\ntwo\n"
    memory.save("")
    assert memory.restore("b") == ""


@pytest.mark.parametrize(
    "banner",
    [
        "> [!CAUTION]\n> A threat\n> <!-- gh-aw-threat-detected -->\n>\n> <details>\n> </details>",
        "**Scan failed.** See the run.\r\n\r\nAsk the security team.",
    ],
)
def test_a_memory_under_a_banner_is_read_and_written_in_place(memory, fake_github, banner):
    fake_github.comment(memory.url, f"{banner}\n\n{theirs('review', 'one')}", "acme")
    with pytest.warns(StilltrueWarning, match="put a warning"):
        assert memory.restore() == "one\n"
    memory.save("two\n")
    assert [parse(each["body"], "review") for each in fake_github.comments] == ["two\n"]


def test_a_missing_file_clears_the_memory_only_on_purpose(memory, repo):
    memory.save("one\n"), repo.remove("a/review.md")
    with stilltrue.open(repo.path) as opened:
        opened.tasks.start("t", goal="Pay", scope=["src/**"])
        opened.folders.save("review", dir="a", issue=memory.url)
        assert memory.restore("b") == "one\n" and not opened.tasks.drift().signals
        opened.folders.save("review", dir="a", issue=memory.url, delete_missing=True)
    assert memory.restore("b") == ""


def test_a_memory_keeps_to_16_kib_and_an_issues_to_48(memory, fake_github):
    full = "é" * 8191 + "x\n"
    with pytest.raises(PartialSaveError, match="16,385 bytes"):
        memory.save(full.replace("\n", "x"))
    for id in "abc":
        memory.save(full, id=id)
    with pytest.raises(PartialSaveError, match="48 KiB"):
        memory.save("x")
    assert len(fake_github.comments) == 3


def test_a_larger_memory_that_is_already_there_is_restored_whole(memory, fake_github):
    fake_github.comment(memory.url, render("review", "x" * 20_000), "acme")
    assert memory.restore() == "x" * 20_000
    assert not memory.save("x" * 20_000).left_out


def test_what_no_comment_may_hold_is_left_out_and_a_failed_read_is_an_error(memory, fake_github):
    for text in ("x" * 70_000, b"\xff", "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"):
        with pytest.raises(PartialSaveError):
            memory.save(text)
    assert not fake_github.comments
    fake_github.answer("GET .*/comments", 500)
    with pytest.raises(OutsideError):
        memory.restore()
