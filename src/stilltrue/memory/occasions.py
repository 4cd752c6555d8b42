"""Names the occasions that a workflow rule can be about, and tells them from a command's words.

The same tables read a command that an agent runs, one that a memory quotes and one that a user asks for.
Hooks load this before most commands, so it has no patterns.
"""

from collections.abc import Sequence
from itertools import pairwise

DOING = {
    "test": "running tests",
    "some-tests": "running some of the tests",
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
    "code": "writing code",
    "new-source": "new source files",
    "new-test": "writing tests",
    "new-doc": "writing docs",
    "new-file": "new files",
}
"""Each occasion, and the words that end "is about" in `stilltrue why`."""
ADDING, AVOIDED = "add-", "avoid-"
"""The other occasions start with one of these, and end in what is added or in a command that is ruled out."""
CLEARLY, LIKELY, PERHAPS = 3, 2, 1
"""How surely a memory is about an occasion. The last is not enough unless the call shares a word with it."""
SOURCE = tuple(
    """
    .py .pyi .js .jsx .mjs .cjs .ts .tsx .vue .svelte .go .rs .java .kt .scala .c .h .cc .cpp .hpp .cs .rb
    .php .swift .dart .ex .exs .lua .zig
    """.split()
)


def _by_word(table: dict[str, str]) -> dict[str, str]:
    return {word: value for value, words in table.items() for word in words.split()}


