"""Says which variables change what a program runs, and which values of them are harmless."""

import os
import re
from fnmatch import fnmatchcase

from stilltrue.base.paths import ON_WINDOWS, expanduser, isabs, join, realpath, slashed
from stilltrue.shell.records import SYSTEM_FOLDERS, Arg, Folders, library_doubt, spelled

_RISKY = """
    PATH HOME IFS SHELL SHELLOPTS BASHOPTS CDPATH GLOBIGNORE EXECIGNORE PS0 PS1 PS2 PS4 PROMPT_COMMAND
    ZDOTDIR FPATH path POSIXLY_CORRECT EDITOR VISUAL BROWSER LESS LESSOPEN LESSCLOSE GCONV_PATH CC CXX
    MAKEFLAGS MAKEFILES PYTHONPATH PYTHONHOME PYTHONSTARTUP PYTHONUSERBASE PYTHONBREAKPOINT PYTHONWARNINGS
    PYTHONPYCACHEPREFIX PYTEST_ADDOPTS PYTEST_PLUGINS NODE_OPTIONS NODE_PATH PERL5OPT PERL5LIB PERLLIB PERL5DB
    RUBYOPT RUBYLIB JAVA_TOOL_OPTIONS _JAVA_OPTIONS JDK_JAVA_OPTIONS CLASSPATH GOFLAGS RUSTC RUSTFLAGS
    TAR_OPTIONS RIPGREP_CONFIG_PATH CURL_HOME WGETRC RSYNC_RSH KUBECONFIG DOCKER_HOST DOCKER_CONFIG
""".split()
_RISKY_PREFIXES = ("LD_", "DYLD_", "BASH_", "GIT_", "XDG_", "NPM_CONFIG_", "npm_config_", "STILLTRUE_")
_RISKY_SUFFIXES = ("PAGER", "_EDITOR", "ASKPASS", "_WRAPPER", "_RUNNER", "_PROXY", "_proxy")
_HARMLESS_PREFIXES = (
    *("GIT_AUTHOR_", "GIT_COMMITTER_", "GIT_TERMINAL_PROMPT", "GIT_OPTIONAL_LOCKS", "GIT_MERGE_AUTOEDIT"),
    *("GIT_LFS_SKIP_SMUDGE", "GIT_CONFIG_NOSYSTEM", "XDG_CACHE_HOME"),
)
_JAVA = r"-Xm[sx]\w+|-Xss\w+|-Dfile\.encoding=[\w-]+"
_HARMLESS_WORDS = {  # a value that has only such words is harmless
    "NODE_OPTIONS": r"--(max[-_](old|semi)[-_]space[-_]size=\d+|no-(warnings|deprecation)|trace-(warnings|"
    r"deprecation|uncaught)|enable-source-maps|experimental-(vm-modules|strip-types)|openssl-legacy-provider)",
    "GOFLAGS": r"-(mod|count|tags|buildvcs|p|timeout)=[\w,]+|-(v|race|trimpath)",
    "RUSTFLAGS": r"-[ADW]([\w:-]*)|[a-z][\w:-]*",
    "MAKEFLAGS": r"-j\d*|\d+|-s",
    "PYTEST_ADDOPTS": r"-[qvxs]+|--(tb|maxfail|color)=\w+",
    "PYTHONWARNINGS": r"(ignore|default|error|always|once)(::\w+)?",
    "PYTHONBREAKPOINT": "0",
    "RUBYOPT": r"-W[\w:-]*",
    "GIT_TRACE": "[012]",
    "GIT_CONFIG_GLOBAL": "/dev/null",
    "CC": r"cc|(gcc|clang)(-\d+)?",
    "CXX": r"(c|g|clang)\+\+(-\d+)?",
    **dict.fromkeys(("JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS", "JDK_JAVA_OPTIONS"), _JAVA),
}
_SEARCH_PATHS = ("PATH", "PYTHONPATH", "NODE_PATH", "RUBYLIB", "PERL5LIB", "CLASSPATH")
# Installers put programs in these.
_TOOL_FOLDERS = """~/.local/bin ~/go/bin ~/.cargo/bin ~/.bun/bin ~/.deno/bin ~/.volta/bin ~/.docker/bin
    ~/.pixi/bin ~/.ghcup/bin ~/.dotnet ~/.dotnet/tools ~/.local/share/pnpm ~/Library/pnpm ~/.nix-profile/bin
    ~/.pyenv/shims ~/.rbenv/shims ~/.asdf/shims ~/.local/share/mise/shims ~/.nvm/versions/node/*/bin
    ~/.pyenv/versions/*/bin ~/.rbenv/versions/*/bin ~/.rustup/toolchains/*/bin ~/.sdkman/candidates/*/*/bin
    ~/.asdf/installs/*/*/bin ~/.local/share/mise/installs/*/*/bin ~/sdk/go*/bin /usr/local/go/bin
    /usr/local/cargo/bin /usr/local/opt/*/bin /opt/homebrew/opt/*/bin /opt/local/bin /snap/bin
    /home/linuxbrew/.linuxbrew/bin /usr/lib/postgresql/*/bin /usr/lib/jvm/*/bin /usr/lib/go*/bin
    /Applications/Docker.app/Contents/Resources/bin"""


