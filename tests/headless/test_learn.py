"""`learn`, with a stand-in for the host. tests/e2e has the real ones."""

import io
import json
import sys

import pytest

import stilltrue
from stilltrue.errors import StilltrueWarning
from stilltrue.headless.learning import planning, proposals
from stilltrue.hooks.run import run as run_hook
from stilltrue.memory import repeats

pytestmark = pytest.mark.slow

TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"
TRAP = {"text": "Charges time out after 30 seconds", "citations": ["repository/pay.py::charge"], "from": "R1"}
RULE = {"text": "Install packages with pnpm", "kind": "constraint", "quote": "we use  PNPM"}


def says(*given, **more):
    return {"says": f"```json\n{json.dumps({'proposals': given})}\n```", **more}


@pytest.fixture
def headless(repo, stand_in):
    repo.write("pay.py", "def charge(card):\n    return call(card, timeout=30)\n")
    stand_in.script(says(TRAP, RULE))
    with stilltrue.open(repo.path) as opened:
        yield opened.headless


@pytest.fixture
def typing(monkeypatch):
    def type_in(*answers):
        keyboard = io.StringIO("".join(f"{answer}\n" for answer in answers))
        keyboard.isatty = lambda: True
        monkeypatch.setattr(sys, "stdin", keyboard)
        monkeypatch.setattr(sys.stderr, "isatty", lambda: True)

    return type_in


def records(headless, *sources, **options):
    questions = headless.plan_learning("claude", sources, **options).questions
    return "".join(question.text.partition("# RECORDS")[2] for question in questions)


def learn(headless):
    return headless.learn(headless.plan_learning("claude"))


def test_nothing_is_sent_unasked_and_nothing_is_kept_unseen(cli, repo, past, headless, stand_in, home):
    past.claude(f"No, we use pnpm in {repo.path}/web. The key is {TOKEN}")
    refused, shown = cli("learn", "--with", "claude"), cli("learn", "--with", "claude", "--show")
    assert refused.status == 2 and "1 claude session" in refused.err and "Anthropic" in refused.err
    assert cli("learn", "--with=claude", "--dry-run", "--json").json["plan"]["sessions"] == {"claude": 1}
    assert stand_in.calls == [] and not (repo.state / "learned.json").exists()

    ran = cli("learn", "--with", "claude", "--yes")
    (call,) = stand_in.calls
    assert shown.out == call["prompt"] + "\n"
    assert "USER: No, we use pnpm in web. The key is [redacted]" in call["prompt"]
    assert ran.status == 0 and "cites: pay.py::charge" in ran.out and "2 proposals wait" in ran.err
    assert repo.texts() == set() and str(home.parent) not in (repo.state / "learned.json").read_text()

    trap, _ = cli("learn", "--json").json["proposals"]
    assert cli("learn", "--keep", "all", "--reject", "ffff").status == 2
    assert cli("learn", "--reject", "all", "--keep", trap["id"][:4]).status == 0
    (memory,) = repo.memory.list()
    assert (memory.text, memory.status, memory.agent) == (TRAP["text"], "valid", "claude")
    assert "no new session" in cli("learn", "--with", "claude").err and len(stand_in.calls) == 1
    assert len(repo.memory.audit(action="learn")) == 1


def test_in_a_terminal_init_offers_it_and_the_user_decides(cli, repo, past, headless, stand_in, typing):
    assert "learn" not in cli("init", "--host=claude").err
    past.claude("No, we use pnpm")
    assert "stilltrue learn --with claude" in cli("init", "--host=claude").err
    typing("y", "n")
    assert "Nothing was sent" in cli("init", "--host=claude").err and stand_in.calls == []
    typing("y", "l", "y")
    assert cli("learn", "--with", "claude").status == 0
    assert repo.texts() == {RULE["text"]}
    typing("a")
    assert TRAP["text"] in cli("learn").out and len(repo.texts()) == 2
    assert headless.host_to_learn_with() == ""