TOOLS = _by_word(
    {
        "test": """pytest py.test unittest nosetests jest vitest mocha _mocha ava karma playwright cypress
            rspec phpunit pest ctest gotestsum bats nextest tox nox""",
        "lint": """ruff flake8 pylint black isort yapf eslint prettier biome oxlint stylelint xo dprint gofmt
            gofumpt goimports golangci-lint staticcheck rustfmt clippy rubocop standardrb shellcheck shfmt
            clang-format clang-tidy ktlint phpcs php-cs-fixer markdownlint swiftlint pre-commit prek""",
        "types": "mypy pyright basedpyright pyre pytype tsc vue-tsc tsd phpstan psalm",
        "build": "webpack rollup esbuild tsup cmake ninja meson maturin cibuildwheel xcodebuild msbuild",
        "docs": "sphinx-build sphinx-autobuild mkdocs docusaurus typedoc mdbook vitepress",
        "generate": "protoc buf sqlc mockgen mockery openapi-generator graphql-codegen cython bindgen",
        "dependency": "pip-compile pip-compile-multi ncu",
        "migration": "alembic flyway liquibase goose dbmate drizzle-kit",
        "release": "twine goreleaser bumpversion bump2version bump-my-version semantic-release release-it",
        "changelog": "towncrier changeset scriv git-cliff",
        "deploy": "ansible-playbook helmfile",
    }
)
"""The programs that have one job, whatever their arguments."""
_TASKS = _by_word(
    {
        "test": "test tests spec specs e2e unit unittest runtests coverage cov nextest integration",
        "lint": "lint linter linting fmt format formatting style pep8 clippy vet spotless checkstyle",
        "types": "typecheck types typing pep484",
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
_INSTALLERS = frozenset(
    "pip pip3 uv poetry pipenv pdm conda npm pnpm yarn bun deno cargo go bundle gem composer dotnet".split()
)
LANGUAGES = _by_word(
    {
        "python": "python python3 py pip uv poetry pytest unittest tox nox ruff flake8 isort mypy pyright",
        "node": "js jsx mjs cjs ts tsx typescript npm npx pnpm yarn bun jest vitest mocha eslint tsc",
        "rust": "rust rs cargo rustfmt clippy",
        "ruby": "ruby rb rspec rubocop rake rails",
        "php": "php composer phpunit phpstan",
    }
)
"""The language that a program or a file's ending belongs to. A rule for one does not hold for another."""
RUNNERS = frozenset(
    """
    make gmake just task mise rake invoke inv hatch flit poe gradle gradlew mvn mvnw sbt bazel mix swift zig
    flutter dart turbo nx lerna rails artisan manage.py django-admin flask prisma knex sequelize typeorm
    diesel sqlx vite next docker podman fly flyctl vercel netlify wrangler firebase serverless cdk sam gcloud
    """.split()
).union(_INSTALLERS)
"""The programs whose first operand says what they do."""
INTERPRETERS = frozenset("bash sh zsh python python3 node tsx ruby php".split())
ALSO_WORDS = frozenset(
    """
    make just task go next mix bundle black pest goose karma ninja swift fly invoke flask docker gem hatch buf
    rollup changeset alembic dart turbo sam vite rails
    """.split()
)
"""In a sentence, these programs' names usually mean something else, or the project and not its command."""
_NO_WRAPPERS = frozenset("man type whereis file pgrep pkill killall brew apt tldr hash".split())
_LEADS_TO_TASK = frozenset("run run-script exec r compose pip mod db app workspace workspaces".split())
_TAKES_VALUE = frozenset("-C -c -f -w -F -R --filter --prefix --cwd --dir --workspace --app --repo".split())
_CHANGES_DEPENDENCIES = frozenset("add remove rm uninstall update upgrade up get require lock tidy".split())
_SUBCOMMANDS = _by_word(
    {
        "commit": "git/commit jj/commit jj/describe hg/commit",
        "push": "gh/pr/create gh/pr/edit gh/pr/ready gh/pr/merge glab/mr/create gt/submit",
        "branch": "git/worktree/add",
        "release": "gh/release/create npm/version pnpm/version yarn/version poetry/version gem/push",
        "test": "npm/t mvn/verify gradle/check gradlew/check",
        "types": "cargo/check",
        "dependency": "pip/compile",
        "deploy": """docker/push kubectl/apply kubectl/diff kubectl/rollout helm/install helm/upgrade
            terraform/plan terraform/apply tofu/plan tofu/apply pulumi/up pulumi/preview cdk/diff""",
    }
)
_SAME_THING = _by_word(
    {
        "option": "setting flag switch config",
        "parameter": "param argument arg kwarg",
        "method": "function",
        "endpoint": "route",
        "command": "subcommand",
        "variable": "var",
        "api": "export",
    }
)
_NO_THING = frozenset(
    """
    code file test spec module dependency migration doc page branch commit release version one it them this
    that thing change support work line way
    """.split()
)
"""These say nothing about what is added, or have an occasion of their own."""
PUBLIC = frozenset(ADDING + each for each in "option parameter method class endpoint command".split())
"""To add one of these is also to add to the API, and to add a feature."""
_MAX_WORDS = 100
"""Runners can be nested without end, so only this much of a command is read."""
_SEPARATORS = str.maketrans(dict.fromkeys("-_:./,=@\\`'\"()[]{}<>;!?*", " "))


def parts(text: str) -> list[str]:
    """Return the words of a text, a name or a path, in lower case."""
    return text.lower().translate(_SEPARATORS).split()


def of_adding(noun: str) -> str:
    """Return the occasion of adding such a thing, which is the same for its plural and its synonyms."""
    if noun.endswith("ies"):
        noun = f"{noun[:-3]}y"
    elif noun.endswith(("sses", "ches", "xes")):
        noun = noun[:-2]
    elif not noun.endswith("ss"):
        noun = noun.removesuffix("s")
    return ADDING + _SAME_THING.get(noun, noun) if noun.isalpha() and noun not in _NO_THING else ""


def of_avoiding(words: Sequence[str]) -> str:
    """Return the occasion of running a program, or a program and its subcommand, against a rule."""
    program = {"pip3": "pip", "python3": "python", "npx": "npm"}.get(words[0], words[0])
    return AVOIDED + "-".join(parts(" ".join((program, *words[1:2]))))


def described(occasion: str) -> str:
    if occasion.startswith(ADDING):
        return "adding what the prompt asks for"
    return "what to run in place of this command" if occasion.startswith(AVOIDED) else DOING[occasion]


def is_test(path: str) -> bool:
    return not {"test", "tests", "spec", "specs", "e2e"}.isdisjoint(parts(path))


def operands(words: Sequence[str]) -> list[str]:
    """Return the words of a command that are neither the program, nor options, nor their values."""
    pairs = pairwise(words)
    return [word for before, word in pairs if not word.startswith(("-", "+")) and before not in _TAKES_VALUE]


def unwrapped(words: Sequence[str]) -> list[str]:
    """Return the known command that an unknown wrapper or a container runs, or else the words as they are."""
    program = words[0].rpartition("/")[2]
    is_container = program in ("docker", "docker-compose", "podman") and {"run", "exec"} & {*words[1:4]}
    if is_container or not (is_known(program) or program in _NO_WRAPPERS):
        for at in range(2, len(words)) if is_container else range(1, min(2, len(words))):
            if is_known(words[at]):
                return list(words[at:])
    return [program if program == "git" else words[0], *words[1:]]


def is_known(program: str) -> bool:
    return program in TOOLS or program in RUNNERS or program in INTERPRETERS or program in ("git", "gh")


def of_command(words: Sequence[str]) -> list[str]:
    """Return the occasions that one command is, given its words without any wrapper such as `uv run`."""
    if not words or "--help" in words or "--version" in words[1:2]:
        return []
    words = words[:_MAX_WORDS]
    program, rest = words[0].rpartition("/")[2], operands(words)
    for depth in (2, 1):
        if found := _SUBCOMMANDS.get("/".join((program, *rest[:depth]))):
            return [found]
    if program == "git":
        return _of_git(words, rest)
    if program in ("tox", "nox"):
        given = operands(words[: words.index("--")] if "--" in words else words)
        return list(dict.fromkeys(map(_of_environment, ",".join(given).split(","))))
    if program in TOOLS:
        return [TOOLS[program]]
    if program in RUNNERS:
        return _of_runner(program, rest, words)
    if program in INTERPRETERS:
        if "--test" in words:
            return ["test"]
        return of_command(rest) if "-c" not in words and "-e" not in words else []
    if program == "setup.py":
        return ["build"] if {"sdist", "bdist_wheel"}.intersection(rest) else _of_task("".join(rest[:1]))
    # The shell's own `test` has neither a folder nor an ending. The other two are run by `python -m`.
    is_script = "/" in words[0].lstrip("/") or "." in program or program in ("build", "coverage")
    return _of_task(program) if is_script and not words[0].startswith("/tmp/") else []


def _of_environment(name: str) -> str:
    """Return what an environment of tox or a session of nox does, which is mostly to run tests."""
    return next((each for each in _of_task(name) if each != "dependency"), "test")


def _of_git(words: Sequence[str], rest: Sequence[str]) -> list[str]:
    """Tell a command that makes a branch or a tag from one that lists them."""
    subcommand = "".join(rest[:1])
    flags = {word.lower() for word in words[words.index(subcommand) :] if word[:1] == "-"} if rest else set()
    if subcommand == "tag":
        return ["release"] if len(rest) > 1 and flags <= {"-a", "-s", "-m", "-f", "-am", "-sm"} else []
    if subcommand == "push":
        is_of_tag = "--tags" in flags or (
            rest[-1].removeprefix("v")[:1].isdigit() and rest[-1].count(".") > 1
        )
        return ["release"] if is_of_tag and not rest[-1].endswith("x") else ["push"]
    if subcommand == "branch":
        return ["branch"] if len(rest) > 1 and flags <= {"-m"} else []
    return ["branch"] if subcommand in ("checkout", "switch") and flags & {"-b", "-c", "--create"} else []


def _of_runner(program: str, given: list[str], words: Sequence[str]) -> list[str]:
    rest = [word for word in given if "=" not in word[:-1] or program in _INSTALLERS]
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
    if task == "doc" and program == "go":
        return []
    if task in TOOLS or task in RUNNERS or "/" in task:
        return of_command(rest) or ([] if task.startswith("/tmp/") else _of_task(task))
    if program in ("make", "just", "rake", "gradle", "gradlew", "mvn", "mvnw"):
        return list(dict.fromkeys(each for target in rest[:3] for each in _of_task(target)))
    if task in ("generate", "g") and rest[1:2] == ["migration"]:
        return ["migration"]
    return _of_task(task)


def _of_task(name: str) -> list[str]:
    """Return what a name such as `test:ci` or `build-docs` does. The more exact of two words decides."""
    if name.removesuffix(".sh") in ("check", "ci", "verify", "validate"):
        return ["test", "lint", "types"]
    words = parts(name.replace("type-check", "typecheck"))
    found = [each for word in words if (each := _TASKS.get(word) or TOOLS.get(word))]
    for exact in ("migration", "types", "deploy", "lint", "changelog", "docs"):
        if exact in found:
            return [exact]
    return found[:1]
