import asyncio
import dataclasses
import pickle
import re
import threading
import traceback
from decimal import Decimal
from pathlib import Path

import pytest

import stilltrue
from stilltrue import ApprovalNeededError, DeniedError, InputError, OutsideError

FILE, SECRET = ".stilltrue/contract.yaml", "plum-tart-9-ripe"
CONTRACT = """
policy:
  pay:
    args: {amount: {max: 100, ask_above: 10}}
  note: allow
  call: allow
  order:
    args: {items: {many: true, allow: from_stock}}
registries:
  stock: {function: stock}
credentials:
  bank: {env: BANK, as: key, actions: [call]}
"""


@pytest.fixture
def gate(repo, monkeypatch):
    monkeypatch.setenv("BANK", SECRET)
    repo.write(FILE, CONTRACT)
    repo.gate.accept()
    return repo.gate


def test_a_call_runs_is_denied_or_passes_once_after_approval(gate):
    paid = []

    @gate.guard
    def pay(amount=500):
        paid.append(amount)

    pay(Decimal("9.99"))
    with pytest.raises(DeniedError, match="over the limit") as denied:
        pay()
    with pytest.raises(ApprovalNeededError) as asked:
        pay(50)
    gate.approve(asked.value.verdict.request)
    pay(amount=50)
    with pytest.raises(ApprovalNeededError):
        pay(50)
    assert paid == [Decimal("9.99"), 50]
    assert (denied.value.exit_status, asked.value.exit_status) == (1, 3)
    assert pickle.loads(pickle.dumps(denied.value)).verdict == denied.value.verdict


def test_a_method_is_checked_by_its_arguments_however_they_are_gathered(gate):
    @dataclasses.dataclass
    class Place:
        file: Path

    class Book:
        @gate.guard("note")
        def add(self, first, /, *rest, lock=threading.Lock(), **more):  # noqa: B008
            return self, first, rest, more

    book, place = Book(), Place(Path("a"))
    assert book.add(1, 2, 3, at=place) == (book, 1, (2, 3), {"at": place})
    assert gate.log()[-1].arguments == {"first": 1, "rest": [2, 3], "at": {"file": "a"}}
    with pytest.raises(DeniedError, match="two ways"):
        book.add(1, first=2)
    with pytest.raises(DeniedError, match="not plain data"):
        book.add(object())
    with pytest.raises(TypeError, match="first"):
        book.add()


def test_arguments_cannot_be_changed_once_the_check_has_begun(gate):
    items = ["pen"]
    gate.register("stock", lambda _: items.append("yacht") or ["pen"])
    assert gate.guard("order")(lambda items: items)(items) == ["pen"]


def test_an_async_function_is_decided_while_the_loop_runs(gate):
    @gate.guard
    async def order(items):
        return items

    async def main():
        loop = asyncio.get_running_loop()
        gate.register(
            "stock", lambda _: asyncio.run_coroutine_threadsafe(asyncio.sleep(0, ["pen"]), loop).result(30)
        )
        assert await order(["pen"]) == ["pen"]
        with pytest.raises(DeniedError):
            await order(["yacht"])

    asyncio.run(main())


def test_generators_are_refused(gate):
    def rows():
        yield

    async def pages():
        yield

    for each in (rows, pages):
        with pytest.raises(InputError, match="generator"):
            gate.guard(each)


def test_a_credential_reaches_the_function_and_nothing_else(gate, repo):
    seen = []

    @dataclasses.dataclass(frozen=True, slots=True)
    class Reply:
        sent: dict

    @gate.guard
    def call(to, key):
        seen.append(key)
        return [Reply({key: f"Bearer {key}".encode()})]

    assert call("bank") == [Reply({"[redacted]": b"Bearer [redacted]"})]
    for supplied in (lambda: call("bank", "mine"), lambda: call("bank", key="mine")):
        with pytest.raises(DeniedError, match="only the gate"):
            supplied()
    assert seen == [SECRET]
    assert not any(SECRET.encode() in each.read_bytes() for each in repo.state.glob("gate.db*"))


