# What agents may do here. The strictest rule that matches wins: deny, then ask, then allow.
# This file is pinned. After an edit, run `stilltrue gate test`, and then `stilltrue gate accept`.
# `stilltrue gate inventory` shows what agents have tried that has no rule.

default: ask # for any program, URL or tool that is not named below
scope: ask # for a write outside the current task's scope

trust: [common-tools, project-scripts, inline-code]

guards:
  ask: [
    lost-work, databases, cloud, containers, secrets, publishing, history, system, skipped-checks, inline-code,
    runners,
  ]

sandbox: # `stilltrue gate exec` reaches what `fetch` allows. Add `hosts: [...]` for your package registries.
  network: listed

policy:
  shell:
    allow: [
      make, uv run, poetry run, python -m pytest, python3 -m pytest, python -m unittest, python3 -m unittest,
      npm test, npm run, pnpm test, pnpm run, pnpm build, pnpm lint, yarn test, yarn run, yarn build, yarn lint,
      node --test, npx tsc, npx eslint, npx prettier, npx jest, npx vitest, mvn compile, mvn test, mvn verify,
      mvn package, mvn clean, gradle build, gradle test, ./gradlew build, ./gradlew test, bundle exec,
      composer test,
    ]
    ask: [
      git push, npm run deploy, npm run release, make deploy, make release, make publish, gradle publish,
      gradlew publish,
    ]
    deny: [git push --force, sudo, doas, su]

  read:
    allow: ["/**"]
    deny: [
      "**/.env", "**/.env.{local,*.local,dev,development,staging,prod,production}", "*.{pem,key,p12,pfx}",
      "**/id_{rsa,ecdsa,ed25519}", "**/.{netrc,pypirc,pgpass,git-credentials}", ~/.ssh, ~/.aws, ~/.azure,
      ~/.gnupg, ~/.kube, ~/.npmrc, ~/.docker/config.json, ~/.config/gh, ~/.config/gcloud,
      $HOST_LOGINS, /proc/*/environ,
    ]

  write: # The contract, the hooks' settings and .git are protected whatever this says.
    allow: ["**", /tmp, /private/tmp, /var/folders, /private/var/folders]
    ask: [.github/workflows]

  fetch: # Also for curl, wget and HTTPie. Add the hosts that agents may read, such as docs.python.org.
    allow: [localhost, 127.0.0.1, "[::1]"]

tests:
  - {shell: git add -A && git commit -m 'Do not rm -rf the cache', expect: allow}
  - {shell: pytest -q 2>&1 | tail -20, expect: allow}
  - {shell: git push origin main, expect: ask}
  - {shell: npm publish, expect: ask}
  - {shell: git push origin main -f, expect: deny}
  - {shell: rm -rf /tmp/scratch-build, expect: allow}
  - {shell: rm -rf /tmp, expect: ask}
  - {shell: sudo ls, expect: deny}
  - {shell: cat .env, expect: deny}
  - {read: ~/.ssh/id_ed25519, expect: deny}
  - {write: src/main.py, expect: allow}
  - {fetch: "https://example.com", expect: ask}
