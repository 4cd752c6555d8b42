"""A write to some of the files below a folder is judged by the files that it takes."""


def test_protected_paths_and_the_write_lists_heed_the_selection(repo, under):
    decide = under("default: allow\npolicy: {write: {deny: [secrets, '**/*.sum'], default: allow}}")
    for name in ("a.pyc", "secrets/a.txt", "src/go.sum", "copy/.stilltrue/config.yaml"):
        repo.write(name, "x")
    table = {
        "find . -name '*.pyc' -delete": "allow",
        "find . -name __pycache__ -type d -exec chmod -R u+w {} +": "allow",
        "git ls-files '*.py' | xargs sed -i s/a/b/": "allow",
        "grep -rl --include='*.yaml' old_name . | xargs sed -i s/a/b/": "allow",
        "grep -rl --include='*.yaml' policy . | xargs sed -i s/a/b/": "ask",
        "find . -name '*.txt' -delete": "deny",
        "find src -name 'go.*' | xargs rm": "deny",
        "find .git -name '*.pyc' -delete": "deny",
        "find . -name contract.yaml -delete": "ask",
        "find copy -name '*.yaml' -delete": "ask",
        "find . -name HEAD -delete": "ask",
        "find . -name .git -exec chmod -R u+w {} +": "ask",
    }
    assert {command: decide("shell", command=command) for command in table} == table
