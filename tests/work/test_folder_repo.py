import gzip
import io
import json
import os
import runpy
import shutil
import tarfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import stilltrue
from stilltrue import InputError, OutsideError, PartialSaveError, StilltrueWarning
from stilltrue.base import sqlite
from stilltrue.work.folders.repo_memory import StoreBranch

pytestmark = pytest.mark.slow
BRANCH = "memory/notes"
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


class Run:
    """An agent's folder, in a clone."""

    def __init__(self, clone, name):
        self.clone, self.path = clone, clone.path / name

    def restore(self, **options):
        with stilltrue.open(self.clone.path) as opened:
            return opened.folders.restore("notes", dir=self.path, **options)[0]

    def save(self, files=(), **options):
        self.write(files)
        with stilltrue.open(self.clone.path) as opened:
            return opened.folders.save("notes", dir=self.path, **options)[0]

    def save_in_part(self, files=(), **options):
        with pytest.raises(PartialSaveError) as raised:
            self.save(files, **options)
        return raised.value.transfers[0]

    def replace(self, name, text):
        """As an editor does that writes a new file and renames it."""
        self.write({"draft": text})
        (self.path / "draft").replace(self.path / name)

    def write(self, files):
        for name, data in dict(files).items():
            path = f"{self.path.name}/{name}"
            self.clone.remove(path) if data is None else self.clone.write(path, data)

    def files(self):
        found = (each for each in self.path.rglob("*") if each.is_file())
        return {str(each.relative_to(self.path)): each.read_text() for each in found}


@pytest.fixture
def a(team, repo):
    return Run(repo, "a")


@pytest.fixture
def b(team, repo):
    return Run(repo, "b")


@pytest.fixture
def stored(team):
    def read():
        names = team.origin.git("ls-tree", "-rz", "--name-only", BRANCH).split("\0")[:-1]
        return {name: team.origin.git("show", f"{BRANCH}:{name}") for name in names}

    return read


def paths(notes):
    return [note.path for note in notes]


def test_overlapping_runs_merge_and_saving_mid_run_repeats_no_row(a, b, stored):
    a.save({"s.json": '{"done": [1]}', "log.jsonl": "0\n", "old/x.md": "x"})
    b.restore()
    a.save({"s.json": '{"done": [1, 2]}', "log.jsonl": "0\n1\n", "old/x.md": None})
    assert b.save({"s.json": '{"done": [1, 3]}', "log.jsonl": "0\n1\n"}).merged == ("log.jsonl", "s.json")
    assert b.save().written == ()
    b.save({"log.jsonl": "0\n1\n2\n"})
    assert stored() == {"s.json": '{"done": [1, 2, 3]}\n', "log.jsonl": "0\n1\n1\n2\n"}
    assert b.restore().deleted == ("old/x.md",) and b.files() == stored()


def test_racing_saves_of_equal_rows_all_succeed(team, stored):
    runs = [Run(team.clone(f"clone{n}"), "memory") for n in range(3)]
    for run in runs:
        run.clone.git("config", "user.name", "same")
        run.restore()
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda run: run.save({"log.jsonl": "1\n"}), runs))
    assert stored() == {"log.jsonl": "1\n" * 3}


def test_a_conflict_keeps_both_sides_and_says_so(a, b, stored):
    a.save({"n.md": "one\n", "gone.md": "one\n"})
    b.restore()
    a.save({"n.md": "a\n", "gone.md": "changed\n"})
    done = b.save({"n.md": "b\n", "gone.md": None})
    (copy,) = set(done.written) - {"n.md"}
    assert paths(done.conflicts) == ["gone.md", "n.md"] and copy in done.conflicts[1].reason
    assert stored() == {"n.md": "b\n", copy: "a\n", "gone.md": "changed\n"}


