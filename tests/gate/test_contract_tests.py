FILE = ".stilltrue/contract.yaml"


def test_a_failing_example_is_named_and_nothing_is_written(repo, cli):
    repo.write(
        FILE,
        """
        policy: {shell: {allow: [ls, stilltrue]}}
        tests:
          - {shell: ls, expect: allow}
          - {shell: make, expect: ask}
          - {shell: stilltrue task check, expect: allow}
        """,
    )
    ran = cli("gate", "test")
    assert ran.status == 1
    assert 'tests[1]: shell {"command": "make"}: expected ask, got deny' in ran.out
    assert "2 of 3 passed" in ran.out
    assert [each["passed"] for each in cli("gate", "test", "--json").json["tests"]] == [True, False, True]
    assert not repo.state.exists()


def test_the_pin_the_task_and_the_totals_are_left_out(repo):
    rules = "default: allow\nscope: deny\npolicy: {pay: {rate: {max: 1, per: 1h}}%s}\n"
    repo.write(FILE, rules % ", fetch: deny")
    repo.commit()
    repo.tasks.start("docs", goal="Write", scope=["docs/**"])
    assert [repo.gate.check("pay").decision for _ in range(2)] == ["allow", "deny"]
    examples = ("action: pay", "write: src/a.py", "fetch: example.com", "shell: stilltrue task leave")
    repo.write(FILE, rules % "" + "tests:\n" + "".join(f"- {{{each}, expect: allow}}\n" for each in examples))
    assert [each.passed for each in repo.gate.test()] == [True] * 4
    assert len(repo.gate.log()) == 2


def test_examples_get_what_is_enforced_for_a_proven_agent_with_the_registered_functions(repo):
    repo.write(
        FILE,
        """
        mode: observe
        registries: {payees: {function: payees}}
        agents: {payer: {policy: {pay: {args: {to: {allow: from_payees}}}}}}
        tests:
          - {action: bank.pay, args: {to: Acme}, agent: payer, expect: allow}
          - {action: pay, args: {to: Acme}, expect: deny}
        """,
    )
    assert "not registered" in repo.gate.test()[0].verdict.reason
    repo.gate.register("payees", lambda _: ["Acme"])
    assert [each.passed for each in repo.gate.test()] == [True, True]


def test_a_missing_or_broken_contract_is_bad_input(repo, cli):
    assert "init --gate" in cli("gate", "test").err
    repo.write(FILE, "default: ask\npolcy: {}\n")
    ran = cli("gate", "test")
    assert (ran.status, "line 2" in ran.err) == (2, True)
