import shutil
from pathlib import Path

import pytest

WORKFLOW = "---\ntools:\n  repo-memory: {file-glob: '*.md'}\n  cache-memory: true\n---\n"


@pytest.mark.slow
def test_the_action_carries_a_branch_and_a_cache_to_another_runner(job):
    first, second = job(), job()
    for run in (first, second):
        run.clone.write("nightly.md", WORKFLOW)
    for name in ("repo-memory/default/a.md", "repo-memory/default/b.txt", "cache-memory/c.md"):
        first.clone.write(f"my files/{name}", "x")
    saved = first.action(command="save", workflow="nightly.md", dir="my files")
    assert (saved.status, saved.outputs["result"]) == (0, "partial"), saved.log
    assert "::warning" in saved.log and "b.txt" in saved.log
    restored = second.action(command="restore", workflow="nightly.md", dir="my files")
    assert (restored.status, restored.outputs) == (0, {"result": "ok"}), restored.log
    folder = second.clone.path / "my files"
    assert sorted(each.name for each in folder.rglob("*.md")) == ["a.md", "c.md"]
    assert second.read("ENV") == f"STILLTRUE_CACHE_FOLDER={folder / 'cache-memory'}\n"


def test_each_save_of_a_cache_has_a_new_key_under_the_prefix_that_restore_looks_for(job):
    run = job()
    found, *saves = (run.ci(verb, "notes", "--kind=cache").outputs for verb in ("locate", "save", "save"))
    assert len({each["cache-key"] for each in saves}) == 2
    assert saves[0]["cache-key"].startswith(found["cache-restore-keys"])
    assert saves[0]["cache-path"] == found["cache-path"] and Path(found["cache-path"]).is_dir()
    run.clone.write("w.md", "---\ntools: {cache-memory: [{id: a}, {id: b}]}\n---\n")
    assert run.ci("locate", "--workflow=w.md").status == 2


@pytest.mark.slow
def test_the_action_can_change_how_many_files_one_save_takes(job):
    run = job()
    for name in "ab":
        run.clone.write(f"notes/{name}", "x")
    step = run.action(command="save", id="notes", dir="notes", **{"max-file-count": "1"})
    assert (step.status, step.outputs["result"]) == (1, "partial") and "max-file-count" in step.log


def test_a_save_that_leaves_a_file_out_fails_and_still_uploads_the_rest(job):
    run = job()
    run.clone.write("c/small", "x"), run.clone.write("c/large", "xxx")
    step = run.action(command="save", id="c", kind="cache", dir="c", **{"max-file-size": "2"})
    (entry,) = run.clone.path.with_name("actions-cache").iterdir()
    assert step.status == 1 and [each.name for each in entry.glob("[a-z]*")] == ["small"]


@pytest.mark.parametrize("wiped", ["cache-memory", "."])
def test_a_cache_is_downloaded_once_and_does_not_replace_the_stored_one_after_a_wipe(job, wiped):
    run, store = job(), ("default", "--kind=cache")
    folder = run.clone.state / "cache-memory"
    for name in "abc":
        run.clone.write(f"{folder}/{name}", "downloaded")
    run.ci("restore", *store)
    assert "cache-key" not in run.ci("locate", *store).outputs
    (folder / "a").unlink()
    assert "cache-key" in run.ci("save", *store).outputs
    shutil.rmtree(run.clone.state if wiped == "." else folder)
    run.clone.write(f"{folder}/new", "x")
    for _ in range(2):
        step = run.ci("save", *store)
        assert step.status == 1 and "cache-key" not in step.outputs
    assert "cache-key" in run.ci("locate", *store).outputs
    run.ci("restore", *store)
    assert "cache-key" in run.ci("save", *store).outputs


@pytest.mark.parametrize(("value", "status"), [("false", 1), ("true", 0)])
@pytest.mark.slow
def test_an_emptied_cache_is_uploaded_only_on_purpose(job, value, status):
    run, inputs = job(), {"id": "c", "kind": "cache", "dir": "c", "delete-missing": value}
    run.clone.write("c/only", "x")
    assert run.action(command="restore", **inputs).status == 0
    run.clone.remove("c/only")
    step = run.action(command="save", **inputs)
    assert step.status == status and bool(step.outputs.get("cache-key")) == (status == 0)
