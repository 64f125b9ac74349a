"""The basic question: apply a draft, try every waiting pod, and say what happens."""

from collections import Counter

from planner.engine.fleet.draft import concerns_fleet, is_fleet_object, without_fleet
from planner.engine.planning.evictions import blocked_evictions
from planner.engine.planning.outcome import Outcome
from planner.engine.planning.placer import Placer
from planner.engine.planning.quota import quota_warnings
from planner.engine.planning.results import Answer, ClaimResult, Explanation, Options, PodResult, Progress, no_progress
from planner.engine.planning.run_queue import run_queue
from planner.engine.planning.stage import Stage, check, staged
from planner.engine.planning.summary import drafted, summarize, verdict_of
from planner.engine.planning.wording import counted, listed
from planner.engine.planning.world import World
from planner.engine.scheduler.queue import Entry
from planner.kube import versions
from planner.kube.errors import InputError
from planner.kube.kinds import Obj
from planner.kube.pods import Pod, PodShape
from planner.kube.requests import is_extended

# --explain lists every node for every pod. Past this many pairs the answer would run to gigabytes.
MAX_EXPLAINED_VERDICTS = 2_000_000
_MOST_WARNINGS = 200
# Below this many nodes the real scheduler scores them all.
_SAMPLES_FROM = 100


def simulate(
    world: World, draft: list[Obj], options: Options | None = None, progress: Progress = no_progress
) -> Answer:
    """The world is left as it was."""
    options = options or Options()
    if not concerns_fleet(draft):
        return _simulate_pods(world, draft, options, progress)
    from planner.engine.fleet.simulate import simulate_fleet  # most drafts never need it

    now = versions.parse_time(options.now) if options.now else world.cluster.now
    fleet = simulate_fleet(world.cluster.objects, draft, now)
    answer = Answer(
        summary="", verdict="fits", kube_version=options.kube_version or versions.show(world.cluster.version)
    )
    if without_fleet(draft) and any(is_fleet_object(obj) and obj["kind"] == "Placement" for obj in draft):
        check(draft, world, world.cluster.version)
        answer.assumptions = [
            "The workload is meant for the clusters that the Placement chooses, so it is not tried on the hub."
        ]
    elif without_fleet(draft):
        answer = _simulate_pods(world, draft, options, progress)
    answer.placements, answer.impact, answer.warnings = fleet.placements, fleet.impact, fleet.warnings + answer.warnings
    answer.summary = f"{fleet.summary} {answer.summary}".strip()
    answer.verdict = max(fleet.verdict, verdict_of(drafted(answer)), key=("fits", "unknown", "does-not-fit").index)
    return answer


def _simulate_pods(world: World, draft: list[Obj], options: Options, progress: Progress) -> Answer:
    with staged(world, draft, options) as stage:
        cluster = stage.world.cluster
        if options.explain and len(stage.queue) * cluster.nodes.size > MAX_EXPLAINED_VERDICTS:
            raise InputError(
                f"explaining {len(stage.queue):,} pods on {cluster.nodes.size:,} nodes is past the limit of "
                f"{MAX_EXPLAINED_VERDICTS:,} verdicts; explain one pod instead"
            )
        placer = Placer(stage.world, options)
        refused = [placer.rejected(Outcome(e, "rejected", node=e.pod.node), why) for e, why in stage.refused_again]
        warnings = stage.warnings + quota_warnings(stage)
        outcomes = refused + run_queue(placer, stage.queue, progress)
        claims = _try_unused_claims(stage, placer, outcomes)

        answer = _answer(stage, outcomes, claims)
        if stage.budgets:
            stranded = {outcome.entry.pod.key for outcome in outcomes if not outcome.placed}
            answer.blocked_evictions = blocked_evictions(stage.budgets, stage.edit.evicted, stranded)
        if options.claims:
            answer.resource_claims = stage.world.devices.claim_objects(o.entry.pod for o in (*outcomes, *claims))
        answer.warnings = _warnings(stage, placer, outcomes, warnings)
        answer.assumptions = stage.assumptions + _assumptions(stage, outcomes)
    answer.summary = summarize(answer) or _nothing_moves(stage)
    answer.verdict = verdict_of(drafted(answer) or list(answer.pods))
    return answer


