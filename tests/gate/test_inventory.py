from contextlib import closing

import pytest

from stilltrue.gate import inventory
from stilltrue.gate.state.store import Store

FILE = ".stilltrue/contract.yaml"
CONTRACT = "default: ask\npolicy:\n  shell: {allow: [git status]}\n  list_files: allow\n"
TOOLS = [
    {"name": "fs.list_files", "annotations": {}, "arguments": {}},
    {
        "name": "fs.peek",
        "annotations": {"readOnlyHint": True},
        "arguments": {"path": "string", "n": ["null"]},
    },
    {"name": "fs.delete_file", "annotations": {"readOnlyHint": True}, "arguments": {}},
    {"name": "fs.get_*", "annotations": None, "arguments": {}},
    {"name": "fs.get\n  shell: allow", "annotations": {}, "arguments": {}},
]


@pytest.fixture
def used(repo):
    repo.write(FILE, CONTRACT)
    for command in (
        "git status",
        "git -C . status && git push",
        "echo hi > out/a.txt",
        "rm a",
        "./git status",
        "git --version",
    ):
        repo.gate.check("shell", {"command": command})
    for path in ("src/a.py", "src/b.py", ".env", "from_x/a", "/etc/hosts", None):
        repo.gate.check("read", {"path": path})
    repo.gate.check("fetch", {"url": "https://Example.com/a?b"})
    repo.gate.approve(repo.gate.check("frobnicate").request)
    with closing(Store(str(repo.state))) as store:
        store.set_note("offered:fs", TOOLS)
    return repo


def test_actions_are_grouped_and_listed_by_radius(used, cli):
    actions = used.gate.inventory().actions
    found = {f"{each.action} {each.subject}".strip(): each[2:5] for each in actions}
    expected = {
        "fs.delete_file": ("irreversible", 0, False),
        "shell git push": ("outward", 1, False),
        "fetch example.com": ("outward", 1, False),
        "write out/": ("writes", 1, False),
        "frobnicate": ("unknown", 1, False),
        "fs.list_files": ("reads", 0, True),
        "read src/": ("reads", 2, False),
        "shell git status": ("reads", 2, True),
    }
    assert {name: found[name] for name in expected} == expected
    assert "gate approve" not in found
    assert list(dict.fromkeys(each.radius for each in actions)) == list(inventory.RADII)
    assert "outward 1 seen no rule shell git push" in " ".join(cli("gate", "inventory").out.split())


def test_the_draft_loads_when_pasted_and_allows_only_plain_reading(used, cli):
    draft = cli("gate", "inventory", "--draft").out
    assert '  #  ask: ["git push", "./git status"]\n  #  deny: ["rm"]\n' in draft
    used.write(FILE, CONTRACT + draft)
    used.gate.accept()
    calls = [
        ("read", {"path": "src/c.py"}, "allow"),
        ("read", {"path": "from_x/b"}, "allow"),
        ("read", {"path": ".env"}, "ask"),
        ("read", {"path": "/etc/passwd"}, "ask"),
        ("fs.peek", {"path": "a"}, "allow"),
        ("fs.peek", {"path": 1}, "deny"),
        ("fs.delete_file", {}, "deny"),
        ("fs.get_secret", {}, "ask"),
    ]
    assert [(*call[:2], used.gate.check(*call[:2], dry_run=True).decision) for call in calls] == calls
    assert all(line.startswith("  #") for line in used.gate.inventory().draft.splitlines())


def test_with_no_contract_the_built_in_actions_are_listed_and_nothing_is_written(repo, cli):
    actions = cli("gate", "inventory", "--json").json["actions"]
    assert [each["action"] for each in actions if not each["has_rule"]] == ["shell", "fetch", "write", "read"]
    assert not repo.state.exists()


def test_a_tool_has_the_worse_radius_of_its_name_and_its_annotations():
    cases = [
        ("gh.get_release", {}, "reads"),
        ("gh.get_release", {"openWorldHint": True}, "outward"),
        ("db.findAndDelete", {}, "irreversible"),
        ("fs.write_file", {"destructiveHint": True}, "irreversible"),
        ("db.run_query", {"readOnlyHint": True}, "unknown"),
        ("WebSearch", {}, "outward"),
    ]
    assert [(name, hints, inventory.of_tool(name, hints)) for name, hints, _ in cases] == cases


def test_a_trusted_program_lacks_no_rule(repo, under):
    under("default: ask\ntrust: [common-tools]")("shell", command="ls; unheard-of")
    found = {each.subject: each.has_rule for each in repo.gate.inventory().actions if each.action == "shell"}
    assert found == {"ls": True, "unheard-of": False}
