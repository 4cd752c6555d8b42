"""Approving for a session and for always on the page, in Chromium."""

import pytest

from tests.web.serving import go
from tests.web.test_page import press, told

pytestmark = pytest.mark.browser


def test_a_rule_is_shown_before_it_is_added_and_can_be_revoked(repo, visit, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "one")
    repo.close()
    repo.write(".stilltrue/contract.yaml", "default: ask\npolicy:\n  shell: {ask: [git push]}\n")
    for command in ("tool issue show 1", "other status", "git push"):
        repo.gate.check("shell", {"command": command})
    page = visit()
    go(page, "approvals")

    press(page, "w")
    assert ("shell tool issue show" in page.inner_text("dialog section"), repo.gate.rules()) == (True, [])
    press(page, "Control+Enter"), told(page, "You now allow shell tool issue show")
    page.click(".row:has-text('other status')"), page.wait_for_selector(".detail :text('shell other status')")
    press(page, "s", "Control+Enter"), told(page, "You now allow shell other status")
    assert [(each.value, each.session) for each in repo.gate.rules()] == [
        ("tool issue show", ""),
        ("other status", "one"),
    ]

    page.click(".row:has-text('git push')"), page.wait_for_selector(".detail :text('cannot be made to last')")
    assert page.locator(".detail button").count() == 2

    press(page, "u")
    page.click("dialog tr:has-text('tool issue show') button")
    page.wait_for_selector("dialog tr:has-text('tool issue show')", state="detached")
    assert [each.value for each in repo.gate.rules()] == ["other status"]


def test_what_keeps_being_approved_is_proposed(repo, visit):
    repo.write(".stilltrue/contract.yaml", "default: ask\n")
    for number in range(3):
        repo.gate.approve(repo.gate.check("shell", {"command": f"tool show {number}"}).request)
    page = visit()
    go(page, "approvals")
    assert "1 proposed for the contract" in page.inner_text(".bar")
    press(page, "u")
    assert '"tool show",  # approved 3 times' in page.inner_text("dialog pre")
