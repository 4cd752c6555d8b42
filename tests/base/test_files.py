import pytest

from stilltrue.base import files


@pytest.fixture
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("files")


@pytest.mark.posix
def test_a_write_replaces_the_file_and_not_what_is_linked_to_it(folder):
    (folder / "a").write_bytes(b"old")
    (folder / "link").hardlink_to(folder / "a")
    files.write(str(folder / "a"), b"new", private=True)
    assert {each.name: each.read_bytes() for each in folder.iterdir()} == {"a": b"new", "link": b"old"}
    assert (folder / "a").stat().st_mode & 0o777 == 0o600


@pytest.mark.symlinks
def test_a_stamp_changes_with_what_a_link_leads_to(folder):
    (folder / "link").symlink_to("a")
    seen = {files.stamp(str(folder), ["link"])}
    for text in ("one", "three"):
        (folder / "a").write_text(text)
        seen.add(files.stamp(str(folder), ["link"]))
    assert len(seen) == 3 and files.stamp(str(folder), ["link"]) in seen


def test_a_write_that_fails_leaves_no_draft(folder):
    (folder / "a").mkdir()
    with pytest.raises((IsADirectoryError, PermissionError)):
        files.write(str(folder / "a"), b"new")
    assert [each.name for each in folder.iterdir()] == ["a"]