def test_what_is_left_out_is_named_and_not_deleted_and_the_rest_is_saved(a, stored, tmp_path):
    before = dict.fromkeys(("big.md", "secret.md", "link.md", "dir/x.md", "other.txt"), "old")
    a.save(before)
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/x.md").write_text("private")
    a.write({"link.md": None, "dir/x.md": None})
    (a.path / "dir").rmdir()
    (a.path / "dir").symlink_to(tmp_path / "outside")
    (a.path / "link.md").symlink_to(tmp_path / "outside/x.md")
    os.mkfifo(a.path / "pipe.md")
    files = {"big.md": "x" * 201, "secret.md": TOKEN, "other.txt": "new", "ok.md": "ok", "sub/deep.md": "x"}
    files |= {"packed.gz": gzip.compress(TOKEN.encode()), f"{TOKEN}.md": "x"}
    done = a.save_in_part(files, globs=["*.md *.gz", "dir/**"], max_file_size=200)
    assert (len(done.left_out), len(done.unsaved)) == (10, 7) and TOKEN not in str(done)
    assert stored() == before | {"ok.md": "ok"}


def test_neither_escapes_nor_archives_hide_a_secret(a, stored):
    def tarred(data):
        with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as bundle:
            (entry := tarfile.TarInfo("inner")).size = len(data)
            bundle.addfile(entry, io.BytesIO(data))
        return packed.getvalue()

    with zipfile.ZipFile(named := io.BytesIO(), "w") as archive:
        archive.writestr(TOKEN, "x")
    hidden = {
        "log.json": json.dumps({"ran": 'password = "Zx9qLm2Vt7Rw4Kp8"'}),
        "named.zip": named.getvalue(),
        "nested.tgz": tarred(gzip.compress(TOKEN.encode())),
        "short.tgz": tarred(b"bob@gmail.com"),
    }
    done = a.save_in_part(hidden | {"ok.json": json.dumps(['C:\\new\t"é"\ud800']), "ok.tgz": tarred(b"fine")})
    assert (paths(done.left_out), done.written) == (list(hidden), ("ok.json", "ok.tgz"))


def test_a_count_or_patch_limit_leaves_the_excess_for_the_next_save(a, stored):
    done = a.save_in_part({"1": "x", "2": "xx", "3": "x" * 50}, max_file_count=1)
    assert paths(done.left_out) == ["2", "3"]
    assert paths(a.save_in_part(max_patch_size=10).left_out) == ["3"] and list(stored()) == ["1", "2"]


def test_a_save_with_no_restore_deletes_nothing_and_repeats_no_row(a, b, stored):
    a.save({"keep.md": "x", "log.jsonl": "0\n1\n"})
    b.save({"log.jsonl": "0\n2\n"})
    assert stored() == {"keep.md": "x", "log.jsonl": "0\n1\n2\n"}


NOTES = {"1.md": "one\n", "2.md": "two\n", "log.jsonl": "0\n"}


def made_anew(run):
    shutil.rmtree(run.path)
    run.path.mkdir()


def emptied(run):
    run.write(dict.fromkeys(run.files()))


@pytest.mark.parametrize("wipe", [made_anew, emptied])
@pytest.mark.parametrize(
    ("refill", "added"),
    [
        ({}, {}),
        ({"1.md": "one\n", "new.md": "x"}, {"new.md": "x"}),
        ({"log.jsonl": "1\n"}, {"log.jsonl": "0\n1\n"}),
    ],
)
def test_a_wiped_folder_takes_nothing_from_its_store(a, stored, wipe, refill, added):
    a.save(NOTES)
    wipe(a)
    with pytest.warns(StilltrueWarning, match="deletes nothing"):
        a.save(refill)
    a.save()
    assert stored() == NOTES | added


@pytest.mark.parametrize("wipe", [made_anew, emptied])
def test_restoring_a_wiped_and_refilled_folder_brings_its_rows_back(a, wipe):
    a.save({"log.jsonl": "0\n"})
    wipe(a)
    a.write({"log.jsonl": "1\n"})
    a.restore()
    assert a.files() == {"log.jsonl": "0\n1\n"}


