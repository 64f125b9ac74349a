"""The capacity questions' answers as text for a terminal."""

from collections.abc import Iterator

from planner.cli.answer_text import explanation_lines
from planner.cli.common import table
from planner.engine.results import Explanation
from planner.questions.common import Report
from planner.questions.compare import Comparison
from planner.questions.differences import differences
from planner.questions.domains import DomainAnswer
from planner.questions.fit import FitAnswer
from planner.questions.size import SizeAnswer
from planner.questions.waste import WasteAnswer

_MOST_ROWS = 40


def report_text(report: Report) -> str:
    notes = "\n".join(f"Note: {assumption}" for assumption in report.assumptions)
    return "\n\n".join(filter(None, [report.summary, _shortened(*report.table()), *_details(report), notes]))


def _shortened(header: list[str], rows: list[list[object]], whole: str = "csv") -> str:
    more = f"\nAnd {len(rows) - _MOST_ROWS:,} more; -o {whole} lists them all." if rows[_MOST_ROWS:] else ""
    return table(header, rows[:_MOST_ROWS]) + more if rows else ""


def _details(report: Report) -> Iterator[str]:
    match report:
        case FitAnswer():
            yield _shortened(["node", "pods"], [[*item] for item in report.nodes.items()], "json")
            yield _why(report.explanation)
        case DomainAnswer():
            yield _why(report.explanation)
        case SizeAnswer():
            yield f"Simulated with them: {report.confirmation}" if report.add else ""
            yield from map(_why, report.explanations)
        case WasteAnswer():
            moves: list[list[object]] = [[node.node, move.pod, move.to] for node in report.freed for move in node.moves]
            yield _shortened(["to free", "move", "to"], moves)


def _why(found: Explanation | None) -> str:
    return "\n".join(explanation_lines(found, None)) if found else ""


def comparison_text(found: Comparison, names: tuple[str, str]) -> str:
    facts = {
        "pods placed": "placed",
        "not placed": "unplaced",
        "nodes used": "nodes",
        "most on a node": "most_on_a_node",
        "devices taken": "devices",
        "pods preempted": "preempted",
    }
    totals = [[label, getattr(found.first, field), getattr(found.second, field)] for label, field in facts.items()]
    return "\n\n".join(
        filter(None, [found.summary, table(["", *names], totals), _shortened(*differences(found, names))])
    )
