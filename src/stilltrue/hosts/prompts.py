"""Tells the user's words from what a host sends in the user's name."""

# The names are listed, since people write tags in their prompts too.
_HOST_TAGS = frozenset(
    """agent-message bash-input bash-stderr bash-stdout channel codex_internal_context command-message
    command-name cross-session-message current_datetime environment_context hook_context hook_prompt
    ide_opened_file ide_selection local-command-caveat local-command-stderr local-command-stdout
    session_context state_snapshot skill
    subagent_notification system-reminder system_notification system_reminder task-notification
    teammate-message tick turn_aborted user_instructions user_shell_command""".split()
)
_HOST_OPENINGS = (
    "[Request interrupted by user",
    "[SYSTEM NOTIFICATION",
    "# AGENTS.md instructions",
    "System: Please continue.",
    "[System: ",
    "Background execution update:",
    "You have not yet marked the task as complete using the task_complete tool.",
    "Operation stopped by hook:",
    "Stop hook feedback:",
    "The user wants to clarify these questions.",
    "This session is being continued from a previous conversation",
)
# What follows one of these is the host's too, such as where a task's output is.
_WHOLE_MESSAGES = ("task-notification", "agent-message", "cross-session-message", "teammate-message")


def users_words(prompt: str) -> str:
    """Return a prompt without the blocks that its host put first. It is empty if the host wrote it all."""
    text = prompt.strip()
    while (tag := _opening_tag(text)) in _HOST_TAGS:
        if tag in _WHOLE_MESSAGES:
            return ""
        text = text.partition(f"</{tag}>")[2].lstrip()
    if text.startswith(("# Context from my IDE setup:", "# Files mentioned by the user:")):
        return text.partition("## My request for Codex:")[2].strip()
    if _opening_tag(text) == "command-args":
        return text.partition(">")[2].rpartition("</command-args>")[0].strip()
    return "" if text.startswith(_HOST_OPENINGS) else text


def _opening_tag(text: str) -> str:
    return text[1:40].replace(">", " ").partition(" ")[0] if text.startswith("<") else ""
