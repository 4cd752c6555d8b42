import pytest

from stilltrue import InputError, StilltrueWarning


def test_an_unused_memory_expires_and_being_served_renews(repo, on_day):
    used, unused = repo.remember("Releases are cut weekly"), repo.remember("Builds use ninja")
    on_day(20)
    repo.served("releases")
    repo.memory.verify()
    on_day(29)
    assert [repo.memory.get(id).status for id in (used, unused)] == ["uncited", "expired"]
    found = repo.memory.recall("builds")
    assert (found.memories, [each.status for each in found.withheld]) == ((), ["expired"])


def test_being_stale_does_not_renew(repo, on_day):
    repo.write("a.py", "A = 1\n")
    id = repo.remember("Alpha is one", "a.py::A")
    repo.write("a.py", "A = 2\n")
    on_day(20)
    assert repo.memory.recall("alpha").withheld
    on_day(29)
    assert repo.memory.get(id).status == "expired"


def test_renewals_do_not_pile_up(repo, on_day):
    repo.remember("Releases are cut weekly")
    for day in (1, 1, 2, 3):
        on_day(day)
        repo.served("releases")
    assert next(repo.memory.export()).count("memory.renew") == 1


def test_the_lifetime_is_a_setting_but_not_for_preferences(repo, on_day):
    repo.write(".stilltrue/config.yaml", "memory: {expire_days: 5}\n")
    ids = repo.remember("Builds use ninja"), repo.remember("I like tabs", kind="preference")
    on_day(6)
    assert [repo.memory.get(id).status for id in ids] == ["expired", "uncited"]


def test_a_pinned_memory_never_expires(repo, on_day):
    id = repo.remember("Builds use ninja", pin=True)
    on_day(500)
    assert (repo.memory.get(id).status, repo.memory.get(id).expires) == ("uncited", None)
    repo.memory.unpin(id)
    on_day(529)
    assert repo.memory.get(id).status == "expired"


@pytest.mark.parametrize("kind", ["constraint", "decision"])
def test_constraints_and_decisions_do_not_expire(repo, on_day, kind):
    repo.write("a.py", "A = 1\n")
    ids = repo.remember("Amounts are cents", kind=kind), repo.learn("Alpha stays one", "a.py::A", kind=kind)
    on_day(1000)
    assert [(repo.memory.get(id).served, repo.memory.get(id).expires) for id in ids] == [(True, None)] * 2


def test_an_agents_expired_memory_is_deleted_after_28_further_days_of_work(repo, cli, on_day, work):
    on_day(-100)
    id = repo.learn("Builds use ninja")
    work([-90, -80, *range(-60, -33)])
    (concern,) = cli("status", "--json").json["attention"]
    assert (concern["kind"], concern["details"]) == ("deleting", [f"{id[:8]}  Builds use ninja"])
    assert "after 1 more day of work" in concern["message"]
    assert repo.memory.prune() == []
    work([-1])
    assert repo.memory.prune(dry_run=True) == [id]
    assert repo.memory.list() == []


def test_a_long_absence_deletes_nothing(repo, on_day):
    on_day(-400)
    id = repo.learn("Builds use ninja")
    on_day(0)
    assert repo.served("ninja") == repo.memory.prune() == []
    assert repo.memory.confirm(id).memory.status == "uncited"


def test_only_what_agents_alone_wrote_is_ever_deleted(repo, on_day, work):
    on_day(-200)
    agent = repo.as_agent("claude")
    repo.remember("A person wrote this")
    repo.remember("I like tabs", kind="preference")
    repo.memory.confirm(repo.learn("Somebody confirmed that"))
    agent.revise(repo.remember("Releases are weekly"), "Releases are daily")
    agent.revise(repo.learn("Amounts are cents", kind="constraint"), kind="fact")
    repo.learn("We chose ninja", kind="decision")
    kept = repo.texts()
    repo.learn("Nobody else has seen it")
    repo.learn("Likes terse replies", kind="preference")
    work(range(-30, 0))
    assert repo.texts() == kept
    assert {each.status for each in repo.memory.list()} == {"expired"}


def test_a_short_lifetime_does_not_shorten_the_28_days(repo, on_day, work):
    repo.configure("memory: {expire_days: 2}\n")
    on_day(-30)
    repo.learn("Builds use ninja")
    work(range(-20, 0))
    assert repo.texts() == {"Builds use ninja"}


def test_a_replaced_clock_never_deletes(repo, on_day, work):
    id = repo.learn("Builds use ninja")
    work(range(30, 60))
    on_day(400)
    assert repo.memory.prune() == []
    assert [each.id for each in repo.memory.list()] == [id]


def test_an_agents_uncited_constraint_waits_for_a_person_after_90_days(repo, cli, on_day):
    id = repo.learn("Amounts are cents", kind="constraint")
    on_day(89)
    assert repo.served("cents") == ["Amounts are cents"]
    on_day(91)
    assert repo.context.brief("cents").memories == ()
    assert [each["kind"] for each in cli("status", "--json").json["attention"]] == ["unconfirmed"]
    assert repo.memory.confirm(id).memory.expires is None


def test_an_agents_uncited_memory_needs_a_person_to_outlive_90_days(repo, on_day):
    agent = repo.as_agent("claude")
    repo.write("a.py", "A = 1\n")
    cited = agent.remember("Alpha is one", cite="a.py::A").memory.id
    uncited = agent.remember("Alpha is loved", pin=True).memory.id
    for day in (25, 50, 75):
        on_day(day)
        assert len(repo.served("alpha")) == 2
        agent.confirm(uncited)
        agent.revise(uncited, f"Alpha is loved on day {day}")
    on_day(91)
    assert [repo.memory.get(id).status for id in (cited, uncited)] == ["valid", "expired"]
    with pytest.raises(InputError, match="ask a person"):
        agent.confirm(uncited)
    confirmed = repo.memory.confirm(uncited).memory
    assert (confirmed.status, confirmed.needs_person) == ("uncited", False)