def _try_unused_claims(stage: Stage, placer: Placer, outcomes: list[Outcome]) -> list[Outcome]:
    """Each is tried through a pod that asks for nothing else, and may go on any node that is not cordoned."""
    found, cluster = [], stage.world.cluster
    for namespace, name in stage.world.devices.unused_claims(outcome.entry.pod for outcome in outcomes):
        spec = {
            "containers": [{"name": "claim"}],
            "tolerations": [{"operator": "Exists"}],
            "resourceClaims": [{"name": "claim", "resourceClaimName": name}],
        }
        # No real pod has a slash in its name.
        pod = Pod.from_object({"metadata": {"name": f"claim/{name}", "namespace": namespace}, "spec": spec})
        found.append(placer.place(Entry(pod), ~cluster.cordoned if cluster.cordoned.any() else None, preempt=False))
    return found


def _answer(stage: Stage, outcomes: list[Outcome], claims: list[Outcome]) -> Answer:
    answer = Answer(summary="", verdict="fits", kube_version=versions.show(stage.world.cluster.version))
    numbers: dict[int, int] = {}
    plugin_resources: dict[PodShape, dict[str, int]] = {}

    def number(explanation: Explanation | None, pod: Pod) -> int | None:
        if explanation is None:
            return None
        if id(explanation) in numbers:
            explanation.pods += 1
        else:
            numbers[id(explanation)] = len(answer.explanations)
            explanation.pods, explanation.example = 1, explanation.example or pod.full_name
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
                preempted=[victim.full_name for victim, _ in outcome.victims],
                origin=entry.origin,
                workload=entry.workload,
                previous_node=entry.previous_node,
                preempted_by=entry.preempted_by,
                ties=outcome.ties,
                resources=plugin_resources[pod.shape],
                requests=pod.shape.requests if outcome.node else {},
                admission=outcome.admission,
                nodes=outcome.nodes,
                explanation=number(outcome.explanation, pod),
            )
        )
    for tried in claims:
        pod = tried.entry.pod
        facts = (tried.status, tried.node, tried.message, tried.devices, number(tried.explanation, pod))
        answer.claims.append(ClaimResult(pod.namespace, pod.claims[0].claim, *facts))
    answer.counts = dict(Counter(outcome.status for outcome in outcomes))
    answer.removed = sorted(pod.full_name for pod in stage.edit.ended.values() if pod.node and not pod.finished)
    answer.added_nodes = stage.edit.added_nodes
    return answer


def _warnings(stage: Stage, placer: Placer, outcomes: list[Outcome], found: list[str]) -> list[str]:
    found += [*placer.scheduler.warnings, *map(str, stage.world.devices.warnings)]
    if hidden := [kind for kind, access in stage.edit.objects.info.kinds.items() if access == "forbidden"]:
        found.append(f"The import was not allowed to list {listed(hidden, 6)}.")
    foreign: Counter[str] = Counter()
    for outcome in outcomes:
        found += outcome.warnings
        if outcome.admission:
            found += outcome.admission.warnings
        pod = outcome.entry.pod
        if outcome.status == "unknown" and not placer.scheduler.profile_of(pod):
            foreign[pod.shape.spec["schedulerName"]] += 1
        elif outcome.entry.origin == "pending" and (queue := pod.labels.get("kueue.x-k8s.io/queue-name")):
            found.append(f"Pending pods wait in the Kueue queue {queue}, whose quotas Stowplan does not model.")
    for name, count in foreign.items():
        found.append(f"Stowplan does not model the scheduler {name}, which {counted(count, 'pod')} would go to.")
    found = list(dict.fromkeys(found))
    if len(found) > _MOST_WARNINGS:
        found[_MOST_WARNINGS:] = [f"There are {len(found) - _MOST_WARNINGS:,} more warnings."]
    return found


def _assumptions(stage: Stage, outcomes: list[Outcome]) -> list[str]:
    placed, found = [outcome for outcome in outcomes if outcome.placed], []
    if tied := sum(outcome.ties > 0 for outcome in placed):
        found.append(
            f"For {counted(tied, 'pod')}, other nodes scored the same. Stowplan takes the lowest name, "
            "where the real scheduler picks at random."
        )
    if placed and stage.world.cluster.nodes.size >= _SAMPLES_FROM:
        found.append("Every node was scored. In a cluster this large the real scheduler scores only a sample.")
    if unchecked := sum(outcome.admission is None for outcome in placed):
        found.append(
            f"NUMA admission was not checked for {counted(unchecked, 'pod')}: the snapshot lacks the node's topology."
        )
    return found


def _nothing_moves(stage: Stage) -> str:
    if stage.edit.reconfigured:
        return f"Every running pod on {counted(len(set(stage.edit.reconfigured)), 'node')} would still be admitted."
    return "No pod needs a node: nothing is drafted, displaced or pending."
