"""Finds the command that a run hands on: to a framework's script, a container, or another machine."""

import shlex
from collections.abc import Iterator

from stilltrue import shell
from stilltrue.base.paths import slashed
from stilltrue.gate.catalog.common import FRAMEWORK_SCRIPTS
from stilltrue.gate.catalog.patterns import possibly
from stilltrue.shell import Run
from stilltrue.shell.options import Options
from stilltrue.shell.records import GAP, Arg

_LAUNCHERS = ("python", "php", "ruby", "node", "sail", "symfony", "spring", "ddev", "lando", "herd")
_READ_A_SCRIPT = ("", "sh", "bash", "sh -s", "bash -s")
_DISPOSABLE = frozenset("tmp cache .cache node_modules __pycache__ build dist target .next".split())
_CONTAINER = """e|env= env-file= u|user= w|workdir= v|volume= p|publish= name= network|net= mount= platform=
    f|file= project-name= profile= index= entrypoint= H|host= context= l|label= i|interactive t|tty T d|detach
    rm privileged no-deps service-ports build init"""
_POD = "n|namespace= c|container= context= kubeconfig= i|stdin t|tty q|quiet"
_SSH = "b= c= D= E= e= F= I= i= J= L= l= m= O= o= p= R= S= W= w= B= t T q v A n N f C 4 6"
_ENGINE = (_CONTAINER, ("exec", "run"), 1)
_CARRIERS = {
    **dict.fromkeys(("docker", "podman", "nerdctl", "docker-compose", "podman-compose"), _ENGINE),
    **dict.fromkeys(("kubectl", "oc"), (_POD, ("exec", "rsh"), 1)),
    **dict.fromkeys(("heroku", "railway"), ("a|app= r|remote= s|size|service= e|env= x", ("run",), 0)),
    **dict.fromkeys(("kamal", "ddev"), ("d|destination= s|service= i|interactive reuse", ("exec",), 0)),
    **dict.fromkeys(("fly", "flyctl", "vagrant"), ("", ("-C", "-c", "--command"), 0)),
    "ssh": (_SSH, (), 1),
}
"""For each: its options, the words after which it is told what to run, and how many operands say where."""


def runs_within(run: Run) -> Iterator[Run]:
    """Yield the runs that a run leads to and that the shell's reader does not follow. Each has its text."""
    if run.program.rstrip("0123456789.") in _LAUNCHERS:
        for at, word in enumerate(run.args[:5], start=1):
            if (name := slashed(word or "").rpartition("/")[2]) in FRAMEWORK_SCRIPTS:
                yield run._replace(program=name, args=run.args[at:], details=run.details[at:], path="")
    if run.program in _CARRIERS:
        for words in _commands(run):
            # ssh and the like give their words to a shell, and the others run them as they are.
            is_script = run.program == "ssh" or len(words) == 1
            script = " ".join(_text(word) if is_script else _quoted(word) for word in words)
            if script in _READ_A_SCRIPT and run.stdin:
                script = _text(run.stdin)
            for each in shell.effects(script, "/").runs:
                stdin, file = (each.stdin, "") if each.stdin else (run.stdin, run.stdin_file)
                yield each._replace(text=run.text, folder=None, stdin=stdin, stdin_file=file)


def destroys_files(run: Run) -> bool:
    """Return whether a run in a container or on another machine deletes what may be its only copy."""
    if run.program == "git":
        return possibly("reset --hard, clean -f, checkout -f, checkout|restore . !-S, stash drop|clear", run)
    paths = [arg.known_text for arg in run.details if not arg.known_text.startswith("-")]
    deletes = run.program in ("rm", "shred", "truncate") or (run.program == "find" and "-delete" in run.args)
    return deletes and not all(map(_is_disposable, paths[:1] if run.program == "find" else paths))


def _is_disposable(path: str) -> bool:
    parts = path.split("/")
    return ".." not in parts and (
        not _DISPOSABLE.isdisjoint(parts) or path.endswith((".pid", ".pyc", ".tmp"))
    )


def _commands(run: Run) -> Iterator[list[Arg]]:
    """Yield the words that may be the command. After an unlisted option it may begin a word later."""
    spec, markers, places = _CARRIERS[run.program]
    words = list(run.details)
    if markers:
        start = next((at for at, word in enumerate(run.args) if word in markers), len(words))
        words = words[start + 1 :]
    options = Options(spec, words, stop_at_operand=True)
    while True:
        rest = Options(spec, options.operands[places:], stop_at_operand=True).operands
        yield [*options.values("entrypoint"), *rest]
        if not (options.perhaps_values and options.operands):
            return
        options = Options(spec, options.operands[1:], stop_at_operand=True)


def _text(word: Arg) -> str:
    return word.value if word.value is not None else word.sketch or GAP


def _quoted(word: Arg) -> str:
    return f'"{GAP}"'.join(shlex.quote(part) if part else "" for part in _text(word).split(GAP)) or "''"
