"""What a shell command's verdict is made of. `shell/` tests the parser."""

import pytest

import stilltrue
from stilltrue import mcp
from stilltrue.commands import COMMANDS, GROUPS, subcommands
from stilltrue.hosts.host import OWN_TOOLS


@pytest.mark.parametrize(
    ("command", "decision"),
    [
        ("cd src && git status | grep -v x > out.txt", "allow"),
        ("timeout 5 pytest -q 2>&1", "allow"),
        ("echo 'rm -rf is risky'", "allow"),
        ("", "allow"),
        ("ls && make", "ask"),
        ("rm $FLAGS x", "ask"),
        ("echo x > $FILE", "ask"),
        ("ls; sudo rm -r -f $X", "deny"),
        ("cd secrets && echo x > key", "deny"),
        ("echo x | tee secrets/key", "deny"),
        ("mv secrets elsewhere", "deny"),
        ("sed -i s/deny/allow/ .stilltrue/contract.yaml", "deny"),
        ("mv .stilltrue old", "deny"),
        ("cp x .claude/settings.json", "deny"),
        ("echo x >> .git/config", "deny"),
        ("rm .git/stilltrue/gate.db", "deny"),
        ("python -c \"open('.stilltrue/contract.yaml', 'w')\"", "deny"),
        ("git update-ref refs/remotes/origin/main HEAD", "deny"),
        ("git replace origin/main HEAD", "deny"),
        ("git -C . replace --graft origin/main HEAD", "deny"),
        ("cat .stilltrue/contract.yaml", "allow"),
        ('stilltrue recall "$QUERY"', "allow"),
        ("stilltrue task step done 1", "allow"),
        ("stilltrue gate approve --help", "allow"),
        ("stilltrue recheck 3f9c --json", "allow"),
        ("stilltrue recheck --apply - < verdicts.jsonl", "allow"),
        ("stilltrue sync", "ask"),
        ("stilltrue gate $WHAT 1", "deny"),
        ("env python -m stilltrue gate accept", "deny"),
        (".venv/bin/stilltrue purge abcd", "deny"),
        ("stilltrue uninstall", "deny"),
        ("stilltrue task plan --output secrets/plan.json", "deny"),
        ("stilltrue export > .stilltrue/config.yaml", "deny"),
        ("stilltrue gate exec -- rm -rf src", "deny"),
        ("cd .. && stilltrue task check", "ask"),
        ("stilltrue queue run q --jobs 2 -- pytest -q tests/{}", "allow"),
        ("stilltrue queue run q -- rm -rf {}", "deny"),
        ("stilltrue queue run q -- cp a {}", "ask"),
        ("stilltrue queue run q -- stilltrue gate approve {}", "deny"),
        ("python -m stilltrue queue run q -- sh -c 'echo x > secrets/key'", "deny"),
        ('stilltrue queue run q "$DASHES" make -- ls', "ask"),
        ("stilltrue queue run q --shared -- ls", "ask"),
        ("stilltrue queue add q -- --shared", "allow"),
        ("stilltrue queue done q a --token 1-abc", "allow"),
        ("stilltrue queue done q a --token=1-abc-shared", "ask"),
        ("stilltrue state add n $HOW", "ask"),
        ("stilltrue cache run --ttl 1h -- git status", "allow"),
        ("stilltrue cache run -- git push", "ask"),
        ("stilltrue cache run -- git push -f $WHERE", "deny"),
        ("stilltrue folder restore notes --dir=.claude", "deny"),
        ("stilltrue ci restore notes --dir secrets", "deny"),
        ("stilltrue folder save notes --kind cache --dir .stilltrue", "deny"),
        ("stilltrue gate proxy --name bank -- cat", "deny"),
        ("stilltrue gate check pay", "ask"),
        ("stilltrue gate check pay --dry-run", "allow"),
        ("pytest --junitxml=.stilltrue/contract.yaml", "deny"),
        ("pytest --basetemp secrets", "deny"),
        ("pytest --report .claude/settings.json", "ask"),
        ("pytest --ignore .git tests", "allow"),
        ("yarn run stilltrue gate accept", "deny"),
        ("echo stilltrue gate accept", "allow"),
        ("python load.py data/aggregate.db", "allow"),
        ("python -c \"open('.claude/settings.json', 'w')\"", "deny"),
        ("cp src/a.py .github/ && ls .git", "allow"),
        ("cp -r src .claude", "deny"),
        ("echo x > $PWD/secrets/key", "deny"),
        ('cd src && echo x > "${PWD}/b.py"', "allow"),
        ("cd src && echo x > /proc/self/cwd/../secrets/key", "ask"),
    ],
)
def test_under_a_coding_contract(repo, under, command, decision):
    repo.write("secrets/key", "x"), repo.write("src/a.py", "x")
    assert under()("shell", command=command) == decision


