"""Says which script file, module or inline text an interpreter would run."""

from stilltrue.base.paths import isabs
from stilltrue.base.records import NamedTuple
from stilltrue.shell.records import Arg, Run

FILE, MODULE, INLINE, STDIN, REMOTE = "file", "module", "inline", "stdin", "remote"


class Source(NamedTuple):
    """This is the code that an interpreter is given."""

    language: str
    kind: str
    """`FILE`, `MODULE`, `INLINE`, `STDIN`, or `REMOTE` for what it downloads."""
    code: Arg
    """The path, name or text. Its value is None if that is not known, as for most pipes."""
    args: tuple[Arg, ...] = ()
    """What the code is given in its turn."""


class _Interpreter(NamedTuple):
    language: str
    spec: str = ""
    """Its options. The one named `e` takes code, `m` a module and `f` a file, and `version` runs nothing."""
    subcommands: tuple[str, ...] = ("",)
    """What may stand before the file."""


_NODE = """e|eval|p|print|-pe= r|require= import= loader|experimental-loader= env-file= env-file-if-exists=
    C|conditions= input-type= tsconfig= P|project= O|compiler-options= watch-path= title=
    test-name-pattern= test-reporter= test-reporter-destination= disable-warning= watch test c|check
    inspect? inspect-brk? version|v|h|help|run"""
_BUN = """e|eval|p|print= r|preload= env-file= cwd= F|filter= c|config= d|define= port= b|bun watch hot smol
    silent version|v|h|help|revision"""
_DENO = """c|config= import-map= lock? env-file? cert= location= seed= ext= L|log-level= A|allow-all q|quiet
    p|print version|V|h|help"""
_GO = "C= tags= ldflags= gcflags= asmflags= mod= modfile= p= exec= overlay= pgo= race v x a trimpath cover"
_CARGO = """bin|example= p|package= manifest-path= F|features= target= target-dir= profile= j|jobs= color= Z=
    config= message-format= r|release q|quiet v|verbose"""
_SHELL = _Interpreter("shell", "o= O= rcfile|init-file= c s n version|help")
_INTERPRETERS = {
    **dict.fromkeys(
        ("python", "pypy"),
        _Interpreter("python", "e|c= m= W= X= check-hash-based-pycs= version|V|h|help"),
    ),
    **dict.fromkeys(
        ("node", "nodejs", "ts-node", "vite-node", "esno", "jiti", "babel-node", "zx"),
        _Interpreter("javascript", _NODE),
    ),
    "coverage": _Interpreter("python", "m= source= include= omit= rcfile= data-file=", ("run",)),
    "tsx": _Interpreter("javascript", _NODE, ("", "watch")),
    "bun": _Interpreter("javascript", _BUN, ("", "run")),
    "deno": _Interpreter("javascript", _DENO, ("", "run", "serve", "eval")),
    "ruby": _Interpreter("ruby", "e= I= r= C= E|encoding= F? i? x? W? 0? S version|h|help"),
    "perl": _Interpreter("perl", "e|E= I= M|m? F? i? x? C? d? D? version|v|V|h"),
    "php": _Interpreter("php", "e|r|B|R|E= f|F= d= c= z= t= l version|v|h|help|i|m|ini|S"),
    "lua": _Interpreter("lua", "e= l= version|v"),
    "rscript": _Interpreter("r", "e= version|help"),
    "julia": _Interpreter("julia", "e|eval|E|print= project? t|threads= version|v|h|help"),
    "elixir": _Interpreter("elixir", "e|eval= r= S version|v|h|help"),
    "go": _Interpreter("go", _GO, ("run",)),
    "cargo": _Interpreter("rust", _CARGO, ("run", "r")),
    "dotnet": _Interpreter("csharp", "project= c|configuration= f|framework= launch-profile=", ("run",)),
    "swift": _Interpreter("swift", "package-path= c|configuration=", ("run",)),
    "java": _Interpreter("java", "f|-jar= -cp|-classpath|class-path= D? X? version|-version|h|help"),
    "dart": _Interpreter("dart", "", ("run",)),
    **dict.fromkeys(("sh", "bash", "zsh", "dash", "ksh", "ash", "source", "."), _SHELL),
}
_CONSOLES = ("manage.py", "django-admin", "flask", "rails", "artisan")
_BUILDS_THE_PROJECT = ("cargo", "dotnet", "swift")
_SCRIPT_ENDINGS = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")


def language_of(program: str) -> str:
    """Return the language that a program interprets, or an empty string."""
    found = _interpreter(program)
    return found.language if found else ""


