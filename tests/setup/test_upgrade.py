import json

import pytest

from stilltrue.gate.contract import starter

FILE = ".stilltrue/contract.yaml"


def upgraded(repo, cli, text):
    repo.write(FILE, text)
    done = cli("gate", "upgrade", "--write")
    assert done.status == 0, done.err
    return (repo.path / FILE).read_bytes().decode()


def decisions(repo, *commands):
    repo.gate.accept()
    return [repo.gate.check("shell", {"command": each}, dry_run=True).decision for each in commands]


@pytest.mark.slow
def test_the_first_starter_is_offered_todays_and_only_a_person_takes_it(repo, cli, init, monkeypatch):
    repo.write(FILE, starter.first_text())
    assert "\n+guards:" in init("claude", flags=["--gate"]).out
    assert "gate upgrade" in cli("gate", "status").out and "gate upgrade" in cli("doctor").out
    assert decisions(repo, "stilltrue gate upgrade", "stilltrue gate upgrade --write") == ["allow", "deny"]
    with monkeypatch.context() as patch:
        patch.setenv("CLAUDECODE", "1")
        assert "only a person" in cli("gate", "upgrade", "--write").err
    assert (repo.path / FILE).read_text() == starter.first_text()
    assert upgraded(repo, cli, starter.first_text()) == starter.text()
    assert json.loads(cli("gate", "upgrade", "--json").out) == {"status": "none", "diff": []}
    assert not repo.gate.status().upgrade


def test_an_edited_starter_keeps_the_users_rules_tests_comments_and_line_ends(repo, cli):
    text = starter.first_text().replace("cmake, ctest,", "cmake, our-tool, # ours\n     ")
    text = text.replace("sudo, doas", "sudo, terraform, doas").replace('"**", /tmp', "src")
    text = "\ufeff" + (text + "  - {shell: git clean -n, expect: ask}").replace("\n", "\r\n")
    new = upgraded(repo, cli, text)
    assert new.startswith("\ufeff# What") and "\n" not in new.replace("\r\n", "") and not new.endswith("\n")
    assert "our-tool, # ours\r\n" in new and "allow: [src]" in new and "# Local git." not in new
    commands = (
        "our-tool",
        "terraform plan",
        "ctest",
        "git clean -n",
        "git push --force-with-lease",
        "rm -rf src/x",
    )
    assert decisions(repo, *commands) == ["allow", "deny", "ask", "ask", "ask", "allow"]
    assert all(each.passed for each in repo.gate.test())


def test_an_old_question_stays_where_the_users_own_rule_would_allow_the_command(repo, cli):
    upgraded(repo, cli, starter.first_text().replace("cmake, ctest,", "cmake, ctest, git,"))
    assert decisions(repo, "git push origin topic", "git gc") == ["ask", "allow"]


def test_what_an_anchor_keeps_out_is_said_and_loosens_nothing(repo, cli):
    repo.write("AGENTS.md", "Run `gadget build`.\n")
    repo.write(FILE, "default: ask\npolicy:\n  shell: {allow: &ours [ls]}\n")
    (found,) = json.loads(cli("gate", "upgrade", "--json").out)["contract"]["found"]
    assert found["outcome"] == "left out" and "anchor" in found["why"]
    text = starter.first_text().replace("ctest, ", "").replace("    ask: [\n", "    ask: &ours [\n")
    assert "trust:" not in upgraded(repo, cli, text)
    assert decisions(repo, "ctest") == ["ask"]


def test_without_the_guards_a_sweep_is_still_asked_about(repo):
    repo.write("src/a.py", "")
    repo.write(FILE, "default: ask\npolicy:\n  shell: {allow: [find, xargs, rm, cat]}\n")
    sweeps = ("find src -type f | xargs rm", "find src -name '*.py' -exec rm {} +", "rm $(find src -type f)")
    assert decisions(repo, *sweeps) == ["ask"] * 3
    assert decisions(repo, "find src -type f -delete", "find src -type f | xargs cat") == ["allow"] * 2


def test_a_strict_contract_gets_the_guards_and_is_not_loosened(repo, cli):
    repo.write("AGENTS.md", "Run `gadget build`.\n")
    for text in (
        "# Ours.\ndefault: deny\n# The rules.\npolicy:\n    shell:\n        allow:\n        - ls\n",
        "default: ask\npolicy: {pay: allow}",
        '{"default": "ask", "policy": {"shell": {"allow": "ls"}}, "roles": {"a": {"default": "deny"}}}',
    ):
        new = upgraded(repo, cli, text)
        assert "lost-work" in new and "trust" not in new and "gadget" not in new
        assert text[0] == "{" or set(text.split("\n")) <= set(new.split("\n"))


def test_a_hand_written_contract_keeps_its_own_denials(repo, cli):
    repo.write("AGENTS.md", "Run `gadget build`.\n")
    text = "default: ask\npolicy:\n  shell:\n    allow:\n      - ls # looks\n    deny: rm -rf\n"
    assert "      - ls # looks\n      # From AGENTS.md.\n      - gadget build\n" in upgraded(repo, cli, text)
    assert decisions(repo, "rm -rf build", "pytest") == ["deny", "allow"]


@pytest.mark.parametrize(
    "text",
    [
        "default: ask\npolicy:\n    shell:\n        allow: [ls]\n",
        '{"default": "ask", "policy": {"shell": {"allow": ["ls"]}}}',
    ],
)
def test_trust_comes_with_the_lists_that_judge_a_programs_files(repo, cli, text):
    upgraded(repo, cli, text)
    assert decisions(repo, "cat a", "cat .env", "touch a", "touch /opt/a") == [
        "allow",
        "deny",
        "allow",
        "ask",
    ]


def test_a_contract_that_would_fail_its_tests_is_not_written(repo, cli):
    text = "default: allow\ntests:\n  - {shell: npm publish, expect: allow}\n"
    repo.write(FILE, text)
    done = cli("gate", "upgrade", "--write")
    assert done.status == 2 and "tests[0]" in done.out and (repo.path / FILE).read_text() == text
    repo.write(FILE, "defualt: allow\n")
    assert "line 1" in cli("gate", "upgrade").err
