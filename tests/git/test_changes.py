import os
import random
import shutil

import pytest

from stilltrue.git import Checkout, stamps
from stilltrue.git.changes import Changes

NAMES = ("a", "a.b", "a b", "é\n", "-x")


@pytest.mark.parametrize("seed", range(4))
def test_the_id_of_the_work_tree_is_the_one_that_git_gives_it(repo, seed):
    choose = random.Random(seed)
    for _ in range(6):
        for _ in range(5):
            path = repo.path.joinpath(*choose.choices(NAMES, k=choose.randint(1, 3)))
            for each in (path, *path.parents[:2]):
                if each.is_symlink() or each.is_file():
                    each.unlink()
            shutil.rmtree(path, ignore_errors=True)
            path.parent.mkdir(parents=True, exist_ok=True)
            if (kind := choose.random()) < 0.6:
                path.write_text(str(kind)), path.chmod(choose.choice((0o644, 0o755)))
            elif kind < 0.7:
                os.symlink("nowhere", path)
            if choose.random() < 0.3:
                repo.git("add", "-A")
        ours = Changes(Checkout.find(str(repo.path))).tree_id()
        repo.commit()
        assert ours == repo.git("rev-parse", "HEAD^{tree}").strip()


def test_a_kept_hash_ends_with_an_edit_of_nested_attributes(repo, monkeypatch):
    monkeypatch.setattr(stamps, "_is_newer", lambda *_: False)
    (repo.path / "web/css").mkdir(parents=True)
    (repo.path / "web/css/a.txt").write_bytes(b"one\r\ntwo\r\n")
    found = []
    for rule in (None, "*.txt text\n", "*.txt -text\n"):
        if rule:
            (repo.path / "web/.gitattributes").write_text(rule)
        _, content = Changes(Checkout.find(str(repo.path))).uncommitted["web/css/a.txt"]
        found.append(content)
        assert content.split()[1] == repo.git("hash-object", "web/css/a.txt").strip()
    assert found[0] == found[2] != found[1]
