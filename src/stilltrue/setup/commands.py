"""Writes the commands in a host's settings. They get committed, and a teammate may lack stilltrue.

They hold no double quote, which Windows mangles on its way to PowerShell, and name no environment variable,
which Gemini expands as it loads its settings. PowerShell hands standard input on only if `$input` is unnamed.
"""

from stilltrue.base.fields import Json
from stilltrue.gate.enabled import CONTRACT

SERVER: Json = {"command": "stilltrue", "args": ["mcp"]}
_GUARD = "command -v stilltrue >/dev/null && "
_FOUND = "Get-Command stilltrue -CommandType Application -ErrorAction Ignore"
_DENIAL = f"{CONTRACT} needs stilltrue, which is missing or failed. Install it, then run stilltrue doctor."
# A host that cannot finish writing the payload reports a failed hook, and may ignore its denial.
_DRAIN_SH = "cat >/dev/null"
_DRAIN_POWERSHELL = "[Console]::In.ReadToEnd() | Out-Null"


def call(host: str, event: str) -> str:
    return f"stilltrue hook {host} {event}"


def is_generated(command: str) -> bool:
    """Tell a command that any release generated from one that a person wrote."""
    return _GUARD in command


def for_each_shell(host: str, event: str) -> dict[str, str]:
    return {"sh": sh(host, event), "powershell": powershell(host, event), "either": either(host, event)}


def sh(host: str, event: str) -> str:
    if event != "pre-tool":
        return f"{_GUARD}{call(host, event)} || {_DRAIN_SH}; exit 0"
    # A submodule's `.git` is a file, so the search for a contract goes on past it.
    return (
        f"{_GUARD}{{ {call(host, event)}; case $? in 0) exit 0;; 2) exit 2;; esac; }}; {_DRAIN_SH}; "
        f"until [ -e {CONTRACT} ]; do [ ! -d .git ] && [ ! . -ef .. ] && cd -P .. || exit 0; done; "
        f"echo '{_DENIAL}' >&2; exit 2"
    )


def powershell(host: str, event: str) -> str:
    if event != "pre-tool":
        return f"if ({_FOUND}) {{ {call(host, event)} }} else {{ {_DRAIN_POWERSHELL} }}; exit 0"
    return (
        f"if ({_FOUND}) {{ {call(host, event)}; if ($LASTEXITCODE -in 0, 2) {{ exit $LASTEXITCODE }} }}; "
        f"{_DRAIN_POWERSHELL}; while (-not (Test-Path {CONTRACT})) {{ "
        "if ((Test-Path .git -PathType Container) -or -not (Get-Item -LiteralPath . -Force).Parent) "
        "{ exit 0 }; Set-Location -LiteralPath .. -ErrorAction Stop }; "
        f"[Console]::Error.WriteLine('{_DENIAL}'); exit 2"
    )


def either(host: str, event: str) -> str:
    """Return one line for both shells, in which each takes the other's half for a comment.

    To sh, `<#` is quoted and `#>` starts a comment. To PowerShell, the quotes have closed before `<#`.
    """
    return rf"echo \'' <#' >/dev/null; {sh(host, event)} #> | Out-Null; {powershell(host, event)}"