@pytest.mark.parametrize("wipe", [made_anew, emptied])
@pytest.mark.parametrize("refill", [{}, {"new.md": "y"}])
def test_a_stores_only_file_stays_until_it_is_deleted_on_purpose(a, stored, wipe, refill):
    a.save({"only.md": "x"})
    wipe(a)
    with pytest.warns(StilltrueWarning, match="deletes nothing.*--delete-missing"):
        a.save(refill)
    assert stored() == {"only.md": "x"} | refill
    assert a.save(delete_missing=True).deleted == ("only.md",) and stored() == refill


def test_deleting_what_is_missing_keeps_to_the_globs_and_spares_what_was_left_out(a, stored):
    a.save(NOTES)
    made_anew(a)
    done = a.save_in_part({"1.md": TOKEN}, delete_missing=True, globs=["*.md"])
    assert done.deleted == ("2.md",) and stored() == {"1.md": "one\n", "log.jsonl": "0\n"}


def test_a_hidden_file_that_a_wipe_spared_does_not_hide_the_wipe(a, stored):
    a.save(NOTES | {".gitkeep": ""})
    with pytest.warns(StilltrueWarning, match="deletes nothing"):
        a.save(dict.fromkeys(NOTES))
    assert stored() == NOTES | {".gitkeep": ""}


def test_a_cleaner_that_spared_little_deletes_nothing_and_what_it_spared_is_still_merged(a, stored):
    a.save(NOTES | {"sub/fresh.md": "one\n"})
    with pytest.warns(StilltrueWarning, match="deletes nothing"):
        assert not a.save(dict.fromkeys(NOTES) | {"sub/fresh.md": "newer\n"}).conflicts
    a.save({"new.md": "x"}), a.save()
    assert stored() == NOTES | {"sub/fresh.md": "newer\n", "new.md": "x"}


def test_moving_every_file_is_no_wipe(a, stored):
    a.save(NOTES)
    for name in NOTES:
        (a.path / name).rename(a.path / f"old-{name}")
    a.save()
    assert stored() == {f"old-{name}": text for name, text in NOTES.items()}


def test_what_a_restore_writes_is_no_tasks_drift(a, repo, tmp_path):
    elsewhere = Run(repo, "unused")
    elsewhere.path = tmp_path / "elsewhere"
    elsewhere.restore()
    with stilltrue.open(repo.path) as opened:
        opened.tasks.start("t", goal="Pay", scope=["src/**"])
        opened.folders.restore("c", kind="cache", dir="cache")
        for text in ("one\n", "two\n"):
            (elsewhere.path / "n.md").write_text(text)
            elsewhere.save(), a.restore()
            assert a.files() == {"n.md": text} and not opened.tasks.drift().signals
        a.write({"n.md": "mine\n"})
        assert [each.message.split()[0] for each in opened.tasks.drift().signals] == ["a/n.md"]


def test_files_are_deleted_on_purpose_however_the_rest_was_edited(a, b, stored):
    a.save(NOTES | {"3.md": "three\n"})
    b.restore()
    assert b.save({"2.md": None, "1.md": "new\n", "3.md": "new\n", "log.jsonl": None}).deleted == (
        "2.md",
        "log.jsonl",
    )
    b.replace("1.md", "new\nmore\n")
    assert b.save({"3.md": None}).deleted == ("3.md",)
    b.replace("1.md", "quite another text\n")
    b.save()
    assert stored() == {"1.md": "quite another text\n"}
    b.save({"1.md": None}, delete_missing=True)
    assert stored() == {}


def test_a_base_with_no_identities_tells_a_deletion_from_a_wipe(a, repo, stored):
    def as_released():
        (path,) = (repo.state / "folders").glob("*.zip")
        with zipfile.ZipFile(path, "w") as archive:
            for name, text in a.files().items():
                archive.writestr(name, text)

    a.save(NOTES), as_released()
    assert a.save({"2.md": None}).deleted == ("2.md",)
    as_released(), made_anew(a)
    os.utime(next((repo.state / "folders").glob("*.zip")), (0, 0))
    with pytest.warns(StilltrueWarning, match="deletes nothing"):
        a.save({"1.md": "one\n"})
    assert list(stored()) == ["1.md", "log.jsonl"]


