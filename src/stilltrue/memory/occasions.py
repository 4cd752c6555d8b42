"""Names the occasions that a workflow rule can be about, and tells them from a command's words.

The same tables read a command that an agent runs, one that a memory quotes and one that a user asks for.
Hooks load this before most commands, so it has no patterns.
"""

from collections.abc import Sequence

DOING = {
    "test": "running tests",
    "lint": "linting or formatting",
    "types": "checking types",
    "build": "building",
    "docs": "building the docs",
    "generate": "generating code",
    "install": "installing the project",
    "dependency": "changing dependencies",
    "migration": "migrations",
    "branch": "branches",
    "commit": "committing",
    "push": "pushes and pull requests",
    "release": "releasing",
    "changelog": "the changelog",
    "deploy": "deploying",
    "new-source": "new source files",
    "new-test": "writing tests",
    "new-doc": "writing docs",
    "new-file": "new files",
}
"""Each occasion, and the words that end "is about" in `stilltrue why`."""
CLEARLY, LIKELY, PERHAPS = 3, 2, 1
"""How surely a memory is about an occasion. The last is not enough unless the call shares a word with it."""


def _by_word(table: dict[str, str]) -> dict[str, str]:
    return {word: value for value, words in table.items() for word in words.split()}


TOOLS = _by_word(
    {
        "test": """pytest py.test unittest nosetests jest vitest mocha ava karma playwright cypress rspec
            phpunit pest ctest gotestsum bats nextest tox nox""",
        "lint": """ruff flake8 pylint black isort yapf eslint prettier biome oxlint stylelint xo dprint gofmt
            gofumpt goimports golangci-lint staticcheck rustfmt clippy rubocop standardrb shellcheck shfmt
            clang-format clang-tidy ktlint phpcs php-cs-fixer markdownlint swiftlint""",
        "lint types": "pre-commit prek",
        "types": "mypy pyright basedpyright pyre pytype tsc vue-tsc tsd phpstan psalm",
        "build": "webpack rollup esbuild tsup cmake ninja meson maturin cibuildwheel xcodebuild msbuild gcc",
        "docs": "sphinx-build sphinx-autobuild mkdocs docusaurus typedoc mdbook vitepress",
        "generate": "protoc buf sqlc mockgen mockery openapi-generator graphql-codegen cython bindgen",
        "dependency": "pip-compile ncu",
        "migration": "alembic flyway liquibase goose dbmate drizzle-kit",
        "release": "twine goreleaser bumpversion bump2version bump-my-version semantic-release release-it",
        "changelog": "towncrier changeset scriv git-cliff",
        "deploy": "ansible-playbook helmfile",
    }
)
"""The programs that have one job, whatever their arguments."""
_TASKS = _by_word(
    {
        "test": "test tests spec specs e2e unit unittest runtests coverage cov nextest",
        "lint": "lint linter linting fmt format formatting style clippy vet spotless checkstyle",
        "types": "typecheck types typing type",
        "build": "build compile dist assemble package",
        "docs": "docs doc html",
        "generate": "generate gen codegen regen regenerate proto protos",
        "install": "bootstrap",
        "dependency": "deps dependencies",
        "migration": "migrate migration migrations makemigrations showmigrations sqlmigrate",
        "release": "release publish bump",
        "changelog": "changelog",
        "deploy": "deploy rollout",
    }
)
"""The words in the name of a script, a target or a subcommand that say what it does."""
_INSTALLERS = _by_word(
    {
        "python": "pip pip3 uv poetry pipenv pdm conda",
        "node": "npm pnpm yarn bun deno",
        "rust": "cargo",
        "go": "go",
        "ruby": "bundle gem",
        "php": "composer",
        "dotnet": "dotnet",
    }
)
ECOSYSTEMS = _INSTALLERS | _by_word(
    {
        "python": "pytest unittest tox nox ruff flake8 pylint black isort mypy pyright twine hatch py pyi",
        "node": "npx jest vitest mocha ava karma cypress eslint biome tsc webpack js jsx mjs cjs ts tsx",
        "rust": "rustfmt clippy rs",
        "go": "gofmt golangci-lint gotestsum",
        "ruby": "rspec rubocop rake rails rb",
        "php": "phpunit phpstan",
    }
)
"""The language that a program or a file's ending belongs to."""
RUNNERS = frozenset(
    """
    make gmake just task mise rake invoke inv hatch flit poe gradle gradlew mvn mvnw sbt bazel mix swift zig
    flutter dart turbo nx lerna rails artisan manage.py django-admin flask prisma knex sequelize typeorm
    diesel sqlx vite next docker podman fly flyctl vercel netlify wrangler firebase serverless cdk sam gcloud
    """.split()
).union(_INSTALLERS)
"""The programs whose first operand says what they do."""
_INTERPRETERS = frozenset("bash sh zsh python python3 node tsx ruby php".split())
_LEADS_TO_TASK = frozenset("run run-script exec r compose pip mod db app workspace workspaces".split())
_TAKES_VALUE = frozenset("-C -c -f -w -F -R --filter --prefix --cwd --dir --workspace --app --repo".split())
_CHANGES_DEPENDENCIES = frozenset("add remove rm uninstall update upgrade up get require lock tidy".split())
_SUBCOMMANDS = _by_word(
    {
        "commit": "git/commit jj/commit jj/describe hg/commit",
        "push": "git/push gh/pr/create gh/pr/edit gh/pr/ready gh/pr/merge glab/mr/create gt/submit",
        "branch": "git/worktree/add",
        "release": "git/tag gh/release npm/version pnpm/version yarn/version poetry/version gem/push",
        "test": "npm/t node/--test mvn/verify gradle/check gradlew/check",
        "types": "cargo/check",
        "dependency": "pip/compile",
        "deploy": """docker/push kubectl/apply kubectl/diff kubectl/rollout helm/install helm/upgrade
            terraform/plan terraform/apply tofu/plan tofu/apply pulumi/up pulumi/preview cdk/diff""",
    }
)
_SEPARATORS = str.maketrans(dict.fromkeys("-_:./,=@\\`'\"()[]{}<>;!?*", " "))


