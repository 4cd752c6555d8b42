import json

from stilltrue.gate.contract import starter

FILE = ".stilltrue/contract.yaml"
# Each line that ends with a comment must be reported, for a reason that has the comment's words.
CONTRACT = """default: ask
guards:
  ask: [publishing, lost-work, secrets]
  except: [cargo publish]
policy:
  shell:
    allow:
      - git push origin # 'git push' under policy.shell.ask
      - git
      - npm run ship:* # 'npm run ship*'
      - npm run s*
      - sudo apt # 'sudo'
      - uv run pytest
      - timeout 60 gadget # allow `gadget`
      - timeout
      - npm publish # the guard publishing
      - cargo publish
      - git reset --hard
      - env
      - stilltrue gate approve # only a person
    ask:
      - git push
      - git push -f origin # 'git push --force'
      - npm run deploy # has `deploy:prod`
      - npm run release
      - npm run absent
      - nohup gadget
    deny:
      - git push --force
      - npm run ship*
      - sudo
      - sudo rm -rf
      - while true # keyword
  write:
    allow:
      - "**"
      - secrets/*.txt # 'secrets'
      - "{secrets,src}/a"
      - .git/hooks # only a person
      - .claude
      - "*.lock"
    deny: [secrets, "src/*.lock"]
  fetch:
    allow:
      - https://a.example.com/docs # '*.example.com'
      - example.com
      - example.org
    deny: ["*.example.com", "example.org/admin", "example.com:8080"]
  "tracker.delete_*": deny
  tracker.delete_issue: allow # is set to deny
  pay:
    args:
      vendor:
        allow:
          - Acme # 'acme'
        deny: [acme]
roles:
  Reviewer:
    policy:
      read: deny
      shell: {deny: [git]}
  unused: {default: deny} # no agent has this role
agents:
  nightly:
    role: reviewer
    policy:
      read:
        allow: [src] # is set to deny
"""


def test_each_rule_that_can_never_apply_is_reported_with_its_line_and_no_other(repo, cli):
    repo.write("package.json", json.dumps({"scripts": {"deploy:prod": "x", "release:notes": "x"}}))
    repo.write("web/package.json", json.dumps({"scripts": {"release": "x"}}))
    repo.write(FILE, CONTRACT)
    lines = enumerate(CONTRACT.split("\n"), 1)
    expected = {number: line.partition(" # ")[2] for number, line in lines if " # " in line}
    found = {each.line: each.why for each in repo.gate.idle_rules()}
    assert found.keys() == expected.keys()
    assert {line: why for line, why in found.items() if expected[line] not in why} == {}


def test_they_are_shown_and_stop_nothing(repo, cli):
    repo.write(FILE, "default: allow\nguards: {except: [ls]}\n")
    message = "line 2: 'ls' can never apply, as no guard is named"
    for command in ("test", "accept"):
        done = cli("gate", command)
        assert done.status == 0 and message in done.out
    assert message in cli("doctor").out
    assert repo.gate.check("shell", {"command": "ls"}).decision == "allow"


def test_the_starter_has_none(repo):
    repo.write("package.json", json.dumps({"scripts": {"deploy:prod": "x", "release:notes": "x"}}))
    repo.write("Makefile", "deploy-docs:\n\ttrue\npublish-docs:\n\ttrue\n")
    repo.write(FILE, starter.text())
    assert repo.gate.idle_rules() == []
