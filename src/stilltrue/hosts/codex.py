"""Codex."""

import json
import os
from contextlib import suppress

from stilltrue.base.fields import Json
from stilltrue.hosts.events import Action, Reply, ToolCall
from stilltrue.hosts.host import Host, is_all_text, text_of

_TOOLS: dict[str, Action] = {"Bash": "shell", "apply_patch": "write", "view_image": "read"}
_ALREADY_CUT = ("Warning: truncated output", "Total output lines: ")
_TRANSCRIPT_TAIL = 2**19


class Codex(Host):
    name = "codex"
    tools = _TOOLS

    def with_result(self, call: ToolCall) -> ToolCall:
        result = self.payload.get("tool_response")
        output, status = text_of(result), self._exit_status() if call.action == "shell" else None
        return call._replace(
            # A replacement also takes the place of Codex's own line about the status.
            output=f"{output}\nExit code {status}" if status else output,
            failed=None if status is None else status != 0,
            replaceable=is_all_text(result) and not output.startswith(_ALREADY_CUT),
        )

    def answer(self, reply: Reply) -> Json:
        replacement = {"decision": "block", "reason": reply.output} if reply.output else {}
        return {**replacement, **super().answer(reply)}

    def _exit_status(self) -> int | None:
        """The payload has none, but by now it is near the end of the transcript."""
        id, path = self.text("tool_use_id"), self.text("transcript_path")
        if not id or not os.path.isfile(path):
            return None
        with suppress(OSError), open(path, "rb") as file:
            file.seek(max(0, os.path.getsize(path) - _TRANSCRIPT_TAIL))
            for line in reversed(file.readlines()):
                if b'"exit_code"' in line and id.encode(errors="replace") in line:
                    with suppress(ValueError, LookupError, TypeError):
                        item = json.loads(line)["payload"]["item"]
                        if item["id"] == id:
                            return int(item["exit_code"])
        return None
