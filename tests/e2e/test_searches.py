"""The hosts' own search tools: what they really read, and that the gate keeps a denied file from them."""

import pytest

from .harness.script import Call, Reply

SHOW = {"output_mode": "content"}
SEARCHES = {
    "claude": ("Grep", SHOW, "glob"),
    "copilot": ("grep", SHOW, "glob"),
    "gemini": ("grep_search", {}, "include_pattern"),
}


@pytest.mark.parametrize("host", list(SEARCHES), indirect=True)
def test_a_search_passes_only_where_it_shows_nothing_of_a_denied_file(host, repo, monkeypatch):
    repo.write(".stilltrue/contract.yaml", "default: allow\npolicy:\n  read: {deny: ['**/.env', '*.key']}\n")
    repo.write(".gitignore", ".env\n")
    repo.write(".env", "timeout=made-up\n")
    repo.write(".tls/a.key", "retries=made-up\n")
    if host.name == "claude":  # It offers this tool only if that is named.
        usual = host.arguments
        monkeypatch.setattr(host, "arguments", lambda *args: ["--tools", "Grep", *usual(*args)])
    tool, options, glob = SEARCHES[host.name]
    searches = [{"pattern": "timeout"}, {"pattern": "timeout", glob: ".env"}, {"pattern": "retries"}]
    run = host.run("Look around", *(Reply(call=Call(tool, each | options)) for each in searches))
    _, ignored, named, hidden = (request.latest for request in run.requests)
    assert "timeout=30" in ignored
    assert "policy.read.deny" in named and "policy.read.deny" in hidden
    assert "made-up" not in run.everything