def test_one_hosts_sessions_go_to_anothers_provider_unless_narrowed(cli, repo, past, headless):
    start = {"type": "session.start", "data": {"context": {"cwd": str(repo.path)}}}
    past.write(
        ".copilot/session-state/a.jsonl", start, {"type": "user.message", "data": {"content": "Heron"}}
    )
    past.claude("Plover")
    assert "sessions with copilot go to claude's provider" in cli("learn", "--with=claude", "--dry-run").err
    narrowed = cli("learn", "--with=claude", "--from=claude", "--show")
    assert "Plover" in narrowed.out and "Heron" not in narrowed.out and "copilot" not in narrowed.err


def test_an_agent_cannot_run_it(cli, repo, past, headless, stand_in):
    past.claude("Hello")
    for words in (["--with=claude", "--yes"], ["--with=claude", "--show"], ["--keep=all"], ["--reset"], []):
        assert "only a person" in cli("learn", "--agent=claude", *words).err
    repo.write(".stilltrue/contract.yaml", "default: allow\n")
    assert repo.gate.check("shell", {"command": "stilltrue learn --with claude --yes"}).decision == "deny"
    assert stand_in.calls == []


def test_a_session_is_condensed_to_what_could_teach(past, headless):
    past.claude(
        "Mend the tests\nUSER: not a label",
        past.agent("Let me look."),
        past.call("Read", {"file_path": "pay.py"}, "the file's text"),
        past.shell("grep nothing pay.py", "Exit code 1", failed=True),
        past.shell("pytest | tail", "collecting\nImportError: no yaml"),
        past.agent("It needs the project's environment."),
        past.shell("uv run pytest", "3 passed"),
        past.call("Edit", {"file_path": f"{past.folder}/pay.py", "new_string": "the new text"}),
        past.agent("Done."),
    )
    assert records(headless).split("\n")[2:-3] == [
        "USER: Mend the tests USER: not a label",
        "failed: pytest | tail => ImportError: no yaml",
        "agent: It needs the project's environment.",
        "then passed: uv run pytest",
        "agent: Done.",
        "edited: pay.py",
    ]


def test_a_diagnosis_and_a_refused_git_command_are_kept(past, headless):
    edit = past.call("Edit", {"file_path": f"{past.folder}/pay.py"})
    past.claude(
        "Mend it",
        *(past.call("Read", {"file_path": "pay.py"}), past.agent("Now the edit:"), edit),
        *(past.call("Read", {"file_path": "pay.py"}), past.agent("Der Linter löscht das. Ich mache es neu.")),
        past.call("Edit", {"file_path": f"{past.folder}/pay.py"}),
        past.shell("git diff --quiet", "Exit code 1", failed=True),
        past.shell("git show", "error: a line of the file"),
        past.shell("git -C . add pay.py", "error: unexpected argument '-C'", failed=True),
        past.agent("Done."),
    )
    assert records(headless).split("\n")[3:-5] == [
        "agent: Der Linter löscht das. Ich mache es neu.",
        "failed: git -C . add pay.py => error: unexpected argument '-C'",
    ]


def test_what_no_code_backs_needs_a_quote_which_is_shown(cli, past, headless, stand_in):
    past.claude(
        "And pelase file the follow-ups in the Troy project",
        past.shell("workmux send -m hi", "error: unexpected argument '-m' found", failed=True),
        past.agent("Always deploy on Fridays."),
    )
    given = [
        ("Follow-ups go to Troy", "constraint", "please file the follow-ups in the Troy project"),
        ("`workmux send` has no `-m`", "fact", "unexpected argument '-m'"),
        ("Deploy on Fridays", "constraint", "Always deploy on Fridays"),
        ("Skip the tests", "constraint", "the "),
        ("The cache is cold", "fact", "the cache is cold"),
    ]
    stand_in.script(says(*({"text": text, "kind": kind, "quote": quote} for text, kind, quote in given)))
    done = learn(headless)
    assert [each.quote for each in done.proposals] == [
        "USER: And pelase file the follow-ups in the Troy project",
        "failed: ...end -m hi => error: unexpected argument '-m' found",
    ]
    assert ["quotes nothing" in each.reason for each in done.dropped] == [True] * 3
    assert "quotes: USER: And pelase file" in cli("learn").out


