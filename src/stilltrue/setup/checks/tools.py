"""Knows common tools: which kind of check a command is, and whether it does more than validate."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

KINDS = ("test", "lint", "types", "format", "build")

# Each pattern is matched against a simple command, after `_plain` has taken off what only starts it.
_CARGO = r"cargo (?:\+\S+ )?"
_FORMATTERS = (
    rf"black|isort|ruff format|{_CARGO}fmt|rustfmt|dotnet format|(?:deno|terraform|zig|taplo) fmt|mix format"
    r"|dprint|oxfmt|pint|php-cs-fixer|dart format|swiftformat|stylua|csharpier"
)
_KIND_OF = {
    "format": rf"{_FORMATTERS}|prettier|biome format|gofmt|gofumpt|goimports|shfmt|clang-format"
    r"|(?:gradlew?|mvnw?) .*spotless:?[cC]heck",
    "types": r"mypy|(?:based)?pyright|ty check|pyrefly check|(?:vue-)?tsc|tsgo|svelte-check|flow check|srb tc"
    r"|phpstan|psalm|deno check",
    "lint": rf"ruff|flake8|pylint|eslint|oxlint|biome (?:check|lint|ci)|next lint|{_CARGO}clippy|go vet"
    r"|golangci-lint run|staticcheck|rubocop|standardrb|phpcs|deno lint|swiftlint|mix credo|shellcheck"
    r"|(?:dart|flutter) analyze",
    "test": rf"pytest|unittest|coverage run|manage\.py test|jest|vitest|mocha|ava|node .*--test|{_CARGO}test"
    r"|cargo nextest run|gotestsum|rspec|phpunit|simple-phpunit|pest|ctest"
    r"|(?:go|deno|bun|dotnet|swift|mix|dart|flutter|rails|rake|react-scripts|zig build) test"
    r"|(?:gradlew?|mvnw?) (?:.* )?(?:test|check|verify)",
    "build": rf"{_CARGO}build|(?:go|dotnet|swift|vite|next|zig) build|(?:gradlew?|mvnw?) (?:.* )?build",
}
_STARTERS = re.compile(
    r"(?:(?:\w+=\S*|env|cross-env|time|exec|then|do|else|if|!|xargs(?: -\S+)*|npx(?: -\S+)*|bunx|uvx|php"
    r"|(?:pnpm|yarn|npm|bundle|mise) exec(?: --)?|(?:pnpm|yarn)|python[\d.]*(?: -W ?\S+)?(?: -m)?"
    r"|(?:uv|poetry|pdm|pipenv|hatch) run(?: --(?:group|extra|with|python|package) \S+| -\S+)*) )*"
)
_HARMFUL_WORDS = re.compile(
    r"(?i)(?:^|[:_/-])(?:deploy|publish|upload|install|release|bootstrap)(?:$|[:_.-]|(?-i:[A-Z]))"
    r"|(?:^|:)(?:watch|fix|serve)$|spotless:?apply|ktlintformat"
)
_HARMFUL_OPTIONS = re.compile(
    r"--(?:watch(?:All)?|fix(?:-\S+)?|unsafe-fixes|write|apply(?:-unsafe)?|in-place|auto-?correct(?:-all)?|push"
    r"|update(?:-?[sS]napshots?)?|snapshot-update|inline-snapshot=\S*(?:fix|create)\S*|bless|ui|open|looponfail)"
    r"(?:=true)?"
)
_HARMFUL_COMMANDS = re.compile(
    r"(?:sudo|ssh|scp|rsync|curl|wget|kubectl|helm|aws|gcloud|az|gh|vercel|netlify|firebase|wrangler|fly|twine"
    r"|goreleaser|codecov|coveralls|apt|apt-get|brew|docker|docker-compose|podman|nodemon|watchexec|entr|phpcbf"
    r"|pre-commit|prek|lint-staged|autoflake|pyupgrade|autopep8|(?:npm|pnpm|bun) (?:ci|i|add|update)|ci|i|add"
    r"|(?:uv|poetry|pdm) (?:sync|add|lock(?! --check))|composer (?:update|require)|rustup (?!run)\S+"
    r"|go (?:get|generate|fix|fmt|mod (?:vendor|tidy(?! -diff)))|cargo (?:update|add|insta (?:accept|review))"
    r"|git (?:push|commit|add|tag|checkout|restore|reset|clean|stash|pull|submodule)"
    r"|terraform (?:apply|destroy)|(?:sed|perl|clang-format|yapf) (?:.* )?-p?i\S*"
    r"|(?:prettier|gofmt|gofumpt|goimports|shfmt) (?:.* )?-l?s?w"
    r"|(?:tsc|vue-tsc|rollup|webpack|mocha|vitest) (?:.* )?-w|(?:jest|vitest) (?:.* )?-u|cypress open"
    r"|(?:rubocop|standardrb) (?:.* )?-[aAx]|\S+ (?:db:\S+|migrate\S*|db push)"
    r")(?: |$)"
)
_ONLY_REPORTS = re.compile(
    r" (?:--check(?:-only)?|check|--diff|--dry-run|--verify-no-changes|--test|--lint|-check|--check-formatted"
    r"|--list-different|--output[= ]none)(?: |$)"
)
_FAILS_ON_A_DIFFERENCE = re.compile(
    r"(?!prettier|gofmt|gofumpt|goimports|clang-format)|.* (?:--check|-c|--Werror)"
)
_WATCHES_OUTSIDE_CI = re.compile(
    r"vitest(?!.* (?:--)?run\b)|(?:react-scripts|craco) test(?!.*--watchAll=false)"
)
_ALWAYS_WATCHES = re.compile(r"ng test(?!.*--(?:no-watch|watch=false))|karma start(?!.*--single-run)")
_NAME_A_PROFILE = ("-c", "--configuration", "--profile", "--config")
_ONLY_PRINTS = ("echo", "printf", "true", "exit", ":")

Commands = Iterable[Sequence[str]]
"""These are simple commands, each as its words."""


def kinds(commands: Commands) -> set[str]:
    """Return the kinds of check that known tools among the commands make."""
    found = set()
    for line in map(_plain, commands):
        kind = next((kind for kind, tools in _KIND_OF.items() if re.match(rf"(?:{tools})(?: |$)", line)), "")
        if kind and " --version" not in line and (kind != "format" or _FAILS_ON_A_DIFFERENCE.match(line)):
            found.add(kind)
    return found


def does_something(commands: Commands) -> bool:
    return any(words[0] not in _ONLY_PRINTS for words in commands)


def is_harmful(commands: Commands) -> bool:
    """Return whether any command deploys, publishes, installs, watches or rewrites files."""
    return any(_is_harmful(words) for words in commands if words[0].lstrip("@") not in _ONLY_PRINTS)


def has_harmful_name(name: str) -> bool:
    return bool(_HARMFUL_WORDS.search(name))


def watches_outside_ci(commands: Commands) -> bool:
    """Return whether a test runner would wait for changes, unless the variable `CI` is set."""
    return any(_WATCHES_OUTSIDE_CI.match(_plain(words)) for words in commands)


def _is_harmful(words: Sequence[str]) -> bool:
    line = _plain(words)
    if _HARMFUL_COMMANDS.match(line) or _ALWAYS_WATCHES.match(line):
        return True
    if re.match(rf"(?:{_FORMATTERS})(?: |$)", line):
        return not _ONLY_REPORTS.search(line)
    if any(map(_HARMFUL_OPTIONS.fullmatch, words)):
        return True
    # A build's profile is often called `release`, and so is the folder that it fills.
    operands = (word for before, word in pairwise(("", *words)) if before not in _NAME_A_PROFILE)
    return any(
        has_harmful_name(posixpath.basename(word)) for word in operands if not re.search("^-|[= ]", word)
    )


def _plain(words: Sequence[str]) -> str:
    """Return a command without what only starts its program, and without the program's folder."""
    line = " ".join(words).lstrip("@")
    found = _STARTERS.match(line)
    program, space, rest = line[found.end() if found else 0 :].partition(" ")
    # Scripts put a variable such as `${PREFIX}` before a program.
    return re.sub(r"^\$\{\w+\}|@\S*$", "", posixpath.basename(program)) + space + rest
