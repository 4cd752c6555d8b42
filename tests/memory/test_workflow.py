import pytest

from stilltrue.memory import occasions
from stilltrue.memory.record import Content
from stilltrue.memory.workflow import occasions_of


def about(text, *cited):
    return {name for name, how in occasions_of(Content(text), cited).items() if how >= occasions.LIKELY}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Commit subjects are imperative", "commit"),
        ("Working notes must not be committed", "commit"),
        ("Every new module needs the licence header", "new-source code"),
        ("The timeout tests are flaky in a sandbox", "some-tests"),
        ("Unset HTTP_PROXY before running the suite", "test"),
        ("Run the linter before pushing", "lint push"),
        ("Branch names start with the ticket", "branch"),
        ("To release: date the changelog, commit it, and push a signed tag", "release"),
        ("Migrations must be reversible", "migration"),
        ("We add no runtime dependencies", "dependency"),
        ("Never deploy on a Friday", "deploy"),
        ("Installing dependencies needs the VPN", "install dependency"),
        ("New tests use pytest fixtures", "new-test"),
        ("flake8 rejects long lines", "lint"),
        ("Vor dem Einchecken immer `make lint` ausführen", "lint"),
        ("Every new option, event or error code must be described in ws.md", "add-option add-event"),
        ("A new setting needs a default in defaults.py", "add-option"),
        ("New or changed public parameters need a note", "add-parameter"),
        ("When adding a storage backend, list it in setup.cfg", "add-backend"),
        ("A new connection is opened for each request", ""),
        ("Always use pnpm, never npm", "avoid-npm avoid-yarn avoid-bun"),
        ("Don't use `git stash` here", "avoid-git-stash"),
        ("Retries do not make it faster", ""),
        ("Never commit inside a loop, as each transaction takes a lock", ""),
        ("There is one shadow branch per base commit", ""),
        ("The connection is tested before each use, and a test failure closes it", ""),
        ("Release the lock before publishing to subscribers", ""),
        ("A new dependency is injected through the constructor", ""),
        ("Parsing must make tests pass in order", ""),
    ],
)
def test_a_memory_is_about_an_occasion_by_its_words(text, expected):
    assert about(text) == set(expected.split())


def test_endlessly_nested_runners_are_indexed():
    assert about(f"`{'go ' * 499}`") == set()


def test_what_cites_the_products_code_describes_the_product():
    text = "A trailer is added to commit messages"
    assert about(text, "src/strategy/hooks.go") == set()
    assert about(text, "scripts/hook.py") == about(text, ".husky/commit-msg") == {"commit"}
    assert about("`npm run build` fails unless this is exported", "src/index.ts") == {"build"}


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("tox", "test"),
        ("tox -e py311,lint -- tests/docs", "test lint"),
        ("mise run test:ci", "test"),
        ("pnpm --filter web test", "test"),
        ("./gradlew clean test", "test"),
        ("python manage.py makemigrations", "migration"),
        ("rails generate migration AddAge", "migration"),
        ("docker compose exec web pytest -q", "test"),
        ("rtk git commit -m x", "commit"),
        ("git -C web switch -c fix", "branch"),
        ("git branch --show-current", ""),
        ("git tag --list", ""),
        ("git push origin v1.2.0", "release"),
        ("git push origin 1.2.x", "push"),
        ("gh pr view 12", ""),
        ("npm ci", "install"),
        ("pip install -r requirements.txt", "install"),
        ("uv add httpx", "dependency"),
        ("npm run lint:types", "types"),
        ("make -C docs html", "docs"),
        ("go generate ./...", "generate"),
        ("terraform plan", "deploy"),
        ("test -f x", ""),
        ("go run /tmp/test-hook.go", ""),
        ("man pytest", ""),
        ("pytest --version", ""),
    ],
)
def test_a_command_is_an_occasion(command, expected):
    assert occasions.of_command(occasions.unwrapped(command.split())) == expected.split()
