import json

import pytest

from stilltrue import InputError


@pytest.fixture
def bank(repo):
    for name in ("src/old.py", "legacy/a.py", "local.json"):
        repo.write(name, "")
    repo.write("src/pay.py", "def charge_card(card):\n    return card\n")
    repo.commit()
    repo.git("rm", "-qr", "src/old.py", "legacy", "local.json"), repo.write(".gitignore", "local.json\n")
    repo.commit()
    return repo.path / "bank"


def cites(repo):
    return {each.text: [citation.cite for citation in each.citations] for each in repo.memory.list()}


def test_a_folder_is_cited_and_its_dead_paths_are_skipped(repo, bank, cli):
    repo.write("bank/a.md", "- `charge_card()` retries\n- See `src/old.py`\n- Or old.py\n- Or `legacy/`\n")
    repo.write("bank/more/b.md", "# b.md\n- [Money](../../src/pay.py) is cents\n- Ports: `local.json`\n")
    repo.write("bank/prose.md", "Only words.\n"), repo.write("bank/.draft.md", "- Hidden\n")
    skipped = cli("import", "bank", "--json").json["skipped"]
    assert [(each["file"], each["line"]) for each in skipped] == [
        ("bank/prose.md", 1),
        *(("bank/a.md", line) for line in (2, 3, 4)),
    ]
    assert cites(repo) == {
        "`charge_card()` retries": ["src/pay.py::charge_card"],
        "b.md: [Money](../../src/pay.py) is cents": ["src/pay.py"],
        "b.md: Ports: `local.json`": [],
    }
    assert "bank/a.md:2: it names src/old.py, which is gone" in cli("import", "bank").out


def test_importing_again_adds_and_confirms_nothing(repo, bank):
    earlier = repo.write("earlier.jsonl", json.dumps({"text": "`src/pay.py` is ours"}))
    repo.memory.import_file(earlier)
    repo.write("bank/a.md", "- `src/pay.py` is ours\n- [ ] `charge_card()` retries\n")
    assert repo.memory.import_file(bank)[:3] == (1, 0, 1)
    repo.write("src/pay.py", "def other():\n    pass\n")
    assert repo.memory.import_file(bank)[:3] == (0, 0, 2)
    repo.write("bank/a.md", "- [x] `charge_card()` retries\n")
    assert repo.memory.import_file(bank)[:3] == (0, 0, 1)
    assert [each.served for each in repo.memory.list()] == [True, False]


def test_what_stops_a_file_is_skipped_and_named_in_a_folder(repo, bank):
    secret = "postgres://app:" + "k3Zq9xTw7@db.internal/pay"
    file = repo.write("bank/a.md", f"- Fine\n- Connect to {secret}\n")
    repo.write("bank/b.md", f"- Fine too\n- {'long ' * 900}\n")
    (bank / "c.md").write_bytes(b"- caf\xe9\n")
    with pytest.raises(InputError, match=r"a\.md, line 2"):
        repo.memory.import_file(file)
    with pytest.raises(InputError, match="no Markdown file"):
        repo.memory.import_file(repo.path / "src")
    assert repo.texts() == set()
    skipped = repo.memory.import_file(bank).skipped
    assert [(each.file[-4:], each.line) for each in skipped] == [("a.md", 2), ("b.md", 1), ("c.md", 1)]
    assert "line 2: the text is over the limit" in skipped[1].reason
    assert "k3Zq9xTw7" not in repr(skipped)
    assert repo.texts() == {"Fine"}


def test_a_shallow_clone_skips_a_file_that_its_folder_lacks(bank, team):
    shallow = team.clone("shallow", "--depth=1")
    done = shallow.memory.import_file(
        shallow.write("a.md", "- `src/old.py` is slow\n- `other/x.py` is too\n")
    )
    assert (done.added, [each.line for each in done.skipped]) == (1, [1])


def test_many_symbols_are_found_through_one_index(repo):
    repo.write("many.py", "".join(f"def step_{n}():\n    return {n}\n" for n in range(35)))
    repo.memory.import_file(repo.write("a.md", "".join(f"- `step_{n}`\n" for n in range(35))))
    assert cites(repo) == {f"`step_{n}`": [f"many.py::step_{n}"] for n in range(35)}
