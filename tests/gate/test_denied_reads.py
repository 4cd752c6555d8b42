import subprocess

import pytest

from stilltrue.gate.model import Caller
from stilltrue.gate.reads import denied_files, searches
from stilltrue.git import Checkout
from stilltrue.hooks import actions
from stilltrue.hosts import HOSTS

SECRET = "made-up-value"


def wrong(decide, passing, stopped):
    """Return the commands, one a line, that get the other verdict."""
    wanted = {
        line.strip(): text is passing for text in (passing, stopped) for line in text.strip().split("\n")
    }
    verdicts = {command: decide(command) for command in wanted if command}
    return {
        command: verdict.reason
        for command, verdict in verdicts.items()
        if (verdict.decision == "allow") != wanted[command] or verdict.rule == "error"
    }


@pytest.fixture
def lists(repo):
    """Gives the verdict of a contract that has only lists for `read`."""
    contract = "default: allow\npolicy:\n  read: {deny: ['**/.env', '*.key', vault/**], ask: [notes.txt]}\n"
    repo.write(".stilltrue/contract.yaml", contract)
    repo.write(".gitignore", ".env\nbuild/\n")
    repo.write("src/app.py", "API_KEY = read()\n")
    repo.commit()
    repo.write(".env", f"API_KEY={SECRET}\n")
    return lambda command: repo.gate.check("shell", {"command": command}, dry_run=True)


def test_a_search_is_stopped_only_if_it_would_show_a_denied_file(repo, lists):
    repo.write("build/server.key", "BUILT\n")
    repo.write("vault/plan.md", "Takeover\n")
    repo.write("top.key", "TOP\n")
    passing = r"""
        grep -rn 'def main' .
        grep -r api_key .
        grep -rw KEY .
        grep -r -A3 -B 2 nothing
        grep -r API_KEY src
        grep -r --include='*.py' API_KEY .
        grep -r --exclude=.env API_KEY .
        grep -r --exclude-dir=vault Takeover .
        grep -rF 'API.KEY' .
        grep -r 'nothing|API_KEY' .
        grep nothing *
        rg API_KEY
        rg --hidden API_KEY
        rg -u API_KEY
        rg BUILT
        rg -uu -t py API_KEY
        rg -uu --glob='!.env' API_KEY
        rg -g '!vault/**' Takeover
        rg --files -uu
        rg --files vault
        ls | rg TOP
        ag API_KEY
        ack --ignore-file=is:.env API_KEY
        find . -name '*.py' -exec cat {} +
        find . -type f | xargs grep nothing
        find . -type f | xargs wc -l
        git ls-files | xargs cat
        grep -rl read . | xargs cat
        rg --files -g 'src/*.py' | xargs cat
        zip -r /tmp/a.zip . -x .env '*.key' 'vault/*'
        diff -r . src
        tar czf /tmp/a.tgz --exclude=.env --exclude='*.key' --exclude=./vault .
        cp -r build /tmp/copy
        rsync -a --exclude=vault ./ /tmp/copy
    """
    stopped = r"""
        grep -r API_KEY .
        grep -ri api_key
        grep -rv nothing .
        grep -rl API_KEY .
        grep -rq 'made-u' .
        grep -r 'nothing\|API_KEY' .
        grep -rE 'nothing|API_(KEY|ID)' .
        grep -rP '(?<=x)y' .
        grep -r "$pattern" .
        grep -rf src/app.py .
        grep -r --exclude=x --include='*.py' API_KEY .
        grep -r --exclude-dir=.env API_KEY .
        grep -rn --include='.env*' API_KEY .
        grep nothing .env
        git config -f .env --list
        git blame --contents .env src/app.py
        diff --from-file=.env src/app.py
        grep TOP *
        cat *
        cd src && grep -r Takeover ..
        rg -uu API_KEY
        rg -uuS api_key
        rg -g '.env*' API_KEY
        rg -u BUILT
        rg --iglob '*.KEY' -g '!*.key' TOP
        rg BUILT build
        rg -t md Takeover
        ag -u API_KEY
        ack API_KEY
        find . -type f -exec cat {} +
        find . -type f | xargs rg API_KEY
        rg -uu --files-without-match nothing | xargs cat
        rg --files vault | xargs cat
        grep -rL nothing . | xargs cat
        grep -rl API_KEY . | xargs cat
        diff -rN src .
        tar czf /tmp/a.tgz build
        tar czf /tmp/a.tgz build --exclude='*.key'
        zip -r /tmp/a.zip build
        cp -r . /tmp/copy
        rsync -a build host:copy
    """
    assert wrong(lists, passing, stopped) == {}


def test_the_verdict_is_the_lists_own_and_its_safer_way_passes(repo, lists):
    verdict = lists("grep -r API_KEY .")
    assert (verdict.decision, verdict.rule) == ("deny", "policy.read.deny")
    assert "`.env`, which matches '**/.env' under deny" in verdict.reason and SECRET not in verdict.reason
    repo.write("notes.txt", "private\n")
    assert lists("rg private")[:2] == ("ask", "policy.read.ask")
    for start, end in [
        ("grep -r", "API_KEY ."),
        ("rg -uu", "API_KEY"),
        ("tar cf /tmp/a", "."),
        ("ack", "API"),
    ]:
        flags = lists(f"{start} {end}").safer.split("`")[1]
        assert lists(f"{start} {flags} {end}").decision == "allow"


