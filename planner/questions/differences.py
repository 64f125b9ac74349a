"""What differs between two answers, as a table."""

from planner.questions.compare import Comparison, Outcome
from planner.render.text import Table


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


def _place(outcome: Outcome | None) -> str:
    if outcome is None:
        return "absent"
    return outcome.node or "" if outcome.status == "scheduled" else outcome.status
