"""A call brings the memories of the lines that it touches, ranked by the prompts and the task."""

import json

import pytest

NAMES = ("invoice", "voucher", "parcel", "tariff", "customs", "wallet")
HEIGHT = 70
"""Each function takes this many lines, so that all of them together are a wide read."""


def body(name):
    return f"def {name}():\n" + "".join(f"    {name}_{n} = {n}\n" for n in range(HEIGHT - 3)) + "\n\n"


CODE = "".join(map(body, NAMES))
TEXTS = {
    "invoice": "Numbering restarts each January",
    "voucher": "Discounts are never stacked",
    "parcel": "Couriers collect at noon",
    "tariff": "Prices exclude postage",
    "customs": "Declarations go by fax",
    "wallet": "Balances may turn negative",
}


@pytest.fixture(autouse=True)
def orders(repo, shop):
    repo.write("orders.py", CODE)
    rows = [json.dumps({"text": text, "citations": [f"orders.py::{name}"]}) for name, text in TEXTS.items()]
    repo.memory.import_file(repo.write("../orders.jsonl", "\n".join(rows)))


def brought(said):
    """Return the functions whose memories are in an answer, in its order."""
    return sorted((name for name in NAMES if TEXTS[name] in said), key=lambda name: said.index(TEXTS[name]))


def span(name):
    first = NAMES.index(name) * HEIGHT + 1
    return first, first + 29


def by_tool(agent, name):
    first, last = span(name)
    path = str(agent.repo.path / "orders.py")
    call = {
        "claude": {"tool_input": {"file_path": path, "offset": first, "limit": 30}},
        "copilot": {"toolArgs": {"path": path, "view_range": [first, last]}},
        "gemini": {"tool_input": {"file_path": path, "start_line": first, "end_line": last}},
    }[agent.host]
    shown = {"type": "text", "file": {"filePath": path, "startLine": first, "numLines": 30}}
    result = {"tool_response": shown} if agent.host == "claude" else {}
    before = agent.said("pre-tool", "pre-tool-read", **call)
    return before + agent.said("post-tool", "post-tool-read", **call, **result)


def by_sed(agent, name):
    first, last = span(name)
    return agent.shell(f"sed -n '{first},{last}p' orders.py", "\n".join(CODE.split("\n")[first - 1 : last]))


def by_rg(agent, name):
    hits = [f"{n}:{line}" for n, line in enumerate(CODE.split("\n"), 1) if f"{name}_1" in line]
    return agent.shell(f"rg -n {name}_1 orders.py", "\n".join(hits))


def wide_read(agent):
    return brought(agent.shell("cat orders.py"))


@pytest.mark.parametrize(
    ("host", "read"),
    [
        ("claude", by_tool),
        ("copilot", by_tool),
        ("gemini", by_tool),
        ("claude", by_sed),
        ("codex", by_sed),
        ("codex", by_rg),
        ("gemini", by_rg),
    ],
)
def test_each_part_of_a_file_brings_its_own_memory_once(started, host, read):
    agent = started(host)
    agent.prompt("tidy the logging")
    assert brought(read(agent, "voucher")) == ["voucher"]
    assert read(agent, "voucher") == ""
    assert brought(read(agent, "customs")) == ["customs"]


def test_the_same_lines_again_do_not_bring_the_runners_up(started):
    claude = started()
    assert len(brought(claude.shell("sed -n 1,220p orders.py"))) == 3
    assert claude.shell("sed -n 1,220p orders.py") == ""


def test_a_read_is_not_answered_again_after_it_even_if_the_pack_was_full(repo, started):
    claude, call = started(), {"tool_input": {"command": "sed -n 1,140p orders.py"}}
    for name in ("invoice", "voucher"):
        repo.memory.revise(repo.memory.recall(TEXTS[name]).memories[0].id, TEXTS[name] + ", as ever" * 60)
    before = claude.said("pre-tool", **call)
    assert (len(brought(before)), "Left out for room: 1 memory" in before) == (1, True)
    assert claude.said("post-tool", **call) == ""
    assert sorted(brought(before + claude.said("pre-tool", **call))) == ["invoice", "voucher"]


def test_an_edit_brings_the_memory_of_its_lines(repo, agent):
    agent.start(), agent.prompt("tidy the logging")
    old, new, path = "    parcel_9 = 9", "    parcel_9 = 9  # Nine.", str(repo.path / "orders.py")
    patch = f"*** Begin Patch\n*** Update File: orders.py\n@@\n-{old}\n+{new}\n*** End Patch\n"
    sample, call = {
        "codex": ("post-tool-patch", {"tool_input": {"command": patch}}),
        "copilot": ("post-tool-edit", {"toolArgs": {"path": path, "old_str": old, "new_str": new}}),
    }.get(agent.host) or (
        "post-tool-edit",
        {"tool_input": {"file_path": path, "old_string": old, "new_string": new}, "tool_response": {}},
    )
    repo.write("orders.py", CODE.replace(old, new))
    assert brought(agent.said("post-tool", sample, **call)) == ["parcel"]


@pytest.mark.parametrize(
    ("prompts", "wanted"),
    [
        (["tidy the logging"], []),
        (["the couriers complain about our labels and barcodes"], ["parcel"]),
        (["our postage looks wrong on exported spreadsheets lately"], ["tariff"]),
        (["the couriers complain about our labels and barcodes", "now add tests", "go on"], ["parcel"]),
    ],
)
def test_a_wide_read_brings_what_the_prompts_are_about(started, prompts, wanted):
    claude = started()
    assert [claude.prompt(each) for each in prompts] == [""] * len(prompts)
    assert wide_read(claude) == wanted


def test_the_latest_prompt_outranks_an_earlier_one(started):
    claude = started()
    claude.prompt("the couriers complain about our labels and barcodes")
    claude.prompt("our postage looks wrong on exported spreadsheets lately")
    assert wide_read(claude) == ["tariff", "parcel"]


def test_a_wide_read_brings_what_the_task_and_its_step_are_about(repo, started):
    repo.tasks.start("ship", goal="Keep the couriers happy", steps=["Rename things", "Show postage"])
    claude = started()
    claude.prompt("go on")
    assert wide_read(claude) == ["parcel"]
    repo.tasks.step("done", 1)
    assert wide_read(claude) == ["tariff"]


def test_a_compaction_gives_back_only_what_the_window_held_and_keeps_the_topic(started):
    claude = started()
    claude.prompt("the couriers complain about our labels and barcodes")
    by_sed(claude, "voucher")
    assert brought(claude.start("session-start-compact")) == ["voucher"]
    assert by_sed(claude, "voucher") == ""
    assert wide_read(claude) == ["parcel"]
    assert sorted(brought(claude.start("session-start-compact"))) == ["parcel", "voucher"]


def test_a_clear_forgets_the_files_and_the_topic(started):
    claude = started()
    claude.prompt("the couriers complain about our labels and barcodes")
    by_sed(claude, "voucher")
    assert brought(claude.start("session-start-clear")) == []
    claude.prompt("go on")
    assert (wide_read(claude), brought(by_sed(claude, "voucher"))) == ([], ["voucher"])


def test_a_memory_that_went_stale_does_not_come_back_as_true_after_a_compaction(repo, started):
    claude = started()
    by_sed(claude, "voucher")
    repo.write("orders.py", CODE.replace("voucher_3 = 3", "voucher_3 = 4"))
    said = claude.start("session-start-compact")
    assert (brought(said), "Stale, to recheck" in said) == ([], True)