def test_a_secret_is_masked_in_exceptions_and_their_causes(gate):
    @gate.guard
    async def call(**options):
        try:
            raise FileNotFoundError(2, "gone", options["key"])
        except OSError as error:
            raise ValueError(f"bad key {options['key']}") from error

    with pytest.raises(ValueError, match=r"bad key \[redacted\]") as raised:
        asyncio.run(call())
    assert SECRET not in "".join(traceback.format_exception(raised.value))


def test_what_cannot_be_masked_is_withheld(gate):
    def fail(key):
        raise type("Odd", (Exception,), {"__str__": lambda _: key})

    for function in (fail, lambda key: iter([key])):
        with pytest.raises(OutsideError) as raised:
            gate.guard("call")(function)()
        assert SECRET not in "".join(traceback.format_exception(raised.value))


def test_a_secret_is_fetched_only_for_an_allowed_call(repo):
    fetched = []
    repo.write(FILE, "policy: {a: allow, b: ask}\ncredentials: {k: {function: vault, as: key, actions: '*'}}")
    repo.gate.accept()
    repo.gate.register("vault", lambda arguments: fetched.append(arguments) or SECRET)
    for action, error in (("b", ApprovalNeededError), ("c", DeniedError)):
        with pytest.raises(error):
            repo.gate.guard(action)(lambda key: None)()
    repo.gate.guard("a")(lambda n, key: None)(1)
    assert fetched == [{"n": 1}]


@pytest.mark.parametrize(
    "source", ["file: ~/key", pytest.param("command: cat ~/key", marks=pytest.mark.posix)]
)
def test_a_secret_comes_from_a_file_or_a_command_and_its_absence_denies(repo, home, source):
    repo.write(FILE, f"default: allow\ncredentials: {{k: {{{source}, as: key, actions: call}}}}")
    repo.gate.accept()
    call = repo.gate.guard("call")(lambda key: key == SECRET)
    with pytest.raises(DeniedError, match="'k'"):
        call()
    (home / "key").write_text(f"{SECRET}\n")
    assert call() is True


def test_a_credential_that_only_the_worktree_adds_is_withheld(gate, repo):
    gate.check("note")
    repo.write(FILE, CONTRACT.replace("[call]", "[call, note]"))
    with pytest.raises(DeniedError, match="withheld"):
        gate.guard("note")(lambda key: None)()


def test_a_call_that_is_only_observed_gets_no_credential(repo, monkeypatch):
    monkeypatch.setenv("BANK", SECRET)
    repo.write(FILE, f"mode: observe\n{CONTRACT.replace('[call]', '[pay]')}")
    repo.gate.accept()
    pay = repo.gate.guard("pay")(lambda amount, key=None: key == SECRET)
    assert (pay(5), pay(500)) == (True, False)
    repo.write(FILE, CONTRACT.replace("[call]", "[pay]").replace("max: 100, ask_above: 10", "max: 900"))
    assert (pay(5), pay(500)) == (True, False)


def test_a_name_from_outside_the_process_needs_a_token(repo, monkeypatch):
    repo.write(FILE, "agents: {payer: {policy: {pay: allow}}}")
    repo.gate.accept()
    token = repo.gate.token("payer")
    monkeypatch.setenv("STILLTRUE_AGENT", "payer")
    with stilltrue.open(repo.path) as opened:
        pay = opened.gate.guard("pay")(lambda: "paid")
        for claim in ("", "wrong"):
            monkeypatch.setenv("STILLTRUE_GATE_TOKEN", claim)
            with pytest.raises(DeniedError):
                pay()
        monkeypatch.setenv("STILLTRUE_GATE_TOKEN", token)
        assert pay() == "paid"


def test_the_example_in_the_manual(repo, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs/gate-ways-in.md").read_text()
    repo.write(FILE, "".join(re.findall(r"```yaml\n(.*?)```", page.partition("## Credentials")[2], re.S)))
    repo.gate.accept()
    monkeypatch.chdir(repo.path), monkeypatch.setenv("BANK_KEY", SECRET)
    exec(re.findall(r"```python\n(.*?)```", page, re.S)[0], names := {})
    names["repository"].close()
    assert capsys.readouterr().out == "paid 900 to Acme with [redacted]\n"
