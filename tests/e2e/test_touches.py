"""The lines that each real host's own tools show, read from the payloads that it sends."""

import json

import pytest

from stilltrue.context.respond import shell_command
from stilltrue.context.touches import lines_touched
from stilltrue.hosts import HOSTS

from .harness import Say
from .harness.script import Call, Reply

TEXT = "".join(f"value_{n} = 'the text of line {n}'\n" for n in range(1, 3001))


def calls(name, path):
    """A read of lines 10 to 14, a search for line 77, and a read of all, which each host cuts short."""
    return {
        "claude": [
            Call("Read", {"file_path": path, "offset": 10, "limit": 5}),
            Call("Bash", {"command": "grep -rn 'value_77 ' src"}),
            Call("Read", {"file_path": path}),
        ],
        "copilot": [
            Call("view", {"path": path, "view_range": [10, 14]}),
            Call("grep", {"pattern": "value_77 ", "output_mode": "content"}),
            Call("view", {"path": path}),
        ],
        "gemini": [
            Call("read_file", {"file_path": path, "start_line": 10, "end_line": 14}),
            Call("grep_search", {"pattern": "value_77 ", "dir_path": "src", "context": 0}),
            Call("read_file", {"file_path": path}),
        ],
    }[name]


@pytest.mark.parametrize("host", ["claude", "copilot", "gemini"], indirect=True)
def test_a_hosts_reads_and_searches_give_their_lines(repo, host, home):
    path, log, kind = str(repo.write("src/big.py", TEXT)), home / "payloads", HOSTS[host.name]
    entry = kind.hook_entry(
        "post-tool", dict.fromkeys(("sh", "powershell", "either"), f"(cat; echo) >>{log}")
    )
    settings = json.loads((repo.path / kind.hooks_file).read_text())
    for name, event in kind.hook_events.items():
        if event == "post-tool":
            settings["hooks"][name] = [{"hooks": [entry]} if kind.groups_hooks else entry]
    repo.write(kind.hooks_file, json.dumps(settings))

    host.run("Look.", *(Reply(call=call) for call in calls(host.name, path)), Say("Done."))

    payloads = [json.loads(line) for line in log.read_text().splitlines() if line]
    hooks = [kind("post-tool", each).read_event() for each in payloads]
    ranged, found, unranged = [lines_touched(hook, shell_command(hook)) for hook in hooks]
    assert ranged == {path: [(10, 14)]}
    assert found == {path: [(77, 77)]}
    assert all(last < 3000 for _, last in unranged[path])
