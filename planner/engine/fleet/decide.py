"""Decide one Placement: filter, rank and group, again and again on its own decisions until they settle."""

from dataclasses import dataclass, field

from planner.engine.fleet import advice, filters, groups, prioritizers
from planner.engine.fleet.hub import Hub
from planner.engine.fleet.members import Member
from planner.engine.fleet.results import ClusterGroup, Condition, Drop, PlacementResult, Prioritizer, Stage, State
from planner.engine.fleet.schema import DISABLE_ANNOTATION
from planner.engine.fleet.selecting import Misconfigured
from planner.engine.wording import listed
from planner.kube.cel import CelUnsupported
from planner.kube.objects import Key

_MOST_PASSES = 50
_NEEDED_KINDS = ("ManagedCluster", "ManagedClusterSet", "ManagedClusterSetBinding", "PlacementDecision")


@dataclass
class Pass:
    """One reconciliation."""

    funnel: list[Stage]
    feasible: list[Member] = field(default_factory=list)
    chosen: list[Member] = field(default_factory=list)
    table: list[Prioritizer] = field(default_factory=list)
    totals: dict[str, int] = field(default_factory=dict)
    groups: list[ClusterGroup] = field(default_factory=list)
    mistake: Misconfigured | None = None

    @property
    def decided(self) -> frozenset[str]:
        return frozenset(name for group in self.groups for name in group.clusters)


def decide(hub: Hub, key: Key) -> PlacementResult:
    """What the controller would settle on. The hub is left as it was."""
    spec = hub.placements[key].spec
    if hidden := hub.info.forbidden(*_NEEDED_KINDS, *(["AddOnPlacementScore"] if advice.reads_scores(spec) else [])):
        return _standing(hub, key, "unknown", f"cannot be decided: the import could not read {listed(hidden)}")
    if why := _why_frozen(hub, key):
        return _standing(hub, key, "frozen", f"keeps the decisions that it has: {why}")
    previous = hub.decided(key)
    try:
        passes, settled = _settle(hub, key, frozenset(previous))
    except CelUnsupported as error:
        return _standing(hub, key, "unknown", f"cannot be decided, as Stowplan does not support its CEL: {error}")
    first = passes[0]
    last = passes[-1] if settled else passes[0]
    clusters = sorted(last.decided)
    satisfied = _satisfied(hub, key, last)
    state: State = "satisfied" if satisfied.status == "True" else "unsatisfied"
    if last.mistake or not settled:
        state = "misconfigured" if last.mistake else "unstable"
    warnings = advice.about(hub, key, first.feasible, last.chosen)
    if first.decided != last.decided:
        warnings.append(
            f"The first pass, whose scores are shown, chose {listed(sorted(first.decided))}. "
            f"The controller then runs on its own decisions, and settles on {listed(clusters)}."
        )
    return PlacementResult(
        *key,
        clusters=clusters,
        groups=last.groups,
        conditions={"PlacementMisconfigured": _misconfigured(last.mistake), "PlacementSatisfied": satisfied},
        scores=first.totals,
        state=state,
        summary=f"Placement {key[0]}/{key[1]} {_outcome(hub, key, state, last)}.",
        wanted=spec.number_of_clusters,
        previous=previous,
        gained=sorted(last.decided.difference(previous)),
        lost=sorted(set(previous) - last.decided),
        funnel=(first if first.decided == last.decided else last).funnel,
        prioritizers=first.table,
        warnings=warnings,
    )


def _why_frozen(hub: Hub, key: Key) -> str:
    placement = hub.placements[key]
    if placement.metadata.deletion_timestamp:
        return "it is being deleted"
    if placement.metadata.annotations.get(DISABLE_ANNOTATION) == "true":
        return f"its annotation {DISABLE_ANNOTATION} turns the controller off"
    for name in filters.eligible_sets(hub, key[0], placement.spec):
        if name in hub.broken_sets:
            return f"the controller fails on ManagedClusterSet {name} ({hub.broken_sets[name]})"
    if (placement.spec.number_of_clusters or 0) < 0:
        return "a negative numberOfClusters crashes the controller"
    if len(key[1]) > 63:
        return "its name is longer than the 63 characters of a label value, so no decision can be written"
    return ""


def _standing(hub: Hub, key: Key, state: State, outcome: str) -> PlacementResult:
    placement = hub.placements[key]
    clusters = hub.decided(key)
    return PlacementResult(
        *key,
        clusters=clusters,
        groups=hub.groups.get(key, []),
        conditions=recorded_conditions(hub, key),
        scores={},
        state=state,
        summary=f"Placement {key[0]}/{key[1]} {outcome}.",
        wanted=placement.spec.number_of_clusters,
        previous=clusters,
    )


def recorded_conditions(hub: Hub, key: Key) -> dict[str, Condition]:
    """The conditions in the Placement's own status."""
    return {
        str(entry.get("type")): Condition(*(str(entry.get(name) or "") for name in ("status", "reason", "message")))
        for entry in hub.placements[key].status.conditions
    }


def _settle(hub: Hub, key: Key, current: frozenset[str]) -> tuple[list[Pass], bool]:
    spec = hub.placements[key].spec
    available, in_sets = filters.by_sets(hub, key[0], spec)
    funnel = [Stage("all", filters.TITLES["all"], len(hub.clusters)), in_sets]
    try:
        matching, stage = filters.by_predicates(hub, spec, available)
    except Misconfigured as error:
        return [_abandon(hub, key, Pass(funnel), "predicates", available, error)], True
    passes: list[Pass] = []
    while len(passes) < _MOST_PASSES:
        attempt = _reconcile(hub, key, Pass([*funnel, stage]), matching, current)
        repeats = any(attempt.decided == earlier.decided for earlier in passes)
        passes.append(attempt)
        # Having taken every feasible cluster, another pass would have nothing to choose between.
        if attempt.decided == current or (len(attempt.decided) == len(attempt.feasible) and not attempt.mistake):
            return passes, True
        if repeats:
            break
        current = attempt.decided
    return passes, False


