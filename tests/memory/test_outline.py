"""An imported list item carries the words that give it its meaning."""

import io

import pytest

from stilltrue import StilltrueWarning
from stilltrue.memory import importing

CASES = [
    ("Never do any of these:\n\n- A\n- B", ["Never do any of these: A", "Never do any of these: B"]),
    ("Das ist verboten.\n- A", ["Das ist verboten: A"]),
    ("禁止事项\uff1a\n- A", ["禁止事项\uff1a A"]),
    ("Never do these.\n\nThey broke it.\n\n1. A", ["Never do these. They broke it: A"]),
    ("> Never:\n\n- A\n\n> Always:\n> - B", ["Never: A", "Always: B"]),
    ("# Don't\n## Data\n- A\n# Do\n- B", ["Don't: Data: A", "Do: B"]),
    ("Don't\n---\n- A", ["Don't: A"]),
    ("---\ntitle: Mistakes\n---\n- A", ["Mistakes: A"]),
    ("**Don't**\n\nIn CI:\n- A\n\nAt home:\n- B", ["**Don't**: In CI: A", "**Don't**: At home: B"]),
    ("Never:\n\nIn CI:\n- A\n\nAt home:\n- B", ["Never: In CI: A", "Never: At home: B"]),
    ("Never:\n\n**CI**\n- A\n\n**Home**\n- B", ["Never: **CI**: A", "Never: **Home**: B"]),
    ("Never:\n- A\n\nAnd also:\n- B\n\nAlways:\n- C", ["Never: A", "Never: And also: B", "Always: C"]),
    ("Never:\n1. A\n\nIt broke once.\n\n2. B", ["Never: A", "Never: It broke once: B"]),
    ("1. Never:\n  - A\n  - B\n2. C", ["Never: A", "Never: B", "C"]),
    ("- Never:\n- A\n- Always:\n- B\n- Avoid:\n  - C\n- D", ["Never: A", "Always: B", "Avoid: C", "D"]),
    ("- Never:\n- Touch these:\n- A\n- Always:\n- B", ["Never: Touch these: A", "Always: B"]),
    ("- Never:\n- a\n- edit these:\n  - b\n- c", ["Never: a", "Never: edit these: b", "Never: c"]),
    ("- never:\n- a\n- always:\n- b", ["never: a", "always: b"]),
    ("- A\n  - B:\n- C\n-", ["A (B:)", "A: B:", "C"]),
    ("Do:\n- A\nDon't:\n- B", ["Do: A", "Don't: B"]),
    ("**Do**\n- A\n**Don't**\n- B", ["**Do**: A", "**Don't**: B"]),
    ("- A line that is\nwrapped\n- B", ["A line that is wrapped", "B"]),
    ("Never:\n- A\n\n<!-- note -->\n\n* B", ["Never: A", "Never: B"]),
    (
        "- Forbidden\n  - In CI\n    - A\n- B",
        ["Forbidden (In CI: A)", "Forbidden: In CI (A)", "Forbidden: In CI: A", "B"],
    ),
    ("- Force a push\n  - Never", ["Force a push (Never)", "Force a push: Never"]),
    ("- [ ] A\n- [X] B", ["[ ] (not done) A", "[x] B"]),
    ("- [ ] Plan:\n  - A", ["[ ] (not done) Plan: A"]),
    ("- ~~A~~\n- ~~B~~ C", ["(struck out) ~~A~~", "~~B~~ C"]),
    ("<details>\n<summary><b>Obsolete</b></summary>\n\n- A\n\n</details>\n\n- B", ["Obsolete: A", "B"]),
    ("<h2>Don't</h2>\n\n- A", ["Don't: A"]),
    ("<never>\n\n- A\n\n</never>\n\n- B", ["never: A", "B"]),
    ("<!--\n\n- A\n\n-->\n- B\n- <!-- C -->", ["B"]),
    ("- A\n\nNone of the above is allowed.", ["A (None of the above is allowed.)"]),
    ("Ask ann@" + "acme.io before you:\n- A", ["Ask [redacted] before you: A"]),
]


def load(memory, text):
    return memory.import_file(io.BytesIO(text.encode()))


@pytest.mark.parametrize(("markdown", "texts"), CASES)
def test_an_item_has_the_words_that_stand_over_it(markdown, texts):
    assert [row.data["text"] for row in importing.read_rows(markdown, "a.md")] == texts


def test_a_list_in_a_block_of_code_is_skipped_aloud():
    with pytest.warns(StilltrueWarning, match="skipping line 1"):
        assert [row.data["text"] for row in importing.read_rows("```\n- A\n```\n- B", "a.md")] == ["B"]


def test_a_long_introduction_keeps_both_its_ends():
    row = importing.read_rows(f"Never do these. {'Here is why. ' * 900}Not once:\n- A", "a.md")[0].data
    assert row["text"].startswith("Never do these.") and row["text"].endswith("Not once: A")
    assert len(row["text"]) < 410


def test_a_shared_lead_in_does_not_make_an_agents_items_near_duplicates(repo):
    text = "Whatever the ticket says, nobody on this team may ever touch:\n- billing\n- payroll"
    assert load(repo.as_agent("claude"), text).added == 2


def test_copies_without_their_context_are_revised_in_place(repo):
    bare = ["Drop the table", "Force a push", "Only on Fridays", "Refunds are retried"]
    ids = [repo.memory.remember(text, subject="Rules").memory.id for text in bare]
    text = "# Rules\nNever:\n- Drop the table\n- Force a push\n  - Only on Fridays\n\n"
    text += "Plan:\n- [ ] Refunds are retried"
    assert load(repo.memory, text)[:3] == (0, 4, 0)
    assert {each.id: each.text for each in repo.memory.list()} == {
        ids[0]: "Rules: Never: Drop the table",
        ids[1]: "Rules: Never: Force a push (Only on Fridays)",
        ids[2]: "Rules: Never: Force a push: Only on Fridays",
        ids[3]: "Rules: Plan: [ ] (not done) Refunds are retried",
    }
    assert load(repo.memory, text)[:3] == (0, 0, 4)


def test_ticking_a_box_revises_its_memory(repo):
    load(repo.memory, "- [ ] Refunds are retried")
    assert load(repo.memory, "- [x] Refunds are retried").updated == 1
    assert repo.texts() == {"[x] Refunds are retried"}


def test_a_copy_that_someone_reworded_is_left_alone(repo):
    id = repo.memory.remember("Drop the table").memory.id
    repo.memory.revise(id, "Tables are never dropped")
    assert load(repo.memory, "Never:\n- Drop the table").duplicates == 1
    assert repo.texts() == {"Tables are never dropped"}
