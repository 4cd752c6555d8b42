"""Past a limit on size or nesting, a call is denied with the limit, and that is logged."""

import os

CONTRACT = "default: allow\npolicy: {post: {args: {text: {type: links}}}}"


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


def test_a_call_that_is_too_large_is_denied(repo, under):
    assert under(CONTRACT)("act", **nested(64)) == "allow"
    endless = {}
    endless["a"] = endless
    cases = [
        ("act", nested(65), "more than 64 deep"),
        ("act", endless, "more than 64 deep"),
        ("act", '{"a":' + "[" * 200_000, "nested too deeply"),
        ("act", {"a": [0] * 50_000}, "over 50,000 values"),
        ("act", {"a": 10**5000}, "too many digits"),
        ("write", {"path": "a/" * 100_000}, "4,096 characters"),
        ("read", {"path": "\ud800" if os.name == "posix" else "\0"}, "must be a path"),
        ("post", {"text": ")(" * 100_000}, "over 100,000 characters"),
        ("post", {"text": "http://a.test " * 1001}, "over 1,000 links"),
    ]
    for action, arguments, reason in cases:
        verdict = repo.gate.check(action, arguments)
        assert (verdict.decision, reason in verdict.reason) == ("deny", True), reason
    assert len(repo.gate.log(decision="deny")) == len(cases)
