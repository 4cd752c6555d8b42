from contextlib import closing

import pytest

from stilltrue.citations import Citations
from stilltrue.git import Checkout
from stilltrue.instructions.lint import findings

CODE = "from lib import use_memo\n\n\ndef charge_card(card):\n    return use_memo(card)\n"
RULE = "- Never call the ledger twice for one order.\n"


def check(repo):
    checkout = Checkout.find(str(repo.path))
    with closing(Citations(checkout)) as citations:
        return findings(checkout, citations)


def places(repo):
    return [(each.path, each.line, each.kind) for each in check(repo)]


@pytest.fixture
def shop(repo):
    repo.write("src/pay.py", CODE)
    repo.write("src/web/app.ts", "open('src/state.json')\n")
    repo.write(".gitignore", "cache/\n")
    return repo


@pytest.mark.parametrize(
    "text",
    [
        "See `src/legacy/billing.py`.",
        "Billing lives in `billing/core.py`.",
        "- src/billing.py: invoices",
        "Read [the guide](docs/guide.md#top).",
        "Run `python src/seed.py --all`.",
        "@docs/guide.md",
        "Handlers live in `src/api/**/*.py`.",
    ],
)
def test_a_path_that_never_existed_is_reported(shop, text):
    shop.write("CLAUDE.md", f"# Notes\n\n{text}\n")
    assert places(shop) == [("CLAUDE.md", 3, "path")]


@pytest.mark.parametrize(
    "text",
    [
        "See `src/pay.py:3`, `pay.py`, `web/app.ts`, `./src/web/`, `src/web/app` and `web/app.js`.",
        "See `src/cache/index.json` and `src/state.json`.",
        "- `src/api/`: handlers",
        "Create `src/refund.py` for refunds.",
        "One file for each, e.g. `src/refund.py`.",
        "Never import `src/refund.py`.",
        "`src/refund.py` was removed.",
        "See `src/<name>.py`, `src/my_feature.py` and `src/**/*.py`.",
        "Import `lodash/fp.js`, serve `application/json` at `/api/users`, and read `~/.config/a.toml`.",
        "## Examples\n\n- `src/refund.py`",
        "Add these:\n\n- `src/refund.py`",
        "```python\nopen('src/refund.py')\n```",
        "Сначала создайте новый файл `src/refund.py`.",
        "See [the wiki](../../wiki/Home.md).",
    ],
)
def test_what_does_not_claim_a_missing_file_is_left_alone(shop, text):
    shop.write("AGENTS.md", text)
    assert check(shop) == []


def test_history_proves_what_wording_cannot(shop):
    shop.write("tools/seed.py", "")
    shop.write(
        "AGENTS.md", "Add rows to `seed.py`.\n\nPut scripts in `tools/`.\n\n```\nmake tools/seed.py\n```\n"
    )
    shop.commit()
    shop.git("rm", "-q", "tools/seed.py")
    assert [each.line for each in check(shop)] == [1, 3, 6]
    shop.commit()
    assert [each.line for each in check(shop)] == [1, 3, 6]


def test_a_moved_file_is_pointed_to_also_in_a_shallow_clone(shop, make_repo):
    shop.write("AGENTS.md", "See `src/pay.py`.\n")
    shop.commit()
    shop.git("mv", "src/pay.py", "src/web/pay.py")
    shop.commit()
    clone = make_repo("clone", init=False)
    shop.git("clone", "-q", "--depth=1", shop.path.as_uri(), str(clone.path))
    assert check(shop)[0].message.startswith("src/pay.py no longer exists")
    assert [each.message for each in check(clone)] == ["src/pay.py does not exist; is it now src/web/pay.py?"]


def test_a_sparse_checkout_has_lost_nothing(shop):
    shop.write("AGENTS.md", "See `charge_card()` in `src/pay.py`.\n")
    shop.write(".claude/rules/a.md", "---\npaths: src/**\n---\nHi")
    shop.commit()
    shop.git("sparse-checkout", "set", ".claude")
    assert check(shop) == []


