"""Input that once crashed a parser, filled the memory or took minutes."""

import subprocess
import sys

import pytest

from stilltrue import screen
from stilltrue.citations import manifests
from stilltrue.citations.documents import Document
from stilltrue.errors import InputError
from stilltrue.git import File
from stilltrue.memory import importing
from stilltrue.memory.facts import files as facts

pytestmark = pytest.mark.fuzz

# Run in a process of its own, as the failure that it looks for is a crash.
REFUSE_YAML = r"""
from stilltrue.base import yamltext

def chain(links, depth):
    rows = (f"a{n}: &a{n} {'[' * depth}*a{n - 1}{']' * depth}\n" for n in range(1, links))
    return "a0: &a0 x\n" + "".join(rows)

for text in (
    *(chain(links, depth) for links in (7, 12, 60) for depth in (20, 250)),
    "a: &a " + "x" * 400_000 + "\nb: [" + "*a," * 100_000 + "]",
    "".join(" " * depth + "-\r" for depth in range(3000)),
    "[" * 101 + "]" * 101,
):
    try:
        yamltext.load(text)
    except ValueError:
        continue
    raise SystemExit(text[:80])
"""


def test_yaml_that_is_too_deep_or_expands_too_far_is_refused():
    subprocess.run([sys.executable, "-c", REFUSE_YAML], check=True, timeout=120)


TOO_COSTLY = {
    "a.cs": ("a<" * 900 + ";") * 55,
    "a.java": ("a<" * 900 + ";") * 55,
    "a.ts": "a<b<c>," * 14_000,
    "a.c": "a=>" * 10_000,
    "b.cs": "<a " * 10_000,
    "a.py": "a\n" * 2_000_000,
    "a.sh": "a |\n" * 15_000,
    "a.json": '{"' + "a" * 50_000 + '": [' + "1," * 5000 + "1]}",
    "a.md": "# " + "a" * 50_000 + "\n## b" * 5000,
}


@pytest.mark.parametrize("path", TOO_COSTLY)
def test_a_file_that_would_fill_the_memory_is_read_as_text(path):
    document = Document(File(path, TOO_COSTLY[path].encode()))
    assert not document.view("code")
    assert document.view("text") or path == "a.py"


def test_many_ordinary_comparisons_and_pipes_are_still_parsed():
    assert Document(File("a.cs", b"x = a < b && c < d;\n" * 2500)).view("code")
    assert Document(File("a.sh", b"a | b | c\n" * 2500)).view("code")


def test_markdown_past_a_limit_is_read_as_text(monkeypatch):
    monkeypatch.setattr("stilltrue.base.markdown.MAX_TOKENS", 0)
    assert not Document(File("a.md", b"[a](b)\n\nc\n")).view("code")


def test_a_long_key_makes_a_manifest_malformed():
    with pytest.raises(ValueError, match="malformed"):
        manifests.versions("pyproject.toml", "a." * 50_000 + "a = 1", "a")


def test_a_huge_property_is_not_expanded():
    dependency = "<dependency><artifactId>a</artifactId><version>${v}</version></dependency>"
    pom = f"<project><properties><v>{'1' * 100_000}</v></properties>{dependency}</project>"
    assert manifests.versions("pom.xml", pom, "a") == ("${v}",)


def test_patterns_do_not_backtrack():
    assert screen.find("ssh " + "... " * 27 + "x a@acme.io") == "an email address"
    assert Document(File("a.js", b"x = 1." + b"0" * 200_000 + b"1")).view("code")
    assert Document(File("Makefile", (b"a" + b" " * 999 + b"b\n") * 500)).view("code")
    with pytest.raises(InputError, match="damaged"):
        facts.parse("<!-- Fingerprints of the cited code.\n" * 25_000)
    with pytest.raises(InputError, match="line 1: the text is over the limit"):
        importing.read_rows("- a" + " " * 500_000 + "b", "a.md")


def test_instruction_files_with_huge_paths_are_still_read(repo):
    repo.write("CLAUDE.md", f"@{'a/' * 50_000}b.md\n\nSee [it]({'a/' * 50_000}b.md).\n")
    repo.write(".claude/rules/a.md", f"---\npaths: {'a/[' * 50_000}\n---\nBe brief.\n")
    repo.write(".gemini/settings.json", "fileName" + "/* " * 80_000)
    assert [each.path for each in repo.context.rules("a.py")] == ["CLAUDE.md"]
    assert [each.kind for each in repo.context.lint()] == ["glob", "size"]
