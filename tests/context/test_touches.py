"""Which lines a tool call reads, finds or edits. Shell commands are really run, to get their output."""

import json
import subprocess
from pathlib import Path

import pytest

from stilltrue.context.respond import shell_command
from stilltrue.context.touches import lines_touched
from stilltrue.hosts import HOSTS
from stilltrue.hosts.events import WHOLE

TEXT = "".join(f"value_{n} = {n}\n" for n in range(1, 41))
CODE = "def one():\n    check()\n    return 1\n\n\ndef two():\n    check()\n    return 2\n"
SAVED = {
    "plain": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "latin-1": lambda text: text.encode("latin-1"),
    "no last newline": lambda text: text.rstrip().encode(),
}


class Folder:
    def __init__(self, path):
        self.path = path

    def write(self, name, text):
        (self.path / name).parent.mkdir(exist_ok=True)
        (self.path / name).write_bytes(text if isinstance(text, bytes) else text.encode())

    def touched(self, host, tool, arguments, event="pre-tool", **more):
        payload = {"cwd": str(self.path), "tool_name": tool, "tool_input": arguments, **more}
        hook = HOSTS[host](event, payload).read_event()
        touched = lines_touched(hook, shell_command(hook))
        return {Path(path).relative_to(self.path).as_posix(): lines for path, lines in touched.items()}

    def before(self, command):
        return self.touched("claude", "Bash", {"command": command})

    def after(self, command, output=None):
        if output is None:
            ran = subprocess.run(["bash", "-c", command], cwd=self.path, capture_output=True, check=False)
            output = ran.stdout.decode(errors="replace")
        return self.touched("codex", "Bash", {"command": command}, "post-tool", tool_response=output)


@pytest.fixture
def here(tmp_path):
    folder = Folder(tmp_path / "work")
    folder.write("a.py", TEXT)
    folder.write("src/b-1-c.py", CODE)
    return folder


@pytest.mark.parametrize(
    ("host", "tool", "arguments", "lines"),
    [
        ("claude", "Read", {}, WHOLE),
        ("claude", "Read", {"offset": 10, "limit": 5}, [(10, 14)]),
        ("claude", "Read", {"offset": 0, "limit": 5}, [(1, 5)]),
        ("claude", "Read", {"offset": "10", "limit": 2.0}, [(10, 11)]),
        ("copilot", "view", {"view_range": [3, 9]}, [(3, 9)]),
        ("copilot", "view", {"view_range": [3, -1]}, [(3, WHOLE[0][1])]),
        ("gemini", "read_file", {"start_line": 3, "end_line": 9}, [(3, 9)]),
        ("gemini", "read_file", {"offset": 10, "limit": 5}, [(11, 15)]),
        ("cursor", "Read", {"offset": -5}, [(36, 40)]),
        ("cursor", "Read", {"offset": -5, "limit": 2}, [(36, 37)]),
        ("claude", "Grep", {"pattern": "value"}, []),
        ("claude", "Write", {"content": ""}, WHOLE),
        ("copilot", "create", {"file_text": "x"}, WHOLE),
        ("cursor", "Delete", {}, WHOLE),
        ("copilot", "edit", {"insert_line": 4, "new_str": "x"}, [(4, 5)]),
        ("claude", "NotebookEdit", {"new_source": "x"}, []),
    ],
)
def test_a_tools_arguments_give_its_lines(here, host, tool, arguments, lines):
    assert here.touched(host, tool, {"path": "a.py", **arguments}) == {"a.py": lines}


def test_a_read_with_no_range_ends_at_the_hosts_limit(here):
    here.write("a.py", "x\n" * 2001)
    assert here.touched("gemini", "read_file", {"file_path": "a.py"}) == {"a.py": [(1, 2000)]}


def test_what_the_result_of_a_read_says_counts_most(here):
    def read(host, tool, **result):
        return here.touched(host, tool, {"file_path": "a.py"}, "post-tool", **result)["a.py"]

    file = {"filePath": "a.py", "startLine": 1, "numLines": 7, "totalLines": 41}
    assert read("claude", "Read", tool_response={"file": file}) == [(1, 7)]
    assert read("claude", "Read", hook_event_name="PostToolUseFailure", error="Too large") == []
    assert read("gemini", "read_file", tool_response={"returnDisplay": "Read lines 1-7 of 41"}) == [(1, 7)]
    cut = "x\n\n[Output truncated. Use view_range=[8, ...] to continue reading.]"
    assert read("copilot", "view", toolResult={"textResultForLlm": cut}) == [(1, 7)]
    assert read("copilot", "view", toolResult={"textResultForLlm": "File too large to read at once"}) == []


