"""Saving long tool output, and reading it back."""

import os
import re
import time
from types import SimpleNamespace

import pytest

from stilltrue.context import outputs
from stilltrue.errors import InputError

TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hJ3kL6"
KEY_LINE = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"
KEY = "-----BEGIN " + "PRIVATE KEY-----\n" + f"{KEY_LINE}\n" * 40 + "-----END " + "PRIVATE KEY-----\n"


def log(count, **replaced):
    return "".join(replaced.get(f"at{n}", f"step {n} went well") + "\n" for n in range(1, count + 1))


class Saved:
    def __init__(self, folder, text):
        self.folder = folder
        self.preview = outputs.save(str(folder), text)
        self.handle = re.search(r"saved as (\w+)", self.preview)[1]

    def read(self, **options):
        return outputs.read(str(self.folder), self.handle, **options)

    def pages(self, **options):
        start = 1
        while start:
            page = self.read(start=start, **options)
            yield page
            more = re.search(r"go on with start (\d+)\]\n\Z", page)
            start = more and int(more[1])

    @property
    def file(self):
        (file,) = self.folder.glob(f"{self.handle}*")
        return file

    def idle(self, days):
        os.utime(self.file, (time.time() - days * 86_400,) * 2)


@pytest.fixture
def save(tmp_path):
    return lambda text: Saved(tmp_path / "state/outputs", text)


def test_the_preview_has_size_head_errors_tail_and_how_to_go_on(save):
    saved = save(log(3000, at1500="\x1b[31mValueError\x1b[0m: no such card"))
    assert saved.preview.startswith("[stilltrue:")
    for part in ("3,000 lines", "\nstep 1 went", "\n1500: ValueError: no such card\n", "step 3000 went"):
        assert part in saved.preview
    assert f"stilltrue output {saved.handle} --search TEXT" in saved.preview
    assert saved.read(start=1500, lines=1).startswith("1500: ValueError")


def test_of_many_errors_the_first_and_the_last_are_shown(save):
    preview = save(log(3000, **{f"at{n}": f"FAILED case {n}" for n in range(1000, 2000)})).preview
    assert "8 of 1,000 lines with errors" in preview
    assert "1000: FAILED case 1000" in preview
    assert "1999: FAILED case 1999" in preview


def test_names_and_clean_totals_are_not_errors(save):
    assert "with errors" not in save("test_error PASSED\nsrc/error.py ok\n3 passed, 0 failed\n" * 900).preview


@pytest.mark.parametrize(
    "text",
    ["x" * 400_000, "an error " * 9000, "\n" * 50_000, "\0\U000e0001 error \ud800" * 5000, ""],
    ids=["one line", "errors", "blank", "unprintable", "empty"],
)
def test_previews_and_pages_are_bounded(save, text):
    saved = save(text)
    assert len(saved.preview) < 3200
    for page in (saved.read(lines=10**6), saved.read(lines=10**6, search="r")):
        assert len(page) < 8200
        page.encode()


def test_paging_reaches_every_part_of_every_line(save):
    text = "first\n\n" + ",".join(map(str, range(9000))) + "\n" + "y" * 500 + "\nlast"
    rows = re.findall(r"(?m)^\d+([:+]) (.*)", "".join(save(text).pages()))
    assert "".join("\n" * (mark == ":") + row for mark, row in rows) == f"\n{text}"


def test_search_is_plain_text_in_any_case_and_can_be_continued(save):
    saved = save(log(3000, at7="a.b(1)", at900="A.B(2)", at901="axb(", at2000="a.b(3)"))
    assert list(saved.pages(search="a.b(", lines=2)) == [
        "7: a.b(1)\n900: A.B(2)\n[stilltrue: 1 more matching lines; go on with start 2000]\n",
        "2000: a.b(3)\n[stilltrue: no more matching lines]\n",
    ]
    assert "no line from 1 on" in saved.read(search="absent")


def test_search_finds_a_word_where_a_long_line_is_divided(save):
    assert re.match(r"2: ….*needle.*…\n", save("x " * 498 + "needle" + " x" * 9000).read(search="needle"))


@pytest.mark.parametrize("count", [2000, pytest.param(20_000, marks=pytest.mark.posix)])
def test_secrets_are_masked_in_the_preview_the_pages_and_the_file(save, count):
    saved = save(log(count, at1=f"using {TOKEN}", at1000=f"error: {TOKEN} was refused") + KEY)
    assert "error: [redacted] was refused" in saved.preview
    assert ("1000: error" in saved.preview) == (count == 2000)
    assert not any(TOKEN in file.read_text() for file in saved.folder.glob("*.txt"))
    assert "no line" in saved.read(search=TOKEN[:12])
    for text in (saved.preview, saved.read(), saved.read(start=count + 20), saved.file.read_text()):
        assert TOKEN[4:16] not in text
        assert KEY_LINE[:16] not in text


@pytest.mark.parametrize("shift", [0, 50, 100])
def test_the_preview_of_output_that_is_masked_later_has_no_part_of_a_key(monkeypatch, tmp_path, shift):
    monkeypatch.setattr(outputs, "_keep_later", lambda *_: None)
    keys = KEY.replace("-----END", f"{KEY_LINE}error\n-----END") * 20
    middle = f"error: {TOKEN} in the middle\n{log(1500)}{keys}"
    preview = outputs.save(str(tmp_path), log(5000) + middle + log(5000) + keys + log(1000 + shift))
    assert "error: [redacted] in the middle" in preview
    assert KEY_LINE[:16] not in preview and TOKEN[4:16] not in preview


