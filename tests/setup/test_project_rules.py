import json
from pathlib import Path

import pytest

from stilltrue.gate.contract import starter
from stilltrue.setup import project_rules

FILE = ".stilltrue/contract.yaml"
TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
AGENTS = """# Working here

Run `lintall check --fix src` before you commit. Use `tickets show <id>`, not `tickets browse`.
Never run `tickets compact`. The module `payments api` is old. `gadget polish` is forbidden.

```console
$ gadget build --fast
built in 3s
$ pytest -q
```

```bash
tickets list \\
  --open
# Wrong:
tickets reindex

gadget sync
sudo gadget setup
ssh build-host uptime
bash -c "$JOB"
gadget deploy
npm install -g gadget
gh issue create --title x
gh pr merge --squash
gh pr lock 7
git push
git push -u origin HEAD
svn commit
tracker issue create
gadget notify team
tracker issue list
curl https://example.com/x
cat <<END
words within
END
```

```python
gadget inspect
```

## Do not

- `gadget sync --all`
"""


def read(init, *flags):
    done = init("claude", flags=["--gate", "--json", *flags])
    assert done.status == 0, done.err
    return json.loads(done.out)["contract"]


def rules(contract, outcome="taken"):
    kept = (each for each in contract["found"] if each["outcome"] == outcome)
    return {f"{each['decision']} {each['action']} {each['rule']}".strip() for each in kept}


def decision(repo, command):
    return repo.gate.check("shell", {"command": command}, dry_run=True).decision


def test_what_instructions_prescribe_is_taken_and_nothing_else(repo, init):
    repo.write("AGENTS.md", AGENTS.replace("\n", "\r\n"))
    repo.write("CLAUDE.local.md", "Run `mine list`.\n")
    repo.write("package.json", json.dumps({"scripts": {"test": "vitest", "ship": "npm publish"}}))
    contract = read(init)
    taken = ("lintall check", "tickets show", "tickets list", "gadget build", "tracker issue list")
    assert rules(contract) == {f"allow shell {each}" for each in taken}
    why = {each["written"]: each["why"] for each in contract["found"]}
    assert "AGENTS.md warns of" in why["gadget sync"]
    assert "words within" not in why
    (tasks,) = contract["tasks"]
    assert (tasks["allowed"], [each["task"] for each in tasks["stopped"]]) == (1, ["ship"])
    assert "# From AGENTS.md.\n      lintall check, tickets show," in (repo.path / FILE).read_text()
    assert repo.gate.status().pinned and not repo.gate.status().differences
    assert [decision(repo, each) for each in ("tickets show 7", "tickets compact")] == ["allow", "ask"]


def test_the_lists_of_every_host_carry_over_without_what_is_wide(repo, init):
    wide = (
        "*, bash:*, python *, sudo apt:*, ssh:*, git:*, npx:*, npx wrangler:*, pip install:*, gh pr merge:*"
    )
    allow = ["Bash(one:*)", "Bash(one more *)", "Bash(ls:*)", "WebFetch(domain:docs.example.com)", "WebFetch"]
    allow += ["mcp__docs__search", "mcp__docs", "mcp__docs__delete_page", "Edit(//etc/**)"]
    allow += (f"Bash({each})" for each in wide.split(", "))
    deny = [
        "Bash(rm -rf *)",
        "Bash(git push:*)",
        "Read(vault.json)",
        "Edit(/gen/**)",
        "mcp__pay",
        "Bash(sudo:*)",
        *("Bash(set)", "Bash(*prod*)", "Read(!vault.example)"),
    ]
    files = {
        ".claude/settings.json": "\ufeff" + json.dumps({"permissions": {"allow": allow, "deny": deny}}),
        ".gemini/settings.json": '{"tools": {"allowed": ["run_shell_command(two)"]}} // ours',
        ".gemini/policies/a.toml": '[[rule]]\ncommandPrefix = ["three go"]\ndecision = "ask_user"\n'
        '[[rule]]\ncommandPrefix = "two"\ndecision = "allow"\npriority = 9\n'
        '[[rule]]\ncommandPrefix = "two"\ndecision = "deny"\n',
        ".cursor/cli.json": '{"permissions": {"allow": ["Shell(four)"], "deny": ["Shell(four:burn*)"]}}',
        ".cursor/permissions.json": '{"mcpAllowlist": ["wiki:read"], "terminalAllowlist": [',
        ".vscode/settings.json": '{"chat.tools.terminal.autoApprove": '
        '{"five": true, "six": false, "/.*/": true,},}',
        ".codex/rules/a.rules": 'prefix_rule(pattern=["seven", ["view", "list"]])\n'
        'prefix_rule(pattern=["eight"], decision="forbidden")\n',
    }
    for path, text in files.items():
        repo.write(path, text)
    contract = read(init)
    assert rules(contract) == {
        *(f"allow shell {each}" for each in ("one", "two", "four", "five", "seven view", "seven list")),
        *("allow fetch docs.example.com", "allow docs.search", "ask shell three go", "ask shell six"),
        *(f"deny shell {each}" for each in ("rm -rf", "git push", "four burn*", "eight")),
        *("deny read **/vault.json", "deny write gen/**", "deny pay.*"),
    }
    (broken,) = (each for each in contract["found"] if each["source"] == ".cursor/permissions.json")
    assert "cannot be read" in broken["why"]
    assert all(each.passed for each in repo.gate.test()) and not repo.gate.idle_rules()
    assert [decision(repo, each) for each in ("four x", "four burn-all", "git push")] == [
        "allow",
        "deny",
        "deny",
    ]


def test_nothing_personal_reaches_the_contract(repo, init, tree):
    allow = [
        "Bash(gadget build:*)",
        "Bash(gadget show acme)",
        "Bash(/home/someone/bin/x:*)",
        "Bash(gadget deploy)",
        "mcp__diary__read",
    ]
    allow += [f"Bash(gadget login --token {TOKEN}:*)", "WebFetch(domain:intranet.example)"]
    local = {"permissions": {"allow": allow, "deny": ["Read(~/taxes)", "Bash(gadget burn:*)"]}}
    repo.write(".claude/settings.local.json", json.dumps(local))
    (Path.home() / ".codex/rules").mkdir(parents=True)
    (Path.home() / ".codex/rules/default.rules").write_text('prefix_rule(pattern=["hobby", "list"])')
    before = tree()
    shown = init("claude", flags=["--gate", "--dry-run"]).out
    assert "yours    shell gadget build" in shown and "yours    fetch intranet.example" in shown
    assert TOKEN not in shown and tree() == before and not (repo.path / ".git/stilltrue/gate.db").exists()
    assert rules(read(init)) == set() and (repo.path / FILE).read_text() == starter.text()
    commands = ("gadget build -v", "gadget show acme", "hobby list", "gadget deploy")
    assert [decision(repo, each) for each in commands] == ["allow", "allow", "allow", "ask"]


@pytest.mark.slow
def test_only_so_many_rules_are_taken_and_an_empty_project_gets_the_starter(repo, init):
    assert read(init) == {"tasks": [], "found": []}
    assert (repo.path / FILE).read_text() == starter.text()
    (repo.path / FILE).unlink()
    repo.write("AGENTS.md", "".join(f"Run `tool{n} check`.\n" for n in range(35)))
    assert len(rules(read(init, "--dry-run"))) == project_rules.MAX_FROM_INSTRUCTIONS
