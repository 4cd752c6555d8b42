import pytest

from stilltrue.github.edits import reapply


@pytest.mark.parametrize(
    ("old", "changed", "current", "result", "clashed"),
    [
        ("s", "s\na\nb", "s\nb\nc\na", "s\nb\nc\na", False),
        ("s", "s\na\nb", "s\nc\na", "s\nc\na\nb\n", False),
        ("a\nb\nc", "A\nc", "a\nb\nc\nd", "A\nc\nd\n", False),
        ("a\nb", "b\na", "a\nb\nc", "a\nb\nc", False),
        ("a\nz", "b\nz", "c\nz", "c\nb\nz\n", True),
        ("", "```\nx\n```", "```\ny\n```", "```\ny\n```\n```\nx\n```\n", False),
    ],
)
def test_a_change_is_made_once_however_often_it_is_applied(old, changed, current, result, clashed):
    assert reapply(old, changed, current) == (result, clashed)
    assert reapply(old, changed, result) == (result, False)
