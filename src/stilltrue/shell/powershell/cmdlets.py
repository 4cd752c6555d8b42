"""Gives the POSIX command that reads, writes, fetches and runs what a cmdlet does."""

from collections.abc import Sequence

from stilltrue.shell.powershell.words import BARE, UNKNOWN, Word

_ALIASES = {
    "get-content": "gc cat type",
    "set-content": "sc",
    "add-content": "ac",
    "clear-content": "clc",
    "tee-object": "tee",
    "remove-item": "ri rm rmdir rd del erase",
    "copy-item": "cpi cp copy",
    "move-item": "mi mv move",
    "rename-item": "rni ren",
    "new-item": "ni",
    "mkdir": "md",
    "get-childitem": "gci ls dir",
    "get-item": "gi",
    "select-string": "sls",
    "set-location": "sl cd chdir",
    "push-location": "pushd",
    "pop-location": "popd",
    "get-location": "gl pwd",
    "write-output": "echo write write-host write-warning write-error write-verbose",
    "invoke-webrequest": "iwr irm invoke-restmethod",
    "invoke-expression": "iex",
    "start-process": "saps start",
    "foreach-object": "% foreach",
    "where-object": "? where",
}
_NAMES = {alias: name for name, aliases in _ALIASES.items() for alias in aliases.split()}
# These take any words, and open no file.
_HARMLESS = {
    "cat": """select-object select sort-object sort group-object group format-table ft format-list fl
        format-wide fw out-string out-host oh get-unique gu convertto-json convertfrom-json convertto-csv
        convertfrom-csv get-member gm compare-object compare where-object foreach-object""",
    "wc": "measure-object measure out-null",
    "echo": """write-output get-date get-command gcm get-process gps test-path resolve-path rvpa split-path
        join-path start-sleep sleep clear-host cls get-nettcpconnection set-strictmode throw return""",
    "pwd": "get-location",
    "popd": "pop-location",
}
_TWINS = {name: twin for twin, names in _HARMLESS.items() for name in names.split()}
# A parameter ends in `=` if it takes a value. Those before the bar may be given by position.
_PARAMETERS = {
    "get-content": "path= | totalcount= head= first= tail= last= readcount= delimiter= raw wait asbytestream",
    "import-csv": "path= delimiter= | header=",
    "get-filehash": "path= algorithm= |",
    "set-content": "path= value= | nonewline",
    "add-content": "path= value= | nonewline",
    "clear-content": "path= |",
    "out-file": "filepath= encoding= | path= append nonewline noclobber width= inputobject=",
    "tee-object": "filepath= | path= append",
    "export-csv": "path= | append notypeinformation delimiter=",
    "remove-item": "path= | recurse",
    "copy-item": "path= destination= | recurse",
    "move-item": "path= destination= |",
    "rename-item": "path= newname= |",
    "new-item": "path= | name= itemtype= type= value=",
    "mkdir": "path= |",
    "get-childitem": "path= filter= | recurse file directory name hidden depth= include= exclude=",
    "get-item": "path= |",
    "select-string": """pattern= path= | simplematch casesensitive list quiet notmatch allmatches raw context=
        include= exclude=""",
    "set-location": "path= |",
    "push-location": "path= |",
    "invoke-webrequest": """uri= | method= body= outfile= infile= headers= contenttype= timeoutsec=
        usebasicparsing skiphttperrorcheck""",
    "invoke-expression": "command= |",
    "start-process": "filepath= argumentlist= | args= wait nonewwindow windowstyle= verb=",
}
_COMMON = "force literalpath= lp= encoding= erroraction= ea= warningaction= verbose confirm passthru"
_NEED_A_PATH = "get-content import-csv get-filehash clear-content remove-item copy-item move-item".split()
_ALSO_POSIX = ("cat", "tee", "rm", "rmdir", "cp", "mv", "mkdir", "ls", "cd", "pushd")

Given = dict[str, list[Word]]


class NotUnderstood(Exception):
    """A cmdlet is used in a way whose effect is not known."""


def full_name(typed: str) -> str:
    """Return a cmdlet's name in lower case, or an empty string for what is no known cmdlet."""
    name = typed.lower()
    if name.startswith("microsoft.powershell."):
        name = name.partition("\\")[2]
    name = _NAMES.get(name, name)
    return name if name in _PARAMETERS or name in _TWINS else ""