def test_restore_keeps_unsaved_work_and_brings_back_what_is_missing(a, b):
    a.save({"log.jsonl": "0\n", "wiped.md": "x", "n.md": "one\n"})
    b.restore()
    a.save({"log.jsonl": "0\n1\n", "n.md": "a\n"})
    b.write({"log.jsonl": "0\n2\n", "wiped.md": None, "mine.txt": "mine", "n.md": "b\n"})
    assert paths(b.restore().conflicts) == ["n.md"]
    assert sorted(b.files().values()) == ["0\n1\n2\n", "a\n", "b\n", "mine", "x"]


def test_a_failed_fetch_is_no_empty_branch_and_a_deleted_branch_deletes_no_file(a, team, repo, stored):
    a.save({"x.md": "x"})
    repo.git("remote", "set-url", "origin", str(repo.path / "absent"))
    for step in (a.restore, a.save):
        with pytest.raises(OutsideError, match="cannot fetch"):
            step()
    repo.git("remote", "set-url", "origin", str(team.origin.path))
    team.origin.git("branch", "-D", BRANCH)
    a.restore(), a.save()
    assert stored() == {"x.md": "x"}


def test_a_push_that_is_refused_or_never_acknowledged_loses_and_repeats_nothing(a, team, stored, monkeypatch):
    hook, push = team.hook("pre-receive", "exit 1"), StoreBranch.push
    with pytest.raises(OutsideError, match="cannot push"):
        a.save({"log.jsonl": "0\n"})
    hook.unlink()

    def killed(self, commit):
        push(self, commit)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(StoreBranch, "push", killed)
        a.save()
    a.save({"log.jsonl": "0\n1\n"})
    assert stored() == {"log.jsonl": "0\n1\n"}


def test_a_shallow_clone_finds_its_unacknowledged_push_below_later_commits(a, team, stored, monkeypatch):
    shallow, push = Run(team.clone("shallow", "--depth=1"), "memory"), StoreBranch.push

    def killed(self, commit):
        push(self, commit)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(StoreBranch, "push", killed)
        shallow.save({"log.jsonl": "0\n"})
    a.save({"later.md": "x"})
    shallow.save({"log.jsonl": "1\n"})
    assert stored() == {"log.jsonl": "1\n", "later.md": "x"}


def test_a_fetch_that_loses_to_that_of_a_killed_run_is_repeated(a, b, repo, tmp_path):
    a.save({"x.md": "x"}), a.restore(), a.save({"x.md": "y"})
    (ref,) = (repo.path / ".git/refs/stilltrue-folders").iterdir()
    # The first connection lists the branches, and the second is the fetch.
    log = tmp_path / "connections"
    rival = f"echo >> {log}; [ $(wc -l < {log}) -ne 2 ] || touch {ref}.lock"
    repo.git("config", "remote.origin.uploadpack", f"{rival}; git-upload-pack")
    b.restore()
    assert (b.files(), log.read_text()) == ({"x.md": "y"}, "\n" * 3)


def test_a_push_to_a_full_disk_says_so(a, team, monkeypatch):
    team.hook("pre-receive", "exit 1")
    monkeypatch.setattr(sqlite, "is_full", lambda folder: folder == str(team.origin.path))
    with pytest.raises(OutsideError, match=f"cannot push {BRANCH} to origin: No space left"):
        a.save({"x.md": "x"})


def test_a_branch_with_another_use_is_refused(a, repo):
    repo.git("switch", "-qc", "topic")
    repo.git("push", "-q", "origin", "main:release/1")
    uses = {"main": "default", "topic": "checked out", "memory/stilltrue": "journal", "release/1": "code"}
    for branch, why in uses.items():
        with pytest.raises(InputError, match=why):
            a.save({"x": "x"}, branch=branch)


