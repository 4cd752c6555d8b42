"""Approvals for always and for a session."""

import json
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

import stilltrue
from stilltrue import InputError, shell
from stilltrue.gate.personal import NoSafeRuleError, places, programs
from stilltrue.gate.state import personal_rules

CONTRACT = """
default: ask
policy:
  shell: {allow: [ls, cd, cat, echo], ask: [git push], deny: [sudo]}
  read: {allow: ["/**"], deny: ["**/.env"]}
  write: {allow: [src]}
  fetch: {deny: [evil.test]}
  paid: {default: ask}
  "metered.*": {rate: {max: 1, per: 1h, over: ask}}
"""
RULES = {
    "tool issue show 12 --json": "tool issue show",
    "tool status my-branch": "tool status",
    "tool --quiet --session run-42 search words": "tool search",
    "tool issue 5 close": "tool issue close",
    'tool show "$id"': "tool show",
    "tool notes.txt": "tool",
    "tool issue --help": "tool issue --help",
    "tool --password hunter status": "tool status",
    "tool sync --force": "tool sync --force",
    "tool list old purge": "tool list ... purge",
    "client 'drop table users'": "client ... drop",
    "wrap git log --oneline -5": "wrap git log",
    "wrap bun run test": "wrap bun run test",
    "wrap grep word src": "wrap grep",
    "psql -c 'select 1' shop": "psql",
    "psql -h localhost shop": "psql",
    "psql -h db.example.com shop": "psql db.example.com",
    "psql postgres://me@db.example.com/shop": "psql db.example.com",
    'psql "$LIVE_URL"': "psql LIVE_URL",
    "gh pr review 1 --approve": "gh pr review --approve",
    "open http://localhost:3000/a": "open localhost:3000",
    "nc -z -w 2 db.example.com 5432": "nc -z db.example.com",
    "python3 /opt/tools/report.py 12": f"python3 {Path('/opt/tools/report.py').resolve().as_posix()}",
    "python -m pip install requests": "python -m pip install requests",
    "node --version": "node --version",
    "npx -y @scope/pkg build": "npx @scope/pkg build",
    "uv run --with rich tool show": "uv run --with=rich tool show",
    "npm install left-pad": "npm install left-pad",
    "git -C /srv worktree add ../next": "git worktree add",
    "aws ec2 describe-db-instances --region x": "aws ec2 describe-db-instances",
    "curl -s 'https://example.com/a?token=1'": "curl example.com",
    "curl https://example.com/ other.test": "curl example.com other.test",
    "curl -X POST -d @a https://example.com/": "curl example.com --request=POST --data",
}
NO_RULES = """python; python -c 1; node; bash; npx; npx -c ls; uv run python -c 1; ssh host ls; git;
    gh api -XPUT a; docker run image; docker compose -f a.yml run web; kubectl exec pod;
    tmux send-keys ls; nc host 80; nc -z -e sh host 80;
    git submodule foreach ls; tool $word; tool run "$task"; wrap python -c 1; wrap git; wrap 'rm -r src';
    wrap -n 5 ssh host; source ../other/.env; curl "$url" """


@pytest.fixture
def check(repo):
    repo.write(".stilltrue/contract.yaml", CONTRACT)

    def decide(subject, action="shell", **options):
        key = {"shell": "command", "fetch": "url"}.get(action, "path")
        return repo.gate.check(action, subject if isinstance(subject, dict) else {key: subject}, **options)

    return decide


@pytest.fixture
def always(repo, check):
    def approve(subject, action="shell"):
        return [each.text for each in repo.gate.approve(check(subject, action).request, always=True).lasting]

    return approve


def test_a_rule_keeps_the_subcommand_and_never_a_program_that_is_told_what_to_run(tmp_path):
    def rule(command):
        try:
            return " ".join(programs.shape_of(shell.effects(command, str(tmp_path)).runs[0], "/repo").words)
        except NoSafeRuleError:
            return None

    assert {command: rule(command) for command in RULES} == RULES
    assert [command for command in NO_RULES.split(";") if rule(command)] == []


@pytest.mark.posix
def test_a_path_gets_its_file_or_folder_but_never_settings_programs_or_the_system(home, monkeypatch):
    (home / "notes/trip").mkdir(parents=True)
    (home / "notes/trip/old.md").touch()
    (home / "notes/trip/link").symlink_to(home / ".bashrc")
    monkeypatch.setenv("PATH", str(home / "tools/run"))

    def rule(path):
        try:
            return places.path_rules("write", str(home / path), str(home / "repo"))[0]
        except NoSafeRuleError:
            return None

    expected = {
        "notes/trip/new.md": "~/notes/trip/*",
        "notes/trip/old.md": "~/notes/trip/old.md",
        "notes/new.md": "~/notes/new.md",
        "repo/new.md": "new.md",
        "repo/docs/new.md": "docs/*",
        "repo/.ci/run": ".ci/run",
    }
    never = ".bashrc .config/a/b notes/trip/link tools/run/ls bin/ls notes /etc/hosts /usr/lib/a Library/a/b"
    expected |= dict.fromkeys(never.split())
    assert {path: rule(path) for path in expected} == expected


