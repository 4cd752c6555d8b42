"""Takes out of a text what may not reach the model: secrets, and the files that the contract denies it."""

import os
import re
from collections.abc import Callable
from functools import cache, cached_property

from stilltrue import screen, shell
from stilltrue.base import textfile
from stilltrue.git import Checkout
from stilltrue.headless import copy
from stilltrue.instructions.files import Files
from stilltrue.transcripts.folders import OwnFolders
from stilltrue.transcripts.model import Entry

WITHHELD = "[withheld]"
_SHORTEST_LINE = 12
"""A shorter line of a denied file, such as `return None`, would be found in every text."""
_MAX_FILE_BYTES = 4 * 2**20
_PATH = re.compile(r"[\w.@+~/-]+")
_BEFORE_ITS_TEXT = re.compile(r"(?m)(?:^(?:\./)?(?=[^\s:]+:)|^\+\+\+ b/|^--- a/)([^\s:]+)")
"""A path as `grep` and `diff` print it."""
_ENV_FILE = re.compile(r"(?:^|/)(?:\.env(?:rc|\.[^/]+)?|[^/]+\.env)$")
_SECRET_SETTING = re.compile(
    r"(?im)^[ \t]*(?:export +)?\w*(?:key|token|secret|pass|pwd|credential|cookie|salt)\w*"
    r" *= *[\"']?([^\s\"']{8,})"
)
_READ_NO_FILES = frozenset(
    """
    AskUserQuestion EnterPlanMode ExitPlanMode TaskCreate TaskList TaskUpdate TodoWrite ToolSearch WebFetch
    WebSearch ask_user enter_plan_mode exit_plan_mode google_web_search report_intent request_user_input
    task_complete update_plan update_todo update_topic web_fetch web_search write_todos
    """.split()
)
_OWN_TOOL = re.compile(r"(?:mcp_+)?stilltrue[-_]")
"""Our own tools keep to the contract."""
_ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


class Withholder:
    def __init__(self, checkout: Checkout, own: OwnFolders, may_read: Callable[[str], bool] | None) -> None:
        self._checkout, self._own = checkout, own
        self._may_read = cache(may_read) if may_read else None
        roots = "|".join(map(re.escape, sorted(own.roots, key=len, reverse=True)))
        self._root = re.compile(rf"(?<![\w.-])(?:{roots})(/|(?![\w.-]))")

    def may_read(self, path: str) -> bool:
        """Return whether the host may read a path, which is absolute or starts at the root."""
        return not self._may_read or self._may_read(path)

    def cleaned(self, text: str) -> str:
        """Return a text as it may be sent. Cut it only after this, as half a secret is not recognised."""
        text = textfile.escaped(_ESCAPE.sub("", text))
        text = self._without_denied_lines(text) if self._denied_lines else text
        for secret in self._local_secrets:
            text = text.replace(secret, WITHHELD)
        text = self._root.sub(lambda found: "" if found[1] else ".", screen.mask(text))
        home = os.path.expanduser("~/")
        return text.replace(home, "~/") if home != "/" else text

    def from_root(self, path: str, folder: str) -> str:
        """Return a path that a session named, as this worktree names it. One outside it stays absolute."""
        whole = os.path.normpath(os.path.join(folder, os.path.expanduser(path.replace("\0", ""))))
        roots = filter(None, (*self._own.roots, self._own.root_of(folder)))
        inside = min((whole.removeprefix(os.path.join(root, "")) for root in roots), key=len)
        return re.sub(r"^\.claude/worktrees/[^/]+/", "", inside)

    def touches_denied(self, entry: Entry) -> bool:
        """Return whether a call may have touched a denied file, or printed one's name beside its text."""
        if not self._may_read or entry.outcome == "rejected":
            return False
        if entry.kind == "tool":
            # A session does not record which files a subagent or an MCP server read for it.
            return entry.text not in _READ_NO_FILES and not _OWN_TOOL.match(entry.text)
        paths = list(entry.paths)
        if entry.kind == "command":
            paths += (file.path for file in shell.effects(entry.text, entry.folder).files if file.path)
            if not self._denied.isdisjoint(_BEFORE_ITS_TEXT.findall(entry.output)):
                return True
        return not all(self.may_read(self.from_root(path, entry.folder)) for path in paths)

    def may_show_output(self, entry: Entry) -> bool:
        """Return whether a command's output is free of denied files, which a traceback may quote."""
        named = (self.from_root(word, entry.folder) for word in set(_PATH.findall(entry.output)))
        return not self._denied or self._denied.isdisjoint(named)

    @cached_property
    def _denied(self) -> set[str]:
        """Return the denied files of the work tree, with those such as `.env` that git ignores."""
        if not self._may_read:
            return set()
        return {path for path in (*copy.paths(self._checkout), *self._ignored) if not self.may_read(path)}

    @cached_property
    def _ignored(self) -> list[str]:
        options = ("--others", "--ignored", "--exclude-standard", "--directory")
        return [path for path in self._checkout.names("ls-files", "-z", *options) if not path.endswith("/")]

    @cached_property
    def _local_secrets(self) -> list[str]:
        """Return the secrets of ignored files such as `.env`. The screen knows few without their names."""
        files = Files(self._checkout.root)
        texts = (files.read(path, _MAX_FILE_BYTES)[0] for path in self._ignored if _ENV_FILE.search(path))
        values = {value for text in texts for value in _SECRET_SETTING.findall(text)}
        # A default such as `postgres` is also a word, and would be taken out of every sentence.
        secrets = (value for value in values if not (value.isalpha() and value.islower() and len(value) < 16))
        return sorted(secrets, key=len, reverse=True)

    @cached_property
    def _denied_lines(self) -> dict[str, set[str]]:
        """Return the lines of the denied files, by how they start."""
        files = Files(self._checkout.root)
        lines: dict[str, set[str]] = {}
        for path in self._denied:
            for line in map(str.strip, files.read(path, _MAX_FILE_BYTES)[0].split("\n")):
                if len(line) >= _SHORTEST_LINE:
                    lines.setdefault(line[:_SHORTEST_LINE], set()).add(line)
        return lines

    def _without_denied_lines(self, text: str) -> str:
        parts, done = [], 0
        for at in range(len(text)):
            for line in self._denied_lines.get(text[at : at + _SHORTEST_LINE], ()):
                if at + len(line) > done and text.startswith(line, at):
                    if at >= done:
                        parts += [text[done:at], WITHHELD]
                    done = at + len(line)
        return "".join(parts) + text[done:]


def shortened(text: str, most: int) -> str:
    """Return a text on one line, so that none of it can pass for a label of ours, without a long middle."""
    line = re.sub(r"(\W)\1{7,}", r"\1\1\1", " ".join(text.split()))
    return line if len(line) <= most else f"{line[: most * 2 // 3]} [...] {line[-(most // 3) :]}"
