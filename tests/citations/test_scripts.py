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


PROGRAMS = {
    "./build.sh --fast in.txt": "build.sh lib.sh tool/gen.py",
    "cross-env A=1 bash -e build.sh": "build.sh lib.sh tool/gen.py",
    "node -r ./setup.js tool/make in.txt": "setup.js tool/make.js",
    "cd tool && uv run --with rich gen.py": "tool/gen.py",
    ".venv/bin/python3 -m tool.gen": "tool/gen.py",
    'concurrently "tsx watch setup.js"': "setup.js",
    "eslint setup.js && cat build.sh && python -m pytest tool/gen.py && echo 'see ./build.sh'": "",
    "node dist/out.js; node ../setup.js": "",
}


def test_a_script_leads_to_the_files_that_it_runs_and_not_to_their_arguments(repo):
    repo.write("build.sh", '#!/bin/sh\n# Don\'t run ./setup.js\n. "$(dirname "$0")/lib.sh"\n')
    repo.write("lib.sh", "\ufeffpython \\\r\n  tool/gen.py\r\n")
    repo.write(".gitignore", "dist\n")
    for path in ("setup.js", "tool/make.js", "tool/gen.py", "in.txt", "dist/out.js"):
        repo.write(path, "x\n")
    for command, expected in PROGRAMS.items():
        repo.write("package.json", package("root", ci=command))
        assert leads_to(repo, "package.json", "scripts.ci") == {f"{each}::" for each in expected.split()}


def test_a_script_rests_on_the_code_of_a_file_that_it_runs(repo):
    repo.write("package.json", package("root", build="./build.sh", bundle="node bundle.js"))
    repo.write("build.sh", "#!/bin/sh\nnpm run bundle\n")
    repo.write("bundle.js", "build({target: 'es2020'})\n")
    repo.commit()
    now = repo.cite("script:build", "The build targets es2020")
    repo.write("bundle.js", '// Bundles.\nbuild({ target: "es2020" });\n')
    assert now().status == "valid"
    repo.write("bundle.js", "build({target: 'es2022'})\n")
    assert now().status == "changed" and "es2022" in now().diff
    repo.remove("bundle.js")
    assert now().status == "changed"


CONDITIONS = """ifeq ($(A),1)
FLAGS = -g
endif
ifdef B
include more.mk
endif
ifneq ($(C),\\
  2)
else
test: MODE = quick
test:
\trun $(FLAGS) $(MORE)
endif
ifdef D
UNUSED = 1
endif
"""


def test_a_target_rests_on_the_conditions_over_all_that_it_uses(repo):
    repo.write("Makefile", CONDITIONS)
    repo.write("more.mk", "MORE = 1\n")
    repo.commit()
    now = repo.cite("make:test")
    for old, new in (("(A),1", "(A),0"), ("ifdef B", "ifndef B"), ("  2)", "  3)"), ("quick", "slow")):
        repo.write("Makefile", CONDITIONS.replace(old, new))
        assert now().status == "changed" and new in now().diff, new
    repo.write("Makefile", CONDITIONS.replace("ifdef D", "ifdef E").replace("(A),1)", "(A), 1) # Debug"))
    assert now().status == "valid"


def test_every_package_of_a_large_workspace_counts_or_the_citation_is_refused(repo, monkeypatch):
    repo.write("package.json", package("root", build="turbo build"))
    for number in range(70):
        repo.write(f"p/{number:02}/package.json", package(f"p{number}", build="tsc"))
    now = repo.cite("script:build")
    repo.write("p/69/package.json", package("p69", build="swc"))
    assert now().status == "changed"
    monkeypatch.setattr(scripts, "MAX_FILES", 50)
    with pytest.raises(stilltrue.InputError, match="too many files"):
        repo.remember("Everything is built by turbo", "script:build")


def test_a_target_in_an_included_file_uses_the_variables_of_the_makefile_that_is_run(repo):
    repo.write("Makefile", "LINTER = ruff\ninclude mk/lint.mk\n")
    repo.write("mk/lint.mk", "lint:\n\t$(LINTER) .\n")
    now = repo.cite("make:lint")
    assert now().cite == "mk/lint.mk::lint"
    repo.write("Makefile", "LINTER = pylint\ninclude mk/lint.mk\n")
    assert now().status == "changed"
