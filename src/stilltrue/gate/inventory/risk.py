"""How much harm an action could do, as far as its name and its server's annotations tell."""

import re
from collections.abc import Mapping

from stilltrue.shell import Run

IRREVERSIBLE, OUTWARD, WRITES, UNKNOWN, READS = RADII = (
    "irreversible",
    "outward",
    "writes",
    "unknown",
    "reads",
)
OF_BUILT_INS = {"shell": IRREVERSIBLE, "fetch": OUTWARD, "write": WRITES, "read": READS}

_VERBS = {
    IRREVERSIBLE: "delete remove drop destroy purge erase wipe truncate terminate revoke cancel pay transfer "
    "refund charge money",
    OUTWARD: "send post publish push upload share invite email reply comment notify deploy release merge "
    "fetch download navigate webpage url",
    WRITES: "write create update edit set add append insert put patch move rename copy save store commit "
    "mark clear reset replace schedule reserve",
    UNKNOWN: "run exec execute eval",
}
_LOOKING = (
    "get",
    "list",
    "read",
    "search",
    "find",
    "view",
    "show",
    "describe",
    "stat",
    "count",
    "glob",
    "grep",
)
_COMMANDS = {
    IRREVERSIBLE: """rm, shred, dd, truncate, mkfs, sudo, doas, su, kill, pkill, git clean, git reset,
        git filter-branch, terraform apply, terraform destroy, kubectl delete, docker rm, docker rmi,
        npm publish, npm unpublish, pnpm publish, yarn publish, cargo publish, uv publish, poetry publish,
        twine upload, gem push""",
    OUTWARD: """curl, wget, ssh, scp, sftp, rsync, nc, mail, gh, aws, gcloud, az, kubectl, helm, git push,
        git fetch, git pull, git clone, docker push, docker pull, npm install, pip install, uv add, cargo add,
        go get""",
    WRITES: """mkdir, rmdir, touch, cp, mv, ln, tee, chmod, chown, sed, patch, tar, zip, unzip, git add,
        git commit, git branch, git switch, git checkout, git restore, git stash, git merge, git rebase,
        git cherry-pick, git revert, git tag, git mv, git rm, git config""",
    READS: """ls, cd, pwd, cat, head, tail, wc, grep, rg, stat, du, df, diff, cmp, cut, tr, nl, jq, echo,
        which, basename, dirname, realpath, git status, git diff, git log, git show, git blame, git grep,
        git ls-files, git rev-parse""",
}
_OF_COMMANDS = {name.strip(): radius for radius, names in _COMMANDS.items() for name in names.split(",")}
WITH_SUBCOMMANDS = {name.split()[0] for name in _OF_COMMANDS if " " in name} | {
    *("gh", "aws", "gcloud", "az", "helm", "bun", "deno", "dotnet", "mvn", "gradle", "bundle", "composer"),
}
_OPTIONS_WITH_VALUES = ("-C", "-c", "-R", "-n", "--repo", "--prefix", "--namespace", "--context", "--filter")


def command(run: Run) -> tuple[str, str]:
    """The program with any subcommand, and its radius."""
    name = run.path or run.program
    for before, word in (
        zip(("", *run.args), run.args, strict=False) if run.program in WITH_SUBCOMMANDS else ()
    ):
        if before not in _OPTIONS_WITH_VALUES and not (word or "").startswith("-"):
            name += f" {word}" if word and re.fullmatch(r"[a-z][\w:-]*", word) else ""
            break
    return name, _OF_COMMANDS.get(name) or _OF_COMMANDS.get(name.partition(" ")[0], UNKNOWN)


def of_tool(name: str, annotations: Mapping[str, object]) -> str:
    """The worse of what the two say, since a server's claim about itself is only a hint."""
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name.rpartition(".")[2])]
    looks = bool(words) and words[0] in _LOOKING and not {"and", "or"} & set(words)
    # In `get_release` the second word is a noun.
    verbs = {"fetch", "download", "webpage", "url"} & set(words) if looks else set(words)
    found = {radius for radius, known in _VERBS.items() if verbs & set(known.split())}
    only_reads = annotations.get("readOnlyHint")
    hints = {
        IRREVERSIBLE: annotations.get("destructiveHint") is True and only_reads is not True,
        OUTWARD: annotations.get("openWorldHint") is True or "web" in words,
        WRITES: only_reads is False,
        READS: only_reads is True or looks,
    }
    return next((radius for radius in RADII if radius in found or hints.get(radius)), UNKNOWN)
