"""Writing a remote's branch with no checkout, against real repositories."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from stilltrue import InputError, OutsideError
from stilltrue.base import sqlite
from stilltrue.git import Checkout, network
from stilltrue.git.branch import FILE_MODE, RemoteBranch, TreeEntry, require_remote

REF, LOCAL_REF = "refs/heads/data", "refs/stilltrue-test"


def branch_of(clone):
    checkout = Checkout.find(str(clone.path))
    return RemoteBranch(checkout, checkout.config(), "origin", REF, LOCAL_REF, 60)


def commit(branch, text, parent=""):
    tree = branch.write_tree({"file": TreeEntry(FILE_MODE, branch.write_blob(text.encode()))})
    return branch.commit(tree, parent, text)


def push_history(branch, *texts):
    commits = [""]
    for text in texts:
        commits.append(commit(branch, text, commits[-1]))
    assert branch.push(commits[-1]) == ""
    return commits[1:]


def tip(clone, ref):
    return clone.git("rev-parse", ref).strip()


def test_what_one_clone_pushes_another_fetches_and_no_other_ref_changes(repo, other):
    refs = other.git("for-each-ref", "--format=%(refname)").split()
    assert not branch_of(other).fetch("fetch")
    push_history(branch_of(repo), "one", "two")
    assert branch_of(other).fetch("fetch")
    assert other.git("show", f"{LOCAL_REF}:file") == "two"
    assert other.git("log", "--format=%an %s", LOCAL_REF) == "Test two\nTest one\n"
    assert other.git("for-each-ref", "--format=%(refname)").split() == [*refs, LOCAL_REF]


def test_blobs_are_stored_exactly_whether_alone_or_together(repo, team):
    repo.git("config", "core.autocrlf", "true")
    branch, files = branch_of(repo), {"a": b"one\r\n", "b": b""}
    oids = branch.write_blobs(files)
    assert oids == {name: branch.write_blob(data) for name, data in files.items()}
    assert repo.git("cat-file", "-s", oids["a"]) == "5\n"
    assert branch.write_blobs({}) == {}


@pytest.mark.parametrize("forced", [False, True])
def test_one_of_several_racing_pushes_wins_and_the_rest_are_told_of_a_race(repo, team, forced):
    (first,) = push_history(branch_of(repo), "first")
    branches, barrier = [branch_of(team.clone(f"clone{n}")) for n in range(3)], Barrier(3, timeout=60)

    def write(number):
        new = commit(branches[number], f"from {number}", first)
        barrier.wait()
        return new, branches[number].push(new, replacing=first if forced else None)

    with ThreadPoolExecutor(3) as pool:
        problems = dict(pool.map(write, range(3)))
    assert problems.pop(tip(team.origin, REF)) == ""
    assert [network.is_race(problem) for problem in problems.values()] == [True, True]


def test_history_is_replaced_only_by_a_push_that_names_the_tip(repo, team):
    branch = branch_of(repo)
    first, second = push_history(branch, "one", "two")
    orphan = commit(branch, "orphan")
    for replacing in (None, "", first):
        assert branch.push(orphan, replacing=replacing)
        assert tip(team.origin, REF) == second
    assert branch.push(orphan, replacing=second) == ""
    assert tip(team.origin, REF) == orphan


def test_a_fetch_is_repeated_when_another_git_takes_the_ref_from_under_it(repo, other, tmp_path):
    (first,) = push_history(branch_of(repo), "one")
    log = tmp_path / "fetches"
    rival = f"echo >> {log}; [ $(wc -l < {log}) -gt 1 ] || touch {other.path}/.git/{LOCAL_REF}.lock"
    other.git("config", "remote.origin.uploadpack", f"{rival}; git-upload-pack")
    assert branch_of(other).fetch("fetch")
    assert (tip(other, LOCAL_REF), log.read_text()) == (first, "\n\n")


def test_a_fetch_that_always_loses_gives_up(repo, other):
    push_history(branch_of(repo), "one")
    other.git(
        "config", "remote.origin.uploadpack", f"touch {other.path}/.git/{LOCAL_REF}.lock; git-upload-pack"
    )
    with pytest.raises(OutsideError, match="cannot pull from origin: cannot lock ref"):
        branch_of(other).fetch("pull")


@pytest.mark.parametrize(
    ("options", "shallow", "count"), [(["--depth=1"], True, 1), (["--depth=1"], False, 3), ([], True, 3)]
)
def test_history_is_left_out_only_on_request_and_in_a_shallow_clone(repo, team, options, shallow, count):
    clone = team.clone("clone", *options)
    push_history(branch_of(repo), "one", "two", "three")
    branch_of(clone).fetch("fetch", shallow=shallow)
    assert int(clone.git("rev-list", "--count", LOCAL_REF)) == count


def test_a_failure_on_a_full_disk_says_so(repo, team, monkeypatch):
    branch = branch_of(repo)
    team.hook("pre-receive", "exit 1")
    monkeypatch.setattr(sqlite, "is_full", lambda folder: folder == str(team.origin.path))
    assert network.is_disk_full(branch.push(commit(branch, "one")))
    monkeypatch.setattr(sqlite, "is_full", lambda folder: True)
    with pytest.raises(OutsideError, match="cannot commit: No space left"):
        branch.commit("1" * 40, "", "The tree was never written")
    repo.git("config", "remote.origin.uploadpack", "false")
    with pytest.raises(OutsideError, match="cannot fetch from origin: No space left"):
        branch.fetch("fetch")


@pytest.mark.parametrize("name", ["absent", "-origin", "../elsewhere.git"])
def test_only_the_name_of_a_remote_is_accepted(name):
    with pytest.raises(InputError, match="no remote"):
        require_remote({"remote.origin.url": "a", "remote.-origin.url": "b"}, name)


def test_the_package_that_hooks_load_leaves_the_writer_out():
    unwanted = {"stilltrue.git.branch", "stilltrue.git.network"}
    code = f"import sys, stilltrue.git; assert not {unwanted} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
