"""`git apply` and `patch` are judged by the files that the patch names."""

from stilltrue import shell


def edit(name):
    return f"--- a/{name}\n+++ b/{name}\n@@ -1,2 +1 @@\n--- a comment\n a\n"


def test_every_kind_of_header_gives_its_files(tmp_path):
    wanted = {
        edit("src/a.py"): {"src/a.py"},
        edit("src/a.py").replace("\n", "\r\n"): {"src/a.py"},
        "--- /dev/null\n+++ b/new one.txt\t\n@@ -0,0 +1 @@\n+a": {"new one.txt"},
        "--- a/gone\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n": {"gone"},
        '--- "a/caf\\303\\251"\n+++ "b/caf\\303\\251"\n': {"café"},
        "diff --git a/x/old b/y/new\nrename from x/old\nrename to y/new\n": {"x/old", "y/new"},
        "diff --git a/run it b/run it\nold mode 100644\nnew mode 100755\n": {"run it"},
        "*** a/old.c\t2024-01-01\n--- b/new.c\t2024-01-01\n***************\n": {"old.c", "new.c"},
        "no patch": {None},
    }
    for text, names in wanted.items():
        (tmp_path / "fix").write_bytes(text.encode())
        for command in ("git apply fix", "patch -p1 < fix", "patch -p 1 -i fix", "cat fix | git apply -3"):
            written = {file.path for file in shell.effects(command, str(tmp_path)).files if file.writes}
            assert written == {name and (tmp_path / name).as_posix() for name in names}, (command, text)


def test_a_patch_is_judged_as_the_edits_that_it_makes(starter, repo):
    repo.write("fix.diff", edit("pay.py"))
    repo.write("ci.diff", edit(".github/workflows/ci.yml"))
    repo.write("gate.diff", edit("pay.py") + edit(".stilltrue/contract.yaml"))
    repo.write("sub/a", "a")
    wanted = {
        "git apply fix.diff": "allow",
        "patch -p1 < fix.diff": "allow",
        "git apply --check gate.diff": "allow",
        f"git apply <<'E'\n{edit('pay.py')}E": "allow",
        f"cat > new.diff <<'E'\n{edit('pay.py')}E\ngit apply new.diff": "allow",
        "git apply fix.diff ci.diff": "policy.write.ask",
        "git -C sub apply ../ci.diff": "policy.write.ask",
        "git apply --directory=.github/workflows fix.diff": "policy.write.ask",
        "patch -d .github/workflows -p1 < fix.diff": "policy.write.ask",
        "git apply --stat --apply gate.diff": "protected",
        "patch -p1 < gate.diff": "protected",
        "cat gate.diff >> fix.diff && git apply fix.diff": "not understood",
        "git apply absent.diff": "not understood",
    }
    verdicts = {command: starter(command) for command in wanted}
    assert {
        command: "allow" if each.decision == "allow" else each.rule for command, each in verdicts.items()
    } == wanted
