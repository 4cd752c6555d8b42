"""What a judge is shown of the code, and what a verdict is bound to."""

import pytest

from stilltrue.citations.evidence.layout import MAX_CHARACTERS


def function(timeout, word):
    steps = "".join(f"    {word}_step_{n}(first_argument, second_argument)\n" for n in range(80))
    return f"def charge(card):\n{steps}    if card.active:\n        send(timeout={timeout})\n"


@pytest.mark.parametrize("committed", [True, False])
def test_the_deciding_change_is_not_cut_from_a_long_one(repo, committed):
    repo.write("pay.py", function(30, "old"))
    if committed:
        repo.commit()
    id = repo.remember("Sending has a timeout of 30 seconds", "pay.py::charge")
    repo.write("pay.py", function(45, "new"))
    (packet,) = repo.memory.packets()
    assert len(packet.packet) < MAX_CHARACTERS + 400
    assert all(text in packet.packet for text in ("timeout=30", "timeout=45", "if card.active", "not shown"))
    assert "timeout=45" in repo.memory.get(id).citations[0].diff
    whole = repo.memory.get(id, whole_diff=True).citations[0].diff
    assert sum(row.startswith("+") for row in whole.split("\n")) == 81


def test_a_changed_constant_comes_before_the_cited_code(repo):
    repo.write("pay.py", "WAIT = 30\n\n\ndef charge():\n    send(timeout=WAIT)\n")
    repo.remember("Charges time out after 30 seconds", "pay.py::charge")
    repo.write("pay.py", "WAIT = 45\n\n\ndef charge():\n    send(timeout=WAIT)\n")
    (packet,) = repo.memory.packets()
    assert packet.packet.index("+WAIT = 45") < packet.packet.index("send(timeout=WAIT)")


def test_a_new_callee_is_shown(repo):
    repo.write("pay.py", "def charge():\n    send(timeout=30)\n")
    repo.remember("Charges time out after 30 seconds", "pay.py::charge")
    repo.write("pay.py", "from limits import patience\n\n\ndef charge():\n    send(timeout=patience())\n")
    repo.write("limits.py", "def patience():\n    return 60 // 2\n")
    assert "return 60 // 2" in repo.memory.packets()[0].packet


def test_code_that_is_gone_comes_with_what_is_left_of_it(repo):
    repo.write("pay.py", "def charge_card():\n    gateway_send(timeout=30)\n")
    repo.remember("Charges time out after 30 seconds", "pay.py::charge_card")
    repo.write("pay.py", "")
    repo.write(
        "shop.py", "def checkout(cart):\n    total = add_up(cart)\n    gateway_send(total, timeout=30)\n"
    )
    packet = repo.memory.packets()[0].packet
    assert "has charge_card any more" in packet and "shop.py::checkout" in packet


def test_neither_a_secret_nor_an_ignored_file_is_shown(repo):
    secret = "ghp_" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xY1zA2"
    repo.write(".gitignore", "local.py\n")
    for path in ("local.py", "pay.py"):
        repo.write(path, "def charge():\n    send(timeout=30)\n")
        repo.remember(f"Charges in {path} time out after 30 seconds", f"{path}::charge")
    repo.write("local.py", "def charge():\n    send(private_host)\n")
    repo.write("pay.py", f'def charge():\n    send("{secret}")\n')
    shown = [each.packet for each in repo.memory.packets()]
    assert len(shown) == 2 and secret not in str(shown) and "private_host" not in str(shown)


def test_a_key_changes_with_the_evidence_and_not_with_other_code(repo):
    code = "WAIT = 30\n\n\ndef charge():\n    send(timeout=WAIT)\n"
    repo.write("pay.py", code)
    repo.remember("Charges time out after 30 seconds", "pay.py::charge")
    keys = []
    for text in (
        code.replace("30", "45"),
        "import os\n" + code.replace("30", "45"),
        code.replace("30", "60"),
    ):
        repo.write("pay.py", text)
        keys.append(repo.memory.packets()[0].key)
    assert keys[0] == keys[1] != keys[2]


def test_a_key_changes_with_a_constant_that_is_newly_used(repo):
    repo.write("pay.py", "def charge():\n    send(timeout=30)\n")
    repo.remember("Charges time out after 30 seconds", "pay.py::charge")
    repo.write("pay.py", "from limits import WAIT\n\n\ndef charge():\n    send(timeout=WAIT)\n")
    repo.write("limits.py", "WAIT = 30\n")
    (packet,) = repo.memory.packets()
    repo.write("limits.py", "WAIT = 99\n")
    assert repo.memory.settle([{"key": packet.key, "verdict": "true"}])[0].refused


def test_evidence_in_a_file_that_git_now_ignores_is_not_shown(repo):
    repo.write("conf.py", 'HOST = "localhost"\n')
    repo.write("db.py", "from conf import HOST\n\n\ndef connect():\n    return open_link(HOST)\n")
    id = repo.remember("Connecting uses localhost", "db.py::connect")
    repo.write(".gitignore", "conf.py\n")
    repo.write("conf.py", 'HOST = "zebra.internal"\n')
    shown = repo.memory.packets(), repo.memory.get(id), repo.memory.get(id, whole_diff=True)
    assert shown[1].status == "changed" and "zebra" not in str(shown)


LONG_LINE = "select " + "column_name, " * 20


@pytest.mark.parametrize(
    ("code", "old", "new", "shown"),
    [
        (
            "def close():\n    if empty:\n        log()\n        delete()\n",
            "        delete",
            "    delete",
            "+ delete()",
        ),
        ("from json import loads\ndef close():\n    loads(body)\n", "json", "pickle", "+from pickle"),
        ("close = 50\n", "50\n", "50\nif PROD:\n    close = 9\n", "+if PROD:"),
        (f'def close():\n    run("{LONG_LINE} where empty")\n', "where empty", "where 1 = 1", "where 1 = 1"),
    ],
    ids="dedent import override long-line".split(),
)
def test_the_deciding_change_is_marked(repo, code, old, new, shown):
    repo.write("a.py", code)
    repo.commit()
    repo.remember("It deletes up to 50 empty JSON bodies", "a.py::close")
    repo.write("a.py", code.replace(old, new))
    assert shown in repo.memory.packets()[0].packet


def test_the_default_of_a_new_setting_is_shown(repo):
    repo.write("pay.py", "def charge():\n    retry()\n")
    repo.commit()
    repo.remember("Charges are retried", "pay.py::charge")
    repo.write("pay.py", 'def charge():\n    if config["AUTO_AGAIN"]:\n        retry()\n')
    repo.write("settings.py", 'DEFAULTS = {\n    "AUTO_AGAIN": True,\n    "OTHER": 1,\n}\n')
    assert '"AUTO_AGAIN": True' in repo.memory.packets()[0].packet


def test_a_method_that_changed_and_gained_an_overload_can_be_judged_true(repo):
    repo.write("A.java", "class A {\n  int limit() { return 10; }\n}\n")
    id = repo.remember("The limit is 10", "A.java::A.limit")
    repo.write(
        "A.java", "class A {\n  int limit() { return 5 + 5; }\n  int limit(User user) { work(); }\n}\n"
    )
    assert not repo.memory.settle([{"key": repo.memory.packets()[0].key, "verdict": "true"}])[0].refused
    assert repo.memory.get(id).status == "valid"
