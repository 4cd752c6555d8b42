"""Follows the programs that pack, unpack and mirror trees of files."""

from itertools import takewhile

from stilltrue.shell.invocation import Invocation
from stilltrue.shell.options import Options
from stilltrue.shell.programs.writers import copy_to, move_to
from stilltrue.shell.records import DELETES, REPLACES, Arg, Loss, is_remote

_TAR = """x|extract|get c|create r|append u|update A|concatenate delete t|list f|file= C|directory=
    T|files-from= X|exclude-from= exclude= strip-components= P|absolute-names O|to-stdout remove-files
    I|use-compress-program= to-command= checkpoint? checkpoint-action= F|info-script|new-volume-script=
    rsh-command= rmt-command= k|keep-old-files|skip-old-files"""
_RSYNC = """e|rsh= rsync-path= exclude= include= f|filter= exclude-from= files-from= log-file= n|dry-run
    remove-source-files chmod= port= timeout="""


def follow(call: Invocation) -> None:
    programs = {"tar": _tar, "unzip": _unzip, "zip": _zip, "rsync": _rsync_or_scp, "scp": _rsync_or_scp}
    programs.get(call.program, _gzip)(call)


def _tar(call: Invocation) -> None:
    args = call.args
    if args and (letters := args[0].value or "").isalpha():  # the old form: `tar xfC archive folder`
        rest, args = args[1:], []
        for letter in letters:
            args.append(Arg("-" + letter))
            if letter in "fCTXIF" and rest:
                args.append(rest.pop(0))
        args += rest
    options = Options(_TAR, args)
    call.distrust_options(options, "I", "to-command", "checkpoint-action", "F", "rsh-command", "rmt-command")
    archives = [arg for arg in options.values("f") if arg.value != "-"]
    call.reads(*options.values("T"))  # An error quotes each name in it that is no file's.
    moves = options.values("C")
    counts = range(1, min(len(moves), 8) + 1)
    places = [call.folders_after(*moves[:count]) for count in counts] or [call.folders]
    if options.has("c", "r", "u", "A", "delete"):
        call.writes(*archives, loss=REPLACES if options.has("c") else None)
        if options.has("T"):
            call.reads(Arg(None))
        for folders in places:
            if options.has("remove-files"):
                packed = Loss("moves", _only_path(call, archives))
                call.writes(*options.operands, tree=True, folders=folders, loss=packed)
            else:
                call.reads(*options.operands, tree=True, folders=folders)
        return
    call.reads(*archives)
    if options.has("x") and not options.has("O"):
        target = Arg(None if options.has("P") or len(moves) > 8 else ".")
        archive = None if options.has("strip-components", "transform") else _only_path(call, archives)
        loss = None if options.has("k") else Loss("unpacks", archive)
        for folders in places:
            call.writes(target, tree=True, folders=folders, loss=loss)


def _only_path(call: Invocation, args: list[Arg]) -> str | None:
    paths = [path for arg in args for path in call.found.paths(arg, call.folders)]
    return paths[0] if len(paths) == 1 else None


def _unzip(call: Invocation) -> None:
    options = Options("d= P=", call.args)
    call.reads(*options.operands[:1])
    if not options.has("l", "t", "p", "v", "Z"):
        archive = None if options.has("j") else _only_path(call, options.operands[:1])
        loss = Loss("unpacks", archive) if options.has("o") else None  # without -o, it asks
        call.writes(*(options.values("d") or [Arg(".")]), tree=True, loss=loss)


def _zip(call: Invocation) -> None:
    options = Options("r|recurse-paths m|move T|test unzip-command= P|password= O|out=", call.args)
    call.distrust_options(options, "T", "unzip-command")
    call.writes(*options.operands[:1], *options.values("O"))
    if options.has("m"):
        loss = Loss("moves", _only_path(call, options.operands[:1]))
        call.writes(*options.operands[1:], tree=options.has("r"), loss=loss)
    else:
        rest = call.args[call.args.index(Arg("-x")) + 1 :] if Arg("-x") in call.args else []
        left_out = list(takewhile(lambda arg: not arg.may_be_option and arg.known_text[:1] != "-", rest))
        paths = [arg for arg in options.operands[1:] if not any(arg is each for each in left_out)]
        call.reads(*paths, tree=options.has("r"))


def _gzip(call: Invocation) -> None:
    options = Options("c|stdout l|list t|test d|decompress r|recursive f|force k|keep S|suffix=", call.args)
    call.reads(*options.operands)
    if options.has("c", "l", "t"):
        return
    unpacks = call.program == "gunzip" or options.has("d")
    for operand in options.operands:
        for path in call.found.paths(operand, call.folders):
            result = path and (path.removesuffix(".gz") if unpacks else path + ".gz")
            is_moved = result and result != path and not options.has("k", "r")
            call.writes(Arg(path), tree=options.has("r"), loss=Loss("moves", result) if is_moved else None)
            call.writes(Arg(result), loss=REPLACES if options.has("f") else None)


def _rsync_or_scp(call: Invocation) -> None:
    if call.program == "rsync":
        options = Options(_RSYNC, call.args)
        call.distrust_options(options, "e", "rsync-path")
    else:
        options = Options("P= i= l= c= J= o= F= S= D=", call.args)
        call.distrust_options(options, "o", "F", "S", "D")
    call.writes(*options.values("log-file"))
    call.reads(*(each for each in options.values("files-from") if not _is_remote(each)))
    sources = options.operands[:-1]
    local = [source for source in sources if not _is_remote(source)]
    call.reads(*local, tree=True)
    is_dry = call.program == "rsync" and options.has("n")
    if options.has("remove-source-files") and local:
        if _is_remote(options.operands[-1]):
            call.writes(*local, tree=True, loss=DELETES)
        else:
            move_to(call, local, options.operands[-1], into=True)
    if sources and not _is_remote(target := options.operands[-1]):
        contents = local != sources or any((source.value or "").endswith("/") for source in sources)
        deletes = any(name == "del" or name.startswith("delete") for name, _ in options.given)
        loss = Loss("mirrors" if deletes else "copies", skips=_excluded(options, contents))
        is_harmless = is_dry or (options.has("ignore-existing") and not deletes)
        copy_to(call, sources, target, tree=True, exact=contents, loss=None if is_harmless else loss)


def _excluded(options: Options, is_from_top: bool) -> tuple[str, ...]:
    """Return the names and plain paths that rsync is sure to leave alone."""
    if options.has("include", "include-from", "f", "F", "delete-excluded"):
        return ()
    globs = ((arg.value or "").rstrip("/") for arg in options.values("exclude"))
    return tuple(
        glob if "/" not in glob else "/" + glob.lstrip("/")
        for glob in globs
        if glob and ("/" not in glob or (is_from_top and not set(glob) & set("*?[")))
    )


def _is_remote(arg: Arg) -> bool:
    return is_remote(arg.value or "")
