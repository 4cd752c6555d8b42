"""Follows the programs that read the files that they are given."""

from stilltrue.shell.options import Options
from stilltrue.shell.records import REPLACES, Arg
from stilltrue.shell.walk import Invocation

_CONTEXT = "e|regexp= f|file= A|after-context= B|before-context= C|context= m|max-count="
_GREP = f"{_CONTEXT} r|R|recursive|dereference-recursive d|directories= D= include= exclude= exclude-dir="
_OPTION_SPECS = {
    "head": "n|lines= c|bytes=",
    "tail": "n|lines= c|bytes= s|sleep-interval= pid=",
    "cut": "d|delimiter= f|fields= c|characters= b|bytes=",
    "paste": "d|delimiters=",
    "join": "t= 1= 2= j= a= v= o= e=",
    "column": "s|separator= o|output-separator= c= N=",
    "od": "A= j= N= t=",
    "xxd": "c= g= l= s= o= n=",
    "stat": "c|format= printf=",
    "diff": "r|recursive U= C= x|exclude= I= L|label=",
    "base64": "w|wrap= o|output=",
    "less": "o|O|log-file=",
    "uniq": "f|skip-fields= s|skip-chars= w|check-chars=",
    "sort": "o|output= k|key= t|field-separator= S|buffer-size= T|temporary-directory= compress-program=",
    "jq": "f|from-file arg= argjson= indent= L=",
    **dict.fromkeys(("grep", "egrep", "fgrep"), _GREP),
    "rg": f"""{_CONTEXT} g|glob= iglob= t|type= T|type-not= r|replace= j|threads= M|max-columns= E|encoding=
        d|max-depth= color= sort= pre= pre-glob= hostname-bin= files""",
}


def follow(call: Invocation) -> None:
    program = call.program
    options = Options(_OPTION_SPECS.get(program, ""), call.args)
    files, tree = options.operands, program == "diff" and options.has("r")
    if program in ("grep", "egrep", "fgrep", "rg"):
        call.reads(*options.values("f"))
        if not options.has("e", "f", "files") and files and not files[0].splits:
            files = files[1:]
        tree = program == "rg" or options.has("r", "d")
        if tree and not files:
            files = [Arg(".")]
    elif program == "jq" and not options.has("f"):
        files = files[1 + len(options.values("arg", "argjson")) :]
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
        call.distrust_options(options, "pre", "hostname-bin", "compress-program")
    call.reads(*files, tree=tree)
