# What agents may do here. The strictest rule that matches wins: deny, then ask, then allow.
# This file is pinned. After an edit, run `stilltrue gate test`, and then `stilltrue gate accept`.
# `stilltrue gate inventory` shows what agents have tried that has no rule.

default: ask # for any program, URL or tool that is not named below
scope: ask # for a write outside the current task's scope

policy:
  shell:
    allow: [
      # Looking. The files that these are given are judged under `read` and `write`.
      ls, cd, pwd, cat, head, tail, wc, grep, rg, find, tree, file, stat, du, diff, cmp, sort, uniq, cut, tr,
      nl, jq, sed, awk, echo, printf, test, "[", set, read, exit, which, date, sleep, seq, xargs, basename,
      dirname, realpath, uname,
      # Changing files.
      mkdir, rmdir, touch, cp, mv, rm, tee, chmod, mktemp,
      # Local git.
      git status, git diff, git log, git show, git blame, git grep, git ls-files, git rev-parse, git rev-list,
      git merge-base, git describe, git remote -v, git fetch, git pull, git add, git commit, git branch,
      git switch, git checkout, git restore, git reset, git stash, git merge, git rebase, git cherry-pick,
      git revert, git tag, git mv, git rm, gh pr view, gh pr list, gh pr diff, gh pr checks, gh issue view,
      gh issue list, gh run view, gh run list,
      # Building and testing. These run the project's code, which an agent can edit and the gate cannot see.
      make, cmake, ctest, ninja,
      pytest, python -m pytest, python3 -m pytest, python -m unittest, python3 -m unittest, tox, ruff, black,
      mypy, pyright, uv run, uv sync, poetry run, poetry install, .venv/bin/pytest,
      source .venv/bin/activate,
      npm test, npm run, npm ci, pnpm test, pnpm run, pnpm build, pnpm lint, yarn test, yarn run, yarn build,
      yarn lint, bun test, node --test, tsc, eslint, prettier, npx tsc, npx eslint, npx prettier, npx jest,
      npx vitest,
      cargo build, cargo check, cargo test, cargo clippy, cargo fmt,
      go build, go test, go vet, go fmt, go mod tidy, gofmt,
      mvn compile, mvn test, mvn verify, mvn package, mvn clean, gradle build, gradle test, ./gradlew build,
      ./gradlew test, dotnet build, dotnet test, dotnet restore, bundle exec, bundle install, composer test,
    ]
    ask: [
      # What leaves this machine.
      git push, npm publish, pnpm publish, yarn publish, cargo publish, uv publish, poetry publish,
      twine upload, gem push, docker push, npm run deploy, npm run release, make deploy, make release,
      make publish, mvn deploy, gradle publish, gradlew publish,
      # What loses work.
      rm -r, find -delete, git reset --hard, git checkout --force, git clean, git branch -D, git stash drop,
      git stash clear, git stash --include-untracked, git stash --all,
    ]
    deny: [git push --force, git push --force-with-lease, rm -rf, sudo, doas, su]

  read:
    allow: ["/**"]
    deny: [
      "**/.env", "**/.env.{local,*.local,dev,development,staging,prod,production}", "*.{pem,key,p12,pfx}",
      "**/id_{rsa,ecdsa,ed25519}", "**/.{netrc,pypirc,pgpass,git-credentials}", ~/.ssh, ~/.aws, ~/.azure,
      ~/.gnupg, ~/.kube, ~/.npmrc, ~/.docker/config.json, ~/.config/gh, ~/.config/gcloud,
      ~/.claude/.credentials.json, ~/.codex/auth.json, ~/.gemini/oauth_creds.json, /proc/*/environ,
    ]

  write: # The contract, the hooks' settings and .git are protected whatever this says.
    allow: ["**", /tmp]
    ask: [.github/workflows]

tests:
  - {shell: git add -A && git commit -m 'Do not rm -rf the cache', expect: allow}
  - {shell: pytest -q 2>&1 | tail -20, expect: allow}
  - {shell: git push origin main, expect: ask}
  - {shell: npm publish, expect: ask}
  - {shell: git push origin main -f, expect: deny}
  - {shell: cd build && rm -fr ., expect: deny}
  - {shell: sudo ls, expect: deny}
  - {shell: cat .env, expect: deny}
  - {read: ~/.ssh/id_ed25519, expect: deny}
  - {write: src/main.py, expect: allow}
  - {fetch: "https://example.com", expect: ask}
