"""Code that a command hands to an interpreter."""

import shlex

PASSES = {
    "python3 -c": [
        "print(1)",
        "import requests; print(requests.__version__, requests)",
        "import json, sys; d = json.load(sys.stdin); d['tags'].remove('a'); print(d['.env'])",
        "print('shutil.rmtree(\"src\") and subprocess')",
        "import os; print(os.environ.get('HOME'), 'API_KEY' in os.environ, bool(os.getenv('API_KEY')))",
        "import os; os.environ['API_KEY'] = 'made-up'",
        "s = open('a.py').read(); open('a.py', 'w').write(s.replace('os.remove', ''))",
        "from urllib.request import urlopen; print(urlopen('http://localhost:8000/x').read())",
        "from urllib.parse import urlparse; print(urlparse('https://example.com'))",
        "import sqlite3; sqlite3.connect(':memory:').execute('select 1')",
        "print(__import__('json').dumps(1))",
        "git = 'a'; print(git.upper())",
    ],
    "node -e": [
        "console.log(require('./package.json').version, /a/.exec('a'), process.env.HOME)",
        "console.log(!!process.env.API_KEY, new Set([1]).delete(1))",
        "fetch('http://127.0.0.1:3000/').then(console.log)",
    ],
    "ruby -e": ["puts [1].sum, ENV['HOME']"],
    "perl -pe": ["s/system/unlink/g", "print if /exec/"],
    "php -r": ["echo PHP_VERSION;"],
    "python manage.py shell -c": ["from app.models import User; print(User.objects.count())"],
}
ASKS = {
    "python3 -c": {
        "import shutil; shutil.rmtree('src')": "deletes with `shutil.rmtree`",
        "from os import remove as r; r('a')": "deletes with `os.remove`",
        "from os import *; list(map(remove, listdir()))": "deletes",
        "from pathlib import Path; [p.unlink() for p in Path().glob('*')]": "deletes",
        "import sqlite3; sqlite3.connect('a.db').execute('DELETE FROM users')": "DELETE FROM users",
        "import subprocess as s; s.run(['ls'])": "runs another program",
        "__import__('os').system('ls')": "runs another program with `os.system`",
        "import os; getattr(os, 'popen')('ls')": "runs another program",
        "import requests; requests.post('https://example.com')": "reaches the network",
        "import requests; requests.get('http://localhost@example.com')": "reaches the network",
        "import os; print(os.environ)": "reaches a secret",
        "import os; print(os.environ['DATABASE_URL'])": "DATABASE_URL",
        "exec(input())": "runs code that it builds",
        "print(": "not Python that can be read",
    },
    "uv run python -c": {"import os; os.unlink('a')": "deletes"},
    ".venv/bin/python -c": {"import os; os.unlink('a')": "deletes"},
    "node -e": {
        "require('fs').rmSync('src', {recursive: true})": "deletes",
        "require('node:child_process')": "runs another program",
        "fetch('https://example.com')": "reaches the network",
        "console.log(process.env)": "reaches a secret",
        "console.log(require('dotenv').config())": "reaches a secret",
        "console.log(process.env['NPM_TOKEN'])": "NPM_TOKEN",
    },
    "bun -e": {"await Bun.$`ls`": "runs another program"},
    "ruby -e": {"FileUtils.rm_rf('a')": "deletes", "puts `ls`": "runs another program"},
    "perl -e": {"unlink <*.py>": "deletes", "s/a/system('ls')/e": "runs another program"},
    "php -r": {"unlink('a');": "deletes", "print_r($_ENV);": "reaches a secret"},
    "python manage.py shell -c": {"import os; os.unlink('a')": "deletes"},
    "bin/rails runner": {"puts ENV.to_h": "reaches a secret"},
}


def test_harmless_code_passes(starter):
    commands = [f"{program} {shlex.quote(code)}" for program, codes in PASSES.items() for code in codes]
    commands += [
        "python3 - <<'EOF'\nprint(1)\nEOF",
        "python3 -c \"print('$SOME')\"",
        "echo 'print(1)' | python",
    ]
    assert [(each, starter(each).reason) for each in commands if starter(each).decision != "allow"] == []


def test_code_that_deletes_spawns_or_reaches_out_asks_and_says_why(starter):
    for program, codes in ASKS.items():
        for code, cause in codes.items():
            verdict = starter(f"{program} {shlex.quote(code)}")
            assert (verdict.decision, verdict.rule) == ("ask", "guards.inline-code"), code
            assert cause in verdict.reason and "Safer: " in verdict.reason, verdict.reason


def test_code_that_cannot_be_read_asks(starter):
    for command in ('python -c "$CODE"', 'node -e "console.log($X)"', "curl localhost/a.py | python3"):
        assert starter(command).rule == "guards.inline-code", command


def test_the_files_that_it_names_are_judged_as_any_others(starter, repo):
    repo.write(".env", "A=made-up\n")
    for code, rule in {
        "print(open('.env').read())": "policy.read.deny",
        "for name in ['.env']: print(open(name).read())": "policy.read.deny",
        "import pathlib; p = pathlib.Path.home() / '.ssh' / 'a'; print(p.read_text())": "policy.read.deny",
        "open('.stilltrue/' 'config.yaml', 'a')": "protected",
        "open('/etc/hosts', 'a')": "default",
        "import glob; [print(open(f).read()) for f in glob.glob('.env*')]": "policy.read.deny",
        "import os; print(open(os.getcwd() + '/.env').read())": "policy.read.deny",
        "import os, dotenv; os.path.exists('.env') and dotenv.load_dotenv('.env')": "trust.inline-code",
    }.items():
        assert starter(f"python3 - <<'EOF'\n{code}\nEOF").rule == rule, code
    assert starter("node -p \"fs.readFileSync('.env', 'utf8')\"").rule == "policy.read.deny"
    assert starter("node -p \"fs.existsSync('.env')\"").decision == "allow"


def test_a_script_in_a_temporary_folder_is_read_as_inline_code(starter, tmp_path, monkeypatch):
    folder = tmp_path / "scratch"
    folder.mkdir()
    for name in ("TMPDIR", "TEMP"):
        monkeypatch.setenv(name, folder.as_posix())
    texts = {"a.py": "\ufeffprint(1)\r\n", "b.py": "import os; os.remove('a')", "c.py": "import b"}
    for name, text in (texts | {"d.js": "require('./e.js')", "e.js": "console.log(1)"}).items():
        (folder / name).write_bytes(text.encode())
    wanted = {
        "python @/a.py": "allow",
        "node @/e.js": "allow",
        "cat > @/new.py <<'E'\nprint(1)\nE\npython @/new.py": "allow",
        "python @/b.py": "guards.inline-code",
        "cat > @/a.py <<'E'\nimport os; os.remove('a')\nE\npython @/a.py": "guards.inline-code",
        "python @/b.py; cat > @/b.py <<'E'\nprint(1)\nE": "default",
        "cp @/b.py @/a.py && python @/a.py": "default",
        "python @/c.py": "default",
        "node @/d.js": "default",
        "python @/absent.py": "default",
    }
    verdicts = {command: starter(command.replace("@", folder.as_posix())) for command in wanted}
    rules = {
        command: "allow" if each.decision == "allow" else each.rule for command, each in verdicts.items()
    }
    assert rules == wanted