def test_nested_files_count_from_their_folder_and_links_are_reported_once(shop):
    shop.write("src/AGENTS.md", "See [it](pay.py), `../.gitignore` and `web/gone.ts`.\n")
    (shop.path / "src/CLAUDE.md").symlink_to("AGENTS.md")
    shop.write("tests/fixtures/AGENTS.md", "See `src/gone.py`.\n")
    assert [(each.path, each.message) for each in check(shop)] == [
        ("src/AGENTS.md", "web/gone.ts does not exist")
    ]


def test_a_skill_answers_for_its_own_files_only(shop):
    shop.write(".agents/skills/a/SKILL.md", "---\nname: a\n---\nSee `src/app.py`.\n\nRun `scripts/tag.py`.\n")
    shop.write(".agents/skills/a/scripts/a.py", "")
    assert places(shop) == [(".agents/skills/a/SKILL.md", 6, "path")]


def test_a_symbol_that_the_code_has_lost_is_reported_but_not_a_librarys(shop):
    shop.write("AGENTS.md", "Call `charge_card()`.\nWrap it in `use_memo`.\nThen `JSON.stringify()`.\n")
    shop.commit()
    assert check(shop) == []
    shop.write("src/pay.py", "def bill_card(card): ...\n")
    shop.write("CHANGELOG.md", "Renamed charge_card.\n")
    shop.commit()
    (found,) = check(shop)
    assert (found.line, found.kind) == (1, "symbol")
    assert "src/pay.py" in found.message


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("AGENTS.md", "Functions: `snake_case` - `charge_card`."),
        ("AGENTS.md", "Record it in `src/pay.py`."),
        ("AGENTS.md", "The work has been based on `src/pay.py`."),
        ("AGENTS.md", "Specs live in `specs/`, as `specs/<name>.md`."),
        ("AGENTS.md", "Reports arrive in `specs/`."),
        ("AGENTS.md", "Call the `charge_card` tool."),
        (".agents/skills/lib/SKILL.md", "The library calls `charge_card`."),
    ],
)
def test_what_is_gone_may_still_be_rightly_named(shop, path, text):
    shop.write(path, text)
    shop.write("specs/one.md", "")
    shop.commit()
    shop.git("rm", "-q", "src/pay.py", "specs/one.md")
    assert check(shop) == []


def test_a_symbol_said_to_be_in_a_file_needs_no_history(shop):
    shop.write(
        "AGENTS.md", "Use `refund_card()` in `src/pay.py`.\nUse `pay.py::void`.\nUse `pay.py::charge_card`."
    )
    assert places(shop) == [("AGENTS.md", 1, "symbol"), ("AGENTS.md", 2, "symbol")]


@pytest.mark.parametrize(
    ("globs", "lines"),
    [
        ("lib/**", [2]),
        ("*.rs, *.go", [2]),
        ("\n  - src/**\n  - lib/**/*.py", [4]),
        ("**/*.ts, **/*.tsx, src/**/*.jsx", []),
        ("pay.py", []),
        ("cache/**", []),
        ("src/**/*.@(ts|js)", []),
    ],
)
def test_globs_that_match_nothing(shop, globs, lines):
    shop.write(".cursor/rules/a.mdc", f"---\nglobs: {globs}\n---\nHi\n")
    assert places(shop) == [(".cursor/rules/a.mdc", line, "glob") for line in lines]


def test_repeated_rules_are_one_finding_for_each_pair_of_files(shop):
    shop.write("AGENTS.md", f"# A\n{RULE}- Amounts are always kept in whole cents.\n- Be brief.\n")
    shop.write("CLAUDE.md", "1. **Never** call the ledger twice\n   for one order\n\n* Be brief.\n")
    shop.write("GEMINI.md", (shop.path / "AGENTS.md").read_text())
    assert places(shop) == [("CLAUDE.md", 1, "duplicate"), ("GEMINI.md", 2, "duplicate")]
    assert "AGENTS.md:2, and that file also has line 3" in check(shop)[1].message


