"""Fleet answers as text for a terminal."""

from typing import TYPE_CHECKING

from planner.render.placements_text import names_cell
from planner.render.text import table

if TYPE_CHECKING:
    from planner.engine.fleet.overview import Overview
    from planner.questions.fleet_fit import PlacementFit


def overview_text(fleet: "Overview") -> str:
    sets = [(s.name, len(s.clusters), names_cell(s.namespaces), s.fault or s.selector) for s in fleet.sets]
    clusters = [
        (c.name, c.state, names_cell(c.sets), names_cell(c.taints), names_cell(c.placements)) for c in fleet.clusters
    ]
    placements = [
        (f"{p.namespace}/{p.name}", "all" if p.wanted is None else p.wanted, names_cell(p.clusters))
        for p in fleet.placements
    ]
    tables = (
        (["set", "clusters", "bound to", "selects"], sets),
        (["cluster", "state", "sets", "taints", "chosen by"], clusters),
        (["placement", "wants", "decisions"], placements),
    )
    return "\n\n".join(table(header, rows) for header, rows in tables if rows)


def fits_text(fits: "list[PlacementFit]") -> str:
    blocks = []
    for each in fits:
        rows = [
            (row.cluster, "-" if row.score is None else row.score, row.text, row.fit.reason) for row in each.candidates
        ]
        blocks.append(f"{each.namespace}/{each.name}: {each.summary}")
        if rows:
            blocks.append(table(["cluster", "score", "fit", "why"], rows))
    return "\n\n".join(blocks)
