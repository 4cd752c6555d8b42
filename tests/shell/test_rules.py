"""Rules against runs."""

import pytest

from stilltrue.errors import InputError
from stilltrue.shell import Run, allows, check_rule, effects, match
from stilltrue.shell.records import ANYTHING


def run_of(command: str) -> Run:
    return effects(command, "/project").runs[0]


@pytest.mark.parametrize(
    ("rule", "command", "verdict"),
    [
        ("rm -rf", "rm x -fR", "yes"),
        ("rm -rf", "rm --recursive -v --force x", "yes"),
        ("rm -rf", "rm --rec --f x", "yes"),
        ("rm -rf", "rm -rf $X", "yes"),
        ("rm -rf", "rm $FLAGS x", "maybe"),
        ("rm -rf", "rm -r? x", "maybe"),
        ("rm -rf", "rm -r x", "no"),
        ("rm -rf", "rm -- -rf $X", "no"),
        ("rm -rf", 'rm "build/$name" *.pyc', "no"),
        ("rm -rf src", "rm -rf ./src/", "yes"),
        ("rm -rf src", "rm -rf s*", "maybe"),
        ("git push --force", "git -C a -c b=c --no-pager push origin -uf", "yes"),
        ("git push --force", "git push origin +main", "yes"),
        ("git push --force", "git push $X", "maybe"),
        ("git push --force", "git $X", "maybe"),
        ("git push --force", "git pus? --force", "maybe"),
        ("git push --force", "git push -o --force", "no"),
        ("git push --force", "git push --force-with-lease", "no"),
        ("git push --force", "git diff $X", "no"),
        ("git push --delete", "git push origin :main", "yes"),
        ("git push", "git -C push status", "no"),
        ("git push", "git -C $X status", "maybe"),
        ("git commit --no-verify", "git commit -anm text", "yes"),
        ("git commit --no-verify", 'git commit -m "$TEXT"', "no"),
        ("git commit --no-verify", "git commit -m $TEXT", "maybe"),
        ("git --no-verify", "git commit -n", "yes"),
        ("git -c a=b", "git -c a=b log", "yes"),
        ("git branch -D", "git branch --delete --force a", "yes"),
        ("git branch --delete --force", "git branch -D a", "yes"),
        ("curl -X POST", "curl --request=POST a", "yes"),
        ("curl -X POST", "curl -XGET a", "no"),
        ("kubectl delete", "kubectl -n prod delete pod a", "yes"),
        ("docker rm -f", "docker --context a rm --force b", "yes"),
        ("npm install -g", "npm i --global a", "yes"),
        ("find -delete", "find . -depth -ls -type d", "no"),
        ("find -delete", "find . -name a -delete", "yes"),
        ("tool destroy", "tool --region a destroy", "maybe"),
        ("tool destroy", "tool plan destroy", "no"),
    ],
)
def test_ask_and_deny_rules_match_any_spelling(rule: str, command: str, verdict: str) -> None:
    assert match(rule, run_of(command)) == verdict


@pytest.mark.parametrize(
    ("rule", "command", "allowed"),
    [
        ("git status", "git -C src status -s", True),
        ("git status", "git $X status", False),
        ("git status", "git -C $X status", False),
        ("git status", "git stash", False),
        ("git -C docs status", "git status", False),
        ("git push --dry-run", "git push origin -n", True),
        ("git push --dry-run", "git push -o --dry-run", False),
        ("git push --dry-run", "git push --dry-run --no-dry-run", False),
        ("kubectl get", "kubectl -n prod get pods", True),
        ("tool status", "tool --name status destroy", False),
        ("tool -n", "tool -oname", False),
        ("tool --dry-run", "tool --dry-run=false", False),
        ("python -m pytest", "python -m pytest -q", True),
        ("python -m pytest", "python pytest -m", False),
        ("./gradlew test", "./gradlew test", True),
        ("./gradlew test", "/tmp/gradlew test", False),
        ("./gradlew test", "PATH=/tmp ./gradlew test", False),
        (".venv/bin/pytest", "./.venv/bin/pytest -q", True),
        (".venv/bin/pytest", "pytest", False),
        ("pytest", ".venv/bin/pytest", False),
    ],
)
def test_allow_rules_need_certainty(rule: str, command: str, allowed: bool) -> None:
    assert allows(rule, run_of(command)) is allowed


def test_a_run_made_by_hand_is_matched_with_caution() -> None:
    assert match("rm -rf", Run("rm", (None,), "/", "", True, "", "", (ANYTHING,))) == "maybe"


@pytest.mark.parametrize(
    "rule",
    ["", " ", "a; b", "a | b", "a &", "a > b", "A=1 b", "a $B", "a 'b", "(a)", "a {b,c}", "a # b"],
)
def test_a_rule_is_one_simple_command(rule: str) -> None:
    with pytest.raises(InputError, match="one simple command"):
        check_rule(rule)


@pytest.mark.parametrize("rule", ["ls", "git push --force", "./gradlew test", "echo 'a b'", "rm -rf /*", "["])
def test_literal_words_make_a_rule(rule: str) -> None:
    check_rule(rule)


@pytest.mark.parametrize("command", ["ls | ! ls", "{ }", "in a", "if ls; then fi"])
def test_a_syntax_error_leaves_nothing_for_a_rule_to_allow(command: str) -> None:
    assert effects(command, "/project").unknown
