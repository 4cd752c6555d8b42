import pytest

TOKEN = "ghp_" + "Zk3vQ9rT2mXc7LbN4wYh8JdF6sGa1PeU5oRi"


@pytest.fixture
def wrong(repo):
    """Gives the commands, one a line, about which the guard is mistaken."""
    guards = "guards: {ask: [secrets], except: [printenv CI_TOKEN, cat ci.tfvars]}"
    repo.write(
        ".stilltrue/contract.yaml", f"default: allow\n{guards}\npolicy:\n  read: {{deny: ['**/.env']}}\n"
    )
    repo.write(".env", "STRIPE=made-up\n")

    def mistakes(passing, asked):
        wanted = {
            line.strip(): text is asked for text in (passing, asked) for line in text.strip().split("\n")
        }
        verdicts = {each: repo.gate.check("shell", {"command": each}, dry_run=True) for each in wanted}
        return {
            command: verdict.reason
            for command, verdict in verdicts.items()
            if not (verdict.rule == "guards.secrets" if wanted[command] else verdict.decision == "allow")
        }

    return mistakes


def test_the_environment_and_secret_variables(wrong):
    passing = r"""
        env | grep ^GIT_
        env | sort | grep -E '^(PATH|APP_MODE)='
        env | wc -l
        env | grep -c KEY
        env | cut -d= -f1 | sort
        env | rg OPENAI | sed 's/=.*/=<set>/'
        env FOO=1 make
        printenv PATH
        printenv CI_TOKEN
        printenv API_KEY > /dev/null
        set -eu; export A=1
        ps aux; ps -ef; ps -o etime
        [ -n "$TOKEN" ] && echo "${#TOKEN} ${TOKEN:+set} $HOME" '$TOKEN'
        psql "$DATABASE_URL"
        echo "$TOKEN" | docker login --password-stdin
        jq --arg env prod '.env, $env, {env: 1}, "env"' a.json
        jq -n env.HOME
        docker inspect -f '{{.State.Status}}' web
        docker compose config --services
        source .env && npm test && echo "$HOME"
    """
    asked = r"""
        env
        env | grep -i key
        env | grep -v PATH
        env | grep AWS
        env | tee saved | wc -l
        env > saved
        timeout 5 env -u A
        bash -c 'printenv | sort'
        printenv API_KEY
        set
        export -p
        declare -x
        ps auxe
        echo "$DATABASE_URL"
        printf '%s' "${API_KEY:-none}" > saved
        echo "${TOKEN:+set}${TOKEN:-unset}"
        echo "$TOKEN" | base64
        cat <<< "$TOKEN"
        copy=$TOKEN; echo "$copy"
        set -x; psql "$DATABASE_URL"
        jq -n env
        jq -n '$ENV.API_KEY'
        awk 'BEGIN { print ENVIRON["TOKEN"] }'
        docker inspect web
        docker compose config
        docker exec web env
        docker exec web sh -c 'echo $DB_PASSWORD'
        source .env && echo "$STRIPE"
        set -x; source .env
    """
    assert wrong(passing, asked) == {}


def test_tools_that_print_credentials(wrong):
    passing = """
        gh auth status
        GH_TOKEN=$(gh auth token) make
        curl -H "Authorization: Bearer $(gcloud auth print-access-token)" localhost
        aws ecr get-login-password | docker login --password-stdin
        aws configure get region
        kubectl get secrets
        kubectl get pods -o yaml
        terraform output
        pass ls
    """
    asked = """
        gh auth token
        echo "$(gh auth token)"
        t=$(gh auth token); echo "$t"
        aws --profile p configure get aws_secret_access_key
        aws ssm get-parameter --name a --with-decryption
        gcloud auth print-access-token
        kubectl -n a get secret db -o jsonpath='{.data.password}' | base64 -d
        security find-generic-password -s a -w
        git credential fill
        vault kv get secret/db
        op read op://a/b/c
        pass show a
        terraform output -raw db
    """
    assert wrong(passing, asked) == {}


