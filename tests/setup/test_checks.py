import json

import pytest

from stilltrue import InputError, config
from stilltrue.git import Checkout
from stilltrue.setup import checks, configfile
from stilltrue.setup.edits import Edits
from stilltrue.setup.scopes import Project


def package(**scripts):
    return {"package.json": json.dumps({"scripts": scripts})}


def workflow(*steps, on="pull_request"):
    return {".github/workflows/ci.yml": json.dumps({"on": on, "jobs": {"all": {"steps": steps}}})}


@pytest.fixture
def proposed(repo):
    def run(files, existing=None):
        for name, text in files.items():
            repo.write(name, text)
        return [each.command for each in checks.propose(Checkout.find(str(repo.path)), existing or {})]

    return run


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        (package(test="jest", dev="vite") | {"yarn.lock": ""}, ["yarn run test"]),
        ({"package.json": '\ufeff{"packageManager": "pnpm@9", "scripts": {"lint": "x"}}'}, ["pnpm run lint"]),
        (package(test="vitest", check="tsc --noEmit"), ["CI=true npm run test", "npm run check"]),
        ({"Makefile": "fmt:\r\n\tblack .\r\nfmt-check:\r\n\tblack --check ."}, ["make fmt-check"]),
        ({"Makefile": "test:\n\t@echo 'first, pip install it'\n\tpytest\n"}, ["make test"]),
        ({"justfile": "test name:\n  pytest {{name}}\nlint:\n  ruff check\n"}, ["just lint"]),
        ({"Taskfile.yml": "tasks:\n  test:\n    cmds: [go test ./...]\n"}, ["task test"]),
        (
            {"mise.toml": "[tasks]\ntest = 'go test'\n[tasks.lint]\nrun = 'go vet'"},
            ["mise run test", "mise run lint"],
        ),
        (
            {"tox.ini": "[testenv]\ncommands = pytest\n[testenv:lint]\ncommands = pre-commit run"},
            ["tox -e py"],
        ),
        ({"noxfile.py": "@nox.session\ndef tests(s):\n s.install('.')\n s.run('pytest')"}, ["nox -s tests"]),
        ({"pyproject.toml": "[tool.pytest.ini_options]", "poetry.lock": ""}, ["poetry run pytest"]),
        ({"go.mod": ""}, ["go test ./...", "go vet ./...", "go build ./..."]),
        ({"pom.xml": "", "mvnw": ""}, ["./mvnw test"]),
        (workflow({"run": "pip install .\npytest -q\nmypy $DIR"}), ["pytest -q"]),
        (workflow({"run": "cargo test", "working-directory": "api"}), ["cd api && cargo test"]),
        ({".gitlab-ci.yml": "a: {script: [rspec]}\nb: {stage: deploy, script: [go build]}"}, ["rspec"]),
    ],
)
def test_checks_come_from_scripts_ci_and_tools(proposed, files, commands):
    assert proposed(files) == commands


@pytest.mark.parametrize(
    "files",
    [
        package(test='echo "Error: no test specified" && exit 1'),
        package(test="jest --watch", lint="eslint --fix .", format="prettier --write ."),
        package(test="jest", pretest="npm ci", build="tsc", postbuild="npm publish"),
        package(build="npm run a", a="./go.sh") | {"go.sh": "#!/bin/sh\naws s3 sync . s3://site\n"},
        package(format="node format.js", test="ng test", typecheck="tsc -w"),
        {"Makefile": "lint:\n\tstandardrb --fix-unsafely\ntest: tidy\n\tgo test\ntidy:\n\tgo mod tidy\n"},
        {"Makefile": "lint:\n\ttox -e style\n", "tox.ini": "[testenv:style]\ncommands = black ."},
        {"justfile": "test: (watch 'test')\n  true\nwatch +args='a':\n  cargo watch\n"},
        {"mise.toml": "[tasks.lint]\ndepends = ['lint:*']\n[tasks.'lint:go']\nrun = 'gofmt -w .'"},
        workflow({"run": "go build"}, on={"push": {"tags": ["v*"]}}),
        {
            "package.json": "[",
            "Taskfile.yml": "- 1",
            "tox.ini": "x",
            "noxfile.py": "(",
            ".gitlab-ci.yml": "a: 1",
        },
    ],
)
def test_what_does_more_than_validate_is_never_proposed(proposed, files):
    assert proposed(files) == []


def test_a_kind_that_the_config_has_under_another_name_is_not_proposed(proposed):
    assert proposed({"go.mod": ""}, {"unit": "go test -race ./...", "build": "true"}) == ["go vet ./..."]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("# Ours", "# Ours\nchecks:\n  test: go test\n"),
        (
            "checks: # a\r\n    u: x\r\n# b\r\nshare:\r\n",
            "checks: # a\r\n    u: x\r\n    test: go test\r\n# b\r\nshare:\r\n",
        ),
        ("\ufeffchecks: {u: x} # a", "\ufeffchecks: {test: go test, u: x} # a"),
        ("checks: {}\n", "checks: {test: go test}\n"),
        ("checks: ~\n", "checks:\n  test: go test\n"),
    ],
)
def test_the_config_keeps_every_byte(repo, before, after):
    path = repo.write(config.REPOSITORY_FILE, before.encode())
    edits = Edits(Project(Checkout.find(str(repo.path))))
    configfile.add(edits, "checks", {"test": "go test"})
    edits.apply(())
    assert path.read_bytes() == after.encode()


def test_a_config_that_cannot_be_added_to_is_left_to_its_owner(repo):
    repo.write(config.REPOSITORY_FILE, "{memory: {mode: open}}")
    with pytest.raises(InputError, match="by hand: test: go test"):
        configfile.add(Edits(Project(Checkout.find(str(repo.path)))), "checks", {"test": "go test"})


def test_checks_are_written_only_when_asked_for_and_a_new_starter_pins_them(repo, init):
    repo.write("pom.xml", "")
    ran = init("claude")
    assert ("mvn test  (from pom.xml)" in ran.out, "--checks" in ran.err) == (True, True)
    assert init("claude", flags=["--checks", "--dry-run", "--json"]).json["checks"][0]["status"] == "proposed"
    assert config.load(str(repo.path)).checks == {}
    assert "gate accept" not in init("claude", flags=["--checks", "--gate"]).err
    assert config.load(str(repo.path)).checks == {"test": "mvn test"}
    assert not repo.gate.status().differences
    repo.write("go.mod", "")
    assert "gate accept" in init("claude", flags=["--checks"]).err
    assert repo.gate.status().differences
