"""What a verdict says when there are several objections."""

from stilltrue.gate.model import Verdict
from stilltrue.gate.reasons import standing


def test_the_gravest_reason_leads_and_the_others_follow():
    verdict = standing(
        [
            Verdict("ask", "default", "no rule covers shell `tool`, and the default is ask"),
            Verdict("ask", "policy.shell.ask", "it pushes"),
            Verdict("allow", "shell", "fine"),
            Verdict("ask", "guards.lost-work", "it loses a.py", safer="stash it"),
        ]
    )
    assert verdict.rule == "guards.lost-work"
    assert verdict.reason == (
        "it loses a.py; also, it pushes; also, no rule covers shell `tool`, and the default is ask. "
        "Safer: stash it"
    )


def test_a_rule_ends_in_default_only_where_nothing_else_objects(under, repo):
    under()
    rules = [repo.gate.check("shell", {"command": each}).rule for each in ("a; b", "a; git push", "a; $B")]
    assert rules == ["policy.shell.default", "policy.shell.ask", "not understood"]


def test_a_long_list_of_reasons_is_cut(under, repo):
    under()
    assert repo.gate.check("shell", {"command": "a; b; c; d; e; f"}).reason == (
        "no rule covers shell `a`, shell `b`, shell `c` and 3 more, and the default is ask"
    )
    assert standing(Verdict("ask", "scope", each) for each in "abcdef").reason.endswith("d; and 2 more")


def test_a_command_is_quoted_once_and_on_one_line(starter):
    reason = starter("git push --force-with-lease --no-verify origin 'a\nb'").reason
    assert (reason.count("git push"), "; also, it skips" in reason, "\n" in reason) == (1, True, False)
