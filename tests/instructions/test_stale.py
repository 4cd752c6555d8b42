"""Each case is a project before and after a change, with lines that it outdates and lines that hold."""

import json

import pytest

import stilltrue


def lint(repo):
    with stilltrue.open(repo.path) as opened:
        return opened.context.lint()


def change(repo, before, after, text):
    """Commit a project with its instructions, and then a change. None stands for a deleted file."""
    for path, content in (before | {"AGENTS.md": text}).items():
        repo.write(path, content)
    repo.commit()
    for path, content in after.items():
        if content is None:
            repo.git("rm", "-q", path)
        else:
            repo.write(path, content)
    repo.commit()


def check(repo, before, after, text):
    """Expect a finding on just those lines that end with `!!` and a part of its message."""
    rows = [row.partition(" !! ") for row in text.split("\n")]
    change(repo, before, after, "\n".join(row[0] for row in rows))
    found = {each.line: each.message for each in lint(repo)}
    expected = {number: row[2] for number, row in enumerate(rows, 1) if row[2]}
    assert sorted(found) == sorted(expected), found
    for number, part in expected.items():
        assert part in found[number]


def package(**fields):
    return json.dumps(fields, indent=2)


def test_scripts_of_packages_and_workspaces(repo):
    before = {
        "package.json": package(scripts={"test:e2e": "a", "dev": "b", "lint": "eslint .", "vitest": "c"}),
        "web/package.json": package(name="web", scripts={"story": "d"}),
    }
    after = {
        "package.json": package(scripts={"test:e2e2": "a", "lint": "biome"}, dependencies={"vitest": "1"}),
        "web/package.json": package(name="web", scripts={"dev": "b"}),
    }
    text = """\
- `npm run test:e2e` !! test:e2e is no longer in package.json; is it now test:e2e2?
- `npm run dev` !! it is in web/package.json
- `cd web && npm run dev`, `pnpm --filter web dev`, `pnpm vitest` and `pnpm install`
- `pnpm --filter web story` !! story is no longer in web/package.json
- `npm run lint` runs ESLint !! no longer uses eslint
- `npm run typecheck` !! there is no script typecheck
- `npm run <name>`; for example, `npm run anything`
- `npm run test:e2e` was removed."""
    check(repo, before, after, text)


def test_targets_of_other_runners(repo):
    before = {
        "Makefile": "deploy:\n\techo\npack:\n\techo\n",
        "justfile": "seed db:\n  echo\n",
        "Taskfile.yml": "tasks:\n  gen: echo\n",
        "mise.toml": "[tasks.bench]\nrun = 'a'\n",
        "tox.ini": "[testenv:docs]\n",
        "pyproject.toml": "[tool.poe.tasks]\nfmt = 'a'\n",
        "Cargo.toml": "[features]\ntls = []\n[[bin]]\nname = 'admin'\n",
    }
    after = dict.fromkeys(before, "") | {"Makefile": "include a.mk\n", "a.mk": "pack:\n\techo\n"}
    text = """\
```sh
$ CI=1 make deploy # ship it !! make target deploy
make pack
make anything
just seed local !! recipe seed
task gen !! task gen
mise run bench !! task bench
tox -e docs !! tox environment docs
uv run poe fmt !! task fmt
cargo build --features tls !! feature tls
cargo run --bin admin !! admin
```"""
    check(repo, before, after, text)


def test_the_projects_own_subcommands_and_options(repo):
    kept = 'sub.add_parser("list")\np.add_argument("--json")\n'
    lost = 'sub.add_parser("purge")\np.add_argument("--force")\np.add_argument("--quick")\n'
    before = {"pyproject.toml": '[project.scripts]\nshop = "cli:main"\n', "cli.py": kept + lost}
    after = {"cli.py": kept + 'fail("--quick is no longer supported")\n'}
    text = """\
- `uv run shop purge` !! the subcommand purge is gone
- `shop list --force` !! the option --force is gone
- `shop list --quick` !! cli.py says that --quick is no longer supported
- `shop list --wide` !! --wide is nowhere in the code
- `shop list --json`, `git push --force` and `apt purge`"""
    check(repo, before, after, text)


