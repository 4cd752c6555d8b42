import pytest

from stilltrue.base import markdown

LOOSE = [
    ("--- \na: 1\n---\t\nbody", "a: 1\n", 2, 4),
    ("\n\n---\na: 1\n---\nbody", "a: 1\n", 4, 6),
    ("  ---\n  a: 1\n  ---\nbody", "  a: 1\n", 2, 4),
    ("---\na: 1\n...\nbody", "a: 1\n", 2, 4),
    ("---\n---\nbody", "", 2, 3),
]


@pytest.mark.parametrize(("text", "header", "header_line", "body_line"), LOOSE)
def test_front_matter_as_people_type_it(text, header, header_line, body_line):
    assert markdown.front_matter(text) == (header, header_line, "body", body_line)
    assert markdown.front_matter(text, exact=True) is None


@pytest.mark.parametrize("exact", [False, True])
def test_a_rule_inside_a_value_does_not_end_it(exact):
    front = markdown.front_matter("---\na: |\n  ---\n---\nbody", exact=exact)
    assert (front.header_in_place(), front.body_in_place()) == ("\na: |\n  ---\n", "\n\n\n\nbody")


@pytest.mark.parametrize("text", ["", "---", "---\na: 1\n", "----\na: 1\n---\n", "a\n---\nb\n---\n"])
def test_what_is_not_front_matter(text):
    assert markdown.front_matter(text) is None


def test_a_comment_does_not_set_the_margin_of_front_matter():
    assert markdown.front_matter("---\n  # c\na: |\n  ---\n---\nBody").body == "Body"
    assert markdown.front_matter("---\n# c\n  a: 1\n  ---\nBody").body == "Body"
