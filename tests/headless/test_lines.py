"""`recheck` takes the lines of instruction files whose code has changed, and proposes edits."""

import json
import os
import subprocess

import pytest

import stilltrue
from stilltrue.errors import InputError, StilltrueWarning

PAY = """\
LIMIT = 500


def charge(card):
    for attempt in range(3):
        call(card)


def refund(card):
    return undo(card)
"""
LINE = "- `charge()` tries a card three times."
RIGHT = "- `charge()` tries a card five times."
RULES = f"# Payments\n\n{LINE}\n- Payments are in `pay.py`.\n"


@pytest.fixture
def rechecks(repo):
    with stilltrue.open(repo.path, agent="") as opened:
        yield opened.rechecks


@pytest.fixture
def outdate(repo, rechecks):
    """Commits some files, then a change to `charge`, and returns the packets."""

    def make(files=None, **options):
        for path, content in {"pay.py": PAY, **(files or {"CLAUDE.md": RULES})}.items():
            repo.write(path, content)
        repo.commit()
        repo.write("pay.py", PAY.replace("range(3)", "range(5)"))
        repo.commit()
        return rechecks.packets(**options)["lines"]

    return make


def due(rechecks, **options):
    return [each.line for each in rechecks.packets(**options)["lines"]]


def judge(rechecks, packet, verdict, **more):
    (settled,) = rechecks.settle([{"key": packet.key, "verdict": verdict, **more}])
    return settled.refused


def test_a_packet_has_the_line_its_heading_and_the_change(repo, cli, outdate):
    (packet,) = outdate()
    for part in ("CLAUDE.md:3", "Payments", f"> {LINE}", "in range(3)", "in range(5)"):
        assert part in packet.packet
    listed = cli("recheck", "--json").json
    assert (listed["items"], listed["lines"]) == ([], [packet._asdict()])
    assert cli("recheck", repo.remember("Refunds are undone", "pay.py::refund"), "--json").json["lines"] == []


def test_only_the_lines_that_speak_of_a_change_are_taken(repo, rechecks):
    taken = [
        "- `LIMIT` is 500 cents.",
        "- `npm test` runs jest.",
        "- `auth.py` hashes passwords with bcrypt.",
        "- We are on React 18.",
        "- To take a payment, in whichever way the customer likes, call\n"
        "  `charge()`, which tries three times.",
    ]
    spared = [
        "- `charge()` is defined in `pay.py`.",
        "- `refund()` undoes a payment.",
        "- Passwords are checked in `auth.py`.",
        "- `npm run build` uses vite.",
        "- Run `npm test`.",
        "- `LIMIT` is 500. <!-- stilltrue: ignore -->",
    ]
    package = {"scripts": {"test": "jest", "build": "vite"}, "dependencies": {"react": "^18.2.0"}}
    files = {
        "pay.py": PAY,
        "auth.py": "def check(password):\n    return bcrypt.verify(password)\n",
        "package.json": json.dumps(package, indent=2),
    }
    for path, content in {**files, "AGENTS.md": "\n".join(taken + spared)}.items():
        repo.write(path, content)
    repo.commit()
    changes = {"500": "900", "(3)": "(5)", "undo(card)": "undo( card )  # Final.", "bcrypt": "argon2"}
    for old, new in (changes | {"jest": "vitest", "^18": "^19"}).items():
        for path in files:
            repo.write(path, (repo.path / path).read_text().replace(old, new))
    found = sorted((each.line, each.end) for each in rechecks.packets()["lines"])
    assert found == [(1, 1), (2, 2), (3, 3), (4, 4), (5, 6)]


def test_a_line_that_is_newer_than_its_code_is_not_taken(repo, rechecks, outdate):
    outdate()
    repo.write("pay.py", PAY.replace("range(3)", "range(6)"))
    repo.write("CLAUDE.md", f"{RULES}- `charge()` gives up after six attempts.\n")
    assert due(rechecks) == [3]
    repo.commit()
    assert due(rechecks) == [3]


def test_a_shallow_clone_says_what_it_cannot_see(repo, outdate, tmp_path):
    outdate()
    repo.git("clone", "-q", "--depth=1", f"file://{repo.path}", str(tmp_path / "shallow"))
    with stilltrue.open(tmp_path / "shallow") as opened, pytest.warns(StilltrueWarning, match="unshallow"):
        assert due(opened.rechecks) == []
        (tmp_path / "shallow/pay.py").write_text(PAY.replace("range(3)", "range(7)"))
        assert due(opened.rechecks) == [3]