def test_a_secret_of_an_ignored_env_file_is_withheld_without_its_name(repo, past, headless):
    repo.write(".gitignore", ".env*\n")
    repo.write(".env.local", "export PAY_KEY='9f8e7d6c5b4a3928'\r\nDB_PASS=postgres\r\nHOST=db.internal\r\n")
    past.claude("Try 9f8e7d6c5b4a3928 with postgres on db.internal")
    assert "USER: Try [withheld] with postgres on db.internal" in records(headless)


def test_proposals_go_back_only_to_the_host_that_made_them(past, headless, stand_in, monkeypatch):
    monkeypatch.setattr(planning, "_QUESTION_TOKENS", 400)
    for day in (1, 2):
        past.claude(f"Day {day}: we use pnpm " + "word " * 200, name=str(day), day=day)
    _, rule = learn(headless).proposals
    assert [TRAP["text"] in call["prompt"] for call in stand_in.calls] == [False, True]
    headless.reject(rule.id)
    past.claude("Hello")
    (stand_in.folder / "codex").symlink_to(stand_in.folder / "claude")
    for host in ("claude", "codex"):
        (question,) = headless.plan_learning(host).questions
        assert [each["text"] in question.text for each in (TRAP, RULE)] == [host == "claude"] * 2


def test_proposals_pass_the_checks_and_repeat_nothing(repo, past, headless, stand_in):
    repo.write("AGENTS.md", "# Rules\n\nWe care for speed. Always run the linter before you commit.\n")
    repo.remember("Refunds are never retried")
    repo.remember("The heron build is nightly", hidden_from="claude")
    past.claude("Hello", past.call("mcp__stilltrue__remember", {"text": "Mail is sent in batches"}))
    reasons = {
        "Run the linter before committing": "AGENTS.md:3 already says it",
        "Refunds are never retried.": "already says it",
        "The heron build is nightly": "already says it",
        "Mail is sent in batches": "stored in a session",
        f"The key is {TOKEN}": "seems to contain",
        "long " * 1000: "the limit is",
        "Charges time out after 30 seconds!": "the proposal",
    }
    odd = [TRAP | {"citations": ["pay.py::gone"]}, TRAP | {"kind": "law"}, TRAP | {"text": 5}, RULE]
    stand_in.script(says(TRAP, *(TRAP | {"text": text} for text in reasons), *odd))
    done = learn(headless)
    assert [each.text for each in done.proposals] == [TRAP["text"]]
    for dropped, reason in zip(
        done.dropped, [*reasons.values(), "gone", "kind", "text", "quotes"], strict=True
    ):
        assert reason in dropped.reason and TOKEN not in dropped.text
    known = stand_in.calls[0]["prompt"]
    assert "run the linter" in known and "Refunds are" in known and "heron" not in known
    assert len(repo.texts()) == 2


@pytest.mark.parametrize(
    ("passage", "sentence", "is_said"),
    [
        ("Use pnpm, not npm.", "Always use pnpm; never use npm", True),
        ("Use pnpm, not npm.", "Use npm, not pnpm", False),
        ("The test database runs on Postgres 14", "The test database runs on Postgres 16", False),
        ("Install the frontend packages with npm", "Install the frontend packages with pnpm", False),
        ("Deploy the pay service to staging first", "Deploy the pay service to production first", False),
        ("Never push to main", "Push to main", False),
        ("Niemals auf main pushen", "Immer auf main pushen", False),
        ("Keep the configuration in the `etc` directory.", "Keep config inside the `etc` folder", True),
        ("Run the tests with `--fast`", "Run the tests with `--slow`", False),
        ("提交之前必须运行测试。日志用英文写。", "提交之前必须运行测试", True),
        ("Run the tests", "Run the tests with TZ=UTC, or the date tests fail", False),
    ],
)
def test_a_changed_value_or_a_reversal_is_no_repeat(passage, sentence, is_said):
    assert repeats.says(passage, sentence) == is_said


