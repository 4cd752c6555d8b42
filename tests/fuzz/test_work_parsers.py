"""Sheets, dates and numbers; merging; workflow files; archives under the screen."""

import bz2
import gzip
import io
import json
import lzma
import re
import tarfile
import zipfile
from collections import Counter
from contextlib import suppress
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stilltrue.errors import InputError
from stilltrue.git import Checkout
from stilltrue.work.folders import merging, rules, stores
from stilltrue.work.folders.disk import SkippedFile
from stilltrue.work.folders.model import FolderStore
from stilltrue.work.series import columns, importing
from stilltrue.work.series.model import MAX_VALUE, TIMES, iso, micros
from stilltrue.work.state import events

from .seeding import seeded

pytestmark = pytest.mark.fuzz

TOKEN = b"ghp_" + b"a1B2c3D4e5F6" * 3
floats = st.floats(-MAX_VALUE, MAX_VALUE)
moments = st.datetimes(datetime(1969, 1, 1), datetime(2068, 1, 1)).map(lambda at: at.replace(microsecond=0))
values = st.recursive(
    st.sampled_from([None, True, 1, 2, 1.5, "1", "é\n"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["a", "b", "id"]), inner),
    max_leaves=6,
)


def soup(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=20).map("".join)


@pytest.fixture
def points(tmp_path):
    def read(text, encoding="utf-8", order="", decimal=""):
        (tmp_path / "sheet").write_bytes(text.encode(encoding))
        return importing.read(str(tmp_path / "sheet"), "sheet", importing.Choices("", "", order, decimal))[0]

    return read


@seeded
@given(st.lists(st.tuples(st.integers(TIMES.start, TIMES.stop - 1), floats), min_size=1, max_size=4))
def test_an_export_is_read_back_exactly(points, samples):
    rows = [(iso(at), columns.spelled(value)) for at, value in samples]
    assert points("date,value\n" + "".join(f"{at},{value}\n" for at, value in rows)) == samples
    assert points("".join(f'{{"date": "{at}", "value": {value}}}\n' for at, value in rows)) == samples


@seeded
@given(
    st.lists(st.tuples(moments, st.integers(-(10**9), 10**9)), min_size=1, max_size=4),
    st.sampled_from(["%d/%m/%Y %H:%M:%S", "%m/%d/%y %I:%M:%S %p", "%d.%m.%Y %H:%M:%S", "%d %b %Y %H:%M:%S"]),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.integers(0, 3),
    st.sampled_from(",;\t|"),
    st.sampled_from(["", "Café report\r\n\r\n"]),
    st.sampled_from(["utf-8-sig", "utf-16", "cp1252"]),
)
def test_a_spreadsheet_is_read_rightly_or_called_ambiguous(
    points, samples, form, marks, places, separator, title, encoding
):
    shown = str.maketrans(",.", marks)
    rows = [(at.strftime(form), f"{n / 10**places:,.{places}f}".translate(shown)) for at, n in samples]
    text = title + "".join(f'"{at}"{separator}"{value}"\r\n' for at, value in [("Date", "Cost"), *rows])
    right = [(micros(at), n / 10**places) for at, n in samples]
    order, decimal = "day-first" if form[1] == "d" else "month-first", "point" if marks[1] == "." else "comma"
    assert points(text, encoding, order, decimal) == right
    try:
        assert points(text, encoding) == right
    except InputError as error:
        assert "ambiguous" in str(error)


@seeded
@given(
    soup(
        *(
            "\n",
            "\n",
            ",",
            ",",
            ";",
            '"',
            " ",
            "sep=",
            "date",
            "value",
            "time",
            "2030-01-31",
            "1/2/30",
            "45000",
        ),
        *(
            "1",
            "1.5",
            "9:30",
            "²",
            "e999",
            "%",
            "total",
            "# ",
            "{",
            "}",
            '"date":',
            "[",
            "\0",
            "jan",
            "\\ud800",
        ),
    )
)
def test_any_sheet_gives_points_in_range_or_a_refusal(points, text):
    for top in ("", "date,value\n2030-01-01,1\n", "sep="):
        with suppress(InputError):
            assert all(at in TIMES and abs(value) <= MAX_VALUE for at, value in points(top + text))


