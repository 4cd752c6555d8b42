"""Tells which commands print the environment or a credential."""

import re
from collections.abc import Sequence
from itertools import pairwise

from stilltrue import shell
from stilltrue.gate.secret_names import is_secret_variable
from stilltrue.shell import Run
from stilltrue.shell.options import Options, short_letters

ENVIRONMENT, CREDENTIAL = "the environment, secrets included", "a credential"

_CREDENTIALS = {
    "aws": """configure export-credentials, secretsmanager get-secret-value, sts assume-role, kms decrypt,
        secretsmanager batch-get-secret-value, sts get-session-token, ssm --with-decryption,
        ecr get-login-password, ecr-public get-login-password, ecr get-authorization-token, eks get-token,
        codeartifact get-authorization-token, iam create-access-key, rds generate-db-auth-token""",
    "az": """account get-access-token, keyvault secret show, storage account keys list, acr credential show,
        storage account show-connection-string, ad sp create-for-rbac""",
    "gcloud": """auth print-access-token, auth print-identity-token, secrets versions access,
        auth application-default print-access-token""",
    "gh": "auth token, auth status --show-token, auth status -t, auth git-credential",
    "glab": "auth status --show-token, auth status -t, config get token, variable get, variable export",
    "git": "credential fill, credential-store get, credential-osxkeychain get",
    "kubectl": "config view --raw, config view --flatten, create token",
    "oc": "whoami -t, whoami --show-token, config view --raw, create token",
    "helm": "get values, get all",
    "security": """find-generic-password -w, find-generic-password -g, find-internet-password -w,
        find-internet-password -g, dump-keychain, export""",
    "secret-tool": "lookup, search",
    "vault": "read, kv get, print token, token create, token lookup, login",
    "op": "read, item get, document get, inject, signin",
    "bw": "get, list items, export, unlock",
    "sops": "-d, --decrypt, decrypt",
    "gpg": "--export-secret-keys, --export-secret-subkeys",
    "ansible-vault": "view",
    "rails": "credentials:show, credentials:fetch",
    "doppler": "secrets",
    "infisical": "secrets, export",
    "dotenvx": "get, keypair, decrypt --stdout",
    **dict.fromkeys(("terraform", "tofu"), "state pull"),
    "pulumi": "--show-secrets, config get, env open",
    "heroku": "auth:token, config, config:get, pg:credentials:url",
    **dict.fromkeys(("fly", "flyctl"), "auth token, tokens create"),
    "netlify": "env:get, env:list",
    "railway": "variables",
}
_ENVIRONMENTS = {
    "docker": "compose config, compose convert",
    "podman": "compose config",
    "docker-compose": "config",
    "direnv": "export, dump",
    "mise": "env",
    **dict.fromkeys(("npm", "pnpm", "yarn"), "run env"),
    **dict.fromkeys(("mvn", "mvnw"), "help:system"),
    "systemctl": "show-environment",
    "tmux": "show-environment, showenv",
}
_WITHOUT_VALUES = """--help -h -q --quiet --services --volumes --profiles --images --networks --hash
    --no-interpolate --only-names""".split()
_KEEPING_PASSWORDS = "ls list find insert add edit rm mv cp git init sync version help".split()


def printed_by(run: Run) -> str:
    """Return what secret a run prints, as words for a reason, or an empty string."""
    program, words = run.program, [word or "" for word in run.args]
    if "--help" in words:
        return ""
    if set(words).isdisjoint(_WITHOUT_VALUES):
        for table, what in ((_CREDENTIALS, CREDENTIAL), (_ENVIRONMENTS, ENVIRONMENT)):
            rules = (f"{program} {each.strip()}" for each in table.get(program, "").split(",") if each)
            if any(shell.match(rule, run) == "yes" for rule in rules):
                return what
    if program in ("jq", "yq", "awk", "gawk"):
        return _read_by_script(run)
    if program in ("docker", "docker-compose", "podman", "kubectl", "oc", "heroku", "ssh"):
        return _printed_elsewhere(run, words)
    return _printed_here(program, words) or (CREDENTIAL if _prints_credential(program, words) else "")


