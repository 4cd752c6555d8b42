"""Lists the ordinary uses of common programs, which `trust: [common-tools]` allows.

A use is left out if it runs a command of the caller's choice, prints or writes a file that the gate would not
see, installs outside the project, or sends data away. Building and testing run the project's own code.
"""

from stilltrue.gate.catalog.patterns import ANY, names_it
from stilltrue.shell import Run, family_of
from stilltrue.shell.records import path_doubt

EVERY_USE = {
    "shell builtins": """cd pushd popd dirs pwd echo printf test [ set shopt read readarray mapfile exit
        return break continue shift wait jobs unset export local declare typeset readonly let getopts type
        hash umask ulimit times trap disown deactivate sleep seq yes expr clear tput xargs env printenv
        setsid flock watch""",
    "reading text": """cat head tail wc grep egrep fgrep rg diff cmp comm sort uniq cut tr nl tac rev paste
        join column fold fmt expand unexpand jq sed awk gawk od xxd hexdump strings base64 less more zcat
        bzcat xzcat md5 md5sum shasum sha1sum sha256sum sha512sum b2sum cksum bc cal numfmt base32""",
    "looking at files": """ls eza exa lsd find tree file stat du df basename dirname realpath readlink which
        where whereis tokei scc cloc mdfind nm otool readelf objdump size mdls zipinfo""",
    "changing files": """mkdir rmdir touch cp mv rm unlink ln tee chmod mktemp truncate sponge gzip gunzip
        patch unzip rimraf""",
    "looking at the system": """uname arch whoami id groups who w uptime nproc free vmstat iostat vm_stat
        sw_vers lscpu lsblk lsusb lspci lsb_release getconf locale tty pgrep pidof pstree top lsof netstat
        uuidgen""",
    "Python": """pytest py.test unittest doctest py_compile compileall venv virtualenv tox ruff black isort
        flake8 pylint pycodestyle pydocstyle pyflakes autopep8 autoflake yapf pyupgrade mypy pyright
        basedpyright pyrefly ty bandit vulture deptry lint-imports pip-compile pipdeptree cython""",
    "JavaScript": """tsc tsgo vue-tsc svelte-check eslint prettier biome oxlint oxfmt stylelint standard xo
        jest vitest mocha ava karma esbuild rollup webpack tsup tsdown swc babel parcel sass postcss
        tailwindcss knip madge depcheck publint""",
    "Go": """gofmt goimports gofumpt golines golint golangci-lint staticcheck govulncheck gosec revive
        errcheck""",
    "Rust": "rustc rustfmt rustdoc",
    "Java and Kotlin": "javac javap javadoc kotlinc scalac ktlint ktfmt detekt checkstyle scalafmt",
    "Ruby": "rspec rubocop standardrb cucumber brakeman reek erb_lint erblint srb steep",
    "PHP": "phpunit pest paratest phpstan psalm phpcs phpcbf php-cs-fixer pint rector behat",
    "C and C++": """cc c++ gcc g++ clang clang++ gfortran clang-format clang-tidy cppcheck pkg-config
        gcov""",
    "other languages": """swiftc swiftlint swiftformat swift-format xcbeautify xcpretty elixirc erlc dialyzer
        hlint ormolu fourmolu ocamlformat luacheck stylua busted bats""",
    "linters": """shellcheck shfmt yamllint yamlfmt markdownlint markdownlint-cli2 mdformat hadolint
        ansible-lint actionlint zizmor tflint codespell typos cspell vale commitlint editorconfig-checker
        kubeconform""",
    "documentation": "sphinx-build sphinx-apidoc pdoc typedoc jsdoc doxygen mdbook",
}
"""The programs of which every use is trusted, by kind."""