def parts(text: str) -> list[str]:
    """Return the words of a text, a name or a path, in lower case."""
    return text.lower().translate(_SEPARATORS).split()


def of_command(words: Sequence[str]) -> list[str]:
    """Return the occasions that one command is, given its words without any wrapper such as `uv run`."""
    if not words or "--help" in words or words[1:2] == ("--version",):
        return []
    program = words[0].rpartition("/")[2]
    operands = _operands(words)
    for depth in (2, 1):
        if found := _SUBCOMMANDS.get("/".join((program, *operands[:depth]))):
            return [found]
    if program == "git":
        return ["branch"] if _makes_branch(words, operands) else []
    if program in ("tox", "nox"):
        return _of_task(" ".join(operands[:1])) or ["test"]
    if program in TOOLS:
        return TOOLS[program].split()
    if program in RUNNERS:
        return _of_runner(program, operands, words)
    if program in _INTERPRETERS:
        if "--test" in words:
            return ["test"]
        return of_command(operands) if operands and "-c" not in words and "-e" not in words else []
    # The shell's own `test` and `type` have neither a folder nor an ending. `python -m build` has neither too.
    is_script = "/" in words[0] or "." in program or program in ("build", "coverage", "setup.py")
    return (
        _of_task(" ".join((program, *(operands[:1] if program == "setup.py" else ())))) if is_script else []
    )


def _operands(words: Sequence[str]) -> list[str]:
    pairs = zip(words, words[1:], strict=False)
    return [word for before, word in pairs if not word.startswith(("-", "+")) and before not in _TAKES_VALUE]


def _makes_branch(words: Sequence[str], operands: Sequence[str]) -> bool:
    flags = {word.lower() for word in words[2:] if word.startswith("-")}
    if operands[:1] == ["branch"]:
        return len(operands) > 1 and flags <= {"-m"}
    return operands[:1] in (["checkout"], ["switch"]) and not flags.isdisjoint(("-b", "-c", "--create"))


def _of_runner(program: str, operands: list[str], words: Sequence[str]) -> list[str]:
    rest = [word for word in operands if "=" not in word[:-1] or program in _INSTALLERS]
    if rest[:1] == ["workspace"]:
        rest = rest[2:]
    while rest and rest[0] in _LEADS_TO_TASK:
        rest = rest[1:]
    if not rest:
        return {"make": ["build"], "yarn": ["install"], "bundle": ["install"]}.get(program, [])
    task = rest[0]
    if program in _INSTALLERS and task in _CHANGES_DEPENDENCIES:
        return ["dependency"]
    if task in ("install", "i", "ci", "sync") and program in _INSTALLERS:
        names_package = any(not each.startswith(".") and not each.endswith(".txt") for each in rest[1:])
        is_of_project = task == "sync" or {"-e", "--editable", "-E", "--with"}.intersection(words)
        return ["dependency" if names_package and not is_of_project else "install"]
    if task in ("check", "ci", "verify", "validate"):
        return ["test", "lint"]
    if task in TOOLS or task in RUNNERS or "/" in task:
        return of_command(rest) or _of_task(task)
    if program in ("make", "just", "rake", "gradle", "gradlew", "mvn", "mvnw"):
        return list(dict.fromkeys(each for target in rest[:3] for each in _of_task(target)))
    if task in ("generate", "g") and rest[1:2] == ["migration"]:
        return ["migration"]
    return _of_task(task)


def _of_task(name: str) -> list[str]:
    """Return what a name such as `test:ci` or `build-docs` does. The more exact of two words decides."""
    found = [each for part in parts(name) for each in (_TASKS.get(part) or TOOLS.get(part, "")).split()]
    for exact in ("migration", "types", "deploy", "lint", "changelog", "docs"):
        if exact in found:
            return [exact]
    return found[:1]