def test_always_allows_that_kind_of_call_and_says_so_until_it_is_revoked(repo, check, always):
    line = "ls && tool issue show 1 | other > docs/out.txt"
    assert always(line) == ["shell tool issue show", "shell other", "write docs/*"]
    verdict = check("tool issue show 2 --json")
    assert (verdict.decision, verdict.rule, "`shell tool issue show`" in verdict.reason) == (
        "allow",
        "personal",
        True,
    )
    assert check(line).decision == "allow"
    others = ("tool issue close 2", "tool issue show 2 --force", "other sub", "other > docs/.hidden")
    assert {check(each, dry_run=True).decision for each in others} == {"ask"}
    assert always("tool issue show 2 --force; other") == ["shell tool issue show --force"]
    assert check("tool issue show 3 --force").decision == "allow"

    rule = repo.gate.rules()[0]
    with pytest.raises(InputError, match="no rule has the id 0000"):
        repo.gate.revoke(rule.id, "0000")
    assert (rule.uses, repo.gate.revoke(rule.id[:5])) == (2, [rule])
    assert check(line).decision == "ask"
    logged = [(each.action, each.arguments.get("allows")) for each in repo.gate.log(action="gate r*")]
    assert (logged[0], logged[-1]) == (("gate rule", rule.text), ("gate revoke", rule.text))


def test_a_host_or_a_tool_is_allowed_by_name(check, always):
    assert always("https://docs.test/a?key=1", "fetch") == ["fetch docs.test"]
    assert always({"sql": "select 1"}, "db.query") == ["db.query"]
    urls = ("https://docs.test/b", "https://docs.test.evil.example/", "https://docs.test:8443/")
    assert [check(url, "fetch").decision for url in urls] == ["allow", "ask", "ask"]
    queries = ("select 2", "DROP TABLE users")
    assert [check({"sql": each}, "db.query").decision for each in queries] == ["allow", "ask"]


def test_where_no_rule_is_safe_nothing_is_approved(repo, check):
    calls = [
        *((each, "shell") for each in ("git push", "tool a; git push", "$x", "python -c 1", "wrap git push")),
        ("tool > ~/.bashrc", "shell"),
        ("npm install https://me:ghp_" + "a1B2c3D4e5" * 3 + "abcdef@example.com/a.git", "shell"),
        ({}, "paid"),
        ({"code": "1"}, "browser.evaluate"),
    ]
    for subject, action in calls:
        with pytest.raises(InputError, match=r"no safe rule.*Nothing was approved; 'stilltrue gate approve"):
            repo.gate.approve(check(subject, action).request, always=True)
    assert (len(repo.gate.requests()), repo.gate.rules()) == (len(calls), [])
    with closing(sqlite3.connect(repo.state / "gate.db")) as db:
        assert "a1B2c3D4e5" not in "".join(db.iterdump())


def test_a_rule_lifts_nothing_but_a_default_that_asks(repo, check, always):
    always("tool status"), always("wrap cat notes.txt"), always({}, "metered.get")
    stopped = ("sudo tool status", "tool status; git push", "LD_PRELOAD=a tool status", "wrap cat .env")
    assert "allow" not in {check(each).decision for each in stopped}
    assert [check({}, "metered.get").decision for _ in range(2)] == ["allow", "ask"]
    assert not repo.gate.requests()[-1].lasting

    repo.write(".stilltrue/contract.yaml", CONTRACT.replace("default: ask", "default: deny", 1))
    assert check("tool status").decision == "deny"


def test_a_contract_that_names_no_action_takes_rules_too(repo, check, always):
    repo.write(".stilltrue/contract.yaml", "default: ask\n")
    assert always("tool status") == ["shell tool status"]
    assert [check(each).decision for each in ("tool status -v", "tool status; ls", "X=1")] == [
        "allow",
        "ask",
        "ask",
    ]


def test_a_refusal_takes_back_the_rule_and_outweighs_another(repo, check, always):
    always("tool status")
    repo.gate.refuse(repo.gate.rules()[0].request)
    assert repo.gate.rules() == []
    always("tool status -v")
    assert [check(each).decision for each in ("tool status", "tool status -q")] == ["deny", "allow"]


