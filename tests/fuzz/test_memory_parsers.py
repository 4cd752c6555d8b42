"""Properties of the readers of settings, facts, imports, instruction files and cited files."""

import contextlib
import json
import re
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from stilltrue import config, screen
from stilltrue.base import globs, textfile, yamltext
from stilltrue.citations import Target, manifests
from stilltrue.citations.documents import Document
from stilltrue.citations.manifests.project import Project, Unfollowable
from stilltrue.errors import InputError
from stilltrue.git import File
from stilltrue.instructions import frontmatter, mentions
from stilltrue.memory import drafts, importing
from stilltrue.memory.facts import files as facts
from stilltrue.memory.record import Content, Origin

pytestmark = [pytest.mark.fuzz, pytest.mark.filterwarnings("ignore::stilltrue.StilltrueWarning")]
seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck)
)


def soup(words, *more):
    """Texts made of a format's own pieces, which reach further into a parser than random characters."""
    return st.lists(st.sampled_from([*words.split(), *more, "\n", " ", "a", "é"]), max_size=24).map("".join)


YAML = soup(
    "memory: share: checks: mode: auto: kind: id: citations: scope: - ? : [ ] { } , &a *a "
    "!!int !!set << | > ' \" # 1 0x .inf null true --- ...",
    ": ",
    "\n  ",
    "\t",
    "\xa0",
    "\x00",
)
MARKDOWN = soup(
    "` ``` [ ] ( ) | * < > <!-- --> @ / : . \\ a.py b() %00 --- === &#0; |-|",
    "- ",
    "# ",
    "1. ",
    "\n  ",
    "\n\n",
    "[a]: ",
    "\t",
    "\xa0",
    "\x0c",
    "\u2028",
)
WORDS = st.text("abc", min_size=1, max_size=3)
PATHS = st.lists(WORDS, min_size=1, max_size=4).map("/".join)
AWKWARD = st.text(max_size=12) | st.sampled_from(["Null", "inf", "NaN", "e5", "a:b", "a #b", "a\xa0b", "1_0"])


