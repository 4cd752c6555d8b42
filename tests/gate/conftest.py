import pytest

CODING = """
default: allow
policy:
  shell:
    allow: [ls, cd, cat, echo, grep, cp, mv, rm, tee, sed, curl, python, git status, git diff, pytest]
    ask: [git push]
    deny: [git push --force, rm -rf]
    default: ask
  write:
    deny: ["secrets/**"]
"""


@pytest.fixture
def under(repo):
    """Writes a contract, and returns a function that decides a call under it."""

    def write(contract=CODING):
        repo.write(".stilltrue/contract.yaml", contract)
        return lambda action, **arguments: repo.gate.check(action, arguments).decision

    return write


@pytest.fixture
def coding():
    return CODING


@pytest.fixture
def starter(repo):
    """Commits the starter contract, and returns a function that gives its verdict on a shell command."""
    from stilltrue.gate.contract import starter

    repo.write(".stilltrue/contract.yaml", starter.text())
    repo.commit()
    return lambda command: repo.gate.check("shell", {"command": command}, dry_run=True)
