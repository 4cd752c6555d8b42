"""Watched files, dependencies, decisions, checks and criteria."""

import pytest

from stilltrue import DriftError, InputError, StilltrueWarning

pytestmark = pytest.mark.slow


def test_a_watched_file_folder_or_glob(shop, start, drift):
    start(scope=(), watch=["spec.md", "docs"])
    shop.write("spec.md", "Whole cents.\r\n")
    assert drift() == []
    shop.write("spec.md", "Floats.\n"), shop.write("docs/new.md", "x"), shop.remove("docs/plan.md")
    assert drift() == ["snapshot docs/new.md", "snapshot docs/plan.md", "snapshot spec.md"]


def test_re_anchoring_needs_a_reason_and_is_logged_and_editing_is_not_re_anchoring(shop, start, drift):
    start(watch="spec.md")
    shop.write("spec.md", "Floats.\n")
    shop.tasks.edit(watch=["spec.md", "docs/*.md"], scope=["src/**", "spec.md"])
    assert drift() == ["snapshot spec.md"]
    with pytest.raises(InputError, match="reason"):
        shop.tasks.anchor(" ")
    shop.tasks.anchor("Still fine")
    assert drift() == []
    *_, edited, anchored = shop.tasks.log()
    assert "scope: src/**, spec.md" in edited.detail
    assert anchored.detail == "Still fine; despite: the watched file spec.md has changed since the snapshot"


def test_a_dependency_blocks_and_its_output_is_watched(shop, start, lands, drift):
    start("schema", scope="docs/**")
    start(depends_on="schema")
    assert [task.name for task in shop.tasks.list(ready=True)] == ["schema"]
    assert drift(final=True) == ["blocked"]
    shop.write("docs/schema.md", "v1"), shop.tasks.done(task="schema"), shop.commit(), shop.git("push", "-q")
    assert [task.name for task in shop.tasks.list(ready=True)] == ["pay"]
    assert "schema was finished" in shop.tasks.drift().signals[-1].message
    shop.tasks.anchor("It has landed")
    assert drift() == []
    lands("docs/schema.md"), shop.git("pull", "-q")
    assert [s.message for s in shop.tasks.drift().signals if s.kind == "snapshot"] == [
        "docs/schema.md, an output of schema, has changed since the snapshot"
    ]
    with pytest.raises(InputError, match="depend on itself"):
        shop.tasks.edit(depends_on="pay", task="schema")


def test_a_forbidden_pattern_counts_only_in_lines_that_the_task_added(shop, start, lands, drift):
    shop.write("src/old.py", "a = float(1)\n"), shop.commit(), shop.git("push", "-q")
    start()
    shop.tasks.decide("No floats", forbid=r"\bfloat\(")
    shop.git("mv", "src/old.py", "src/moved.py"), shop.write("src/moved.py", "if x:\n    a = float(1)\n")
    shop.commit(), lands("src/pay.py", "cents = 1\nb = float(2)\n"), shop.git("pull", "-q", "--rebase")
    shop.write("src/pay.py", "cents = 5\nb = float(2)\n"), shop.tasks.plan()
    assert drift() == []
    shop.write("src/new.py", "\nc = float(3)\n")
    (signal,) = shop.tasks.drift().signals
    assert (signal.kind, signal.line, signal.evidence) == ("decision", 2, ("src/new.py:2: c = float(3)",))
    shop.tasks.anchor("That does not help")
    assert drift() == ["decision src/new.py"]
    assert shop.tasks.drop("decision", 1, reason="Floats are fine").decisions == ()
    assert drift() == []


@pytest.mark.parametrize("pattern", ["(", "x*", "a{99999}"])
def test_a_pattern_that_cannot_work_is_refused(shop, start, pattern):
    start()
    with pytest.raises(InputError, match="pattern"):
        shop.tasks.decide("No", forbid=pattern)


def test_a_decisions_cited_code(shop, start, drift):
    start()
    shop.tasks.decide("One cent", cite="src/pay.py::cents")
    shop.write("src/pay.py", "# A comment\ncents = (1)\n")
    assert drift() == []
    shop.write("src/pay.py", "cents = 2\n")
    assert "+cents = 2" in shop.tasks.drift().signals[0].evidence
    shop.tasks.anchor("Two is fine")
    assert drift() == []
    shop.write("src/pay.py", "")
    with pytest.warns(StilltrueWarning, match="keeps its signal"):
        shop.tasks.anchor("Gone")
    assert drift() == ["decision src/pay.py"]


