"""Finds the names that an instruction file uses and the code no longer holds.

A name may be that of a function, a type, an environment variable, a key, a tool or a route.
"""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from itertools import islice

from stilltrue.instructions.files import within
from stilltrue.instructions.lint import claims
from stilltrue.instructions.lint.corpus import Hit, is_code, is_test, lines_with
from stilltrue.instructions.lint.history import History
from stilltrue.instructions.lint.names import (
    FILE,
    MEMBER,
    Name,
    definition,
    key,
    names,
    quoted_type,
)
from stilltrue.instructions.lint.pages import Finding, Line
from stilltrue.instructions.lint.present import Present
from stilltrue.instructions.lint.terms import parts, spellings
from stilltrue.instructions.mentions import COMPOUND, has_ending

_MAX_HITS = 1000
_MODULE = re.compile(r"""from (?:["'][@~.]/([\w/-]+)["']|([\w.]+) import)""")


def missing(lines: Sequence[Line], present: Present, history: History) -> Iterator[Finding]:
    named = [name for line in lines for name in {each.word: each for each in names(line)}.values()]
    live = {word for word in {name.word for name in named} if _is_live(word, present)}
    groups: dict[object, list[Name]] = {}
    for name in named:
        groups.setdefault(_group(name), []).append(name)
    for name in named:
        if name.word in live:
            message = _displaced(name, present, history) or _not_in_package(name, present)
        else:
            message = _lost(name, present, history) or _misplaced(name, present)
            message = message or _odd_one_out(name, groups[_group(name)], live, present)
            message = message or _own_but_absent(name, present) or _not_in_package(name, present)
        if message:
            yield name.line.finding(message, "symbol")


def _is_live(word: str, present: Present) -> bool:
    has = present.code.has
    if word.startswith("/"):
        # A route is often put together from a prefix and a rest, or follows the names of folders.
        *_, last = ["", *(part for part in word.split("/") if re.fullmatch(r"[\w.-]+", part))]
        return (
            not last or last.lower() in present.names or any(map(has, (f"/{last}", f'"{last}"', f"'{last}'")))
        )
    is_plural = word.endswith("s") and word[0].isupper() and has(word[:-1])
    return is_plural or word.lower() in present.names or has(word) or _is_derived(word, present)


def _is_derived(word: str, present: Present) -> bool:
    """Return whether the code may make the name from another, as `APP_LOG_LEVEL` from `log_level`."""
    has, parts = present.code.has, re.split("[-_]", word)
    if "-" in word:
        return has("_".join(parts)) or has("".join(map(str.capitalize, parts)))
    if not word.isupper() or len(parts) < 2:
        return False
    for count in range(1, min(len(parts), 3)):
        prefix, rest = "_".join(parts[:count]), "_".join(parts[count:]).strip("_")
        quoted = (f"{quote}{prefix}{end}{quote}" for quote in "\"'" for end in ("", "_"))
        if any(map(has, quoted)) and has(rest, any_case=True):
            return True
    return has(word.lower())


def _lost(name: Name, present: Present, history: History) -> str:
    line, sighting, word, form = name
    # A sample's own variable is nothing of the project's.
    if (
        form == "block"
        and word[0].islower()
        and re.search(rf"(?<!export )(?:const|let|var) {re.escape(word)}\b", line.passage.text)
    ):
        return ""
    hits = [hit for hit in islice(history.lost.find(word), _MAX_HITS) if _could_mean(name, hit)]
    defines, keys = definition(word), key(word)
    homes = [hit for hit in hits if defines.search(hit.text)]
    # In sample code, most names are a library's or made up.
    # A model or a product with a number in its name goes on existing when the code stops using it.
    if not homes and re.search(r"-\d", word) and "default" not in line.text.lower():
        return ""
    if not homes and (form != "block" or word.isupper() or word.startswith("/") or name.is_member):
        homes = [hit for hit in hits if keys.search(hit.text) and not is_test(hit.path)]
    if not homes:
        return ""
    commit = history.written_at(line.page.path, line.number)
    then = [hit for hit in homes[:20] if history.held(commit, hit)]
    is_plain = not COMPOUND.search(word) and "-" not in word and "/" not in word
    if not then and (
        is_plain
        or (name.is_member and not word.isupper())
        or claims.is_placeholder(word)
        or claims.illustrative(sighting)
    ):
        return ""
    is_argument = re.search(r"\([^()]*$", name.before.rpartition("`")[2])
    if (is_argument and not then and word[0].islower()) or not claims.outdated(
        sighting, held_then=bool(then)
    ):
        return ""
    home = min(then or homes, key=lambda hit: is_test(hit.path))
    return f"{word} is no longer in the code (it was in {home.path}){_successor(word, home, present)}"


