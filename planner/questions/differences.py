"""What differs between two answers, as a table."""

from planner.questions.compare import Comparison, PodPlace
from planner.render.text import Table

MEASURES = {
    "placed": "Pods placed",
    "unplaced": "Pods not placed",
    "nodes": "Nodes used",
    "most_on_a_node": "Most pods on one node",
    "devices": "Devices taken",
    "preempted": "Pods preempted",
}


def with_totals(found: Comparison, names: tuple[str, str]) -> Table:
    """The differences, and after them each side's totals in rows of the kind Total."""
    header, rows = differences(found, names)
    totals: list[list[object]] = [["Total", "Verdict", "", found.first.verdict, found.second.verdict]]
    for name, label in MEASURES.items():
        first, second = getattr(found.first, name), getattr(found.second, name)
        totals.append(["Total", label, second - first, first, second])
    return header, [*rows, *totals]


def differences(found: Comparison, names: tuple[str, str]) -> Table:
    rows: list[list[object]] = [
        [each.kind, f"{each.namespace}/{each.name}", each.change, _place(each.first), _place(each.second)]
        for each in found.differences
    ]
    rows += [
        ["Placement", f"{each.namespace}/{each.name}", "moved", " ".join(each.first or ()), " ".join(each.second or ())]
        for each in found.placements
    ]
    return ["kind", "name", "change", *names], rows


def _place(outcome: PodPlace | None) -> str:
    if outcome is None:
        return "absent"
    return outcome.node or "" if outcome.status == "scheduled" else outcome.status
