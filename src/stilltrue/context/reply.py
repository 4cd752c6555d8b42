"""Collects one hook's reply, keeps it within the window's budget, and notes what the window then holds."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from stilltrue.base import clock
from stilltrue.context import brief
from stilltrue.context.hook_log import HookState, without_words
from stilltrue.context.pack import MARK, MAX_TOKENS, STALE, Item, Pack, tokens
from stilltrue.errors import InputError
from stilltrue.git.checkout import other_worktree
from stilltrue.hosts.events import HookEvent, Lines
from stilltrue.memory.candidates import Candidates
from stilltrue.memory.model import Memory
from stilltrue.workspace import Workspace

if TYPE_CHECKING:
    from stilltrue.instructions import Instruction

_USED_UP = f"{MARK} This context window's budget for notes is used up. Use recall for what is known.\n"
HAS_CHANGED = "was given earlier, and has changed"
_MAX_NEAR_MISSES = 5
_MAX_SAID = 20_000
_NEAR_LINES = 5
_NAME_BYTES = b"-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz"
_ONLY_NAMES = bytes(byte if byte in _NAME_BYTES else 32 for byte in range(256))
_LOOKUPS = frozenset(("recall", "show"))


class ReplyBuilder:
    def __init__(
        self,
        hook: HookEvent,
        state: HookState,
        workspace: Workspace,
        candidates: Candidates,
        was_offered: Callable[[str], bool],
    ) -> None:
        self.hook = hook
        self.state = state
        self.workspace = workspace
        self.candidates = candidates
        self.was_offered = was_offered
        """Tells whether any session has been sent an item with this `mark`."""
        self.budgets = workspace.settings.context
        self.subagent, self.window = state.enter(hook)
        self.text = ""
        """What the agent is told."""
        self.notice = ""
        """What the user is shown."""
        self.items: list[Item] = []
        self.postponed_files: list[str] = []
        """The files whose memories this hook could not finish checking."""
        self._crowded_out: dict[str, str] = {}
        self._passed_over: dict[str, str] = {}
        self._relative_paths: dict[str, str | None] = {}

    def new_pack(self, budget: int) -> Pack:
        """Return an empty pack that fits the room left, and that skips what the window already holds."""
        return Pack(budget, self.window.told(), self.room())

    def room(self) -> int:
        """Return the tokens left. A tenth is kept for the stop, so that a long session can still be asked."""
        budget = self.budgets.window_tokens
        kept = 0 if self.hook.event == "stop" else budget // 10
        return max(0, min(budget - kept - self.window.tokens_spent(), self.room_in_reply()))

    def room_in_reply(self) -> int:
        return max(0, MAX_TOKENS - tokens(self.text))

    def send(self, pack: Pack, *, asked_for: bool = False) -> None:
        """Close a pack and add it to the reply. If the window had room for none of it, say so once."""
        self.say(pack.close(asked_for=asked_for), pack.items)
        self._note_left_out(pack)
        self.window.postponed |= {
            id: why if without_words(why) == why else "bears on the call"
            for id, why in pack.postponed.items()
            if id not in self.window.given_up
        }
        notice = Item("notice", "", "the window's budget is used up", _USED_UP)
        is_full = self.room() < min(self.budgets.file_tokens, self.budgets.window_tokens // 10)
        notice_fits = self.window.tokens_spent() + tokens(_USED_UP) <= self.budgets.window_tokens
        if pack.left_out and not self.text and is_full and notice_fits and not pack.has(notice):
            self.say(_USED_UP, [notice])

    def postpone(self, path: str, lines: Lines) -> None:
        """Have a file's memories checked later, and bring them then."""
        self.postponed_files.append(path)
        self.window.postponed_files[path] = lines or self.window.postponed_files.get(path, [])

    def pass_over(self, id: str, reason: str) -> None:
        """Record that a memory nearly went, and why it did not. Call this with the best memory first.

        The reason follows the memory as its subject. It may have words of the memory only in a form that
        `hook_log.split_at_quotation` knows, so that the log can leave them out.
        """
        self._passed_over.setdefault(id, reason)

    def _note_left_out(self, pack: Pack) -> None:
        is_used_up = pack.lacks_its_budget and self.room() < self.room_in_reply()
        cause = "the window's budget was used up" if is_used_up else "there was no room in this answer"
        for item in pack.left_out:
            if item.is_memory:
                self._crowded_out.setdefault(item.name, f"{item.reason}, but {cause}")
        for id, other in pack.repeats.items():
            self.pass_over(id, f"says the same as {other[:8]}")

    def keep_near_misses(self) -> None:
        """Put this hook's nearest misses in the session's state. Those that only lacked room are nearest."""
        ids = dict.fromkeys((*self._crowded_out, *self._passed_over))
        unsent = [id for id in ids if Item("memory", id).key not in self.window.sent]
        for id in unsent[:_MAX_NEAR_MISSES]:
            reason = without_words(self._crowded_out.get(id) or self._passed_over[id])
            key = f"{self.window.number}:{id}"
            self.state.near_misses.pop(key, None)
            self.state.near_misses[key] = (clock.real(), self.subagent, self.hook.event, reason)

    def say(self, text: str, items: Sequence[Item]) -> None:
        """Add the text of these items to the reply, and charge it to the window."""
        self.text += text
        self.items += items
        event = self.hook.event
        self.window.spent[event] = self.window.spent.get(event, 0) + tokens(text)
        for item in items:
            self.note(item)

    def note(self, item: Item) -> None:
        """Record that the window holds an item."""
        self.window.sent[item.key] = [self.hook.event, item.state]
        self.state.near_misses.pop(f"{self.window.number}:{item.name}", None)
        if item.kind == "rule" and item.text.count("\n") > 1:  # One line only points to the file.
            self.window.loaded.setdefault(item.name, "")
        if item.is_served:
            self.window.relies_on[item.name] = self.candidates.basis(item.name)
        else:
            self.window.relies_on.pop(item.name, None)
        if item.state == STALE and not self.was_shown(item.name):
            self.state.unshown[item.name] = self.candidates.files(item.name)

    def note_reliance(self, runs: Sequence[Sequence[str]], written: Iterable[str]) -> None:
        """After a call or an answer, note the signs that the agent relies on what the window holds.

        Only the outcome is kept, as even digests of the agent's words could give away a password.
        """
        hook, state = self.hook, self.state
        edited = [] if hook.call.failed else self.relative_files(written)
        ids = [id for id in self.window.relies_on if id not in state.relied_on]
        said = set(_words(hook.said[:_MAX_SAID]))
        ours = [run[-1] for run in runs if run[0] == "stilltrue"]
        commands = [" ".join(run) for run in runs if run[0] != "stilltrue"]
        looks_up = not _LOOKUPS.isdisjoint([hook.call.command] if hook.call.action == "own" else ours)
        named = hook.said + hook.call.output if looks_up else hook.said
        just_sent = {item.name for item in self.items}
        texts = self.candidates.texts(ids) if ids and (said or edited) else {}  # A plain read says nothing.
        for id in ids:
            # In a file that the memory cites, `note_edit` goes by the lines.
            files = [os.path.basename(path) for path in edited if path not in self.window.relies_on[id][1]]
            places = _places_used(texts[id], said, [*commands, *files]) if id in texts else set()
            if id[:8] in named and id not in just_sent:
                state.relied_on.append(id)
            elif id in just_sent or self._came_with_this_call(id):
                state.brought_by[id] = sorted(places)
            elif places.difference(state.brought_by.get(id, ())):
                state.relied_on.append(id)

    def note_edit(self, memory: Memory, path: str, lines: Lines) -> None:
        """Note it as a sign of reliance if an edit of these lines was at a memory that the window holds."""
        id = memory.id
        is_watched = id in self.window.relies_on and id not in self.state.relied_on
        if is_watched and not self._came_with_this_call(id) and _is_at(memory, path, lines):
            self.state.relied_on.append(id)

    def _came_with_this_call(self, id: str) -> bool:
        """Return whether a memory was sent before this tool ran, when the call was already chosen."""
        event, _ = self.window.sent.get(Item("memory", id).key, ("", ""))
        return event == "pre-tool" and id not in self.state.brought_by

    def outdated(
        self, paths: Collection[str] | None = None, checked: Sequence[Memory] = ()
    ) -> dict[str, Memory | None]:
        """Return, as they are now, the memories in the window whose versions or files have since changed.

        With `paths`, only those that rest on one of them are looked at. Those already `checked` are reused.
        """
        candidates, relied_on = self.candidates, self.window.relies_on
        if paths is not None:
            relied_on = {id: each for id, each in relied_on.items() if not each[1].keys().isdisjoint(paths)}
        known = {memory.id: memory for memory in checked}
        found = {id: known.get(id) or candidates.verify_id(id) for id in candidates.changed(relied_on)}
        for memory in filter(None, found.values()):
            self.note_if_unshown(memory)
        unknown = [id for id, memory in found.items() if not memory and id in candidates.postponed]
        self.window.postponed |= {id: HAS_CHANGED for id in unknown if id not in self.window.given_up}
        return {id: memory for id, memory in found.items() if id not in unknown}

    def add_corrections(self, pack: Pack, outdated: Mapping[str, Memory | None]) -> None:
        """Add the memories in the window that have since been revised, forgotten or made stale."""
        for id, memory in outdated.items():
            item = brief.item_for(memory, HAS_CHANGED) if memory else None
            if not item:
                pack.add(Item("withdrawn", id, "was given earlier, and no longer stands"))
            elif pack.has(item):
                self.note(item)
            else:
                pack.add(item)

    def note_if_unshown(self, memory: Memory, *paths: str) -> None:
        if memory.stale and not memory.verdict and not self.was_shown(memory.id):
            self.state.unshown[memory.id] = list(dict.fromkeys((*self.candidates.files(memory.id), *paths)))

    def was_shown(self, id: str) -> bool:
        """Return whether the session has seen this version of a stale memory beside its change."""
        return self.state.shown.get(id) == self.candidates.version(id)

    def note_shown(self, id: str) -> None:
        self.state.shown[id] = self.candidates.version(id)
        self.state.unshown.pop(id, None)

    def is_being_edited(self, id: str) -> bool:
        """Return whether the agent has changed one of a stale memory's files, and has not yet stopped."""
        files = (*self.candidates.files(id), *self.state.unshown.get(id, ()))
        return self.hook.event != "stop" and any(self.state.written.get(path) is False for path in files)

    def is_moving(self, memory: Memory) -> bool:
        """Return whether a memory's code is gone in the middle of the agent's edits, and so may turn up."""
        return memory.status == "missing" and self.is_being_edited(memory.id)

    def rules(self, paths: Sequence[str]) -> "list[Instruction]":
        """Return the instruction files that apply to the paths, except those that the host loads itself.

        Those are noted as loaded.
        """
        if not self.hook.takes_rules:
            return []
        from stilltrue import instructions

        host, cwd = self.hook.host, self._relative(self.hook.cwd) or ""
        found = instructions.with_copies(self.workspace.checkout, [*paths, cwd], host, cwd)
        for each in found:
            if each.text and host in each.loaded_by:
                self.window.loaded.setdefault(each.path, "")
        return [each for each in instructions.merged(found) if host not in each.loaded_by]

    def by_relative_path(self, touched: Mapping[str, Lines]) -> dict[str, Lines]:
        """Return the lines of the files that `relative_files` keeps."""
        found: dict[str, Lines] = {}
        for path, lines in touched.items():
            for relative in self.relative_files([path]):
                found.setdefault(relative, []).extend(lines)
        return found

    def relative_files(self, paths: Iterable[str]) -> list[str]:
        """Return the paths as the repository names them, without folders and what is not this checkout's."""
        relative = [self._relative(path) for path in paths if not os.path.isdir(path)]
        return [path for path in relative if path is not None]

    def _relative(self, path: str) -> str | None:
        checkout, known = self.workspace.checkout, self._relative_paths
        if path not in known:
            known[path] = None
            with suppress(InputError, ValueError):
                relative = checkout.relative(path, checkout.root)
                if not other_worktree(os.path.join(checkout.root, relative), checkout.root):
                    known[path] = relative
        return known[path]