@pytest.mark.parametrize(
    ("command", "decision"),
    [
        ("./build.sh", "allow"),
        ("mkdir -p .github .stilltrue && awk 'NR<5' .stilltrue/contract.yaml", "allow"),
        ("yq -i .a=1 .stilltrue/contract.yaml", "ask"),
        ("cmake -E rm x", "ask"),
        ("echo x | sponge ~/.config/git/config", "deny"),
        ("$CMD x", "ask"),
        ("PATH=/tmp ls", "ask"),
        ("echo 'open", "ask"),
        (["ls"], "deny"),
    ],
)
def test_what_is_not_understood_is_never_allowed(under, command, decision):
    assert under("default: allow")("shell", command=command) == decision


NEED_A_RULE = {
    *("prune", "import", "export", "sync", "mcp", "demo", "task publish", "gate check", "gate exec"),
    *("series rotate", "folder restore", "folder save", *(f"ci {name}" for name in subcommands("ci"))),
    *(f"session {name}" for name in ("start", "send", "compact", "clear", "whisper", "resume", "stop")),
    "session delete",
}
FOR_PEOPLE = {
    *("init", "uninstall", "hook", "purge", "restore", "opt-in", "opt-out", "ui", "notes", "learn"),
    *(f"gate {name}" for name in ("approve", "refuse", "rules", "revoke", "accept", "token", "proxy")),
    *("task forget", "queue forget", "state forget", "series remove"),
}


def test_every_command_of_ours_has_its_place(under):
    decide = under("default: allow\npolicy: {shell: {default: ask}}")
    names = [name for name in COMMANDS if name not in GROUPS]
    assert {name: decide("shell", command=f"stilltrue {name}") for name in names} == {
        name: "deny" if name in FOR_PEOPLE else "ask" if name in NEED_A_RULE else "allow" for name in names
    }


def test_hosts_leave_every_tool_of_ours_to_its_server():
    served = {name: tool.listing()["inputSchema"] for name, tool in mcp.tools(mcp.GROUPS).items()}
    assert {name: " ".join(schema["properties"]) for name, schema in served.items()} == OWN_TOOLS


@pytest.mark.parametrize(
    ("command", "decision"),
    [
        ("series import s --column 2 .env", "deny"),
        ("series import --json s data.csv", "allow"),
        ("queue add q --file=.env", "deny"),
        ("queue add q $MORE", "ask"),
        ("import --json .env", "deny"),
        ("folder save notes --dir .env", "deny"),
        ("folder restore notes --dir ../notes", "allow"),
        ("folder restore notes --dir .", "ask"),
        ("folder restore notes $WHERE", "ask"),
        ("folder restore --workflow a.md", "deny"),
        ("recheck --apply=.env", "deny"),
        ("recheck --with claude", "ask"),
        ("lint --with claude", "ask"),
        ("recheck 3f9c --with=codex", "ask"),
        ("recheck $MORE", "ask"),
        ("recheck *", "ask"),
        ("ci recheck --with claude", "ask"),
        ("session send a hello", "allow"),
        ("session resume a", "ask"),
        ("session delete a", "ask"),
        ("session start a --irc ircs://evil.test", "deny"),
    ],
)
def test_our_commands_cannot_reach_what_others_cannot(under, command, decision):
    rules = "{read: {deny: ['**/.env']}, write: {deny: [/tmp/gh-aw]}, fetch: {default: deny}}"
    assert under(f"default: allow\npolicy: {rules}")("shell", command=f"stilltrue {command}") == decision


def test_shared_work_goes_only_to_the_pinned_remote(repo, under):
    decide = under("default: allow")
    commands = (
        "stilltrue state add n --shared",
        "stilltrue folder save a --dir ../a",
        "stilltrue state add n",
    )
    assert [decide("shell", command=each) for each in commands] == ["allow"] * 3
    repo.configure("share: {remote: other}")
    assert [decide("shell", command=each) for each in commands] == ["ask", "ask", "allow"]


def test_a_contract_that_does_not_name_the_shell_denies_it(under):
    assert under("policy: {other: allow}")("shell", command="true") == "deny"


