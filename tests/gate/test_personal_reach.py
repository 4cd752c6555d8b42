"""Lasting approvals of commands that reach another machine. No command here is run."""

import pytest

from stilltrue import InputError


@pytest.fixture
def always(repo, starter):
    """Returns a function that answers "always", and gives the new rules or else why there are none."""

    def approve(command):
        request = repo.gate.check("shell", {"command": command}).request
        try:
            rules = repo.gate.approve(request, always=True).lasting
        except InputError as error:
            return str(error)
        return [each.value for each in rules]

    return approve


def passing(starter, commands):
    return [each for each in commands if starter(each).decision == "allow"]


def test_a_rule_for_pushes_covers_only_feature_branches_on_that_remote(repo, starter, always):
    repo.git("remote", "add", "origin", "../origin.git")
    repo.git("remote", "add", "live", "../live.git")
    repo.git("tag", "milestone")
    repo.gate.accept()
    assert "default branch, main" in always("git push") and "policy.shell.allow" in always("git push")
    assert always("git push -u origin topic") == ["git push origin (feature branches)"]
    assert passing(starter, ["git push", "git push origin HEAD"]) == []
    assert passing(starter, ["git push origin $(git branch --show-current)"]) == []
    repo.git("switch", "-c", "topic")
    covered = [
        "git add -A && git commit -m a && git push 2>&1 | tail -1",
        "git -C . push -u origin HEAD",
        "git checkout -b other && git push origin other",
        "git push origin HEAD:refs/heads/other",
        'git push -u origin "$(git branch --show-current)"',
    ]
    assert passing(starter, covered) == covered
    targets = """origin main; origin HEAD:main; origin topic:heads/main; origin topic main; origin milestone;
        origin v1.2.0; --tags; --all; --follow-tags; live topic; ../a.git topic; origin production; origin :;
        origin "$b"; origin HEAD:refs/tags/a; -o merge_request.auto_merge; origin :topic"""
    others = [
        *(f"git push {each.strip()}" for each in targets.split(";")),
        *(
            "git checkout main && git push",
            "gh pr checkout 1 && git push",
            "./sync.sh && git push origin HEAD",
        ),
        *("git tag a && git push origin a", "git -C .. push", "git submodule foreach git push origin topic"),
    ]
    repo.write("Makefile", "sync:\n\tgit checkout main\n\tgit push\n")
    assert passing(starter, [*others, "make sync"]) == []
    repo.git("config", "push.default", "upstream")
    repo.git("config", "branch.topic.merge", "refs/heads/main")
    assert passing(starter, ["git push", "git push origin topic"]) == []


def test_a_request_to_push_is_for_the_branch_that_it_was_made_on(repo, starter, always):
    repo.git("remote", "add", "origin", "../origin.git")
    repo.gate.accept()
    repo.git("switch", "-c", "topic")
    approved = repo.gate.approve(repo.gate.check("shell", {"command": "git push"}).request)
    assert approved.detail == "this worktree is on topic"
    repo.git("switch", "main")
    assert "default branch" in always("git push")
    repo.git("switch", "-c", "other")
    assert always("git push") == ["git push origin (feature branches)"]


def test_a_title_or_a_message_is_no_part_of_a_rule(always):
    assert always("gh pr create -t 'remove dead code' --body='deploy it later'") == ["gh pr create"]
    assert always("tool query --sql 'drop it all'") == ["tool query ... drop"]


