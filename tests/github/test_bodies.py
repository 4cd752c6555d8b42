import pytest

from stilltrue.github import bodies
from stilltrue.github.links import Link


@pytest.mark.parametrize(
    "body",
    [
        "- [ ] no\n## Acceptance criteria\n- a\n### Errors\n1. [x] b\n## Notes\n- no",
        "**Definition of done:**\r\n* a\r\n* b\r\n\r\n**Notes**\r\n- no",
        "Intro.\n**Acceptance Criteria**\n- a\n- b\n**Notes**\n- no",
        "- no\n**Acceptance criteria**\n- a\n- b",
        "Acceptance criteria:\n- a\n  - b\n\nNotes:\n- no",
        "# ✅ Acceptance criteria\n**Fast**\n- a <!-- no -->\n\n**Safe**\n- b\n- [ ]",
        "- no\n- [ ] a\n\n```\n- [ ] no\n```\n<!--\n- [ ] no\n-->\n- [X] b",
        "## Acceptance criteria\nSee below.\n## Work\n- [ ] a\n- [ ] b",
        "## Access\n- no\n## Steps\n- [ ] a\n- [ ] b",
    ],
)
def test_criteria_are_the_titled_list_or_else_the_task_list(body):
    assert bodies.criteria(body) == ("a", "b")


def test_a_wrapped_criterion_is_one_line():
    assert bodies.criteria("- [ ] Retry `charge`\n  three times") == ("Retry `charge` three times",)


def test_the_digest_covers_the_title_and_brackets_that_are_not_boxes():
    assert bodies.digest("a", "b") != bodies.digest("c", "b")
    assert bodies.digest("a", "row[x]") != bodies.digest("a", "row[ ]")


@pytest.mark.parametrize(
    ("body", "issue"),
    [
        ("See #1. **Fixes** #2, closes #3", "acme/shop/issues/2"),
        ("Resolved: other/lib#4", "other/lib/issues/4"),
        ("closes GH-5", "acme/shop/issues/5"),
        ("Fix https://github.com/other/lib/issues/6.", "other/lib/issues/6"),
        ("Fixes [#7](https://github.com/acme/shop/issues/7)", "acme/shop/issues/7"),
        ("`fixes #1` <!-- fixes #1 --> prefixes #1\n```\nfixes #1\n```", ""),
        ("Fixes https://example.com/acme/shop/issues/1", ""),
    ],
)
def test_a_closing_keyword_names_the_issue(body, issue):
    pull = Link.parse("https://github.com/acme/shop/pull/9")
    assert bodies.closed_issue(body, pull) == (issue and f"https://github.com/{issue}")