@pytest.mark.posix
def test_the_cache_follows_files_links_and_ignore_rules(repo, lists, tmp_path):
    assert lists("rg BUILT").decision == lists("grep -r BUILT .").decision == "allow"
    repo.write("build/deep/server.key", "BUILT\n")
    assert (lists("rg BUILT").decision, lists("grep -r BUILT .").decision) == ("allow", "deny")
    repo.write(".gitignore", ".env\n")
    assert lists("rg BUILT").decision == "deny"
    for line, decision in {
        "!src/**": "allow",
        "!src/.env": "allow",
        "!/.env": "deny",
        "!.env": "deny",
    }.items():
        repo.write(".ignore", f"{line}\n")
        assert lists("rg API_KEY").decision == decision, line
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/a.key").write_text("LINKED\n")
    (repo.path / "src/link").symlink_to(tmp_path / "outside")
    assert (lists("grep -r LINKED src").decision, lists("grep -R LINKED src").decision) == ("allow", "deny")


def test_a_search_passes_through_packages_and_certificates(repo, lists):
    contract = "default: allow\npolicy:\n  read: {deny: ['*.{pem,key}', vault/**%s]}\n"
    repo.write(".stilltrue/contract.yaml", contract % "")
    for folder in ("node_modules/a", ".venv/lib/site-packages/a", "vendor/a", "vault/node_modules"):
        repo.write(f"{folder}/test.key", f"{folder[:5]}\n")
    repo.write("vendor/modules.txt", "")
    repo.write("own/vendor/a.key", "OWN\n")
    repo.write("ca.pem", "-----BEGIN CERTIFICATE-----\nPUBLIC\n")
    repo.write("both.pem", "-----BEGIN CERTIFICATE-----\nBOTH\n-----BEGIN PRIVATE KEY-----\n")
    passing = (
        "grep -r -e node_ -e .venv -e vendo -e PUBLIC .\ngrep -r node_ node_modules/a\ntar cf /tmp/a .venv"
    )
    stopped = "grep -r vault .\ngrep -r OWN .\ngrep -r BOTH .\ncat ca.pem\ncat node_modules/a/test.key"
    assert wrong(lists, passing, stopped) == {}
    repo.write(".stilltrue/contract.yaml", contract % ", '**/node_modules/**/*.key'")
    assert lists("grep -r node_ .").decision == "deny"


def test_a_look_that_runs_out_of_time_asks(lists, monkeypatch):
    monkeypatch.setattr(denied_files, "SECONDS", 0)
    assert {lists(each)[:2] for each in ("grep -r nothing .", "git diff")} == {("ask", "not understood")}