def twin(typed: str, args: Sequence[Word], *, is_given_files: bool, is_piped: bool) -> str:
    """Return the POSIX command for a cmdlet. Raises NotUnderstood.

    It `is_given_files` if its pipeline begins with a listing, and `is_piped` if another stage follows it.
    """
    name = full_name(typed)
    if name in _TWINS:
        return _harmless(name, args)
    try:
        given = _bound(name, args)
    except NotUnderstood:
        if typed.lower() not in _ALSO_POSIX:
            raise
        # Outside Windows these are the programs themselves, with options such as `-rf`.
        return " ".join([typed.lower(), *(each.as_path() for each in args)])
    return _of_files(name, given, is_given_files, is_piped)


def _harmless(name: str, args: Sequence[Word]) -> str:
    others = [each for each in args if each.block is None]
    if name == "foreach-object" and any(not each.bare.startswith("-") for each in others):
        raise NotUnderstood("ForEach-Object calls a method by its name")
    steps = [each.block for each in args if each.block]
    if name == "where-object":
        steps = [f"{{ {each}; }} >/dev/null" for each in steps]
    if name == "join-path" and not any(each.bare.startswith("-") for each in args):
        return "echo " + "/".join(each.as_path(has_wildcards=False) for each in args)
    if _TWINS[name] == "echo":
        computed = [] if name == "write-output" else [UNKNOWN]
        return " ".join(["echo", *computed, *(each.spelled() for each in args)])
    steps += (f"echo {each.spelled()}" for each in others if each.text is None)
    return f"while read -r ps__; do {'; '.join(steps)}; done" if steps else _TWINS[name]


def _bound(name: str, args: Sequence[Word]) -> Given:
    """Return the values of each parameter that is given, by its name, a prefix of that, or its position."""
    by_position, _, by_name = _PARAMETERS[name].partition("|")
    known = f"{by_position} {by_name} {_COMMON}".split()
    given: Given = {}
    unnamed: list[list[Word]] = []
    values: list[Word] = []
    awaits_value = False
    for word in args:
        if awaits_value or word.comma:
            values.append(word)
            awaits_value = False
        elif word.bare[:1] == "-" and word.bare[1:2].isalpha():
            typed, colon, rest = word.bare[1:].partition(":")
            found = next((each for each in known if each.startswith(typed.lower())), "")
            if not found:
                raise NotUnderstood(f"the parameter -{typed} of {name} is not known")
            values = given.setdefault(found.removesuffix("="), [])
            if rest or word.parts[1:]:
                values.append(Word((BARE, rest), *word.parts[1:]))
            awaits_value = (found.endswith("=") or bool(colon)) and not values
        else:
            unnamed.append(values := [word])
    has_path = not given.keys().isdisjoint(("path", "literalpath", "lp"))
    free = [each[:-1] for each in by_position.split() if each[:-1] not in given]
    free = [each for each in free if not (has_path and each.endswith("path"))]
    if len(unnamed) > len(free):
        raise NotUnderstood(f"{name} is given more arguments than it takes")
    return given | dict(zip(free, unnamed, strict=False))


