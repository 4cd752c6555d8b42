"""A long pass keeps few files, and still parses each once."""

import gc
import os
import weakref
from collections import Counter

import pytest

from stilltrue.citations import kept
from stilltrue.citations.cache import ResultCache
from stilltrue.citations.documents import Document
from stilltrue.citations.evidence import statements
from stilltrue.citations.files import Files
from stilltrue.citations.shelf import Shelf
from stilltrue.git import Checkout, File, WorkTree

PATHS = [f"m{n}.py" for n in range(4)]


@pytest.fixture
def parses(monkeypatch):
    counts, parse = Counter(), Document._parse
    monkeypatch.setattr(Document, "_parse", lambda self: counts.update([self.path]) or parse(self))
    return counts


@pytest.fixture
def files(repo, monkeypatch):
    monkeypatch.setattr(kept, "MAX_BYTES", 1000)
    monkeypatch.setattr(gc, "collect", lambda: None)
    for n, path in enumerate(PATHS):
        repo.write(path, f"# Number {n}.\ndef f{n}(x: int):\n    return x + {n}\n")
    return Files(WorkTree(Checkout.find(str(repo.path))), ResultCache(str(repo.state / "unused.db")))


def read(document):
    code = document.view("code")
    own = [each.tokens for each in statements.in_file(document)]
    return code.tokens, code.starts, code.symbols, code.annotations, own, document.view("comments").tokens


def test_a_file_that_was_put_away_is_freed_and_comes_back_the_same_without_a_parse(files, parses):
    oldest = weakref.ref(files.document(PATHS[0]))
    first = [read(files.document(path)) for path in PATHS]
    assert oldest() is None
    assert [read(files.document(path)) for path in PATHS] == first
    assert parses == dict.fromkeys(PATHS, 1)


def test_a_file_that_a_check_still_holds_is_never_read_a_second_time(files):
    held = files.document(PATHS[0])
    for path in PATHS:
        read(files.document(path))
    assert files.document(PATHS[0]) is held


def test_earlier_versions_are_put_away_too(repo, files, parses):
    repo.commit()
    blob = repo.git("rev-parse", f"HEAD:{PATHS[0]}").strip()
    repo.write(PATHS[0], "def other(): pass\n")
    earlier, first = weakref.ref(files.earlier(PATHS[0], blob)), read(files.earlier(PATHS[0], blob))
    assert first not in [read(files.document(path)) for path in PATHS] and earlier() is None
    assert read(files.earlier(PATHS[0], blob)) == first and parses[PATHS[0]] == 2


def test_statements_are_freed_without_the_collector(files):
    statement = weakref.ref(statements.in_file(files.document(PATHS[0]))[-1])
    read(files.document(PATHS[1]))
    files.document(PATHS[1])
    assert statement()
    files.release()
    assert not statement()


def test_a_file_that_is_saved_while_it_is_put_away_is_parsed_again_and_known_to_differ(repo, files):
    files.tree.blob(PATHS[0])
    for path in PATHS:
        read(files.document(path))
    repo.write(PATHS[0], "def other(): pass\n")
    assert files.document(PATHS[0]).symbols("other")
    for path in PATHS[1:]:
        read(files.document(path))
    files.keep(b"edited", {"a": 1}, PATHS[:2])
    files.keep(b"unedited", {"a": 1}, PATHS[1:])
    assert not files.results.get(b"edited") and files.results.get(b"unedited")


def test_a_copy_of_a_file_needs_no_parse_and_has_statements_of_its_own(repo, files, parses):
    repo.write("copy.py", (repo.path / PATHS[0]).read_text())
    original = files.document(PATHS[0])
    assert read(original) == read(copy := files.document("copy.py")) and parses == {PATHS[0]: 1}
    assert statements.in_file(copy)[0] is not statements.in_file(original)[0]


def test_a_shelf_is_shared_by_content_and_language_and_has_no_name():
    one = Shelf()
    other = Shelf(os.dup(one.descriptor))
    document = Document(File("a.py", b"x = 1\n"))
    assert other.get(document) is None
    one.put(document, document._parsed)
    assert (
        other.get(Document(File("b.py", b"x = 1\n"))).streams["code"].tokens == document.view("code").tokens
    )
    assert other.get(Document(File("a.js", b"x = 1\n"))) is None
    assert os.fstat(one.descriptor).st_nlink == 0


def test_an_entry_that_was_cut_short_is_never_used():
    shelf = Shelf()
    first, second = Document(File("a.py", b"x = 1\n")), Document(File("b.py", b"y = 2\n"))
    shelf.put(first, first._parsed)
    os.ftruncate(shelf.descriptor, os.fstat(shelf.descriptor).st_size - 5)
    assert shelf.get(first) is None
    shelf.put(second, second._parsed)
    assert shelf.get(first) is None


def test_a_file_that_has_no_statements_is_freed_as_soon_as_it_is_put_away(files):
    stream = weakref.ref(files.document(PATHS[0]).view("code"))
    files.document(PATHS[1]).view("code")
    files.document(PATHS[1])
    assert not stream()
