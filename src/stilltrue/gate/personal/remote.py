"""Gives a command on another machine or in a container its rules, each of which names that place.

One rule covers whatever only looks there. A file that is printed gets a rule of its own, and so does each
other program, with all its words, since nothing here can tell what they mean there.
"""

import re
import shlex
from collections.abc import Iterator, Sequence

from stilltrue import shell
from stilltrue.base.paths import expanduser
from stilltrue.base.records import NamedTuple
from stilltrue.gate import risky_names
from stilltrue.gate.catalog import common, databases, patterns
from stilltrue.gate.model import name_words
from stilltrue.gate.personal import NoSafeRuleError, places, programs, words
from stilltrue.gate.reads import doubtful
from stilltrue.gate.trust import common_tools
from stilltrue.shell import Effects, File, Run, interpreters
from stilltrue.shell.options import Options, with_dashes
from stilltrue.shell.records import Arg, path_doubt, spelled
from stilltrue.shell.settings import variable_doubt

_START = "/nonexistent-start"
"""Stands for the folder in which the command starts."""
_MAX_DEPTH = 3
_PLAIN_FLAGS = "interactive tty T quiet v n- C 4 6 identity rm no-deps build".split()
_SSH = "identity|i= p= l= J= o= tty|t T quiet|q v n-|n C 4 6"
_SSH_SETTINGS = (
    r"(?i)(ConnectTimeout|BatchMode|StrictHostKeyChecking|ServerAlive\w+|LogLevel|IdentitiesOnly)="
)
_ENGINE = "interactive|i tty|t T|no-TTY user|u= workdir|w= env|e= index= rm no-deps build"
_POD = "namespace|n= container|c= context= interactive|stdin|i tty|t quiet|q"
_EXECS = {
    **dict.fromkeys(("docker", "podman", "nerdctl", "docker-compose", "podman-compose"), _ENGINE),
    **dict.fromkeys(("kubectl", "oc"), _POD),
}
_LOOKING_KINDS = ("looking at files", "looking at the system", "reading text")
_LOOK_WHERE_TRUSTED = """date hostname ps ss ip ifconfig sysctl systemctl journalctl apt apt-cache dpkg
    pg_isready redis-cli valkey-cli"""
_LOOKS = {
    "cd pwd echo printf test [ sleep exit type": patterns.ANY,
    "git": "status|rev-parse|describe, branch $ --show-current, log --oneline !-p|-u|--patch|-L|-U|-c|--cc",
    "docker podman nerdctl": """ps|images|logs|version|info|stats|top|port, compose ps|ls|logs|images|top,
        container|image|volume|network|system ls|df""",
    "docker-compose": "ps|logs|images|top",
    "kubectl": "logs|top|events|version, get !secret*|cm|configmap* !-o|--output|--raw",
    "nginx": "$ -t|-v|-V !-s|-T",
    "pm2 supervisorctl ufw": "list|ls|status|logs",
    "service": "* status",
    "dmesg": "!-c|-C|-D|-E|-n|--clear|--read-clear|--console-off|--console-level",
}
_PRINT_NO_CONTENT = "wc file stat du cmp md5sum sha1sum sha256sum sha512sum shasum cksum".split()
_LOG_OR_STATUS = (
    r"/var/log(/.*)?|.*\.log(\.\d+)?(\.gz)?|/proc/(\w+info|loadavg|uptime|version)|/etc/[\w-]+-release"
)
_SECRET_WORDS = frozenset(
    """shadow gshadow environ env secret secrets credential credentials token tokens password passwords
    private privkey key keys auth wireguard""".split()
)
_SERVER_WORDS = frozenset("host hostaddr service url uri dsn".split())
_DISCARDING = "checkout restore switch stash mv worktree branch".split()
_AS_ANOTHER_USER = ("sudo", "doas")


class Rule(NamedTuple):
    value: str
    as_if_here: str = ""
    """A command that the contract must not object to, such as reading a file of that name here."""


def is_carrier(run: Run) -> bool:
    """Return whether a run hands a command to a host, a running container or a Compose service."""
    is_known = run.program == "ssh" or bool(_after_subcommand(run))
    return is_known and not path_doubt(run.path) and not common.asks_for_help(run)