def test_a_rule_for_a_host_or_a_container_covers_looking_and_names_the_rest(starter, always):
    looks = "(status, logs and listings)"
    expected = {
        "ssh me@box 'systemctl status app | head'": [f"ssh me@box {looks}"],
        "ssh me@box 'cat /etc/app.conf'": ["ssh me@box (reading /etc/app.conf)"],
        "ssh me@box 'cd /srv/app && git pull'": ["ssh me@box git pull (in /srv/app)"],
        """ssh me@box 'sudo -u postgres psql -c "select 1"'""": ["ssh me@box sudo psql"],
        "docker compose exec -T web pytest -k a": ["docker compose exec web pytest"],
        "docker compose run --rm web bundle exec rspec a": [
            f"docker compose run web {each}" for each in ("bundle exec rspec", "rspec")
        ],
        "docker exec -it web ls /app": [f"docker exec web {looks}"],
        "kubectl -n dev exec api -- ps aux": [f"kubectl -n dev exec api {looks}"],
    }
    assert {command: always(command) for command in expected} == expected
    covered = [
        "ssh -o ConnectTimeout=5 me@box 'df -h; tail -n 9 /var/log/app/*.log'",
        "ssh me@box grep -n port /etc/app.conf",
        """ssh me@box 'sudo psql -c "select 2"'""",
        "docker exec web sh -c 'ls | wc -l'",
    ]
    assert passing(starter, covered) == covered
    never = """cat .env ^ cat /root/.ssh/id_rsa ^ sudo cat /etc/shadow ^ grep -r KEY /srv ^ rm /srv/a ^ env
        ^ find /srv -delete ^ echo $TOKEN ^ cat /srv/a.key ^ git reset --hard ^ docker rm db ^ ./deploy.sh
        ^ sudo psql -c "drop table a" ^ cat /proc/1/environ ^ python3 -c 1 ^ ps e ^ sed -i s/a/b/ c
        ^ ls > a ^ bash ^ cat /etc/*
        ^ journalctl --vacuum-time=1s ^ docker inspect db ^ truncate -s0 /var/log/a.log ^ gh auth token"""
    never = [f"ssh me@box '{each.strip()}'" for each in never.split("^")]
    never += ["ssh me@box", "ssh -L 1:a:2 me@box ls", "ssh -o ProxyCommand=a me@box ls", 'ssh me@box "$a"']
    never += [f"docker compose run {each}" for each in ("web", "-v /:/a web ls", "--entrypoint a web ls")]
    assert [each for each in never if "no safe rule" not in always(each)] == []
    others = ["ssh other ls", "ssh -p 2 me@box ls", "ssh me@box cat /etc/b.conf", "kubectl exec api -- ps"]
    assert passing(starter, [*others, "ssh me@box git pull", "docker exec web rm a"]) == []


def test_a_change_through_the_api_gets_its_method_and_path_or_its_mutation(starter, always):
    reply = "gh api repos/a/b/pulls/{}/comments -f body=Done"
    mutation = """gh api graphql -f query='mutation {{ {}(input: {{id: "1"}}) {{ clientMutationId }} }}'"""
    assert always(reply.format(1)) == ["gh api POST repos/a/b/pulls/ID/comments"]
    assert always(mutation.format("resolveReviewThread")) == ["gh api graphql resolveReviewThread"]
    assert always("gh api repos/a/b/pulls/1/reviews -f event=COMMENT")[0].endswith("/reviews event=COMMENT")
    others = [
        *(
            reply.format(2).replace("a/b", "a/c"),
            reply.format(2) + " -X DELETE",
            reply.format(2) + " -F a=@b",
        ),
        *(mutation.format("mergePullRequest"), "gh api -X PUT repos/a/b/pulls/1/merge"),
        "gh api repos/a/b/pulls/1/reviews -f event=APPROVE",
    ]
    assert passing(starter, [reply.format(2), *others]) == [reply.format(2)]


def test_a_known_library_path_is_part_of_the_rule_and_hides_no_other_doubt(starter, always):
    assert always("PYTHONPATH=~/lib python3 -m tool show 1") == ["PYTHONPATH=~/lib python3 -m tool show"]
    assert always("PYTHONPATH=~/lib git log") == ["PYTHONPATH=~/lib git log"]
    covered = ['export PYTHONPATH="$HOME/lib:$PYTHONPATH"; python3 -m tool show 2 | tail; echo done']
    settings = (
        "PYTHONPATH=~/other",
        "PYTHONPATH=$a",
        "PYTHONPATH=~/lib LD_PRELOAD=a",
        "PYTHONPATH=~/lib RUBYLIB=/a",
    )
    others = [f"{each} python3 -m tool show" for each in settings]
    others += ["PYTHONPATH=~/lib git -c core.pager=a log", "PYTHONPATH=~/lib python3 -c 1"]
    assert passing(starter, covered + others) == covered
    assert starter("BASH_ENV=/a tool").rule == "not understood"


def test_a_rule_for_a_client_in_a_container_covers_no_other_server(repo, starter, always):
    repo.gate.accept()
    always("docker exec db psql -c 'select 1'")
    commands = [f"docker exec -e {each} db psql -l" for each in ("PGUSER=app", "PGHOST=db.example.com")]
    assert passing(starter, commands) == commands[:1]
