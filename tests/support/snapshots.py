"""Stored snapshots for tests, without the upload and its job."""

from planner.inventory import services
from planner.kube.objects import ObjectSet


def stored(objects, cluster="c", taken_at=None):
    owner = services.ensure_cluster(cluster)
    prepared = services.prepare_snapshot(objects if isinstance(objects, ObjectSet) else ObjectSet(objects), owner)
    return services.commit(prepared, owner, origin="upload", taken_at=taken_at)