def _after_subcommand(run: Run) -> int:
    """Return where the arguments of `exec`, or of Compose's `run`, begin. Without either, it is 0."""
    is_compose = run.program.endswith("-compose") or run.args[:1] == ("compose",)
    names = ("exec", "run") if is_compose else ("exec",)
    starts = (at + 1 for at, word in enumerate(run.args) if word in names)
    return next(starts, 0) if run.program in _EXECS else 0


def rules_of(run: Run, depth: int = 0) -> list[Rule]:
    """Return the rules that a carrier's run needs. Raises NoSafeRuleError."""
    if depth >= _MAX_DEPTH or any(arg.value is None or arg.pattern for arg in run.details):
        raise NoSafeRuleError("what it runs there is known only when it runs")
    place, command = _place_and_command(run)
    effects = shell.effects(command, _START)
    doubts = (each.doubt for each in effects.runs if each.doubt != path_doubt(each.path))
    if why := next(iter((*effects.unknown, *doubts)), ""):
        raise NoSafeRuleError(f"what it runs there is not understood: {why}")
    if any(file.writes for file in effects.files):
        raise NoSafeRuleError(
            "it changes or deletes files there, where the gate cannot see what would be lost"
        )
    runs = [each for each in effects.runs if each.needs_rule or each.runner]
    if any(each.program in _AS_ANOTHER_USER for each in runs):
        place, runs = f"{place} sudo", [each for each in runs if each.program not in _AS_ANOTHER_USER]
    if not runs:
        raise NoSafeRuleError(f"a rule for `{place}` would allow whatever it is told to do")
    found = [rule for file in effects.files for rule in _of_file(file)]
    for each in runs:
        found += _of_run(each._replace(stdin=each.stdin or run.stdin), effects, depth)
    return [each._replace(value=f"{place} {each.value}") for each in dict.fromkeys(found)]


def _place_and_command(run: Run) -> tuple[str, str]:
    """Return the words that say where a command runs, and the command."""
    start, spec = _after_subcommand(run), _EXECS.get(run.program, _SSH)
    before = Options(spec, run.details[start:], stop_at_operand=True)
    after = Options(spec if spec != _ENGINE else "", before.operands[1:], stop_at_operand=True)
    if unlisted := [*before.unlisted, *after.unlisted]:
        raise NoSafeRuleError(f"the option {with_dashes(unlisted[0])} may change what it does")
    kept = [run.program, *(arg.known_text for arg in run.details[:start])]
    for name, arg in (*before.given, *after.given):
        text = arg.known_text if arg else ""
        variable, _, value = text.partition("=")
        if name == "env" and (why := variable_doubt(variable, Arg(value))):
            raise NoSafeRuleError(why)
        if name == "o" and not re.match(_SSH_SETTINGS, text):
            raise NoSafeRuleError(f"the setting {variable} may change where it connects or what it runs")
        names_a_server = name == "env" and not _SERVER_WORDS.isdisjoint(
            name_words(variable.removeprefix("PG"))
        )
        if names_a_server or name not in (*_PLAIN_FLAGS, "o", "env"):
            kept += [with_dashes(name), text]
    place = shlex.join([*kept, *(arg.known_text for arg in before.operands[:1])])
    rest = after.operands
    return place, " ".join(arg.known_text for arg in rest) if run.program == "ssh" else spelled(rest)


def _of_file(file: File) -> Iterator[Rule]:
    if file.reader and file.reader.program in _PRINT_NO_CONTENT:
        return
    if file.path is None:
        raise NoSafeRuleError("it reads a file there that is known only when it runs")
    path = _shown(file.path)
    if re.fullmatch(_LOG_OR_STATUS, path):
        return
    if places.is_hidden(path) or doubtful.includes(path) or _SECRET_WORDS.intersection(name_words(path)):
        raise NoSafeRuleError(f"{path} may hold secrets")
    if file.whole_tree or set(path) & set("*?["):
        raise NoSafeRuleError(f"the gate cannot see whether {path} takes in a file of secrets there")
    yield Rule(f"(reading {shlex.quote(path)})", shlex.join(["cat", file.path]))