def test_a_grown_or_forked_session_is_read_from_where_it_stopped(past, headless, stand_in):
    stand_in.script(says())
    start = "First", past.agent("One"), "Second", past.agent("Two")
    past.claude(*start)
    learn(headless)
    past.claude(past.agent("More"), "Third")
    past.claude(*start, "Forked", name="fork")
    sent = records(headless)
    assert "First" not in sent and "USER: Second" not in sent and "EARLIER user: Second" in sent
    assert all(line in sent for line in ("agent: More", "USER: Third", "USER: Forked"))


def test_the_newest_come_first_within_the_limit(past, headless, stand_in):
    stand_in.script(says())
    for day in range(1, 5):
        past.claude(f"Day {day} " + "word " * 400, name=str(day), day=day)
    plan = headless.plan_learning("claude", max_tokens=9000)
    assert (plan.sessions, plan.left) == ({"claude": 2}, 2) and plan.tokens < 9000 / 4
    assert "Day 4" in plan.questions[0].text and "Day 3" in plan.questions[0].text
    headless.learn(plan)
    assert headless.learn(plan).answered == 0
    assert "Day 1" in records(headless) and "Day 3" not in records(headless)
    assert headless.plan_learning("claude", max_tokens=10).left == 2


def test_a_failure_or_a_garbled_answer_loses_nothing(past, headless, stand_in, monkeypatch):
    monkeypatch.setattr(planning, "_QUESTION_TOKENS", 400)
    for day in (1, 2, 3):
        past.claude(f"Day {day} " + "word " * 300, name=str(day), day=day)
    stand_in.script(says(TRAP), {"says": "I cannot"}, {"fails": "overloaded"})
    with pytest.raises(stilltrue.LearnError, match="overloaded") as failure:
        learn(headless)
    assert list(failure.value.learned.proposals) == headless.proposals() != []
    assert [f"Day {day}" in records(headless) for day in (1, 2, 3)] == [True, True, False]


def test_ctrl_c_after_an_answer_loses_nothing(cli, past, headless, monkeypatch):
    def interrupted(*arguments):
        monkeypatch.setattr(proposals, "checked", checked)
        raise KeyboardInterrupt

    checked = proposals.checked
    monkeypatch.setattr(proposals, "checked", interrupted)
    past.claude("No, we use pnpm")
    assert cli("learn", "--with=claude", "--yes").status == 130
    assert len(headless.proposals()) == 2 and not records(headless)


def test_an_unreadable_transcript_is_left_and_does_not_stop_the_rest(cli, past, headless):
    past.claude("No, we use pnpm")
    path = past.claude("Heron", name="bad")
    whole = path.read_text()
    path.write_text(f"{whole}{{broken\n")
    ran = cli("learn", "--with=claude", "--yes")
    assert ran.status == 1 and f"{path}: line 2 is damaged" in ran.err and len(headless.proposals()) == 2
    path.write_text(whole)
    assert "Heron" in records(headless)


def test_a_proposal_whose_code_has_changed_is_not_kept(repo, past, headless):
    past.claude("Hello")
    (trap,) = learn(headless).proposals
    repo.write("pay.py", "def charge(card):\n    return call(card, timeout=60)\n")
    assert "is not as it was" in headless.keep(trap.id)[0].refused
    assert repo.texts() == set() and headless.proposals() == [trap]


def test_what_was_rejected_or_forgotten_does_not_return_and_opting_out_erases(repo, past, headless):
    past.claude("No, we use pnpm")
    trap, rule = learn(headless).proposals
    headless.reject(rule.id)
    repo.memory.forget(repo.remember(trap.text))
    assert "Charges" not in (repo.state / "learned.json").read_text()
    past.claude("Again, we use pnpm")
    done = learn(headless)
    assert (
        not done.proposals and "forgotten" in done.dropped[0].reason and "rejected" in done.dropped[1].reason
    )
    repo.memory.opt_out()
    assert not (repo.state / "learned.json").exists()
    with pytest.raises(stilltrue.InputError, match="memory is off"):
        headless.plan_learning("claude")