def _could_mean(name: Name, hit: Hit) -> bool:
    """Return whether the page meant what that line held, and not something else of the same name."""
    page, word = name.line.page, name.word
    if not within(hit.path, page.folder):
        return False
    if is_test(hit.path) and "test" not in f"{name.line.text} {name.line.passage.headings}".lower():
        return False
    # Skills speak of tools and libraries, which share plain names such as `read_file` with any code.
    is_plain = not word[0].isupper() and len(re.findall(r"[A-Z_]", word.strip("_"))) < 2
    is_a_tool = page.is_skill or (
        f"`{word}` tool" in page.source.body and "mcp" not in page.source.body.lower()
    )
    return (
        not (is_a_tool and is_plain)
        or hit.path.rpartition("/")[2].partition(".")[0] + "." in page.source.body
    )


def _successor(word: str, home: Hit, present: Present) -> str:
    """Name what stands in the same words where the name stood, if that is one new name."""
    before, _, after = home.text.strip().partition(word)
    if len(before + after) < 10:
        return ""
    pattern = rf"(?m)^\s*{re.escape(before)}([\w/-]+){re.escape(after)}\s*$"
    names = get_close_matches(word, re.findall(pattern, present.code.text(home.path)), 2, 0.6)
    return f"; is it now {names[0]}?" if len(names) == 1 else ""


def _misplaced(name: Name, present: Present) -> str:
    """Judge a name that history does not know, by the file that the text puts it in."""
    file = _placed_in(name)
    return (
        f"{name.word} is not in {file}, or anywhere else in the code"
        if file and present.ending_in(file)
        else ""
    )


def _placed_in(name: Name) -> str:
    """Return the file that the text plainly puts a name in, as in "`charge()` in `pay.py`"."""
    # A skill's steps may add the symbol, and then speak of it.
    for each in () if name.line.page.is_skill else name.line.page.sightings:
        number, file, symbol = each.mention
        if number == name.line.number and is_code(file) and name.word in re.findall(r"\w+", symbol):
            return file.removeprefix("./") if claims.asserted(each) else ""
    return ""


def _group(name: Name) -> object:
    """The heads of a list's items belong together, and so do the other names of one line."""
    line, passage = name.line, name.line.passage
    if name.is_head:
        return line.page.path, passage.headings, passage.lead
    return line.page.path, line.number


def _odd_one_out(name: Name, group: list[Name], live: set[str], present: Present) -> str:
    """Judge a name that history does not know, by those beside it, which are the project's own."""
    line, sighting, word, form = name
    others = {each.word for each in group if each.form == "span" and COMPOUND.search(each.word)} - {word}
    is_whole = re.search(rf"`{re.escape(word)}(?:\(.*?\))?`", line.text)
    if form != "span" or line.page.is_skill or not is_whole or not COMPOUND.search(word):
        return ""
    if len(others & live) < max(2, len(others) * 0.75) or not claims.asserted(sighting):
        return ""
    # It may be the end of a longer name, or one that only a comment explains.
    if present.code.contains(word):
        return ""
    own = [each for each in others if _style(each) == _style(word) and _is_defined(each, present)]
    return f"{word} is nowhere in the code" if len(own) >= max(2, len(others) / 2) else ""


def _own_but_absent(name: Name, present: Present) -> str:
    """Judge a name that history does not know, by what marks it as the project's own."""
    line, sighting, word, form = name
    if line.page.is_skill or word.startswith("/") or claims.is_placeholder(word):
        return ""
    is_imported = form == "block" and "import " in name.before and _imported_files(line, present)
    if not is_imported and (form != "span" or len(parts(word)) < 2):
        return ""
    twins = {
        found[0]
        for hit in islice(present.code.find(word, any_case=True), 50)
        if (found := re.search(rf"{re.escape(word[0])}(?i:{re.escape(word[1:])})\b", hit.text))
        and definition(found[0]).search(hit.text)
    }
    owner = re.search(r"\b([A-Z]\w{2,})(?:\.|::|#)$", name.before[-100:])
    first, *rest = parts(word) or [""]
    # The code may put the project's prefix before a name.
    is_prefixed = first in present.project_names and not present.code.has("_".join(rest), any_case=True)
    is_own = is_imported or is_prefixed or (owner and _declarations(owner[1], present))
    if len(twins) != 1 and (not is_own or any(map(present.code.mentions, spellings(word)))):
        return ""
    if claims.is_to_be_made(sighting) or not (is_imported or claims.is_about_here(sighting)):
        return ""
    return f"{word} is nowhere in the code" + (f"; is it {min(twins)}?" if len(twins) == 1 else "")