@pytest.mark.parametrize("bad", [None, -3, "x", "²", 1e400, 10**30, True, [], [None, "x"], [{}], {"a": 1}])
def test_malformed_arguments_and_results_give_sound_lines(here, bad):
    keys = (
        "offset limit view_range start_line end_line old_string new_string edits insert_line command".split()
    )
    file = {"filePath": "a.py", "startLine": bad, "numLines": bad}
    results = [
        bad,
        {"file": file, "structuredPatch": [{"newStart": bad, "lines": bad}], "returnDisplay": bad},
    ]
    for host in HOSTS.values():
        for tool in (tool for tool, action in host.tools.items() if action != "shell"):
            for key, result in zip(keys, results * 5, strict=True):
                more = {"tool_response": result, "toolResult": result, "tool_output": json.dumps(result)}
                touched = here.touched(host.name, tool, {"path": "a.py", key: bad}, "post-tool", **more)
                # VS Code's searches, and its edit of many files, take no argument of that name.
                lines = touched.get("a.py", ()) if host.name == "vscode" else touched["a.py"]
                assert all(0 < first <= last for first, last in lines)


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize(
    ("host", "tool", "old", "new"),
    [
        ("claude", "Edit", "old_string", "new_string"),
        ("gemini", "replace", "old_string", "new_string"),
        ("cursor", "StrReplace", "old_string", "new_string"),
        ("copilot", "edit", "old_str", "new_str"),
    ],
)
def test_an_edit_is_at_its_old_text_and_then_at_its_new(here, save, host, tool, old, new):
    edit = {"path": "a.py", old: "def two():\n    check()\n", new: "# é\ndef deux():\n    verify()\n"}
    here.write("a.py", save(f"# é\n{CODE}"))
    assert here.touched(host, tool, edit) == {"a.py": [(7, 8)]}
    here.write("a.py", save(f"# é\n{CODE}".replace(edit[old], edit[new])))
    assert here.touched(host, tool, edit, "post-tool") == {"a.py": [(7, 9)]}


def test_a_text_that_stands_twice_counts_only_if_it_is_replaced_everywhere(here):
    here.write("a.py", CODE)
    edits = [{"old_string": "check()"}, {"old_string": "return 2"}]
    assert here.touched("claude", "MultiEdit", {"file_path": "a.py", "edits": edits}) == {"a.py": [(8, 8)]}
    edit = {"file_path": "a.py", "old_string": "check()", "replace_all": True}
    assert here.touched("claude", "Edit", edit) == {"a.py": [(2, 2), (7, 7)]}


def test_the_patch_in_a_result_places_a_deletion(here):
    here.write("a.py", CODE)
    edit = {"file_path": "a.py", "old_string": "    gone()\n", "new_string": ""}
    rows = ["     check()", "-    gone()"]
    for host, tool, result in [
        ("claude", "Edit", {"structuredPatch": [{"newStart": 7, "lines": rows}]}),
        ("gemini", "replace", {"returnDisplay": {"fileDiff": "\n".join(["--- a", "@@ -7,2 +7 @@", *rows])}}),
    ]:
        assert here.touched(host, tool, edit, "post-tool", tool_response=result) == {"a.py": [(7, 8)]}


@pytest.mark.posix
def test_a_patch_gives_the_lines_that_it_changes_in_each_file(here):
    patch = (
        "*** Begin Patch\n*** Update File: src/b-1-c.py\n*** Move to: c.py\n"
        "@@ def two():\n-    check()\n+    first()\n+    second()\n"
        "*** Update File: a.py\n value_3 = 3\n+added = 0\n value_4 = 4\n@@\n-value_40 = 40\n+last = 40\n"
        "*** End of File\n*** Add File: new.py\n+x\n*** End Patch\n"
    )
    command = f"apply_patch <<'EOF'\n{patch}EOF"
    before = {"src/b-1-c.py": [(7, 7)], "c.py": [], "a.py": [(3, 4), (40, 40)], "new.py": WHOLE}
    assert here.touched("codex", "apply_patch", {"command": patch}) == before
    assert here.touched("copilot", "apply_patch", patch) == before
    assert here.before(command) == before

    (here.path / "src/b-1-c.py").unlink()
    here.write("c.py", CODE.replace("check()\n    return 2", "first()\n    second()\n    return 2"))
    here.write("a.py", TEXT.replace("value_4 =", "added = 0\nvalue_4 =").replace("value_40", "last"))
    after = {"src/b-1-c.py": [], "c.py": [(7, 8)], "a.py": [(4, 4), (41, 41)], "new.py": WHOLE}
    assert here.after(command, "") == after


