"""Chooses what a run sends, newest first and within its limit, and words the questions. It sends nothing."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby

from stilltrue import hosts
from stilltrue.base import digests
from stilltrue.context.pack import tokens
from stilltrue.git import WorkTree
from stilltrue.headless import runner
from stilltrue.headless.learning import commits, condensing, known, wording
from stilltrue.headless.learning.model import COMMITS, LearnPlan, Piece, Question
from stilltrue.headless.learning.withholding import Withholder
from stilltrue.memory import learned
from stilltrue.memory.tiers import Tiers
from stilltrue.transcripts import finding
from stilltrue.transcripts.folders import OwnFolders
from stilltrue.transcripts.model import Transcript, TranscriptError, Unreadable

SOURCES = (*finding.READERS, COMMITS)
_STEPS = 4
"""A host reads a question again at each of its steps, so the text may be only this part of the limit."""
_QUESTION_TOKENS, _KNOWN_TOKENS = 34_000, 4000
"""Each question repeats the instructions, what is known and the host's own prompt, so few cost less."""
_COMMITS_SHARE = 4
"""Commits teach less than sessions, so they get one part in this many, unless no session is unread."""


def plan(
    tiers: Tiers, host: str, sources: Sequence[str], *, model: str, max_tokens: int, timeout: str
) -> LearnPlan:
    checkout = tiers.workspace.checkout
    own = OwnFolders(checkout)
    withholder = Withholder(checkout, own, tiers.workspace.read_check(host))
    read = set(learned.load(checkout).read)
    text_tokens = max_tokens // _STEPS
    known_tokens = min(_KNOWN_TOKENS, text_tokens // 5)
    overhead = tokens(runner.WHERE + wording.INSTRUCTIONS) + known_tokens
    count = math.ceil(text_tokens / (_QUESTION_TOKENS + overhead))
    room = text_tokens - count * overhead

    fixes = commits.unread(checkout, read) if COMMITS in sources else []
    present = set(WorkTree(checkout).paths()) if fixes else set()
    from_commits = _Selection(filter(None, (commits.piece(checkout, c, present, withholder) for c in fixes)))
    room -= from_commits.take(room // _COMMITS_SHARE)
    sessions = _Sessions(own, [name for name in finding.READERS if name in sources], read, withholder)
    from_sessions = _Selection(sessions.pieces())
    if not from_sessions.take(room):
        from_commits.take(room)

    pieces = [*_in_order(from_sessions.taken), *from_commits.taken]
    said = known.collect(tiers, host, withholder) if pieces else []
    questions = []
    for batch in _batches(pieces):
        records = wording.material(batch)
        text = wording.question(known.listed(said, records, known_tokens, withholder), records)
        questions.append(Question(runner.whole_prompt(text), batch))
    names = {piece.name: piece.source for piece in from_sessions.taken}
    commits_left = len(fixes) - len(from_commits.taken) if from_commits.has_more else 0
    return LearnPlan(
        host=host,
        provider=hosts.get(host).provider,
        model=model,
        sessions=dict(Counter(names.values())),
        commits=len(from_commits.taken),
        since=min((piece.date for piece in pieces), default=""),
        until=max((piece.date for piece in pieces), default=""),
        tokens=sum(tokens(question.text) for question in questions),
        max_tokens=max_tokens,
        timeout=timeout,
        left=sessions.left + commits_left,
        unreadable=tuple(sessions.unreadable),
        questions=tuple(questions),
        transcripts=sessions.marks,
    )


def mark_of(transcript: Transcript) -> str:
    """Return a digest of a transcript's file as it is now, which spares later runs from reading it."""
    return digests.of_parts(transcript.path, transcript.size, transcript.modified)[:16]


class _Selection:
    """Takes pieces in their order, for as long as they fit."""

    def __init__(self, pieces: Iterator[Piece]) -> None:
        self.taken: list[Piece] = []
        self._pieces = pieces
        self._next = next(pieces, None)

    @property
    def has_more(self) -> bool:
        return self._next is not None

    def take(self, room: int) -> int:
        """Return the tokens that were taken."""
        used = 0
        while self._next and used + _size(self._next) <= room:
            used += _size(self._next)
            self.taken.append(self._next)
            self._next = next(self._pieces, None)
        return used


class _Sessions:
    """Reads each transcript only when its turn comes."""

    def __init__(self, own: OwnFolders, names: list[str], read: set[str], withholder: Withholder) -> None:
        self._own, self._read, self._withholder = own, set(read), withholder
        found = list(finding.find(own, names))
        self._unread = [each for each in found if isinstance(each, Transcript) and mark_of(each) not in read]
        self.unreadable = [each for each in found if isinstance(each, Unreadable)]
        self.left = len(self._unread)
        self.marks: dict[str, tuple[str, ...]] = {}

    def pieces(self) -> Iterator[Piece]:
        """Yield the turns of each session, newest first."""
        offered: set[str] = set()
        for transcript in self._unread:
            entries = finding.read(transcript, self._own)
            try:
                pieces = list(condensing.pieces(transcript, entries, self._read, self._withholder))
            except TranscriptError as error:
                self.unreadable.append(Unreadable(transcript.host, transcript.path, str(error)))
            else:
                # One that shows nothing is never done, since a later version may find more in it.
                if pieces:
                    self.marks[mark_of(transcript)] = tuple(piece.mark for piece in pieces)
                # A fork begins with the turns of the session that it came from.
                yield from (piece for piece in reversed(pieces) if piece.mark not in offered)
                offered.update(piece.mark for piece in pieces)
            self.left -= 1


def _size(piece: Piece) -> int:
    return tokens(wording.material([piece]))


def _in_order(newest_first: Sequence[Piece]) -> list[Piece]:
    """Keep the order of the sessions, and put the turns of each as they happened."""
    return [piece for _, turns in groupby(newest_first, lambda p: p.name) for piece in reversed(list(turns))]


def _batches(pieces: Sequence[Piece]) -> Iterator[tuple[Piece, ...]]:
    """Yield as few batches as will do, of about one size, since each has the same overhead."""
    total = sum(map(_size, pieces))
    count = math.ceil(total / _QUESTION_TOKENS)
    before = accumulate(map(_size, pieces), initial=0)
    for _, batch in groupby(zip(before, pieces, strict=False), lambda pair: pair[0] * count // total):
        yield tuple(piece for _, piece in batch)
