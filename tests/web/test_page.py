"""The page, in Chromium. `visit` fails any test in which a request leaves the origin."""

import json
import threading

import pytest

import stilltrue
from stilltrue.memory import listing
from tests.web.serving import VIEWS, go, settle

pytestmark = pytest.mark.browser

CODE = "def charge(card):\n    return call(card, timeout=30)\n"
MARKUP = "<img src=/planted onerror=alert(1)><script>alert(1)</script>"


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    settle(page)


def told(page, text):
    page.wait_for_selector(f".toast:has-text('{text}')")
    settle(page)


def tick(page):
    """Skips the wait for the next update, on a page from `with_clock`."""
    page.clock.fast_forward(4000)


def with_clock(page):
    page.clock.install()
    page.reload(), settle(page)
    return page


def test_the_token_leaves_the_address_bar_and_every_empty_view_says_what_to_do(visit, site):
    page = visit()
    assert page.url == f"{site.origin}/"
    page.reload()
    for view in reversed(VIEWS):
        go(page, view)
        assert page.inner_text(".empty p")
    page.evaluate("sessionStorage.clear()")
    press(page, ".")
    assert "open the link" in page.inner_text("[role=alert]")


def test_stored_text_stays_text_in_every_view(repo, visit):
    repo.git("config", "user.name", "a &amp; b")
    repo.write("<b>.py", f"TAG = '{MARKUP}'\n"), repo.write(".stilltrue/contract.yaml", "default: ask\n")
    repo.commit()
    repo.remember(f"{MARKUP} again")
    repo.remember(MARKUP, "<b>.py", subject=MARKUP, reason=MARKUP, task=MARKUP)
    repo.tasks.start("pay", goal=MARKUP, request=MARKUP, steps=MARKUP, criteria=MARKUP, scope="src/**")
    repo.tasks.decide(MARKUP, reason=MARKUP), repo.tasks.ask(MARKUP), repo.tasks.handoff(to="ci", note=MARKUP)
    repo.write("<b>.py", f"TAGS = '{MARKUP}'\n")
    repo.gate.check(MARKUP, {MARKUP: MARKUP})
    with stilltrue.open(repo.path) as opened:
        opened.queues.add("build", [MARKUP])
        opened.queues.fail(opened.queues.claim("build", attempts=1)[0], MARKUP)
        opened.series.add("build", 1)
    page = visit()
    for view in reversed(VIEWS):
        go(page, view)
        assert {"audit": "a &amp; b", "trends": "build"}.get(view, MARKUP) in page.inner_text("main"), view
        assert page.locator("main img, main script").count() == 0
    page.wait_for_selector("h3:text('Near-duplicates')")
    press(page, "f")
    assert page.inner_text("dialog blockquote") == MARKUP


def test_a_memory_is_found_confirmed_revised_promoted_and_forgotten_by_keyboard(repo, visit):
    repo.write("pay.py", CODE)
    id = repo.remember("Charges time out", "pay.py::charge")
    repo.remember("Staging is reset on Mondays")
    repo.write("pay.py", CODE.replace("30", "45"))
    page = visit()
    assert "timeout=45" in page.inner_text(".diff .added")
    repo.write("pay.py", CODE.replace("30", "46"))
    press(page, "c"), told(page, "nothing was done")
    assert (repo.memory.get(id).status, "timeout=46" in page.inner_text(".added")) == ("changed", True)
    press(page, "c"), told(page, "Confirmed")
    assert repo.memory.get(id).status == "valid"

    press(page, "e")
    page.get_by_label("Text", exact=True).fill("Ask billing@shop.dev")
    press(page, "Control+Enter")
    assert "email address" in page.inner_text("dialog [role=alert]")
    page.get_by_label("Text", exact=True).fill("Charges end after 45 seconds")
    press(page, "Control+Enter"), told(page, "Revised")
    press(page, "p", "Control+Enter"), told(page, "Wrote .stilltrue/facts/")

    press(page, "/", *"monday", "Enter")
    assert page.get_by_role("listbox").get_by_role("option").count() == 1
    press(page, "f", "Enter")
    assert len(repo.texts()) == 2
    press(page, "f", "Tab", "Enter"), told(page, "Forgot")
    assert repo.texts() == {"Charges end after 45 seconds"}
    assert page.inner_text(".empty h2") == "No memory matches"


def test_a_conflict_is_resolved(repo, other, team, visit):
    id = repo.remember("Charges time out", "pay.py::charge")
    team.sync(repo, other)
    repo.memory.revise(id, "In seconds"), other.memory.revise(id, "In minutes")
    team.sync(repo, other, repo)
    page = visit()
    page.click(".card:has-text('In seconds') button"), told(page, "Resolved")
    assert repo.served("seconds") == ["In seconds"]


def test_a_long_list_is_drawn_in_part_and_leads_to_near_duplicates(repo, visit):
    texts = ["Card charges time out soon", "Card charges time out", *(f"Note {n}" for n in range(200))]
    repo.memory.import_file(repo.write("notes", "\n".join(json.dumps({"text": each}) for each in texts)))
    page = visit()
    page.wait_for_selector(".chip:has-text('near-duplicate 2')")
    press(page, "End", "k")
    assert (page.inner_text(".detail h2"), page.locator(".row").count() < 40) == (texts[1], True)
    page.click("button:text('Show')"), settle(page)
    assert page.inner_text(".detail h2") == texts[0]
    page.click(".chip:has-text('near-duplicate')")
    assert page.locator(".row").count() == 2


