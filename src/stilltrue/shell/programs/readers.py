"""Follows the programs that read the files that they are given."""

import os

from stilltrue.shell.invocation import Invocation
from stilltrue.shell.options import Options
from stilltrue.shell.records import REPLACES, Arg

_MATCHING = """A|after-context= B|before-context= C|context= m|max-count= i|ignore-case v|invert-match
    w|word-regexp"""
_PATTERNS = f"{_MATCHING} e|regexp= f|file= x|line-regexp F|fixed-strings"
_GREP = f"""{_PATTERNS} r|recursive R|dereference-recursive d|directories= D|devices= include= exclude=
    exclude-dir= exclude-from= E|extended-regexp G|basic-regexp P|perl-regexp z|null-data null binary
    binary-files= label= group-separator="""
_SEARCHES = ("grep", "egrep", "fgrep", "rg", "ag", "ack")
OPTION_SPECS = {
    "head": "n|lines= c|bytes=",
    "tail": "n|lines= c|bytes= s|sleep-interval= pid=",
    "cut": "d|delimiter= f|fields= c|characters= b|bytes=",
    "paste": "d|delimiters=",
    "join": "t= 1= 2= j= a= v= o= e=",
    "column": "s|separator= o|output-separator= c= N=",
    "od": "A= j= N= t=",
    "xxd": "c= g= l= s= o= n=",
    "wc": "files0-from=",
    "stat": "c|format= printf=",
    "diff": "r|recursive U= C= x|exclude= I= L|label= q|brief N|new-file|P y|side-by-side D|ifdef= "
    "from-file= to-file=",
    **dict.fromkeys(("bat", "batcat"), "l|language= r|line-range= H= style= theme= paging= color= pager="),
    "base64": "w|wrap= o|output=",
    "less": "o|O|log-file=",
    "uniq": "f|skip-fields= s|skip-chars= w|check-chars=",
    "sort": "o|output= k|key= t|field-separator= S|buffer-size= T|temporary-directory= compress-program= "
    "files0-from=",
    "jq": "f|from-file arg= argjson= indent= L=",
    **dict.fromkeys(("grep", "egrep", "fgrep"), _GREP),
    "rg": f"""{_PATTERNS} g|glob= iglob= t|type= T|type-not= r|replace= j|threads= M|max-columns= E|encoding=
        d|max-depth|maxdepth= color= colors= sort= sortr= pre= pre-glob= hostname-bin= files type-list
        type-add= type-clear= u|unrestricted hidden|. L|follow smart-case|S U|multiline|null-data null
        passthru|passthrough search-zip|z ignore ignore-file= max-filesize= engine= context-separator=
        path-separator= field-match-separator= field-context-separator= regex-size-limit= dfa-size-limit=""",
    "ag": f"""{_MATCHING} Q|literal|F|fixed-strings G|file-search-regex= g= ignore= ignore-dir= depth= hidden
        u|unrestricted U|skip-vcs-ignores a|all-types t|all-text follow|f passthru search-zip|z pager=
        p|path-to-ignore=""",
    "ack": f"""{_MATCHING} e|match= Q|literal g= list|f ignore-file= ignore-dir|ignore-directory= t|type=
        follow passthru pager= output= ackrc=""",
}


def follow(call: Invocation) -> None:
    program = call.program
    options = Options(OPTION_SPECS.get(program, ""), call.args)
    call.reads(*options.values("files0-from"))  # An error quotes each name in it that is no file's.
    if program == "sort" and options.has("files0-from"):
        call.reads(Arg(None))
    files, tree = options.operands, program == "diff" and (options.has("r") or _names_folder(call, options))
    if program in _SEARCHES:
        call.reads(*options.values("f"))
        if (
            not options.has("e", "f", "files", "list")
            and not _lists_by_name(program, options)
            and files
            and not files[0].splits
        ):
            files = files[1:]
        tree = not program.endswith("grep") or options.has("r", "R", "d")
        # Given no path, ripgrep and its like search what is piped to them.
        if tree and not files and (program.endswith("grep") or call.stdin is None):
            files = [Arg(".")]
        if program == "rg" and options.has("files"):  # It prints only names, as `ls` does.
            files = []
    elif program == "jq" and not options.has("f"):
        files = files[1 + len(options.values("arg", "argjson")) :]
    elif program == "diff":
        files = [*files, *options.values("from-file", "to-file")]
    elif program in ("wc", "stat"):
        # They show nothing of what is in a file, so an unknown one is not worth a question.
        files = [each for each in files if each.value is not None]
    elif program in ("uniq", "xxd"):
        call.writes(*files[1:2], loss=REPLACES)
        files = files[:1]
    elif program in ("sort", "base64", "less"):
        for output in options.values("o"):  # sorting a file onto itself is an edit
            call.writes(output, loss=None if output in files else REPLACES)
    if program in ("rg", "sort"):
        # If the only word that could be the pattern is an option, ripgrep has no pattern and runs nothing.
        unknown = [arg for arg in call.args if arg.value is None or arg.pattern]
        if program == "rg" and not options.has("e", "f", "files") and len(unknown) == 1:
            options.may_hide_options &= options.operands != unknown or unknown[0].splits
        call.distrust_options(options, "pre", "hostname-bin", "compress-program")
    elif program in ("ag", "ack", "bat", "batcat"):
        call.distrust_options(options, "pager", "ackrc")
    call.reads(*files, tree=tree)


def _names_folder(call: Invocation, options: Options) -> bool:
    paths = (path for arg in options.operands for path in call.found.paths(arg, call.folders))
    return any(path and os.path.isdir(path) for path in paths)


def _lists_by_name(program: str, options: Options) -> bool:
    return program in ("ag", "ack") and options.has("g")