@seeded
@given(
    st.text(st.characters(min_codepoint=32, codec="utf-8", exclude_characters="\ufeff") | st.just("\n")),
    st.sampled_from(["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_a_text_is_the_same_however_it_is_saved(text, encoding, line_end):
    data = f"\ufeff{text}".replace("\n", line_end).encode(encoding)
    assert textfile.strict(data, 2**20, "a") == textfile.source(data) == text


@seeded
@given(
    st.recursive(
        st.none()
        | st.booleans()
        | st.integers(-(2**62), 2**62)
        | st.text(st.characters(max_codepoint=0xD7FF)),
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
        max_leaves=6,
    )
)
def test_json_is_yaml(value):
    assert yamltext.load(json.dumps({"a": value})) == {"a": value}


@seeded
@given(YAML)
def test_settings_are_read_or_refused_in_one_line_that_names_the_file(text):
    try:
        config.parsed(text, "config.yaml")
    except InputError as error:
        assert re.fullmatch("config.yaml: .+", str(error))


@seeded
@given(YAML, MARKDOWN)
def test_a_fact_is_refused_or_has_storable_content(front, body):
    with suppress(InputError):
        content = facts.parse(f"---\n{front}\n---\n{body}").content
        assert drafts.checked(content, cited=False) == content


@seeded
@given(MARKDOWN | AWKWARD, AWKWARD, AWKWARD, st.lists(PATHS, max_size=2))
def test_a_promoted_fact_reads_back_as_it_was_written(text, subject, reason, scope):
    try:
        content = drafts.checked(Content(text, "decision", subject, reason, tuple(scope)), cited=False)
    except InputError:
        assume(False)
    origin = Origin("Test", "claude", "")
    fact = facts.parse(facts.render("1e" + "0" * 14, content, origin, ()))
    assert (fact.id, fact.content, fact.origin) == ("1e" + "0" * 14, content, origin)


@seeded
@given(
    st.lists(st.sampled_from(["**", "*", "a*", "?", "[ab]", "{a,bc}", "a"]), min_size=2, max_size=4), PATHS
)
def test_a_glob_matches_what_its_regular_expression_does(steps, path):
    spelled = {"**": "([^/]+/)*", "*": "[^/]+/", "a*": "a[^/]*/", "?": "[^/]/", "{a,bc}": "(a|bc)/"}
    pattern = "".join(spelled.get(step, f"{step}/") for step in steps)
    assert globs.matches("/".join(steps), path) == bool(re.match(pattern, f"{path}/"))


@seeded
@given(soup("* ** ? [ ] { } , / \\ . .. ! ~ -"), PATHS)
def test_a_clean_glob_stays_as_it_is(glob, path):
    try:
        cleaned = globs.clean(glob)
    except InputError:
        return
    assert globs.clean(cleaned) == cleaned
    assert globs.matches(cleaned, path) in (True, False)


def test_a_citation_is_refused_or_holds(repo):
    repo.write("a.py", "def a():\n    return 1\n")
    repo.write("Makefile", "a:\n\ttrue\n")
    repo.write("requirements.txt", "a==1\n")
    checkout = repo.memory._tiers.workspace.checkout
    kinds = st.sampled_from(["", "a.py", "a.py::", "exists:", "dep:", "make:", "present:*::", "absent:*::"])
    rest = soup(": :: #L 0 1 2 - / .. . \\ ( ) [ ] { } * ? + ~ (?x) (?P< \\p{ a.py 99999999999", "\x00")

    with repo.memory._tiers.workspace.citations.checker() as checker:

        @seeded
        @given(kinds, rest)
        def check(kind, text):
            try:
                target = Target.parse(kind + text, checkout, checkout.root)
                anchor = checker.make(target)
            except InputError:
                return
            assert not target.path.startswith("/") and ".." not in target.path.split("/")
            assert checker.check(anchor).status == "valid"

        check()


@seeded
@given(
    st.sampled_from(["a.md", "Makefile", "a.txt", "a.yaml", "a.json", "a.toml"]),
    MARKDOWN | YAML | soup('a: = := endef ifeq \\ # " [a] 1', "\t", "define a"),
)
def test_symbols_lie_in_their_file_and_line_ends_do_not_count(path, text):
    unix, windows = (Document(File(path, each.encode())) for each in (text, text.replace("\n", "\r\n")))
    assume(unix.text is not None)
    for view in ("code", "text"):
        if stream := unix.view(view):
            assert stream.tokens == windows.view(view).tokens
            assert stream.unmatched(stream.whole) == (0, 0)
            for symbol in stream.symbols:
                start, end = stream.lines(symbol.span)
                assert 1 <= start <= end <= len(unix.lines) + 1


@seeded
@given(
    st.sampled_from([name.replace("[-_]", "-").replace("*", "a") for name in manifests._BY_PATTERN]),
    soup('{ } [ ] " : , = ( ) < > / @ => 1 "a" require replace gem dependencies packages version'),
)
def test_a_manifest_gives_sorted_versions_or_is_malformed(path, text):
    with contextlib.suppress(Unfollowable):
        # Every file that the manifest could lead to has the same text.
        followed = manifests.follow(Project(lambda _: text, lambda: [path]), f"sub/{path}", "a")
        assert followed == sorted(set(followed)) and all(each.value for each in followed)
    if not manifests.is_manifest(path):
        return
    try:
        found = manifests.versions(path, text, "a")
    except ValueError as error:
        assert str(error) == f"{path} is malformed"
    else:
        assert found == tuple(sorted(set(found))) and all(found)


@seeded
@given(st.lists(st.lists(WORDS, min_size=1, max_size=3), max_size=5), st.sampled_from(["-", "*", "1.", "•"]))
def test_every_list_item_is_imported_however_it_is_wrapped(items, bullet):
    text = "".join(f"{bullet} " + " \n   ".join(words) + "\n" for words in items)
    assert [row.data["text"] for row in importing.read_rows(text, "a.md")] == [
        " ".join(words) for words in items
    ]


@seeded
@given(
    st.sampled_from(["a.md", "a.jsonl"]),
    MARKDOWN | soup('{ } [ ] "memories" "text" : , 1 null'),
)
def test_an_import_gives_rows_on_its_own_lines_or_names_the_file(name, text):
    try:
        assert all(1 <= row.line <= text.count("\n") + 1 for row in importing.read_rows(text, name))
    except InputError as error:
        assert str(error).startswith(name)


@seeded
@given(YAML, MARKDOWN)
def test_the_body_of_an_instruction_file_starts_on_the_line_given(front, body):
    text = f"---\n{front}\n---\n{body}"
    document = frontmatter.parse(text)
    assert document.body == "\n".join(text.split("\n")[document.body_line - 1 :])
    for key in document.fields:
        assert all(1 < line < document.body_line for line, _ in document.items(key))
        assert "\n" not in document.text(key)


@seeded
@given(MARKDOWN)
def test_mentions_are_on_lines_of_the_text_and_blanking_keeps_offsets(text):
    assert len(mentions.without_code(text)) == len(text)
    for line, path, symbol in mentions.mentions(text):
        assert 1 <= line <= text.count("\n") + 1 and (path or symbol)


AROUND = soup("password token = : \" ' @ . ssh -p ... :// + 1 4111 Bearer", "\u200b", "\uff21")


@seeded
@given(AROUND, AROUND)
def test_a_token_is_masked_whatever_surrounds_it_and_the_lines_stay(before, after):
    secret = "aB3" * 12
    text = f"{before} ghp_{secret} {after}"
    masked = screen.mask(text)
    assert screen.find(text) and secret not in masked
    assert masked.count("\n") == text.count("\n")
    assert (screen.mask(before) == before) == (screen.find(before) is None)
