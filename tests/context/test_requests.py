import pytest

from stilltrue.context.requests import of_prompt


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("commit this and open a PR", "commit push"),
        ("How do I run the tests?", "test"),
        ("please run `uv run pytest -q`", "test"),
        ("mise run lint is showing errors", "lint"),
        ("cut a release", "release"),
        ("Get 2.1.0 ready to ship.", "release"),
        ("bump lodash", "dependency"),
        ("bump the timeout", ""),
        ("add a migration", "migration"),
        ("now add tests", "new-test"),
        ("add a flag to the tests", "add-option"),
        ("Add a deprecated= parameter to Option", "add-parameter"),
        ("add `--json` to the list command", "add-option"),
        ("Add an Azure storage backend for exports", "add-backend"),
        ("the option is ignored", ""),
        ("how do I verify this", "verify"),
        ("make sure it passes", "verify"),
        ("make sure that CI is green", "verify"),
        ("verify the signature", ""),
        ("make sure to pass the token", ""),
        ("push notifications arrive twice", ""),
        ("release the lock sooner", ""),
        ("fix the commit parser, and do not commit", ""),
        ("why this?\n```\nrun the tests\n```\n    commit it", ""),
        ("", ""),
    ],
)
def test_only_a_request_is_an_occasion(prompt, expected):
    assert of_prompt(prompt) == expected.split()