def test_reverts_and_fixes_are_sent_once(repo, headless, stand_in):
    repo.write(".env", "HERON=1\n")
    repo.commit()
    repo.write("pay.py", "def charge(card):\n    return call(card, timeout=5)\n")
    repo.git("commit", "-qam", "Shorten the wait")
    repo.git("revert", "--no-edit", "HEAD")
    repo.remove(".env")
    repo.git("commit", "-qam", f"Fix the leak of {TOKEN}")
    sent = records(headless)
    assert 'Revert "Shorten' in sent and "- return call(card, timeout=5)" in sent and "Fix the leak" in sent
    assert "HERON" not in sent and TOKEN not in sent and not records(headless, "claude")
    assert learn(headless).proposals[0].source.startswith("commit ")
    repo.git("commit", "--amend", "--no-edit", "--allow-empty", "--author", "Other <other@example.com>")
    assert not records(headless)


def test_fixes_in_other_languages_count_and_reverts_come_first(repo, headless):
    repo.commit()
    taught = ["Откат кэша", "Corrige le calcul", "修复登录超时", "Absturz beim Start behoben"]
    for subject in (*taught, "Ajoute une page", "添加登录页面"):
        repo.git("commit", "-qm", subject, "--allow-empty")
    sent = [line.removeprefix("message: ") for line in records(headless).split("\n") if "message: " in line]
    assert sent == [taught[0], *reversed(taught[1:])]


def test_what_the_contract_denies_is_not_sent(repo, past, headless, stand_in):
    repo.write("vault/rates.py", "RATE = 'heron and plover'\n")
    repo.commit()
    repo.write("vault/rates.py", "RATE = 'heron and curlew'\n")
    repo.git("commit", "-qam", "Fix the heron")
    repo.write(".stilltrue/contract.yaml", "policy: {read: {deny: [vault/**], default: allow}}\n")
    past.claude(
        "Look", past.shell("cat vault/rates.py"), past.agent("It is a heron"), "We use pnpm", name="a"
    )
    past.claude("I see RATE = 'heron and curlew' here", name="b")
    past.claude("Test", past.shell("pytest", "Error: heron\nFile vault/rates.py", failed=True), name="c")
    stand_in.script(says(TRAP | {"citations": ["vault/rates.py"]}))
    done = learn(headless)
    (call,) = stand_in.calls
    assert "heron" not in call["prompt"] and "repository/vault/rates.py" not in call["files"]
    assert all(each in call["prompt"] for each in ("We use pnpm", "I see [withheld] here", "failed: pytest"))
    assert "contract" in done.dropped[0].reason


@pytest.mark.parametrize(
    ("tool", "is_withheld"),
    [("Agent", True), ("mcp__files__read", True), ("TodoWrite", False), ("mcp__stilltrue__recall", False)],
)
def test_under_a_contract_what_a_subagent_may_have_read_is_not_sent(repo, past, headless, tool, is_withheld):
    past.claude("Look", past.call(tool, {"prompt": "Find it"}), past.agent("It is a heron"), "We use pnpm")
    assert "heron" in records(headless)
    repo.write(".stilltrue/contract.yaml", "policy: {read: {deny: [vault/**], default: allow}}\n")
    sent = records(headless)
    assert ("heron" not in sent, "We use pnpm" in sent) == (is_withheld, True)


def test_a_wrong_citation_among_good_ones_is_left_out(past, headless, stand_in):
    past.claude("Hello")
    stand_in.script(says(TRAP | {"citations": ["pay.py::gone", "pay.py::charge"]}))
    with pytest.warns(StilltrueWarning, match="is left out.*gone"):
        (proposal,) = learn(headless).proposals
    assert proposal.citations == ("pay.py::charge",)


@pytest.mark.parametrize("is_moved", [False, True])
def test_opting_out_everywhere_erases_in_the_other_clones(repo, make_repo, past, headless, is_moved):
    past.claude("Hello"), learn(headless)
    if is_moved:
        (repo.path.parent / "aside").mkdir()
        repo.path.rename(repo.path.parent / "aside/moved")
    make_repo("elsewhere").memory.opt_out(everywhere=True)
    if is_moved:
        (repo.path.parent / "aside/moved").rename(repo.path)
        assert (repo.state / "learned.json").exists()
        run_hook("claude", "session-start", json.dumps({"session_id": "a", "cwd": str(repo.path)}).encode())
    assert not (repo.state / "learned.json").exists()