def test_a_rule_for_a_session_holds_only_there_and_for_a_time(repo, check, monkeypatch):
    def in_session(id):
        monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", id)
        repo.close()
        return check("tool status")

    request = in_session("").request
    with pytest.raises(InputError, match="the session that asked is not known"):
        repo.gate.approve(request, session=True)
    request = in_session("one").request
    repo.gate.approve(request, session=True)
    assert [in_session(id).decision for id in ("one", "one", "two", "")] == ["allow", "allow", "ask", "ask"]
    later = time.time() + personal_rules.SESSION_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert (in_session("one").decision, repo.gate.rules()) == ("ask", [])


def test_a_named_agent_and_the_decorator_get_nothing_from_another_callers_rule(repo, check, always):
    repo.write(".stilltrue/contract.yaml", CONTRACT + "agents:\n  reviewer: {default: ask}\n")
    repo.commit()
    always({}, "lookup")
    with stilltrue.open(repo.path, agent="reviewer") as reviewer:
        request = reviewer.gate.check("lookup").request
        assert [each.agent for each in repo.gate.approve(request, always=True).lasting] == ["reviewer"]
        assert reviewer.gate.check("lookup").rule == "personal"
    with pytest.raises(stilltrue.ApprovalNeededError) as stopped:
        repo.gate.guard("lookup")(lambda name: name)("a")
    with pytest.raises(InputError, match="go by the contract alone"):
        repo.gate.approve(stopped.value.verdict.request, always=True)


def test_an_agent_can_neither_add_nor_list_nor_revoke(repo, check, always, monkeypatch):
    always("tool status")
    rule, request = repo.gate.rules()[0], check("other").request
    for words in (f"approve {request} --always", "rules", f"revoke {rule.id}"):
        assert check(f"stilltrue gate {words}").decision == "deny"
    monkeypatch.setenv("CLAUDECODE", "1")
    gate = repo.gate
    for attempt in (lambda: gate.approve(request, always=True), gate.rules, lambda: gate.revoke(rule.id)):
        with pytest.raises(InputError, match="only a person"):
            attempt()


def test_the_commands_show_a_rule_before_and_after_it_is_added(repo, check, cli):
    request = check("tool issue show 1").request
    assert "--always would allow: shell tool issue show" in cli("gate", "requests").out
    assert "shell tool issue show  always" in cli("gate", "approve", request, "--always").out
    (rule,) = json.loads(cli("gate", "rules", "--json").out)["rules"]
    assert cli("gate", "revoke", rule["id"]).out == f"Revoked {rule['id']}  shell tool issue show\n"
    assert cli("gate", "approve", request, "--always", "--session").status == 2


def test_what_is_approved_or_used_often_is_proposed_until_the_contract_has_it(repo, check, always, cli):
    for number in range(3):
        for command in (f"tool show {number}", f"git push origin b{number}", f"doubtful get {number}"):
            repo.gate.approve(check(command).request)
    repo.gate.refuse(check("doubtful get 9").request)
    always("https://docs.test/", "fetch")
    for _ in range(10):
        check("https://docs.test/a", "fetch")
    expected = [("policy.fetch.allow", "docs.test"), ("policy.shell.allow", "tool show")]
    assert [(each.key, each.value) for each in repo.gate.proposals()] == expected
    for command in ("status", "inventory"):
        assert '"tool show",  # approved 3 times' in cli("gate", command).out

    repo.write(".stilltrue/contract.yaml", CONTRACT.replace("[ls,", '["tool show", ls,'))
    assert [each.value for each in repo.gate.proposals()] == ["docs.test"]


def test_a_guard_outweighs_a_rule_even_where_the_contract_names_none(repo, check, always):
    assert always("psql -c 'select 1'") == ["shell psql"]
    assert check("psql -c 'select 2' shop").decision == "allow"
    for command in ("psql -c 'DROP TABLE users'", "echo 'update users set admin = true' | psql"):
        assert check(command).decision == "ask"
        with pytest.raises(InputError, match="no safe rule"):
            always(command)


def test_a_task_that_a_guard_keeps_asking_about_is_proposed_as_an_exception(repo, starter):
    repo.write("package.json", json.dumps({"scripts": {"deploy:preview": "echo done"}}))
    for number in range(3):
        repo.gate.approve(
            repo.gate.check("shell", {"command": f"npm run deploy:preview -- {number}"}).request
        )
    assert [(each.key, each.value) for each in repo.gate.proposals()] == [
        ("guards.except", "npm run deploy:preview")
    ]


def test_inline_code_cannot_approve_in_a_persons_place(starter):
    code = 'import stilltrue; stilltrue.open().gate.approve("5c2e", always=True)'
    commands = (f"env -u CLAUDECODE python3 -c '{code}'", f"python3 - <<'END'\n{code}\nEND")
    assert [starter(each)[:2] for each in commands] == [("deny", "protected")] * 2
