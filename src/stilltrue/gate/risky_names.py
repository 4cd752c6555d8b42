"""Says whether the name of a task, script or subcommand tells of something irreversible or outward."""

from collections.abc import Iterable, Sequence

from stilltrue.gate.model import name_words

DEPLOYS = "changes a live system"
PUBLISHES = "publishes or sends something off this machine"
RELEASES = "makes a release"
DESTROYS = "destroys something for good"
LOSES_DATA = "deletes stored data"

_VERBS = {
    **dict.fromkeys("deploy redeploy undeploy rollout promote provision ship".split(), DEPLOYS),
    **dict.fromkeys("publish republish unpublish push upload yank".split(), PUBLISHES),
    "release": RELEASES,
    **dict.fromkeys("destroy teardown nuke wipe decommission".split(), DESTROYS),
    **dict.fromkeys("dropdb resetdb flushdb flushall wipedb cleandb".split(), LOSES_DATA),
}
_DATA = "db dbs database databases schema table tables sql postgres pg mysql mongo redis sqlite d1 ecto"
_MIGRATIONS = "migrate migration migrations flyway liquibase prisma alembic drizzle supabase"
_ERASE = "drop reset flush purge truncate erase"
# A verb of the first group tells of harm only beside a noun of the second.
_PAIRS = (
    (f"{_ERASE} clean clear delete recreate restore rollback fresh replant", _DATA, LOSES_DATA),
    (f"{_ERASE} clean rollback fresh refresh down downgrade undo revert redo", _MIGRATIONS, LOSES_DATA),
    (f"{_ERASE} delete", "data volume volumes bucket buckets users accounts backups", LOSES_DATA),
    ("apply up down delete", "terraform tf tofu pulumi infra k8s kube helm cdk", DEPLOYS),
    (f"{_ERASE} migrate seed apply delete restore rollback restart sync", "prod production staging", DEPLOYS),
)
# A name that begins so only examines or prepares what its other words name, as `test:deploy` does.
_HARMLESS_FIRST = frozenset(
    "test tests spec e2e bench lint check verify validate typecheck format fmt generate gen show list get "
    "print pre prepare mock fake simulate".split()
)
_HARMLESS_ANYWHERE = frozenset(
    "dry dryrun help check lint verify validate status plan diff list info logs notes changelog hook hooks "
    "cache caches".split()
)
# Beside these, `release` is a kind of build.
_BUILDING = frozenset(
    "build compile assemble bundle package pack install run start test tests clean debug bin binary binaries "
    "snapshot link unit".split()
)
_LOCAL = frozenset(("local", "locally"))
_TAKE_ANY_WORD = "search find grep query explain describe view read edit add new init echo completion".split()
_FLAGS = ("--", "-v", "-q", "-y", "-f", "--verbose", "--quiet", "--debug", "--yes", "--force")
_JOINING = ("and", "then")
_ONLY_LOOKING = ("--help", "--dry-run", "--dryrun", "--dry_run", "--dry-run=true", "-DdryRun=true")
_PLAIN_FILE_NAMES = ("main", "index", "run", "cli", "all", "prod", "production", "staging")
_TEST_FOLDERS = frozenset(("test", "tests", "spec", "__tests__", "e2e"))


def risk(name: str, args: Iterable[str | None] = ()) -> str:
    """Return what a name says that it does, such as "changes a live system", or an empty string.

    `args` are the arguments that follow it, as `--dry-run` makes any name harmless.
    """
    if only_looks(args):
        return ""
    clauses: list[list[str]] = [[]]
    for word in name_words(name):
        if word in _JOINING:
            clauses.append([])
        else:
            clauses[-1].append(word)
    return next(filter(None, map(_risk_of_words, filter(None, clauses))), "")


def risk_of_script(path: str, args: Iterable[str | None] = ()) -> str:
    """Return what `risk` does for a file. Its folder's name counts if its own says nothing, as `main.go`."""
    *folders, file = path.rstrip("/").split("/")
    stem, *endings = file.lstrip(".").split(".")
    is_test = stem.endswith(("_test", "_spec")) and endings not in ([], ["sh"])
    if is_test or _TEST_FOLDERS.intersection((*folders, *endings)):
        return ""
    if folders and stem.strip("_") in _PLAIN_FILE_NAMES and folders[-2:] != ["target", "release"]:
        stem = f"{folders[-1]} {stem}"
    return risk(" ".join((stem, *endings[:-1])), args)


def risky_subcommand(name: str, args: Sequence[str | None]) -> tuple[str, str]:
    """Return the words that lead a script's arguments and what they tell, if they are risky."""
    words: list[str] = []
    for before, word in zip(("", *args), args, strict=False):
        if not word or word.startswith("-") or (before and before[0] == "-" and _takes_a_value(before)):
            continue
        if len(words) == 2 or not word.replace(":", "").replace("-", "").replace("_", "").isalnum():
            break
        words.append(word)
    starts = (*name_words(name)[:1], *name_words(" ".join(words))[:1])
    if not words or words[0] in _TAKE_ANY_WORD or _HARMLESS_FIRST.intersection(starts):
        return "", ""
    if _is_generator(name) or _is_generator(words[0]):  # What follows names the code that it writes.
        return "", ""
    # The name counts too, as in `db.sh reset` and `build.sh release`.
    why = risk(" ".join((name, *words)), args)
    if not why and risk(words[0], args) == LOSES_DATA:
        why = LOSES_DATA
    if not why:
        return "", ""
    return words[0] if risk(words[0]) else " ".join(words), why


def _is_generator(name: str) -> bool:
    words = set(name_words(name))
    makes_migration = words & {"create", "generate", "make", "new"} and words & set(_MIGRATIONS.split())
    return bool(makes_migration) or name in ("g", "startapp") or name.startswith("make:") or ".gen." in name


def _takes_a_value(option: str) -> bool:
    return "=" not in option and option not in _FLAGS


def only_looks(args: Iterable[str | None]) -> bool:
    """Return whether the arguments ask for help or for a dry run."""
    words = list(args)
    return words[-1:] == ["-h"] or any(word in _ONLY_LOOKING for word in words)


def _risk_of_words(words: list[str]) -> str:
    present = set(words)
    if words[0] in _HARMLESS_FIRST or present & _HARMLESS_ANYWHERE:
        return ""
    for word in words:
        why = _VERBS.get(word, "")
        is_build = why == RELEASES and present & _BUILDING
        stays_here = (word == "teardown" or why not in (DESTROYS, LOSES_DATA)) and present & _LOCAL
        if why and not is_build and not stays_here:
            return why
    if "test" in present:  # A test database is made to be thrown away.
        return ""
    for verbs, nouns, why in _PAIRS:
        if present.intersection(verbs.split()) and present.intersection(nouns.split()):
            return why
    return LOSES_DATA if words[0] in _ERASE.split() and present <= {words[0], "all", "hard"} else ""