def test_restore_stays_inside_its_folder(a, team, tmp_path):
    origin = stilltrue.git.Checkout.find(str(a.clone.path))

    def tree(*rows):
        return origin.run("mktree", stdin="".join(f"{row}\n" for row in rows).encode()).decode().strip()

    blob = origin.run("hash-object", "-w", "--stdin", stdin=b"x").decode().strip()
    inner = tree(f"100644 blob {blob}\tfile")
    folders = (f"040000 tree {inner}\t{name}" for name in ("..", ".GIT", "linked"))
    top = tree(*folders, f"120000 blob {blob}\tlink", f"100755 blob {blob}\tok")
    a.clone.git("push", "-q", "origin", f"{origin.text('commit-tree', '-m', 'x', top)}:refs/heads/{BRANCH}")
    (outside := tmp_path / "outside").mkdir()
    a.path.mkdir()
    (a.path / "linked").symlink_to(outside)
    assert paths(a.restore().left_out) == ["../file", ".GIT/file", "link", "linked/file"]
    assert sorted(os.listdir(a.path)) == ["linked", "ok"] and not os.listdir(outside)
    assert not (a.clone.path / "file").exists() and not os.access(a.path / "ok", os.X_OK)
    for name in ("a/linked", "a/linked/below", ".git/hooks", ".", "pay.py"):
        with pytest.raises(InputError):
            Run(a.clone, name).restore()


def test_a_branch_written_by_gh_aw_saves_back_with_no_other_change(team, other, a):
    other.git("switch", "-q", "--orphan", BRANCH)
    files = {"state.json": '{\n  "prs": [3, 4], "n": 1.10}', "fix.txt": "From: a@example.org\r\n" + TOKEN}
    for name, text in files.items():
        other.write(name, text)
    other.commit()
    other.git("push", "-q", "origin", BRANCH)
    tip = other.git("rev-parse", "HEAD").strip()
    a.restore(), a.save()
    assert team.origin.git("rev-parse", BRANCH).strip() == tip
    a.save({"fix.txt": files["fix.txt"] + "\nDone.\n"})
    assert team.origin.git("diff", "--name-only", tip, BRANCH) == "fix.txt\n"
    assert team.origin.git("rev-parse", f"{BRANCH}^").strip() == tip


def test_format_json_is_not_taken_for_another_writer(a, repo, stored):
    repo.write("notes.md", "---\ntools: {repo-memory: {id: notes, format-json: true}}\n---\n")
    a.save({"s.json": "[1]"}, workflow="notes.md")
    assert stored() == {"s.json": "[\n  1\n]\n"}
    assert a.save({"s.json": None}, workflow="notes.md", delete_missing=True).deleted == ("s.json",)


def test_retention_drops_the_files_that_no_save_has_changed(a, stored, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")
    a.save({"old.md": "x", "renewed.md": "x"})
    monkeypatch.delenv("GIT_COMMITTER_DATE")
    a.save({"renewed.md": "y"})
    assert a.save(retention_days=30).deleted == ("old.md",) and list(stored()) == ["renewed.md"]


def test_stores_work_side_by_side_and_one_failure_stops_no_other(team, repo, cli):
    stores = "[{id: metrics}, {id: bad, branch-name: main}, {id: archive, allowed-extensions: [.gz]}]"
    repo.write("w.md", f"---\ntools:\n  repo-memory: {stores}\n---\n")
    packed = gzip.compress(bytes(range(256)))
    for name, data in (("metrics/m.json", "{}"), ("bad/x", "x"), ("archive/old.gz", packed)):
        repo.write(f"out/repo-memory/{name}", data)
    ran = cli("folder", "save", "--workflow", "w.md", "--dir", "out")
    assert ran.status == 4 and "'bad'" in ran.err
    assert team.origin.git("ls-tree", "--name-only", "memory/metrics") == "m.json\n"
    ran = cli("folder", "restore", "archive", "--workflow", "w.md", "--dir", "back", "--json")
    assert ran.json["transfers"][0]["written"] == ["old.gz"]
    assert (repo.path / "back/old.gz").read_bytes() == packed


def test_the_example(team, repo, monkeypatch, capsys):
    monkeypatch.chdir(repo.path)
    runpy.run_path(str(Path(__file__).parents[2] / "examples/folders.py"))
    assert json.loads(capsys.readouterr().out.replace("'", '"')) == {"done": [1, 2]}