_GIT = """status|diff|log|show|blame|annotate|grep|shortlog|whatchanged|describe|reflog|cherry|range-diff,
    ls-files|ls-tree|ls-remote|rev-parse|rev-list|merge-base|merge-tree|name-rev|cat-file|for-each-ref,
    show-ref|show-branch|symbolic-ref|diff-tree|diff-files|diff-index|count-objects|fsck|var|version,
    check-ignore|check-attr|check-ref-format|verify-commit|verify-tag|patch-id|hash-object|write-tree,
    add|commit|branch|switch|checkout|restore|reset|stash|merge|rebase|cherry-pick|revert|tag|mv|rm|clean,
    fetch|pull|clone|init|bisect|apply|am|format-patch|notes|rerere|gc|commit-tree,
    read-tree|checkout-index|show-index|verify-pack|interpret-trailers|stripspace, archive !--remote,
    bundle verify|list-heads, update-index --refresh|--chmod, push -n|--dry-run, help !-w|--web,
    worktree list|add|prune|lock|unlock|repair, worktree remove !-f|--force, submodule $, submodule
    status|summary|init|sync|foreach|deinit, submodule update !-f|--force, remote $, remote
    show|get-url|add|prune|update, sparse-checkout list, lfs ls-files|status|env|version|fetch|pull|track,
    config get|list, config -l|--list|--get|--get-all|--get-regexp, config * $
    !--unset|--unset-all|--remove-section, config user.*|color.*|advice.* !--global|--system"""
_GH = """pr view|list|ls|diff|checks|status, pr checkout !-f|--force, issue view|list|ls|status,
    run view|list|ls|watch, workflow view|list|ls, release view|list|ls, repo view|list|ls, label list,
    cache list, gist view|list, project view|list|item-list|field-list, ruleset view|list|check, secret list,
    extension list, search, status, auth status !-t|--show-token, help, version"""
_GLAB = """mr view|list|ls|diff|checkout|approvers|issues, issue view|list|ls, ci view|list|status|trace|get,
    release view|list, repo view|list|search, label list, auth status !-t|--show-token, help, version"""
_GLOBALLY = "!-g|--global|--location|-C|--prefix"
_NODE_PACKAGES = f"""install|i|ci|add|remove|rm|uninstall|update|up|upgrade|dedupe|prune|rebuild {_GLOBALLY},
    ls|list|ll|why|explain|outdated|view|info|show|search|root|bin|prefix|licenses|fund|pack|help,
    audit {_GLOBALLY}, init $, cache verify|ls|dir, version $, pkg get, owner|dist-tag ls, whoami,
    config get registry|prefix|cache"""
_NO_OUTWARD_TARGET = "!install*|uninstall|deploy*|publish*|upload*|flash"
_PIP_READS = "list|show|freeze|check|tree|inspect|index|debug|help"
_PIP_ELSEWHERE = "!--user|--system|--break-system-packages|-t|--target|--prefix|--root"
_PYTHON_PROJECT = "install|sync|lock|add|remove|update|show|list|check|build|graph|info|outdated"
_COMPOSE_USES = "ps|ls|logs|images|top|port|version|build|pull|up|start|stop|restart|down"
_DOCKER = f"""ps|images|logs|version|info|stats|top|port|history|diff|search|pull,
    start|stop|restart|tag|wait !-H|--host|--context,
    container|image|volume|network|context|buildx|system ls|list|df|info|logs|version|history,
    volume|network|manifest inspect, build !--push|-o|--output|--secret|--ssh|--cache-to,
    buildx|image build !--push|-o|--output|--secret|--ssh|--cache-to,
    compose {_COMPOSE_USES} !--push|-H|--host|--context, compose config -q|--quiet|--services"""
_TERRAFORM = """fmt|validate|version|providers|graph|get|plan, init !-migrate-state|-force-copy, state list,
    workspace list|show"""
_KUBECTL = """get !secret|secrets|secret/*|secrets/*|secret.*|secrets.* !--raw,
    describe|logs|top|explain|events|version|api-resources|api-versions|wait, cluster-info $,
    rollout status|history, auth can-i|whoami, config current-context|get-contexts|get-clusters,
    apply|create|delete|replace|patch|run|expose --dry-run !secret|secrets|secret/* !--raw|--from-file,
    kustomize !--enable-exec|--enable-alpha-plugins|-o|--output"""

