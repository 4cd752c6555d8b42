"""Gives a run of a program its rule: the program and its subcommand, without operands, ids or options."""

import os
import re
from collections.abc import Sequence

from stilltrue import screen, shell
from stilltrue.base.paths import expanduser, isabs, join, realpath, slashed
from stilltrue.base.records import NamedTuple
from stilltrue.gate.personal import NoSafeRuleError, forge, places, pushes, words
from stilltrue.gate.state.log import is_secret
from stilltrue.shell import Run, interpreters, launchers
from stilltrue.shell.programs import family_of, program_name
from stilltrue.shell.records import GAP, Arg, path_doubt, spelled

_MAX_SUBCOMMANDS = 3
_MAX_PROGRAMS = 8
_ONLY_EXPLAIN = ("--help", "--version")
_TAKE_A_COMMAND = frozenset(
    """ssh mosh scp sftp rsync nc ncat netcat socat telnet su eval trap watch parallel nsenter unshare pkexec
    runuser systemd-run script expect screen at batch crontab osascript pwsh powershell cmd fish csh tcsh nu
    irb ipython tclsh java jshell hyperfine concurrently entr watchexec nodemon claude codex copilot gemini
    aider timeit pdb runpy cProfile""".split()
)
_SUBCOMMANDS_THAT_TAKE_ONE = frozenset("api ssh shell foreach send-keys".split())
_ELSEWHERE = ("run", "exec", "create", "debug")
_OWN_SUBCOMMANDS_THAT_TAKE_ONE = {
    **dict.fromkeys("docker docker-compose podman nerdctl finch kubectl oc".split(), _ELSEWHERE),
    "tmux": "new new-session new-window neww split-window splitw run run-shell send respawn-pane".split(),
    "git": ("run", "push", "send-pack"),
    "az": ("rest",),
    "rails": ("runner",),
}
_RUN = ("run", "run-script", "exec", "execute", "eval", "x", "dlx")
_INSTALLERS = frozenset(
    "npm pnpm yarn bun deno pip pip3 pipx uv poetry conda cargo go gem composer brew apt apt-get".split()
)
_INSTALL = ("install", "i", "add", "get", "require", "create", "init")
_WITH_SUBCOMMANDS = frozenset("git gh go cargo dotnet swift dart bun deno docker kubectl make".split())
_WITHOUT_SUBCOMMANDS = frozenset(
    "ls cd echo printf which type man ps pgrep du df tree sleep pytest psql mysql mariadb mongosh".split()
)
_FAMILIES_WITHOUT_SUBCOMMANDS = ("builtins", "readers", "writers", "editors", "archives", "find")
# These programs are more often met as another program's subcommand.
_ALSO_SUBCOMMANDS = frozenset(
    """env time source command bundle file tree script at batch cmd trap install
    patch watch eval exec type""".split()
)
_SENDING_OPTION = r"-[a-zA-Z]*[dFT]|--(?:data|json|form|upload-file|post-|body-|raw)"
_DATABASE_CLIENTS = "psql pgcli pg_dump mysql mariadb mysqldump mongosh redis-cli valkey-cli".split()
_OPENERS = ("open", "xdg-open")
_METHODS = ("POST", "PUT", "PATCH", "DELETE")


class Shape(NamedTuple):
    """This is what a rule keeps of a run."""

    words: tuple[str, ...]
    wrapped: tuple[Arg, ...]
    """The words of a known program that the run seems to start, which the contract must not object to."""
    note: str
    """What else the rule is limited to, which no rule of a contract could say."""


def shape_of(run: Run, root: str, line: Sequence[Run] = ()) -> Shape:
    """Return the words of a run's rule. `line` has all the command's runs. Raises NoSafeRuleError."""
    reader = _Reader(run, root, line)
    kept = reader.command(Arg(run.path or run.program), run.details)
    return Shape(tuple(kept), reader.wrapped, reader.note)


