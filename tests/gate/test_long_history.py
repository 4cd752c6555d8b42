"""What git would show is judged without reading all of a history that is too long for that."""

import pytest

from stilltrue.gate.reads import tracked
from stilltrue.gate.reads.denied_files import OutOfTime


@pytest.fixture
def leaked(starter, repo):
    """Commits a denied file, removes it and commits three times more. Returns the id of its content."""
    repo.write("prod.key", "made up")
    repo.commit()
    blob = repo.git("rev-parse", "HEAD:prod.key").strip()
    repo.git("rm", "prod.key")
    for number in range(4):
        repo.write("a.txt", str(number))
        repo.commit()
    return blob


def test_a_bounded_command_does_not_wait_for_the_whole_history(starter, leaked, monkeypatch):
    waits, git = [], tracked.git

    def slow(checkout, args, seconds, stdin=""):
        if "--raw" not in args:
            return git(checkout, args, seconds, stdin)
        waits.append(seconds)
        raise OutOfTime

    monkeypatch.setattr(tracked, "git", slow)
    wanted = {"git diff HEAD~1": "allow", "git log -p -2": "allow", "git show HEAD~3": "deny"}
    assert {command: starter(command).decision for command in wanted} == wanted
    assert len(waits) == 1
    assert waits[0] < 0.5
    assert starter(f"git cat-file -p {leaked}").decision == "ask"
    assert starter("git log -p").decision == "deny"


def test_head_limits_the_commits_of_a_log(starter, leaked):
    wanted = {
        "git log -p | head -3": "allow",
        "git log -p | head -n 50": "deny",
        "git log -p --reverse | head -3": "deny",
        "git log -p | head -n -3": "deny",
        "git log -p | head -3; git log -p": "deny",
        "git log -p; ls | head -3": "deny",
    }
    assert {command: starter(command).decision for command in wanted} == wanted