def numbers(lines):
    return {n for first, last in lines for n in range(first, min(last, 40) + 1)}


@pytest.mark.parametrize(
    "command",
    [
        "cat a.py",
        "sed -n '3,5p;9p; 20,+2p' a.py",
        "sed -n -e 3,5p -e '38,$p' a.py",
        "sed 4q a.py",
        "sed -n '5,30p;7q' ./a.py",
        "sed -n '9,3p' a.py",
        "sed -n 90,99p a.py",
        "head a.py",
        "head -12 a.py",
        "head -n -35 a.py",
        "head -n3 <a.py",
        "tail -n 3 a.py",
        "tail -n +30 a.py | head -2",
        "awk 'NR>=5 && NR<=8' a.py",
        "awk 'NR==5,NR==8 {print NR\": \"$0}' a.py",
        "awk '(NR>5 && NR<8) || NR==20' a.py",
        "nl -ba a.py | sed -n '5,8p'",
        "cat -n a.py | head -20 | tail -5",
        "sed -n '20,22p;1,2p' a.py | tail -4",
        "cd src && sed -n 1,2p ../a.py && echo --- && tail -1 ../a.py 2>/dev/null",
        "bash -c 'cat a.py | head -2'",
    ],
)
@pytest.mark.posix
def test_the_words_of_a_command_give_the_lines_that_it_will_print(here, command):
    output = subprocess.run(
        ["bash", "-c", command], cwd=here.path, capture_output=True, text=True, check=True
    )
    printed = {int(row.rpartition(" = ")[2]) for row in output.stdout.splitlines() if " = " in row}
    assert numbers(here.before(command)["a.py"]) == printed


@pytest.mark.parametrize(
    ("command", "touched"),
    [
        (r"Get-Content src\b-1-c.py", {"src/b-1-c.py": WHOLE}),
        (r"Set-Location src; 'x' | Set-Content -Path ..\a.py", {"a.py": WHOLE}),
    ],
)
def test_powershell_is_read_as_powershell(here, command, touched):
    assert here.touched("claude", "PowerShell", {"command": command}) == touched


def test_bat_takes_ranges(here):
    assert here.before("bat -r 3:5 --line-range 10:+1 -r 39: a.py") == {"a.py": [(3, 5), (10, 11), (39, 40)]}


@pytest.mark.parametrize(
    "command",
    ["grep -l value a.py", "grep -c value a.py", "cat a.py | wc -l", "cat a.py >/dev/null", "true a.py"],
)
@pytest.mark.posix
def test_a_command_that_shows_no_line_touches_only_the_file(here, command):
    assert here.before(command) == here.after(command) == {"a.py": []}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize(
    ("command", "lines"),
    [
        ("grep -arn check .", [(2, 2), (7, 7)]),
        ("grep -arn -B1 'return 2' src", [(7, 8)]),
        ("grep -ar -A1 'def one' src", [(1, 2)]),
        ("grep -an -C1 two src/b-1-c.py", [(5, 7)]),
        ("grep -a check src/b-1-c.py", [(2, 2), (7, 7)]),
        ("sed -n '/def two/,/return/p' src/b-1-c.py", [(6, 8)]),
        ("cat -n src/b-1-c.py | grep -a return", [(3, 3), (8, 8)]),
        ('for f in src/*.py; do echo "== $f"; tail -3 "$f"; done', [(6, 8)]),
        ("cut -b1-80 src/b-1-c.py", [(1, 8)]),
    ],
)
@pytest.mark.posix
def test_the_output_gives_the_lines_that_the_words_do_not(here, save, command, lines):
    here.write("src/b-1-c.py", save(CODE.replace("one", "one_é")))
    assert not any(here.before(command).values())
    assert here.after(command) == {"src/b-1-c.py": lines}


@pytest.mark.posix
def test_a_numbered_row_belongs_to_the_file_that_has_its_text(here):
    touched = here.after("grep -n 'value_3 ' a.py; grep -n two src/b-1-c.py; sed -n 9p a.py")
    assert touched == {"a.py": [(3, 3), (9, 9)], "src/b-1-c.py": [(6, 6)]}


