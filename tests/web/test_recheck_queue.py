"""The queue of memories to recheck, in Chromium."""

import pytest

from tests.web.serving import go, settle
from tests.web.test_page import press, told

pytestmark = pytest.mark.browser

NAMES = ("charge", "refund", "capture", "void")


def code(timeout):
    return "".join(
        f"def {name}(card):\n    return {name}_call(card, timeout={timeout})\n\n\n" for name in NAMES
    )


@pytest.fixture
def ids(repo):
    repo.write("pay.py", code(30))
    stored = [
        repo.remember(f"{name} has a timeout of 30", f"pay.py::{name}", keep_both=True) for name in NAMES
    ]
    repo.write("pay.py", code(45))
    return stored


def shown(page):
    return page.inner_text(".bar [role=status]"), page.inner_text("main h2").split()[0]


def counted(page, number):
    page.wait_for_selector(f"nav a[href='#recheck'] .count:text-is('{number}')")


def test_the_queue_is_worked_through_by_keyboard(repo, ids, visit):
    repo.memory.settle([{"key": repo.memory.packets(ids[2])[0].key, "verdict": "unsure"}], judge="codex")
    page = visit()
    counted(page, 4)
    go(page, "recheck")
    assert shown(page) == ("1 of 4", "capture")
    assert "Judged by codex for Test on this code" in page.inner_text("main")
    assert "timeout=45" in page.inner_text(".diff .added")
    press(page, "d"), page.wait_for_selector("button[aria-expanded=true] + div .removed")

    press(page, "c"), told(page, "Confirmed")
    assert shown(page) == ("2 of 4", "charge")
    press(page, "e")
    page.get_by_label("Text").fill("charge has a timeout of 45")
    press(page, "Control+Enter"), told(page, "Reworded")
    press(page, "s")
    assert shown(page) == ("4 of 4", "void")
    press(page, "x"), told(page, "stays withheld")
    assert page.inner_text(".empty h2") == "You skipped 1"
    counted(page, 1)
    now = [repo.memory.get(id) for id in ids]
    assert [each.verdict or each.status for each in now] == ["valid", "changed", "valid", "false"]
    assert now[0].text.endswith("45")

    press(page, "s"), page.wait_for_selector("main h2:has-text('refund')"), settle(page)
    assert shown(page) == ("1 of 1", "refund")
    press(page, "c"), page.wait_for_selector(".empty h2:text('Nothing to recheck')")
    assert page.inner_text("nav a[href='#recheck'] .count") == ""


def test_a_refusal_gives_its_cause_shows_the_new_code_and_keeps_what_was_typed(repo, ids, visit):
    page = visit()
    go(page, "recheck"), press(page, "e")
    page.get_by_label("Text").fill("charge has some timeout")
    repo.write("pay.py", code(60))
    press(page, "Control+Enter"), page.wait_for_selector("dialog", state="detached")
    assert "has changed since" in page.inner_text("main [role=alert]")
    assert (shown(page), "timeout=60" in page.inner_text(".added")) == (("1 of 4", "charge"), True)
    assert repo.memory.get(ids[0]).status == "changed"
    press(page, "e", "Control+Enter"), told(page, "Reworded")
    assert repo.memory.get(ids[0]).text == "charge has some timeout"


def test_code_that_is_gone_needs_new_citations(repo, visit):
    repo.write("pay.py", code(30))
    id = repo.remember("Charges have a limit", "pay.py::charge")
    repo.write("pay.py", "LIMIT = 3\n")
    page = visit()
    go(page, "recheck"), press(page, "c")
    page.get_by_label("Citations").fill("pay.py::LIMIT")
    press(page, "Control+Enter"), told(page, "Confirmed")
    assert [(each.cite, each.status) for each in repo.memory.get(id).citations] == [
        ("pay.py::LIMIT", "valid")
    ]


def test_what_was_settled_elsewhere_is_passed_over_and_the_count_follows(repo, ids, visit):
    page = visit()
    press(page, "c"), told(page, "Confirmed"), counted(page, 3)
    go(page, "recheck")
    repo.memory.confirm(ids[1])
    press(page, "s")
    assert shown(page) == ("3 of 3", "capture")


def test_what_waits_for_a_branch_is_shown_as_that_and_is_not_in_the_queue(repo, visit):
    repo.write("pay.py", code(30)), repo.commit()
    repo.git("checkout", "-b", "feature")
    repo.write("pay.py", code(45)), repo.commit()
    repo.learn("charge has a timeout of 45", "pay.py::charge")
    repo.git("checkout", "-")
    page = visit()
    assert page.inner_text(".detail .badge") == "unmerged"
    assert "It waits for feature." in page.inner_text(".detail")
    go(page, "recheck")
    assert page.inner_text(".empty h2") == "Nothing to recheck"
