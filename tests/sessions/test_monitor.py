from stilltrue.daemon.backend import Use
from stilltrue.daemon.monitor import Supervisor
from stilltrue.daemon.runner import RestartBackoff
from stilltrue.tasks.model import Signal


def call(command, output="ok", *, failed=False, writes=False):
    return Use("shell", {"command": command}, output, failed, writes)


def concerns(supervisor, uses):
    return list(filter(None, map(supervisor.used, uses)))


def test_editing_and_testing_is_no_loop_while_the_failure_changes():
    rounds = [
        (call(f"edit {n}", writes=True), call("pytest", f"test_{n}", failed=True)) for n in "abcdefghij"
    ]
    assert not concerns(Supervisor(), (use for pair in rounds for use in pair))


def test_one_failure_with_other_numbers_is_the_same_failure():
    assert concerns(Supervisor(), (call("make", f"failed in {n} s", failed=True) for n in range(3)))


def test_many_different_failures_in_a_row():
    (found,) = concerns(Supervisor(), (call(f"try {n}", failed=True) for n in range(8)))
    assert found.problem == "8 calls in a row failed"


def test_good_work_clears_earlier_whispers():
    supervisor, loop = Supervisor(), [call("make", failed=True)] * 6
    found = concerns(supervisor, [*loop, *(call(f"read {n}") for n in range(10)), *loop])
    assert [each.pauses for each in found] == [False] * 4


def test_a_scheduled_prompt_may_repeat_its_calls_and_a_hammered_one_may_not():
    for after_rest in (True, False):
        supervisor, found = Supervisor(), []
        for _ in range(6):
            supervisor.prompted("check the inbox", after_rest=after_rest)
            found += concerns(supervisor, [call("ls")])
        assert bool(found) != after_rest


def test_only_drift_that_the_agent_causes_and_keeps_leads_to_a_pause():
    for kind, expected in (("scope", [False, False, True]), ("base", [False])):
        supervisor, found = Supervisor(), []
        for round in range(3):
            found.append(supervisor.drifted([Signal(kind, "it moved", (), "undo it", "a.py")]))
            concerns(supervisor, (call(f"edit {round} {n}", writes=True) for n in range(10)))
        assert [each.pauses for each in found if each] == expected


def test_a_context_that_fills_within_one_turn_is_noticed():
    (found,) = concerns(Supervisor(), (call(f"cat {n}", "x" * 40_000) for n in range(12)))
    assert "compact_context" in found.advice and not found.is_fault


def test_the_breaker_backs_off_and_also_opens_for_frequent_crashes():
    breaker = RestartBackoff()
    assert [breaker.crashed(0) for _ in range(5)] == [1, 2, 4, 8, None]
    for apart, last in ((10, None), (100, 1)):
        breaker = RestartBackoff()
        assert [breaker.worked() or breaker.crashed(apart * n) for n in range(10)][-1] == last