def test_files_that_may_hold_secrets_and_programs_that_are_given_denied_ones(repo, wrong):
    for name in (".npmrc", "node_modules/a/.npmrc", "ci.tfvars", ".env.example"):
        repo.write(name, f"//registry.example.com/:_authToken={TOKEN}\n")
    repo.write("web/.npmrc", "engine-strict=true\n")
    passing = """
        cat web/.npmrc .env.example src/secrets.py
        cat ci.tfvars
        wc -l .npmrc; ls -la .env
        grep registry web/.npmrc
        grep -r authToken node_modules
        cp .npmrc web/
        docker run --env-file .env image
        uv run --env-file=.env pytest
        dotenv -e .env -- make
        git add web
    """
    asked = """
        cat .npmrc
        cat < .npmrc
        cat prod.tfvars
        grep -r authToken .
        cp .npmrc notes
        some-viewer .env
        some-viewer --input=.env
        git add -A
        git add -f .env
        git add .npmrc
    """
    assert wrong(passing, asked) == {}
    reads = [repo.gate.check("read", {"path": path}).decision for path in (".npmrc", "web/.npmrc")]
    assert reads == ["ask", "allow"]
    repo.write(".gitignore", ".env\n.npmrc\n*.tfvars\n")
    assert wrong("git add -A\ngit add .", "git add -f .") == {}


def test_the_starter_denies_whole_kinds_and_leaves_their_templates(repo, starter):
    denied = """api/.env.production .dev.vars infra/terraform.tfstate.backup tls/privkey.pem ~/.zsh_history
        ~/.psql_history ~/.cargo/credentials.toml ~/Library/Keychains/login.keychain-db
        ~/.config/gh/hosts.yml"""
    readable = ".env.example .env.local.sample src/credentials.py docs/history.md"
    decisions = {path: starter(f"cat {path}").decision for path in f"{denied} {readable}".split()}
    assert decisions == dict.fromkeys(denied.split(), "deny") | dict.fromkeys(readable.split(), "allow")


def test_a_denied_file_may_be_used_in_ways_that_show_no_value(repo, starter, tmp_path):
    repo.write(".env", f"\ufeff# Local\r\nPORT=3000\r\nexport API_KEY='{TOKEN}'")
    repo.write(".env.local", 'KEY="first\nsecond"\n')
    repo.write(".env.dev", f"# {TOKEN}\n")
    repo.git("worktree", "add", str(tmp_path / "other"))
    wanted = {
        "allow": rf"""
            stat tls.key; wc -l .env; sha256sum .env; cmp -s .env .env.dev; diff -q .env .env.dev
            grep -q API_KEY .env && grep -c '^PORT=.' .env && grep -q '^KEY=' .env.local
            cut -d= -f1 .env; sed 's/=.*/=<set>/' .env; grep -o '^[A-Z_]*' .env
            source .env && echo $PORT
            cp .env {tmp_path.as_posix()}/other/
            cd {tmp_path.as_posix()}/other && cp {repo.path.as_posix()}/.env .env
            cat ~/.zshrc
        """,
        "ask": """
            export $(cat .env | xargs) && npm test
            sed -i s/3000/3001/ .env
            cp .env public/
            cp ~/.ssh/id_rsa .
        """,
        "deny": """
            cmp -l .env README.md
            sha256sum -c .env
            grep -q ghp_Z .env
            grep -q '^API_KEY=g' .env
            grep -q ^sec .env.local
            cut -d= -f2 .env
            cut -d= -f1 .env.local
            cut -d= -f1 .env.dev
            cut -d= -f1 tls.key
            sed 's/=.+//' .env
            awk -F= '/ghp/ {print $1}' .env
            cp .env notes
            export $(cat .env | xargs); cat .env
        """,
    }
    decisions = {line.strip(): each for each, text in wanted.items() for line in text.strip().split("\n")}
    assert {command: starter(command).decision for command in decisions} == decisions
    for name, count in ((".env", 3), (".env.local", 2)):
        offered = starter(f"cat {name}").safer.split("`")[1::2]
        assert [starter(each).decision for each in offered] == ["allow"] * count


def test_a_token_in_the_address_of_a_remote(repo, wrong):
    commands = "git remote -v\ngit config --list\ngit config remote.origin.url\ncat .git/config"
    repo.git("remote", "add", "origin", "ssh://git@example.com/a.git")
    assert wrong(commands, "env") == {}
    repo.git("remote", "set-url", "origin", f"https://{TOKEN}@example.com/a.git")
    assert wrong("git remote\ngit config user.name", commands) == {}
