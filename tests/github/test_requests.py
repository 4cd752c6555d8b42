import subprocess
import sys
import time

import pytest

from stilltrue.errors import InputError, OutsideError, StilltrueWarning
from stilltrue.github import sections


def test_what_needs_no_request_loads_no_http_client_or_parser():
    code = "import sys; from stilltrue.github import actions, links, sections\n"
    code += "assert not {'httpx2', 'markdown_it'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_short_rate_limit_is_waited_out(fake, github, offline):
    fake.answer("/issues/1", 429, "Slow down", {"Retry-After": 3}, times=1)
    spent = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) - 5}
    fake.answer("/issues/1", 403, "API rate limit exceeded", spent, times=1)
    assert github.issue(fake.issue()).number == 1
    assert offline.waits == [3, 1]


@pytest.mark.parametrize(
    ("answer", "words", "waits"),
    [
        (
            (403, "", {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": 4102444830}),
            "resets at 2100-01-01",
            [],
        ),
        ((403, "You have exceeded a secondary rate limit"), "resets at", []),
        ((429, "", {"Retry-After": 2}), "resets at", [2, 2]),
        ((401, "Bad credentials"), "rejected the token from GITHUB_TOKEN", []),
        ((403, "token-for-the-fake is not allowed"), "has access", []),
        ((503, b"<html>"), "try again later", [1]),
        ((200, b"<html>"), "did not answer as GitHub does", []),
        ((200, {"title": 3}), "did not answer as GitHub does", []),
        ((0,), "cannot reach", []),
        ((301, "", {"Location": "/repos/acme/shop/issues/1"}), "redirects without end", []),
    ],
)
def test_a_failure_says_what_to_do_and_never_holds_the_token(fake, github, offline, answer, words, waits):
    fake.answer("/issues/1", *answer)
    with pytest.raises(OutsideError, match=words) as raised:
        github.issue(fake.issue())
    assert fake.token not in str(raised.value)
    assert offline.waits == waits


def test_a_renamed_repository_is_followed(fake, github):
    url = fake.pull()
    fake.answer("/old/pulls/1", 307, "Moved", {"Location": f"{fake.url}/repos/acme/shop/pulls/1"})
    assert github.write_section(url.replace("shop", "old"), "plan")
    assert sections.read(fake.body(url)) == "plan"


def test_no_redirect_or_next_page_leads_to_another_origin(fake, github, stranger):
    pull = github.pull(fake.pull())
    fake.answer("/commits", 200, [], {"Link": f'<{stranger.url}/next>; rel="next"'})
    fake.answer("/pulls/1", 302, "", {"Location": f"{stranger.url}/next"})
    with pytest.raises(OutsideError, match="another origin"):
        github.commits(pull)
    with pytest.raises(OutsideError, match="another origin"):
        github.pull(pull.url)
    assert not stranger.requests


def test_commits_go_on_past_the_250_that_a_pull_request_lists(fake, github):
    assert len(github.commits(github.pull(fake.pull(messages=map(str, range(260)))))) == 260


def test_a_pull_request_can_mirror_a_real_branch(fake, github, repo):
    repo.commit()
    repo.git("switch", "-qc", "retry")
    repo.commit()
    (commit,) = github.commits(github.pull(fake.pull(clone=repo)))
    assert (commit.id, commit.message) == (repo.git("rev-parse", "HEAD").strip(), "step")


def test_a_forks_pull_request_is_found_in_its_parent(fake, github):
    fake.parent = "upstream/shop"
    pulls = [
        {"html_url": f"{fake.url}/upstream/shop/pull/{n}", "head": {"ref": "retry", "user": {"login": user}}}
        for n, user in enumerate(("other", "acme"), 1)
    ]
    fake.answer("/upstream/shop/pulls", 200, pulls)
    assert github.pull_for("retry") == pulls[1]["html_url"]


def test_an_edit_that_overwrites_ours_is_kept_and_the_section_written_again(fake, github):
    url = fake.pull(body="First.")

    def overwrite():
        if fake.body(url).startswith("First.\n"):
            fake.edit(url, body="Second.")

    fake.before("GET .*/pulls/1", overwrite)
    assert github.write_section(url, "plan")
    assert (sections.without(fake.body(url)), sections.read(fake.body(url))) == ("Second.", "plan")


@pytest.mark.parametrize("first", ["", "First."])
def test_an_edit_that_ours_overwrote_is_recovered(fake, github, first):
    url = fake.pull(body=first)
    fake.before("PATCH .*", lambda: fake.edit(url, body="Second."), times=1)
    assert github.write_section(url, "plan")
    assert fake.body(url) == sections.put("Second.", "plan")


def test_edits_on_both_sides_of_ours_are_merged(fake, github):
    url = fake.pull(body="a\nb\nc")
    fake.before("PATCH .*", lambda: fake.edit(url, body="A\r\nb\r\nc"), times=1)
    fake.before("POST /graphql", lambda: fake.edit(url, body="a\nb\nC"), times=1)
    github.write_section(url, "plan")
    assert fake.body(url).strip() == sections.put("A\nb\nC", "plan")


def test_an_overwritten_edit_that_leaves_no_room_is_put_back(fake, github):
    url = fake.pull()
    fake.before("PATCH .*", lambda: fake.edit(url, body="x" * 65_500), times=1)
    with pytest.raises(InputError, match="65,536"):
        github.write_section(url, "plan")
    assert fake.body(url) == "x" * 65_500


def test_a_history_that_cannot_be_read_is_a_warning(fake, github):
    fake.answer("/graphql", 200, {"errors": [{"message": "Resource not accessible"}]})
    with pytest.warns(StilltrueWarning, match="edit history"):
        assert github.write_section(fake.pull(), "plan")


def test_writing_gives_up_on_a_body_that_is_always_rewritten(fake, github):
    url = fake.pull()
    fake.before("GET .*/pulls/1", lambda: fake.edit(url, body="Mine."))
    with pytest.raises(OutsideError, match="keeps rewriting"):
        github.write_section(url, "plan")


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ((403, "Resource not accessible by integration"), "pull-requests: write"),
        ((422, {"message": "Validation Failed", "errors": [{"message": "body is too long"}]}), "too long"),
        ((502, "Bad Gateway"), "try again later"),
    ],
)
def test_a_failed_write_is_explained_and_not_repeated(fake, github, answer, words):
    fake.answer("PATCH .*", *answer)
    with pytest.raises(OutsideError, match=words):
        github.write_section(fake.pull(), "plan")
    assert [request.method for request in fake.requests] == ["GET", "PATCH"]


def test_a_body_that_would_be_too_long_is_not_sent(fake, github):
    with pytest.raises(InputError, match="65,536"):
        github.write_section(fake.pull(body="x" * 65_500), "plan")
    assert [request.method for request in fake.requests] == ["GET"]
