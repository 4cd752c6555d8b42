import json
import os

import pytest

CONTRACT = """
default: ask
trust: [project-scripts]
guards: {ask: [runners], except: [npm run deploy:preview]}
policy:
  shell:
    allow: [cd, cat, echo, pytest, cargo build, source, wrap, uv run, npx wrangler dev]
    ask: [git push, twine upload]
    deny: [git push --force]
  read: {allow: ["/**"], deny: ["**/.env"]}
  write: {allow: ["**"]}
"""
MAKEFILE = """\
GIT := git
REMOTE ?= origin
FLAGS =
all: build send
build:
\t@unknown-tool $(shell date) $(NOT_SET)/x > $(OUT)
send:
\t-$(GIT) push $(FLAGS) \\
\t  $(REMOTE)
release:
\tcargo build --release
everything: build deploy
deploy:
\techo hello
serve:
\tsource .env && ./server
show:
\tcat .env
loop:
\t$(MAKE) loop
"""
SCRIPTS = {
    "test": "unknown-tool",
    "sync": "npm run inner",
    "inner": "git push",
    "prebump": "git push --force",
    "bump": "echo",
    "g": "git",
    "deploy:preview": "git push",
    "release": "unknown-tool",
    "docker": "echo",
}


@pytest.fixture
def check(repo):
    repo.write(".stilltrue/contract.yaml", CONTRACT)
    repo.write("Makefile", MAKEFILE)
    manifest = {"scripts": SCRIPTS, "workspaces": ["packages/*"], "devDependencies": {"@a/declared": "1"}}
    repo.write("package.json", json.dumps(manifest))
    repo.write("packages/a/package.json", '\ufeff{"name": "a",\r\n"scripts": {"up2": "git push"}}')
    repo.commit()
    return lambda command: repo.gate.check("shell", {"command": command}, dry_run=True)


def wrong(check, expected):
    """Return the commands whose verdict has another rule than the one that they are listed under."""
    verdicts = {
        command.strip(): (rule, check(command.strip()))
        for rule, commands in expected.items()
        for command in commands.replace("\n", "|").split("|")
    }
    return {
        command: verdict.reason
        for command, (rule, verdict) in verdicts.items()
        if rule != ("allow" if verdict.decision == "allow" else verdict.rule)
    }


@pytest.mark.posix
def test_a_link_out_of_the_project_leads_to_no_script_of_it(check, repo):
    os.symlink("/usr/lib", os.path.join(repo.path, "out"))
    assert wrong(check, {"default": "out/x"}) == {}


def test_scripts_and_tasks_of_the_project_need_no_rule(check, repo):
    expected = {
        "allow": """./new.sh | bin/test a | python3 -u a/b.py | python -m a.b | bash -e x.sh | go run ./cmd/x
            bun a.ts | ./gradlew build | npm test | pnpm lint | bun --filter x test | make -j 4 build | just x
            uv run mine | uv run a.py | bundle exec mine | mise exec node@22 -- mine | .venv/bin/pytest -q
            .venv/bin/python a.py | npx @a/declared | npx tsx a.ts | npx wrangler dev | pnpm docker up
            java -jar build/a.jar""",
        "default": """../x.sh | python /opt/x.py | python -c 1 | .venv/bin/python -c 1 | uv run -
            python -m smtplib | deno run https://example.com/a.ts | go run example.com/a@v1 | npm login
            pnpm add -g x | make -C /opt | make --eval x build | make SHELL=x build | rake -e 1
            uv run curl example.com | uv run /opt/x | npx stranger | uvx --from stranger pytest
            npx tsx@npm:stranger a.ts | uv tool run stranger | pnpm curl example.com
            npx wrangler login | python -m http.server""",
        "policy.shell.ask": ".venv/bin/twine upload x | uv run git push | python -m twine upload x",
    }
    assert wrong(check, expected) == {}


def test_without_the_trust_a_rule_for_a_runner_covers_what_it_runs(under):
    decide = under("policy: {shell: {allow: [uv run], default: ask}}")
    assert decide("shell", command="uv run git push") == "allow"
    assert decide("shell", command="./x.sh") == "ask"