def is_tool_folder(folder: str) -> bool:
    """Return whether an absolute path is that of a folder in which an installer usually puts programs."""
    patterns = map(expanduser, _TOOL_FOLDERS.split())
    is_plain = ".." not in folder and not set(folder) & set("$`")
    return is_plain and any(
        folder == each
        or ("*" in each and folder.startswith(each.partition("*")[0]) and fnmatchcase(folder, each))
        for each in patterns
    )


def variable_doubt(name: str, value: Arg, folders: Folders = (), project: str = "") -> str:
    """Return why setting this variable puts a run in doubt, or an empty string.

    `project` is a folder whose programs are trusted, if there is one.
    """
    listed = name in _RISKY or name.startswith(_RISKY_PREFIXES) or name.endswith(_RISKY_SUFFIXES)
    if not listed or name.startswith(_HARMLESS_PREFIXES) or _is_harmless(name, value.value):
        return ""
    if project and name in _SEARCH_PATHS and _has_trusted_folders(name, value, folders, project):
        return ""
    if project and name in _SEARCH_PATHS and name != "PATH" and (known := _known_folders(name, value)):
        return library_doubt([f"{name}={known}"])
    return f"setting {name} can change what a program runs"


def _is_harmless(name: str, text: str | None) -> bool:
    if text is None:
        return False
    if name.endswith(("PAGER", "EDITOR")):
        return text in ("", "cat", "true", ":", "/bin/cat", "/bin/true", "/usr/bin/true")
    if name == "PYTHONPATH":
        return not (text.startswith(("/", "~")) or any(mark in slashed(text) for mark in (":/", ":~", "..")))
    return name in _HARMLESS_WORDS and all(re.fullmatch(_HARMLESS_WORDS[name], word) for word in text.split())


def _entries(name: str, value: Arg) -> list[str]:
    """Return the entries of a search path, without those that stand for what it had."""
    text = "".join(text for _, text in value.parts) if value.value is None else value.value
    for earlier in (f"${{{name}:+:${name}}}", f"${{{name}:+${name}:}}"):
        text = text.replace(earlier, f":${name}:")
    # On Windows, PowerShell's lists have semicolons, and the colon of a drive separates nothing.
    entries = (
        re.split(r";|(?<!^[A-Za-z])(?<![:;][A-Za-z]):", slashed(text)) if ON_WINDOWS else text.split(":")
    )
    return [each for each in entries if each not in (f"${name}", f"${{{name}}}", f"${{{name}:-}}")]


def _known_folders(name: str, value: Arg) -> str:
    """Return what a search path adds, as a rule shows it, or an empty string if that is not all known."""
    text = ":".join(filter(None, _entries(name, value)))
    is_known = text and text.isprintable() and not set(text) & set("$`<(") and not value.example
    return spelled([Arg(text)]).replace(expanduser("~/"), "~/") if is_known else ""


def _has_trusted_folders(name: str, value: Arg, folders: Folders, project: str) -> bool:
    """Return whether a search path has only what it had, and folders of the project or of tools."""
    usual = slashed(os.environ.get(name, "")).split(os.pathsep)
    inside = join(realpath(project), "")
    for entry in _entries(name, value):
        if isabs(entry) and entry in usual:
            continue
        if name == "PATH" and (entry in SYSTEM_FOLDERS or is_tool_folder(entry)):
            continue
        starts = ("/",) if isabs(entry) else folders or (None,)
        if set(entry) & set("$`~<(") or None in starts:
            return False
        paths = (realpath(join(start or "", entry)) for start in starts)
        if not all(join(path, "").startswith(inside) for path in paths):
            return False
    return bool(value.value or value.parts)
