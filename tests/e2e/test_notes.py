"""Tests that a note is found where the real host keeps it."""

import re

from .harness.script import Call, Reply


def test_a_note_that_gemini_saves_is_offered_and_stays_personal(make_host, repo, cli):
    gemini = make_host("gemini")
    told = gemini.run("Look around").requests[0].text
    path = re.search(r"Private Project Memory\*\* \(`([^`]+)`", told)[1]
    save = Call("write_file", {"file_path": path, "content": "- My port is 8123\n"})
    gemini.run("Remember my port", Reply(call=save))

    assert "1 new or changed note on this project from Gemini CLI" in gemini.run("Carry on").err
    cli("notes", "--import")
    assert [(each.text, each.tier) for each in repo.memory.list()] == [
        ("Only in the repository repo: My port is 8123", "personal")
    ]