def _of_run(run: Run, effects: Effects, depth: int) -> list[Rule]:
    if is_carrier(run):
        return rules_of(run, depth + 1)
    typed = [Arg(run.path or run.program), *run.details]
    if None in run.args and not any(file.reader == run for file in effects.files):
        raise NoSafeRuleError(f"what `{run.program}` is given there is known only when it runs")
    if _only_looks(run):
        return [Rule("(status, logs and listings)")]
    clients = (key for key, each in databases.CLIENTS.items() if each[:2] == (patterns.ANY, "sql"))
    if any(patterns.names_it(each, run.program) for each in clients) or _only_checks(run):
        # The guard `databases` reads a client's statements, there as here.
        return [Rule(shlex.join([typed[0].known_text, *places.servers(run)]), spelled(typed))]
    if shell.family_of(run.program) == "web":
        shape = programs.shape_of(run, _START).words
        if not any(word.startswith("-") for word in shape):
            return [Rule(shlex.join(shape), spelled(typed))]
    _require_repeatable(run)
    folder = "" if run.folder == _START else f" (in {_shown(run.folder or '')})"
    variables = "".join(f"{name}={shlex.quote(value or '')} " for name, value in run.variables)
    kept = typed[: len(typed) - _operands_of_check(run, effects)]
    return [Rule(f"{variables}{spelled(kept)}{folder}", spelled(typed))]


def _operands_of_check(run: Run, effects: Effects) -> int:
    """Return how many of its last words a runner such as `bundle exec` hands to a test runner or a linter."""
    for inner in filter(_only_checks, effects.runs):
        if run.args[-len(inner.args) - 1 :] == (inner.path or inner.program, *inner.args):
            return len(inner.args)
    return 0


def _only_looks(run: Run) -> bool:
    if path_doubt(run.path):
        return False
    if patterns.names_it(_LOOK_WHERE_TRUSTED, run.program):
        return common_tools.covers(run, _START)
    if _is_of_kind(run, _LOOKING_KINDS):
        return not (run.program in ("jq", "awk", "gawk") and "env" in run.text.lower())
    uses = (each for key, each in _LOOKS.items() if patterns.names_it(key, run.program))
    return any(patterns.certainly(each, run) for each in uses) or common.asks_for_help(run)


def _only_checks(run: Run) -> bool:
    """Return whether it is a compiler, a linter or a test runner, whose operands differ each time."""
    others = (*_LOOKING_KINDS, "shell builtins", "changing files")
    return common.uses_of(run.program) == patterns.ANY and not _is_of_kind(run, others)


def _is_of_kind(run: Run, kinds: Sequence[str]) -> bool:
    return any(patterns.names_it(common.EVERY_USE[kind], run.program) for kind in kinds)


def _require_repeatable(run: Run) -> None:
    """Raise NoSafeRuleError unless the same words will do the same thing, and that deletes nothing."""
    source = interpreters.source_of(run)
    is_told = source and source.kind in (interpreters.INLINE, interpreters.STDIN)
    if is_told or run.stdin or run.folder is None or None in (*run.args, *dict(run.variables).values()):
        raise NoSafeRuleError(f"what `{run.program}` does there depends on what it is given")
    texts = [arg.known_text for arg in run.details]
    signs = [each for each in words.signs_of_harm([run.program, *texts]) if each not in ("-f", "-y")]
    signs += (each for each in texts if run.program == "git" and each in _DISCARDING)
    scripts = (run.path, source.code.known_text if source else "")
    signs += (each for each in scripts if each and risky_names.risk_of_script(each))
    if signs:
        raise NoSafeRuleError(f"`{signs[0]}` there may do something that cannot be undone")


def _shown(path: str) -> str:
    """The shell's reader has put this machine's home in place of `~`."""
    for folder, short in ((_START, "."), (expanduser("~"), "~")):
        if f"{path}/".startswith(f"{folder}/"):
            return short + path.removeprefix(folder)
    return path
