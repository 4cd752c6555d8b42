"""Works out which files a command lists, for `xargs`, `read` or a substitution to pass on."""

import os
import re

from stilltrue.base.paths import isabs, join
from stilltrue.shell.find_expression import Search, in_any_case
from stilltrue.shell.findings import MAX_WORK, Findings
from stilltrue.shell.options import Options
from stilltrue.shell.records import Arg, Folders, Input, Listing, Producer
from stilltrue.shell.selection import Selection

# With any option that is not listed here, a program may print something other than whole names.
_SEARCH = "e|regexp= i|ignore-case F|fixed-strings w|word-regexp x|line-regexp v|invert-match P|perl-regexp"
_GREP = f"""{_SEARCH} E|extended-regexp l|files-with-matches L|files-without-match r|recursive I s Z|z|null
    include= exclude= exclude-dir="""
_OPTION_SPECS = {
    "head": "n|lines= 0 1 2 3 4 5 6 7 8 9",
    "tail": "n|lines= 0 1 2 3 4 5 6 7 8 9",
    "sort": "r|reverse u|unique n V f z k= t=",
    "uniq": "",
    "ls": "1 a A d t r S",
    **dict.fromkeys(("grep", "egrep", "fgrep"), _GREP),
    "rg": f"""{_SEARCH} l|files-with-matches files 0|null g|glob= t|type= T|type-not= S s
        U .|hidden u|no-ignore sort= no-messages""",
    "fd": "e|extension= t|type= H|hidden I|no-ignore u 0|print0 g|glob E|exclude= d|max-depth= F i s",
    "git ls-files": "z c|cached m|modified d|deleted o|others i|ignored exclude-standard x|exclude=",
    "git diff": "z name-only cached|staged diff-filter= relative no-renames",
    "git grep": f"{_SEARCH} E l|name-only|files-with-matches L z I cached",
}
_MAX_SPELLED_OUT = 200
_TRACKED = Selection(ignored=False, untracked=False)


def argument(stdin: Input | None, *, splits: bool, at_blanks: bool) -> Arg:
    """Return an argument that is taken from this input. With `at_blanks`, a name with one falls apart."""
    listings = _listed(stdin.producer) if stdin and stdin.producer else ()
    listings = tuple(each._replace(is_split=each.is_split or at_blanks) for each in listings)
    return Arg(None, splits=splits, listings=listings)