@pytest.mark.slow
@pytest.mark.parametrize("is_committed", [True, False])
def test_true_stands_until_the_code_changes_again(repo, rechecks, outdate, is_committed):
    (packet,) = outdate()
    if not is_committed:
        repo.write("pay.py", PAY.replace("range(3)", "range(1, 4)"))
        (packet,) = rechecks.packets()["lines"]
    assert judge(rechecks, packet, "true") == judge(rechecks, packet, "true") == ""
    repo.write("CLAUDE.md", f"\n{RULES}")
    repo.commit()
    assert due(rechecks, answered=True) == []
    repo.write("pay.py", PAY.replace("range(3)", "range(9)"))
    assert due(rechecks) == [4]
    assert "has changed" in judge(rechecks, packet, "false")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "encoding", "ending", "last"),
    [
        ("CLAUDE.md", "utf-8", "\n", "\n"),
        ("CLAUDE.md", "utf-8-sig", "\r\n", ""),
        ("CLAUDE.md", "utf-16", "\r\n", "\r\n"),
        ("CLAUDE.md", "latin-1", "\n", ""),
        ('docs/r\u00e8gles "1".md', "utf-8", "\n", "\n"),
    ],
)
def test_git_applies_the_diff_and_no_other_byte_changes(
    repo, rechecks, outdate, path, encoding, ending, last
):
    def saved(line):
        return (ending.join((line, "", "Caf\u00e9", line.replace("tries", "takes"))) + last).encode(encoding)

    if path != "CLAUDE.md":
        (repo.path / "CLAUDE.md").symlink_to(path)
    first, second = outdate({path: saved(LINE)})
    assert judge(rechecks, first, "false", text=RIGHT.removeprefix("- ")) == ""
    assert judge(rechecks, second, "false", text=f"> {RIGHT.replace('tries', 'takes')}") == ""
    assert (repo.path / path).read_bytes() == saved(LINE)
    diff = rechecks.diff(rechecks.edits())
    subprocess.run(["git", "apply"], cwd=repo.path, input=diff, check=True, capture_output=True)
    assert (repo.path / path).read_bytes() == saved(RIGHT)
    assert rechecks.edits() == due(rechecks) == []


@pytest.mark.slow
def test_an_edit_is_kept_until_it_is_outdated_and_only_a_person_makes_it(repo, cli, rechecks, outdate):
    (packet,) = outdate({"CLAUDE.md": "@docs/rules.md\n", "docs/rules.md": RULES})
    repo.write("verdicts", json.dumps({"key": packet.key, "verdict": "false", "remove": True}))
    assert f"\n-{LINE}\n" in cli("recheck", "--apply", "verdicts").out
    assert (due(rechecks), due(rechecks, answered=True)) == ([], [3])
    repo.write("pay.py", PAY)
    assert cli("recheck", "--edits").out == ""
    repo.git("checkout", "pay.py")
    repo.write("docs/rules.md", f"\n{RULES}")
    assert cli("recheck", "--edits", "--json").json["edits"][0]["line"] == 4
    with (
        stilltrue.open(repo.path, agent="claude") as opened,
        pytest.raises(InputError, match="only a person"),
    ):
        opened.rechecks.write(opened.rechecks.edits())
    assert cli("recheck", "--write").status == 2
    assert cli("recheck", "--edits", "--write").status == 0
    assert (repo.path / "docs/rules.md").read_text() == "\n" + RULES.replace(f"{LINE}\n", "")


def test_a_text_that_is_unsafe_or_unchanged_is_refused(rechecks, outdate):
    (packet,) = outdate()
    texts = {
        "ghp_" + "aB3d" * 9: "GitHub token",
        LINE: "judged false",
        "a\x1b[2J": "control",
        "a " * 1500: "over",
    }
    settled = rechecks.settle([{"key": packet.key, "verdict": "false", "text": text} for text in texts])
    assert all(words in each.refused for words, each in zip(texts.values(), settled, strict=True))
    assert "not a key" in judge(rechecks, packet._replace(key="line-1"), "true")
    assert (due(rechecks), rechecks.edits()) == ([3], [])


