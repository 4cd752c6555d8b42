"""A recheck of groups: merging repeats, ending a clash, and telling memories apart."""

import json

import pytest

import stilltrue

OLD, NEW = "The staging database is Postgres 14", "Staging runs on Postgres 16"
RULE, AGAIN = "Run the linter before committing", "Always execute the linter prior to a commit"


def groups(repo, **options):
    with stilltrue.open(repo.path) as opened:
        return opened.rechecks.packets(**options)["groups"]


def judge(repo, verdict, key=None, by=None, **more):
    given = {"key": key or groups(repo)[0].key, "verdict": verdict, **more}
    with stilltrue.open(repo.path) as opened:
        return opened.rechecks.settle([given], judge=by)[0]


def test_groups_have_a_list_of_their_own_and_are_settled_from_a_file(repo, cli):
    old, new = repo.learn(OLD), repo.learn(NEW)
    listed = cli("recheck", "--json").json
    (group,) = listed["groups"]
    assert (listed["items"], group["memories"], group["why"]) == ([], [new, old], "clash")
    file = repo.write("v.jsonl", json.dumps({"key": group["key"], "verdict": "supersedes", "keep": new[:8]}))
    assert [cli("recheck", "--apply", str(file)).status for _ in range(2)] == [0, 0]
    assert (repo.served("postgres"), groups(repo)) == ([NEW], [])
    repo.memory.restore(old)
    assert len(repo.served("postgres")) == 2 and len(groups(repo)) == 1


def test_a_merge_loses_no_citation_scope_pin_reason_or_strength(repo, cli):
    repo.write("web/Makefile", "lint:\n\truff\n")
    first = repo.learn(RULE, scope=["web/**", "docs/**"], pin=True, reason="CI is slow")
    second = repo.learn(f"{RULE} anything", "web/Makefile", scope=["web/**", "api/**"], kind="constraint")
    assert not judge(repo, "same", keep=first, text="Lint before each commit").refused
    kept = repo.memory.get(first)
    assert (kept.text, kept.kind, kept.status) == ("Lint before each commit", "constraint", "valid")
    assert (kept.scope, kept.pinned, kept.reason) == (("web/**", "docs/**", "api/**"), True, "CI is slow")
    assert repo.memory.get(second).status == "withdrawn"
    assert "withdrawn" not in [each["kind"] for each in cli("status", "--json").json["attention"]]


def test_a_verdict_can_be_on_some_of_a_group(repo):
    ids = [repo.learn(text) for text in (f"{RULE} new code", f"{RULE} docs too", RULE)]
    assert not judge(repo, "same", only=ids[::2], keep=ids[0]).refused
    assert [repo.memory.get(id).served for id in ids] == [True, True, False]


@pytest.mark.slow
@pytest.mark.parametrize("texts", [(OLD, NEW), (RULE, AGAIN), (RULE, f"{RULE} docs")])
def test_distinct_is_final_in_every_clone(repo, team, other, texts):
    ids = [repo.remember(text) for text in texts]
    assert not judge(repo, "distinct").refused
    repo.memory.confirm(ids[0])
    team.sync(repo, other)
    assert groups(other, answered=True) == other.memory.near_duplicates() == []
    assert [each.clashes for each in other.memory.recall("staging linter").memories] == [(), ()]


def test_unsure_is_not_asked_again_and_stays_flagged(repo):
    old, _ = repo.learn(OLD), repo.learn(NEW)
    judge(repo, "unsure")
    assert (groups(repo), groups(repo, answered=True)[0].verdict) == ([], "unsure")
    assert repo.memory.get(old).clashes


def test_a_key_is_for_the_versions_that_were_shown(repo):
    old, new = repo.learn(OLD), repo.learn(NEW)
    key = groups(repo)[0].key
    repo.memory.revise(old, "The staging database is Postgres 17")
    assert "has changed" in judge(repo, "supersedes", key, keep=new).refused


def test_a_model_cannot_retire_or_reword_a_persons_constraint(repo):
    rule, repeat = repo.remember(RULE, kind="constraint"), repo.learn(AGAIN, keep_both=True)
    for verdict, more in (
        ("same", {"keep": repeat}),
        ("supersedes", {"keep": repeat}),
        ("same", {"text": "No"}),
    ):
        assert "only a person" in judge(repo, verdict, **more).refused
    assert judge(repo, "same").memory == rule
    assert (repo.memory.get(rule).agent, len(repo.memory.history(rule))) == ("", 1)


def test_a_person_can_retire_their_own_constraint(repo):
    repo.remember(OLD, kind="constraint")
    assert not judge(repo, "supersedes", keep=repo.learn(NEW), by="").refused


