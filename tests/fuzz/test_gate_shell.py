"""Generated command lines. None is run: bash only checks their syntax."""

import random
import shlex
import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stilltrue.context import commands
from stilltrue.shell import effects, match

pytestmark = pytest.mark.fuzz
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)

FORMS = [
    *("A; B", "B && A", "B || A", "B | A", "B\nA", "! A", "( A )", "{ A; }", "A # B\nB", "B & A", "time A"),
    *("ls $( A )", 'ls "$( A )"', "ls ${u:-$( A )}", "v=$( A )", "w=(a $( A ))", "ls <( A )", "f() { A; }"),
    *("if B; then A; fi", "for v in a; do A; done", "while A; do B; done", "case a in a|b) A;; esac"),
    *("ls <<< $( A )", "[[ a == $( A ) ]]", "ls $(( $( A ) + 1 ))", "ls <<E\na\nE\nA", "ls > $( A )"),
    *("eval Q", "trap Q EXIT", "bash -c Q", "env a=1 sh -ec Q", "xargs sh -c Q", r"find -exec sh -c Q \;"),
]
SPELLINGS = ["rm -rf a", r"\rm a -r -f", "'r'm -fR a", "/bin/rm --force --recursive a", "nice rm -{r,f} a"]
TOKENS = [*"'\"`\\$(){}[]#;|&<>\n\t !=*,/", "$(", "${", "<<", "((", "))", ";;", " fi ", " do ", " in ", "a"]


def hiding(rng, inner, depth):
    for _ in range(depth):
        inner = rng.choice(FORMS).translate({ord("A"): inner, ord("B"): "ls", ord("Q"): shlex.quote(inner)})
    return inner


def test_a_denied_command_is_found_wherever_it_stands():
    rng = random.Random(0)
    for _ in range(1000):
        command = hiding(rng, rng.choice(SPELLINGS), rng.randrange(5))
        assert any(match("rm -rf", run) == "yes" for run in effects(command, "/p").runs), command


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_what_bash_cannot_parse_is_never_understood():
    rng, compared = random.Random(0), 0
    for _ in range(1200):
        command = hiding(rng, "ls a", rng.randint(1, 3))
        for _ in range(rng.randint(1, 2)):
            at = rng.randrange(len(command) + 1)
            command = command[:at] + rng.choice(["", *TOKENS]) + command[at + rng.randrange(4) :]
        # Inside `[[`, only what could run is looked for.
        if "[[" not in command and not effects(command, "/p").unknown:
            compared += 1
            checked = subprocess.run(["bash", "-n"], input=command.encode(), capture_output=True, check=False)
            assert checked.returncode == 0, command
    assert compared > 150


@seeded
@given(st.lists(st.text(st.characters(exclude_characters="\0")), max_size=5))
def test_quoted_words_come_back_as_they_were(words):
    found = effects(shlex.join(["program", *words]), "/p")
    assert ([run.args for run in found.runs], found.unknown, found.files) == ([tuple(words)], (), ())


@seeded
@given(st.lists(st.sampled_from([*TOKENS, "cat ", "cd ", "sh -c ", "rm ", "pytest ", "\0", "\ud800", "E"])))
def test_the_guess_at_a_command_is_bounded_and_names_only_plain_words(tokens):
    command = commands.parse("".join(tokens), "/p")
    assert max(len(command.read), len(command.written)) <= commands.MAX_FILES
    assert all(path.startswith("/") for path in (*command.read, *command.written))
    assert all(len(word) <= 24 and word.isprintable() for run in command.runs for word in run)


@pytest.mark.parametrize("piece", ["<<a", "a", "\n", "{", "{a,", " /*/*/*/*/*/*"])
def test_the_guess_keeps_the_start_of_a_huge_command(piece):
    assert commands.parse(f"pytest\ncat <<a{piece * 100_000}", "/p").runs[0] == ("pytest",)