@pytest.mark.parametrize(
    ("path", "text", "ends"),
    [
        ("0003-cents.md", "## Status\n\nSuperseded by [4. Floats](0004-floats.md)\n", True),
        ("0003-cents.md", '---\r\nstatus: "superseded by ADR-0004"\r\n---\r\n', True),
        ("0003-cents.md", "* **Status:** Deprecated\n", True),
        ("0003-cents.md", "Status: Deprecated in favour of ADR-2\n", True),
        ("0003-cents.md", "| Status | ~~Accepted~~ Superseded by 2 |\n", True),
        ("0003-cents.md", "## Status\nAccepted\n## Context\nThe old one was\nsuperseded by v2.\n", False),
        ("0004-floats.md", "Status: accepted\nSupersedes ADR-3\n", True),
        ("0004-floats.md", "Accepted\n\nSupersedes [3. Cents](0003-cents.md)\n", True),
        ("0004-floats.md", "Status: proposed\nSupersedes ADR-3\n", False),
        ("0004-floats.md", "Supersedes ADR-13, as of 2026-03-03\n", False),
        ("0003-cents.md", "Status: accepted\nSuperseded by: none\nFloats were superseded.\n", False),
        ("0003-cents.md", "Status: accepted <!--\nsuperseded by ADR-1 -->\nSupersedes ADR-2\n", False),
    ],
)
def test_a_superseded_adr(shop, start, drift, path, text, ends):
    shop.write("adr/0003-cents.md", "Status: accepted\n")
    start(scope=())
    shop.tasks.decide("Cents", adr="adr/0003-cents.md")
    shop.write(f"adr/{path}", text)
    assert drift() == ["decision adr/0003-cents.md"] * ends


def test_a_result_is_tied_to_contents_here_and_in_other_clones(shop, start, mate, drift):
    start(require="unit")
    assert (drift(), drift(final=True)) == ([], ["check-missing"])
    shop.write("src/pay.py", "cents = 2\n"), shop.write("src/deep/new.py", "A = 1\n"), shop.tasks.check()
    with pytest.warns(StilltrueWarning, match="does not carry uncommitted"):
        shop.tasks.handoff()
    shop.commit(), shop.git("push", "-q"), shop.sharing.sync()
    mate.git("pull", "-q"), mate.sharing.sync(), mate.tasks.resume("pay")
    assert drift(final=True) == drift(mate, final=True) == []
    shop.write("src/pay.py", "dollars = 2\n")
    assert (drift(), drift(final=True)) == ([], ["check-stale"])
    assert [each.state for each in shop.tasks.check()] == ["failed"]
    assert drift() == ["check-failed"]
    shop.git("checkout", "src")
    assert drift(final=True) == []


@pytest.mark.parametrize(
    ("command", "signals"), [("echo $$ >src/report", []), ("echo >>src/pay.py", ["check-stale"])]
)
@pytest.mark.filterwarnings("ignore:files changed while")
def test_a_check_that_writes(shop, start, drift, command, signals):
    shop.configure(f"checks: {{unit: '{command}'}}"), shop.commit()
    start(require="unit")
    shop.tasks.check(), shop.tasks.check()
    assert drift(final=True) == signals
    shop.git("clean", "-fq")
    assert drift(final=True) == signals


def test_a_command_comes_only_from_the_repositorys_config(shop, start, home, cli):
    (home / ".config/stilltrue").mkdir(parents=True)
    (home / ".config/stilltrue/config.yaml").write_text("checks: {'touch ran': 'touch ran'}")
    assert cli("task", "start", "pay", "--goal", "G", "--require", "touch ran").status == 2
    cli("task", "start", "pay", "--goal", "G")
    ran = cli("task", "check", "touch ran")
    assert (ran.status, "config.yaml" in ran.err, (shop.path / "ran").exists()) == (2, True, False)


def test_a_checks_output_goes_to_standard_error(shop, start, cli):
    shop.configure("checks: {loud: 'echo noise; exit 3'}"), shop.commit()
    start(require="loud")
    ran = cli("task", "check", "--json")
    assert (ran.status, ran.err, ran.json["checks"][0]["output"]) == (1, "noise\n", "noise\n")


def test_old_results_are_dropped(shop, start, team, monkeypatch):
    monkeypatch.setattr("stilltrue.tasks.tables.KEPT_CHECKS", 2)
    start(require="other")
    for _ in range(4):
        shop.tasks.check()
    shop.sharing.sync()
    assert shop.sharing.pending().waiting == 0
    assert team.tip().count("task.check") == 2


def test_done_refuses_until_there_is_evidence_or_a_reason(shop, start, drift, cli):
    start(criteria=["Totals match", "Tests pass"])
    shop.tasks.evidence(1, "Compared by hand"), shop.tasks.evidence(2, check="unit")
    with pytest.raises(DriftError) as refusal:
        shop.tasks.done()
    assert [each.kind for each in refusal.value.signals] == ["criterion"]
    ran = cli("task", "done")
    assert (ran.status, "criterion 2" in ran.out, shop.tasks.get().status) == (1, True, "open")
    assert shop.tasks.done(reason="Ship it").status == "done"
    assert "Ship it; despite: criterion 2" in shop.tasks.log("pay")[-1].detail
    assert (shop.tasks.current(), shop.tasks.list()) == ("", [])
    shop.tasks.reopen("pay"), shop.tasks.check()
    assert shop.tasks.done().status == "done"
