"""Writes out the chosen statements under the blocks round them, as the tokens to take a digest of."""

from stilltrue.citations import words
from stilltrue.citations.anchors import Ground
from stilltrue.citations.evidence.statements import Statement
from stilltrue.citations.parsing.stream import END_ITEM, ITEM, MARKERS, own_name

_MESSAGES = frozenset(words.stems("message text wording"))


def _is_plain_exit(statement: Statement) -> bool:
    """Return whether an exit has no condition of its own. What it returns or says is another matter."""
    first = statement.tokens[0]
    is_inner = statement.inner_exit not in ("", "?", first)
    return not is_inner and {"assert", "ensure", "if", "unless"}.isdisjoint(statement.tokens)


class Writer:
    def __init__(self, unit: Statement, ground: Ground, kept: set[Statement], exits: set[Statement]) -> None:
        self._unit, self._ground = unit, ground
        self._kept, self._exits = kept, exits
        self._outside = {each for each in unit.ancestors() if each.symbol or not each.parent}
        self._shown = {block for each in kept | exits for block in (each, *each.ancestors())}

    def tokens(self) -> list[str]:
        return [token for each in self._shown if not each.parent for token in self._write(each)]

    def _write(self, statement: Statement) -> list[str]:
        inside = {each: self._write(each) for each in statement.children if each in self._shown}
        ordered = iter(_in_order(inside))
        if self._is_only_a_place(statement):
            return [token for tokens in ordered for token in tokens]
        if statement in self._exits and not inside and _is_plain_exit(statement):
            return [ITEM, statement.inner_exit or statement.tokens[0], END_ITEM]
        pieces = statement.pieces
        if inside and statement not in self._kept and statement.tokens[:1] in (["if"], ["unless"]):
            # The branches after the last chosen one have no say in whether it runs.
            pieces = pieces[: max(map(pieces.index, inside)) + 1]
        name = own_name(statement.symbol.name) if statement is self._unit and statement.symbol else None
        tokens = [ITEM]
        for piece in pieces:
            if isinstance(piece, Statement):
                tokens += next(ordered) if piece in inside else ()
            elif piece in MARKERS:
                if not statement.is_definition:
                    tokens.append(piece)
            elif piece != name and not (" " in piece and self._is_aside(statement, piece)):
                tokens.append(piece)
        return [*tokens, *(statement.types if self._ground.typed else ()), END_ITEM]

    def _is_aside(self, statement: Statement, token: str) -> bool:
        """Return whether a token is the wording of a message that the sentence is not about."""
        if token.count(" ") < 2 or not token.startswith('"') or not statement.is_message:
            return False
        terms = self._ground.terms
        found = words.shared(words.words_of([token]), terms)
        return (
            bool(terms)
            and len(found) < 2
            and not any(map(words.is_exact, found))
            and not _MESSAGES & {*terms}
        )

    def _is_only_a_place(self, statement: Statement) -> bool:
        """Return whether a statement says only where the chosen code is, so that a move keeps the digest."""
        if statement in self._outside or not statement.parent:
            return True
        if not statement.symbol or not statement.is_definition or statement in self._kept:
            return False
        return self._ground.role == "field" or (
            statement is self._unit and statement.symbol.role != "function"
        )


def _in_order(written: dict[Statement, list[str]]) -> list[list[str]]:
    """Return the tokens of some statements, with the definitions sorted, since their order says nothing."""
    definitions = iter(sorted(tokens for each, tokens in written.items() if each.is_definition))
    return [next(definitions) if each.is_definition else tokens for each, tokens in written.items()]
