"""find, which can run commands and delete what it finds."""

from stilltrue.shell.calls import Call
from stilltrue.shell.programs.wrappers import filled
from stilltrue.shell.records import Arg

_TAKE_A_VALUE = """-name -iname -path -ipath -wholename -regex -iregex -lname -type -maxdepth -mindepth -newer
    -mtime -mmin -atime -ctime -size -perm -user -group -printf -newermt -regextype"""


def follow(call: Call) -> None:
    rest, roots = call.args[::-1], []
    while rest and rest[-1].value in ("-H", "-L", "-P", "-E", "--"):
        rest.pop()
    while rest and not (rest[-1].value or "").startswith(("-", "(", "!")):
        roots.append(rest.pop())
    hidden = any(arg.splits for arg in call.args) or any(root.may_be_option for root in roots)
    roots = roots or [Arg(".")]
    while rest:
        arg = rest.pop()
        if arg.value in ("-exec", "-execdir", "-ok", "-okdir"):
            words = _command(rest)
            # An unknown word may be the `;` that ends the command, and make actions of the rest.
            hidden |= any(word.value is None for word in words[:-1])
            _exec(call, words, roots, moves=arg.value.endswith("dir"))
        elif arg.value == "-delete":
            call.writes(*roots, tree=True)
        elif arg.value in ("-fprint", "-fprint0", "-fprintf", "-fls") and rest:
            call.writes(rest.pop())
        elif arg.value in _TAKE_A_VALUE.split() and rest:
            rest.pop()
        else:
            hidden |= arg.may_be_option or arg.value == "-files0-from"
    if hidden:
        call.distrust("an unknown argument may make find run a command or delete files")


def _command(rest: list[Arg]) -> list[Arg]:
    words: list[Arg] = []
    while rest:
        arg = rest.pop()
        if arg.value == ";" or (arg.value == "+" and words[-1:] == [Arg("{}")]):
            break
        words.append(arg)
    return words


def _exec(call: Call, words: list[Arg], roots: list[Arg], moves: bool) -> None:
    """What is found begins with a starting point, so it is never an option."""
    start = "./" if moves else (roots[0].value or "")[:1] if not roots[0].pattern else ""
    call.stdin = None
    call.runs(filled(words, "{}", start), (None,) if moves else call.folders)