def _of_files(name: str, given: Given, is_given_files: bool, is_piped: bool) -> str:
    def spelled(key: str) -> str:
        return " ".join(each.spelled() for each in given.get(key, ()))

    def places(*keys: str) -> list[str]:
        return [each.as_path(key == "path") for key in keys for each in given.get(key, ())]

    paths = places("path", "filepath", "literalpath", "lp")
    if name != "start-process" and (other := _other_provider(name, paths)):
        return other
    files = " ".join(f"./{each}" if each.startswith("-") else each for each in paths)
    piped = "" if paths else "xargs -d '\\n' "  # With no path, a cmdlet takes them from its pipeline.
    if not paths and not is_given_files and name in _NEED_A_PATH:
        piped, files, paths = "", UNKNOWN, [UNKNOWN]
    recursive = " -r" if "recurse" in given else ""
    fed = f"echo {spelled('value')} | " if "value" in given else ""
    match name:
        case "get-content" | "import-csv":
            return f"{piped}cat {files}"
        case "get-filehash":
            return f"{piped}sha256sum {files}"
        case "set-content" | "add-content" | "out-file" | "export-csv" | "tee-object":
            appends = " -a" if name == "add-content" or "append" in given else ""
            quiet = "" if name == "tee-object" or "passthru" in given else " >/dev/null"
            return f"{fed}tee{appends} {files or UNKNOWN}{quiet}"
        case "clear-content":
            return f"{piped}truncate -s 0 {files}"
        case "remove-item":
            return f"{piped}rm{recursive}{' -f' if 'force' in given else ''} {files}"
        case "copy-item" | "move-item":
            program = f"cp{recursive}" if name == "copy-item" else "mv"
            target = " ".join(places("destination")) or "."
            return f"{program} {files} {target}" if paths else f"{piped}{program} -t {target}"
        case "rename-item":
            return f"mv {files or UNKNOWN} {_folder_of(given)}{''.join(places('newname'))}"
        case "new-item" | "mkdir":
            kind = "directory" if name == "mkdir" else (spelled("itemtype") + spelled("type")).lower()
            made = " ".join("/".join([each, *places("name")]) for each in paths or ["."])
            if kind.startswith("d"):
                return f"mkdir -p {made}"
            if kind and not kind.startswith("f"):
                return f"ln -s {' '.join(places('value')) or UNKNOWN} {made}"
            return f"{fed}tee {made} >/dev/null" if "force" in given else f"touch {made}"
        case "get-childitem" | "get-item":
            if not is_piped:
                return f"ls {files} {' '.join(each.spelled() for each in given.get('filter', ()))}"
            return _listing(name, given, files)
        case "select-string":
            patterns = " ".join(f"-e {each.exact()}" for each in given.get("pattern", ()))
            flags = (" -F" if "simplematch" in given else " -P") + (" -v" if "notmatch" in given else "")
            flags += "" if "casesensitive" in given else " -i"
            return f"{piped if is_given_files else ''}grep{flags} {patterns} {files}"
        case "set-location" | "push-location":
            return f"{'cd' if name == 'set-location' else 'pushd'} {' '.join(paths)}"
        case "invoke-webrequest":
            options = [f"-X {spelled('method').upper()}"] if "method" in given else []
            options += (f"--data-raw {each.spelled()}" for each in given.get("body", ()))
            options += (f"-H {each.spelled()}" for each in given.get("headers", ()))
            options += (
                *(f"-o {each}" for each in places("outfile")),
                *(f"-T {each}" for each in places("infile")),
            )
            return " ".join(["curl", *options, *map(Word.exact, given.get("uri", ()))])
        case "invoke-expression":
            return f"pwsh -Command {' '.join(map(Word.exact, given.get('command', ()))) or UNKNOWN}"
        case _:
            lists = (*given.get("argumentlist", ()), *given.get("args", ()))
            words = (Word((BARE, word)).spelled() for each in lists for word in (each.text or "").split())
            rest = (each.spelled() for each in lists if each.text is None)
            # It may open a document, or run with other rights, so it needs a rule of its own too.
            return f"{{ start-process; {' '.join([files or UNKNOWN, *words, *rest])}; }}"


def _folder_of(given: Given) -> str:
    """Return the folder of the one path that is given, with a slash at its end."""
    paths = [each.text for key in ("path", "literalpath", "lp") for each in given.get(key, ())]
    if len(paths) != 1 or paths[0] is None:
        return UNKNOWN
    folder, slash, _ = paths[0].replace("\\", "/").rstrip("/").rpartition("/")
    return Word((BARE, folder + slash or "./")).as_path()


def _listing(name: str, given: Given, files: str) -> str:
    depth = "" if "recurse" in given or "depth" in given else f" -maxdepth {int(name == 'get-childitem')}"
    globs = given.get("filter") or given.get("include") or ()
    names = " -o ".join(f"-iname {each.exact()}" for each in globs)
    kind = " -type f" if "file" in given else ""
    return f"find {files or '.'}{depth}{kind}" + (f" '(' {names} ')'" if names else "")


def _other_provider(name: str, paths: list[str]) -> str:
    """Return the command for a path such as `env:NAME`, which is no file. Raises NotUnderstood."""
    for path in paths:
        drive, colon, rest = path.strip("'").partition(":")
        if not colon or len(drive) < 2 or not (drive.isalpha() or drive.lower().startswith("microsoft.")):
            continue
        variable = rest.strip("/").upper()
        if drive.lower() == "env" and len(paths) == 1:
            if name in ("get-childitem", "get-item", "get-content"):
                return f"printenv {variable}" if variable.isidentifier() else "env"
            if name == "remove-item" and variable.isidentifier():
                return f"unset {variable}"
        raise NotUnderstood(f"{drive}: is no drive of files")
    return ""
