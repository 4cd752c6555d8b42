"""Says which of a project's tasks a run of `npm`, `make` or another task runner asks for."""

from itertools import pairwise
from typing import TYPE_CHECKING

from stilltrue.base.paths import join
from stilltrue.base.records import NamedTuple
from stilltrue.shell.records import Arg, Run

if TYPE_CHECKING:
    from stilltrue.shell.options import Options


class TaskCall(NamedTuple):
    runner: str
    """The program whose files define the tasks. It is `npm` for all that run package.json's scripts."""
    names: tuple[str | None, ...]
    """With none, the runner's default task is meant. None stands for a name that is not known."""
    args: tuple[Arg, ...] = ()
    """What the task is given."""
    folder: str | None = "."
    """Where it looks for them, from the folder of the run."""
    file: str | None = ""
    members: tuple[str, ...] = ()
    """The packages of a workspace to run them in, as patterns of names or folders."""
    variables: tuple[tuple[str, str | None], ...] = ()
    only_looks: bool = False
    """It lists or describes tasks, and runs none."""
    is_plain: bool = True
    """False if an option makes the runner do something other than what the project wrote."""
    may_be_program: bool = False
    """If there is no such task, the runner starts the program of that name."""


class _Runner(NamedTuple):
    files_of: str
    spec: str = ""
    """Its options. That named `C` gives a folder, `f` a file, `filter` a member, `every` all members, and
    `task` a task. With `looks` it runs nothing, and `escapes` gives it code or a program to run."""
    verbs: str = ""
    """The subcommands that a task's name follows."""
    own: str | None = None
    """The subcommands that are no tasks. If this is None, a task always follows a verb."""
    runs_several: bool = False


_NPM = """C|prefix|dir|cwd= filter|F= s|silent if-present loglevel= looks|h|help|v|version g|global
    escapes|script-shell|node-options|shell-mode|c? parallel stream reporter= workspace-concurrency="""
_PACKAGES = """add install i ci update up upgrade remove rm uninstall un link ln unlink import rebuild rb
    prune fetch patch patch-commit patch-remove dedupe audit list ls ll outdated why licenses exec dlx x
    create init publish unpublish deprecate pack login logout adduser whoami owner team token access dist-tag
    tag config c get set env setup store cache root bin global self-update version info view search help npm
    plugin pm pkg policies approve-builds workspaces workspace node repl"""
_MAKE = """C|directory= f|file|makefile= j|jobs? l|load-average? I|include-dir= o|old-file= W|what-if= k s B w
    looks|n|dry-run|just-print|recon|q|question|h|help|v|version escapes|E|eval= no-print-directory"""
_JUST = """C|d|working-directory= f|justfile= dotenv-path|E= dotenv-filename= color= q|quiet v|verbose yes
    looks|n|dry-run|l|list|summary|s|show|dump|evaluate|variables|groups|fmt|h|help|V|version
    escapes|c|command|shell|shell-arg|chooser|set|g|global-justfile"""
_TASK = """C|d|dir= f|t|taskfile= o|output= concurrency= p|parallel s|silent v|verbose force y|yes
    looks|n|dry|l|list|a|list-all|summary|status|h|help|version escapes|g|global"""
_MISE_OWN = """activate alias backends bin-paths cache completion config cfg current deactivate direnv doctor
    dr en env e exec x fmt generate gen g global implode install i install-into latest link ln local lock ls
    list ls-remote outdated plugins p prune registry reshim search self-update set settings shell sh sync tool
    trust uninstall unset unuse rm remove upgrade up use u version v where which help tasks t"""
_COMPOSER_OWN = """about archive audit browse home bump clear-cache clearcache cc config create-project
    depends diagnose exec fund global init install i reinstall remove rm require r search self-update
    selfupdate show status update u upgrade"""
_GRADLE = """C|p|project-dir= f|b|build-file= x|exclude-task= P|project-prop= D|system-prop= tests= console=
    warning-mode= args= configuration= dependency= max-workers= looks|m|dry-run|h|help|v|version
    escapes|I|init-script|scan"""
_MAVEN = """f|file= D|define= P|activate-profiles= T|threads= s|settings= -pl|projects= -rf|resume-from= -am
    -amd -ntp -nsu -fae -ff -fn looks|h|help|v|version"""
