import pytest

from stilltrue.hosts.prompts import users_words


@pytest.mark.parametrize(
    ("prompt", "words"),
    [
        ("  use pnpm\n", "use pnpm"),
        ("<task-notification>\n<status>done</status>\n</task-notification>\nThe output is at /tmp/a", ""),
        ("<system_notification>The shell has ended</system_notification>", ""),
        ("<system-reminder>cut off", ""),
        ('<teammate-message teammate_id="a">No, that is wrong</teammate-message>', ""),
        ("<ide_opened_file>a.py</ide_opened_file>\n<system-reminder>x</system-reminder>why?", "why?"),
        ("<command-name>/fix</command-name>\n <command-args>the <b> tag</command-args>", "the <b> tag"),
        ("<command-name>/plan</command-name>\n<command-args></command-args>", ""),
        ("[Request interrupted by user for tool use]", ""),
        (
            "<task_description>Add retries</task_description>",
            "<task_description>Add retries</task_description>",
        ),
        ("What is a <task-notification>?", "What is a <task-notification>?"),
        ("<", "<"),
    ],
)
def test_only_what_the_user_wrote_is_kept(prompt, words):
    assert users_words(prompt) == words
