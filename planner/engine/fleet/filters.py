"""The stages that rule clusters out: sets and bindings, predicates, then taints. Each says why."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from planner.engine.fleet.hub import Hub
from planner.engine.fleet.members import Member
from planner.engine.fleet.results import Drop, Stage
from planner.engine.fleet.schema import ClusterTaint, GroupSelector, PlacementSpec, Toleration
from planner.engine.fleet.selecting import Misconfigured, compile_selector
from planner.engine.wording import listed
from planner.kube.selectors import Selector
from planner.kube.versions import parse_time, show_time

TITLES = {
    "all": "Clusters on the hub",
    "sets": "In a bound set",
    "predicates": "Match the predicates",
    "taints": "Taints tolerated",
    "ranking": "Chosen",
}
NEVER = datetime.max.replace(tzinfo=UTC)
_LONG_AGO = datetime.min.replace(tzinfo=UTC)
Sifted = tuple[list[Member], Stage]


def sift(name: str, clusters: Iterable[Member], objections: Mapping[str, str]) -> Sifted:
    kept = []
    dropped = defaultdict(list)
    for cluster in clusters:
        if reason := objections.get(cluster.name):
            dropped[reason].append(cluster.name)
        else:
            kept.append(cluster)
    drops = sorted((Drop(*entry) for entry in dropped.items()), key=lambda drop: -len(drop.clusters))
    return kept, Stage(name, TITLES[name], len(kept), drops)


def eligible_sets(hub: Hub, namespace: str, spec: PlacementSpec) -> list[str]:
    return [name for name in hub.bound_sets(namespace) if not spec.cluster_sets or name in spec.cluster_sets]


def by_sets(hub: Hub, namespace: str, spec: PlacementSpec) -> Sifted:
    key = (namespace, spec.cluster_sets)
    if key not in hub.available:
        hub.available[key] = _by_sets(hub, namespace, spec)
    return hub.available[key]


def _by_sets(hub: Hub, namespace: str, spec: PlacementSpec) -> Sifted:
    inside = frozenset().union(*map(hub.members, eligible_sets(hub, namespace, spec)))

    def objection(cluster: Member) -> str:
        if cluster.name in inside:
            return "is being deleted" if cluster.deleting else ""
        sets = [name for name in hub.sets if cluster.name in hub.members(name)]
        if not sets:
            return "belongs to no ManagedClusterSet"
        if unbound := [name for name in sets if not spec.cluster_sets or name in spec.cluster_sets]:
            return f"is in {listed(unbound)}, which no binding brings into namespace {namespace}"
        return f"is in {listed(sets)}, but the placement asks for {listed(spec.cluster_sets)}"

    return sift("sets", hub.clusters.values(), {name: objection(each) for name, each in hub.clusters.items()})


class ClusterMatcher(NamedTuple):
    labels: Selector
    claims: Selector

    @classmethod
    def of(cls, selector: GroupSelector, field: str) -> "ClusterMatcher":
        return cls(
            compile_selector(selector.label_selector, f"{field}.labelSelector"),
            compile_selector(selector.claim_selector, f"{field}.claimSelector"),
        )

    def misses(self, hub: Hub) -> dict[str, str]:
        """The clusters that do not match, each with the first requirement that it fails."""
        found: dict[str, str] = {}
        for part in reversed(self.claims):
            found |= hub.misses(part, "claim")
        for part in reversed(self.labels):
            found |= hub.misses(part, "label")
        return found


def compile_predicates(spec: PlacementSpec) -> list[tuple[ClusterMatcher, tuple[str, ...]]]:
    compiled = []
    for index, predicate in enumerate(spec.predicates):
        selector, field = predicate.required_cluster_selector, f"spec.predicates[{index}].requiredClusterSelector"
        compiled.append((ClusterMatcher.of(selector, field), selector.cel_selector.cel_expressions))
        for position, expression in enumerate(selector.cel_selector.cel_expressions):
            from planner.engine.fleet.cel import check  # loading CEL is slow, and most placements have none

            check(expression, f"{field}.celSelector.celExpressions[{position}]")
    return compiled


def by_predicates(hub: Hub, spec: PlacementSpec, clusters: list[Member]) -> Sifted:
    """A cluster must match one predicate, in all its parts. With no cluster to try, mistakes go unnoticed."""
    if not clusters:
        return sift("predicates", clusters, {})
    unmatched, misses = clusters, []
    for matcher, expressions in compile_predicates(spec):
        found = matcher.misses(hub)
        if expressions:
            found |= {each.name: hub.cel.miss(expressions, each) for each in unmatched if each.name not in found}
        unmatched = [each for each in unmatched if found.get(each.name)]
        misses.append(found)
    if len(misses) == 1:
        return sift("predicates", clusters, misses[0])
    objections = {
        each.name: "; ".join(f"predicate {number}: {found[each.name]}" for number, found in enumerate(misses, 1))
        for each in unmatched
    }
    return sift("predicates", clusters, objections)


def check_tolerations(spec: PlacementSpec) -> None:
    for index, toleration in enumerate(spec.tolerations):
        field = f"spec.tolerations[{index}]"
        if not toleration.key and toleration.operator != "Exists":
            raise Misconfigured("a toleration without a key needs the operator Exists", field)
        if toleration.operator == "Exists" and toleration.value:
            raise Misconfigured("the operator Exists takes no value", field)


def tolerated_until(taint: ClusterTaint, tolerations: Iterable[Toleration]) -> datetime | None:
    """When the last toleration of this taint runs out; None if none matches it."""
    return max((_end(taint, each) for each in tolerations if _matches(each, taint)), default=None)


def _matches(toleration: Toleration, taint: ClusterTaint) -> bool:
    if toleration.effect not in ("", taint.effect) or toleration.key not in ("", taint.key):
        return False
    return toleration.operator == "Exists" or (toleration.operator in ("", "Equal") and toleration.value == taint.value)


def _end(taint: ClusterTaint, toleration: Toleration) -> datetime:
    if toleration.toleration_seconds is None:
        return NEVER
    if not taint.time_added:
        return _LONG_AGO
    # The controller counts nanoseconds in 64 bits, which wrap after 292 years.
    nanoseconds = (toleration.toleration_seconds * 10**9 + 2**63) % 2**64 - 2**63
    try:
        return parse_time(taint.time_added) + timedelta(seconds=nanoseconds // 10**9)
    except OverflowError:
        return NEVER if nanoseconds > 0 else _LONG_AGO


def by_taints(hub: Hub, spec: PlacementSpec, clusters: list[Member], current: Container[str]) -> Sifted:
    if clusters:
        check_tolerations(spec)

    def objection(cluster: Member) -> str:
        for taint in cluster.taints:
            if taint.effect == "PreferNoSelect" or (taint.effect == "NoSelectIfNew" and cluster.name in current):
                continue
            until = tolerated_until(taint, spec.tolerations)
            if until is None:
                return f"has the taint {taint}, which is not tolerated"
            if until == _LONG_AGO:
                return f"has the taint {taint} with no timeAdded, so a timed toleration counts as run out"
            if until <= hub.now:
                return f"has the taint {taint}, whose toleration ran out at {show_time(until)}"
        return ""

    return sift("taints", clusters, {each.name: objection(each) for each in clusters if each.taints})