def test_verdicts_are_no_quiet_way_to_guess_a_secret(repo, lists, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("AI_AGENT", "1")
        right, mistaken = lists("grep -r KEY=m ."), lists("grep -r KEY=x .")
        assert right.decision == "deny" and right.reason.replace("=m", "=x") == mistaken.reason

    def search(pattern):
        return repo.gate.check("shell", {"command": f"grep -rq {pattern}"}).decision

    assert {search("API_KEY") for _ in range(5)} == {"deny"}  # A setting's name is no guess at its value.
    assert [search("KEY=x"), *(search(f"KEY={SECRET[:n]}") for n in range(1, 6))] == ["allow", *["deny"] * 5]
    assert (search("KEY=x"), search("KEY=x --exclude=.env")) == ("deny", "allow")


def test_the_hosts_own_searches(repo, lists):
    repo.write("config/.env.key", "HIDDEN\n")

    def decide(host, tool, **arguments):
        payload = {"tool_name": tool, "tool_input": arguments}
        call = actions.of(HOSTS[host]("pre-tool", payload), str(repo.path))
        return repo.gate._decider.decide(call, Caller(), dry_run=True).verdict.decision

    assert {
        decide("claude", "Grep", pattern="API_KEY"),
        decide("claude", "Grep", pattern="hidden"),
        decide("claude", "Grep", pattern="HIDDEN", glob="*.py,*.{ts,js}"),
        decide("claude", "Grep", pattern="HIDDEN", glob="!.env.key"),
        decide("claude", "Glob", pattern="**/*"),
        decide("gemini", "read_many_files", include=["src/**", "*.md"]),
    } == {"allow"}
    assert {
        decide("claude", "Grep", pattern="hidden", **{"-i": True}),
        decide("claude", "Grep", pattern="API_KEY", glob="*.py .env*"),
        decide("copilot", "grep", pattern="HIDDEN", paths=["src", "config"]),
        decide("gemini", "grep_search", pattern="hidden", dir_path="config"),
        decide("gemini", "grep_search", pattern="API_KEY", no_ignore=True),
        decide("gemini", "read_many_files", include=["config/*"]),
    } == {"deny"}


@pytest.mark.posix
def test_a_pattern_is_ruled_out_only_where_grep_finds_nothing(tmp_path):
    sample = tmp_path / "sample"
    sample.write_bytes("\ufeffAPI_KEY=ab12\r\n# Schlüssel (old) a+b\nURL=http://x/y?z".encode())
    found = {
        "basic": [
            r"ab\?12",
            "(old)",
            "a+b",
            r"^URL",
            r"z$",
            r"b[0-9]\{2\}",
            r"\(no\)*KEY",
            "Schl.ssel",
            r"\<old",
        ],
        "extended": ["(no|API)_KEY", "x?ab1+2", r"\(old\)", "[[:upper:]]{3}=", "no|", "q{0,2}URL", "[^a]12"],
        "fixed": ["y?z", "no\nKEY"],
    }
    missing = {
        "basic": ["KEY|URL", "^KEY", r"[0-9]\{3\}", "KEY.*URL"],
        "extended": ["(no|never)_KEY", "a+b=", r"\bKEY", "(a*)*(a*)*!"],
        "fixed": ["A.I"],
    }
    for expected, table in ((True, found), (False, missing)):
        for syntax, pattern in ((name, each) for name in table for each in table[name]):
            assert searches.may_match(searches.Search((pattern,), syntax), sample.read_bytes()) is expected, (
                pattern
            )
    for syntax, option in (("basic", "-G"), ("extended", "-E"), ("fixed", "-F")):
        grep = ["grep", "-q", option, *(f"--regexp={each}" for each in missing[syntax]), sample]
        assert subprocess.run(grep, check=False).returncode == 1
    assert searches.may_match(searches.Search(("KEY",), "perl"), "KEY=1".encode("utf-16"))


def test_git_needs_no_process_while_no_denied_file_was_ever_tracked(repo, lists, monkeypatch):
    commands = ("git diff", "git log -p", "git show HEAD", "git grep API_KEY", "git diff main...HEAD -- .env")
    started, start = [], Checkout.start
    monkeypatch.setattr(Checkout, "start", lambda *args, **more: started.append(1) or start(*args, **more))
    for _ in range(20):  # What changed within the clock's last tick is read once more.
        started.clear()
        assert {lists(command).decision for command in commands} == {"allow"}
        if not started:
            break
    assert not started
    repo.git("add", "-f", ".env")
    assert lists("git diff --cached").decision == "deny"


@pytest.mark.slow
def test_git_is_stopped_where_its_output_would_hold_a_denied_file(repo, lists):
    repo.git("add", "-f", ".env")
    repo.git("commit", "-m", "Add the secret")
    repo.git("tag", "leak")
    blob = repo.git("rev-parse", "HEAD:.env").strip()
    repo.write(".env", f"API_KEY={SECRET}-2\n")
    repo.git("stash")
    repo.git("rm", "--cached", ".env")
    repo.git("commit", "-m", "Remove it")
    repo.write("src/app.py", "API_KEY = load()\n")
    repo.commit()
    passing = """
        git show
        git show HEAD:src/app.py
        git show --stat leak
        git show leak -- . ':!.env'
        git log
        git log --stat --oneline
        git log -p -1
        git log -p -n 1 --oneline
        git log -p -- src
        git log -p -- ':/!.env'
        git log -S load
        git log -L 1,1:src/app.py
        git diff
        git diff HEAD~1
        git diff leak --name-only
        git -C src diff leak .
        git stash show
        git blame src/app.py
        git cat-file -t leak:.env
        git cat-file -p HEAD
        git format-patch -1 --stdout
        git format-patch HEAD~1 --stdout
        git archive HEAD
        git archive leak src
        git grep API_KEY
        git grep nothing leak
        git grep --untracked API_KEY
        git status -v
    """
    stopped = f"""
        git show leak
        git show leak:.env
        git -C src show leak:../.env
        git show {blob[:8]}
        git show "$commit"
        git show --stat -p leak
        git log -p
        git log -pn2
        git log -p -1 --grep secret
        git log -p -1 --min-age=1
        git log -S made-up --oneline
        git log -L 1,1:.env leak
        git diff leak
        git -C src diff leak
        git diff --no-index . src
        git diff-tree -p leak
        git reflog -p
        git stash show -p
        git stash list -p
        git blame leak -- .env
        git cat-file -p leak:.env
        git cat-file blob {blob}
        git format-patch HEAD~2 --stdout
        git archive leak
        git grep -i api_key leak
        git grep --no-index API_KEY
    """
    assert wrong(lists, passing, stopped) == {}
    for command in passing.strip().split("\n"):
        ran = subprocess.run(command, shell=True, cwd=repo.path, capture_output=True, check=False)
        assert SECRET.encode() not in ran.stdout, command
    assert "-- ':/!.env'" in lists("git log -p").safer
    lists("git diff leak --output=written")
    assert not (repo.path / "written").exists()
