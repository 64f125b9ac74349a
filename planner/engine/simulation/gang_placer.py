"""Place a gang: enough of its pods, inside one domain if it asks for that, or none of them."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from planner.engine.cluster.nodes import Mask
from planner.engine.outcome import Outcome
from planner.engine.results import Explanation
from planner.engine.scheduler.framework import Stop
from planner.engine.scheduler.gangs import Gang
from planner.engine.scheduler.queue import Entry
from planner.engine.simulation.placer import Placer
from planner.engine.wording import counted


def place_gang(
    placer: Placer, gang: Gang, entries: list[Entry], running_on: list[int], tick: Callable[[], None] = lambda: None
) -> list[Outcome]:
    """`running_on` has the row of each member that already runs. `tick` is called between trials."""
    needed = len(entries) if gang.min_count is None else gang.min_count - len(running_on)
    if len(entries) < needed:
        message = f"{gang.name} has {counted(len(entries) + len(running_on), 'pod')}, and waits for {gang.min_count}"
        return [placer.stopped(Outcome(entry, "gated", message)) for entry in entries]
    allowed, preempt, place = None, True, ""
    if gang.within and not placer.cluster.nodes.domains(gang.within)[1]:
        cause = f"find no node with the label {gang.within}"
        nowhere = Explanation(f"{gang.name} must stay within one {gang.within}, and no node has that label.", cause)
        return [Outcome(entry, "unschedulable", nowhere.summary, explanation=nowhere) for entry in entries]
    if gang.within:
        allowed, preempt, value = _best_domain(placer, gang.within, entries, needed, running_on, tick)
        place = f" in {gang.within}={value}, the best domain" if value else f" on nodes labelled {gang.within}"
    mark, outcomes = placer.world.journal.mark(), []
    for entry in entries:
        tick()
        outcomes.append(placer.place(entry, allowed, preempt))
    # A kubelet's refusal comes after the gang is bound, so it does not take the others back.
    bound = sum(outcome.node is not None for outcome in outcomes)
    if bound >= needed:
        return outcomes
    placer.world.journal.rollback(mark)
    failed = [outcome for outcome in outcomes if outcome.node is None]
    unsure = sum(outcome.status == "unknown" for outcome in failed)
    message = f"{gang.name} needs {needed:,} pods placed together, and only {bound:,} fit{place}"
    held_back = Explanation(f"{message}. These would fit, but wait for the rest.", "wait for the rest of their gang")
    refusers = list(dict.fromkeys(plugin for outcome in failed for plugin in outcome.refusers))
    return [
        outcome
        if outcome.node is None
        else Outcome(
            outcome.entry,
            "unknown" if bound + unsure >= needed else "unschedulable",
            message,
            nodes=outcome.nodes,
            refusers=refusers,
            explanation=held_back,
        )
        for outcome in outcomes
    ]


def _best_domain(
    placer: Placer, key: str, entries: list[Entry], needed: int, running_on: list[int], tick: Callable[[], None]
) -> tuple[Mask, bool, str]:
    """The nodes of the domain that takes the most pods, whether it takes preemption, and its label value."""
    codes, values = placer.cluster.nodes.domains(key)
    room = placer.cluster.present
    with suppress(Stop):
        room = placer.scheduler.filter(entries[0].pod).feasible
    open_nodes = np.bincount(codes[room & (codes >= 0)], minlength=len(values)).tolist()
    present = np.unique(codes[running_on] if running_on else codes[placer.cluster.present]).tolist()
    # The tightest domain that will do is taken, which leaves the roomy ones for larger jobs.
    order = sorted((code for code in present if code >= 0), key=lambda code: (open_nodes[code], values[code]))
    if not order:
        return codes >= 0 if not running_on else placer.cluster.nodes.none(), False, ""
    best, explaining = (-1, order[-1], False), placer.explaining
    placer.explaining = False
    passes = (False, True) if placer.preemption.has_lower(entries[0].pod) else (False,)
    for preempt in passes:
        for code in order:
            tick()
            placed = _trial(placer, entries, codes == code, preempt, len(entries) - needed)
            best = max(best, (placed, code, preempt), key=lambda trial: trial[0])
            if placed == len(entries):
                break
        if best[0] >= needed:
            break
    placer.explaining = explaining
    return codes == best[1], best[2], values[best[1]]


def _trial(placer: Placer, entries: list[Entry], allowed: Mask, preempt: bool, may_fail: int) -> int:
    placed = failed = 0
    with placer.world.journal.fork():
        for entry in entries:
            if placer.place(entry, allowed, preempt).placed:
                placed += 1
            elif (failed := failed + 1) > may_fail:
                break
    return placed