def test_an_agent_that_rewords_a_persons_memory_starts_the_90_days(repo):
    id, agent = repo.remember("Builds use ninja"), repo.as_agent("claude")
    assert not agent.confirm(id).memory.needs_person
    assert agent.revise(id, "Builds use make").memory.needs_person


def test_forgetting_leaves_no_trace_of_the_text(repo):
    for n in range(20):
        repo.remember(f"Filler number {n}")
    id = repo.remember("The zanzibar flag is on", subject="quokka")
    repo.memory.revise(id, "The zanzibar flag is off")
    assert repo.memory.forget(id) == [id]
    assert repo.served("zanzibar") == []
    stored = b"".join(path.read_bytes() for path in repo.state.rglob("*") if path.is_file())
    assert b"anzibar" not in stored
    assert b"uokka" not in stored


def test_forgetting_by_task_scope_or_author(repo):
    by_task = repo.remember("One", task="t1")
    by_scope = repo.remember("Two", scope="src/pay/**")
    by_agent = repo.as_agent("codex").remember("Three").memory.id
    kept = repo.remember("Four", scope="docs/**", task="t2")
    assert repo.memory.forget(task="t1", scope="docs/**") == []
    assert repo.memory.forget(task="t2", dry_run=True) == [kept]
    assert repo.memory.forget(task="t1") == [by_task]
    assert repo.memory.forget(scope="src") == [by_scope]
    assert repo.memory.forget(author="codex") == [by_agent]
    assert [each.id for each in repo.memory.list()] == [kept]


@pytest.mark.parametrize("arguments", [{}, {"id": "abcd", "task": "t1"}])
def test_forget_never_guesses_what_is_meant(repo, arguments):
    with pytest.raises(InputError, match="either an id"):
        repo.memory.forget(**arguments)


def test_a_preference_follows_the_user_and_stays_out_of_the_repository(repo, make_repo):
    repo.remember("I like terse replies", kind="preference")
    repo.remember("Replies are cached")
    assert make_repo("other").served("replies") == ["I like terse replies"]
    assert "terse" not in "".join(repo.memory.export())
    assert "terse" in "".join(repo.memory.export(tier="personal"))
    assert b"terse" not in b"".join(path.read_bytes() for path in repo.state.rglob("*") if path.is_file())


def test_a_note_belongs_to_its_session_and_ends_with_it(repo):
    id = repo.remember("Trying the retry fix", session="one")
    assert repo.served("retry", session="one") == ["Trying the retry fix"]
    assert repo.served("retry", session="two") == repo.served("retry") == repo.memory.verify() == []
    assert repo.remember("Trying the retry fix", session="two") != id
    assert repo.memory.forget(session="one") == [id]


def test_notes_last_while_their_session_is_active_and_go_after_seven_idle_days(repo, on_day):
    on_day(-12)
    active = repo.remember("Trying the retry fix", session="active")
    repo.learn("Trying the cache fix", session="idle", kind="decision")
    by_a_person = repo.remember("Ask about the budget", session="idle")
    on_day(-6)
    repo.served("something else", session="active")
    on_day(0)
    statuses = {each.id: each.status for each in repo.memory.list(tier="session")}
    assert statuses == {active: "uncited", by_a_person: "expired"}


def test_a_branch_with_a_shorter_lifetime_deletes_nothing_in_passing(repo, on_day, work):
    repo.write(".stilltrue/config.yaml", "memory: {expire_days: 365}\n")
    on_day(-60)
    id = repo.learn("Builds use ninja")
    repo.close()
    repo.remove(".stilltrue/config.yaml")
    work(range(-28, 0))
    assert [each.status for each in repo.memory.verify()] == ["expired"]
    assert repo.memory.prune() == [id]


def test_an_agent_cannot_restart_the_90_days(repo, on_day):
    agent = repo.as_agent("claude")
    repo.write("a.py", "A = 1\n")
    id = agent.remember("Alpha is loved").memory.id
    on_day(91)
    for attempt in (lambda: agent.remember("Alpha is loved"), lambda: agent.revise(id, "Alpha is adored")):
        with pytest.raises(InputError, match="ask a person"):
            attempt()
    assert agent.revise(id, cite="exists:a.py").memory.status == "valid"
    assert agent.revise(id, cite=[]).memory.status == "expired"


def test_unpinning_what_is_not_pinned_is_no_use_of_it(repo, on_day):
    id = repo.remember("Builds use ninja")
    on_day(29)
    assert repo.memory.unpin(id).status == "expired"


def test_forgetting_by_author_spares_shared_work_and_preferences(repo):
    repo.write("a.py", "A = 1\n")
    id = repo.remember("Alpha is one", "a.py::A")
    repo.remember("I like tabs", kind="preference")
    repo.write("a.py", "A = 2\n")
    repo.as_agent("bot").revise(id, "Alpha is two")
    with pytest.warns(StilltrueWarning, match=f"keeping {id[:8]}"):
        assert repo.memory.forget(author="bot") == []
    assert repo.memory.forget(author="Test") == [id]


def test_forgetting_erases_the_snippet_from_cached_diffs(repo):
    repo.write("a.py", "A = 'zanzibar'\n")
    id = repo.remember("Alpha", "a.py::A")
    repo.write("a.py", "A = 2\n")
    assert "zanzibar" in repo.memory.get(id).citations[0].diff
    repo.memory.forget(id)
    assert b"zanzibar" not in b"".join(path.read_bytes() for path in repo.state.rglob("*") if path.is_file())
