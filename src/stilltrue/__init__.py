"""stilltrue serves an AI coding agent its memories only while the code still backs them.

Start with `stilltrue.open(path)`. Everything outside `__all__` is private.
"""

TYPE_CHECKING = False  # Type checkers take this for `typing`'s, and it spares that import.
if TYPE_CHECKING:
    from stilltrue.citations.anchors import Citation
    from stilltrue.context.model import Brief, Given, HostUse, NearMiss, Stats, Unused
    from stilltrue.errors import InputError, OutsideError, StilltrueError, StilltrueWarning
    from stilltrue.gate.api import Decided, GateStatus, Request
    from stilltrue.gate.contract_tests import Tried
    from stilltrue.gate.enforce.authorize import ApprovalNeededError, DeniedError
    from stilltrue.gate.idle_rules import IdleRule
    from stilltrue.gate.inventory import Capability, Inventory
    from stilltrue.gate.model import Verdict
    from stilltrue.gate.personal.proposals import ProposedRule
    from stilltrue.gate.state.personal_rules import PersonalRule
    from stilltrue.headless.learning.model import Dropped, Learned, LearnError, LearnPlan, Proposal, Reviewed
    from stilltrue.headless.linting import Linted
    from stilltrue.headless.model import Rechecked, RecheckError
    from stilltrue.instructions.lint.pages import Finding
    from stilltrue.instructions.recheck.edits import Edit
    from stilltrue.instructions.recheck.packets import LinePacket
    from stilltrue.instructions.selection import Instruction
    from stilltrue.memory.model import Clash, Memory, Recalled, Wording
    from stilltrue.memory.results import (
        AuditEntry,
        Change,
        Confirmed,
        Excerpt,
        Imported,
        MemoryStatus,
        NearDuplicateError,
        Packet,
        Settled,
        Similar,
        Skipped,
        Written,
    )
    from stilltrue.repository import Repository, open
    from stilltrue.sessions.model import Session, SessionEvent, SessionJob
    from stilltrue.sharing.model import SetAside, Synced
    from stilltrue.tasks.model import (
        CheckResult,
        Commit,
        Criterion,
        Decision,
        Drift,
        DriftError,
        Exported,
        Logged,
        Question,
        Resumed,
        Signal,
        Step,
        Task,
    )
    from stilltrue.tasks.record import Hop
    from stilltrue.transcripts.model import Unreadable
    from stilltrue.work.cache import Cached
    from stilltrue.work.erasing import Erased
    from stilltrue.work.folders.model import FileNote, FolderStore, FolderTransfer, PartialSaveError
    from stilltrue.work.queues.model import (
        Claim,
        FailedItem,
        LeaseLostError,
        QueueReport,
        QueueRun,
        QueueStatus,
    )
    from stilltrue.work.series.model import ImportedPoints, Point, Trend, Window
    from stilltrue.work.state.events import Checkpoint, StateWrite, VersionConflictError

__all__ = [
    "ApprovalNeededError",
    "AuditEntry",
    "Brief",
    "Cached",
    "Capability",
    "Change",
    "CheckResult",
    "Checkpoint",
    "Citation",
    "Claim",
    "Clash",
    "Commit",
    "Confirmed",
    "Criterion",
    "Decided",
    "Decision",
    "DeniedError",
    "Drift",
    "DriftError",
    "Dropped",
    "Edit",
    "Erased",
    "Excerpt",
    "Exported",
    "FailedItem",
    "FileNote",
    "Finding",
    "FolderStore",
    "FolderTransfer",
    "GateStatus",
    "Given",
    "Hop",
    "HostUse",
    "IdleRule",
    "Imported",
    "ImportedPoints",
    "InputError",
    "Instruction",
    "Inventory",
    "LearnError",
    "LearnPlan",
    "Learned",
    "LeaseLostError",
    "LinePacket",
    "Linted",
    "Logged",
    "Memory",
    "MemoryStatus",
    "NearDuplicateError",
    "NearMiss",
    "OutsideError",
    "Packet",
    "PartialSaveError",
    "PersonalRule",
    "Point",
    "Proposal",
    "ProposedRule",
    "Question",
    "QueueReport",
    "QueueRun",
    "QueueStatus",
    "Recalled",
    "RecheckError",
    "Rechecked",
    "Repository",
    "Request",
    "Resumed",
    "Reviewed",
    "Session",
    "SessionEvent",
    "SessionJob",
    "SetAside",
    "Settled",
    "Signal",
    "Similar",
    "Skipped",
    "StateWrite",
    "Stats",
    "Step",
    "StilltrueError",
    "StilltrueWarning",
    "Synced",
    "Task",
    "Trend",
    "Tried",
    "Unreadable",
    "Unused",
    "Verdict",
    "VersionConflictError",
    "Window",
    "Wording",
    "Written",
    "open",
]

_NAMES_BY_MODULE = {
    "citations.anchors": "Citation",
    "context.model": "Brief Given HostUse NearMiss Stats Unused",
    "errors": "InputError OutsideError StilltrueError StilltrueWarning",
    "gate.api": "Decided GateStatus Request",
    "gate.contract_tests": "Tried",
    "gate.idle_rules": "IdleRule",
    "gate.enforce.authorize": "ApprovalNeededError DeniedError",
    "gate.inventory": "Capability Inventory",
    "gate.model": "Verdict",
    "gate.personal.proposals": "ProposedRule",
    "gate.state.personal_rules": "PersonalRule",
    "headless.learning.model": "Dropped LearnError LearnPlan Learned Proposal Reviewed",
    "headless.linting": "Linted",
    "headless.model": "RecheckError Rechecked",
    "instructions.lint.pages": "Finding",
    "instructions.recheck.edits": "Edit",
    "instructions.recheck.packets": "LinePacket",
    "instructions.selection": "Instruction",
    "memory.model": "Clash Memory Recalled Wording",
    "memory.results": "AuditEntry Change Confirmed Excerpt Imported MemoryStatus NearDuplicateError Packet "
    "Settled Similar Skipped Written",
    "repository": "Repository open",
    "sessions.model": "Session SessionEvent SessionJob",
    "sharing.model": "SetAside Synced",
    "tasks.model": "CheckResult Commit Criterion Decision Drift DriftError Exported Logged Question Resumed "
    "Signal Step Task",
    "tasks.record": "Hop",
    "transcripts.model": "Unreadable",
    "work.cache": "Cached",
    "work.erasing": "Erased",
    "work.folders.model": "FileNote FolderStore FolderTransfer PartialSaveError",
    "work.queues.model": "Claim FailedItem LeaseLostError QueueReport QueueRun QueueStatus",
    "work.series.model": "ImportedPoints Point Trend Window",
    "work.state.events": "Checkpoint StateWrite VersionConflictError",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        # Every command is a fresh process, so importing the package must cost nothing.
        for module, names in _NAMES_BY_MODULE.items():
            if name in names.split():
                from importlib import import_module

                return getattr(import_module(f"stilltrue.{module}"), name)
        raise AttributeError(f"module 'stilltrue' has no attribute '{name}'")

    def __dir__() -> list[str]:
        return __all__
