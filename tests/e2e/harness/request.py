"""What the model was sent, read the same way whatever the wire format."""

import re
from dataclasses import dataclass

MAIN, COMPACTION, ASIDE = "main", "compaction", "aside"


@dataclass(frozen=True, repr=False)
class Request:
    body: dict
    thread: str = MAIN
    """MAIN, COMPACTION, ASIDE (a title, say) or a subagent's prompt."""

    @property
    def text(self):
        """Everything but the tool definitions."""
        return _text({key: value for key, value in self.body.items() if key != "tools"})

    @property
    def tools(self):
        """The names of the tools on offer, and of those only announced. Codex's are NAMESPACE__TOOL."""
        listed = [*self.body.get("tools", ()), *(t for each in self.messages for t in each.get("tools", ()))]
        deferred = re.findall(r"deferred tools are now available.*\n((?:\w+\n)+)", self.text)
        return {*_names(listed), *"".join(deferred).split()}

    @property
    def messages(self):
        return self.body.get("messages") or self.body.get("input") or self.body.get("contents") or []

    @property
    def latest(self):
        """The text since the model last spoke: a prompt or a tool's result, and any context added to it."""
        spoke = [index for index, message in enumerate(self.messages) if _is_the_models(message)]
        return _text(self.messages[max(spoke, default=-1) + 1 :])

    @property
    def opening(self):
        """The text of the messages before the model first spoke."""
        spoke = [index for index, message in enumerate(self.messages) if _is_the_models(message)]
        return _text(self.messages[: min(spoke, default=None)])

    def __repr__(self):
        return f"<{self.thread} request ending {self.latest[-200:]!r}>"


def _names(tools, prefix=""):
    for tool in tools:
        if tool.get("type") == "namespace":
            yield from _names(tool["tools"], "" if tool["name"] == "functions" else f"{tool['name']}__")
        elif "functionDeclarations" in tool:
            yield from _names(tool["functionDeclarations"])
        else:
            yield prefix + (tool.get("function", tool).get("name") or tool["type"])


def _is_the_models(message):
    return message.get("role") in ("assistant", "model") or message.get("type", "").endswith("_call")


def _text(value):
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return "\n".join(filter(None, map(_text, value)))
    return value if isinstance(value, str) else ""