def test_headings_and_the_hosts_search_tools(here):
    found = {"a.py": [(3, 4)], "src/b-1-c.py": [(6, 6)]}
    output = "a.py\n3:value_3 = 3\n4-value_4 = 4\n\nsrc/b-1-c.py\n6:def two():\n"
    assert here.after("rg --heading -n x", output) == found
    output = f"a.py:3:value_3 = 3\n{here.path}/a.py-4-value_4 = 4\n--\nsrc/b-1-c.py:6:def two():"
    assert (
        here.touched("claude", "Grep", {"path": "."}, "post-tool", tool_response={"content": output}) == found
    )
    names = {"filenames": ["a.py"]}
    assert here.touched("claude", "Grep", {}, "post-tool", tool_response=names) == {"a.py": []}
    result = {"llmContent": "Found 1 match:\n---\nFile: b-1-c.py\nL6: def two():\n---"}
    touched = here.touched("gemini", "grep_search", {"dir_path": "src"}, "post-tool", tool_response=result)
    assert touched == {"src/b-1-c.py": [(6, 6)]}


@pytest.mark.posix
def test_a_search_may_show_eight_files_with_lines_or_three_by_name(here):
    for n in range(9):
        here.write(f"many/{n}.py", f"needle {n}\n")
    assert len(here.after("grep -rn 'needle [0-7]' .")) == 8
    assert here.after("grep -rn needle .") == {}
    assert len(here.after("grep -rl 'needle [0-2]' .")) == 3
    assert here.after("grep -rl 'needle [0-3]' .") == {}


@pytest.mark.posix
def test_a_diff_shows_the_hunks_that_stand_in_the_work_tree(repo):
    here = Folder(repo.path)
    here.write("src/é a.py", TEXT)
    repo.commit()
    here.write("src/é a.py", TEXT.replace("value_20 ", "twenty "))
    assert here.before("git diff 'src/é a.py'") == {"src/é a.py": []}
    assert here.after("cd src && git diff") == {"src/é a.py": [(17, 23)]}
    assert here.after("git grep -nh twenty 'src/é a.py'") == {"src/é a.py": [(20, 20)]}
    repo.git("add", ".")
    here.write("src/é a.py", "top = 0\n" + TEXT.replace("value_20 ", "twenty "))
    assert here.after("git diff --cached") == {"src/é a.py": [(18, 24)]}
    here.write("src/é a.py", CODE)
    assert here.after("git diff --cached") == {}


@pytest.mark.posix
def test_git_shows_lines_of_its_history(repo):
    here = Folder(repo.path)
    here.write("src/a.py", TEXT)
    repo.commit()
    here.write("src/a.py", TEXT.replace("value_20 ", "twenty "))
    repo.commit()
    assert here.after("git show") == here.after("git log -p -1 -- src/a.py") == {"src/a.py": [(17, 23)]}
    assert here.after("git blame -L 19,21 src/a.py") == {"src/a.py": [(19, 21)]}
    for name in ("src/a.py", "./a.py"):
        assert here.after(f"cd src && git show HEAD:{name} | head -3") == {"src/a.py": [(1, 3)]}


@pytest.mark.parametrize(
    ("command", "before", "after"),
    [
        ("sed -i 's/value_7 = .*/seven = 7/' a.py", [(7, 7)], [(7, 7)]),
        ("sed -i -e '3,5s/value/v/' -e 's|value_9\\b|nine|g' a.py", [(3, 5), (9, 9)], [(3, 5), (9, 9)]),
        ("sed -i '10,12d' a.py", [(10, 12)], [(10, 10)]),
        ("sed -i '/^value_8 /d' a.py", [(8, 8)], []),
        ("perl -pi -e 's/value_7\\b/seven/' a.py", [(7, 7)], [(7, 7)]),
        ("cat >a.py <<EOF\nx = 1\nEOF", WHOLE, WHOLE),
        ("cat >>a.py <<EOF\nx = 1\ny = 2\nEOF", [], [(41, 42)]),
        ("rm a.py", WHOLE, WHOLE),
        ("touch a.py", [], []),
    ],
)
@pytest.mark.posix
def test_edits_through_the_shell(here, command, before, after):
    assert here.before(command) == {"a.py": before}
    assert here.after(command) == {"a.py": after}
