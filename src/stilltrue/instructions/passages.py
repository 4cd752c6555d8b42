"""A Markdown text as its paragraphs, list items, table rows and code blocks."""

from typing import NamedTuple

from stilltrue.base import markdown


class Passage(NamedTuple):
    line: int
    text: str
    kind: str
    """`prose`, `heading`, `row` or `code`."""
    headings: tuple[str, ...]
    """Those that it stands under, outermost first."""
    lead: str
    """The text that introduces its list, table or block."""

    @property
    def fenced(self) -> bool:
        return self.kind == "code"


def passages(text: str, line: int = 1) -> list[Passage]:
    """`line` is the number of the text's first line. HTML comments are left out."""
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
            kind, start = "code", start + (token.type == "fence")
        elif token.type == "tr_open":
            kind, content = "row", lines[token.map[0]]
        elif token.type == "html_block" and not content.lstrip().startswith("<!--"):
            # Tags such as `<rules>` wrap ordinary Markdown, which the parser then leaves alone.
            rows = enumerate(content.split("\n"), start)
            fenced = False
            for number, row in rows:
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
        level = token.level + (kind != "prose")
        outer = [lead for depth, lead in leads.items() if depth < level + (kind != "prose")]
        found.append(Passage(start, content, kind, (*headings.values(),), "\n".join(outer)))
        if kind == "prose":
            leads = {depth: lead for depth, lead in leads.items() if depth < level} | {level: content}
    return found
