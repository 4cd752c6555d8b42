"""Follows find, which can run commands and delete what it finds."""

from stilltrue.shell.programs.wrappers import replace_marker
from stilltrue.shell.records import DELETES, Arg
from stilltrue.shell.walk import Invocation

_TAKE_A_VALUE = """-name -iname -path -ipath -wholename -regex -iregex -lname -type -maxdepth -mindepth -newer
    -mtime -mmin -atime -ctime -size -perm -user -group -printf -newermt -regextype"""


def follow(call: Invocation) -> None:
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
            words = _take_command(rest)
            # An unknown word may be the `;` that ends the command, and make actions of the rest.
            hidden |= any(word.value is None for word in words[:-1])
            _exec(call, words, roots, changes_folder=arg.value.endswith("dir"))
        elif arg.value == "-delete":
            call.writes(*roots, tree=True, loss=DELETES)
        elif arg.value in ("-fprint", "-fprint0", "-fprintf", "-fls") and rest:
            call.writes(rest.pop())
        elif arg.value in _TAKE_A_VALUE.split() and rest:
            rest.pop()
        else:
            hidden |= arg.may_be_option or arg.value == "-files0-from"
    if hidden:
        call.distrust("an unknown argument may make find run a command or delete files")


def _take_command(rest: list[Arg]) -> list[Arg]:
    """Take the words of an -exec action from `rest`, which holds the remaining arguments in reverse."""
    words: list[Arg] = []
    while rest:
        arg = rest.pop()
        if arg.value == ";" or (arg.value == "+" and words[-1:] == [Arg("{}")]):
            break
        words.append(arg)
    return words


def _exec(call: Invocation, words: list[Arg], roots: list[Arg], changes_folder: bool) -> None:
    """Record the command of an -exec action. A found path begins with a root, so it is no option."""
    if changes_folder:
        start = "./"
    elif roots[0].pattern:
        start = ""
    else:
        start = (roots[0].value or "")[:1]
    call.stdin = None
    call.runs(replace_marker(words, "{}", start), (None,) if changes_folder else call.folders)
