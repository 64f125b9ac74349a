"""What drains, losses and upgrades did, read from a simulation's events."""

from collections import defaultdict

from msgspec import UNSET, UnsetType

from planner.engine.cluster.owners import Ref
from planner.engine.events import EvictionRefused, Interrupted, Lost, Postponed, RefusalCode, Wave
from planner.engine.outcome import Outcome
from planner.engine.results import BlockedEviction, Explanation, InterruptedJob, Upgrade, UpgradeWave
from planner.engine.simulation.state import Simulation
from planner.engine.wording import counted, sentence

_PODS_NAMED = 10
_NO_RETURN = {
    "bare": "it has no controller, so nothing makes it again",
    "job-failed": "its Job is out of retries, so it fails and makes no pod again",
    "never-restarts": "its job's restartPolicy is Never, so the job fails with it",
    "machine-ends": "its virtual machine does not migrate, and nothing starts it again",
    "step-fails": "it is one step of a workflow, which fails unless the workflow itself retries it",
    "driver": "it is a Spark driver, and its application ends with it",
}
_REFUSALS: dict[RefusalCode, str] = {
    "no-disruption": "It allows no disruption, so {pods} cannot be evicted.",
    "stalled": "It needs {needed:,} healthy and has {healthy:,}. The pods evicted so far do not come back, so the "
    "drain stalls with {pods} left.",
    "unready": "It needs {needed:,} healthy and has {healthy:,}, so not even a pod that is not Ready may be evicted. "
    "unhealthyPodEvictionPolicy: AlwaysAllow would let such a pod go.",
    "two-budgets": "Another budget covers the same pods, and the API server refuses to evict a pod that two cover.",
    "uncountable": "It needs the scale of its pods' controllers, and they have none, so it allows no disruption.",
    "cannot-migrate": "The virtual machine must migrate live and cannot, so KubeVirt refuses its eviction.",
    "no-target": "The virtual machine keeps its pod until it has migrated, and there is no room for a second one.",
    "pinned": "Its template names the node, so {pods} would be made there again, and the node is never empty.",
}


def unreplaced(sim: Simulation) -> list[Outcome]:
    """An outcome for each pod that is wanted or was taken away, and that no controller has made."""
    outcomes = []
    explanations = dict[str, Explanation]()
    for event in sim.events:
        if isinstance(event, Postponed):
            outcome = Outcome(event.entry, "gated", f"its StatefulSet makes it only when {event.waits_for} is Ready")
            cause = "wait for an earlier pod of their StatefulSet"
        elif isinstance(event, Lost):
            outcome = Outcome(event.entry, "lost", _NO_RETURN[event.code])
            cause = "would be lost"
        else:
            continue
        outcome.explanation = explanations.setdefault(outcome.message, Explanation(sentence(outcome.message), cause))
        outcomes.append(outcome)
    return outcomes


def blocked_evictions(refusals: list[EvictionRefused]) -> list[BlockedEviction]:
    groups: defaultdict[Ref, dict[str, EvictionRefused]] = defaultdict(dict)
    for refusal in refusals:
        groups[refusal.by][refusal.pod.full_name] = refusal
    found = []
    for by, refused in groups.items():
        first = next(iter(refused.values()))
        message = _REFUSALS[first.code].format(pods=counted(len(refused), "pod"), **first._asdict())
        found.append(BlockedEviction(f"{by.namespace}/{by.name}", 0, list(refused), message, by.kind))
    return found


def interrupted_jobs(sim: Simulation) -> list[InterruptedJob]:
    """Not those that a pod which was pending already preempts."""
    lost = {event.entry.pod.key for event in sim.happened(Lost)}
    found: dict[Ref, InterruptedJob] = {}
    for job, entry in sim.happened(Interrupted):
        if entry.blames != "pending":
            new = InterruptedJob(job.namespace, job.name, job.kind, entry.pod.name, entry.previous_node, fails=False)
            found.setdefault(job, new).fails |= entry.pod.key in lost
    return list(found.values())


def upgrade_of(sim: Simulation) -> Upgrade | UnsetType:
    if not (waves := sim.happened(Wave)):
        return UNSET
    upgraded = [name for wave in waves for name in wave.nodes if name not in wave.blocked]
    blocked_at = next((name for wave in waves for name in wave.blocked), None)
    upgrade = Upgrade("blocked" if blocked_at else "complete", upgraded, blocked_at)
    for blocked in blocked_evictions(
        [refusal for refusal in sim.happened(EvictionRefused) if refusal.node == blocked_at]
    )[:1]:
        upgrade.why = f"{blocked.kind} {blocked.budget}: {blocked.message}"
    for wave in waves:
        pods = [pod.full_name for pod in wave.evicted[:_PODS_NAMED]]
        jobs = [f"{job.namespace}/{job.name}" for job in wave.interrupted]
        upgrade.waves.append(
            UpgradeWave(wave.nodes, wave.added, len(wave.evicted), pods, wave.pending, wave.blocked, jobs)
        )
    return upgrade