def test_no_verdict_retires_a_promoted_fact_or_a_preference(repo):
    repo.memory.promote(repo.learn(OLD)), repo.remember("Use npm", kind="preference")
    for text, cause in ((NEW, "promoted fact"), ("Use pnpm", "preference")):
        id = repo.learn(text)
        assert cause in judge(repo, "supersedes", groups(repo, ids=id)[0].key, keep=id, by="").refused
    assert all(each.served for each in repo.memory.list())


def test_a_merge_shows_nothing_to_an_agent_that_it_is_hidden_from(repo):
    repo.remember(RULE, hidden_from="codex"), repo.remember(AGAIN)
    assert groups(repo) == []
    repo.remember(OLD, hidden_from="codex", reason="The vendor's contract")
    assert "not hidden from the same" in judge(repo, "same", keep=repo.remember(NEW)).refused


def test_a_rule_for_some_paths_does_not_retire_the_rule_for_all(repo):
    repo.write("web/index.js", "\n")
    wide, narrow = repo.learn("Use npm"), repo.learn("Use pnpm", scope="web/**")
    assert "fewer paths" in judge(repo, "supersedes", keep=narrow).refused
    assert not judge(repo, "supersedes", keep=wide).refused


def test_what_is_only_alike_is_superseded_only_by_name(repo):
    texts = ("Deploy the app to us-east-1", "Deploy the app to eu-west-1", "Deploy the app after review")
    ids = [repo.learn(text) for text in texts]
    assert "'only'" in judge(repo, "supersedes", keep=ids[1]).refused
    assert not judge(repo, "supersedes", keep=ids[1], only=ids[:2]).refused
    assert [repo.memory.get(id).served for id in ids] == [False, True, True]


def test_a_branchs_memory_retires_nothing_of_the_default_branch_until_it_lands(repo):
    repo.commit(), repo.learn(OLD)
    repo.git("switch", "-qc", "upgrade"), repo.write("db.txt", "16\n"), repo.commit()
    repo.learn(NEW)
    assert groups(repo) == []
    repo.git("switch", "-q", "main"), repo.git("merge", "-q", "upgrade")
    assert len(groups(repo)) == 1


@pytest.mark.slow
def test_merges_that_cross_in_a_sync_leave_one_memory(repo, team, other):
    ids = [repo.remember(text) for text in (RULE, AGAIN)]
    team.sync(repo, other)
    judge(repo, "same", keep=ids[0]), judge(other, "same", keep=ids[1])
    team.sync(repo, other, repo)
    assert len(repo.served("linter")) == 1
    assert not judge(repo, "same", keep=ids[1]).refused
    assert [repo.memory.get(id).served for id in ids] == [False, True]


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ({"verdict": "true"}, "must be one of same"),
        ({"verdict": "supersedes"}, "needs 'keep'"),
        ({"verdict": "same", "keep": "zzzz"}, "ids from the group"),
        ({"verdict": "same", "keep": 3}, "keep"),
        ({"verdict": "same", "key": "group-x"}, "not a key"),
        ({"verdict": "same", "text": "Use ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hJ3kL6"}, "token"),
    ],
)
def test_a_garbled_verdict_is_refused_and_changes_nothing(repo, more, cause):
    repo.learn(OLD), repo.learn(NEW)
    assert cause in judge(repo, **more).refused
    assert len(repo.served("postgres")) == 2


def test_a_merge_leaves_a_persons_fact_theirs_and_says_whose_reason_it_added(repo):
    own = repo.remember(RULE)
    repo.learn(AGAIN, reason="CI is slow")
    assert "give no 'text'" in judge(repo, "same", text="Lint first").refused
    assert not judge(repo, "same").refused
    kept = repo.memory.get(own)
    assert (kept.text, kept.agent, kept.reason) == (RULE, "", "CI is slow (added by claude)")
    assert repo.served("linter") == [RULE]


def test_a_merge_does_not_widen_a_persons_fact_to_an_agents_paths(repo):
    repo.write("web/index.js", "\n")
    own = repo.remember(RULE, scope="web/**")
    repo.learn(AGAIN)
    assert "only a person can add" in judge(repo, "same", keep=own).refused


def test_the_items_of_a_list_are_not_alike_for_their_heading(repo):
    lead = "Database query guide: Error recovery: When a query fails: "
    for item in ("check the read-only mode first", "list the available schemas again"):
        repo.remember(lead + item)
    assert groups(repo) == []
    repo.remember(f"{lead}list all the available schemas")
    assert [len(group.memories) for group in groups(repo)] == [2]