_RAKE = """C|directory= f|rakefile= looks|n|dry-run|T|tasks|D|describe|P|prereqs|W|where|h|help|V|version
    escapes|e|execute|E|execute-continue|p|execute-print|g|system"""
_MONOREPO = """C|cwd= filter|F|scope|p|projects= task|t|target|targets= c|configuration= concurrency= exclude=
    base= head= output-logs= log-order= ui= looks|dry|dry-run|graph|h|help|version"""
_MONOREPO_OWN = """login logout link unlink connect exec add init generate g gen migrate import telemetry
    create version"""
RUNNERS = {
    "npm": _Runner("npm", f"{_NPM} filter|w|workspace= every|workspaces|-ws|ws", "run run-script rum urn"),
    "pnpm": _Runner("npm", f"{_NPM} w|workspace-root every|r|recursive", "run run-script", _PACKAGES),
    "yarn": _Runner("npm", f"{_NPM} every|A|all|R|recursive|W from= include= exclude= j=", "run", _PACKAGES),
    "bun": _Runner(
        "npm", f"{_NPM} b|bun env-file= escapes|e|eval|p|print", "run", f"{_PACKAGES} a test build"
    ),
    "lerna": _Runner("npm", _MONOREPO, "run"),
    "turbo": _Runner("npm", _MONOREPO, "run watch", _MONOREPO_OWN, runs_several=True),
    "nx": _Runner("npm", _MONOREPO, "run run-many affected", _MONOREPO_OWN),
    **dict.fromkeys(("run-s", "run-p", "npm-run-all"), _Runner("npm", "", "", "", runs_several=True)),
    "deno": _Runner("deno", "C|cwd= c|config= filter|f= every|r|recursive escapes|eval", "task"),
    **dict.fromkeys(("make", "gmake"), _Runner("make", _MAKE, "", "", runs_several=True)),
    "just": _Runner("just", _JUST, "", "", runs_several=True),
    **dict.fromkeys(("task", "go-task"), _Runner("task", _TASK, "", "", runs_several=True)),
    "mise": _Runner(
        "mise", "C|cd= E|env= j|jobs= looks|n|dry-run|h|help escapes|s|shell", "run r", _MISE_OWN
    ),
    "composer": _Runner("composer", "C|d|working-dir= looks|l|list|h|help", "run run-script", _COMPOSER_OWN),
    "poe": _Runner("poe", "C|directory|root= looks|d|dry-run|h|help", "", ""),
    "pdm": _Runner("pdm", "C|p|project= looks|l|list", "run"),
    **{name: _Runner(name, "e|env|environment=", "run") for name in ("pipenv", "hatch", "pixi", "rye")},
    "tox": _Runner(
        "tox", "task|e= f|c|conf= looks|l|a|h|help|version escapes|x|override", "run r p", "exec e"
    ),
    "nox": _Runner(
        "nox", "task|s|e|session|sessions= f|noxfile= p|python= k= t= looks|l|list|h|help", "", ""
    ),
    **dict.fromkeys(("invoke", "inv", "mage", "gulp", "grunt"), _Runner("", "looks|l|list", "", "", True)),
    "rake": _Runner("", _RAKE, "", "", runs_several=True),
    "rails": _Runner(
        "", "e|environment= looks|T|h|help", "", "runner r console c dbconsole db destroy d new"
    ),
    **dict.fromkeys(("gradle", "gradlew"), _Runner("", _GRADLE, "", "", runs_several=True)),
    **dict.fromkeys(("mvn", "mvnw"), _Runner("", _MAVEN, "", "exec:exec", runs_several=True)),
    **dict.fromkeys(("sbt", "mill", "ant"), _Runner("", "", "", "eval", runs_several=True)),
    "lein": _Runner("", "", "", "upgrade"),
    "mix": _Runner("", "escapes|e|eval", "do", "eval cmd archive.install escript.install local.hex hex.user"),
}
_NPM_SHORTHANDS = {"test": "test", "t": "test", "tst": "test", "start": "start", "stop": "stop"}
_AFTER_A_PROJECT = {"gradle": ":", "gradlew": ":", "nx": ":", "turbo": "#"}  # as in `:deploy-api:test`
_TAKE_VARIABLES = ("make", "just", "task", "")
_RUN_PROGRAMS_TOO = ("pnpm", "yarn", "bun")


