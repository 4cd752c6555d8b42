"""Finds the paths and symbols that a Markdown text names."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from stilltrue.base import markdown


class Passage(NamedTuple):
    line: int
    text: str
    kind: str
    """It is `prose`, `heading`, `row` or `code`."""
    headings: tuple[str, ...]
    """The headings that it stands under, outermost first."""
    lead: str
    """The text that introduces its list, table or block."""

    @property
    def fenced(self) -> bool:
        return self.kind == "code"


def passages(text: str, line: int = 1) -> list[Passage]:
    """Split a text that starts at `line` into passages, and leave out its HTML comments."""
    tokens = markdown.parser().enable("table").disable("inline").parse(text)
    lines = text.split("\n")
    found: list[Passage] = []
    headings: dict[str, str] = {}
    leads: dict[int, str] = {}
    for n, token in enumerate(tokens):
        if not token.map:
            continue
        start, content, opener = line + token.map[0], token.content, tokens[n - 1]
        if token.type in ("fence", "code_block"):
            kind, start = "code", start + 1 if token.type == "fence" else start
        elif token.type == "tr_open":
            kind, content = "row", lines[token.map[0]]
        elif token.type == "html_block" and not content.lstrip().startswith("<!--"):
            # Tags such as `<rules>` wrap ordinary Markdown, which the parser then leaves alone.
            fenced = False
            for number, row in enumerate(content.split("\n"), start):
                fenced ^= row.lstrip().startswith("```")
                found.append(Passage(number, row, "code" if fenced else "prose", (*headings.values(),), ""))
            continue
        elif token.type == "inline" and opener.type == "heading_open":
            kind, leads = "heading", {}
            headings = {tag: title for tag, title in headings.items() if tag < opener.tag}
            headings[opener.tag] = content
        elif token.type == "inline" and opener.type == "paragraph_open":
            kind = "prose"
        else:
            continue
        # A paragraph introduces what is nested under it, and a block or table at its own level.
        level = token.level if kind == "prose" else token.level + 2
        outer = {depth: lead for depth, lead in leads.items() if depth < level}
        found.append(Passage(start, content, kind, (*headings.values(),), "\n".join(outer.values())))
        if kind == "prose":
            leads = outer | {level: content}
    return found


_ENDINGS = frozenset(
    """
    astro bash bat bazel bzl c cc cfg cjs clj cmake conf cpp cs csproj css csv cts cu dart dockerfile ejs
    env erb erl ex exs fs gd go gql gradle graphql groovy h hbs hcl hpp hs html ini ipynb j2 java jl js json
    json5 jsonc jsonl jsx kt kts less lock lua md mdc mdx mjs mk ml mm mod mts nix php pl plist png prisma
    properties props proto ps1 py pyi r razor rb rs rst sass scala scss sh sln sol sql svelte svg swift tf
    toml ts tsx twig txt vue xaml xml yaml yml zig zsh
    """.split()
)
_BARE_FILES = frozenset(("Makefile", "Dockerfile", "Justfile", "justfile", "Gemfile", "Rakefile"))
_MAX_CHARACTERS = 500
SPAN = re.compile(r"(?<!`)(`{1,3})(?!`)(.{1,500}?)(?<!`)\1(?!`)", re.DOTALL)
_LINK = re.compile(
    r"""\[([^\]\[]{0,300})\]\(<?((?:[^\s()<>]|\([^\s()]*\)){1,500})>?(?: +["'][^\n)]{0,300}+)?\)"""
    r"|^ *\[([^\]^][^\]]{0,99})\]: +(\S{1,500}+) *$",
    re.MULTILINE,
)
_WORD = re.compile(r"[^\s,;|\"'`，。、：（）]+")  # noqa: RUF001
_PATH = re.compile(r"[\w.@+\[(*-][\w.@+/\[\]()*-]*")
_PLACE = re.compile(r"(?::|#)L?\d+(?:[-:,]L?\d+)*$")
_NAME = r"[A-Za-z_]\w*(?:(?:\.|::|#|->)[A-Za-z_]\w*)*"
_SYMBOL = re.compile(rf"({_NAME})(\([^()]*\))?|<([A-Z]\w+) ?/?>", re.ASCII)
_IN_FILE = re.compile(rf"(.+?\.\w+)(?:::|:|#)({_NAME})(?:\(\))?", re.ASCII)
COMPOUND = re.compile(r"[a-z0-9][A-Z]|[A-Za-z0-9]_[A-Za-z0-9]|[A-Z]{2}[a-z]{2}")
_SYMBOL_THEN_PATH = re.compile(
    r"[*\s]*(?:(?:function|method|class|helper|hook|constant|type|struct|component|interface|enum)\s+)?"
    r"(?:\(|\(?(?:(?:is\s+)?(?:defined|declared|lives)\s+)?(?:in|from)\s)\s*"
)
_PATH_THEN_SYMBOL = re.compile(r"[*\s]*(?:'s|defines|exports|→|->)\s*")


class Mention(NamedTuple):
    line: int
    path: str
    symbol: str


class Sighting(NamedTuple):
    """This is a mention, with what is needed to judge whether it claims that the thing exists."""

    mention: Mention
    form: str
    """`span`, `link`, `import`, `word` (in prose), or `command` (among other words in a span or block)."""
    passage: Passage
    start: int
    end: int


def mentions(text: str) -> list[Mention]:
    """Return the mentions in order, once for each line. A symbol has a path if the text gives its file."""
    found = (each.mention for each in sightings(passages(text)))
    return list(dict.fromkeys(each._replace(path=each.path.removeprefix("./")) for each in found))


def sightings(parts: list[Passage]) -> Iterator[Sighting]:
    for passage in parts:
        if passage.fenced:
            yield from _words(passage, passage.text, 0, "command")
        else:
            yield from _paired(sorted(_in_prose(passage), key=lambda each: each.start))


def has_ending(path: str) -> bool:
    name = path.rpartition("/")[2]
    return name in _BARE_FILES or ("." in name[1:] and name.rpartition(".")[2] in _ENDINGS)


def without_code(text: str) -> str:
    """Return the words of a text, with spans, link targets and paths blanked so that offsets still hold."""
    text = SPAN.sub(lambda span: "\0" * len(span[0]), text)
    return _WORD.sub(lambda word: "\0" * len(word[0]) if _bare_path(word[0]) else word[0], text)


def _in_prose(passage: Passage) -> Iterator[Sighting]:
    spans = list(SPAN.finditer(passage.text))
    rest = SPAN.sub(lambda span: " " * len(span[0]), passage.text)
    links = list(_LINK.finditer(rest))
    for link in links:
        target = (link[2] or link[4]).removeprefix("mdc:")
        path = _PLACE.sub("", unquote(re.split("[#?]", target)[0]))
        if path and not re.search(r"[:{}$<>…\0]|^//|^~|^www\.", path) and ("/" in path or has_ending(path)):
            yield _seen(passage, link.start(), link.end(), "link", path)
    linked = {at for link in links for at in range(link.start() + 1, link.end())}
    for span in spans:
        code = span[2].strip()
        path, symbol = _named(code)
        # A link's label is judged by its target.
        if path and span.start() in linked:
            continue
        if path or symbol:
            yield _seen(passage, span.start(), span.end(), "span", path, symbol)
        elif " " in code:
            yield from _words(passage, span[2], span.start(2), "command")
    yield from _words(passage, _LINK.sub(lambda link: " " * len(link[0]), rest), 0, "word")


def _words(passage: Passage, text: str, offset: int, form: str) -> Iterator[Sighting]:
    for word in _WORD.finditer(text):
        bare = word[0].lstrip("(*").rstrip(".:)*!?")
        imported = form == "word" and bare.startswith("@") and has_ending(bare)
        path, symbol = _named(bare[imported:]) if "." in bare else ("", "")
        start, end = offset + word.start(), offset + word.end()
        # Alone in prose, `Node.js` is a product and `and/or` a word.
        if has_ending(path) and (imported or "/" in path or symbol or not re.fullmatch(r"\w+\.js", path)):
            yield _seen(passage, start, end, "import" if imported else form, path, symbol)
        elif form == "word" and re.fullmatch(rf"{_NAME}\(\)[.:)]*", word[0]):
            yield _seen(passage, start, end, form, "", word[0].partition("(")[0])


def _bare_path(word: str) -> bool:
    return "://" in word or has_ending(word.rstrip(".:)*!?"))


def _named(code: str) -> tuple[str, str]:
    """Return the path and the symbol that a piece of code is, if it is nothing more."""
    if len(code) > _MAX_CHARACTERS:
        return "", ""
    code = _PLACE.sub("", code)
    if has_ending(slashed := code.replace("\\", "/")):
        code = slashed
    if (both := _IN_FILE.fullmatch(code)) and has_ending(both[1]) and _PATH.fullmatch(both[1]):
        return both[1], both[2]
    if _PATH.fullmatch(code) and ("/" in code or has_ending(code)) and re.search(r"[^\W\d]", code):
        return code, ""
    if symbol := _SYMBOL.fullmatch(code):
        name = symbol[1] or symbol[3]
        if symbol[2] or symbol[3] or COMPOUND.search(name) or re.fullmatch(r"[A-Z][a-z]+[.:#]+\w+", name):
            return "", name
    return "", ""


def _seen(passage: Passage, start: int, end: int, form: str, path: str, symbol: str = "") -> Sighting:
    line = passage.line + passage.text.count("\n", 0, start)
    return Sighting(Mention(line, path, symbol), form, passage, start, end)


def _paired(found: list[Sighting]) -> Iterator[Sighting]:
    """Give `charge()` its file in "`charge()` in `pay.py`"."""
    for n, each in enumerate(found):
        files = []
        if not each.mention.path:
            text = each.passage.text
            after = [o for o in found[n + 1 : n + 2] if _SYMBOL_THEN_PATH.fullmatch(text, each.end, o.start)]
            before = [o for o in found[n - 1 : n] if _PATH_THEN_SYMBOL.fullmatch(text, o.end, each.start)]
            files = [o.mention.path for o in after + before if has_ending(o.mention.path)]
        yield each._replace(mention=each.mention._replace(path=files[0])) if files else each