@pytest.mark.parametrize(
    "drawing",
    [
        "```\nshop/\n├── api/\n│   ├── a.py\n│   └── util.py  # odds !! api/util.py\n"
        "└── web/\n    └── util.py\n```",
        "```\n.\n|-- api\n|   |-- a.py\n|   `-- util.py !! api/util.py\n`-- web\n    `-- util.py\n```",
        "```text\napi/\n  a.py     the API\n  util.py  odds !! api/util.py\nweb/\n  util.py\n```",
        "- `api/`\n  - `a.py`: the API\n  - `util.py`: odds !! api/util.py\n- `web/`\n  - `util.py`",
        "```\nweb/\n├── util.py\n├── b.py\n├── dist/\n├── <page>.py\n"
        "└── cart.py !! web/cart.py does not exist\n```",
        "```\nanother/\n├── one.py\n├── two.py\n└── util.py\n```",
    ],
)
def test_a_drawn_tree_is_read_by_its_nesting(repo, drawing):
    files = {path: f"# {path}\n" for path in ("api/a.py", "api/util.py", "web/util.py", "web/b.py")}
    check(repo, files, {"api/util.py": None}, drawing)


def test_paths_in_examples_commands_and_imports(repo):
    before = {"shop/tax.py": "RATE = 2\n" * 9, "shop/a.py": "", "e2e/flows/one.ts": "one", "web/cart.ts": "c"}
    after = dict.fromkeys(before) | {"shop/a.py": "", "lib/vat.py": "RATE = 2\n" * 9}
    text = """\
One module for each topic, e.g. `shop/tax.py`. !! it was moved to lib/vat.py

```
from shop.tax import rate !! shop/tax
import { cart } from "@/web/cart" !! web/cart
playwright test e2e/flows !! e2e/flows
cat input/output shop/a.py
```

## Changelog

- Added `web/cart.ts`."""
    check(repo, before, after, text)


def test_names_that_survive_only_in_comments_documents_and_locks(repo):
    code = 'class CardVault:\n    def seal(self): ...\nos.getenv("PAY_HOST")\nroute("/api/refunds")\n'
    before = {"pay.py": code + "def fetch_rate(): ...\n", "app.yml": "retry_wait: 3\n"}
    after = {
        "pay.py": '"""Once CardVault."""\n# PAY_HOST\nurl = "http://a#b" + useMemo\n',
        "rates.py": "def fetch_rate(): ...\n",
        "app.yml": "",
        "uv.lock": "retry_wait",
        "docs/a.md": "/api/refunds",
    }
    text = """\
- Cards are kept by CardVault. !! CardVault is no longer in the code (it was in pay.py)
- Set `PAY_HOST`. !! PAY_HOST
- Tune `retry_wait`. !! retry_wait
- POST /api/refunds !! /api/refunds
- `pay.py` has `fetch_rate()`. !! it is in rates.py
- Call `fetch_rate()`, `useMemo` and `useEffect`.
- CardVault was replaced."""
    check(repo, before, after, text)


def test_signatures_and_values(repo):
    code = (
        "def charge(card, {}): ...\ndef void(card{}): ...\nMAX_RETRIES = {}\nport = {}\nidle_timeout = {}\n"
    )
    same = "BATCH_SIZE = 50\n"
    before = {"pay.py": code.format("cents", "", 3, 8010, 30000) + same + 'API_KEY = "first"\n'}
    after = {
        "pay.py": code.format("amount, unit", ", why=None", 5, 8020, 45000) + same + 'API_KEY = "next"\n'
    }
    text = """\
- `charge(card, cents)` !! charge now takes (card, amount, unit)
- `charge(card, ...)` and `void(card)`
- `MAX_RETRIES` is 3. !! MAX_RETRIES is now 5 in pay.py, not 3
- The idle timeout is 30 seconds. !! idle_timeout is now 45000
- Open http://localhost:8010 !! port 8010
- `BATCH_SIZE` (default: 20) !! BATCH_SIZE is 50
- `BATCH_SIZE` is 50, and there are 3 teams.
- `API_KEY` is `first`. !! first is no longer in the code"""
    check(repo, before, after, text)


