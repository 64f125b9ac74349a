"""How each drafted rollout went, and what a stuck one waits for."""

from collections import defaultdict

from planner.engine.cluster.owners import Ref
from planner.engine.events import Rolled, Tally
from planner.engine.results import Answer, Frame, PodResult, Rollout
from planner.engine.simulation.state import Simulation
from planner.engine.wording import agreeing, counted
from planner.kube.kinds import dig
from planner.render.verdict import not_created

_MOST_FRAMES = 40


def rollouts_of(sim: Simulation, answer: Answer) -> list[Rollout]:
    """`answer` has the pods and their explanations."""
    tallies: defaultdict[Ref, list[Tally]] = defaultdict(list)
    for workload, tally in sim.happened(Rolled):
        tallies[workload].append(tally)
    waiting = {
        (pod.namespace, pod.workload): pod for pod in reversed(answer.pods) if pod.status != "scheduled" or pod.stuck
    }
    found = []
    for ref in sim.drafted:
        if ref not in tallies:
            continue
        last = tallies[ref][-1]
        rollout = Rollout(ref.namespace, ref.name, ref.kind, "complete", last.wanted, last.updated, last.old)
        rollout.timeline = [Frame(each.updated, each.starting, each.old) for each in _thinned(tallies[ref])]
        if not last.complete:
            rollout.status = "stuck"
            pod = waiting.get((ref.namespace, ref.title))
            rollout.explanation = pod.explanation if pod else None
            rollout.waits_for = _waits_for(sim, answer, ref, pod, last)
        found.append(rollout)
    return found


def _thinned(tallies: list[Tally]) -> list[Tally]:
    if len(tallies) <= _MOST_FRAMES:
        return tallies
    return [tallies[step * (len(tallies) - 1) // (_MOST_FRAMES - 1)] for step in range(_MOST_FRAMES)]


def _waits_for(sim: Simulation, answer: Answer, ref: Ref, pod: PodResult | None, tally: Tally) -> str:
    if dig(ref.find(sim.objects), "spec", "paused") and not pod:
        return "It is paused."
    if not pod and f"a ReplicaSet for {ref.title}" in not_created(sim):
        return "It waits for room for its ReplicaSet in a ResourceQuota."
    if pod and pod.stuck:
        waits = f"It waits for {pod.name}, which would never start: {pod.stuck}."
    elif pod:
        cause = "does not fit" if pod.explanation is None else agreeing(answer.explanations[pod.explanation].cause, 1)
        waits = f"It waits for {pod.name}, which {cause}."
    else:
        unready = (each for owner in sim.families.under(ref) for each in sim.families.of(owner).unready.values())
        name = min((each.name for each in unready), default="a pod")
        waits = f"It waits for {name}, which is not Ready in the snapshot."
    return waits + (f" Until then its strategy keeps {counted(tally.old, 'old pod')}." if tally.old else "")
