"""Rules with wildcards."""

import pytest

from stilltrue.errors import InputError
from stilltrue.shell import allows, check_rule, effects, match


def run_of(command):
    return effects(command, "/project").runs[0]


@pytest.mark.parametrize(
    ("rule", "command", "verdict"),
    [
        ("npm run deploy*", "npm run deploy", "yes"),
        ("npm run deploy*", "npm --silent run-script deploy:prod", "yes"),
        ("npm run deploy*", 'npm run "deploy:$STAGE"', "yes"),
        ("npm run deploy*", 'npm run "$TASK"', "maybe"),
        ("npm run deploy*", 'npm run "test:$PART"', "no"),
        ("npm run deploy*", "npm run predeploy", "no"),
        ("make *deploy*", "make test predeploy", "yes"),
        ("make deploy*", "make de*", "maybe"),
        ("deploy*", "./scripts/Deploy-prod.sh", "yes"),
        ("deploy*", "cat deploy.sh", "no"),
        ("kubectl --context prod*", "kubectl get pods --context=production", "yes"),
        ("kubectl --context=prod*", "kubectl --context prod-eu get pods", "yes"),
        ("kubectl --context prod*", "kubectl --context staging get pods", "no"),
        ("aws * delete-*", "aws s3api delete-bucket", "yes"),
        ("rm -rf /*", "rm -rf /tmp/a", "no"),
        ("rm -rf /*", "rm -rf /*", "yes"),
        ("echo 'a*'", "echo ab", "no"),
    ],
)
def test_a_rule_that_restricts(rule, command, verdict):
    check_rule(rule)
    assert match(rule, run_of(command)) == verdict


@pytest.mark.parametrize(
    ("rule", "command", "is_allowed"),
    [
        ("npm run test*", "npm run test:unit -- -x", True),
        ("npm run test*", "npm --silent run test:unit", True),
        ("npm run test*", "npm run deploy", False),
        ("npm run test*", 'npm run "test$X"', False),
        ("npm run test*", "npm run", False),
        ("tool *.md", "tool --config=a.md", False),
        ("tool docs/*", "tool docs/../../a", False),
        ("./scripts/check-*", "scripts/check-types.sh", True),
        ("./scripts/check-*", "/elsewhere/check-types.sh", False),
        ("check-*", "./check-types.sh", False),
        ("kubectl get --context dev*", "kubectl get pods --context=dev-1", True),
        ("kubectl get --context dev*", "kubectl get pods --context=prod", False),
    ],
)
def test_a_rule_that_allows(rule, command, is_allowed):
    assert allows(rule, run_of(command)) is is_allowed


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("rm *", "adds nothing"),
        ("* deploy", "names no program"),
        ("git push --force*", "option's name"),
        ("./*/deploy", "program's folder"),
    ],
)
def test_a_wildcard_that_could_not_work_is_refused(rule, cause):
    with pytest.raises(InputError, match=cause):
        check_rule(rule)