def task_call(run: Run) -> TaskCall | None:
    """Return the tasks that a run asks for, or None if it is no task runner or runs a command of its own."""
    if run.program in ("node", "nodejs") and run.args[:1] == ("--run",):
        run = run._replace(program="npm", details=(Arg("run"), *run.details[1:]))
    runner = RUNNERS.get(run.program)
    if not runner:
        return None
    from stilltrue.shell.options import Options

    # These hand every word after the task's name to the task. The others take their options anywhere.
    stops = run.program in (*_RUN_PROGRAMS_TOO, "deno", "just", "mise", "poe", "pdm", "hatch", "pixi", "rye")
    options = Options(runner.spec, run.details, stop_at_operand=stops)
    given, members = list(options.given), []
    first = options.operands[0].value if options.operands else ""
    while run.program == "yarn" and first in ("workspace", "workspaces") and len(options.operands) > 2:
        members.append(options.operands[1].known_text if first == "workspace" else "*")
        start = 1 if options.operands[1].value == "run" else 2
        options = Options(runner.spec, options.operands[start:], stop_at_operand=True)
        first = options.operands[0].value if options.operands else ""
    has_verb = first in runner.verbs.split()
    if has_verb and stops:
        options = Options(runner.spec, options.operands[1:], stop_at_operand=True)
        given += options.given
    elif has_verb:
        options.operands.pop(0)
        options.dashes = options.dashes and options.dashes - 1
    elif run.program == "npm" and first in _NPM_SHORTHANDS:
        options.operands[0] = Arg(_NPM_SHORTHANDS[first])
    elif run.program == "bun" and first in ("test", "build") and options.has("filter"):
        pass  # With a filter, these are scripts too.
    elif runner.own is None or first in runner.own.split() or (not first and runner.own == _PACKAGES):
        return None
    options.given = given
    return _read(run.program, runner, options, members)


def _read(program: str, runner: _Runner, options: "Options", members: list[str]) -> TaskCall:
    words, variables = options.operands, []
    end = options.dashes if options.dashes or (options.dashes == 0 and not runner.verbs) else len(words)
    words, passed = words[:end], words[end:]
    if runner.files_of in _TAKE_VARIABLES:
        assignments = [word for word in words if word.known_text.partition("=")[1]]
        for word in assignments:
            name = word.known_text.partition("=")[0]
            variables.append((name, word.after(len(name) + 1).value))
        words = [word for word in words if word not in assignments]
    listed = [name for each in options.values("task") for name in each.known_text.split(",")]
    count = len(words) if runner.runs_several or listed else 1
    names = [*listed, *(word.value for word in words[:count] if not word.known_text.isdigit())]
    args = [*words[1 if program == "just" else count :], *passed]
    if args[:1] == [Arg("--")]:
        args = args[1:]
    if program in ("mise", "mix"):
        names += [after.value for before, after in pairwise(args) if before.value in (":::", "+")]
    elif program == "rails":  # In `db:drop db:create` each is a task, and in `g model Release` one is.
        if not names or ":" in (names[0] or ""):
            names += [each.value for each in args if ":" in each.known_text]
    elif not listed and (mark := _AFTER_A_PROJECT.get(program)):
        if program in ("turbo", "nx"):
            members += [name.partition(mark)[0] for name in names if name and mark in name]
        names = [name and name.split(mark, -1 if "gradle" in program else 1)[-1] for name in names]
    members += [each.value or "*" for each in options.values("filter")]
    if program == "pnpm" and options.has("w"):
        members.append("/")
    if not members and (options.has("every") or runner.spec == _MONOREPO):
        members.append("*")
    folders = [each.value for each in options.values("C")]
    files = options.values("f")
    return TaskCall(
        runner=runner.files_of,
        names=tuple(names),
        args=tuple(args),
        folder=None if None in folders else join(".", *filter(None, folders)),
        file=files[-1].value if files else "",
        members=tuple(members),
        variables=tuple(variables),
        only_looks=options.has("looks") or (not names and runner.files_of == "npm"),
        is_plain=not options.has("escapes") and not any("SHELL" in name for name, _ in variables),
        may_be_program=program in _RUN_PROGRAMS_TOO,
    )
