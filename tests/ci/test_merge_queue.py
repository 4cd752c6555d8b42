"""The steps on the event `merge_group`, with the branches that GitHub's queue makes."""

import json

import pytest

pytestmark = pytest.mark.slow


@pytest.fixture
def open_pull(team, repo, fake_github):
    """Opens a pull request from main, with a published task if it is given a scope."""

    def make(name, files, scope=""):
        repo.git("switch", "-qc", name, "main")
        if scope:
            repo.tasks.start(name, goal=f"Do {name}", scope=scope)
        for path, text in files.items():
            repo.write(path, text)
        repo.commit()
        url = fake_github.pull(name, clone=repo)
        repo.git("push", "-q", "origin", name, f"{name}:refs/pull/{url.rpartition('/')[2]}/head")
        if scope:
            repo.tasks.publish(pull=url)
            repo.tasks.leave()
        return url

    return make


@pytest.fixture
def queued(team, job):
    """Puts pull requests in the queue, and makes the job of the last, as actions/checkout leaves it."""

    def make(*urls, squash=False):
        git = team.origin.git
        commit = git("rev-parse", "main").strip()
        for url in urls:
            repository, _, number = url.rpartition("/pull/")
            parent, head = commit, f"refs/pull/{number}/head"
            tree = git("merge-tree", "--write-tree", parent, head).strip()
            commit = git(
                "commit-tree", tree, "-p", parent, *(() if squash else ("-p", head)), "-m", "Q"
            ).strip()
            branch = f"gh-readonly-queue/main/pr-{number}-{parent}"
            git("update-ref", f"refs/heads/{branch}", commit)
        made = job(ref=f"refs/heads/{branch}")
        made.clone.git("update-ref", f"refs/remotes/origin/{branch}", commit)
        made.clone.git("update-ref", "-d", "refs/remotes/origin/main")
        made.clone.git("branch", "-m", branch)
        group = {"head_sha": commit, "head_ref": f"refs/heads/{branch}"}
        group |= {"base_sha": parent, "base_ref": "refs/heads/main"}
        event = {"action": "checks_requested", "merge_group": group, "repository": {"html_url": repository}}
        (made.temp / "EVENT_PATH").write_text(json.dumps(event))
        return made

    return make


@pytest.mark.parametrize("squash", [False, True])
def test_each_pull_request_is_held_to_its_own_task(team, open_pull, queued, squash):
    first = open_pull("docs", {"docs.md": "Read\n"}, "docs.md")
    second = open_pull("retry", {"pay.py": "TRIES = 3\n"}, "pay.py")
    run = queued(first, open_pull("free", {"any.py": ""}), second, squash=squash)
    step = run.action(command="drift")
    assert (step.status, step.outputs) == (0, {"result": "ok"}), step.log
    assert "No drift from the task docs" in step.log and "No drift from the task retry" in step.log
    assert run.clone.git("rev-parse", "origin/main") == team.origin.git("rev-parse", "main")
    assert run.clone.git("worktree", "list").count("\n") == 1


@pytest.mark.parametrize(("place", "squash"), [(0, False), (1, True)])
def test_a_stray_file_fails_the_group_wherever_its_pull_request_stands(open_pull, queued, place, squash):
    urls = [open_pull("docs", {"docs.md": "Read\n"}, "docs.md")]
    urls.insert(place, open_pull("retry", {"pay.py": "TRIES = 3\n", "stray.py": ""}, "pay.py"))
    step = queued(*urls, squash=squash).ci("drift")
    assert (step.status, step.outputs) == (1, {"result": "drift"})
    assert step.log.count("::error") == 1 and "file=stray.py,title=Drift (#2)" in step.log


def test_a_commit_that_no_branch_of_the_queue_explains_is_an_error(team, open_pull, queued):
    run = queued(open_pull("one", {"a.py": ""}), open_pull("two", {"b.py": ""}))
    first = team.origin.git("for-each-ref", "--format=%(refname)", "refs/heads/gh-readonly-queue/*/pr-1-*")
    team.origin.git("update-ref", "-d", first.strip())
    assert run.ci("drift").outputs == {"result": "error"}


def test_memories_are_those_that_the_group_makes_stale_and_no_host_judges_them(repo, open_pull, queued):
    repo.write("old.py", "A = 1\n")
    repo.remember("A is one", "old.py::A")
    repo.remove("old.py")
    repo.remember("Charges time out after 30 seconds", "pay.py::charge")
    repo.sharing.sync()
    run = queued(open_pull("retry", {"pay.py": "TRIES = 3\n"}), squash=True)
    step = run.ci("memories")
    assert (step.status, step.outputs) == (0, {"result": "stale"})
    assert "Charges time out" in step.log and "A is one" not in step.log
    step = run.ci("recheck", "--with=claude")
    assert (step.status, step.outputs) == (0, {"result": "due"}) and "waits for the push" in step.log


def test_comment_memory_is_that_of_the_queued_pull_request(open_pull, queued):
    url = open_pull("retry", {"a.py": ""})
    run = queued(url)
    options = ("default", "--kind=comment", f"--dir={run.temp / 'notes'}")
    assert run.ci("restore", *options).status == 0
    (run.temp / "notes/default.md").write_text("Seen in the queue\n")
    step = run.ci("save", *options)
    assert step.status == 0
    later = queued(url)
    later.ci("restore", "default", "--kind=comment", f"--dir={later.temp / 'notes'}", f"--issue={url}")
    assert (later.temp / "notes/default.md").read_text() == "Seen in the queue\n"