def installs(kept: Sequence[str]) -> bool:
    """Return whether a rule's words are those of a package manager's command that installs."""
    return any(word in _INSTALLERS and set(_INSTALL) & set(kept[at + 1 :]) for at, word in enumerate(kept))


def runs_what_follows(kept: Sequence[str]) -> bool:
    """Return whether a rule's words end where a program or a task would be named."""
    return kept[-1] in (*_RUN, "--", "for-each") or kept[-1] in launchers.LAUNCHERS


class _Reader:
    def __init__(self, run: Run, root: str, line: Sequence[Run]) -> None:
        self._run, self._root, self._line = run, root, line
        self._masked = screen.mask(run.text, personal=False)
        self._programs = 0
        self.wrapped: tuple[Arg, ...] = ()
        self.note = ""

    def command(self, first: Arg, args: Sequence[Arg]) -> list[str]:
        """Return the words for a program and its arguments, through any program that it runs."""
        self._programs += 1
        if self._programs > _MAX_PROGRAMS:
            raise NoSafeRuleError("it runs too many programs through each other")
        typed = slashed(_known(first))
        program, values = program_name(typed), [arg.value for arg in args]
        name = program
        if typed.startswith("@") or (":" in typed and not isabs(typed)):  # It is a package.
            name = typed
        elif path_doubt(typed):
            name = self._file(typed)
        if len(values) == 1 and values[0] in _ONLY_EXPLAIN:
            return [name, _known(args[0])]
        if program == "nc" and _only_probes(values):
            return [name, "-z", places.host(values[-2] or "")]
        if program in _TAKE_A_COMMAND or family_of(program) == "wrappers":
            raise _takes_a_command(program)
        as_run = self._run._replace(program=program, args=tuple(values), details=tuple(args))
        if program.lower() == "git" and (push := pushes.words_of(args, self._run, self._line, self._root)):
            self.note = pushes.NOTE
            return [name, *push]
        if program in ("gh", "glab") and values[:1] == ["api"]:
            return [name, *forge.words_of(as_run)]
        if launch := launchers.launch_of(program, args):
            return [name, *self._launched(program, values, launch)]
        if interpreters.language_of(program) and program not in ("cargo", "dotnet", "swift"):
            if source := interpreters.source_of(as_run):
                return [name, *self._interpreted(program, args, source)]
            if program not in _WITH_SUBCOMMANDS:
                raise _takes_a_command(program)
        if family_of(program) == "web":
            return [name, *_requests(program, args)]
        if family_of(program) in _FAMILIES_WITHOUT_SUBCOMMANDS and program != "sqlite3":
            return [name, *words.signs_of_harm(each for each in values if each and each.startswith("-"))]
        if program in _OPENERS:
            return [name, *map(_opened, args)]
        servers = places.servers(as_run) if program in _DATABASE_CLIENTS else []
        return [name, *servers, *self._arguments(program, args)]

    def _interpreted(self, program: str, args: Sequence[Arg], source: interpreters.Source) -> list[str]:
        """Keep the interpreter's own options too, as some of them load other code."""
        if source.kind in (interpreters.INLINE, interpreters.STDIN):
            raise NoSafeRuleError(f"a rule for `{program}` would allow any code that it is given")
        own = [_known(arg) for arg in args[: max(0, len(args) - len(source.args) - 1)]]
        if source.kind == interpreters.MODULE:
            return [*own, *self.command(source.code, source.args)]
        code = _known(source.code)
        if os.path.basename(code).startswith(".env"):
            raise NoSafeRuleError(f"{code} is where secrets are kept")
        place = self._file(code) if source.kind == interpreters.FILE else code
        return [*own, place, *self._arguments(place, source.args)]

    def _launched(self, program: str, values: list[str | None], launch: launchers.Launch) -> list[str]:
        """Keep each package that a tool such as `npx` fetches, and then the command that it starts."""
        _, local, downloading = launchers.LAUNCHERS[program]
        if launch.scripts or len(launch.commands) != 1 or not launch.commands[0]:
            raise _takes_a_command(program)
        phrases = [each.split() for each in (*downloading, *local) if set(values).issuperset(each.split())]
        subcommand = min(phrases, key=lambda phrase: [values.index(word) for word in phrase])
        options = [f"--directory={_known(each)}" for each in launch.folder_changes]
        options += (f"--with={_known(each)}" for each in launch.additions)
        fetched = [_known(each) for each in launch.downloads]
        first, *rest = self.command(launch.commands[0][0], launch.commands[0][1:])
        is_named = any(each.startswith(first) for each in fetched)
        return [*subcommand, *options, *fetched, *([] if is_named else [first]), *rest]

    def _arguments(self, program: str, args: Sequence[Arg]) -> list[str]:
        """Return the subcommand, what it runs or installs, and any signs of harm in the rest."""
        chosen = [] if program in _WITHOUT_SUBCOMMANDS else self._subcommand(program, args)
        kept = [_known(args[at]) for at in chosen]
        if _SUBCOMMANDS_THAT_TAKE_ONE.union(_OWN_SUBCOMMANDS_THAT_TAKE_ONE.get(program, ())) & set(kept):
            raise _takes_a_command(" ".join((program, *kept)))
        if not kept and program in ("git", "gh", "docker", "kubectl"):
            raise _takes_a_command(program)
        after = chosen[-1] + 1 if chosen else 0
        start = None if program in _WITHOUT_SUBCOMMANDS else self._next_program(program, kept, args, after)
        own = [arg.known_text for at, arg in enumerate(args[:start]) if at not in chosen]
        signs = [sign for sign in words.signs_of_harm(own) if sign not in kept]
        if signs and not signs[0].startswith("-"):
            signs.insert(0, "...")
        if start is not None:
            if self._is_program(args[start].known_text) and not self.wrapped:
                self.wrapped = tuple(args[start:])
            return [*kept, *signs, *self.command(args[start], args[start + 1 :])]
        if program in _INSTALLERS and kept and kept[-1] in _INSTALL:
            return [*kept, *(_known(arg) for arg in args[after:])]
        return [*kept, *signs, *(["--help"] if "--help" in own else [])]

    def _subcommand(self, program: str, args: Sequence[Arg]) -> list[int]:
        """Return where the words of the subcommand are. It ends with a verb, which may follow operands."""
        chosen: list[int] = []
        is_leading = True
        for at, arg in enumerate(args):
            word, before = arg.known_text, args[at - 1].known_text if at else ""
            follows_option = before.startswith("-") and "=" not in before
            if word == "--" or (self._may_wrap(program) and self._is_program(word)):
                break
            if word.startswith("-"):
                is_leading = is_leading and not chosen
            elif arg.value is None:
                if is_leading and not follows_option:
                    raise NoSafeRuleError(f"the subcommand of `{program}` is known only when it runs")
            elif self._may_be_secret(word, before):
                continue
            elif words.is_verb(word) or (program in _INSTALLERS and word in (*_INSTALL, *_RUN)):
                return [*chosen, at]
            elif is_leading and self._is_subcommand(word, is_sure=not chosen and not follows_option):
                chosen.append(at)
                is_leading = len(chosen) < _MAX_SUBCOMMANDS
            elif not follows_option:
                is_leading = False
        return chosen

    def _is_subcommand(self, word: str, *, is_sure: bool) -> bool:
        """Return whether a word is a subcommand. With `is_sure` any name is, even one such as `ec2`."""
        if not words.is_name(word) or is_sure:
            return words.is_name(word)
        is_file = os.path.lexists(join(self._run.folder or self._root, word))
        return word[0].islower() and not (words.is_id(word) or word.count("-") > 1 or is_file)

    def _next_program(self, program: str, kept: list[str], args: Sequence[Arg], after: int) -> int | None:
        """Return where the program or task that this one runs begins, if it seems to run one."""
        runs, values = bool(kept) and kept[-1] in _RUN, [arg.value for arg in args]
        if kept and words.is_verb(kept[-1]) and not runs:
            if "--" not in values[after:]:
                return None
            after = values.index("--", after)
        rest = [at for at in range(after, len(args)) if not args[at].known_text.startswith("-")]
        for at in rest:
            first, *more = args[at].known_text.split() or [""]
            if self._may_wrap(program) and self._is_program(first):
                if more:
                    raise _takes_a_command(" ".join((program, *kept)))
                return at
        if not runs or not rest:
            return None
        task = _known(args[rest[0]])
        if " " in task:
            raise _takes_a_command(" ".join((program, *kept)))
        return rest[0] if words.is_name(task) or program in _INSTALLERS else None

    def _may_wrap(self, program: str) -> bool:
        return program not in _WITH_SUBCOMMANDS and program not in _INSTALLERS

    def _is_program(self, word: str) -> bool:
        if "/" in word:
            path = join(self._run.folder or self._root, word)
            return os.path.isfile(path) and os.access(path, os.X_OK)
        if word in _ALSO_SUBCOMMANDS or not word[:1].isalpha():
            return False
        tables = (_TAKE_A_COMMAND, _WITH_SUBCOMMANDS, _WITHOUT_SUBCOMMANDS, _INSTALLERS)
        is_listed = any(word in table for table in (*tables, _OWN_SUBCOMMANDS_THAT_TAKE_ONE))
        return is_listed or family_of(word) not in ("", "builtins") or bool(interpreters.language_of(word))

    def _may_be_secret(self, word: str, before: str) -> bool:
        is_masked = word in self._run.text and word not in self._masked
        return is_masked or before == "-p" or (before.startswith("-") and is_secret(before))

    def _file(self, typed: str) -> str:
        if not self._run.folder and not isabs(typed):
            raise NoSafeRuleError(f"the folder of `{typed}` is known only when it runs")
        place = places.shown(realpath(join(self._run.folder or "/", typed)), self._root)
        return place if isabs(expanduser(place)) else f"./{place}"