def _words(text: str) -> list[str]:
    """Return the runs of characters that a name in code may have. Compiling a pattern would slow a hook."""
    return text.encode(errors="replace").translate(_ONLY_NAMES).decode().split()


def _is_at(memory: Memory, path: str, lines: Lines) -> bool:
    """Return whether an edit outdated a memory or is near the lines that it cites in the file, if any."""
    cited = [
        (each.start, each.end or each.start) for each in memory.citations if each.path == path and each.start
    ]
    if memory.stale or not cited:
        return True
    return any(
        first - _NEAR_LINES <= end and start <= last + _NEAR_LINES
        for start, end in cited
        for first, last in lines
    )


def _places_used(text: str, said: set[str], phrases: Sequence[str]) -> set[int]:
    """Return where a memory's text has the names in code that were said, and these commands or files."""
    words = _words(text)
    used = [word for word in said.intersection(words) if _is_code(word) or f"`{word}`" in text]
    used += (" ".join(_words(phrase)) for phrase in phrases)
    plain = f" {' '.join(words)} "
    return {plain.find(f" {each} ") for each in used} - {-1}


def _is_code(word: str) -> bool:
    """Return whether a word is like `max_size`, `maxSize`, `ENOSPC` or `--force`."""
    has_inner_capital = word[1:] != word[1:].lower()
    return len(word) > 4 and ("_" in word or has_inner_capital or word.startswith("--"))
