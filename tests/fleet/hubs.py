"""Small hubs for tests."""

from datetime import UTC, datetime

from planner.engine.fleet.manifests import binding, cluster_set, manifest
from planner.engine.fleet.schema import PLACEMENT_LABEL, SET_LABEL
from planner.engine.fleet.simulate import simulate_fleet
from planner.kube.objects import ObjectSet

NOW = datetime(2026, 3, 1, 12, tzinfo=UTC)
MAIN = [cluster_set("main"), binding("apps", "main")]


def cluster(name, in_set="main", cpu=None, taints=(), claims=None, **labels):
    status = {"clusterClaims": [{"name": key, "value": value} for key, value in (claims or {}).items()]}
    if cpu is not None:
        status |= {"allocatable": {"cpu": str(cpu)}, "capacity": {"cpu": str(cpu)}}
    labels |= {SET_LABEL: in_set} if in_set else {}
    return manifest("ManagedCluster", name, labels=labels, spec={"taints": list(taints)}, status=status)


def placement(name="web", namespace="apps", count=None, labels=None, cel=None, rank=(), mode="Additive", **spec):
    if count is not None:
        spec["numberOfClusters"] = count
    if labels or cel:
        selector = {"labelSelector": {"matchLabels": labels or {}}, "celSelector": {"celExpressions": cel or []}}
        spec["predicates"] = [{"requiredClusterSelector": selector}]
    if rank or mode != "Additive":
        spec["prioritizerPolicy"] = {"mode": mode, "configurations": list(rank)}
    return manifest("Placement", name, namespace, spec=spec)


def built_in(name, weight=1):
    return {"scoreCoordinate": {"builtIn": name}, "weight": weight}


def add_on(resource, name="value", weight=1):
    return {
        "scoreCoordinate": {"type": "AddOn", "addOn": {"resourceName": resource, "scoreName": name}},
        "weight": weight,
    }


def decision(name, *clusters, namespace="apps"):
    status = {"decisions": [{"clusterName": each, "reason": ""} for each in clusters]}
    return manifest("PlacementDecision", f"{name}-decision-1", namespace, {PLACEMENT_LABEL: name}, status=status)


def run(snapshot, *draft, now=NOW):
    return simulate_fleet(ObjectSet(snapshot), list(draft), now)


def reasons(result):
    return {name: drop.reason for stage in result.funnel for drop in stage.dropped for name in drop.clusters}
