import json

import pytest

FILE = ".stilltrue/contract.yaml"
COMMANDS = {
    "allow": [
        "cd src && grep -rn TODO . | head -5",
        "find . -name '*.py' | xargs wc -l",
        "cat .env.example",
        "sed -n 1,20p README.md",
        "git checkout -b fix && git add . && git commit -m \"$(cat <<'END'\nFix\nEND\n)\"",
        "CI=1 npm test -- --watch=false > /tmp/test.log 2>&1",
        "uv run pytest -x; python3 -m pytest; cargo test --all; go test ./...; ./gradlew test; make -j4",
        "source .venv/bin/activate && pytest",
        "mvn -q test && mvn -B -ntp -DskipTests -pl core -am package",
        "./gradlew --no-daemon -q test; cargo -q test; uv -q run pytest",
        "mkdir -p build && rm -f build/old.o",
    ],
    "ask": [
        "git stash clear",
        "uv run twine upload dist/a",
        "curl example.com",
        "frob",
        "touch /etc/a",
        "mvn -q test deploy",
        "make test deploy",
        "./gradlew build publish",
        "mvn -pl test deploy",
    ],
    "deny": [
        "git push origin +main",
        "uv run sudo ls",
        "head api/.env.production",
        "cp ~/.aws/credentials .",
    ],
}


@pytest.fixture
def diagnosis(cli):
    def run():
        checks = cli("doctor", "--json").json["checks"]
        return "".join(f"{each['status']}: {each['message']}" for each in checks if each["name"] == "gate")

    return run


def test_the_starter_passes_its_own_tests_and_lets_everyday_work_through(repo, cli, init):
    assert "agents are held to it" in init("claude", flags=["--gate"]).out
    assert cli("gate", "test").status == 0
    expected = {command: decision for decision, commands in COMMANDS.items() for command in commands}
    found = {each: repo.gate.check("shell", {"command": each}, dry_run=True).decision for each in expected}
    assert found == expected


def test_a_contract_is_written_only_on_request_and_never_replaced_or_removed(repo, cli, init):
    assert f"would create {FILE}" in init("claude", flags=["--gate", "--dry-run"]).out
    init("claude")
    assert not (repo.path / FILE).exists()
    contract = repo.write(FILE, "default: deny\n")
    assert "stays as it is" in init("claude", flags=["--gate"]).err
    assert f"{FILE} stays" in cli("uninstall").err
    assert contract.read_text() == "default: deny\n"


def test_doctor_follows_the_contract_and_its_pin(repo, init, diagnosis):
    init("claude")
    assert not diagnosis()
    repo.write(FILE, "default: ask\n")
    assert "nobody has accepted" in diagnosis()
    assert not (repo.state / "gate.db").exists()
    repo.gate.accept()
    assert diagnosis().startswith("notice: the contract loads")
    repo.write(FILE, "default: sometimes\n")
    assert "line 1" in diagnosis()
    repo.write(FILE, "policy: {fetch: {allow: [{value: example.com, owner: web, review: 2020-01-31}]}}\n")
    assert all(part in diagnosis() for part in ("differs from the pin", "example.com (web, 2020-01-31)"))
    repo.remove(FILE)
    repo.gate.accept()
    assert diagnosis().startswith("skipped")


def test_doctor_finds_missing_hooks_and_a_damaged_database(repo, init, diagnosis):
    init("claude", flags=["--gate"])
    settings = json.loads((repo.path / ".claude/settings.json").read_text())
    del settings["hooks"]["PreToolUse"]
    repo.write(".claude/settings.json", json.dumps(settings))
    assert "claude has no pre-tool hook" in diagnosis()
    repo.write(".git/stilltrue/gate.db", "not a database" * 100)
    assert "damaged" in diagnosis()


@pytest.mark.parametrize(("agent", "origin"), [("", "accepted by a person"), ("claude", "")])
def test_only_a_persons_init_accepts_the_starter(repo, init, monkeypatch, agent, origin):
    monkeypatch.setenv("STILLTRUE_AGENT", agent)
    init("claude", flags=["--gate"])
    assert repo.gate.status().pinned == origin


def test_init_accepts_nothing_that_another_branch_brought(repo, init):
    repo.commit(), repo.git("switch", "-qc", "theirs")
    repo.configure("checks: {unit: make}"), repo.commit()
    init("claude", flags=["--gate"])
    assert repo.gate.check("shell", {"command": "stilltrue task check unit"}).rule == "pinned"


def test_init_does_not_replace_the_default_branchs_contract(repo, init):
    repo.write(FILE, "default: deny\n"), repo.commit(), repo.remove(FILE)
    init("claude", flags=["--gate"])
    assert repo.gate.check("shell", {"command": "ls"}).decision == "deny"
