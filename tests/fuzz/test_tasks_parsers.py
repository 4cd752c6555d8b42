"""Plans, hand-offs, decision records, and what is read from GitHub."""

import json
import os
from contextlib import suppress
from functools import partial
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stilltrue.base import textfile
from stilltrue.errors import InputError
from stilltrue.git import Checkout
from stilltrue.github import bodies, comments, sections
from stilltrue.github.links import Link
from stilltrue.tasks import adrs, documents
from stilltrue.tasks.changes import HANDOFF, PLAN, is_document
from stilltrue.tasks.record import STATES, Entry, Record, State

from .seeding import seeded

pytestmark = pytest.mark.fuzz

PULL = Link.parse("https://github.com/o/r/pull/1")
NO_REMOTE = Checkout(*[os.devnull] * 3)
PIECES = [
    *("\n", "\n\n", "\r\n", "\r", " ", "    ", "\t", "- ", "1. ", "> ", "## ", "[ ] ", "[x] ", "**", "_"),
    *("`", "```", "``````", "~~~", "\\", "<", ">", "&", "[", "](", ")", "<!--", "-->", "<pre>", "<details>"),
    *("Fixes ", "#1", "@name", "https://github.com/o/r/issues/2", "Acceptance criteria", ":", "é", "a"),
    *("\0", "\ufeff", "\u2028", "\x0c", "gh-aw-comment-memory:a", sections.BEGIN, sections.END),
]
markdown = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)
words = st.text('abc é語"\\\u2028', max_size=8).map("w{}w".format)
entries = st.lists(
    st.builds(partial(Entry), words, st.sampled_from(STATES), note=words, resets=st.integers(0, 2)),
    max_size=3,
    unique_by=lambda entry: entry.text,
).map(tuple)
values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.sampled_from(["", "a", "..", "\0", "{", "file"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["text", "kind", "path", "citations", "files", "name"]), inner)
    ),
    max_leaves=5,
)


def document(state, format=PLAN):
    return documents.written(format, Record(state, (), (), {}), NO_REMOTE)


@seeded
@given(
    st.builds(partial(State), st.just("pay-é"), words, steps=entries, decisions=entries),
    st.sampled_from([None, 1, "\t"]),
    st.booleans(),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]),
)
def test_a_plan_is_the_same_however_it_was_saved(state, indent, tidied, newline, encoding):
    data = document(state)
    text = json.dumps(data, indent=indent, sort_keys=tidied, ensure_ascii=tidied)
    saved = text.replace("\n", newline).encode(encoding)
    found = documents.read(textfile.strict(saved, documents.MAX_BYTES, "plan"), "plan")
    assert (found.state, documents.digest(found.data)) == (state, documents.digest(data))
    assert is_document(saved)


@seeded
@given(st.sampled_from(sorted(document(State()))), values)
def test_a_changed_hand_off_is_refused_or_can_be_written_again(key, value):
    text = json.dumps(document(State("a", "b"), HANDOFF) | {key: value})
    with suppress(InputError):
        state = documents.read(text, "file").state
        assert documents.read(json.dumps(document(state)), "file").state == state


@pytest.mark.parametrize(
    ("member", "cause"),
    [
        ('"x":' + "[" * 100 + "]" * 100, "nested over 100"),
        ('"x":' + "[" * 10**6, "nested over 100"),
        ('"goal":"c"', "given twice"),
        ('"status":"in progress"', "open or done"),
    ],
    ids=range(4),
)
def test_a_hand_off_past_a_limit_is_refused(member, cause):
    with pytest.raises(InputError, match=cause):
        documents.read(f'{{"format":"{HANDOFF}","version":1,"name":"a","goal":"b",{member}}}', "file")


