"""Files are hashed again only once they have changed."""

import os

from stilltrue.git import Checkout
from stilltrue.git.changes import Changes


def test_an_untracked_file_is_hashed_once_and_again_after_a_change_that_hides_its_time(repo, monkeypatch):
    repo.write("a.txt", "one"), repo.write("b.txt", "two")
    checkout, hashed, blobs = Checkout.find(str(repo.path)), [], Changes._blobs
    monkeypatch.setattr(Changes, "_blobs", lambda self, files: hashed.append(files) or blobs(self, files))
    # A file counts as unchanged only once the file system's clock has moved on.
    for _ in range(200):
        hashed.clear()
        before = Changes(checkout).uncommitted
        if not hashed:
            break
    assert hashed == []
    was = (repo.path / "a.txt").stat()
    repo.write("a.txt", "six"), os.utime(repo.path / "a.txt", ns=(was.st_atime_ns, was.st_mtime_ns))
    after = Changes(checkout).uncommitted
    assert (hashed, after["b.txt"]) == ([["a.txt"]], before["b.txt"])
    assert after["a.txt"][1].endswith(repo.git("hash-object", "a.txt").strip())
