"""A stash must not take the gate's hooks away unasked."""

SETTINGS = ".claude/settings.json"
HOOKS = '{"hooks": "stilltrue hook claude pre-tool"}'
STASHES = ("git stash", "git stash -u", "git stash push --all -m a", "git stash list", "git stash -u -- src")


def test_a_stash_asks_only_while_it_would_remove_the_hooks(starter, repo):
    def asked():
        return [command for command in STASHES if starter(command).rule == "protected"]

    repo.write(SETTINGS, HOOKS)
    assert asked() == ["git stash -u", "git stash push --all -m a"]
    assert f"would take away {SETTINGS}" in starter("git stash -u").reason
    repo.write(".git/info/exclude", ".claude/\n")
    assert asked() == ["git stash push --all -m a"]
    repo.write(".git/info/exclude", "")
    repo.write(SETTINGS, "{}")
    repo.commit()
    repo.write(SETTINGS, HOOKS)
    assert asked() == ["git stash", "git stash -u", "git stash push --all -m a"]
    repo.commit()
    assert asked() == []
    repo.write(SETTINGS, f"{HOOKS}\n")
    assert asked() == []