def test_output_that_was_saved_in_clear_is_masked_by_pruning_and_keeps_its_age(save):
    saved = save(log(10))
    old = saved.file.rename(saved.file.with_suffix(".unmasked"))
    old.write_text(f"using {TOKEN}\n")
    saved.idle(3)
    used = old.stat().st_mtime
    (saved.folder / "0123abcd.unmasked.89abcdef").write_text(TOKEN)
    outputs.prune(str(saved.folder))
    assert [(file.read_text(), file.stat().st_mtime) for file in saved.folder.iterdir()] == [
        ("using [redacted]\n", pytest.approx(used, abs=1))
    ]
    assert saved.read().startswith("1: using [redacted]")


@pytest.mark.parametrize("shift", range(-20, 60, 20))
def test_a_secret_is_masked_where_enormous_output_is_cut(save, monkeypatch, shift):
    monkeypatch.setattr(outputs, "MAX_CHARACTERS", 40_000)
    coloured = f" {TOKEN[:9]}\x1b[0m{TOKEN[9:]} "
    end = "." * (4000 - shift) + coloured + "." * 15_958 + coloured
    text = save(end + "." * 30_000 + end[::-1].replace(coloured[::-1], coloured)).file.read_text()
    assert "were not saved" in text
    assert not any(TOKEN[at : at + 6] in text for at in range(len(TOKEN) - 5))


@pytest.mark.posix
def test_the_file_and_its_folders_are_private(save):
    file = save(log(10)).file
    assert [path.stat().st_mode & 0o777 for path in (file, *file.parents[:2])] == [0o600, 0o700, 0o700]


@pytest.mark.parametrize("handle", ["", "../notes", "notes", "0123abcd/../notes", "0123abcd\0"])
def test_a_handle_cannot_name_another_file(save, handle):
    folder = save(log(10)).folder
    for each in (folder, folder.parent):
        (each / "notes.txt").write_text("private")
    with pytest.raises(InputError, match="8 hexadecimal digits"):
        outputs.read(str(folder), handle)


def test_a_link_is_not_followed(save, tmp_path):
    saved = save(log(10))
    (tmp_path / "notes").write_text("private")
    (saved.folder / "0123abcd.txt").symlink_to(tmp_path / "notes")
    with pytest.raises(InputError, match="no saved output"):
        outputs.read(str(saved.folder), "0123abcd")


def test_an_unknown_handle_says_what_to_do_and_creates_nothing(tmp_path):
    with pytest.raises(InputError, match="run the command again"):
        outputs.read(str(tmp_path / "outputs"), "0123abcd")
    assert not (tmp_path / "outputs").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [({"start": 0}, "at least 1"), ({"lines": 0}, "at least 1"), ({"start": 11}, "10")],
)
def test_a_page_that_cannot_exist_is_refused(save, options, message):
    with pytest.raises(InputError, match=message):
        save(log(10)).read(**options)


def test_output_expires_when_idle_and_reading_keeps_it(save, on_day):
    used, idle = save("used"), save("idle")
    used.idle(6)
    idle.idle(8)
    used.read()
    assert list(used.folder.iterdir()) == [used.file]
    on_day(6)
    used.read()
    on_day(8)
    with pytest.raises(InputError, match="7 idle days"):
        used.read()


@pytest.mark.parametrize(("limit", "value"), [("MAX_FOLDER_BYTES", 2500), ("MAX_FILES", 2)])
def test_the_least_recently_used_output_makes_room(save, monkeypatch, limit, value):
    monkeypatch.setattr(outputs, limit, value)
    first, second = save("a" * 1000), save("b" * 1000)
    first.idle(1)
    second.idle(2)
    third = save("c" * 1000)
    assert set(third.folder.iterdir()) == {first.file, third.file}


def test_an_enormous_output_keeps_both_ends_and_says_so(save, monkeypatch):
    monkeypatch.setattr(outputs, "MAX_CHARACTERS", 100_000)
    monkeypatch.setattr(outputs, "MAX_MASKED_AT_ONCE", 10**7)
    saved = save(log(20_000))
    assert saved.file.stat().st_size < 100_000
    assert "step 20000 went" in saved.preview
    assert "were not saved" in saved.read(search="stilltrue")


def test_the_preview_of_very_long_output_has_its_ends_however_many_colours_it_has(save):
    dots = "\x1b[32m.\x1b[0m" * 79 + "\n"
    preview = save(f"collected all\n{dots * 400}FAILED case 7\n1 failed in 9s\n").preview
    for part in ("collected all", "FAILED case 7", "1 failed in 9s"):
        assert part in preview


@pytest.mark.posix
def test_very_long_output_gets_no_preview_where_the_disk_has_no_room_for_it(tmp_path, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=4096))
    with pytest.raises(OSError, match="no room"):
        outputs.save(str(tmp_path / "outputs"), "x" * (outputs.MAX_MASKED_AT_ONCE + 1))
    assert not list((tmp_path / "outputs").iterdir())
