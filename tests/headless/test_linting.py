"""`lint --with` has a host check instruction files, and keeps the claims that the files back."""

import json

import pytest

RULES = """\
# Payments

- `charge()` tries a card **three** times.
- The old code is in `src/legacy.py`.
- Refunds are free. <!-- stilltrue: ignore -->
"""
CLAIM = {
    "line": 3,
    "words": "tries a card three times",
    "problem": "It tries five times.",
    "path": "repository/src/pay.py",
    "quote": "in range(5)",
}


def says(*claims):
    return {"says": f"Here it is:\n```json\n{json.dumps({'stale': claims})}\n```"}


@pytest.fixture(autouse=True)
def shop(repo):
    repo.write("src/pay.py", "def charge(card):\n    for attempt in range(5):\n        call(card)\n")
    repo.write("src/legacy.py", "A = 1\n")
    repo.write("AGENTS.md", RULES.replace("\n", "\r\n"))
    repo.commit()
    repo.git("rm", "-q", "src/legacy.py")


def test_the_hosts_findings_join_lints_own_with_one_for_each_line(cli, stand_in):
    stand_in.script(says(CLAIM, {"line": 4, "words": "src/legacy.py", "problem": "Gone.", "path": "src"}))
    done = cli("lint", "--with", "claude", "--json")
    assert done.status == 1
    assert [(each["line"], each["kind"]) for each in done.json["findings"]] == [(3, "judged"), (4, "path")]
    assert done.json["findings"][0]["message"] == "It tries five times (see src/pay.py)"
    (call,) = stand_in.calls
    assert "3: - `charge()` tries" in call["prompt"]
    assert "Refunds" not in call["prompt"]


def test_a_claim_that_the_files_do_not_back_is_dropped(cli, stand_in):
    wrong = [
        {"line": 1},
        {"line": "3"},
        {"line": 5, "words": "Refunds are free"},
        {"words": "four times"},
        {"quote": "range(7)"},
        {"path": "AGENTS.md", "quote": "Payments"},
        {"path": "../secret", "quote": ""},
        {"path": "", "quote": ""},
        {"problem": None},
    ]
    stand_in.script(says(*(CLAIM | each for each in wrong), "text"))
    done = cli("lint", "--with", "claude", "--json").json
    assert ([each["kind"] for each in done["findings"]], done["unbacked"]) == (["path"], 10)


@pytest.mark.parametrize(
    ("script", "status", "stopped"),
    [
        ([says(CLAIM) | {"tokens": 900_000}], 1, "limit"),
        ([says(CLAIM), {"says": "All is well"}], 1, ""),
        ([says(CLAIM), {"fails": "not logged in"}], 4, "error"),
    ],
)
def test_what_was_not_checked_is_named_and_the_rest_is_kept(repo, cli, stand_in, script, status, stopped):
    repo.write("src/AGENTS.md", "Amounts are cents.\n")
    stand_in.script(*script)
    done = cli("lint", "--with", "claude", "--json")
    assert (done.status, done.json["stopped"], done.json["left"]) == (status, stopped, ["src/AGENTS.md:1-1"])
    assert done.json["findings"][0]["kind"] == "judged"
    assert "claude has not checked src/AGENTS.md:1-1" in done.err


def test_a_long_file_is_asked_about_in_parts_that_hold_each_line_once(repo, cli, stand_in):
    repo.write("notes.md", "".join(f"## Part {n}\n{'Some words. ' * 200}\n" for n in range(7)))
    stand_in.script(says())
    assert cli("lint", "notes.md", "--with", "claude").status == 0
    assert [call["prompt"].count(": ## Part") for call in stand_in.calls] == [3, 3, 1]


def test_a_long_line_is_sent_whole(repo, cli, stand_in):
    repo.write("notes.md", f"{'Some words. ' * 1000}The end.\n")
    stand_in.script(says())
    cli("lint", "notes.md", "--with", "claude")
    assert stand_in.calls[0]["prompt"].endswith("The end.")


def test_no_host_is_started_unless_it_is_named_and_there_is_a_file(cli, stand_in):
    cli("lint")
    assert "Found no file" in cli("lint", "src", "--with", "claude").err
    assert cli("lint", "--model", "x").status == 2
    assert stand_in.calls == []


def test_what_the_contract_keeps_from_a_host_is_not_sent(repo, cli, stand_in):
    repo.write(
        ".stilltrue/contract.yaml", 'default: deny\npolicy:\n  read: {allow: ["**"], deny: [private]}\n'
    )
    repo.write("private/AGENTS.md", "The margin is 17.\n")
    repo.commit()
    stand_in.script(says())
    assert "private/AGENTS.md is not sent" in cli("lint", "--with", "claude").err
    (call,) = stand_in.calls
    assert "margin" not in call["prompt"]
    assert "repository/private/AGENTS.md" not in call["files"]


def test_an_ignored_file_is_sent_only_if_it_is_named_markdown(repo, cli, stand_in):
    repo.write(".gitignore", "*.local.*\n")
    repo.write("CLAUDE.local.md", "My sandbox is slow.\n")
    repo.write("db.local.ini", "db = hunter2\n")
    stand_in.script(says())
    cli("lint", "--with", "claude")
    assert "db.local.ini is not sent" in cli("lint", "db.local.ini", "CLAUDE.local.md", "--with=claude").err
    sent = [("sandbox" in call["prompt"], "hunter2" in call["prompt"]) for call in stand_in.calls]
    assert sent == [(False, False), (True, False)]


def test_a_run_is_in_the_audit_trail_and_announces_only_what_it_asks(repo, cli, stand_in):
    repo.write("src/AGENTS.md", "Amounts are cents.\n")
    stand_in.script(says())
    assert cli("lint", "--with=claude", "--max-tokens=1500").err.count("Asking") == len(stand_in.calls) == 1
    assert "lint" in cli("audit", "--action=lint").out