def test_a_shared_label_is_not_a_repeated_rule(shop):
    for path in ("AGENTS.md", "CLAUDE.md"):
        shop.write(path, "- text and non-text contrast\n- `src/web/app.ts`\n")
    assert check(shop) == []


def test_files_that_never_meet_may_repeat_a_rule(shop):
    shop.write("a/AGENTS.md", RULE)
    shop.write("b/AGENTS.md", RULE)
    shop.write("b/AGENTS.override.md", RULE)
    shop.write("a/CLAUDE.md", f"<!-- Generated by a script -->\n{RULE}")
    shop.write(".claude/rules/py.md", f"---\npaths: '*.py'\n---\n{RULE}")
    shop.write(".claude/rules/ts.md", f"---\npaths: '*.ts'\n---\n{RULE}")
    assert check(shop) == []


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Line length: 88", "Keep the **maximum line length** at 120."),
        ("Use 2 spaces for indentation.", "Indent with tabs."),
        ("Use single quotes.", "Prefer double quotes."),
        ("Use pnpm, not npm.", "Package manager: yarn"),
        ("We run Python 3.11.", "Python version: 3.12"),
        ("Coverage must be at least 80%.", "Keep a minimum of 90% test coverage."),
        ("`MAX_RETRIES = 3`", "- Max retries: 5"),
        ("The request timeout is 30 seconds.", "Request timeout: 60s"),
    ],
)
def test_a_setting_with_two_values_is_reported(shop, one, other):
    shop.write("AGENTS.md", one)
    shop.write("CLAUDE.md", other)
    shop.write("GEMINI.md", f"As ever.\n{one}")
    assert places(shop) == [("CLAUDE.md", 1, "setting")]
    assert check(shop)[0].message.endswith("at AGENTS.md:1")


@pytest.mark.parametrize(
    ("one", "path", "other"),
    [
        ("Line length: 88", "src/AGENTS.md", "Line length: 120"),
        ("## Python\nLine length: 88", "CLAUDE.md", "Line length: 120 in Markdown"),
        ("Python 3.11", "CLAUDE.md", "Python 3.11.4"),
        ("Python 3.9+", "CLAUDE.md", "Python 3.12"),
        ("Timeout: 60 s", "CLAUDE.md", "Timeout: 1 minute"),
        ("Use single quotes.", "CLAUDE.md", "Never use double quotes."),
    ],
)
def test_values_that_can_both_hold_are_no_conflict(shop, one, path, other):
    shop.write("AGENTS.md", one)
    shop.write(path, other)
    assert check(shop) == []


def test_only_what_is_always_loaded_can_be_too_large(shop):
    for path in ("AGENTS.md", "src/AGENTS.md", ".claude/skills/a/SKILL.md"):
        shop.write(path, f"{path.count('/')} " * 20_000)
    assert places(shop) == [("AGENTS.md", 1, "size")]


def test_a_comment_silences_its_line_the_next_or_the_file(shop):
    quiet = "<!-- stilltrue: ignore -->"
    shop.write(
        "AGENTS.md", f"See `src/a1.py`. {quiet}\n\n{quiet}\n\nSee `src/a2.py`.\nSee `src/a3.py`, `{quiet}`."
    )
    shop.write("CLAUDE.md", "See `src/a4.py`.\n\n<!-- stilltrue: ignore-file -->\n")
    shop.write(".cursor/rules/a.mdc", "---\n# stilltrue: ignore\nglobs: lib/**\n---\nHi\n")
    assert places(shop) == [("AGENTS.md", 6, "path")]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_lines_are_right_in_a_file_from_windows(shop, encoding):
    text = "---\r\napplyTo: '**'\r\n---\r\nSee `src\\pay.py`.\r\nSee `src\\gone.py`.\r\n"
    shop.write(".github/instructions/a.instructions.md", text.encode(encoding))
    shop.commit()
    assert [each.line for each in check(shop)] == [5]