def _reconcile(hub: Hub, key: Key, attempt: Pass, matching: list[Member], current: frozenset[str]) -> Pass:
    spec = hub.placements[key].spec
    try:
        attempt.feasible, stage = filters.by_taints(hub, spec, matching, current)
    except Misconfigured as error:
        return _abandon(hub, key, attempt, "taints", matching, error)
    attempt.funnel.append(stage)
    try:
        weights = prioritizers.weights(spec)
    except Misconfigured as error:
        return _abandon(hub, key, attempt, "ranking", attempt.feasible, error)

    attempt.table = [prioritizers.score(hub, key, entry, attempt.feasible, current) for entry in weights]
    totals = {cluster.name: 0 for cluster in attempt.feasible}
    for column in attempt.table:
        for name, value in column.scores.items():
            totals[name] += value * column.weight
    ranked = sorted(totals, key=totals.__getitem__, reverse=True)  # stable, so ties stay in name order
    attempt.totals = {name: totals[name] for name in ranked}
    attempt.chosen = [hub.clusters[name] for name in ranked[: spec.number_of_clusters]]
    attempt.groups, attempt.mistake = groups.divide(hub, spec.decision_strategy.group_strategy, attempt.chosen)
    attempt.funnel.append(_ranking_stage(attempt))
    return attempt


def _abandon(hub: Hub, key: Key, attempt: Pass, stage: str, clusters: list[Member], mistake: Misconfigured) -> Pass:
    spec, why = hub.placements[key].spec, f"the placement is misconfigured: {mistake}"
    attempt.funnel.append(filters.sift(stage, clusters, {cluster.name: why for cluster in clusters})[1])
    attempt.groups, later = groups.divide(hub, spec.decision_strategy.group_strategy, [])
    attempt.mistake = later or mistake
    return attempt


def _ranking_stage(attempt: Pass) -> Stage:
    count = len(attempt.chosen)
    decided = attempt.decided
    totals = attempt.totals
    passed_over = list(totals)[count:]
    if count:
        bar = totals[attempt.chosen[-1].name]
        drops = [
            Drop("ties with the last chosen cluster, and loses by name", [n for n in passed_over if totals[n] == bar]),
            Drop("scores too low", [n for n in passed_over if totals[n] < bar]),
        ]
    else:
        drops = [Drop("numberOfClusters is 0", passed_over)]
    ungrouped = [cluster.name for cluster in attempt.chosen if cluster.name not in decided]
    drops.append(Drop(f"is chosen, but lost to a mistake in the decision groups: {attempt.mistake}", ungrouped))
    return Stage("ranking", filters.TITLES["ranking"], len(decided), [drop for drop in drops if drop.clusters])


def _misconfigured(mistake: Misconfigured | None) -> Condition:
    if mistake:
        return Condition("True", "Misconfigured", str(mistake))
    return Condition("False", "Succeedconfigured", "Placement configurations check pass")


def _satisfied(hub: Hub, key: Key, last: Pass) -> Condition:
    spec = hub.placements[key].spec
    eligible = filters.eligible_sets(hub, key[0], spec)
    if not hub.bound_sets(key[0]):
        message = "No valid ManagedClusterSetBindings found in placement namespace"
        return Condition("False", "NoManagedClusterSetBindings", message)
    if not eligible:
        message = f"None of ManagedClusterSets [{','.join(spec.cluster_sets)}] is bound to placement namespace"
        return Condition("False", "NoIntersection", message)
    if not last.funnel[1].remaining:
        message = f"All ManagedClusterSets [{','.join(eligible)}] have no member ManagedCluster"
        return Condition("False", "AllManagedClusterSetsEmpty", message)
    if not last.chosen:
        return Condition("False", "NoManagedClusterMatched", "No ManagedCluster matches any of the cluster predicate")
    if (missing := (spec.number_of_clusters or 0) - len(last.chosen)) > 0:
        return Condition("False", "NotAllDecisionsScheduled", f"{missing} cluster decisions unscheduled")
    return Condition("True", "AllDecisionsScheduled", "All cluster decisions scheduled")


def _outcome(hub: Hub, key: Key, state: State, last: Pass) -> str:
    names = sorted(last.decided)
    wanted = hub.placements[key].spec.number_of_clusters
    if state == "misconfigured":
        return f"is misconfigured: {last.mistake}"
    if state == "unstable":
        return "never settles: a negative Steady weight makes each pass undo the one before"
    if state == "satisfied":
        return f"chooses {listed(names)}"
    got = f"gets {len(names)} of the {wanted} clusters it wants ({listed(names)})" if names else "gets no cluster"
    if not hub.clusters:
        return f"{got}: the snapshot holds no ManagedCluster"
    if not hub.bound_sets(key[0]):
        return f"{got}: no ManagedClusterSet is bound to namespace {key[0]}"
    # The clusters that came nearest tell the most.
    nearest = next((stage.dropped[0] for stage in reversed(last.funnel) if stage.dropped), None)
    if nearest is None:
        return f"{got}: the hub has no more"
    return f"{got}. Ruled out last: {listed(nearest.clusters, 3)} ({nearest.reason})"