def test_a_request_shows_what_cannot_be_seen_and_is_answered(repo, visit):
    repo.write(".stilltrue/contract.yaml", "default: ask\n")
    repo.gate.check("deploy", {"to": "\u202egnigats\u200b\u00a0\U000e0041\nnow"})
    page = visit()
    go(page, "approvals")
    assert page.inner_text(".value") == "U+202EgnigatsU+200BU+00A0U+E0041↵\nnow"
    assert "default" in page.inner_text(".facts")
    press(page, "a", "Control+Enter"), told(page, "approved")
    assert [each.state for each in repo.gate.requests(waiting=False)] == ["approved"]
    press(page, "r"), told(page, "refused")
    assert [each.state for each in repo.gate.requests(waiting=False)] == ["refused"]


def test_approvals_follow_the_gate_without_moving_what_is_being_read(repo, visit):
    repo.write(".stilltrue/contract.yaml", "default: ask\n")
    page = with_clock(visit())
    go(page, "approvals")
    long = {"script": "line\n" * 200}
    id = repo.gate.check("deploy", long).request
    tick(page), page.wait_for_selector(".detail .badge:text('waiting')")
    page.eval_on_selector(".detail", "pane => pane.scrollTop = 500")
    repo.gate.check("mail", {})
    tick(page), page.wait_for_selector(".bar :text('2 waiting')"), settle(page)
    assert (page.inner_text("nav .count"), page.eval_on_selector(".detail", "e => e.scrollTop")) == ("2", 500)
    repo.gate.approve(id)
    tick(page), page.wait_for_selector(".detail .badge:text('approved')")
    repo.gate.check("deploy", long)
    tick(page), page.wait_for_selector(".detail .badge:text('used')")
    assert page.locator(".detail button").count() == 0


def test_a_damaged_gate_is_not_taken_for_a_lost_connection(repo, visit, cli):
    cli("queue", "add", "sizes", "a")
    (repo.state / "gate.db").write_text("not a database" * 100)
    page = with_clock(visit())
    go(page, "queues")
    cli("queue", "add", "sizes", "b")
    tick(page), page.wait_for_selector(":text('0% of 2')")
    assert page.inner_text("#repository") == "Cannot read approvals"


def test_what_changed_while_it_was_read_is_neither_revised_nor_forgotten(repo, visit):
    id = repo.remember("Deploys are on Monday")
    page = visit()
    for key, day in (("f", "Tuesday"), ("e", "Friday")):
        press(page, key)
        if key == "e":
            page.get_by_label("Text", exact=True).fill("Deploys are weekly")
        repo.memory.revise(id, f"Deploys are on {day}")
        press(page, "Control+Enter")
        assert "nothing was done" in page.inner_text("dialog [role=alert]")
        press(page, "Escape"), page.wait_for_selector("dialog", state="detached")
        assert repo.memory.get(id).text == page.inner_text(".detail h2") == f"Deploys are on {day}"
    press(page, "e", "Control+Enter"), told(page, "Revised")
    assert repo.texts() == {"Deploys are weekly"}


def test_it_says_that_memory_is_off_and_offers_only_what_still_works(repo, visit):
    repo.remember("Deploys are on Monday")
    page = visit()
    assert page.get_by_role("note").count() == 0
    repo.memory.opt_out()
    press(page, ".")
    assert "off, because of your 'opt-out'" in page.get_by_role("note").inner_text()
    assert [each.split()[0] for each in page.locator(".detail button:enabled").all_inner_texts()] == [
        "Forget"
    ]


def test_filters_last_until_a_link_leads_past_them(repo, visit):
    repo.remember("Card charges time out"), repo.remember("Card charges time out soon")
    repo.remember("Card numbers are never logged")
    hidden = repo.remember("Deploys are on Monday")
    page = visit()
    page.get_by_role("searchbox").fill("card")
    page.get_by_label("Kind").select_option("fact")
    page.click(".chip:has-text('near-duplicate')")
    for leave in (lambda: (go(page, "audit"), go(page, "memories")), page.reload):
        leave(), settle(page)
        typed = page.get_by_role("searchbox").input_value(), page.get_by_label("Kind").input_value()
        assert (*typed, page.locator(".row").count()) == ("card", "fact", 2)
    go(page, "audit")
    page.click(f"a:text('{hidden[:8]}')")
    page.wait_for_selector(".detail h2:text('Deploys are on Monday')")
    assert page.locator(".row").count() == 4


def test_a_link_to_what_is_gone_says_so(visit, site):
    page = visit()
    for view, name in (("memories", "memories"), ("tasks", "tasks"), ("approvals", "requests")):
        page.goto(f"{site.origin}/#{view}/gone")
        told(page, f"is not among the {name}")


def test_help_and_themes(visit):
    page = visit()
    press(page, "?")
    assert page.get_by_role("dialog", name="Shortcuts").is_visible()
    press(page, "Escape")
    page.wait_for_selector("dialog", state="detached")
    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(background) != light
    press(page, "t"), page.reload(), settle(page)
    assert page.evaluate(background) == light


def test_a_long_check_shows_how_far_it_is(repo, visit, monkeypatch):
    repo.remember("Alpha is one")
    repo.remember("Tests need a database")
    page, seen, check = visit(), threading.Event(), listing.to_memory

    def slowly(store, record, *rest):
        assert record.content.text == "Alpha is one" or seen.wait(30)
        return check(store, record, *rest)

    monkeypatch.setattr(listing, "to_memory", slowly)
    page.keyboard.press(".")
    page.wait_for_selector(".loading:has-text('Checking memories… 1 of 2')")
    seen.set()
    settle(page)
    assert not page.query_selector(".loading")