def may_have_inline_code(run: Run) -> bool:
    """Return whether a run is of an interpreter or a framework's console. It is a cheap first test."""
    return run.program in _CONSOLES or language_of(run.program) not in ("", "shell", "go", "rust", "java")


def source_of(run: Run) -> Source | None:
    """Return the code that a run is given. It is None for other programs, and for such as `node --version`.

    For `cargo run` and the like, the file is the project's folder, followed by the name of any binary.
    """
    interpreter = _interpreter(run.program)
    if not interpreter:
        return None
    from stilltrue.shell.options import Options

    language, words = interpreter.language, list(run.details)
    if language == "python":
        words = _ended_after_code(words)
    elif language == "go":
        words = [Arg(f"-{arg.value}") if arg.value and arg.value[:1] == "-" else arg for arg in words]
    elif language == "rust" and words and words[0].known_text.startswith("+"):
        words = words[1:]
    options = Options(interpreter.spec, words, stop_at_operand=True)
    subcommand = options.operands[0].value if options.operands else ""
    if subcommand and subcommand in interpreter.subcommands:
        words.pop(len(words) - len(options.operands))
        options = Options(interpreter.spec, words, stop_at_operand=True)
    elif "" not in interpreter.subcommands:
        return None
    operands = tuple(options.operands)
    if code := options.values("e"):
        texts = [each.value for each in code if each.value is not None]
        whole = Arg("\n".join(texts)) if len(texts) == len(code) else Arg(None)
        return Source(language, INLINE, code[0] if len(code) == 1 else whole, operands)
    if (language == "shell" and options.has("c")) or (run.program, subcommand) == ("deno", "eval"):
        return Source(language, INLINE, operands[0] if operands else Arg(None), operands[1:])
    if language == "python" and options.values("m"):
        return Source(language, MODULE, options.values("m")[0], operands)
    if options.has("version", "S") or (options.has("test") and not operands):
        return None
    if run.program in _BUILDS_THE_PROJECT:
        place = options.values("manifest-path", "project", "package-path") or [Arg(".")]
        parts = [each.value for each in (place[0], *options.values("bin", "p")[:1])]
        path = None if None in parts else "/".join(map(str, parts)).replace("Cargo.toml", ".")
        return Source(language, FILE, Arg(path), operands)
    operands = (*options.values("f"), *operands)
    if not operands and (run.program in ("bun", "java") or (language == "ruby" and options.has("v"))):
        return None  # They only print their usage or version.
    if not operands or operands[0].value in ("-", "/dev/stdin") or (language == "shell" and options.has("s")):
        if run.stdin_file:
            return Source(language, FILE, Arg(run.stdin_file), operands[1:])
        return Source(language, STDIN, run.stdin or Arg(None), operands[1:])
    folders = options.values("cwd") if language == "javascript" else options.values("C")
    return _named(run.program, language, operands, folders if language != "perl" else [])


def _interpreter(program: str) -> _Interpreter | None:
    return _INTERPRETERS.get(program) or _INTERPRETERS.get(program.rstrip("0123456789.") or "?")


def _ended_after_code(words: list[Arg]) -> list[Arg]:
    """Python leaves all that follows the value of `-c` or `-m` to the code, so mark that with `--`."""
    for at, word in enumerate(words):
        text = word.known_text
        tail = text[1:].lstrip("bBdEiIOPqsSuvx") if text.startswith("-") else ""
        if tail[:1] in ("c", "m"):
            end = at + (2 if len(tail) == 1 and word.value else 1)
            return [*words[:end], Arg("--"), *words[end:]]
        if not text.startswith("-") and (not at or words[at - 1].value not in ("-W", "-X")):
            break
    return words


def _named(program: str, language: str, operands: tuple[Arg, ...], folders: list[Arg]) -> Source | None:
    """Tell a file from what is downloaded, and from a subcommand or task of bun or deno."""
    code, text = operands[0], operands[0].known_text
    if "://" in text or text.startswith(("npm:", "jsr:", "data:")) or (program == "go" and "@" in text):
        return Source(language, REMOTE, code, operands[1:])
    is_file = text.endswith(_SCRIPT_ENDINGS) or text.startswith(".") or isabs(text) or code.value is None
    if program in ("bun", "deno") and not is_file:
        return None
    if folders and not isabs(text):
        code = Arg(folders[-1].value and code.value and f"{folders[-1].value}/{code.value}")
    return Source(language, FILE, code, operands[1:])
