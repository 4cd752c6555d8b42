"""Describes what particular programs do with their arguments.

Each module has a function `follow`, which records on an Invocation what its program reads, writes and runs.
"""

# Each family is one of these modules, and is loaded when it is first needed.
_FAMILIES = {
    "builtins": "export declare typeset local readonly read readarray mapfile unset printf getopts wait let "
    "test [ alias hash enable set shopt fc compgen complete bind jobs shift",
    "shells": "sh bash zsh dash ksh ash eval trap source . su watch pwsh powershell cmd",
    "wrappers": "time timeout env nice nohup command builtin exec stdbuf sudo doas xargs busybox setsid "
    "ionice flock chroot strace taskset noglob caffeinate",
    "runners": "uv uvx npx bunx npm pnpm yarn poetry pipenv pdm hatch pipx bundle conda python pnpx bun "
    "rye pixi composer mise mamba micromamba rbenv pyenv nodenv asdf",
    "readers": "cat head tail wc less more nl tac od xxd hexdump strings base64 cut diff cmp file stat "
    "md5sum sha1sum sha256sum grep egrep fgrep rg jq sort uniq comm rev paste join column fold fmt expand "
    "unexpand zcat bzcat xzcat bat batcat md5 shasum sha512sum b2sum cksum ag ack sdiff base32",
    "writers": "tee cp mv rm rmdir unlink shred ln install touch mkdir truncate chmod chown chgrp dd rimraf",
    "editors": "sed awk gawk perl patch apply_patch sqlite3",
    "archives": "tar unzip zip gzip gunzip rsync scp",
    "find": "find",
    "git": "git",
    "web": "curl wget http https xh",
    "own": "stilltrue",
    "builders": "pytest tree go cc gcc g++ clang clang++ rustc ruff eslint cmake tox sponge yq gh "
    "pg_dump ssh-keygen venv virtualenv du c++ gfortran swiftc tsc esbuild rollup tailwindcss babel "
    "vite tsup tsdown astro mkdocs jekyll cargo sphinx-build",
}
_FAMILY_OF = {program: family for family, programs in _FAMILIES.items() for program in programs.split()}
_ENDINGS = (".exe", ".cmd", ".bat", ".com", ".ps1")
_SHELLS_OWN = (
    *_FAMILIES["builtins"].split(),
    *"cd pushd popd exit eval trap source command builtin exec".split(),
)


def program_name(typed: str) -> str:
    """Return the name that rules and tables know a program by, which is `git` for `C:\\bin\\Git.EXE`.

    macOS and Windows ignore its case, and WSL runs Windows programs, so this is the same on every system.
    """
    name = typed.replace("\\", "/").rpartition("/")[2]
    plain = name.lower()
    if plain.rstrip(". ").endswith(_ENDINGS):
        plain = plain.rstrip(". ")[:-4] or plain
    # The shell finds its own commands by their exact names, so `CD` changes no folder.
    return name if plain in _SHELLS_OWN else plain


def family_of(program: str) -> str:
    """Return the name of the module that knows this program, or an empty string."""
    is_python = program.rstrip("0123456789.") in ("python", "pypy")
    return _FAMILY_OF.get("python" if is_python else program, "")


def is_followed(program: str) -> bool:
    """Return whether every file that this program is told to write is reported."""
    return family_of(program) not in ("", "runners", "builders") and program != "perl"
