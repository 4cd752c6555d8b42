from stilltrue.gate import risky_names


def test_names_that_tell_of_something_irreversible_or_outward():
    risky = """deploy deploy-prod deploy:test docs:deploy build-and-deploy test_and_publish publishToSonatype
        release release:patch destroy db:drop db:migrate:reset flywayClean reset_db flush ecto.drop
        migrate:fresh docker-push tf-apply migrate:prod :app:publish"""
    assert [name for name in risky.split() if not risky_names.risk(name)] == []


def test_names_that_only_build_test_or_look():
    harmless = """clean build:release assembleRelease test:deploy release-notes deploy:dry-run db:migrate
        publishToMavenLocal pre-push prepublishOnly db:test:reset drag-drop cache:flush build:prod dropdown"""
    assert [name for name in harmless.split() if risky_names.risk(name)] == []
    assert not risky_names.risk("deploy", ["--help"])
    assert not risky_names.risk("deploy", ["prod", "--dry-run"])
    assert risky_names.risk("deploy", ["-h", "example.com"])


def test_a_script_goes_by_its_file_or_else_its_folder():
    for path in ("scripts/deploy.sh", "cmd/deploy/main.go", "./cmd/publish/", "deploy_test.sh"):
        assert risky_names.risk_of_script(path), path
    for path in ("test_deploy.py", "deploy.test.ts", "deploy_test.go", "tests/deploy.sh", "deploy/render.py"):
        assert not risky_names.risk_of_script(path), path
