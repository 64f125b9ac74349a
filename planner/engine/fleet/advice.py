"""Warnings about what the controller silently ignores, and what will change by itself."""

from collections import Counter
from collections.abc import Iterator

from planner.engine.fleet import filters, prioritizers
from planner.engine.fleet.hub import Hub
from planner.engine.fleet.members import Member
from planner.engine.fleet.schema import AddOn, PlacementSpec
from planner.engine.fleet.selecting import Misconfigured
from planner.engine.wording import listed
from planner.kube.objects import Key
from planner.kube.versions import show_time


def weights_in_force(spec: PlacementSpec) -> list[prioritizers.Weighted]:
    try:
        return prioritizers.weights(spec)
    except Misconfigured:
        return []


def cel_reads_scores(spec: PlacementSpec) -> bool:
    selectors = (predicate.required_cluster_selector.cel_selector for predicate in spec.predicates)
    return any("scores" in expression for selector in selectors for expression in selector.cel_expressions)


def reads_scores(spec: PlacementSpec) -> bool:
    return cel_reads_scores(spec) or any(entry.add_on for entry in weights_in_force(spec))


def ignored_fields(spec: PlacementSpec) -> Iterator[tuple[str, str]]:
    """Fields that do not do what they seem to, each with its path. These need no hub."""
    if spec.spread_policy.spread_constraints:
        yield "spec.spreadPolicy", "OCM accepts spreadPolicy but ignores it: the clusters are not spread."
    if spec.sort_by == "Score":
        yield "spec.sortBy", "OCM accepts sortBy but ignores it: decisions are listed by cluster name."
    for index, toleration in enumerate(spec.tolerations):
        if toleration.operator not in ("", "Equal", "Exists"):
            message = f"The toleration operator {toleration.operator!r} matches no taint; use Equal or Exists."
            yield f"spec.tolerations[{index}].operator", message
    coordinates = [entry.score_coordinate for entry in spec.prioritizer_policy.configurations]
    field = "spec.prioritizerPolicy.configurations"
    for coordinate, count in Counter(coordinates).items():
        if coordinate and count > 1 and coordinate.add_on:
            yield field, f"The score {coordinate.add_on.score_name} is listed {count} times; its weights add up."
        elif coordinate and count > 1:
            yield field, f"{coordinate.built_in} is listed {count} times; only its last weight counts."
    if coordinates and spec.number_of_clusters is None:
        yield field, "Without numberOfClusters every matching cluster is chosen, so the prioritizers decide nothing."


def about(hub: Hub, key: Key, feasible: list[Member], chosen: list[Member]) -> list[str]:
    spec = hub.placements[key].spec
    warnings = [message for _, message in ignored_fields(spec)]
    warnings += _bindings(hub, key[0], spec)
    warnings += _taints(hub, spec, chosen)
    for entry in weights_in_force(spec):
        if entry.add_on:
            warnings += _scores(hub, entry.add_on, feasible)
        elif entry.name in prioritizers.RESOURCES and spec.number_of_clusters is not None:
            warnings += _resource(entry.name, feasible)
    if cel_reads_scores(spec):
        names = {cluster.name for cluster in feasible}
        if stale := [f"{c}/{name}" for (c, name), found in hub.scores.items() if c in names and found.expired(hub.now)]:
            warnings.append(f"scores() in CEL ignores validUntil, so it still reads the expired {listed(stale)}.")
    return list(dict.fromkeys(warnings))


def _bindings(hub: Hub, namespace: str, spec: PlacementSpec) -> Iterator[str]:
    bindings = hub.bindings.get(namespace, {})
    for name in spec.cluster_sets:
        if name not in hub.sets:
            yield f"clusterSets names {name}, but there is no such ManagedClusterSet."
        elif name not in bindings:
            yield f"clusterSets names {name}, but it has no ManagedClusterSetBinding in namespace {namespace}."
    for name, target in bindings.items():
        if name != target:
            yield f"The binding {namespace}/{name} says clusterSet: {target}, but OCM goes by the binding's name."
        elif name not in hub.sets and not spec.cluster_sets:
            yield f"The binding {namespace}/{name} is ignored: there is no such ManagedClusterSet."


def _taints(hub: Hub, spec: PlacementSpec, chosen: list[Member]) -> Iterator[str]:
    tainted = [(cluster.name, taint) for cluster in chosen for taint in cluster.taints]
    if discouraged := sorted({name for name, taint in tainted if taint.effect == "PreferNoSelect"}):
        yield f"OCM ignores PreferNoSelect taints, and chose {listed(discouraged)} despite one."
    ending = []
    for name, taint in tainted:
        until = filters.tolerated_until(taint, spec.tolerations) if taint.effect == "NoSelect" else None
        if until and hub.now < until < filters.NEVER:
            ending.append((until, name, str(taint)))
    for until, name, text in sorted(ending)[:3]:
        yield f"{name} will be dropped at {show_time(until)}, when the toleration of its taint {text} runs out."
    if len(ending) > 3:
        yield f"{len(ending) - 3} more tolerations run out later."


def _scores(hub: Hub, add_on: AddOn, feasible: list[Member]) -> Iterator[str]:
    expired, missing = [], []
    for cluster in feasible:
        found = hub.scores.get((cluster.name, add_on.resource_name))
        if found and found.expired(hub.now):
            expired.append(cluster.name)
        elif not found or add_on.score_name not in found.values:
            missing.append(cluster.name)
    name = f"{add_on.resource_name}/{add_on.score_name}"
    if expired:
        yield f"The score {name} has expired on {listed(expired)}, and counts as 0."
    if missing:
        yield f"The score {name} is missing on {listed(missing)}, and counts as 0."


def _resource(name: str, feasible: list[Member]) -> Iterator[str]:
    resource = prioritizers.RESOURCES[name]
    yield f"{name} ranks by what a cluster has, not by what is free. The workload may not fit where it points."
    if silent := [cluster.name for cluster in feasible if resource not in cluster.allocatable]:
        yield f"{name} gives 0, a middling score, where allocatable or capacity is not reported: {listed(silent)}."