def _not_in_package(name: Name, present: Present) -> str:
    """Judge a name such as `config.Service` or `shop.pay.refund` by the package that it starts with."""
    found = re.search(r"`\*?((?:[a-z]\w+\.)+)$", name.before[-200:])
    if not found or name.line.page.is_skill or claims.is_placeholder(name.word):
        return ""
    package = found[1].rstrip(".").replace(".", "/")
    folders = present.ending_in(package) + present.ending_in(f"{package}.py")
    # In Python, one word before a dot is more often a variable than a package.
    ending = ".py" if "/" in package else ".go" if name.word[0].isupper() else ""
    if not folders or not ending or present.code.has(found[1] + name.word):
        return ""
    files = [
        path for path in present.files if path.endswith(ending) and any(within(path, f) for f in folders)
    ]
    texts = (f"{path} {present.code.text(path)}" for path in files)
    if not files or any("import *" in text or any(lines_with(name.word, text)) for text in texts):
        return ""
    is_meant = claims.outdated(name.sighting, held_then=False) and not claims.is_to_be_made(name.sighting)
    return f"{name.word} is not in {folders[0]}" if is_meant else ""


def _style(word: str) -> tuple[bool, bool, bool]:
    return word.isupper(), word[0].isupper(), "_" in word


def _is_defined(word: str, present: Present) -> bool:
    defines, keys = definition(word), key(word)
    is_own = keys if word.islower() or word.isupper() else defines
    return any(defines.search(hit.text) or is_own.search(hit.text) for hit in present.code.find(word))


def _displaced(name: Name, present: Present, history: History) -> str:
    """Judge a name that the code still holds, by the file or the type that the text puts it in."""
    line, sighting, word, _ = name
    qualifier = re.search(r"(?<![\w.])([A-Z]\w+)(?:\.|::|#)$", name.before)
    owner = qualifier[1] if qualifier else quoted_type(line) if name.is_member else ""
    files = _files_of_type(owner, word, present) if owner else _files_named(name, present)
    files = list(filter(is_code, files))
    if not files or any(any(lines_with(word, present.code.text(path))) for path in files):
        return ""
    if any(re.search(r"(?:export|import) \*|pub use .*\*", present.code.text(path)) for path in files):
        return ""
    commit, defines = history.written_at(line.page.path, line.number), definition(word)
    for path in files:
        then = list(lines_with(word, history.code_at(commit, path)))
        had = any(map(defines.search, then)) or (owner and any(map(MEMBER.match, then)))
        placed = _placed_in(name)
        if (had or placed) and claims.outdated(sighting, held_then=True):
            homes = {hit.path for hit in present.code.find(word) if defines.search(hit.text)}
            where = f"; it is in {min(homes)}" if len(homes) == 1 else ""
            if had or (where and is_code(path) and path.endswith(placed)):
                return f"{word} is {'no longer' if had else 'not'} in {path}{where}"
    return ""


def _files_named(name: Name, present: Present) -> list[str]:
    """Return the files that a name's line speaks of. The head of an item belongs to its list's file."""
    passage = name.line.passage
    written = list(filter(has_ending, FILE.findall(name.line.text)))
    if _MODULE.search(name.line.text):
        written = _imported_files(name.line, present)
    if not written and name.is_head:
        above = passage.lead.rpartition("\n")[2] or "".join(passage.headings[-1:])
        written = list(filter(has_ending, FILE.findall(above[:1000])))
    found = [path for each in written for path in present.ending_in(each.removeprefix("./"))]
    return found if len(found) <= len(written) else []


def _imported_files(line: Line, present: Present) -> list[str]:
    """Return the end of the path of the project's module that a line imports from."""
    module = _MODULE.search(line.text)
    stem = module[1] or module[2].replace(".", "/") if module else ""
    endings = (".py", ".ts", ".tsx", ".js", "/__init__.py", "/index.ts", "/index.tsx", "/index.js")
    return [stem + ending for ending in endings if stem and present.ending_in(stem + ending)]


def _files_of_type(owner: str, member: str, present: Present) -> list[str]:
    """Return the one file that has all of a type's members, if there is such a file."""
    hits = _declarations(owner, present)
    inherits = re.compile(rf"{owner}(?:\((?!BaseModel|BaseSettings|Enum|str)| extends| ?: *\w)|\bpartial ")
    paths = sorted({hit.path for hit in hits})
    return paths if len(paths) == 1 and not any(inherits.search(hit.text) for hit in hits) else []


def _declarations(owner: str, present: Present) -> list[Hit]:
    declares = re.compile(rf"\b(?:class|enum|interface|struct|impl|for) {owner}\b|\btype {owner} = \{{")
    return [hit for hit in present.code.find(owner) if declares.search(hit.text) and not is_test(hit.path)]
