"""Reads a recorded session of Claude Code or Codex as steps, for filling.py to replay and to show."""

import json
import re
from typing import NamedTuple

from stilltrue.hosts.prompts import users_words

SHOWS_TROUBLE = re.compile(r"(?i)error|fail|panic|not found|denied|cannot|undefined")
SPOKEN_THROUGH = ("AskUserQuestion", "ExitPlanMode")


class Step(NamedTuple):
    kind: str
    """`prompt`, `say`, `tool`, `compact` or `stop`."""
    text: str = ""
    tool: str = ""
    arguments: dict = {}  # noqa: RUF012
    failed: bool = False
    refused: bool = False
    """The user did not let the tool run, so no hook saw it end."""


def read(text):
    """Return the folder that a session ran in, and its steps."""
    rows = []
    for line in text.split("\n"):
        if line.startswith("{") and line.endswith("}"):
            rows.append(json.loads(line))
    is_codex = rows[0].get("type") == "session_meta"
    folder = rows[0]["payload"]["cwd"] if is_codex else next(row["cwd"] for row in rows if "cwd" in row)
    return folder, list(codex_steps(rows) if is_codex else with_stops(claude_steps(rows)))


def claude_steps(rows):
    calls, seen = {}, set()
    for row in rows:
        if row.get("type") not in ("user", "assistant") or row.get("isSidechain") or row.get("isMeta"):
            continue
        if row.get("uuid") in seen:
            continue
        seen.add(row.get("uuid"))
        if row.get("isCompactSummary"):
            yield Step("compact")
            continue
        content = row["message"]["content"]
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            if block["type"] == "text" and block["text"].strip():
                yield Step("prompt" if row["type"] == "user" else "say", block["text"])
            elif block["type"] == "tool_use":
                calls[block["id"]] = block
            elif block["type"] == "tool_result" and (call := calls.pop(block["tool_use_id"], None)):
                output = block.get("content") or ""
                if not isinstance(output, str):
                    output = "\n".join(each.get("text", "") for each in output)
                refused = output.startswith("The user doesn't want to proceed")
                yield Step("tool", output, call["name"], call["input"], bool(block.get("is_error")), refused)


def with_stops(steps):
    """Put a stop wherever the agent had the last word and was not interrupted."""
    last = Step("")
    for step in steps:
        if step.kind == "prompt" and last.kind == "say" and not step.text.startswith("[Request interrupted"):
            yield Step("stop")
        yield (last := step)
    if last.kind == "say":
        yield Step("stop")


def codex_steps(rows):
    """Yield the steps under the names of Claude Code's tools."""
    calls = {}
    for row in rows:
        event = row.get("payload", {})
        match event.get("type"):
            case "user_message":
                yield Step("prompt", event["message"])
            case "agent_message":
                yield Step("say", event["message"])
            case "task_complete":
                yield Step("stop")
            case "context_compacted":
                yield Step("compact")
            case "function_call" if event["name"] == "exec_command":
                calls[event["call_id"]] = json.loads(event["arguments"])["cmd"]
            case "function_call_output" if event["call_id"] in calls:
                head, _, output = event["output"].partition("Output:\n")
                failed = bool(re.search(r"exited with code [1-9]", head))
                yield Step("tool", output, "Bash", {"command": calls[event["call_id"]]}, failed)
            case "patch_apply_end":
                for path in event.get("changes", ()):
                    yield Step("tool", "", "Edit", {"file_path": path})


def shown(step, folder):
    """Return a step in short, as the labeller and the agent both read it."""
    text = step.text.replace(f"{folder}/", "").strip()
    if step.kind == "prompt":
        return f"\nUSER: {clip(text, 2000)}" if users_words(text) else f"\nHOST: {clip(text, 200)}"
    if step.kind == "say":
        return f"AGENT: {clip(text, 600)}"
    if step.kind != "tool":
        return ""
    subject = next((step.arguments[key] for key in ("command", "file_path") if key in step.arguments), "")
    line = f"  {step.tool} {clip(' '.join(subject.replace(f'{folder}/', '').split()), 160)}"
    if step.refused:
        return f"{line}\nUSER REFUSED IT: {clip(text.partition('said:')[2].strip(), 1000)}"
    if step.tool in SPOKEN_THROUGH:
        return f"{line} -> {clip(text, 400)}"
    if step.failed or (step.tool == "Bash" and SHOWS_TROUBLE.search(text[-400:])):
        return f"{line} -> {'FAILED: ' if step.failed else ''}{clip(' '.join(text.split()), 360)}"
    return line if subject else ""


def clip(text, width):
    return text if len(text) <= width else f"{text[: width // 2]} [...] {text[-width // 2 :]}"
