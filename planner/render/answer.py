"""Turn outcomes into the answer that users see, with its warnings and assumptions."""

from collections import Counter

from planner.engine.cluster.owners import stays_with_node
from planner.engine.events import Ended, EvictionRefused, NodeAdded, Notice
from planner.engine.outcome import Outcome
from planner.engine.results import Answer, ClaimResult, Explanation, PodResult
from planner.engine.simulation.state import Simulation
from planner.engine.wording import counted, listed
from planner.kube import versions
from planner.kube.kinds import dig, name_of
from planner.kube.kinds.kueue import QUEUE_LABEL
from planner.kube.pods import Pod, PodShape
from planner.kube.requests import is_extended
from planner.render.disruptions import blocked_evictions, interrupted_jobs, upgrade_of
from planner.render.notices import assumptions_in, warnings_in
from planner.render.rollouts import rollouts_of

_MOST_WARNINGS = 200
# Below this many nodes the real scheduler scores them all.
_SAMPLES_FROM = 100


def build_answer(sim: Simulation, outcomes: list[Outcome], claims: list[Outcome]) -> Answer:
    answer = Answer(summary="", verdict="fits", kube_version=versions.show(sim.cluster.version))
    drafted = {(ref.namespace, ref.title) for ref in sim.drafted}
    numbers: dict[int, int] = {}
    plugin_resources: dict[PodShape, dict[str, int]] = {}

    def number(explanation: Explanation | None, pod: Pod) -> int | None:
        if explanation is None:
            return None
        if id(explanation) in numbers:
            explanation.pods += 1
        else:
            numbers[id(explanation)] = len(answer.explanations)
            explanation.pods = 1
            explanation.example = explanation.example or pod.full_name
            answer.explanations.append(explanation)
        return numbers[id(explanation)]

    for outcome in outcomes:
        entry, pod = outcome.entry, outcome.entry.pod
        if pod.shape not in plugin_resources:
            plugin_resources[pod.shape] = {name: n for name, n in pod.shape.requests.items() if n and is_extended(name)}
        answer.pods.append(
            PodResult(
                namespace=pod.namespace,
                name=pod.name,
                status=outcome.status,
                node=outcome.node,
                message=outcome.message,
                devices=outcome.devices,
                preempted=[victim.full_name for victim, _ in outcome.victims] if outcome.victims else [],
                origin="draft"
                if (pod.namespace, entry.workload) in drafted and entry.origin == "pending"
                else entry.origin,
                workload=entry.workload,
                previous_node=entry.previous_node,
                preempted_by=entry.preempted_by,
                ties=outcome.ties,
                resources=plugin_resources[pod.shape],
                requests=pod.shape.requests if outcome.node else {},
                admission=outcome.admission,
                stuck=outcome.stuck,
                warnings=_warnings_about(outcome),
                nodes=outcome.nodes,
                explanation=number(outcome.explanation, pod),
            )
        )
    for tried in claims:
        pod = tried.entry.pod
        facts = (tried.status, tried.node, tried.message, tried.devices, number(tried.explanation, pod))
        answer.claims.append(ClaimResult(pod.namespace, pod.claims[0].claim, *facts))
    answer.counts = dict(Counter(outcome.status for outcome in outcomes))
    answer.removed = sorted({event.pod.full_name for event in sim.happened(Ended)})
    answer.added_nodes = {event.name: event.like for event in sim.happened(NodeAdded)}
    answer.node_states = _node_states(sim, answer.added_nodes)
    serving = (sim.cluster.present & ~sim.cluster.cordoned).nonzero()[0].tolist()
    answer.empty_nodes = sum(all(map(stays_with_node, reversed(sim.cluster.pods_on[row].values()))) for row in serving)
    answer.blocked_evictions = blocked_evictions(sim.happened(EvictionRefused))
    answer.upgrade = upgrade_of(sim)
    answer.interrupted, answer.rollouts = interrupted_jobs(sim), rollouts_of(sim, answer)
    return answer


