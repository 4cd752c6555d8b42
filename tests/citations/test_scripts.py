"""What a script or a make target runs and uses, and which one a citation means."""

import json

import pytest

import stilltrue
from stilltrue.citations import Target, scripts
from stilltrue.citations.cache import ResultCache
from stilltrue.citations.files import Files
from stilltrue.git import Checkout, WorkTree


def leads_to(repo, path, symbol):
    files = Files(WorkTree(Checkout.find(str(repo.path))), ResultCache(str(repo.state / "unused.db")))
    return {f"{there}::{name}" for there, name in scripts.leads_to(path, symbol, files)}


def package(name, **listed):
    return json.dumps({"name": name, "scripts": listed})


ROOT = "package.json::scripts."
WEB, API = "pkg/web/package.json::scripts.build", "pkg/api/package.json::scripts.build"
COMMANDS = {
    "eslint . && echo lint": set(),
    "npm run -s lint -- unit": {ROOT + "lint"},
    "cross-env CI=1 yarn unit": {ROOT + "unit", ROOT + "preunit", ROOT + "lint"},
    "pnpm lint; bun run x:a": {ROOT + "lint", ROOT + "x:a"},
    "node --run lint": {ROOT + "lint"},
    "run-s 'x:*' lint": {ROOT + "x:a", ROOT + "lint"},
    "npm-run-all -p x:**": {ROOT + "x:a", ROOT + "x:a:b"},
    'concurrently "npm run lint" npm:x:a': {ROOT + "lint", ROOT + "x:a"},
    "npm run build --workspace=pkg/web": {WEB},
    "npm -w @acme/api run build": {API},
    "pnpm --filter web build": {WEB},
    "pnpm -C pkg/api run build": {API},
    "yarn workspace @acme/web build": {WEB},
    "cd pkg/web && npm run build": {WEB},
    "pnpm -r build": {WEB, API},
    "turbo run build": {WEB, API},
    "make -j 2 docs": {"Makefile::docs"},
    "npm run ci": set(),
    "cd ../.. && make; npm -C /etc run x": set(),
}


def test_a_script_leads_to_the_scripts_that_it_runs(repo):
    repo.write("pkg/web/package.json", package("@acme/web", build="vite build", lint="eslint"))
    repo.write("pkg/api/package.json", package("@acme/api", build="tsc"))
    repo.write("Makefile", "all:\n\ttrue\ndocs:\n\tmkdocs build\n")
    others = {"lint": "eslint", "unit": "vitest", "preunit": "npm run lint", "x:a": "a", "x:a:b": "b"}
    for command, expected in COMMANDS.items():
        repo.write("package.json", package("root", ci=command, **others))
        assert leads_to(repo, "package.json", "scripts.ci") == expected, command
    assert leads_to(repo, "package.json", "name") == set()


@pytest.mark.parametrize(
    ("path", "text", "symbol", "expected"),
    [
        (
            "composer.json",
            '{"scripts": {"ci": ["@a --x", "@composer run b", "@php c"], "a": "x", "b": "y", "c": "z"}}',
            "scripts.ci",
            "scripts.a scripts.b",
        ),
        (
            "deno.json",
            '{"tasks": {"ci": {"command": "deno task a", "dependencies": ["b"]}, "a": "", "b": "", "c": ""}}',
            "tasks.ci",
            "tasks.a tasks.b",
        ),
        (
            "Taskfile.yml",
            "vars: {V: 1, W: 2}\ntasks:\n  ci: {deps: [a], cmds: [{task: b}]}\n  a: 'x {{.V}}'\n  b: y\n",
            "tasks.ci",
            "tasks.a tasks.b vars.V",
        ),
        (
            "pyproject.toml",
            '[tool.pdm.scripts]\nci = {composite = ["a -q"]}\na = "x"\npre_a = "y"\nb = "z"\n',
            "tool.pdm.scripts.ci",
            "tool.pdm.scripts.a tool.pdm.scripts.pre_a",
        ),
        ("justfile", 'v := "1"\nw := "2"\nci: a\n  x {{v}}\na:\n  just b\nb:\n  y\nc:\n  z\n', "ci", "v a b"),
    ],
)
def test_other_runners_are_followed_too(repo, path, text, symbol, expected):
    repo.write(path, text)
    assert leads_to(repo, path, symbol) == {f"{path}::{name}" for name in expected.split()}


def test_a_make_target_leads_to_its_variables_prerequisites_and_submakes(repo):
    repo.write(
        "Makefile",
        "include mk/*.mk\nSRC = a.c\nOBJ = $(SRC:.c=.o)\nUNUSED = 1\nLOOP = $(LOOP)$(LOOP)\n"
        "ifdef DEBUG\nFLAGS += -g\nendif\nDEBUG = 1\n"
        "test: lint $(OBJ) | out\n\t@$(RUN) $(FLAGS) $(LOOP)\n\t$(MAKE) -C docs\n"
        "lint:\n\tnpm run lint\n%.o: %.c\n\t$(CC) $<\nclean:\n\trm $(UNUSED)\n",
    )
    repo.write("mk/tools.mk", "RUN = $(PY) -m pytest\nPY = python3\nCC = gcc\n")
    repo.write("docs/Makefile", "html:\n\tsphinx $(OPTS)\nOPTS = -W\npdf:\n\tlatex\n")
    repo.write("package.json", package("root", lint="eslint"))
    assert leads_to(repo, "Makefile", "test") == {
        *(f"Makefile::{name}" for name in ("lint", "OBJ", "SRC", "FLAGS", "DEBUG", "LOOP", "%.o")),
        *(f"mk/tools.mk::{name}" for name in ("RUN", "PY", "CC")),
        *("docs/Makefile::html", "docs/Makefile::OPTS", ROOT + "lint"),
    }


def test_a_command_cited_in_a_package_is_that_of_the_nearest_one_that_has_it(repo):
    repo.write("package.json", package("root", test="turbo test", lint="eslint"))
    repo.write("web/package.json", package("web", test="vitest"))
    repo.write("api/package.json", package("api", serve="node ."))
    repo.write("Makefile", "all:\n\ttrue\n")
    repo.write("web/Makefile", "all:\n\tfalse\n")
    repo.write("web/src/a.js", "")
    with stilltrue.open(repo.path / "web/src") as opened:
        cited = ["script:test", "script:lint", "make:all", "script:api::serve"]
        assert [each.cite for each in opened.memory.remember("Commands", cite=cited).memory.citations] == [
            "web/package.json::scripts.test",
            "package.json::scripts.lint",
            "web/Makefile::all",
            "api/package.json::scripts.serve",
        ]
        with pytest.raises(stilltrue.InputError, match=r"no script 'serve' in web/package\.json, package"):
            opened.memory.remember("Serving", cite=["script:serve"])


def test_a_glob_counts_from_the_current_folder_or_else_from_the_root(repo):
    for path in ("src/a.js", "docs/a.md", "pkg/web/src/b.js"):
        repo.write(path, "")
    checkout = Checkout.find(str(repo.path))
    for typed, meant in {
        "src/**": "pkg/web/src/**",
        "**": "pkg/web/**",
        ".": "pkg/web",
        "*.{js,ts}": "pkg/web/**/*.{js,ts}",
        "{*.js,src/*.ts}": "pkg/web/{**/*.js,src/*.ts}",
        "*/b.js": "pkg/web/*/b.js",
        "../../src/**": "src/**",
        "docs/**": "docs/**",
        "pkg/web/src/**": "pkg/web/src/**",
    }.items():
        assert Target.parse(f"absent:{typed}::x", checkout, f"{checkout.root}/pkg/web").path == meant
