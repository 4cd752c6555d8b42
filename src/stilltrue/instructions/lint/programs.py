"""Finds the subcommands and options that the project's own programs have lost."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from stilltrue.instructions.files import parent
from stilltrue.instructions.lint import claims, shell
from stilltrue.instructions.lint.corpus import Corpus, Hit, is_test
from stilltrue.instructions.lint.history import History
from stilltrue.instructions.lint.pages import Finding, Line
from stilltrue.instructions.lint.present import Present
from stilltrue.instructions.lint.runners import RUNNERS, table
from stilltrue.instructions.lint.shell import Command

_LAUNCHER = re.compile(
    r"(?:(?:uv|poetry|pdm|pipenv) run |npx (?:-y )?|uvx |bunx |(?:python3?|node|bash|sh|tsx|bun) (?:-m )?)*"
)
_THROUGH_A_TOOL = re.compile(r"cargo run\b.*? -- |go run \S+ |npm (?:run \S+|start) -- ")
# In these, NAME is the name as it is typed, and CODE is any spelling that code gives it.
_SUBCOMMAND = (
    r"""(?:(?i:command)|add_parser)\((?:name ?= ?)?["'`]NAME["'` ]|\b(?:Use|Name): +"NAME[" ]"""
    r"""|^\s*(?:case ["']NAME["']|["']?NAME["']?(?:\|[\w-]+)*\)\s*$)"""
)
_IN_A_COMMAND_FILE = r"^(?:async )?def CODE\(|^    CODE(?: \{|,|\(\w)"
_OPTION = (
    r"""(?:(?i:option|argument|flag)\w*\(.*|^\s*)["'`](?:-\w[, ]+)?--NAME["'` =/]"""
    r"""|--NAME(?:=\*)?(?:\|-\w)?\)"""
    r"""|(?:[fF]lags?(?:\(\))?\.\w+\(.*|long(?: = |\())"NAME\""""
)
_REFUSAL = (
    r"""["'`\\]*(?: (?:flag|option|command|subcommand))? (?:is no longer (?:supported|available)"""
    r"|(?:has been|was|has) (?:removed|moved))"
)
_FIELD = r"^\s*(?:pub )?CODE\??:"
_COMMAND_FILE = re.compile(r"(?i)cli|cmd|command|main|args")


def missing(lines: Sequence[Line], present: Present, history: History) -> Iterator[Finding]:
    own = _own_programs(present)
    for command in shell.commands(lines):
        text = " ".join(command.words)
        is_option_alone = text.startswith("--") and not command.line.passage.fenced
        script, arguments = ("", command.words) if is_option_alone else _split(text, own, present)
        subcommands = takewhile(lambda word: re.fullmatch(r"[a-z][a-z:-]+", word), arguments[:2])
        options = [found[0] for word in arguments if (found := re.match(r"--[a-z][\w-]+", word))]
        for word in (*subcommands, *options):
            message = _refused(command, word, present) or _gone(command, word, script, present, history)
            is_own = not is_option_alone or word.lstrip("-").partition("-")[0] in own
            if not message and is_own and _is_unknown(command, word, present):
                message = f"the option {word} is nowhere in the code"
            if message:
                yield command.line.finding(message, "command")


def _refused(command: Command, word: str, present: Present) -> str:
    """Look for a message with which the program now turns an option or a subcommand away."""
    before = dict(zip(command.words[1:], command.words, strict=False))
    phrase = word if word.startswith("--") else f"{before.get(word)} {word}"
    refusal = re.compile(re.escape(phrase) + _REFUSAL)
    for hit in present.code.find(phrase):
        if (
            refusal.search(hit.text)
            and not is_test(hit.path)
            and claims.outdated(command.sighting, held_then=True)
        ):
            return f"{hit.path} says that {phrase} is no longer supported"
    return ""


def _is_unknown(command: Command, word: str, present: Present) -> bool:
    """Return whether the code has no trace of an option, which its parser does not add by itself."""
    is_handed_on = "--" in command.words or command.words[0].endswith(".sh") or command.line.page.is_skill
    if not word.startswith("--") or is_handed_on or re.search(r"help|version|completion|option|flag", word):
        return False
    spellings = _spellings(word.removeprefix("--").removeprefix("no-"))
    is_known = any(map(present.code.has, spellings)) or any(map(present.code.mentions, spellings))
    return not is_known and claims.is_about_here(command.sighting)


def _spellings(name: str) -> list[str]:
    first, *rest = re.split("[-:]+", name)
    camel = first + "".join(map(str.capitalize, rest))
    return list(dict.fromkeys((name, "_".join((first, *rest)), camel, camel[:1].upper() + camel[1:])))


def _gone(command: Command, word: str, script: str, present: Present, history: History) -> str:
    if not (hits := _lost(word, script, present, history)):
        return ""
    commit = history.written_at(command.line.page.path, command.line.number)
    if not claims.outdated(command.sighting, held_then=any(history.held(commit, each) for each in hits)):
        return ""
    return (
        f"the {'option' if word.startswith('-') else 'subcommand'} {word} is gone (it was in {hits[0].path})"
    )


def _split(text: str, own: set[str], present: Present) -> tuple[str, list[str]]:
    """Return the script, if one is run by its path, and the arguments. Another's program gives neither."""
    if through := _THROUGH_A_TOOL.match(text):
        return "", text[through.end() :].split()
    program, *arguments = _LAUNCHER.sub("", text, count=1).split() or [""]
    if program.removeprefix("./") in present.files:
        return program.removeprefix("./"), arguments
    return "", arguments if re.split(r"[.@]", program.rpartition("/")[2])[0] in own else []


def _lost(word: str, script: str, present: Present, history: History) -> list[Hit]:
    """Return the lines that declared a subcommand or option, if nothing declares it now."""
    name = word.removeprefix("--").removeprefix("no-")
    if not script:
        return [] if _is_offered(word, name, present) else list(_declarations(word, name, history.lost))
    text = present.code.text(script)
    # A script with no parser of its own may hand its arguments to other code.
    is_handed_on = not re.search(r"add_argument|\bcase .* in\b|\.option\(", text) and present.code.has(name)
    if is_handed_on or any(each in text for each in _spellings(name)):
        return []
    return [hit for hit in _declarations(word, name, history.lost) if hit.path == script]


def _is_offered(word: str, name: str, present: Present) -> bool:
    is_option, plain = word.startswith("--"), re.escape(name)
    # Many parsers make an option of any field, wherever that is.
    if is_option and "-" in name and any(map(present.code.has, _spellings(name)[1:3])):
        return True
    given = re.compile(rf"""["'`]{plain}["'`]|--{plain}(?![\w-])|^\s*(?:pub )?{plain}:""")
    hits = (hit for hit in present.code.find(name) if given.search(hit.text))
    if any(is_option or (_COMMAND_FILE.search(hit.path) and not is_test(hit.path)) for hit in hits):
        return True
    return any(_declarations(word, name, present.code))


def _declarations(word: str, name: str, corpus: Corpus) -> Iterator[Hit]:
    spellings = _spellings(name)
    typed, in_code = f"(?:no-)?{re.escape(name)}", f"(?:{'|'.join(spellings)})"
    patterns = (_OPTION, _FIELD) if word.startswith("--") else (_SUBCOMMAND, _IN_A_COMMAND_FILE)
    declared, implied = (
        re.compile(each.replace("NAME", typed).replace("CODE", in_code)) for each in patterns
    )
    for hit in (hit for each in spellings for hit in corpus.find(each) if not is_test(hit.path)):
        if declared.search(hit.text) or (_COMMAND_FILE.search(hit.path) and implied.search(hit.text)):
            yield hit


def _own_programs(present: Present) -> set[str]:
    found = set()
    for path in (each for each in present.files if each.count("/") < 4 and not is_test(each)):
        name = path.rpartition("/")[2]
        if name == "package.json" and '"bin"' in (text := present.code.text(path)):
            found |= {*table(path, text, "bin"), str(table(path, text).get("name")).rpartition("/")[2]}
        elif name in ("pyproject.toml", "Cargo.toml"):
            found |= RUNNERS["crate" if name == "Cargo.toml" else "entry"].read(path, present.code.text(path))
        elif name == "go.mod":
            found |= set(re.findall(r"(?m)^module \S*?([\w-]+)(?:/v\d+)?$", present.code.text(path)))
        elif name in ("main.go", "__main__.py"):
            found.add(parent(path).rpartition("/")[2])
    return found - {""}
