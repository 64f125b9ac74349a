"""The one verdict on a simulation, whichever question ran it."""

from typing import Literal

from planner.engine.events import EvictionRefused, Interrupted, Notice, Rolled
from planner.engine.outcome import Outcome
from planner.engine.results import PodResult
from planner.engine.scheduler.queue import Entry
from planner.engine.simulation.state import Simulation

Verdict = Literal["fits", "does-not-fit", "unknown"]
_BEST_FIRST = ("fits", "unknown", "does-not-fit")


def worst(*verdicts: Verdict) -> Verdict:
    return max(verdicts, key=_BEST_FIRST.index, default="fits")


def verdict_of(outcomes: list[Outcome] | list[PodResult]) -> Verdict:
    statuses = {"stuck" if outcome.stuck else outcome.status for outcome in outcomes} - {"scheduled"}
    if not statuses:
        return "fits"
    return "unknown" if statuses == {"unknown"} else "does-not-fit"


def at_stake(sim: Simulation, outcomes: list[Outcome]) -> list[Outcome]:
    """Those that the draft asks for or displaces. The victims of drafted pods count only with `strict`."""
    blamed = ("displaced", "draft") if sim.options.strict else ("displaced",)
    drafted = {(ref.namespace, ref.title) for ref in sim.drafted}

    def counts(entry: Entry) -> bool:
        if entry.preempted_by:
            return entry.blames in blamed
        return entry.origin != "pending" or (entry.pod.namespace, entry.workload) in drafted

    return [outcome for outcome in outcomes if counts(outcome.entry)]


def judge(sim: Simulation, asked: list[Outcome]) -> Verdict:
    """`asked` are the outcomes that are at stake."""
    verdict = verdict_of(asked)
    interrupted = sim.options.strict and any(event.entry.blames != "pending" for event in sim.happened(Interrupted))
    # A drain that stalls on pods which cannot be judged cannot be judged itself.
    blocked = any(verdict != "unknown" or refusal.code != "stalled" for refusal in sim.happened(EvictionRefused))
    if interrupted or blocked or not_created(sim):
        return "does-not-fit"
    # A rollout that waits for a pod has that pod's verdict. This is one that cannot get rid of its old pods.
    tallies = {event.workload: event.tally for event in sim.happened(Rolled) if event.workload in sim.drafted}
    if verdict == "fits" and any(
        not t.complete and (t.old or t.updated + t.starting < t.wanted) for t in tallies.values()
    ):
        return "does-not-fit"
    return worst(verdict, "unknown") if undetermined(sim) else verdict


def not_created(sim: Simulation) -> list[str]:
    """The objects that a ResourceQuota refuses, of those that the draft has or needs."""
    return [each.subject for each in sim.happened(Notice) if each.code == "not-created"]


def undetermined(sim: Simulation) -> list[str]:
    """The drafted objects of which we cannot tell what pods they make, or what those need."""
    return [each.subject for each in sim.happened(Notice) if each.code == "undetermined"]
