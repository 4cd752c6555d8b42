import random
import subprocess
import sys

import pytest

from stilltrue.citations.documents import Document
from stilltrue.citations.parsing.stream import MARKERS, Lines
from stilltrue.git import File

ENDINGS = "py js ts tsx go rs java c cpp cs rb php sh json yaml toml md mk txt"

# Run in a process of its own, as the failure that it looks for is a crash.
READ_EXTREME_FILES = r"""
import sys
from stilltrue.citations.documents import Document
from stilltrue.git import File

for text in (
    "",
    "(" * 2000,
    "[" * 2000 + "]" * 2000,
    "a<" * 20000,
    "a = <<" + "A" * 1018 + "\n",
    "- " * 2000 + "a",
    "a." * 2000 + "a = 1",
    "".join(" " * depth + "if a:\n" for depth in range(600)) + " " * 600 + '"a"',
    "a = " + ("{" + "a." * 90 + "a = ") * 30 + "1" + "}" * 30,
):
    for ending in sys.argv[1:]:
        document = Document(File(f"a.{ending}", text.encode()))
        assert document.view("code") or document.view("text")
"""


def read(path, text):
    return Document(File(path, text.encode()))


def words(document, lines):
    stream = document.view("code")
    return [token for token in stream.tokens[slice(*stream.span(Lines(*lines)))] if token not in MARKERS]


@pytest.mark.fuzz
def test_extreme_files_are_read_or_left_as_text():
    subprocess.run([sys.executable, "-c", READ_EXTREME_FILES, *ENDINGS.split()], check=True, timeout=120)


@pytest.mark.parametrize("ending", ENDINGS.split())
def test_random_bytes_are_read_or_left_as_text(ending):
    chance = random.Random(ending)
    for alphabet in (range(1, 256), b"(){}[]<>\"'`$#/\\*:;,= \nab-"):
        document = Document(File(f"a.{ending}", bytes(chance.choices(alphabet, k=1000))))
        assert document.view("code") or document.view("text")


@pytest.mark.parametrize(
    ("path", "text"),
    [("a.json", '{"a": 1, "a": 2}'), ("a.json", '{"a": '), ("a.yaml", "a: [1"), ("a.toml", "a = 1\na = 2")],
)
def test_broken_data_has_no_keys(path, text):
    assert not read(path, text).symbols("a")


def test_a_binary_file_is_only_bytes():
    document = Document(File("a.py", b"a\0b"))
    assert [name for name in ("code", "text", "bytes") if document.view(name)] == ["bytes"]


def test_a_script_is_known_by_its_interpreter():
    assert read("bin/run", "#!/usr/bin/env python3\ndef main(): pass\n").lines_of("main") == (2, 2)


def test_only_line_feeds_end_lines():
    document = read("a.py", "a = '\u2028\x85\x0b'\n\f\n# é\ndef f():\n    pass\n")
    assert document.lines_of("f") == (4, 5)


def test_an_error_is_confined_to_its_lines():
    document = read("a.c", "int a(void) { return 1; }\nint b(void) { f(1 2); }\nint c(void) { return 3; }\n")
    assert set(document.view("code").errors) == {(2, 2)}
    assert document.lines_of("c") == (3, 3)


@pytest.mark.parametrize(
    ("path", "text", "line", "expected"),
    [
        ("a.js", 'x = {\n  "a": [\n    b,\n    c,\n  ],\n}', 4, ["c"]),
        ("a.js", "f(() =>\n  g(\n    b,\n  ))", 3, ["b"]),
        ("a.tsx", "x = <p>\n  a\n  <b />\n  c\n</p>", 4, ['"c']),
        ("a.sh", "a=$(\n  b\n  c\n  d\n)", 3, ["c"]),
        ("a.md", "`a\nb` c\nd\n", 3, ["d"]),
    ],
)
def test_a_line_holds_only_its_own_tokens(path, text, line, expected):
    assert words(read(path, text), (line, line)) == expected