def _requests(program: str, args: Sequence[Arg]) -> list[str]:
    """Return the hosts that a program such as curl is given, and the signs that it sends them something."""
    urls = shell.effects(spelled([Arg(program), *args]), "/").urls
    if not urls or None in urls:
        raise NoSafeRuleError("its URL is known only when it runs")
    hosts = sorted({places.host(url.removesuffix(GAP)) for url in urls if url})
    texts = [arg.known_text for arg in args if "://" not in arg.known_text]
    methods = [each for each in _METHODS if any(text.upper().endswith(each) for text in texts)]
    sends = any(re.match(_SENDING_OPTION, text) for text in texts)
    has_fields = program not in ("curl", "wget") and any(set(text) & set("=@") for text in texts)
    return [*hosts, *(f"--request={each}" for each in methods), *(["--data"] if sends or has_fields else [])]


def _only_probes(values: Sequence[str | None]) -> bool:
    """Return whether `nc` only tests that a port is open, and sends nothing."""
    options = " ".join(each or "?" for each in values[:-2])
    return "z" in options and bool(re.fullmatch(r"( ?-[zvn46]*([wG] ?\d+)?)+", options))


def _opened(arg: Arg) -> str:
    """Return a URL's host or a file's type. Anything else may be a program to start, so it is kept whole."""
    text = _known(arg)
    if text.startswith(("http://", "https://")):
        return places.host(text)
    ending = os.path.splitext(text)[1].lower()
    return f"*{ending}" if ending in (".html", ".pdf", ".png", ".jpg", ".svg", ".md", ".txt") else text


def _known(arg: Arg) -> str:
    if arg.value is None or arg.pattern:
        raise NoSafeRuleError("what it would run is known only when it runs")
    return arg.value


def _takes_a_command(name: str) -> NoSafeRuleError:
    return NoSafeRuleError(f"a rule for `{name}` would allow whatever it is told to do")
