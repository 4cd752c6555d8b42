"""`why` and `stats`."""


def test_why_shows_what_the_latest_session_was_given_and_the_reason(repo, session, cli, rule, fact):
    earlier, claude = session("codex"), session()
    earlier.shell("cat src/pay.py")
    claude.prompt("why do card charges time out?"), claude.shell("cat src/pay.py")
    claude.start("session-start-compact")
    given = cli("why", "--json").json["given"]
    assert [(each["window"], each["event"], each["kind"], each["reason"]) for each in given] == [
        (1, "user-prompt", "constraint", "is a constraint"),
        (1, "user-prompt", "memory", "shares 3 words with the prompt"),
        (1, "user-prompt", "instruction", "starts every session"),
        (2, "session-start", "constraint", "is a constraint"),
        (2, "session-start", "memory", "cites src/pay.py"),
        (2, "session-start", "instruction", "starts every session"),
    ]
    shown = cli("why", earlier.id[:8]).out
    assert all(part in shown for part in ("codex session", f"{fact[:8]}: cites src/pay.py", "thirty seconds"))
    repo.memory.forget(fact)
    assert "thirty" not in cli("why").out


def test_why_explains_an_unknown_session(cli):
    assert (cli("why").status, cli("why", "nobody").status) == (0, 2)


def test_stats_count_memories_and_each_hosts_hooks(repo, session, cli, fact):
    repo.memory.revise(repo.remember("Refunds are slow", "src/pay.py::refund"), "Refunds are instant")
    repo.memory.forget(repo.remember("A mistake"))
    said = session().prompt("are refunds instant?")
    repo.memory.recall("refunds")
    session("codex").edit("src/pay.py", (repo.path / "src/pay.py").read_text().replace("30", "5"))
    repo.memory.revise(fact, "Card charges time out after five seconds")
    stats = cli("stats", "--json").json
    assert [stats[key] for key in ("written", "served", "withheld", "wrong")] == [3, 3, 1, 2]
    assert [(use["host"], use["calls"], list(use["fired"])) for use in stats["hosts"]] == [
        ("claude", 1, ["user-prompt"]),
        ("codex", 1, ["post-tool"]),
    ]
    assert stats["hosts"][0]["tokens"] == -(-len(said) // 4)
    assert "3 memories written, 3 served, 1 withheld, 2 marked wrong" in cli("stats").out


def test_old_records_are_deleted(repo, session, rule, monkeypatch):
    with monkeypatch.context() as past:
        past.setattr("stilltrue.base.clock.real", lambda: 1e9)
        session("codex").start()
    session().start()
    assert b"codex" not in (repo.state / "hooks.db").read_bytes()
