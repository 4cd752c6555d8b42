# What agents may do here. The strictest rule that matches wins: deny, then ask, then allow.
# This file is pinned. After an edit, run `stilltrue gate test`, and then `stilltrue gate accept`.
# `stilltrue gate inventory` shows what agents have tried that has no rule.

default: ask # for any program, URL or tool that is not named below
scope: ask # for a write outside the current task's scope

# These need no rule. `stilltrue gate catalog PROGRAM` shows what is trusted and guarded for a program.
trust: [common-tools, project-scripts, inline-code]

guards: # These stop what cannot be undone, even if it is allowed. `except: [COMMAND]` lets one pass them.
  ask: [
    lost-work, databases, cloud, containers, secrets, publishing, history, system, skipped-checks,
    inline-code, runners,
  ]

sandbox: # `gate exec` reaches remote hosts that `fetch` allows. Add registries and local ports as `hosts`.
  network: listed

policy:
  # A rule is a program and its leading words, with any options that it must have: `terraform output`,
  # `npm run deploy*`, `git push --force`. It covers any further arguments. Add yours to these lists.
  shell:
    allow: []
    ask: []
    deny: [git push --force, sudo, doas, su]

  read:
    allow: ["/**"]
    deny: [
      # Settings and keys. The guard `secrets` looks inside those that are often harmless, such as other *.pem.
      "**/.env", "**/.env.{local,*.local,dev,development,stage,staging,prod,production,keys}", "**/.dev.vars",
      "*.{key,p8,p12,pfx,ppk,jks,kdbx}", "**/{key,privkey,private,*-key,*_key,*.key}.pem",
      "**/id_{rsa,dsa,ecdsa,ed25519}", ~/.ssh, ~/.gnupg, "*.tfstate{,.backup}", /proc/*/environ,
      # Logins to clouds, registries and databases.
      "**/.{netrc,pypirc,pgpass,git-credentials,vault-token}", "**/{client_secret*,service-account-key}.json",
      "~/.{aws,azure,kube,oci,fly,npmrc,my.cnf,s3cfg,boto,databrickscfg,terraformrc,docker/config.json}",
      "~/.{cargo,gem,pulumi,terraform.d}/credentials*", "~/.{m2/settings.xml,gradle/gradle.properties}",
      "~/.config/{gh,glab-cli,gcloud,doctl,op,rclone,sops,github-copilot,containers/auth.json,git/credentials}",
      $HOST_LOGINS,
      # Histories, keychains and browsers.
      "~/.*_history", ~/.history, ~/.zsh_sessions, "~/.local/share/{fish,atuin,keyrings,kwalletd}",
      ~/.password-store, ~/.mozilla, "~/.config/{google-chrome,chromium,BraveSoftware,microsoft-edge}",
      "~/Library/{Keychains,Cookies,Safari}",
      "~/Library/Application Support/{Google/Chrome,Chromium,Firefox,BraveSoftware,Microsoft Edge,Arc}",
      "~/AppData/Roaming/{GitHub CLI,gcloud,gnupg,rclone,sops,postgresql/pgpass.conf,Mozilla}",
      "~/AppData/Local/{Google/Chrome,Chromium,BraveSoftware,Microsoft/Edge,github-copilot}",
      "~/AppData/*/Microsoft/{Credentials,Protect,Vault,Windows/PowerShell/PSReadLine}", ~/_netrc,
    ]

  write: # The contract, the hooks' settings and .git are protected whatever this says.
    allow: ["**", /tmp, /private/tmp, /var/folders, /private/var/folders]
    ask: [.github/workflows]

  fetch: # Also for curl, wget and HTTPie. Add the hosts that agents may read, such as docs.python.org.
    allow: [localhost, 127.0.0.1, "[::1]"]

  runTests: allow # VS Code's tool for the project's tests

  # Copilot comes with GitHub's MCP server, and its cloud agent has nobody to ask. These tools only read.
  github-mcp-server.get_*: allow
  github-mcp-server.list_*: allow
  github-mcp-server.search_*: allow
  github-mcp-server.issue_read: allow
  github-mcp-server.pull_request_read: allow
  github-mcp-server.actions_get: allow
  github-mcp-server.actions_list: allow
  github-mcp-server.*secret*: ask

tests:
  - {shell: git add README.md && git commit -m 'Do not rm -rf the cache', expect: allow}
  - {shell: pytest -q 2>&1 | tail -20, expect: allow}
  - {shell: git push origin main, expect: ask}
  - {shell: "curl localhost:3000/health", expect: allow}
  - {shell: psql -c 'DROP TABLE users', expect: ask}
  - {shell: npm publish, expect: ask}
  - {shell: git push --force-with-lease, expect: ask}
  - {shell: git push origin main -f, expect: deny}
  - {shell: rm -rf /tmp/scratch-build, expect: allow}
  - {shell: rm -rf /tmp, expect: ask}
  - {shell: sudo ls, expect: deny}
  - {shell: cat .env, expect: deny}
  - {read: ~/.ssh/id_ed25519, expect: deny}
  - {write: src/main.py, expect: allow}
  - {fetch: "https://example.com", expect: ask}
