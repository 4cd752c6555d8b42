"""Defines what the command line and the tools say about a series."""

from stilltrue.base.words import plural
from stilltrue.work.series.model import ImportedPoints, Trend


def trend(found: Trend) -> str:
    lines = [f"{found.name}: {found.newest.value:.10g} at {found.newest.at}"]
    for label, (mean, count, change, direction) in found.windows.items():
        course = "too few to show a direction" if change is None else f"{direction} ({change:+.4g})"
        lines.append(f"{label:>5}  mean {mean:.7g} of {plural(count, 'point')}, {course}")
    return "\n".join(lines) + "\n"


def imported(result: ImportedPoints) -> str:
    skipped = result.skipped_lines
    lines = ", ".join(map(str, skipped[:10])) + (f" and {len(skipped) - 10} more" if skipped[10:] else "")
    parts = (
        f"Added {plural(result.added, 'point')}.",
        result.present and f"{result.present} already there.",
        result.rotated and f"Left out {result.rotated} from before the last rotation.",
        skipped and f"No point on {'lines' if len(skipped) > 1 else 'line'} {lines}.",
    )
    return " ".join(str(part) for part in parts if part)
