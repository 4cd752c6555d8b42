"""Makes and checks citations that a path, or a symbol in a file, is there, whatever it says."""

from stilltrue.citations.anchors import Citation, written
from stilltrue.citations.files import Files
from stilltrue.citations.other_anchors import ExistsAnchor
from stilltrue.citations.target import Target
from stilltrue.errors import InputError


def make(target: Target, files: Files) -> ExistsAnchor:
    if not target.name:
        if not target.path or not files.tree.exists(target.path):
            raise InputError(f"there is no file or folder '{target.path}' in the repository")
        return ExistsAnchor("exists", target.path)
    from stilltrue.citations.code.making import find_symbols

    symbols = find_symbols(files.require(target.path), target.name, overloads=True)
    return ExistsAnchor("exists", target.path, symbols[0].name)


def check(anchor: ExistsAnchor, files: Files) -> Citation:
    path, symbol = anchor.path, anchor.symbol
    found = Citation(written(anchor), "valid", path, symbol=symbol)
    if not symbol and files.tree.exists(path):
        return found
    if symbol and files.tree.blob(path):
        answer = files.cached_answer(path, anchor, lambda each: each.lines_of(symbol) or each.refusal)
        if answer and isinstance(answer, str):
            return found._replace(status="unavailable", note=f"the file is not parsed, because {answer}")
        if answer:
            return found._replace(start=answer[0], end=answer[1])
        return found._replace(status="missing", note=f"{symbol} is no longer in this file")
    if files.tree.unavailable(path):
        return found._replace(status="unavailable", note="it cannot be read in this checkout")
    return found._replace(status="missing", note="the path is gone")
