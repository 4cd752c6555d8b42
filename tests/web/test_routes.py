"""What the page is told, and what it can do."""

from stilltrue.memory import listing

CODE = "def charge(card):\n    return call(card, timeout=30)\n"


def test_an_empty_repository_has_nothing_and_looking_stores_nothing(repo, site):
    for route in ("memories", "near_duplicates", "tasks", "requests", "queues", "trends", "to_recheck"):
        assert site.call(route) == []
    assert site.call("audit", last=9) == site.call("gate_log", last=9) == []
    assert (site.call("overview")["waiting"], site.call("why_off")) == (0, "")
    assert list(repo.state.glob("*.db")) == []


def test_looking_renews_nothing(repo, site, on_day):
    id = repo.remember("Charges time out")
    expires = repo.memory.get(id).expires
    on_day(20)
    site.call("memories"), site.call("near_duplicates"), site.call("memory", id=id)
    assert repo.memory.get(id).expires == expires


def test_a_memory_is_shown_with_its_diff_then_confirmed_revised_and_promoted(repo, site):
    repo.write("pay.py", CODE)
    id = repo.remember("Charges time out", "pay.py::charge")
    repo.write("pay.py", CODE.replace("30", "45"))
    shown = site.call("memory", id=id)
    assert shown["row"]["status"] == "changed"
    assert "+    return call(card, timeout=45)" in shown["memory"]["citations"][0]["diff"]
    assert site.call("confirm", id=id)["memory"]["status"] == "valid"
    assert "is a correction" in site.reply("revise", id=id, text="Charges end", scope=["*.py"])["notices"][0]
    assert "Charges end" in (repo.path / site.call("promote", id=id)["memory"]["file"]).read_text()
    assert [each["action"] for each in site.call("audit", last=2)] == ["promote", "revise"]


def test_a_refusal_says_why(repo, site):
    id = repo.remember("Charges time out")
    assert "email address" in site.reply("revise", id=id, text="Ask billing@shop.dev")["error"]
    assert site.call("forget", id=id) == [id]
    assert "no memory has the id" in site.reply("memory", id=id)["error"]


def test_a_request_keeps_its_exact_arguments_and_is_answered(repo, site):
    repo.write(".stilltrue/contract.yaml", "default: ask\n")
    arguments = {"cents": 9007199254740993, "to": "7"}
    id = repo.gate.check("pay", arguments).request
    assert site.call("requests")[0]["arguments"] == [
        {"name": "cents", "text": "9007199254740993", "is_text": False},
        {"name": "to", "text": "7", "is_text": True},
    ]
    for route, decision in (("refuse", "deny"), ("approve", "allow")):
        site.call(route, id=id)
        assert repo.gate.check("pay", arguments).decision == decision
    assert [each["action"] for each in site.call("gate_log", last=9, decision="deny")] == [
        "pay",
        "gate refuse",
    ]


def test_looking_at_a_task_does_not_resume_it(repo, site):
    repo.commit()
    repo.tasks.start("pay", goal="Store cents", scope="src/**"), repo.tasks.leave()
    repo.write("other.py", "x = 1\n")
    assert [each["kind"] for each in site.call("drift", name="pay")["signals"]] == ["scope"]
    assert (len(site.call("task", name="pay")["log"]), repo.tasks.current()) == (1, "")


def test_the_queue_starts_with_what_a_model_left_to_a_person(repo, site, on_day):
    repo.write("pay.py", CODE)
    lapsed = repo.remember("Staging is reset on Mondays")
    on_day(40)
    texts = ("It has a timeout", "Cards are passed on", "The gateway is called", "Never wait for ever")
    kinds = ("fact", "fact", "fact", "constraint")
    ids = [repo.remember(text, "pay.py::charge", kind=kind) for text, kind in zip(texts, kinds, strict=True)]
    repo.write("pay.py", "def charge(order):\n    return later(order)\n")
    for id, verdict in zip(ids[1:], ("unsure", "false", "false"), strict=True):
        repo.memory.settle([{"key": repo.memory.packets(id)[0].key, "verdict": verdict}])
    assert site.call("to_recheck") == [ids[1], ids[3], ids[0], lapsed]

    rule = site.call("question", id=ids[3])
    assert (rule["sentence"], rule["last_verdict"]["agent"]) == (texts[3], "model")
    site.call("settle", key=rule["key"], verdict="false", evidence=[], text="")
    assert ids[3] not in site.call("to_recheck")
    site.call("settle", key=rule["key"], verdict="false", evidence=[], text="Never charge at once")
    reworded = repo.memory.get(ids[3])
    assert (reworded.text, reworded.status, reworded.agent) == ("Never charge at once", "valid", "")
    assert site.call("question", id=ids[3]) is None


def test_the_count_of_a_running_check_can_be_asked_for(repo, site, monkeypatch):
    repo.remember("Alpha is one")
    repo.remember("Tests need a database")
    counts, check = [], listing.to_memory
    monkeypatch.setattr(listing, "to_memory", lambda *a: counts.append(site.call("progress")) or check(*a))
    assert len(site.call("memories")) == 2
    assert [*counts, site.call("progress")] == [None, [1, 2], None]
