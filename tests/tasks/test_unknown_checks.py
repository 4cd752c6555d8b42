import json
from pathlib import Path

import pytest

from stilltrue import InputError

REFUSAL = "'e2e' is not under 'checks'.*which has unit, other; add a line"


def test_a_task_cannot_name_a_check_that_does_not_exist(shop, start, cli):
    with pytest.raises(InputError, match=REFUSAL):
        start(require=["unit", "e2e"])
    assert shop.tasks.list() == []
    start(criteria="Totals match")
    with pytest.raises(InputError, match=REFUSAL):
        shop.tasks.evidence(1, check="e2e")
    assert cli("task", "edit", "--require", "e2e").status == 2


def test_a_plan_or_another_programs_hand_off_is_refused_and_ours_opens(shop, start, mate, tmp_path):
    shop.configure("checks: {e2e: 'true'}"), shop.commit()
    start(require="e2e")
    plan, ours, theirs = (str(tmp_path / name) for name in ("plan.json", "ours.json", "theirs.json"))
    shop.tasks.plan(plan), shop.tasks.handoff(ours)
    Path(theirs).write_text(json.dumps(json.loads(Path(ours).read_text()) | {"heads": []}))
    for refused in (plan, theirs):
        with pytest.raises(InputError, match=REFUSAL):
            mate.tasks.load(refused)
    assert mate.tasks.list() == []
    mate.tasks.load(ours)
    assert mate.tasks.get().require == ("e2e",)


def test_a_plan_loads_although_a_criterion_rests_on_a_check_from_elsewhere(shop, start, mate, tmp_path):
    shop.configure("checks: {e2e: 'true'}")
    start(criteria="Totals match"), shop.tasks.evidence(1, check="e2e")
    shop.tasks.plan(plan := str(tmp_path / "plan.json"))
    mate.tasks.load(plan)
    assert [each.check for each in mate.tasks.get().criteria] == ["e2e"]


def test_a_synced_task_opens_and_its_missing_check_never_passes(shop, start, mate, team):
    shop.configure("checks: {e2e: 'true'}")
    start(require="e2e"), shop.tasks.check()
    team.sync(shop, mate)
    assert [each.state for each in mate.tasks.resume("pay").checks] == ["missing"]
    mate.tasks.edit(require=["e2e", "other"]), mate.tasks.check("other")
    assert [each.message for each in mate.tasks.drift(final=True).signals] == [
        "the check e2e has no command here"
    ]