def spelled_out(arg: Arg, found: Findings, folders: Folders) -> list[Arg]:
    """Return the files that a listed name may be now, if they are few and no folders, or else itself."""
    names: list[str] = []
    for listing in arg.listings:
        selection = listing.selection._replace(contents=listing.folders)
        for root in found.paths(listing.root, folders):
            if root and os.path.isfile(root):
                names.append(root)
                continue
            if root is None or not selection.ignored or (listing.itself and listing.folders):
                return [arg]
            found.spend(MAX_WORK // 20)
            taken = selection.on_disk(root)
            if taken is None or not all(
                selection.files and selection.picks(each.split("/")) for each in taken
            ):
                return [arg]
            names += (join(root, each) for each in taken)
    falls_apart = any(each.is_split for each in arg.listings) and any(len(name.split()) > 1 for name in names)
    return [Arg(name) for name in names] if 0 < len(names) <= _MAX_SPELLED_OUT and not falls_apart else [arg]


def has_plain_names(arg: Arg, found: Findings, folders: Folders) -> bool:
    """Return whether a listed name can be pasted into a script, as none holds anything that a shell reads."""
    if any(file.writes for file in found.files):  # it may make a name that is not there yet
        return False
    for listing in arg.listings:
        for root in found.paths(listing.root, folders):
            found.spend(MAX_WORK // 20)
            selection = listing.selection._replace(contents=listing.folders and not listing.selection.files)
            if root is None or (names := selection.on_disk(root)) is None:
                return False
            given = root if listing.root.pattern else listing.root.known_text
            if not all(re.fullmatch(r"[\w./@+,=-]*", name) for name in (given, *names)):
                return False
    return bool(arg.listings)


def _listed(call: Producer) -> tuple[Listing, ...]:
    """Return the files whose names a command prints, or nothing if it may print anything else."""
    program, args = call.program.replace("fdfind", "fd"), call.args
    if program == "find":
        return Search(args).printed()
    if program == "tr" and args == [Arg("\\n"), Arg("\\0")]:
        return _fed(call)
    if program == "git" and args:
        program, args = f"git {args[0].value}", args[1:]
    options = Options(_OPTION_SPECS.get(program, ""), args)
    if program not in _OPTION_SPECS or options.unlisted or options.may_hide_options:
        return ()
    if program in ("head", "tail", "sort", "uniq"):
        return () if options.operands else _fed(call)
    if program.endswith(("grep", "rg")) and not options.has("l", "L", "files"):
        return _filtered(call, options) if program != "git grep" else ()
    # A name that begins with a dash would be read as an option.
    if any(folder is None or call.found.glob("-*", folder) for folder in call.folders):
        return ()
    if program == "ls":
        return _ls(call, options)
    listings = _git(program, options) if program.startswith("git") else _search(program, options)
    text = _sought(options) if options.has("l") and program != "rg" else ""
    return tuple(each._replace(selection=each.selection._replace(text=text)) for each in listings)


def _sought(options: Options) -> str:
    """Return the text that every file which a search lists must hold, if its pattern is plain words."""
    text = options.operands[0].value or "" if options.operands else ""
    is_plain = re.fullmatch(r"[\w -]+", text, re.ASCII) and not options.has("e", "i", "v", "L", "cached")
    return text if is_plain and not options.operands[0].pattern else ""


def _fed(call: Producer) -> tuple[Listing, ...]:
    return argument(call.stdin, splits=False, at_blanks=False).listings


def _filtered(call: Producer, options: Options) -> tuple[Listing, ...]:
    """Return the names that pass a grep. A plain word to leave out, or an ending to keep, narrows them."""
    patterns = [*options.values("e"), *options.operands]
    if len(patterns) != 1 or options.has("r", "g", "t"):
        return ()
    text, listings = patterns[0].value or "", []
    for each in _fed(call):
        selection = each.selection
        if options.given == [("v", None)] and re.fullmatch(r"[\w-]+", text):
            selection = selection._replace(other_paths=(*selection.other_paths, f"*{text}*"))
        elif not options.has("v", "i", "F") and re.fullmatch(r"\\\.\w+\$", text):
            selection = selection._replace(names=selection.names or (f"*{text[1:-1]}",))
        listings.append(each._replace(selection=selection))
    return tuple(listings)


def _ls(call: Producer, options: Options) -> tuple[Listing, ...]:
    """Of a folder, ls prints bare names, which are then looked for in the current folder."""
    here = Listing(Arg("."), Selection(depth=1, hidden=options.has("a", "A")), folders=True, itself=False)
    if options.has("a") or not all(arg.value for arg in options.operands):
        return ()
    if not options.operands:
        return () if options.has("d") else (here,)
    paths = [path for arg in options.operands for path in call.found.paths(arg, call.folders)]
    if not options.has("d") and any(path is None or os.path.isdir(path) for path in paths):
        return ()
    return tuple(Listing(arg, Selection(depth=0), folders=True, itself=True) for arg in options.operands)


def _plain_globs(args: list[Arg]) -> tuple[str, ...]:
    """Return the globs if each is for a name and reads the same to every program, or else nothing."""
    globs = tuple(arg.value or "/" for arg in args)
    return () if any(set(glob) & set("/\\[{!:") for glob in globs) else globs


def _search(program: str, options: Options) -> tuple[Listing, ...]:
    roots = (
        options.operands
        if options.has("files") or (program != "fd" and options.has("e"))
        else options.operands[1:]
    )
    if program == "fd":
        names = tuple(f"*.{in_any_case(ending.lstrip('.'))}" for ending in _plain_globs(options.values("e")))
        selection = Selection(names, ignored=options.has("I", "u"), hidden=options.has("H", "u"))
    elif program == "rg":
        # A glob overrides what is ignored or hidden, and a type what is hidden.
        globs = [arg for arg in options.values("g") if not arg.known_text.startswith("!")]
        hidden = bool(globs) or options.has(".", "u", "t")
        ends = [arg if "{" in arg.known_text else arg.after(arg.known_text.rfind("/") + 1) for arg in globs]
        selection = Selection(_plain_globs(ends), ignored=bool(globs) or options.has("u"), hidden=hidden)
    elif options.has("r"):
        # Beside --exclude, a file that matches neither may be searched.
        selection = Selection(() if options.has("exclude") else _plain_globs(options.values("include")))
        left_out = _plain_globs(options.values("exclude-dir"))
        selection = selection._replace(
            other_paths=tuple(f"*/{name}/*" for name in left_out if "*" not in name)
        )
    else:
        selection = Selection(depth=0)
    if roots not in ([], [Arg(".")]):  # a folder that is named is searched even if it is ignored
        selection = selection._replace(ignored=True)
    folders = program == "fd" and options.values("t") not in ([Arg("f")], [Arg("file")])
    listings: list[Listing] = []
    for root in roots or [Arg(".")]:
        if root.listings and selection.depth != 0 and any(each.folders for each in root.listings):
            return ()
        listings += root.listings or [Listing(root, selection, folders, itself=program != "fd")]
    return tuple(listings)


def _git(program: str, options: Options) -> tuple[Listing, ...]:
    selection, specs = _TRACKED, options.operands
    if program == "git ls-files" and options.has("o"):
        selection = Selection(ignored=options.has("i") or not options.has("exclude-standard"))
    elif program == "git diff" and not options.has("name-only"):
        return ()
    elif program != "git ls-files":
        specs = [] if options.dashes is None else specs[options.dashes :]
    if any(
        spec.value is None or spec.value[:1] == ":" or isabs(spec.value) or ".." in spec.value
        for spec in specs
    ):
        return ()
    # An untracked repository is listed as a folder.
    everything = Listing(Arg("."), selection, folders=options.has("o"), itself=False)
    listings = []
    for spec in specs:
        text = spec.known_text
        if text.startswith("*.") and text[2:].isalnum():
            listings.append(everything._replace(selection=selection._replace(names=(text,))))
        elif program == "git diff" or set(text) & set("*?[\\"):  # git diff names files from the top
            return (everything,)
        else:
            listings.append(everything._replace(root=spec, itself=not everything.folders))
    return tuple(listings) or (everything,)