SOME_USES = {
    # Looking.
    "date": "$ !-s|-f, +* !-s|-f, -j",
    "hostname": "$ !-F|--file",
    "fd fdfind": "!-x|-X|--exec|--exec-batch",
    "bat batcat": "!--pager|--paging",
    "yq": "!-i|--inplace|--in-place|-s|--split-exp !*load(*|*load_*|*env(*|env|env.*|*$env*",
    "man": "!-P|--pager|-H|--html|-l|--local-file !*/*",
    "ss": "!-K|--kill|-D|--diag",
    "ip": "a|addr|address|r|route|link $, a|addr|address|r|route|link show|list|get",
    "ifconfig": "$, * $",
    "mount": "$ !-a|--all",
    "openssl": "version, rand !-out|-writerand",
    "sysctl": "!-w|--write|-p|--load|--system|-f !*=*",
    "systemctl": "status|is-active|is-enabled|is-failed|list-* !-H|--host",
    "journalctl": "!--vacuum-size|--vacuum-time|--vacuum-files|--rotate|--flush|--cursor-file",
    "launchctl": "list",
    "crontab": "$ -l !-r|-e",
    "tmux": """ls|list-*|has-session|capture-pane !*;|*#(* !-#|-f|-c,
        display-message|display !*;|*#(* !-#|-f|-c|-I""",
    "brew": "list|ls|info|search|outdated|deps|leaves|config|doctor, services list, $ --prefix",
    "apt apt-cache": "list|show|search|policy|depends !-o|--option|-c|--config-file",
    "dpkg": "-l|-L|-s|-S|--list|--listfiles|--status|--search !--pre-invoke|--post-invoke",
    "pg_isready": ANY,
    "pg_ctl": "status",
    "tar": "!--remove-files !*:*",
    "zip": "!-m|--move",
    # Version control.
    "git": _GIT,
    "gh": _GH,
    "glab": _GLAB,
    "hg svn jj": "status|st|log|diff !--config|--config-toml|--diff-cmd|--tool",
    "pre-commit prek": "run|validate-config|validate-manifest|install-hooks",
    # Python.
    "pip pip3": f"{_PIP_READS}, cache dir|info|list",
    "uv": f"""sync|lock|add|remove|tree|export|build|venv|init|version|format|help, pip {_PIP_READS}|compile,
        pip install|uninstall|sync {_PIP_ELSEWHERE}, python list|find|dir, tool list|dir, cache dir,
        python pin !--global""",
    "poetry pdm pipenv rye pixi": f"{_PYTHON_PROJECT} !-g|--global|--system, env info|list, version $",
    "hatch": "build|test|fmt|status, env show, version $",
    "conda mamba micromamba": "list|info|search, env list",
    "mise": "ls|list|current|which|where|doctor|version, tasks $, tasks ls|info|deps",
    "pyenv rbenv nodenv asdf": "version|versions|which|prefix|current|list",
    "pipx": "list|environment",
    "coverage": "report|html|xml|json|lcov|combine|erase",
    "twine": "check",
    "maturin": "build|develop|sdist",
    "mkdocs": "build|serve",
    "alembic": "current|history|heads|branches|show|check|revision|upgrade|merge",
    "django-admin django": "test|check|*migrations|migrate|sqlmigrate|makemessages|runserver",
    "uvicorn": "* !--host|--uds",
    "flask": "run|routes, db migrate|upgrade|current|history|heads",
    # JavaScript.
    "npm": _NODE_PACKAGES,
    "pnpm": f"{_NODE_PACKAGES}, store path|status",
    "yarn": f"{_NODE_PACKAGES}, $ {_GLOBALLY}|--cwd, workspaces list|info",
    "bun": f"install|i|ci|add|remove|rm|update {_GLOBALLY}, outdated|why|audit|info|test|build, pm ls|bin",
    "deno": "check|lint|fmt|test|bench|doc|info|cache|coverage|outdated, install|add|remove !-g|--global",
    "vite": "$, build|dev|serve|preview",
    "next nuxt nuxi astro ng svelte-kit docusaurus vitepress": """build|dev|start|serve|preview,
        lint|check|test|sync|prepare|typecheck|generate|info""",
    "storybook": "build|dev",
    "changeset": "status|add",
    "lerna": "list|ls|changed",
    "playwright": "test|show-report, install !--with-deps",
    "cypress": "run !--record, verify|info",
    "prisma": "generate|validate|format|version, migrate status|dev|diff !--shadow-database-url",
    "knex sequelize sequelize-cli typeorm": "*:make|*:generate|*:status|*:show|migrate:latest|db:migrate",
    "drizzle-kit": "generate|check",
    # Go and Rust.
    "go": """build|test|vet|fmt|fix|generate|list|doc|version|mod|work|get|help, env !-w|-u,
        clean !-modcache|-i, tool cover|pprof|trace|nm|objdump""",
    "gotestsum": "!--raw-command|--post-run-command",
    "cargo": """build|b|check|c|test|t|bench|run|r|clippy|fmt|doc|d|clean|fix|add|remove|rm|update|fetch|tree,
        metadata|search|info|version|help|locate-project|pkgid|generate-lockfile|vendor|package|new|init,
        nextest|llvm-cov|tarpaulin|insta|audit|deny|outdated|machete|udeps|expand|miri, publish --dry-run""",
    "rustup": "show|which|check, toolchain|target|component list",
    # Other languages.
    "java": "$ -version",
    "jar": "t|tf|tvf, -t|--list",
    "dotnet": """build|test|restore|clean|format|run|list|add|remove|sln|pack,
        $ --info|--list-sdks|--list-runtimes, tool restore|list, ef migrations list|add|script""",
    "bundle bundler": """$,
        install|update|add|remove|check|lock|list|show|info|outdated|platform|audit !--system""",
    "rails": """test*|spec|routes|about|stats|notes|generate|g|server|s|zeitwerk:check|assets:precompile,
        db:migrate|db:migrate:status|db:create|db:prepare|db:version|db:test:prepare|db:schema:dump""",
    "gem": "list|search|info|contents|which|build|outdated|env",
    "jekyll": "build|serve|doctor",
    "composer": """install|update|require|remove|dump-autoload|dumpautoload|validate|show|outdated|audit,
        why|why-not|licenses|check-platform-reqs""",
    "cmake": f"!--install|-P {_NO_OUTWARD_TARGET}",
    "ctest": "!-D|--dashboard|-T|--test-action|-S|--script",
    "pip-audit": "!--fix",
    "meson": "setup|configure|compile|test|introspect",
    "ninja": _NO_OUTWARD_TARGET,
    "bazel bazelisk buck2": "build|test|coverage|query|cquery|aquery|info|version|clean !--run_under",
    "swift": "build|test|run|format, package resolve|update|describe|clean|show-dependencies|dump-package",
    "xcodebuild": "!install|archive !-exportArchive|-allowProvisioningUpdates",
    "xcrun": "simctl list, $ --show-sdk-path|--show-sdk-version",
    "xcodegen": "$, generate",
    "pod": "install|update|outdated|list|search",
    "mix": """compile|test|format|credo|dialyzer|docs|xref|help|deps|deps.*|phx.routes|hex.outdated,
        ecto.create|ecto.migrate|ecto.migrations|ecto.gen.*|phx.gen.*|phx.server""",
    "rebar3 gleam": "compile|build|check|test|eunit|ct|dialyzer|xref|format|deps",
    "dart flutter": """analyze|format|fix|test|build|compile|doc|doctor|devices|clean|gen-l10n,
        pub get|upgrade|add|remove|outdated|deps""",
    "zig": "build !deploy*|publish*|upload* !-p|--prefix, test|fmt|version|env|ast-check",
    "cabal stack dune": "build|test|bench|runtest|haddock|fmt|clean",
    "buf": "lint|format|build|generate|breaking",
    "protoc": "!--plugin",
    "sqlc": "generate|compile|vet|diff",
    "sqlfluff taplo dprint": "lint|fix|format|fmt|check",
    "hugo": "$, build|server|version",
    "typst": "compile",
    # Containers and clouds.
    "docker podman nerdctl": _DOCKER,
    "docker-compose podman-compose": f"{_COMPOSE_USES} !--push|-H|--host|--context",
    "kubectl oc": _KUBECTL,
    "kustomize": "build !--enable-exec|--enable-alpha-plugins|-o|--output",
    "helm": """list|ls|status|history|lint|search|show|version, repo list|update,
        dependency list|build|update, template !--post-renderer|--set-file|--output-dir,
        install|upgrade --dry-run !--post-renderer|--set-file""",
    "kind minikube": "status|version, get clusters|nodes",
    "terraform tofu": _TERRAFORM,
    "packer": "validate|fmt|version",
    "vagrant dvc": "status|version",
    "ollama": "list|ls|ps|show",
    "pulumi": "preview|whoami|about|version !--show-secrets, stack ls",
    "cdk": "synth|synthesize|diff|ls|list|doctor",
    "aws": """* describe-*|list-*|head-*|wait !lambda !--endpoint-url, s3 ls !--endpoint-url,
        s3 cp|mv|rm|sync --dryrun, cloudfront|route53|iam|cloudwatch get-* !get-function,
        sts get-caller-identity,
        logs tail|filter-log-events|get-log-events !--endpoint-url, configure list|list-profiles""",
    "gcloud": """* list|describe, * * list|describe !ssh|scp|call, * * * list|describe !ssh|scp|call|access,
        config get|get-value, logging read, storage ls|du, info|version""",
    "gsutil": "ls|du|stat",
    "az": """* list|show !*key*|*secret*|*credential*|*settings|*string|sas,
        * * list|show !*key*|*secret*|*credential*|*settings|*string|sas, version""",
    "fly flyctl": "status|logs|version, apps|machine|machines|volumes|releases list",
    "vercel netlify wrangler": "ls|list|logs|status|whoami|inspect|types|build, dev !--remote|--live",
    "heroku": "logs|releases|apps:info|status, apps|ps $",
}
"""The programs of which only some uses are trusted. A key may name several."""