@pytest.mark.parametrize(
    ("text", "has_ended"),
    [
        ("## Status\n\nSuperseded by 2\n", True),
        ("## 2. Current status\n\nDeprecated\n", True),
        ("## **Status:** Superseded by 2\n", True),
        ("Status\n======\n\nSuperseded by 2\n", True),
        ("== Status\n\nSuperseded by 2\n", True),
        (":Status: Superseded by 2\n", True),
        ("---\nstatus: deprecated\n---\n", True),
        ("| Status | Superseded |\n", True),
        ("# 1. Drop deprecated status codes\n\n## Status\n\nAccepted\n", False),
        ("## Status\nAccepted\n## HTTP status handling\n305 is deprecated.\n", False),
        pytest.param(("Status: superseded by " + "_" * 270 + "x\n") * 3000, True, id="long rules"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_status_of_a_decision_record(text, has_ended, encoding):
    file = SimpleNamespace(data=text.replace("\n", "\r\n").encode(encoding))
    tree = SimpleNamespace(exists=lambda _: True, read=lambda _: file)
    assert bool(adrs.ended(tree, "1.md")) == has_ended


@seeded
@given(st.sampled_from(["", "```\n"]), markdown, markdown, markdown)
def test_a_section_gives_its_text_back_and_leaves_the_rest(fence, body, first, second):
    result = body = fence + body.replace("stilltrue:", "")
    for text in (first, second):
        section = sections.fenced(text, "json")
        result = sections.put(result, section)
        assert sections.unfenced(sections.read(result), "json") == text
        assert sections.put(result, section) == result
        assert sections.without(result).strip("\r\n") == body.strip("\r\n")


@seeded
@given(markdown)
def test_stored_text_is_only_text_in_a_description(text):
    line = sections.plain(text)
    tokens = bodies.parse(line)
    assert {each.type for token in tokens for each in token.children or ()} <= {"text"}
    assert {token.type for token in tokens} <= {"paragraph_open", "inline", "paragraph_close"}
    assert not bodies.closed_issue(line, PULL)


@seeded
@given(markdown)
def test_line_ends_and_ticks_change_nothing_in_an_issue(body):
    body = body.replace("\r", "")
    saved = body.replace("\n", "\r\n")
    assert bodies.criteria(saved) == bodies.criteria(body)
    assert bodies.closed_issue(saved, PULL) == bodies.closed_issue(body, PULL)
    assert bodies.digest("", f"- [x] a\n{saved}") == bodies.digest("", f"- [ ] a\n{body}")


@seeded
@given(
    st.lists(st.text("abé", min_size=1, max_size=4), min_size=1, max_size=4, unique=True),
    st.sampled_from(["", "\ufeff", "Text.\n\n", "- " * 40 + "deep\n\n"]),
    st.sampled_from(["## Acceptance criteria", "**Done when:**", "## Definition\u00a0of  done", "AC\n--"]),
    st.sampled_from(["- ", "* [ ] ", "1. ", "+ [X] "]),
)
def test_the_criteria_are_the_list_under_their_title(items, above, title, mark):
    listed = "".join(f"{mark}{item}\n" for item in items)
    assert bodies.criteria(f"{above}{title}\n{listed}\n# Notes\n- other") == tuple(items)


@pytest.mark.parametrize(
    ("body", "cause"),
    [("> " * 41 + "a", "40 levels"), ("- " * 9000 + "a", "40 levels"), ("a" * 262_145, "262,144")],
    ids=range(3),
)
def test_a_description_past_a_limit_is_refused(body, cause):
    with pytest.raises(InputError, match=cause):
        bodies.criteria(body)


@seeded
@given(markdown)
def test_a_memory_comment_gives_its_text_back(text):
    body = comments.render("a", text)
    assert comments.parse(body, "a") == comments.parse(body.replace("\n", "\r\n"), "a") == text
    assert comments.parse(body, "b") is None
    assert comments.parse(f"> [!WARNING]\n> The scan failed.\n\n{body}", "a") == text
    assert comments.parse("".join(f"> {line}\n" for line in body.split("\n")), "a") is None