def test_dependencies_and_their_versions(repo):
    before = {
        "package.json": package(dependencies={"next": "^14.1.0", "zustand": "^4", "zod": "^3.22.0"}),
        "package-lock.json": "{}",
        "pyproject.toml": '[project]\nrequires-python = ">=3.9"\n',
    }
    after = {
        "package.json": package(dependencies={"next": "^15.0.0", "zod": "^3.23.0", "redis": "^5.0.0"}),
        "package-lock.json": None,
        "pnpm-lock.yaml": "zustand: 4",
        "pyproject.toml": '[project]\nrequires-python = ">=3.11"\n',
    }
    text = """\
- Next.js 14 !! next is at 15.0.0 in package.json, not 14
- Python 3.9+ !! python is at 3.11
- State is kept in Zustand. !! zustand is no longer a dependency
- `npm ci` !! moved from npm to pnpm
- Zod 3, Next.js 14+, Python 3.12 and Redis 7; `npm install -g a`"""
    check(repo, before, after, text)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_counts_and_line_numbers(repo, newline):
    start = f"def start_the_server(): ...{newline}"
    before = {f"rules/{name}.py": name for name in "abc"} | {"app.py": start + "a = 1\n" * 99}
    after = {"rules/d.py": "d", "app.py": "a = 1\n" * 199 + start}
    text = """\
- `rules/` has 3 rules. !! rules/ now has 4 files, not 3
- `app.py` (~100 lines) !! now has 200 lines
- It starts at `app.py:1`. !! is now line 200
- Keep `app.py` under 100 lines."""
    check(repo, before, after, text)


def test_parts_that_were_taken_out_whole(repo):
    before = {f"telegram/{name}.py": "".join(f"telegram.{name}({n})\n" for n in range(4)) for name in "abc"}
    before |= {".husky/pre-commit": "test", "guidelines.py": "guidelines = 1"}
    text = """\
- Alerts go to Telegram. !! Telegram is no longer in the code
- Pre-commit hooks run the tests. !! no longer sets up git hooks
- Follow these guidelines."""
    check(repo, before, dict.fromkeys(before), text)


def test_a_line_that_was_reformatted_later_is_found_and_a_shallow_clone_claims_less(repo, make_repo):
    change(repo, {"pay.py": "def charge_card(): ...\n"}, {"pay.py": "x = 1\n"}, "* Call `charge_card()`\n")
    repo.write("AGENTS.md", "- Call `charge_card()`.\n")
    repo.commit()
    assert [(each.line, each.kind) for each in lint(repo)] == [(1, "symbol")]
    clone = make_repo("clone", init=False)
    repo.git("clone", "-q", "--depth=1", repo.path.as_uri(), str(clone.path))
    assert lint(clone) == []


def test_a_manifest_in_a_merge_conflict_has_lost_nothing(repo):
    change(
        repo, {"package.json": package(scripts={"dev": "a"})}, {"package.json": "<<<<<<<"}, "`npm run dev`"
    )
    assert lint(repo) == []


def test_what_sample_code_makes_for_itself_is_not_the_projects(repo):
    before = {"app.js": "const cartTotal = 1\nload('data/cart.csv')\n", "data/cart.csv": "a"}
    after = {"app.js": "load('data/cart.csv')\n", "data/cart.csv": None}
    check(repo, before, after, "```js\nconst cartTotal = load('data/cart.csv')\nshow(cartTotal)\n```")


def test_words_that_left_the_repository_or_the_place_that_a_line_speaks_of(repo):
    workflow = ".github/workflows/ci.yml"
    before = {
        ".swiftlint.yml": "rules: []\n",
        workflow: "- name: Build Docs\n  uses: acme/size-report\n",
        ".gitignore": "scratch-notes/\n",
        "utils/optimize/a.py": "a",
        "utils/b.py": "client.fetchAll()\n",
        ".claude/skills/fix-bug/SKILL.md": "Fix it.",
        ".claude/skills/tidy-up/SKILL.md": "Tidy it.",
    }
    after = dict.fromkeys(before) | {workflow: "", ".gitignore": "", "utils/b.py": "'scratch-notes tidy-up'"}
    del after[".claude/skills/fix-bug/SKILL.md"]
    text = """\
- SwiftLint checks the style. !! SwiftLint is no longer in the code (it was in .swiftlint.yml)
- Sizes come from `size-report`. !! size-report is no longer in the code
- Git keeps `scratch-notes` ignored. !! scratch-notes is no longer in .gitignore
- `utils/` has the helpers for optimization. !! utils/optimize no longer exists
- Build Docs before a release, and call the library's `fetchAll`.

## Skills

- **Fix Bug** fixes one.
- **Tidy Up** tidies. !! .claude/skills/tidy-up no longer exists"""
    check(repo, before, after, text)


