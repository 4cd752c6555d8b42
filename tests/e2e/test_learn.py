"""Each real host makes a session, and `learn --with` that host then reads the transcript that it wrote."""

import json

from .harness import Edit, Read, Say, Shell, Subagent
from .harness.script import Reply

TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"
LESSON = {"text": "Card charges must time out after 30 seconds", "citations": ["pay.py::charge"]}


def learn(host, *script):
    # Left to choose, Gemini first asks a model which model to use.
    model = "gemini-2.5-pro" if host.name == "gemini" else ""
    run = host.started_by(
        ["stilltrue", "learn", "--with", host.name, "--yes", "--json", f"--model={model}"], *script
    )
    assert run.status == 0, run.err
    return run


def records(host):
    """Returns the lines of the records that a run would send."""
    run = host.started_by(["stilltrue", "learn", "--with", host.name, "--show"])
    assert run.status == 0 and not run.everything, run.err
    return [line for line in run.out.partition("# RECORDS\n")[2].split("\n") if line][1:-1]


def test_a_real_session_becomes_a_kept_memory(host, repo, cli):
    repo.remember("Never deploy on a heron day", kind="constraint")
    # Both messages go to one stream, as hosts join two in the order in which they happen to read them.
    repo.write("Makefile", "test:\n\t@test -n '$(ZONE)' || { echo 'Error: no zone' >&2; exit 1; }\n")
    repo.write("keys.txt", f"deploy with {TOKEN}\n")
    host.run(
        f"Tidy the charges, with {TOKEN}",
        Shell("make -s test"),
        Shell("make -s test ZONE=UTC"),
        Read("mail.py"),
        Edit("mail.py", "def send(letter):", "def send(letter):  # tidy"),
        Subagent("Count the plovers"),
        Say("All is tidy."),
    )
    host.run("No, the timeout must stay at 30", Say("It stays."), resume=True)
    first, failed, *rest = records(host)
    assert first == "USER: Tidy the charges, with [redacted]"
    assert failed.startswith("failed: make -s test => Error: no zone")
    assert rest[:3] == ["then passed: make -s test ZONE=UTC", "agent: All is tidy.", "edited: mail.py"]
    assert [line for line in rest if line.startswith("USER")] == ["USER: No, the timeout must stay at 30"]

    answer = Say(json.dumps({"proposals": [LESSON]}))
    run = learn(host, Reply(call=host.read("repository/keys.txt")), answer)
    assert "the timeout must stay at 30" in run.requests[0].text
    assert "deploy with [redacted]" in run.requests[1].latest
    assert not any(TOKEN in request.text or "plovers" in request.text for request in run.everything)
    (proposal,) = json.loads(run.out)["proposals"]
    assert LESSON["text"] not in repo.texts()
    (kept,) = cli("learn", "--keep", proposal["id"], "--json").json["kept"]
    memory = repo.memory.get(kept["memory"])
    assert (memory.text, memory.status, memory.agent) == (LESSON["text"], "valid", host.name)

    # Neither that session nor our own run of the host is read again.
    assert not learn(host).everything
    host.run("And we use pnpm", Say("Noted."), resume=True)
    new = [line for line in records(host) if not line.startswith("EARLIER")]
    assert new == ["USER: And we use pnpm", "agent: Noted."]