def test_a_line_keeps_the_invisible_characters_that_its_script_needs(rechecks, outdate):
    word = " \u0645\u06cc\u200c\u0634\u0648\u062f"
    (packet,) = outdate({"CLAUDE.md": LINE + word})
    copied = packet.packet.partition("\n> ")[2].partition("\n")[0]
    assert judge(rechecks, packet, "false", text=copied.replace("three", "five")) == ""
    assert [each.new for each in rechecks.edits()] == [RIGHT + word]


def test_no_edit_can_be_proposed_to_a_file_that_is_not_prose(outdate):
    with pytest.warns(StilltrueWarning, match="no Markdown file"):
        assert outdate({"deploy.sh": RULES}, paths="deploy.sh") == []


def test_code_that_is_only_shown_must_be_readable_too(repo, rechecks):
    hidden = "app/(shop)/our rates.py"
    contract = f'default: deny\npolicy:\n  read: {{allow: ["**"], deny: ["{hidden}"]}}\n'
    repo.write(hidden, "def daily_rate():\n    pass\n")
    repo.commit()
    repo.write(hidden, "")
    repo.write("CLAUDE.md", "Rates come from `daily_rate()`.\n")
    repo.write(".stilltrue/contract.yaml", contract)
    repo.commit()
    assert hidden in rechecks.packets()["lines"][0].packet
    with pytest.warns(StilltrueWarning, match="is not sent"):
        assert due(rechecks, judge="claude") == []


def test_a_folder_is_taken_even_if_git_ignores_it(repo, cli, rechecks, monkeypatch):
    repo.write("pay.py", PAY)
    repo.write(".gitignore", "memory-bank\n")
    monkeypatch.setenv("GIT_COMMITTER_DATE", "1700000000 +0000")
    repo.commit()
    monkeypatch.delenv("GIT_COMMITTER_DATE")
    repo.write("memory-bank/notes.md", RULES)
    os.utime(repo.path / "memory-bank/notes.md", (1700000100, 1700000100))
    repo.write("pay.py", PAY.replace("range(3)", "range(5)"))
    repo.commit()
    assert due(rechecks) == []
    (packet,) = rechecks.packets(paths="memory-bank")["lines"]
    assert judge(rechecks, packet, "false", text=RIGHT) == ""
    assert [each.new for each in rechecks.edits()] == [RIGHT]
    assert "does not exist" in cli("recheck", "--lines", "nowhere").err


def test_the_contracts_read_rules_hold(repo, cli, rechecks, outdate):
    contract = 'default: deny\npolicy:\n  read: {allow: ["**"], deny: [pay.py]}\n  shell: {allow: [wrap]}\n'
    (packet,) = outdate({"CLAUDE.md": RULES, ".stilltrue/contract.yaml": contract})
    with pytest.warns(StilltrueWarning, match="CLAUDE.md:3 is not sent"):
        assert due(rechecks, judge="claude") == []
        assert judge(rechecks, packet, "true")
    for runner in ("", "wrap "):
        call = json.dumps({"command": f"{runner}stilltrue recheck --edits --write"})
        assert "for a person" in cli("gate", "check", "shell", "--args", call, "--dry-run").out


@pytest.mark.slow
def test_a_host_is_asked_about_memories_first(repo, cli, rechecks, stand_in, outdate, make_stale):
    (line,) = outdate()
    (memory,) = make_stale(1)
    assert due(rechecks, quick=True) == []
    stand_in.script({}, {"says": json.dumps({"key": line.key, "verdict": "false", "text": RIGHT})})
    assert cli("recheck", "--with", "claude", "--max-tokens", 1500, "--json").json["left"] == 1
    ran = cli("recheck", "--with", "claude")
    assert [each["keys"] for each in stand_in.calls] == [[memory.key], [line.key]]
    assert f"+{RIGHT}" in ran.out and "1 revised" in ran.err
    assert (repo.path / "CLAUDE.md").read_text() == RULES


@pytest.mark.slow
@pytest.mark.parametrize("count", [1, -1], ids=["one", "all"])
def test_lines_that_end_in_cr_alone_are_dated_and_edited(repo, rechecks, outdate, count):
    rules = RULES.replace("\n", "\r", count)
    outdate({"CLAUDE.md": rules.encode()})
    repo.write("CLAUDE.md", f"{rules}- `charge()` tries up to five times.".encode()), repo.commit()
    (packet,) = rechecks.packets()["lines"]
    assert not judge(rechecks, packet, "false", text=RIGHT)
    rechecks.write(rechecks.edits())
    assert (repo.path / "CLAUDE.md").read_bytes().startswith(rules.replace(LINE, RIGHT).encode())