def test_numbers_beside_a_name_or_in_a_named_file(repo):
    files = {
        "Package.swift": ".tvOS(.v{}),\n",
        "lint.yml": "version: v2.{}\n",
        "Dockerfile": "FROM python:3.{}\n",
    }
    before, after = ({path: text.format(n) for path, text in files.items()} for n in (11, 12))
    text = """\
- It needs tvOS 11+. !! tvOS is now 12 in Package.swift, not 11
- `lint.yml` runs the linter at v2.11. !! version is now 2.12 in lint.yml, not 2.11
- `lint.yml` is new in v2.11.
- Write for Python 3.11+, in 11 steps."""
    check(repo, before, after, text)


def test_counts_in_brackets_trees_and_words(repo):
    before = {f"cases/{kind}/{name}/a.go": "" for kind in ("views", "tables") for name in "abc"}
    after = {f"cases/views/{name}/a.go": name for name in "def"}
    text = """\
The project has 6 Go files. !! there are now 9 Go files, not 6

## Cases (`cases/`)

- `views/` (3) !! cases/views/ now has 6 folders, not 3
- `tables/` (3)
- `views/` has three cases. !! now has 6 folders, not 3
- `views/` has 3+ cases, which run in three phases.

```
cases/
├── tables/  # 3 tables
└── views/   # 3 views !! now has 6 folders, not 3
```"""
    check(repo, before, after, text)


def test_what_never_existed_and_is_plainly_the_projects_own(repo):
    files = {f"src/shop/{name}/a.py": "class HTTPCart: ...\n" for name in ("pay", "tax", "web")}
    files |= {"pyproject.toml": '[project]\nname = "shop"\n', "src/overlay/a.py": "", "config/a.go": "Store"}
    text = """\
- Use `HttpCart`. !! is it HTTPCart?
- Set `SHOP_REGION`. !! SHOP_REGION is nowhere in the code
- Ask `config.Service`. !! Service is not in config
- Call `shop.pay.refund`. !! refund is not in src/shop/pay
- Taxes are in `src/tax/`. !! src/tax/ does not exist
- `config.Store`, `os.path.join` and `String.trimLeft` are fine.
- `src/shop/`
  - `pay/`
  - `tax/`
  - `web/`
  - `overlay/` !! src/shop/overlay does not exist

```python
from shop.pay.a import HTTPCart, TaxFreeCart !! TaxFreeCart is nowhere in the code
from pathlib import PurePath
```"""
    check(repo, files, {"a.txt": ""}, text)


def test_a_dependency_that_is_now_declared_in_another_form_is_not_dropped(repo):
    before = {
        "go.mod": "require (\n\tgithub.com/spf13/viper v1.2.0\n\tgithub.com/spf13/cobra v1.2.0\n)\n",
        "build.gradle": "implementation 'com.squareup:okhttp:4.1'\n",
        "app.csproj": '<PackageReference Include="Serilog" Version="3.0" />\n',
        "requirements.in": "celery==5.0\n",
    }
    after = {
        "go.mod": "require (\n\tgithub.com/spf13/viper v1.2.0 // indirect\n)\n",
        "build.gradle": "implementation 'com.squareup:okhttp'\n",
        "app.csproj": '<PackageReference Include="Serilog" />\n',
        "requirements.in": "celery @ file:wheels/a.whl\n",
    }
    text = """\
- Settings are read with Viper.
- Commands are built with Cobra. !! cobra is no longer a dependency
- Requests go through OkHttp.
- Logs go through Serilog.
- Jobs run in Celery."""
    check(repo, before, after, text)


def test_a_word_that_only_folds_to_a_number_is_not_one(repo):
    check(
        repo, {"rules/a.py": "a"}, {"rules/b.py": "b"}, "- `rules/` has F\u0130VE rules, or \u017fix files."
    )
