"""Variables that change what a program does, and those that arithmetic would run as code."""

import re

from stilltrue.shell.parser import assigned_name
from stilltrue.shell.walk import Walk
from stilltrue.shell.words import Word, is_name

_STEERING = """
    PATH HOME IFS SHELL SHELLOPTS BASHOPTS CDPATH GLOBIGNORE EXECIGNORE PS0 PS1 PS2 PS4 PROMPT_COMMAND
    ZDOTDIR FPATH path POSIXLY_CORRECT EDITOR VISUAL BROWSER LESS LESSOPEN LESSCLOSE GCONV_PATH CC CXX
    MAKEFLAGS MAKEFILES PYTHONPATH PYTHONHOME PYTHONSTARTUP PYTHONUSERBASE PYTHONBREAKPOINT PYTHONWARNINGS
    PYTHONPYCACHEPREFIX PYTEST_ADDOPTS PYTEST_PLUGINS NODE_OPTIONS NODE_PATH PERL5OPT PERL5LIB PERLLIB PERL5DB
    RUBYOPT RUBYLIB JAVA_TOOL_OPTIONS _JAVA_OPTIONS JDK_JAVA_OPTIONS CLASSPATH GOFLAGS RUSTC RUSTFLAGS
    TAR_OPTIONS RIPGREP_CONFIG_PATH CURL_HOME WGETRC RSYNC_RSH KUBECONFIG DOCKER_HOST DOCKER_CONFIG
"""
_PREFIXES = ("LD_", "DYLD_", "BASH_", "GIT_", "XDG_", "NPM_CONFIG_", "npm_config_", "STILLTRUE_")
_SUFFIXES = ("PAGER", "_EDITOR", "ASKPASS", "_WRAPPER", "_RUNNER", "_PROXY", "_proxy")
_HARMLESS_PREFIXES = ("GIT_AUTHOR_", "GIT_COMMITTER_", "GIT_TERMINAL_PROMPT", "GIT_OPTIONAL_LOCKS")
# The shell fills these with text that the command chooses.
_ALWAYS_TEXT = ("_", "REPLY", "OPTARG", "MAPFILE", "PWD", "OLDPWD", "DIRSTACK", "FUNCNAME")
# Assigning to these evaluates the value as arithmetic.
_INTEGERS = ("RANDOM", "SRANDOM", "OPTIND", "HISTCMD", "SECONDS")
_LENGTH = r"\$\{#\w++(\[[@*]\])?\}"


def steers(name: str, value: str | None) -> str:
    """Why setting this variable puts a run in doubt, if it does."""
    if name.endswith(("PAGER", "EDITOR")) and value in ("", "cat", "true", ":"):
        return ""
    if name == "PYTHONPATH" and value is not None and not re.search(r"(^|:)[/~]|\.\.", value):
        return ""
    listed = name in _STEERING.split() or name.startswith(_PREFIXES) or name.endswith(_SUFFIXES)
    if listed and not name.startswith(_HARMLESS_PREFIXES):
        return f"setting {name} can change what a program runs"
    return ""


def assign(walk: Walk, name: str, values: list[str | None], lasts: bool = True) -> str:
    """Note that a variable takes one of these values, and return the doubt that this raises."""
    if not is_name(name):
        walk.found.not_understood("a variable's name is an expansion or has a subscript")
        return ""
    walk.assigned.add(name)
    if not all(value is not None and (value.isdigit() or not value) for value in values):
        walk.texts.add(name)
        if name in _INTEGERS:
            evaluate(walk, name)
    doubt = max(steers(name, value) for value in values)
    if lasts:
        walk.doubt = walk.doubt or doubt
    return doubt


def assign_word(walk: Walk, word: Word, lasts: bool) -> str:
    name = assigned_name(word)
    target, _, typed = word.text.partition("=")
    if "[" in target:
        evaluate(walk, target[len(name) :])
    value = word.literal and word.literal.partition("=")[2]
    if typed.startswith("$((") and typed.endswith("))") and len(word.parts) == 2:
        value = "0" if word.inner and word.inner[0].kind == "arithmetic" else None
    if name == "IFS" and not lasts:  # as in `IFS= read`, where it reaches no other command
        return ""
    return assign(walk, name, [None if target.endswith("+") else value], lasts)


def evaluate(walk: Walk, expression: str) -> None:
    """Arithmetic evaluates a variable's text in turn, and runs any substitution in a subscript there."""
    expression = re.sub(_LENGTH, "0", expression)
    names = re.findall(r"[A-Za-z_]\w*", expression)
    if "\\" in expression or expands_text(walk, expression) or _any_holds_text(walk, names):
        walk.found.not_understood("arithmetic on text that is not known to be a number can run commands")
    if re.search(r"(?<![=!<>])=(?!=)|<<=|>>=|\+\+|--", expression):
        for name in set(names):
            assign(walk, name, ["0"])


def expands_text(walk: Walk, source: str) -> bool:
    """Whether an expansion in this source may yield text of the command's own choosing."""
    source = re.sub(_LENGTH, "0", source.replace("\\\n", ""))
    if re.search(r"`|\$\((?!\()|\$\{?[0-9@*']|\$\{\w++[^}]", source):
        return True
    return _any_holds_text(walk, re.findall(r"\$\{?(\w+)", source))


def _any_holds_text(walk: Walk, names: list[str]) -> bool:
    return any(name in walk.texts or name in _ALWAYS_TEXT or name.startswith("BASH_") for name in names)