def test_a_risky_name_asks(check):
    expected = {
        "guards.runners": """./scripts/deploy.sh | python manage.py flush | bin/rails db:drop | make deploy
            make everything | npm run release | ./gradlew clean publishToSonatype | npm run db -- reset
            bundle exec mine production deploy | npm run deploy --dry-run | tox -e py,publish
            yarn workspace a deploy | turbo run build deploy | python -m tools.deploy
            gradle :app:publish | nx run app:deploy | rails db:create db:drop | mix do compile + hex.publish
            cross-env A=1 ./deploy.sh | make deploy/prod | rails -- db:drop | make create-release
            npm run migrate:run drop_users""",
        "allow": """make release | make -n deploy | ./deploy.sh --help | npm run deploy -- --dry-run
            npm run deploy:preview | ./build.sh release | python manage.py test deploy | bash -n deploy.sh
            ./x --mode release | target/release/cli | gradle :deploy-api:test | nx run deploy-api:build
            rails generate model Release | make bin/deploy deploy.o | rails g migration DropUsers
            php artisan make:migration drop_users_table | mix ecto.gen.migration drop_users
            npm run migration:generate DropUsers | python manage.py startapp deploy""",
    }
    assert wrong(check, expected) == {}


def test_a_body_is_put_through_the_contract(check):
    expected = {
        "policy.shell.ask": """make | npm run sync | npm run g -- push | pnpm g push | pnpm -r up2
            npm run up2 -w a | pnpm -C packages/a up2 | cd packages && npm run inner""",
        "policy.shell.deny": "npm run bump | make send FLAGS=-f",
        "policy.read.deny": "make show",
        "allow": "make build | make serve | make loop | npm run g -- status",
    }
    assert wrong(check, expected) == {}
    assert check("npm run sync").reason == (
        "`npm run sync` runs `npm run inner`, which runs `git push`, which matches 'git push' under ask"
    )


def test_the_bodies_of_other_runners_are_read(check, repo):
    repo.write("justfile", 'r := "origin"\na: b\nb:\n    @git push {{r}}\ng what:\n    git {{what}}\n')
    repo.write("Taskfile.yml", "vars: {G: git}\ntasks:\n  a: {deps: [b]}\n  b: {cmds: ['{{.G}} push']}\n")
    repo.write("mise.toml", '[tasks.a]\ndepends = ["b"]\n[tasks.b]\nrun = "git push"\n')
    repo.write("pyproject.toml", '[tool.poe.tasks]\na = ["b"]\nb = {shell = "git push"}\n')
    repo.write("composer.json", '{"scripts": {"a": ["@b"], "b": "git push"}}')
    expected = {
        "policy.shell.ask": "just a | just g push | task a | mise run a | poe a | composer a",
        "allow": "just g status",
    }
    assert wrong(check, expected) == {}


def test_a_changed_or_added_file_is_read_again(check, repo):
    assert check("npm test").decision == check("pnpm -r other").decision == "allow"
    repo.write("package.json", json.dumps({"scripts": {"test": "git push"}, "workspaces": ["packages/*"]}))
    assert check("npm test").decision == "ask"
    assert check("pnpm -r other").decision == "allow"
    repo.write("packages/b/package.json", '{"scripts": {"other": "git push"}}')
    assert check("pnpm -r other").decision == "ask"


def test_tasks_without_end_are_asked_about(check, repo):
    repo.write("package.json", json.dumps({"scripts": {"a": "npm run a -- more"}}))
    assert "more tasks and commands than can be read" in check("npm run a").reason


def test_allowing_a_wrapper_does_not_allow_what_is_stopped(check):
    expected = {
        "policy.shell.deny": """wrap git push --force | wrap -e test -- git push -f
            direnv exec . git push -f | nix develop -c git push -f | xcrun git push -f
            ./with-env.sh git push -f | wrap --run 'git push -f' | wrap wrap npm run bump""",
        "policy.read.deny": "wrap cat .env",
        "guards.runners": "wrap -- rails db:drop",
        "allow": """wrap git status | wrap echo git push -f | wrap note 'git push -f' | wrap -- unknown-tool
            wrap --type task --label deploy""",
    }
    assert wrong(check, expected) == {}


def test_the_starter_trusts_tasks_and_words_one_cause_once(starter, repo):
    repo.write("Makefile", "tool:\n\tOS=$$(uname -s | tr A-Z a-z); curl -o tool https://example.com/$$OS\n")
    for command in (
        "npm test",
        "make",
        "uv run pytest",
        "python3 -m venv .venv && .venv/bin/pip install -e .",
    ):
        assert starter(command).decision == "allow", command
    for command in ("make deploy", "bin/rails db:drop", "make --eval x", "uv run ssh host"):
        verdict = starter(command)
        assert verdict.decision == "ask"
        assert verdict.reason.count(command) == 1