@seeded
@given(soup(*"0123-/.,: T+e$%()'²٣", "2030", "12", "jan", "pm", "Z", "e400", "th", "mon "))
def test_any_cell_is_refused_or_means_what_it_is_written_back_as(text):
    with suppress(InputError):
        assert columns.one_date(iso(at := columns.one_date(text))) == at
    for value in columns.number_meanings(text).values():
        assert value in columns.number_meanings(columns.spelled(value)).values()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x\n" * 2_000_001, "2,000,000 lines"),
        ("2030-01-01" + ",1" * 10**5, "1,000 cells"),
        ("date,value\n" + "a,b\n" * 20_000, "'a' is not a date"),
        ('{"value":' + "[" * 10**5, "nested over 100"),
        ('{"date": "2030-01-01", "value": 1, "value": 2}', "given twice"),
    ],
    ids=range(5),
)
def test_a_sheet_past_a_limit_is_refused(points, text, cause):
    with pytest.raises(InputError, match=cause):
        points(text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [('{"a": 1, "a": 2}', "twice"), ("[" * 10**5, "nested"), ("[1,]", "one JSON value"), ("a", "quotes")],
    ids=range(4),
)
def test_a_checkpoint_that_would_be_misread_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        events.parse_value(text)


def canonical(value):
    return json.dumps(value, sort_keys=True)


def merged(*sides):
    data, clashes = merging.merge_document(*(json.dumps(side).encode() for side in sides))
    return json.loads(data), clashes


@seeded
@given(values, values, values)
def test_merging_json_keeps_what_only_one_side_changed(base, ours, theirs):
    found = merged({"x": base, "y": base}, {"x": ours, "y": base}, {"x": base, "y": theirs})
    assert canonical(found) == canonical([{"x": ours, "y": theirs}, []])
    assert bool(merged(base, ours, theirs)[1]) == bool(merged(base, theirs, ours)[1])
    assert merging.pretty(json.dumps(ours).encode()).decode().strip() == json.dumps(
        ours, indent=2, ensure_ascii=False
    )


@seeded
@given(st.lists(values, max_size=3), st.lists(values, max_size=3))
def test_arrays_keep_the_additions_of_both_sides(ours, theirs):
    ours, theirs = [*ours, 7], [*theirs, ["7"]]
    mine, other, both = (
        Counter(map(canonical, each)) for each in (ours, theirs, merged([], ours, theirs)[0])
    )
    assert both == mine | other


@seeded
@given(*[st.lists(st.sampled_from([b"1\n", b"2\n", b"3\n"]), max_size=4).map(b"".join)] * 3)
def test_appended_rows_all_stay(base, ours, theirs):
    found = merging.merge_rows(base, b"\xef\xbb\xbf" + base + ours, (base + theirs).replace(b"\n", b"\r\n"))
    assert found == base + theirs + ours


