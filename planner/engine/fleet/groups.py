"""Decision groups, and the PlacementDecisions that hold them."""

import math
import re
from collections.abc import Iterator

from planner.engine.fleet.draft import API_VERSIONS
from planner.engine.fleet.filters import ClusterMatcher
from planner.engine.fleet.hub import Hub
from planner.engine.fleet.members import Member
from planner.engine.fleet.results import ClusterGroup, PlacementResult
from planner.engine.fleet.schema import GROUP_INDEX_LABEL, GROUP_NAME_LABEL, PLACEMENT_LABEL, GroupStrategy
from planner.engine.fleet.selecting import Misconfigured
from planner.kube.kinds import Obj

FIELD = "spec.decisionStrategy.groupStrategy"
CLUSTERS_PER_DECISION = 100


def group_size(strategy: GroupStrategy, total: int) -> int:
    size = strategy.clusters_per_decision_group
    if isinstance(size, str):
        if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?%", size):
            message = f"{size!r} is not a percentage; write a number without quotes"
            raise Misconfigured(message, f"{FIELD}.clustersPerDecisionGroup")
        size = math.ceil(float(size[:-1]) / 100 * total)  # in floats, so 7% of 100 is 8
    return size if 0 < size <= total else total


def named_groups(strategy: GroupStrategy) -> Iterator[tuple[str, ClusterMatcher]]:
    for index, group in enumerate(strategy.decision_groups):
        field = f"{FIELD}.decisionGroups[{index}].groupClusterSelector"
        yield group.group_name, ClusterMatcher.of(group.group_cluster_selector, field)


def divide(hub: Hub, strategy: GroupStrategy, chosen: list[Member]) -> tuple[list[ClusterGroup], Misconfigured | None]:
    """Named groups take their clusters first. A mistake keeps the groups made before it, and loses the rest."""
    groups: list[ClusterGroup] = []
    left = [cluster.name for cluster in chosen]

    def add(name: str, clusters: list[str]) -> None:
        for part in _slices(sorted(clusters), size):
            groups.append(ClusterGroup(len(groups), name, part))

    try:
        size = group_size(strategy, len(chosen))
        for name, matcher in named_groups(strategy):
            misses = matcher.misses(hub)
            add(name, [cluster for cluster in left if cluster not in misses])
            left = [cluster for cluster in left if cluster in misses]
    except Misconfigured as error:
        return groups, error
    add("", left)
    return groups or [ClusterGroup(0, "", [])], None


def _slices(names: list[str], size: int) -> Iterator[list[str]]:
    return (names[start : start + size] for start in range(0, len(names), size or 1))


def placement_decisions(placement: PlacementResult) -> list[Obj]:
    """The objects that the controller would write, but for their owner reference, which needs a real uid."""
    objects: list[Obj] = []
    for group in placement.groups:
        labels = {PLACEMENT_LABEL: placement.name, GROUP_NAME_LABEL: group.name, GROUP_INDEX_LABEL: str(group.index)}
        for names in list(_slices(group.clusters, CLUSTERS_PER_DECISION)) or [[]]:
            name = f"{placement.name}-decision-{len(objects) + 1}"
            objects.append(
                {
                    "apiVersion": API_VERSIONS["PlacementDecision"],
                    "kind": "PlacementDecision",
                    "metadata": {"name": name, "namespace": placement.namespace, "labels": dict(labels)},
                    "status": {"decisions": [{"clusterName": cluster, "reason": ""} for cluster in names]},
                }
            )
    return objects