def test_rules_for_reading_and_fetching_reach_into_commands(under):
    decide = under(
        "default: allow\npolicy: {read: {deny: ['**/.env']}, fetch: {allow: [docs.test], default: ask}}"
    )
    commands = (
        "cat a/.env",
        "wc < .env",
        "curl https://docs.test/a",
        "curl https://evil.test",
        'curl "$URL"',
    )
    assert [decide("shell", command=each) for each in commands] == ["deny", "deny", "allow", "ask", "ask"]


@pytest.mark.parametrize(
    "path",
    [
        *(
            "secrets/key",
            "src/../secrets/key",
            "SECRETS/key",
            pytest.param("link/key", marks=pytest.mark.posix),
            "list.txt",
            ".stilltrue/Contract.yaml",
        ),
        *(
            ".github/hooks/new.json",
            ".mcp.json",
            "~/.claude/settings.json",
            "~/.config/stilltrue/config.yaml",
            3,
        ),
    ],
)
def test_paths_that_cannot_be_written(repo, under, coding, path):
    repo.write("list.txt", "a"), (repo.path / "link").symlink_to("secrets")
    decide = under(f"{coding}registries: {{list: {{file: list.txt}}}}")
    assert (decide("write", path=path), decide("write", path=".stilltrue/facts/a.md")) == ("deny", "allow")


def test_no_other_tool_may_write_the_gates_files(under):
    decide = under()
    assert decide("files.edit_file", edits=[{"path": ".stilltrue/contract.yaml"}]) == "deny"
    assert decide("files.searchAndReplace", path=".stilltrue/contract.yaml") == "deny"
    assert decide("git.git_diff", path=".stilltrue/contract.yaml") == "allow"
    assert decide("create_issue", title=".github") == "allow"
    assert decide("files.read_file", path=".stilltrue/contract.yaml") == "allow"


def test_a_tasks_checks_are_judged_as_the_commands_that_they_are(repo, under):
    repo.configure("checks: {unit: pytest, wipe: 'rm -rf src', again: stilltrue task check again}")
    decide = under()
    repo.gate.accept()
    repo.tasks.start("pay", goal="Cents", require="unit")
    commands = ("stilltrue task check", "stilltrue task check wipe", "stilltrue task check again")
    assert [decide("shell", command=each) for each in commands] == ["allow", "deny", "deny"]
    repo.tasks.edit(require="wipe")
    assert decide("shell", command="stilltrue ci evidence") == "deny"
    repo.tasks.edit(require="unit"), repo.configure("checks: {unit: pytest -x}")
    assert "not the pinned one" in repo.gate.check("shell", {"command": commands[0]}).reason


@pytest.mark.parametrize(
    ("command", "decision"),
    [
        ("cat $HOME/.aws/credentials", "deny"),
        ('cd "${HOME}" && cp .aws/credentials a', "deny"),
        ("HOME=/tmp; cat $HOME/a", "ask"),
        ("read f; cat $f", "ask"),
        ("echo a | xargs cat", "ask"),
    ],
)
def test_where_reads_are_denied_an_unknown_one_is_asked_about(under, command, decision):
    assert under("default: allow\npolicy: {read: {deny: [~/.aws]}}")("shell", command=command) == decision


def test_an_options_value_does_not_hide_a_denied_subcommand(under):
    decide = under("default: allow\npolicy: {shell: {deny: [aws s3 rm]}}")
    assert [decide("shell", command=f"aws --profile p s3 {each} x") for each in ("rm", "ls")] == [
        "deny",
        "allow",
    ]


@pytest.mark.parametrize("policy", ["shell: {deny: ['rm *']}", "Bash: deny", "Shell: deny", "a: {<<: {}}"])
def test_a_rule_that_would_do_nothing_is_refused_with_its_line(repo, under, policy):
    under(f"default: allow\npolicy:\n  {policy}")
    assert "line 3" in repo.gate.check("other").reason


def test_rules_hold_in_the_clones_other_worktrees(repo, under):
    decide = under()
    repo.commit(), repo.git("worktree", "add", "-q", ".worktrees/a")
    assert decide("write", path=".worktrees/a/secrets/key") == "deny"
    with stilltrue.open(repo.path / ".worktrees/a") as other:
        assert other.gate.check("shell", {"command": "echo x > ../../secrets/key"}).decision == "deny"


def test_observing_does_not_open_the_gates_own_files(under):
    decide = under("mode: observe")
    assert [decide("shell", command=each) for each in ("rm x", "stilltrue gate accept")] == ["allow", "deny"]
