"""Reads the few files that apply even where a sparse checkout leaves them out, such as the settings."""

import os
from collections.abc import Iterable

from stilltrue.base import budget
from stilltrue.errors import warn
from stilltrue.git import refs, stamps
from stilltrue.git.checkout import Checkout

OWN_FOLDER = ".stilltrue"


def own_files(checkout: Checkout) -> dict[str, bytes]:
    """Return the settings, the contract and the promoted facts that are left out, as the index has them."""
    return _left_out(checkout, OWN_FOLDER, f":(exclude){OWN_FOLDER}/outbox")


def read(checkout: Checkout, path: str) -> bytes | None:
    """Return the content of a file if it is left out."""
    return _left_out(checkout, f":(literal){path}").get(path) if checkout.is_sparse() else None


def _left_out(checkout: Checkout, *pathspecs: str) -> dict[str, bytes]:
    """Return the content of each matching file that is left out. Git is asked once for each commit."""

    def work_out() -> tuple[dict[str, bytes], list[str]]:
        from stilltrue.git import partial

        with budget.unmetered():
            blobs = _skipped(checkout, pathspecs)
            partial.fetch(checkout, blobs.values())
            found = zip(blobs, checkout.objects(list(blobs.values())), strict=True)
            rules = [
                os.path.join(checkout.git_dir, name) for name in ("info/sparse-checkout", "config.worktree")
            ]
            return {path: data for path, (_, data) in found}, rules

    return stamps.answer(checkout, ("left out", pathspecs, refs.head(checkout)), work_out)


def include(checkout: Checkout, paths: Iterable[str]) -> None:
    """Widen a sparse checkout to files that are about to be written, or git would refuse to add them."""
    if not checkout.is_sparse() or not _is_on(checkout, "core.sparseCheckout"):
        return
    is_cone = _is_on(checkout, "core.sparseCheckoutCone")
    # A cone always has the files at the top, and takes whole folders.
    wanted = {os.path.dirname(path) for path in paths} - {""} if is_cone else {f"/{path}" for path in paths}
    before = os.fsdecode(checkout.run("-c", "core.quotePath=false", "sparse-checkout", "list")).splitlines()
    if new := sorted(each for each in wanted if not any(f"{each}/".startswith(f"{b}/") for b in before)):
        checkout.run("sparse-checkout", "add", "--stdin", stdin=os.fsencode("\n".join(new)))
        warn(f"added {', '.join(new)} to the sparse checkout")


def _is_on(checkout: Checkout, setting: str) -> bool:
    return checkout.text("config", "--type=bool", setting, ok=(0, 1)) == "true"


def _skipped(checkout: Checkout, pathspecs: Iterable[str]) -> dict[str, str]:
    rows = (
        row.partition("\t") for row in checkout.names("ls-files", "-z", "-t", "--stage", "--", *pathspecs)
    )
    return {path: details.split()[2] for details, _, path in rows if details.startswith("S 100")}
