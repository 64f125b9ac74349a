"""Fleet answers as text for a terminal."""

from typing import TYPE_CHECKING

from planner.cli.common import table
from planner.engine.fleet.results import Impact, PlacementResult, Requeued
from planner.engine.wording import counted, listed

if TYPE_CHECKING:
    from planner.engine.fleet.overview import Overview
    from planner.questions.fleet_fit import PlacementFit


def _cell(names: list[str]) -> str:
    return listed(names, 5) or "-"


def placements_text(placements: list[PlacementResult], impact: Impact | None, explain: bool = False) -> str:
    """A drafted Placement that is not satisfied gets its funnel; with `explain`, all do, and their scores too."""
    rows = [(each.key, each.state, _cell(each.clusters), _cell(each.gained), _cell(each.lost)) for each in placements]
    blocks = [table(["placement", "state", "clusters", "gained", "lost"], rows)] if rows else []
    if impact:
        blocks += _impact(impact)
    for placement in placements:
        if explain or (placement.drafted and placement.state != "satisfied"):
            blocks.append(_funnel(placement))
        if explain and placement.scores:
            blocks.append(_scores(placement))
    return "\n\n".join(blocks)


def _impact(impact: Impact) -> list[str]:
    def row(each: Requeued) -> tuple[str, ...]:
        route, more = each.through[0], len(each.through) - 1
        through = f"{route}{f' (and {more} more)' if more else ''}"
        moves = " ".join([*(f"+{name}" for name in each.gained), *(f"-{name}" for name in each.lost)])
        return f"{each.namespace}/{each.name}", str(impact.changes[route.change]), through, moves or "nothing"

    reached = impact.drafted + impact.requeued
    blocks = [table(["re-queued", "by", "through", "moves"], map(row, reached))] if reached else []
    notes = [f"{each.namespace}/{each.name}: {each.note}" for each in reached if each.note]
    notes += [
        f"{each.namespace}/{each.name} is not re-queued, but would gain {_cell(each.gained)} and lose "
        f"{_cell(each.lost)} when next decided: {each.why}."
        for each in impact.latent
    ]
    if impact.untouched:
        notes.append(f"Not re-queued: {counted(impact.untouched, 'placement')}.")
    return [*blocks, "\n".join(notes)] if notes else blocks


def _funnel(placement: PlacementResult) -> str:
    lines = [placement.summary]
    for stage in placement.funnel:
        lines.append(f"{stage.remaining:>6}  {stage.title}")
        lines += [f"          {_cell(drop.clusters)}: {drop.reason}" for drop in stage.dropped]
    return "\n".join(lines)


def _scores(placement: PlacementResult) -> str:
    columns, chosen = placement.prioritizers, set(placement.clusters)
    header = ["cluster", "chosen", "total", *(f"{column.name} x{column.weight}" for column in columns)]
    rows = (
        (name, "yes" if name in chosen else "no", total, *(column.scores.get(name, 0) for column in columns))
        for name, total in placement.scores.items()
    )
    return table(header, rows)


def overview_text(fleet: "Overview") -> str:
    sets = [(s.name, len(s.clusters), _cell(s.namespaces), s.fault or s.selector) for s in fleet.sets]
    clusters = [(c.name, c.state, _cell(c.sets), _cell(c.taints), _cell(c.placements)) for c in fleet.clusters]
    placements = [
        (f"{p.namespace}/{p.name}", "all" if p.wanted is None else p.wanted, _cell(p.clusters))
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
