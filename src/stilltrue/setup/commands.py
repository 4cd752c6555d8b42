"""Writes the commands in a host's settings. They get committed, and a teammate may lack stilltrue.

They hold no double quote, which Windows mangles on its way to PowerShell, and name no environment variable,
which Gemini expands as it loads its settings.
"""

import re

from stilltrue.base.fields import Json
from stilltrue.gate.enabled import CONTRACT

SERVER: Json = {"command": "stilltrue", "args": ["mcp"]}
# A host that cannot finish writing the payload reports a failed hook, and may ignore its denial.
_DRAIN = "cat >/dev/null"
# A submodule's `.git` is a file, so the search for a contract goes on past it.
_PASS_WITHOUT_CONTRACT = f"until [ -e {CONTRACT} ]; do [ ! -d .git -a ! . -ef .. ] && cd .. || exit 0; done"
_DENY = "echo Install or repair stilltrue, which this repository needs. >&2; exit 2"
# The first form is that of an earlier release, which `init` renews.
_GENERATED = re.compile(
    r"command -v stilltrue >/dev/null && "
    rf'|(^|["!])stilltrue hook [a-z -]+ 2>/dev/null (\|\||&& exit;) {_DRAIN}',
    re.MULTILINE,
)


def call(host: str, event: str) -> str:
    return f"stilltrue hook {host} {event}"


def is_generated(command: str) -> bool:
    """Tell a command that any release generated from one that a person wrote."""
    return bool(_GENERATED.search(command))


def for_each_shell(host: str, event: str, source: str = "") -> dict[str, str]:
    """Return the command for `sh`, for `powershell`, and for `either`. `source` is one of `doubles.SOURCES`.

    Where a host has one field for every system, the line must be valid in both shells. It must also be one
    simple command, since Cursor puts a pipe before it or a here-document after it. Git meets both needs: it
    is wherever the repository is, and runs an alias in sh on every system. With `--bare` it opens no
    repository, so a damaged one cannot keep the hook from running.
    """
    hook = " ".join(filter(None, (call(host, event), source, "2>/dev/null")))
    if event == "pre-tool":
        sh = f"{hook} && exit; {_DRAIN}; {_PASS_WITHOUT_CONTRACT}; {_DENY}"
    else:
        sh = f"{hook} || {_DRAIN}"
    either = f"git --bare -c 'alias.in-sh=!{sh}' in-sh"
    # PowerShell would otherwise turn every failure into status 1.
    return {"sh": sh, "powershell": f"{either}; exit $LASTEXITCODE", "either": either}
