"""Keeps comment memory, which is one file in a comment on an issue or a pull request."""

import os
import time

from stilltrue.errors import OutsideError, warn
from stilltrue.github import comments
from stilltrue.github.client import GitHub
from stilltrue.github.edits import reapply
from stilltrue.work.folders import merging, rules
from stilltrue.work.folders.disk import Folder, SkippedFile, recording
from stilltrue.work.folders.merge_base import MergeBase, digest
from stilltrue.work.folders.model import FolderStore, FolderTransfer, file_notes
from stilltrue.workspace import Workspace

_MAX_WRITES = 6
_BOTH = "both sides changed the same lines; both are kept, between <<<<<<< and >>>>>>>"
_RACED = "a write at the same moment changed the same lines; both are kept"
_ENDLESS = "something else keeps rewriting the memory comment; save again when it has finished"


class CommentMemory:
    def __init__(self, workspace: Workspace, store: FolderStore, folder: Folder) -> None:
        self._workspace, self._store, self._folder = workspace, store, folder
        self._name = f"{store.id}.md"
        self._link = comments.target(workspace.checkout, store.issue, store.target_repo)
        self._done = FolderTransfer(store)
        """What this one restore or save has done so far."""

    def restore(self) -> FolderTransfer:
        return self._run(saves=False)

    def save(self, delete_missing: bool) -> FolderTransfer:
        return self._run(saves=True, delete_missing=delete_missing)

    def _run(self, *, saves: bool, delete_missing: bool = False) -> FolderTransfer:
        link, workspace = self._link, self._workspace
        if not link:
            return self._left_out("no issue or pull request started this run; name one with --issue", saves)
        identity = digest(link.host, link.api_path.lower(), str(link.number), self._store.id)
        base = MergeBase(workspace.checkout.state_folder, identity, self._folder)
        try:
            with workspace.journal.lock("folder-comments"), GitHub(workspace.checkout) as github:
                thread = comments.Thread(github.api(link.host), link, self._store.id)
                old = (base.load(on_purpose=delete_missing) or {}).get(self._name, b"")
                if saves:
                    self._save(thread, base, old, delete_missing)
                else:
                    self._restore(thread, base, old)
        except SkippedFile as reason:
            return self._left_out(str(reason), saves)
        return self._done

    def _left_out(self, reason: str, saves: bool) -> FolderTransfer:
        left_out = file_notes({self._name: reason})
        is_unsaved = saves and self._folder.identity(self._name)
        return FolderTransfer(self._store, left_out=left_out, unsaved=left_out if is_unsaved else ())

    def _restore(self, thread: comments.Thread, base: MergeBase, old: bytes) -> None:
        self._folder.create()
        found, name = thread.read(), self._name
        if not found:
            base.replace({})
            return
        if comments.is_flagged(found[-1]):
            warn(f"gh-aw put a warning on the comment that holds {name}; read it before you rely on that")
        ours, theirs = self._folder.read(name), found[-1].text.encode()
        data = self._merge(old, old if ours is None else ours, theirs)
        if data != ours:
            with recording(self._workspace.checkout, self._folder, [name]):
                self._folder.write(name, data)
            self._done = self._done._replace(written=(name,))
        base.replace({name: theirs})

    def _save(self, thread: comments.Thread, base: MergeBase, old: bytes, delete_missing: bool) -> None:
        ours = self._folder.read(self._name)
        if ours is None and delete_missing:
            found = thread.read()
            old = found[-1].text.encode() if found else b""
            ours = b""
        if ours is None:
            if old or base.is_wiped:
                raise SkippedFile("it is missing, so the comment stays; empty the file to clear the memory")
            return
        rules.check_content(self._name, ours, old)
        try:
            ours.decode()
        except UnicodeDecodeError:
            raise SkippedFile("it is not UTF-8 text") from None
        self._write_comment(thread, old, ours)
        base.replace({self._name: ours})

    def _write_comment(self, thread: comments.Thread, old: bytes, ours: bytes) -> None:
        """Write the comment. GitHub has no conditional write, so look for other writers after each one."""
        found = thread.read()
        data = self._merge(old, ours, found[-1].text.encode()) if found else ours
        text, written = data.decode(), None
        lost: list[str] = []
        for writes in range(_MAX_WRITES):
            read = found[-1] if found else None
            if text == (read.text if read else ""):
                return
            if refusal := thread.why_not_writable(text):
                if lost and read and read.text == written:
                    # There is no room for both, and ours is still in the folder.
                    thread.write(read, lost[0])
                raise SkippedFile(refusal)
            mine, written = thread.write(read, text), text
            if read and mine:
                lost = thread.overwritten(read, text) + lost
                if lost and not writes:
                    self._check_counts(read.text.encode(), data, lost[0].encode())
            # A growing random pause separates writers that keep colliding.
            time.sleep(max(writes - 1, 0) * os.urandom(1)[0] / 255)
            found, self._done = thread.read(), self._done._replace(written=(self._name,))
            if mine and not read and found and found[0].id != mine.id:
                # Another run created the comment at the same moment, and the older one stays.
                thread.delete(mine)
                found = [each for each in found if each.id != mine.id]
            current = found[-1].text if found else written
            versions = lost if current == written else [ours.decode(), *lost]
            text = self._reapply(old.decode(), versions, current)
        if not found or text != found[-1].text:
            raise OutsideError(_ENDLESS)

    def _reapply(self, old: str, versions: list[str], current: str) -> str:
        """Return the comment's text with the changes that it lacks from each version."""
        text = current
        for version in versions:
            text, clashed = reapply(old, version, text)
            if clashed:
                self._note_conflict(_RACED)
        if text != current:
            self._done = self._done._replace(merged=(self._name,))
        return text

    def _merge(self, old: bytes, ours: bytes, theirs: bytes) -> bytes:
        self._check_counts(old, ours, theirs)
        if ours in (old, theirs):
            return theirs
        if theirs == old:
            return ours
        if b"\0" in old + ours + theirs:
            data, clashed = b"<<<<<<< this run\n%b\n=======\n%b\n>>>>>>> another run\n" % (ours, theirs), True
        else:
            data, clashed = merging.merge_lines(self._workspace.checkout, old, ours, theirs, marked=True)
        if clashed:
            self._note_conflict(_BOTH)
        self._done = self._done._replace(merged=(self._name,))
        return data

    def _check_counts(self, old: bytes, ours: bytes, theirs: bytes) -> None:
        if places := merging.same_counts_in_text(old, ours, theirs):
            self._note_conflict(f"both sides changed {places[0]} {merging.SAME_COUNT}")

    def _note_conflict(self, reason: str) -> None:
        self._done = self._done._replace(conflicts=file_notes({self._name: reason}))
