"""Finds the versions of a file that a remote's branches hold. When in doubt, it says that they hold none."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property

from stilltrue.base import textfile
from stilltrue.git.checkout import Checkout

_MAX_TIPS = 8

TipsNow = Callable[[Mapping[str, str]], list[str]]


class Published:
    """This is the code that a remote has, as last fetched or pushed.

    Searching all history would be slow, so this looks only where code that was just cited can be: at the
    commits where the work branched from the remote's branches, and at the newest of their tips.
    """

    def __init__(
        self, checkout: Checkout, remote: str, along_with: str = "", tips_now: TipsNow | None = None
    ) -> None:
        """`along_with` is a commit that reaches the remote no later than what is being written.

        `tips_now` asks the remote where the branches that this clone remembers stand. Only those then count.
        """
        self._checkout, self._remote = checkout, remote
        self._along_with, self._tips_now = along_with, tips_now
        self._bases: dict[str, list[str]] = {}
        self._listings: dict[str, dict[str, str]] = {}
        self._texts: dict[str, str] = {}

    def blobs(self, path: str, commit: str = "") -> Iterator[str]:
        """Yield the ids of a file's versions on the remote. `commit` is one at which the file was read."""
        for each in self._commits(commit):
            if blob := self._listing(each).get(path):
                yield blob

    def texts(self, path: str, commit: str = "") -> Iterator[str]:
        for blob in self.blobs(path, commit):
            if blob not in self._texts:
                data = self._checkout.run("cat-file", "blob", blob, ok=(0, 128))
                self._texts[blob] = textfile.source(data) or ""
            yield self._texts[blob]

    def _commits(self, commit: str) -> Iterator[str]:
        if self._along_with:
            yield self._along_with
        if self._tips:
            yield from self._bases_of("HEAD")
            if commit.isalnum():
                yield from self._bases_of(commit)
            yield from self._tips[:_MAX_TIPS]

    @cached_property
    def _tips(self) -> list[str]:
        prefix = f"refs/remotes/{self._remote}/"
        options = ("--sort=-committerdate", "--format=%(objectname) %(refname)")
        listed = self._checkout.text("for-each-ref", *options, prefix)
        rows = (row.partition(" ") for row in listed.split("\n"))
        remembered = {ref.removeprefix(prefix): commit for commit, _, ref in rows if commit}
        return self._tips_now(remembered) if self._tips_now else list(remembered.values())

    def _bases_of(self, name: str) -> list[str]:
        """Return the commit itself if the remote has it, or else its nearest ancestors that it has."""
        if name not in self._bases:
            self._bases[name] = []
            if commit := self._checkout.commit(name):
                tips = "".join(f"^{tip}\n" for tip in self._tips).encode()
                listed = self._checkout.run("rev-list", "--boundary", commit, "--stdin", stdin=tips)
                unpushed = listed.decode().split()
                edges = [each.removeprefix("-") for each in unpushed if each.startswith("-")]
                self._bases[name] = edges[:_MAX_TIPS] if unpushed else [commit]
        return self._bases[name]

    def _listing(self, commit: str) -> dict[str, str]:
        if commit not in self._listings:
            rows = (row.partition("\t") for row in self._checkout.names("ls-tree", "-z", "-r", commit))
            files = {path: details.split()[2] for details, _, path in rows if details.startswith("100")}
            if len(self._listings) > 4 * _MAX_TIPS:
                self._listings.popitem()
            self._listings[commit] = files
        return self._listings[commit]