def _printed_here(program: str, words: Sequence[str]) -> str:
    operands = [word for word in words if not word.startswith("-")]
    letters = short_letters(words)
    if program == "env":
        unset = {after for word, after in pairwise(words) if word in ("-u", "--unset")}
        is_bare = all("=" in word or word in unset for word in operands)
        return ENVIRONMENT if is_bare and "i" not in letters and "--version" not in words else ""
    if program == "set":
        return "" if words else ENVIRONMENT
    if program == "ps":
        has_e = bool(words) and words[0].isalpha() and "e" in words[0]
        return ENVIRONMENT if has_e or "E" in letters else ""
    if program == "launchctl" and operands[:1] == ["getenv"]:
        return _variables(operands[1:])
    if program in ("export", "declare", "typeset"):
        is_listing = "f" not in letters.lower() and (not operands or "p" in letters)
        return _variables(operands) if is_listing else ""
    return _variables(operands) if program == "printenv" else ""


def _variables(names: Sequence[str]) -> str:
    """An empty name is one that is not known, and no name at all stands for every variable."""
    if not names or not all(names):
        return ENVIRONMENT
    return next((f"the value of ${name}" for name in names if is_secret_variable(name)), "")


def _prints_credential(program: str, words: Sequence[str]) -> bool:
    operands = [word for word in words if not word.startswith("-")]
    if program in ("pass", "gopass"):
        return bool(operands) and operands[0] not in _KEEPING_PASSWORDS and not {"-c", "--clip"} & set(words)
    if program in ("terraform", "tofu"):
        # Without these, it hides what is marked as sensitive, unless that is asked for by name.
        is_raw = not {"-raw", "--raw", "-json", "--json"}.isdisjoint(words)
        is_named = any(map(is_secret_variable, operands[1:]))
        return operands[:1] in (["output"], ["show"]) and (is_raw or is_named)
    if program in ("aws", "npm", "pnpm", "yarn") and "get" in operands:
        return any(map(is_secret_variable, operands[operands.index("get") + 1 :]))
    return False


def _printed_elsewhere(run: Run, words: Sequence[str]) -> str:
    """Judge a command that looks into a container, a cluster or another machine."""
    if run.program == "ssh" or not {"exec", "run"}.isdisjoint(words):
        last = words[-1].split() if run.program == "ssh" and words else words
        start = next((at for at, word in enumerate(last) if word in ("env", "printenv")), None)
        return "" if start is None else _printed_here(last[start], last[start + 1 :])
    options = Options("o|output= f|format|template= n|namespace= context=", run.details)
    operands = [each.known_text for each in options.operands]
    forms = [each.known_text for each in options.values("o", "f")]
    if operands[:1] == ["get"] and any(re.search(r"(^|,)secrets?($|[,/])", each) for each in operands[1:2]):
        shows_data = any(form not in ("name", "wide") and not _names_metadata(form) for form in forms)
        return CREDENTIAL if shows_data else ""
    if operands[:1] == ["inspect"] or operands[:2] in (["container", "inspect"], ["service", "inspect"]):
        is_whole = not forms or any(re.search(r"Env|(\.Config|[ {]\.) *}}|^json$", form) for form in forms)
        return ENVIRONMENT if is_whole else ""
    return ""


def _names_metadata(form: str) -> bool:
    return "metadata" in form and not re.search(r"\.data|annotations|metadata\W*$", form)


def _read_by_script(run: Run) -> str:
    if run.program in ("awk", "gawk"):
        text = " ".join(word or "" for word in run.args)
        names = re.findall(r'\bENVIRON\b(?:\["(\w+)"\])?', text)
    else:
        options = Options("arg= argjson= slurpfile= rawfile= indent= L=", run.details)
        scripts = options.operands[len(options.values("arg", "argjson", "slurpfile", "rawfile")) :]
        text = " ".join(each.known_text for each in scripts[: 2 if run.program == "yq" else 1])
        code = re.sub(r'"(?:[^"\\]|\\[^(])*"', '""', text)
        is_key = r"(?<![{,])(?<![{,] )"
        names = re.findall(rf"(?:\$ENV|(?<![\w.$/-]){is_key}(?:str)?env)\b(?! *:)(?:[.(](\w+))?", code)
    return _variables(names) if names else ""
