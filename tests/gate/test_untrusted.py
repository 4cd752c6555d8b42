"""Tests what lies between the trusted and the guarded: uses that need a rule, and their neighbours."""

import json


def wrong(starter, commands, rule):
    """Return the commands whose verdict is not an allow, for an empty rule, or else is not of that rule."""
    verdicts = {command: starter(command) for command in map(str.strip, commands.strip().splitlines())}
    return {
        command: each.reason
        for command, each in verdicts.items()
        if ("" if each.decision == "allow" else each.rule) != rule
    }


def test_a_default_says_why_the_use_is_not_trusted(starter):
    assert "which changes what is installed outside the project" in starter("npm i -g x").reason
    assert "which runs a command on another machine" in starter("ssh host uptime").reason
    assert "which" not in starter("frobnicate").reason


def test_a_body_keeps_the_question_for_what_leaves_the_machine(repo, starter):
    scripts = {
        "open-pr": "gh pr create --fill",
        "both": "npm run open-pr",
        "remote": "ssh host uptime",
        "fetch": "curl -s https://example.com && frobnicate",
        "deploy": "gh pr create --fill",
    }
    repo.write("package.json", json.dumps({"scripts": scripts}))
    asked = "npm run open-pr\nnpm run both\nnpm run remote\nuv run ssh host uptime"
    assert not wrong(starter, asked, "default")
    assert "`npm run both` runs `gh pr create --fill`" in starter("npm run both").reason
    assert starter("npm run fetch").decision == "allow"

    request = repo.gate.check("shell", {"command": "npm run both"}).request
    repo.gate.approve(request, always=True)
    assert not wrong(starter, "npm run open-pr\ngh pr create --fill", "")
    assert starter("npm run deploy").rule == "guards.runners"


def test_an_excepted_task_is_excepted_as_a_prerequisite(repo, under):
    repo.write("Makefile", "test: fresh\n\tpytest\nfresh:\n\tdropdb shop\nother: wipe\nwipe:\n\tdropdb x\n")
    guards = "guards: {ask: [runners, databases], except: [make fresh]}"
    decide = under(f"default: ask\ntrust: [common-tools, project-scripts]\n{guards}\n")
    assert decide("shell", command="make test") == "allow"
    assert decide("shell", command="make other") == "ask"


def test_harmless_neighbours_pass(repo, starter, monkeypatch):
    for name in ("VIRTUAL_ENV", "PGHOST"):
        monkeypatch.delenv(name, raising=False)
    repo.write(".venv/pyvenv.cfg", "")
    passing = r"""
        psql -d shop -c '\dt'
        psql postgres://localhost/shop -c 'select 1'
        pg_dump --schema-only shop
        mysql -u root -e 'show tables' shop
        redis-cli --scan
        kubectl apply --dry-run=client -f k8s
        ~/.cargo/bin/cargo test
        ~/.nvm/versions/node/v20.1.0/bin/node a.js
        nc -z localhost 5432
        setsid npm run dev
        source .venv/bin/activate && pip install -e .
        git worktree add ../new-worktree -b new
        mix release
    """
    assert not wrong(starter, passing, "")
    asked = r"""
        psql -h db.example.com -c 'select 1'
        PGHOST=db.example.com psql -c 'select 1'
        psql "$DATABASE_URL" -c 'select 1'
        psql -c 'select * into b from a'
        psql -c 'select 1 \g out.txt'
        redis-cli set a 1
        ~/Downloads/bin/cargo test
        ~/.cargo/bin/frobnicate
        nc -z example.com 80
        nc localhost 6379
        setsid frobnicate
        pip install requests
        git worktree add /opt/new-worktree
    """
    assert not wrong(starter, asked, "default")


def test_accidents_draw_a_guard_that_always_cannot_answer(starter):
    databases = """
        RAILS_ENV=production rails db:migrate
        DATABASE_URL=postgres://db.example.com/shop alembic upgrade head
        psql -c 'select pg_terminate_backend(pid) from pg_stat_activity'
    """
    assert not wrong(starter, databases, "guards.databases")
    assert not wrong(starter, "RAILS_ENV=production rails db:migrate:status\nalembic upgrade head", "")
    assert starter("git tag -f v1.0.0").rule == "guards.history"
    assert starter("docker stop $(docker ps -q)").rule == "guards.containers"
    assert starter("ps aux | awk '{print $2}' | xargs kill").rule == "guards.system"
    assert starter("ssh host rm -rf /srv/shop").rule == "guards.lost-work"
    assert starter("ssh host rm -rf /tmp/shop").rule == "default"


def test_what_a_tool_deletes_is_judged_as_rm_is(repo, starter):
    repo.write(".gitignore", ".env\ndist\n")
    repo.commit()
    for path in (".env", ".env.example", "dist/a.js", "web/dist/a.js", "notes/a.md"):
        repo.write(path, path)
    passing = """
        npx rimraf dist
        npx rimraf '**/dist'
        test -f .env || cp .env.example .env
        if [ ! -f .env ]; then cp .env.example .env; fi
    """
    assert not wrong(starter, passing, "")
    losing = """
        npx rimraf notes
        npx rimraf 'notes/*.md'
        npx rimraf 'notes/**/*.md'
        pytest --basetemp=notes
        ssh-keygen -t ed25519 -f notes/a.md
        test -f .env && cp .env.example .env
        test -f other || cp .env.example .env
        if [ ! -f .env ]; then :; else cp .env.example .env; fi
    """
    assert not wrong(starter, losing, "guards.lost-work")