def _node_states(sim: Simulation, added: dict[str, str]) -> dict[str, str]:
    cluster, snapshot = sim.cluster, sim.world.snapshot
    before = cluster.memo(
        _node_states, lambda: {name_of(node) for node in snapshot.of("Node") if dig(node, "spec", "unschedulable")}
    )
    cordoned = set(cluster.nodes.names_in(cluster.cordoned))
    absent = cluster.nodes.names_in(~cluster.present)
    states = dict.fromkeys(cordoned - before, "cordoned") | dict.fromkeys(before - cordoned, "ready")
    states |= {name: "removed" for name in absent if name in added or snapshot.get("Node", name)}
    return dict(sorted(states.items()))


def _warnings_about(outcome: Outcome) -> list[str]:
    found = warnings_in(outcome.notices) + outcome.warnings if outcome.notices else outcome.warnings
    return found + outcome.admission.warnings if outcome.admission else found


def _warnings_about_all(sim: Simulation, outcomes: list[Outcome]) -> list[str]:
    """Like warnings about many pods, or about their nodes, are one."""
    notices = [notice for outcome in outcomes for notice in outcome.notices]
    texts = dict.fromkeys(text for outcome in outcomes for text in outcome.warnings)
    of_kubelets = [(outcome.node, outcome.admission.warnings) for outcome in outcomes if outcome.admission]
    texts.update((text, None) for _, warnings in of_kubelets for text in warnings)
    for node in sorted({node for node, warnings in of_kubelets if node and warnings}):
        state = sim.world.kubelets.state(sim.cluster.nodes.row_of[node])
        doubts = state.doubts if state else {}
        notices += [Notice(code, node, text) for text, code in doubts.items() if text in texts]
    worded = {notice.detail for notice in notices}
    return [*warnings_in(notices), *(text for text in texts if text not in worded)]


def warnings_of(sim: Simulation, outcomes: list[Outcome]) -> list[str]:
    found = warnings_in(sim.happened(Notice))
    found += sorted({*sim.queue.warnings, *(text for placer in sim.placers for text in placer.scheduler.warnings)})
    found += sim.world.devices.warnings
    if hidden := sim.objects.info.forbidden(*sim.objects.info.kinds):
        found.append(f"The import could not list {listed(hidden, 6)}.")
    found += _warnings_about_all(sim, outcomes)
    foreign: Counter[str] = Counter()
    for outcome in outcomes:
        pod = outcome.entry.pod
        if outcome.status == "unknown" and not sim.placer.scheduler.profile_of(pod):
            foreign[pod.shape.spec["schedulerName"]] += 1
        elif outcome.entry.origin == "pending" and not sim.gate.queueing and (queue := pod.labels.get(QUEUE_LABEL)):
            found.append(f"Pending pods name the Kueue queue {queue}, and the snapshot holds no queues.")
    for name, count in foreign.items():
        found.append(f"Stowplan does not model the scheduler {name}, which {counted(count, 'pod')} would go to.")
    found = list(dict.fromkeys(found))
    if len(found) > _MOST_WARNINGS:
        found[_MOST_WARNINGS:] = [f"There are {len(found) - _MOST_WARNINGS:,} more warnings."]
    return found


def assumptions_of(sim: Simulation, outcomes: list[Outcome]) -> list[str]:
    placed = [outcome for outcome in outcomes if outcome.placed]
    found = assumptions_in(sim.happened(Notice))
    if tied := sum(outcome.ties > 0 for outcome in placed):
        found.append(
            f"For {counted(tied, 'pod')}, other nodes scored the same. Stowplan takes the lowest name, "
            "where the real scheduler picks at random."
        )
    if placed and sim.cluster.present.sum() >= _SAMPLES_FROM:
        found.append("Every node was scored. In a cluster this large the real scheduler scores only a sample.")
    if unchecked := sum(outcome.admission is None for outcome in placed):
        found.append(
            f"NUMA admission was not checked for {counted(unchecked, 'pod')}: the snapshot lacks the node's topology."
        )
    return found