@settings(seeded, max_examples=seeded.max_examples // 3)
@given(*[soup("a\n", "b\n", "c\r\n", "\n", "=======\n", "<<<<<<< x\n", "d")] * 3)
def test_merging_text_loses_no_new_line(tmp_path, base, ours, theirs):
    sides = f"ours\n{ours}".encode(), f"{theirs}\ntheirs".encode()
    found = merging.merge(Checkout(str(tmp_path), "", ""), "a.md", {"a.md": base.encode()}, *sides)
    kept = b"\n".join((found.data, *found.copies.values())).splitlines()
    assert set(b"\n".join(sides).splitlines()) - {b"", *base.encode().splitlines()} <= set(kept)


@pytest.mark.parametrize(
    ("name", "sides"),
    [
        ("a.jsonl", [f"1\n{row}".encode("utf-16") for row in ("", "2\n", "3\n")]),
        ("a.json", [b"[" * 101 + item + b"]" * 101 for item in (b"1", b"2", b"3")]),
    ],
)
def test_what_cannot_be_merged_is_kept_whole(name, sides):
    found = merging.merge(None, name, {name: sides[0]}, *sides[1:])
    assert [found.data, *found.copies.values()] == sides[1:]


@seeded
@given(soup("*", "**", "a", "/", "."), soup("a", "b", "/", "."))
def test_a_glob_means_what_it_does_to_gh_aw(glob, name):
    glob = glob[:8]
    pattern = "".join(
        "[^/]*" if part == "*" else ".*" if "*" in part else re.escape(part)
        for part in re.split(r"(\*+)", glob)
    )
    assert rules._matches(glob, name) == bool(re.fullmatch(pattern, name))


def test_a_glob_of_many_stars_ends():
    with pytest.raises(SkippedFile, match="matches none"):
        rules.check_name(FolderStore("a", "repo", globs=("*a**a" * 50 + "b",)), "a" * 250)


@pytest.fixture
def declared(tmp_path):
    def read(text):
        (tmp_path / "w.md").write_text(text)
        source, found = stores.read_workflow(str(tmp_path / "w.md"))
        return [stores.build(kind, keys, source) for kind, keys in found]

    return read


@seeded
@given(
    st.sampled_from(["repo", "cache", "comment"]),
    st.sampled_from(["id", "key", "target", "branch-name", "file-glob", "max-file-size", "scope", "wiki"]),
    soup(*"[]{},:'\"#&*!|>-?. a1/", "\n      ", "${{", "}}", "true", "null"),
)
def test_any_front_matter_gives_usable_stores_or_a_refusal(declared, kind, key, value):
    with suppress(InputError):
        for store in declared(f"---\ntools:\n  {kind}-memory:\n    {key}: {value}\n---\n"):
            assert re.fullmatch(r"[\w-]+", store.id) and ".." not in store.branch and "," not in store.key


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("---\ntools: {}\n", "never ends"),
        ("\n---\na: 1\nb: c: d\n---\n", "line 4"),
        ("---\ntools: {cache-memory: {key: '" + "${{" * 10**5 + "'}}\n---", "is not known here"),
        ("---\n" + "#" * 2**20, "1 MiB"),
    ],
    ids=range(4),
)
def test_a_bad_workflow_is_refused_with_the_cause(declared, text, cause):
    with pytest.raises(InputError, match=cause):
        declared(text)


def zipped(data, count=1, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", method) as archive:
        for number in range(count):
            archive.writestr(zipfile.ZipInfo(str(number)), data, method)
    return packed.getvalue()


def tarred(data):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as bundle:
        (entry := tarfile.TarInfo("inner")).size = len(data)
        bundle.addfile(entry, io.BytesIO(data))
    return packed.getvalue()


def gzipped(data):
    return gzip.compress(data, mtime=0)


packers = st.sampled_from([gzipped, bz2.compress, lambda data: lzma.compress(data, preset=0), zipped, tarred])


@seeded
@given(st.lists(packers, max_size=6), st.sampled_from(["utf-8", "utf-16", "utf-16-le", "utf-16-be"]))
def test_no_packing_hides_a_secret(layers, encoding):
    secret, clean = (f"the {word} here\n".encode(encoding) for word in (TOKEN.decode(), "note"))
    for pack in layers:
        secret, clean = pack(secret), pack(clean)
    with pytest.raises(
        SkippedFile, match="nested" if len(layers) > rules.MAX_ARCHIVE_DEPTH else "seems to contain"
    ):
        rules.check_content("a", secret)
    if len(layers) <= rules.MAX_ARCHIVE_DEPTH:
        rules.check_content("a", clean)


@seeded
@given(packers, st.integers(10, 300), st.integers(0, 255), st.integers(1, 8))
def test_a_damaged_archive_is_read_or_left_out(pack, at, byte, cut):
    data = pack(TOKEN + b" note" * 50)
    with suppress(SkippedFile):
        rules.check_content("a", data[:at] + bytes([byte]) + data[at + 1 :])
    for damaged in (data[:-cut], data + b"junk"):
        with pytest.raises(SkippedFile):
            rules.check_content("a", damaged)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: gzipped(bytes(2**20)) * 101, "100 MiB"),
        (lambda: zipped(b"", 10_001, zipfile.ZIP_STORED), "10,000 files"),
        (lambda: zipped(b"a", 1, zipfile.ZIP_BZIP2), "not deflated"),
    ],
    ids=range(3),
)
def test_an_archive_past_a_limit_is_left_out(make, cause):
    with pytest.raises(SkippedFile, match=cause):
        rules.check_content("a", make())