INTO_ENVIRONMENT = f"install|uninstall {_PIP_ELSEWHERE}"
"""What pip may do in a virtual environment."""

JUDGED_IN_CODE = """curl wget http https xh kill ps source . nc sqlite3 psql pg_dump mysql mariadb mysqldump
    redis-cli valkey-cli"""
"""The programs whose ordinary uses no pattern can describe. `trust.common_tools` judges them."""

FRAMEWORK_SCRIPTS = ("manage.py", "artisan", "console", "rails", "rake", "ace")
"""The scripts that the guards' tables name as programs."""

_SHORT_FOR_VERSION: dict[tuple[str | None, ...], str] = {
    ("-v",): "node npm npx pnpm deno ruby gem php perl lua git docker podman terraform tofu",
    ("-V",): "python python3 pip pip3 uv poetry cargo rustup deno psql mysql ssh tmux",
}


def uses_of(program: str) -> str:
    """Return the patterns of a program's trusted uses, or an empty string."""
    if any(names_it(programs, program) for programs in EVERY_USE.values()):
        return ANY
    return next((uses for programs, uses in SOME_USES.items() if names_it(programs, program)), "")


def asks_for_help(run: Run) -> bool:
    """Return whether a run only asks for a program's version, or for help with it or with a subcommand."""
    is_short = names_it(_SHORT_FOR_VERSION.get(run.args, ""), run.program)
    if is_short or run.args in (("--version",), ("-version",), ("--help",)):
        return not path_doubt(run.path)
    if run.args[-1:] != ("--help",) or len(run.args) > 4 or path_doubt(run.path):
        return False
    # These would hand the option to something else, which may ignore it.
    passes_it_on = run.program in ("yarn", "pnpm", "bun", "ssh") or {"run", "exec"} & set(run.args[:-2])
    are_subcommands = all(
        word and word[0] != "-" and word.replace("-", "").isalpha() for word in run.args[:-1]
    )
    is_followed = family_of(run.program) not in ("", "git", "builders") and not uses_of(run.program)
    return are_subcommands and not passes_it_on and not is_followed


def needs_no_guard(run: Run) -> bool:
    """Return whether no guard's table can match a run, so that a hook need not load them."""
    words = [arg.known_text for arg in run.details]
    if run.program in ("python", "python3", "node"):
        return not any(word.endswith(FRAMEWORK_SCRIPTS) for word in words)
    if run.program == "git" and run.args[:2] in (("commit", "-m"), ("commit", "-am")):
        return len(words) == 3 and not run.variables and not run.details[2].splits
    if run.program == "git":
        return run.args[:1] in (("status",), ("diff",), ("log",), ("show",), ("add",))
    if run.program in ("npm", "pnpm", "yarn", "cargo"):
        return run.args == ("test",)
    return run.program != "chmod" and uses_of(run.program) == ANY
