"""What an entry of `guards.except` lifts. No command here is run."""

CONTRACT = """
default: allow
guards:
  ask: [databases, history, skipped-checks, cloud, lost-work, runners]
  except: [psql, git push, git commit --no-verify, git push --force-with-lease, rm -rf data, make deploy*,
    kubectl --context dev ..., mysql -e 'truncate cache', kubectl apply]
"""


def test_an_entry_lifts_only_what_its_own_words_draw_unless_it_says_so(repo, under, cli):
    decide = under(CONTRACT)
    repo.write("data/a.txt", "a"), repo.write("notes/b.txt", "b")
    lifted = [
        *("git commit --no-verify -m a", "git commit -nm a", "git push --force-with-lease origin a"),
        *("rm -rf data", "make deploy-docs V=1", "kubectl --context dev delete pod a"),
        *(
            "git commit --no-verify -m 'remove a'",
            "mysql -e 'truncate cache' shop",
            "kubectl apply -f a.yaml",
            "git commit --no-verify -am 'remove a'",
            "git push --force-with-lease --force-if-includes origin fix-merge",
            "rm -fr data",
        ),
    ]
    judged = [
        *("psql -c 'drop table a'", "echo 'drop table a' | psql", "git push -f", "git push origin :a"),
        *("git push --force-with-lease --no-verify", "git push --force-with-lease origin :a"),
        *("rm -rf data notes", "kubectl --context live delete pod a"),
        *("mysql -e 'truncate cache' -e 'drop table a'", "kubectl apply -f a.yaml --context prod"),
        *("make deploy-docs --env production", "git push --force-with-lease origin production"),
    ]
    assert [each for each in lifted + judged if decide("shell", command=each) == "allow"] == lifted
    reported = [line for line in cli("gate", "test").out.splitlines() if "no guard objects" in line]
    assert len(reported) == 2 and "psql" in reported[0] and "git push" in reported[1]
