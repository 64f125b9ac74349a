"""A hub as it stands: its sets, clusters and placements, for the fleet page, REST and the command line."""

from collections import defaultdict
from datetime import datetime

import msgspec

from planner.engine.fleet.decide import recorded_conditions
from planner.engine.fleet.draft import FLEET_KINDS
from planner.engine.fleet.hub import Hub, time_of
from planner.engine.fleet.members import Member
from planner.engine.fleet.results import Condition
from planner.engine.fleet.schema import AVAILABLE
from planner.kube import quantity
from planner.kube.objects import ObjectSet
from planner.kube.selectors import show_selector


class ScoreView(msgspec.Struct):
    resource: str
    name: str
    value: int
    expired: bool


class ClusterView(msgspec.Struct):
    name: str
    state: str  # available, unavailable, unknown or deleting
    version: str
    cpu: int | None  # allocatable millicores
    memory: int | None  # allocatable bytes
    sets: list[str]
    labels: dict[str, str]
    claims: dict[str, str]
    taints: list[str]
    scores: list[ScoreView]
    placements: list[str]  # "namespace/name" of those whose decisions hold it


class SetView(msgspec.Struct):
    name: str
    selector: str
    fault: str  # why the selector is invalid
    namespaces: list[str]  # where it is bound
    clusters: list[str]


class PlacementView(msgspec.Struct):
    namespace: str
    name: str
    wanted: int | None
    sets: list[str]
    clusters: list[str]
    conditions: dict[str, Condition]


class Overview(msgspec.Struct):
    sets: list[SetView]
    clusters: list[ClusterView]
    placements: list[PlacementView]
    hidden: list[str]  # kinds that the import could not read


def overview(objects: ObjectSet, now: datetime | None = None) -> Overview:
    hub = Hub(objects, now or time_of(objects))
    scores: dict[str, list[ScoreView]] = defaultdict(list)
    decided = defaultdict(list)
    for (cluster, resource), found in sorted(hub.scores.items()):
        scores[cluster] += [ScoreView(resource, *entry, found.expired(hub.now)) for entry in found.values.items()]
    for key in sorted(key for key in hub.groups if key[1]):
        for cluster in hub.decided(key):
            decided[cluster].append("/".join(key))
    return Overview(
        sets=[_set(hub, name) for name in hub.sets],
        clusters=[_cluster(hub, each, scores[name], decided[name]) for name, each in hub.clusters.items()],
        placements=[
            PlacementView(
                *key,
                each.spec.number_of_clusters,
                list(each.spec.cluster_sets),
                hub.decided(key),
                recorded_conditions(hub, key),
            )
            for key, each in hub.placements.items()
        ],
        hidden=objects.info.forbidden(*FLEET_KINDS),
    )


def _set(hub: Hub, name: str) -> SetView:
    namespaces = [namespace for namespace, bindings in hub.bindings.items() if name in bindings]
    fault = hub.broken_sets.get(name, "")
    return SetView(name, show_selector(hub.sets[name]), fault, namespaces, sorted(hub.members(name)))


def _cluster(hub: Hub, cluster: Member, scores: list[ScoreView], placements: list[str]) -> ClusterView:
    status = cluster.typed.status
    reported = {str(each.get("type")): str(each.get("status")) for each in status.conditions}
    state = {"True": "available", "False": "unavailable"}.get(reported.get(AVAILABLE, ""), "unknown")
    has = {name: quantity.amount(name, value) for name, value in status.allocatable.items()}
    return ClusterView(
        name=cluster.name,
        state="deleting" if cluster.deleting else state,
        version=status.version.kubernetes,
        cpu=has.get("cpu"),
        memory=has.get("memory"),
        sets=[name for name in hub.sets if cluster.name in hub.members(name)],
        labels=cluster.labels,
        claims=cluster.claims,
        taints=[str(taint) for taint in cluster.taints],
        scores=scores,
        placements=placements,
    )
