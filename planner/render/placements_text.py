"""Placements' decisions as text for a terminal."""

from planner.engine.fleet.results import Impact, PlacementResult, Requeued
from planner.engine.wording import counted, listed
from planner.render.text import table


def names_cell(names: list[str]) -> str:
    return listed(names, 5) or "-"


def placements_text(placements: list[PlacementResult], impact: Impact | None, explain: bool = False) -> str:
    """A drafted Placement that is not satisfied gets its funnel; with `explain`, all do, and their scores too."""
    rows = [
        (each.key, each.state, names_cell(each.clusters), names_cell(each.gained), names_cell(each.lost))
        for each in placements
    ]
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
        route = each.through[0]
        more = len(each.through) - 1
        through = f"{route}{f' (and {more} more)' if more else ''}"
        moves = " ".join([*(f"+{name}" for name in each.gained), *(f"-{name}" for name in each.lost)])
        return f"{each.namespace}/{each.name}", str(impact.changes[route.change]), through, moves or "nothing"

    reached = impact.drafted + impact.requeued
    blocks = [table(["re-queued", "by", "through", "moves"], map(row, reached))] if reached else []
    notes = [f"{each.namespace}/{each.name}: {each.note}" for each in reached if each.note]
    notes += [
        f"{each.namespace}/{each.name} is not re-queued, but would gain {names_cell(each.gained)} and lose "
        f"{names_cell(each.lost)} when next decided: {each.why}."
        for each in impact.latent
    ]
    if impact.untouched:
        notes.append(f"Not re-queued: {counted(impact.untouched, 'placement')}.")
    return [*blocks, "\n".join(notes)] if notes else blocks


def _funnel(placement: PlacementResult) -> str:
    lines = [placement.summary]
    for stage in placement.funnel:
        lines.append(f"{stage.remaining:>6}  {stage.title}")
        lines += [f"          {names_cell(drop.clusters)}: {drop.reason}" for drop in stage.dropped]
    return "\n".join(lines)


def _scores(placement: PlacementResult) -> str:
    columns = placement.prioritizers
    chosen = set(placement.clusters)
    header = ["cluster", "chosen", "total", *(f"{column.name} x{column.weight}" for column in columns)]
    rows = (
        (name, "yes" if name in chosen else "no", total, *(column.scores.get(name, 0) for column in columns))
        for name, total in placement.scores.items()
    )
    return table(header, rows)
