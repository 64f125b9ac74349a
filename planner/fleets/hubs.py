"""Which clusters are hubs, and the stand-in hub that imported clusters make for users who have none."""

from collections.abc import Iterable

from django.db.models import QuerySet

from planner.accounts.models import User
from planner.engine.fleet import manifests
from planner.engine.fleet.draft import FLEET_KINDS
from planner.inventory import selectors as inventory
from planner.inventory import services as inventory_services
from planner.inventory.models import Cluster, Snapshot
from planner.kube.errors import InputError
from planner.kube.objects import ObjectSet, SnapshotInfo

# A scenario needs a snapshot, so drafting on the imported clusters stores their stand-in hub under this name.
STAND_IN = "imported-clusters"
STAND_IN_ORIGIN = "fleet"


def _imported() -> QuerySet[Cluster]:
    return Cluster.objects.filter(latest__isnull=False).exclude(latest__origin=STAND_IN_ORIGIN).select_related("latest")


def hubs() -> QuerySet[Cluster]:
    """Clusters whose latest snapshot holds Open Cluster Management objects; real ones before the sample."""
    found = _imported().filter(latest__report__read__has_any_keys=FLEET_KINDS)
    return found.defer("latest__summary", "latest__report").order_by("is_demo", "name")


def snapshot_of(name: str) -> Snapshot | None:
    """A hub's latest snapshot, or None for the stand-in. Raises Cluster.DoesNotExist."""
    if not name.isprintable():
        raise Cluster.DoesNotExist
    return None if name == STAND_IN else hubs().get(name=name).latest


def members(names: Iterable[str]) -> dict[str, Cluster]:
    """The imported clusters that answer to these ManagedCluster names."""
    wanted = set(names)
    found = _imported().filter(latest__node_count__gt=0)
    clusters = found.defer("latest__summary", "latest__report", "latest__parts", "latest__usage")
    by_name = {managed_name(cluster.name): cluster for cluster in clusters} | {each.name: each for each in clusters}
    return {name: by_name[name] for name in wanted & by_name.keys()}


def managed_name(name: str) -> str:
    """A cluster's name as an object's name, which has no capitals or underscores."""
    return name.lower().replace("_", "-").rstrip("-.")


def fleet_objects(snapshot: Snapshot | None) -> ObjectSet:
    """A hub's objects; with no snapshot, those of the stand-in for the imported clusters as they are now."""
    if snapshot:
        return inventory.cluster_objects(snapshot, FLEET_KINDS)
    known, versions = [], []
    for cluster in _imported().filter(latest__node_count__gt=0).defer("latest__report", "latest__parts"):
        assert cluster.latest
        totals, version = cluster.latest.summary["totals"], f"v{cluster.latest.kube_version}.0"
        known.append(
            manifests.Imported(managed_name(cluster.name), cluster.labels, version, totals["cpu"], totals["memory"])
        )
        versions.append(version)
    return ObjectSet([SnapshotInfo(max(versions, default="")).to_object(), *manifests.stand_in_hub(known)])


def store_stand_in(user: User | None) -> Snapshot:
    """The stand-in hub as a snapshot. The last one serves again if no cluster or label has changed."""
    objects = fleet_objects(None)
    if not objects.of("ManagedCluster"):
        raise InputError("No cluster has been imported yet, so there is nothing to place on.")
    cluster = inventory_services.ensure_cluster(STAND_IN)
    if cluster.latest and cluster.latest.origin != STAND_IN_ORIGIN:
        raise InputError(f"The name {STAND_IN} is needed for the stand-in hub. Import that cluster under another name.")
    if cluster.latest and fleet_objects(cluster.latest).by_kind == objects.by_kind:
        return cluster.latest
    prepared = inventory_services.prepare_snapshot(objects)
    return inventory_services.commit(prepared, cluster, origin=STAND_IN_ORIGIN, user=user)
